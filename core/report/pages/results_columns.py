"""The results table as it is printed: which columns it has, and how their numbers are written.

The page and the LaTeX file both show these columns. An interval is given for only one median,
which is that of the test error if the report goes by test error (`on_test`). `Row` says what each
number means.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mwm.core.compare.comparison import p_text
from mwm.core.compare.statistics import ALPHA
from mwm.core.report.pages.results_rows import Row


class Column(NamedTuple):
    heading: str
    cells: list[str]
    points: str = ""  # "Training" or "Test", which is a heading above several columns
    has_names: bool = False  # whether its cells are the user's words, rather than numbers


def printed_columns(rows: Sequence[Row], on_test: bool) -> list[Column]:
    columns = [
        Column("Target", _targets_named_once(rows), has_names=True),
        Column("Arm", [row.arm for row in rows], has_names=True),
        *_training_columns(rows, with_interval=not on_test),
    ]
    if on_test:
        columns += _test_columns(rows)
    columns.append(Column("Spikes", [_count(row.spiked, row.scanned) for row in rows]))
    if any(row.p is not None for row in rows):
        columns.append(Column("A12", ["" if row.a12 is None else f"{row.a12:.2f}" for row in rows]))
        columns.append(Column("p", [_marked_p(row.p) for row in rows]))
    return columns


def as_page_table(columns: Sequence[Column]) -> list[list[str]]:
    """Return the rows for a `Section`, with one row of headings such as "Test median"."""
    header = [
        f"{column.points} {column.heading.lower()}" if column.points else column.heading
        for column in columns
    ]
    body = zip(*(column.cells for column in columns), strict=True)
    return [header, *map(list, body)]


def _targets_named_once(rows: Sequence[Row]) -> list[str]:
    """Name a target only in the first of its rows."""
    cells = []
    target_above = None
    for row in rows:
        cells.append("" if row.target == target_above else row.target)
        target_above = row.target
    return cells


def _training_columns(rows: Sequence[Row], with_interval: bool) -> list[Column]:
    columns = [Column("Median", [_error(row.median) for row in rows], "Training")]
    if with_interval:
        intervals = [_interval(row.median_low, row.median_high) for row in rows]
        columns.append(Column("Interval", intervals, "Training"))
    columns.append(Column("Solved", [_count(row.solved, row.runs) for row in rows], "Training"))
    return columns


def _test_columns(rows: Sequence[Row]) -> list[Column]:
    """Return the columns of test errors, which are empty for a target without test points."""
    intervals = [_interval(row.median_test_low, row.median_test_high) for row in rows]
    return [
        Column("Median", [_error(row.median_test) for row in rows], "Test"),
        Column("Interval", intervals, "Test"),
        Column("Solved", [_count(row.solved_on_test, row.runs) for row in rows], "Test"),
    ]


def _error(value: float | None) -> str:
    """Write an error in few characters, such as 0.0120, 12.0, 1200 or 1.2e+04."""
    if value is None or math.isnan(value):
        return ""
    if value == 0:
        return "0"
    if value >= 10_000:
        return f"{value:.1e}"
    if value >= 1000:
        return f"{value:.0f}"
    return f"{value:#.3g}".rstrip(".")


def _interval(low: float | None, high: float | None) -> str:
    if low is None or low == -math.inf:  # too few runs give an interval without ends
        return ""
    return f"[{_error(low)}, {_error(high)}]"


def _count(count: int | None, total: int) -> str:
    return "" if count is None else f"{count}/{total}"


def _marked_p(p: float | None) -> str:
    if p is None:
        return ""
    return p_text(p) + "*" if p < ALPHA else p_text(p)
