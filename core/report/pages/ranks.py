"""The section that ranks methods across several targets, with its test, its table and its chart.

A method is an arm's name without its target's. On each target the methods are ranked by their
median error at an equal budget, and the ranks are then averaged over the targets.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from mwm.core.compare import statistics
from mwm.core.compare.comparison import median_error, p_text
from mwm.core.compare.contests import Contest, methods_of
from mwm.core.report.pages.chart import Chart, Draw, colour_of
from mwm.core.report.pages.page import Section
from mwm.core.report.pages.panel_labels import points_name

# Errors under this share of the targets' size are all exact. They differ only by their rounding,
# so they are ranked as equal.
_EXACT_SHARE = 1e-10
# On five targets the least p of Wilcoxon's signed-rank test is 1/16.
_FEWEST_TARGETS_FOR_SIGNIFICANCE = 6
# The chart's height in inches is that of its axis, and some more for each method.
_HEIGHT_OF_AXIS = 0.8
_HEIGHT_OF_METHOD = 0.25


def ranks_section(contests: Sequence[Contest], on_test: bool) -> Section | None:
    """Return the section, or None unless two methods or more have each faced several targets."""
    medians_by_target = [_medians_by_method(contest, on_test) for contest in contests]
    methods = [
        method
        for method in methods_of(contests)
        if all(method in medians for medians in medians_by_target)
    ]
    if len(contests) < 2 or len(methods) < 2:
        return None

    errors = np.array([[medians[method] for method in methods] for medians in medians_by_target])
    ranking = statistics.ranking(errors)
    rank_of_method = dict(zip(methods, ranking.mean_ranks.tolist(), strict=True))

    table = [["Arm", "Mean rank"]]
    for method in sorted(methods, key=lambda method: rank_of_method[method]):
        table.append([method, f"{rank_of_method[method]:.2f}"])

    # Two methods need no critical difference, since the test itself says whether they differ.
    bar_length = ranking.critical_difference if len(methods) > 2 else None
    chart = Chart(
        "ranks",
        _caption(ranking, len(contests), on_test),
        _panel(rank_of_method, bar_length),
        height=_HEIGHT_OF_AXIS + _HEIGHT_OF_METHOD * len(methods),
    )
    text = [f"Each target counts once. {_verdict(ranking)}"]
    return Section("Ranks across targets", text, table, [chart])


def _medians_by_method(contest: Contest, on_test: bool) -> dict[str, float]:
    exact = _EXACT_SHARE * contest.problem.unit
    return {
        entry.method: max(median_error(entry.arm, on_test), exact) for entry in contest.compared
    }


def _verdict(ranking: statistics.Ranking) -> str:
    return f"By {ranking.test}, p = {p_text(ranking.p)}."


def _caption(ranking: statistics.Ranking, targets: int, on_test: bool) -> str:
    sentences = [
        f"Mean ranks by median {points_name(on_test)} error on {targets} targets.",
        _verdict(ranking),
    ]
    if len(ranking.mean_ranks) > 2:
        critical = ranking.critical_difference
        sentences.append(f"Each bar is as long as Nemenyi's critical difference, {critical:.2f}.")
        if ranking.p < statistics.ALPHA:
            sentences.append("Arms whose bars do not overlap differ.")
    elif targets < _FEWEST_TARGETS_FOR_SIGNIFICANCE:
        sentences.append("With two arms, no p under 0.05 is possible on fewer than six targets.")
    return " ".join(sentences)


def _panel(rank_of_method: Mapping[str, float], bar_length: float | None) -> Draw:
    """Draw each method's mean rank as a dot in the middle of a bar, with the best on top."""
    methods = list(rank_of_method)
    worst_first = sorted(methods, key=lambda method: -rank_of_method[method])
    half_bar = None if bar_length is None else bar_length / 2

    def draw(axes: Axes) -> None:
        for place, method in enumerate(worst_first):
            colour = colour_of(methods.index(method))
            rank = rank_of_method[method]
            axes.errorbar(rank, place, xerr=half_bar, fmt="o", color=colour, capsize=3)
        axes.set_yticks(range(len(methods)), worst_first)
        axes.update_datalim([(1, 0), (len(methods), 0)])  # every possible rank is on the axis
        axes.autoscale()
        axes.set(xlabel="Mean rank (1 is best)", ylim=(-0.6, len(methods) - 0.4))

    return draw
