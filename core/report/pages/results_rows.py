"""The results table has a row for each arm on each target, at an equal budget of evaluations.

This file works out its numbers, and gives them in full to the API and as CSV. For a reader,
results_columns.py rounds and arranges them, and results_caption.py explains them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mwm.core.compare.comparison import Contrast, standing
from mwm.core.compare.contests import Contest, Entry, contrast_pairs, judged_on_test
from mwm.core.compare.held_out_errors import count_spiked
from mwm.core.report.exports.log import csv_cell

# A spike is a place between the training points where a program leaves the data's range. Scanning
# for spikes takes milliseconds, so only each arm's first runs are scanned, about this many in all.
_MOST_SCANNED_RUNS = 2000
_FEWEST_SCANNED_OF_AN_ARM = 5


class Row(NamedTuple):
    """One arm on one target. The fields are the columns of results.csv and of `Result.table`."""

    target: str
    arm: str
    runs: int
    evaluations: int  # of one run
    # These are on the training points: the runs solved, and the median error with its interval.
    solved: int
    median: float
    median_low: float
    median_high: float
    # These are the same on the test points, if there are any.
    solved_on_test: int | None = None
    median_test: float | None = None
    median_test_low: float | None = None
    median_test_high: float | None = None
    # Of the `scanned` runs, `spiked` have a best program with a spike.
    spiked: int = 0
    scanned: int = 0
    # These compare the arm with the first on its target, by test error if there is any. A12 is the
    # chance that a run of this arm has the lower error.
    a12: float | None = None
    p: float | None = None


def result_rows(contests: Sequence[Contest]) -> list[Row]:
    """Return a row for each arm that is compared, target by target."""
    contrasts = contrast_pairs(contests, judged_on_test(contests), shuffles=0)
    arm_count = sum(len(contest.compared) for contest in contests)
    most_scanned = max(_MOST_SCANNED_RUNS // max(arm_count, 1), _FEWEST_SCANNED_OF_AN_ARM)
    rows = []
    for contest in contests:
        for entry in contest.compared:
            baseline = contest.compared[0]
            rows.append(_row(contest.title, entry, contrasts.get((baseline, entry)), most_scanned))
    return rows


def _row(target: str, entry: Entry, from_baseline: Contrast | None, most_scanned: int) -> Row:
    arm = entry.arm
    runs = len(arm.figures)
    scanned = min(runs, most_scanned)
    median = standing(arm).median
    row = Row(
        target=target,
        arm=entry.method,
        runs=runs,
        evaluations=arm.spent,
        solved=int(arm.figures["solved"].sum()),
        median=median.value,
        median_low=median.low,
        median_high=median.high,
        spiked=count_spiked(entry.record.setup, arm, range(scanned)),
        scanned=scanned,
    )
    if arm.test is not None:
        median_test = standing(arm, on_test=True).median
        row = row._replace(
            solved_on_test=int(arm.test["solved"].sum()),
            median_test=median_test.value,
            median_test_low=median_test.low,
            median_test_high=median_test.high,
        )
    if from_baseline is not None:  # its A12 is the chance that the baseline has the lower error
        row = row._replace(a12=1 - from_baseline.a12.value, p=from_baseline.p)
    return row


def as_columns(contests: Sequence[Contest]) -> dict[str, list[Any]]:
    rows = result_rows(contests)
    return {name: [getattr(row, name) for row in rows] for name in Row._fields}


def as_csv(rows: Sequence[Row]) -> str:
    lines = [",".join(Row._fields)]
    lines += [",".join(map(_csv_value, row)) for row in rows]
    return "\n".join(lines) + "\n"


def _csv_value(value: str | float | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return csv_cell(value)
    return repr(value).replace("inf", "Inf").replace("nan", "")
