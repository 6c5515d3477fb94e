"""The words on a chart that has a panel for each contest, which is the arms on one target."""

from collections.abc import Sequence

from mwm.core.compare.contests import Contest
from mwm.core.problems.problem import Problem

# With more panels than this, they are too small for the name of a loss.
_MOST_PANELS_WITH_LOSS = 2


def panel_title(contest: Contest, contests: Sequence[Contest]) -> str:
    """Return the target's name, or nothing if it is the only target."""
    return contest.title if len(contests) > 1 else ""


def error_name(problem: Problem, contests: Sequence[Contest]) -> str:
    """Return what a panel's axis calls the error."""
    return problem.measure.title if len(contests) <= _MOST_PANELS_WITH_LOSS else "error"


def points_name(on_test: bool) -> str:
    """Return the word for the points on which an error is measured."""
    return "test" if on_test else "training"
