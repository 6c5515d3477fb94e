"""The Population pane is a scatter plot of one run's individuals, by their length and error.

The individuals are taken in the order of their errors, and the best has rank 1. The pane's cursor
picks one of them for the Individual pane and for the later pages.

An operator here is the genetic operator that made an individual, such as mutation. Two individuals
have the same behaviour if they give the same outputs on the training points.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np
from textual.strip import Strip

from mwm.core.arrays import Floats
from mwm.tui.panes.charts.axes import HUGE, ROUNDING_SHARE, Interval, extent
from mwm.tui.panes.charts.drawing import cells_of, draw
from mwm.tui.panes.charts.plot import Plot, Trace
from mwm.tui.panes.pane import Picture, Span, line
from mwm.tui.panes.rerun_pane import RerunPane, genetic_operator_colours, selected_population
from mwm.tui.scene import Scene

# Where there are no colours, these signs tell the operators apart.
_PLAIN_SIGNS = "ox+*.s"
# With fewer cells than this for each individual, they are drawn as dots and not as signs.
_CELLS_PER_SIGN = 2
# A logarithmic axis ends at no more than this multiple of the upper quartile of the errors.
_MOST_OVER_UPPER_QUARTILE = 100
# A character cell is about this many times as high as it is wide.
_CELL_ASPECT = 2
_LEGEND_GAP = "  "


class _Brood(NamedTuple):
    """A brood is all the individuals that one operator made, which are drawn alike."""

    operator: str
    size: int
    colour: str
    sign: str


class PopulationPane(RerunPane):
    """It draws the scatter plot under a count of behaviours and a legend of operators."""

    key = "population"
    heading = "Population"
    explanation = (
        "Every individual of the run by its length and error, in the colour of the operator that "
        "made it. The worst lie on the top edge. Two have the same behaviour if they give the same "
        "outputs on the training points: few behaviours mean a run that is stuck. ↑ and ↓ or a "
        "click pick one, marked ◉, for this page and the next ones."
    )
    scrolls = False
    cursor_field = "member"  # ↑ and ↓ change this field of the view.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        population = selected_population(scene)
        ranking = population.ranking
        lengths = population.lengths[ranking].astype(float)
        errors = np.minimum(population.errors[ranking], HUGE)
        operators = [population.individuals[index].operator for index in ranking.tolist()]
        broods = _broods_of(scene, operators)

        is_exact = errors < ROUNDING_SHARE * scene.problem(scene.arm).unit
        log = scene.view.log_axis
        y_range = _error_range(errors[~is_exact], log, leaves_floor=bool(is_exact.any()))
        plot = Plot(Interval(0, max(lengths.max(), 2)), y_range, log_y=log, whole_x=True)
        heights = errors.clip(*y_range)
        is_crowded = _CELLS_PER_SIGN * len(errors) > width * height
        plot.traces = _scatter(scene, lengths, heights, operators, broods, is_crowded)
        plot.traces.append(_cursor_trace(scene, lengths, heights))

        head = [_summary(scene), *_legend(broods, width)]
        chart_height = height - len(head)

        def nearest_individual(column: int, row: int) -> int:
            columns, rows = cells_of(plot, lengths, heights, width, chart_height)
            distances = np.hypot(columns - column, _CELL_ASPECT * (rows + len(head) - row))
            return int(distances.argmin())

        subtitle = "error against length"
        if is_exact.any():
            subtitle = f"{is_exact.sum():,} exact, on the floor · {subtitle}"
        which = f"{population.arm.name} · run {population.run} · gen {population.generation}"
        return Picture(
            title=f"{self.heading} · {which}",
            lines=draw(plot, width, chart_height, scene.palette, scene.view.braille),
            head=head,
            subtitle=subtitle,
            item_count=len(errors),
            item_at=nearest_individual,
        )


def _broods_of(scene: Scene, operators: list[str]) -> list[_Brood]:
    """Return the broods, from the largest on, given the operator of each individual."""
    colours = genetic_operator_colours(scene)
    broods = []
    for operator, size in Counter(operators).most_common():
        if scene.palette.coloured:
            sign = "●"
        else:
            sign = _PLAIN_SIGNS[list(colours).index(operator) % len(_PLAIN_SIGNS)]
        broods.append(_Brood(operator, size, colours[operator], sign))
    return broods


def _error_range(sorted_errors: Floats, log: bool, leaves_floor: bool) -> Interval:
    """Return a range for the errors that are not exact, which leaves the worst of them out.

    With `leaves_floor` it reaches lower, so that exact programs have the bottom row to themselves.
    """
    if not len(sorted_errors):
        sorted_errors = np.ones(1)
    count = len(sorted_errors)
    if not log:
        best_nine_tenths = sorted_errors[: count * 9 // 10 + 1]
        return Interval(0, extent([best_nine_tenths]).high)
    upper_quartile = sorted_errors[count * 3 // 4]
    ordinary = sorted_errors[sorted_errors <= _MOST_OVER_UPPER_QUARTILE * upper_quartile]
    low, high = extent([ordinary], log=True)
    return Interval(low / 2 if leaves_floor else low, high)


def _scatter(
    scene: Scene,
    x: Floats,
    y: Floats,
    operators: list[str],
    broods: list[_Brood],
    is_crowded: bool,
) -> list[Trace]:
    """Return a trace for each brood. The largest is on top, so a shared cell gets its colour."""
    uses_dots = is_crowded and scene.palette.coloured and scene.view.braille
    operator_array = np.array(operators)
    traces = []
    for brood in reversed(broods):
        members = operator_array == brood.operator
        if uses_dots:
            traces.append(Trace(x[members], y[members], brood.colour, "points"))
        else:
            traces.append(Trace(x[members], y[members], brood.colour, "signs", sign=brood.sign))
    return traces


def _cursor_trace(scene: Scene, x: Floats, y: Floats) -> Trace:
    """Mark the individual that is picked, or else the best one."""
    rank = scene.picked_rank or 1
    picked = slice(rank - 1, rank)
    return Trace(x[picked], y[picked], f"bold reverse {scene.palette.text}", "signs", sign="◉")


def _summary(scene: Scene) -> Strip:
    """Count the behaviours, and warn if the run's best program is no longer in the population."""
    population = selected_population(scene)
    count = len(population.errors)
    spans = [(f"{population.behaviours:,} behaviours among {count:,} individuals", "bold")]
    if population.errors.min() > population.figures.best:
        spans.append((" · best lost", scene.palette.warning))
    return line(*spans)


def _legend(broods: list[_Brood], width: int) -> list[Strip]:
    """Return each brood's sign, operator and size, on as many lines as they need."""
    lines = []
    spans: list[Span] = []
    used_width = 0
    for brood in broods:
        entry = f"{brood.sign} {brood.operator} {brood.size}"
        if used_width + len(entry) > width:
            lines.append(line(*spans))
            spans = []
            used_width = 0
        spans.append((entry + _LEGEND_GAP, brood.colour))
        used_width += len(entry + _LEGEND_GAP)
    lines.append(line(*spans))
    return lines
