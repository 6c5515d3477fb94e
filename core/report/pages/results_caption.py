"""The caption of the results table says what its numbers are, and what to beware of.

The table may be copied into a paper without the rest of the report, so the caption has to tell a
reader everything. A contest is the arms on one target. Its `entries` are all of those, and its
`compared` entries are the ones that the table has, at an equal budget of evaluations.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mwm.core.compare.contests import Contest, judged_on_test
from mwm.core.compare.statistics import ALPHA
from mwm.core.problems.held_out import overlap
from mwm.core.report.pages.panel_labels import points_name
from mwm.core.report.pages.results_rows import Row

# The budgets of all targets are given as one number if they differ by no more than this factor.
_EQUAL_BUDGETS = 1.02
# The caption warns if more than one in this many test points is also a training point.
_TEST_POINTS_PER_SEEN_POINT = 5
# A list gives this many names, and counts the others.
_MOST_LISTED_NAMES = 6

# In each of these warnings, {} stands for a list of the arms or the targets that it applies to.
_SHARED_RESULT = "Left out, since the runs share one result: {}."
_BEYOND_BUDGET = "Left out, for no generation within the evaluations: {}."
_DIFFERENT_POINTS = (
    "On {} the seeds drew different training points, which alone can decide the order. "
    "Only arms with the same points are tested against each other."
)
_NO_TEST_POINTS = "For lack of test points, training error is compared on {}."
_SEEN_TEST_POINTS = "Many test points are training points too on {}."


class _Warning(NamedTuple):
    sentence: str
    subject: str  # the arm or the target that it applies to


def results_caption(all_contests: Sequence[Contest], rows: Sequence[Row]) -> str:
    """Return the caption. `all_contests` includes those that have no row, and it says why."""
    contests = [contest for contest in all_contests if contest.compared]
    on_test = judged_on_test(contests)
    sentences = [_describe_medians(contests, rows), _describe_losses(contests)]
    if on_test and any(contest.problem.measure.summed for contest in all_contests):
        sentences.append("A sum over the test points is scaled to the number of training points.")
    sentences.append(
        "The interval is 95%. Spikes counts the programs that leave the data's range between the "
        "training points."
    )
    if any(row.p is not None for row in rows):
        sentences.append(
            f"A12 is the chance that a run has a lower {points_name(on_test)} error than one of "
            "the first arm, and p is that of the rank-sum test with Holm's correction. "
            f"An asterisk marks p < {ALPHA}."
        )
    sentences += _merged_warnings(all_contests, on_test)
    return " ".join(sentences)


def _describe_medians(contests: Sequence[Contest], rows: Sequence[Row]) -> str:
    run_counts = {row.runs for row in rows}
    runs = f"{min(run_counts):,} runs" if len(run_counts) == 1 else "the runs"
    budgets = [contest.evaluations for contest in contests]
    if max(budgets) <= _EQUAL_BUDGETS * min(budgets):
        budget = f"at most {max(budgets):,} evaluations each"
    else:
        budget = "equal evaluations on each target"
    return f"Median error of the best program over {runs}, after {budget}."


def _describe_losses(contests: Sequence[Contest]) -> str:
    """Name the loss of most targets, and then the targets that have another."""
    targets_of_loss: dict[str, list[str]] = defaultdict(list)
    for contest in contests:
        targets_of_loss[contest.problem.measure.title].append(contest.title)
    *rarer, usual = sorted(targets_of_loss, key=lambda loss: len(targets_of_loss[loss]))
    exceptions = [f", but the {loss} on {_list_names(targets_of_loss[loss])}" for loss in rarer]
    return f"The error is the {usual}{''.join(exceptions)}."


def _merged_warnings(contests: Sequence[Contest], on_test: bool) -> list[str]:
    """Return each warning once, with all the arms or targets that it applies to."""
    subjects_of_sentence: dict[str, list[str]] = defaultdict(list)
    for contest in contests:
        for warning in _warnings(contest, on_test):
            subjects_of_sentence[warning.sentence].append(warning.subject)
    return [
        sentence.format(_list_names(subjects))
        for sentence, subjects in subjects_of_sentence.items()
    ]


def _warnings(contest: Contest, on_test: bool) -> Iterator[_Warning]:
    compared_names = {entry.name for entry in contest.compared}
    for entry in contest.entries:
        if not entry.has_independent_runs:
            yield _Warning(_SHARED_RESULT, entry.name)
        elif entry.name not in compared_names:
            yield _Warning(_BEYOND_BUDGET, entry.name)

    if not all(contest.compared[0].shares_points_with(entry) for entry in contest.compared):
        yield _Warning(_DIFFERENT_POINTS, contest.title)

    if contest.test is not None:
        seen = overlap(contest.problem, contest.test)
        test_points = len(contest.test.targets)
        if seen * _TEST_POINTS_PER_SEEN_POINT > test_points:
            yield _Warning(_SEEN_TEST_POINTS, f"{contest.title} ({seen:,} of {test_points:,})")
    elif on_test:
        yield _Warning(_NO_TEST_POINTS, contest.title)


def _list_names(names: Sequence[str]) -> str:
    """Write a list such as "a, b and c", or for a long one "a, b, … and 4 more"."""
    items = list(names[:_MOST_LISTED_NAMES])
    if len(names) > len(items):
        items.append(f"{len(names) - len(items)} more")
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
