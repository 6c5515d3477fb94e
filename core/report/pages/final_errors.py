"""The chart of the runs' errors at an equal budget has a box for each arm and a dot for each run.

There is a panel for each contest, which is the arms on one target. Its axis covers the ordinary
runs of every arm. A run with a tiny or a huge error may lie beyond it, and is a triangle on its
edge. A *method* is an arm's name without its target's, and has one colour in all panels.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from mwm.core.arrays import Floats
from mwm.core.compare.comparison import best_errors
from mwm.core.compare.contests import Contest, methods_of
from mwm.core.compare.statistics import HUGE_ERROR
from mwm.core.report.pages.chart import COLOURS, Chart, Draw, colour_of, legend_label
from mwm.core.report.pages.log_axis import make_logarithmic
from mwm.core.report.pages.panel_labels import error_name, panel_title, points_name

# These are the parts of a box by Matplotlib's names, and the quantiles that they stand at.
_QUANTILE_OF_PART = {"whislo": 0.05, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.95}
# A part beyond the scale is drawn this factor beyond it, where it is finite and out of sight.
_OUT_OF_SIGHT = 9
# Only an arm's first runs get a dot. The dots are spread over this width in steps of the
# golden ratio, which is even and needs no random numbers.
_MOST_DOTS = 200
_WIDTH_OF_DOTS = 0.4
_GOLDEN_RATIO = 0.618

# The names under the boxes are turned upright if together they have more characters than this.
_MOST_LEVEL_CHARACTERS = 24
# A panel with upright names gets this height in inches, and more for each character of the longest.
_HEIGHT_WITHOUT_NAMES = 2.2
_HEIGHT_OF_CHARACTER = 0.06

# The scale is set by the arms' lower quartiles. A quartile is ignored if it is more than this
# factor from the median of all runs.
_FAR_FROM_MEDIAN = 1e9
# The scale takes in the runs within these factors below the least quartile and above the greatest.
_REACH_BELOW = 30
_REACH_ABOVE = 100
# At each end it has this share of its logarithmic span as a margin, and that span has a minimum.
_MARGIN = 0.1
_LEAST_SPAN = 1.5


class _Scale(NamedTuple):
    low: float
    high: float


_SCALE_WITHOUT_RUNS = _Scale(0.1, 10.0)


def final_errors_chart(contests: Sequence[Contest], on_test: bool) -> Chart:
    methods = methods_of(contests)
    panels = {}
    for contest in contests:
        samples = {entry.method: best_errors(entry.arm, on_test) for entry in contest.compared}
        points = points_name(on_test and contest.test is not None)
        label = f"{points.capitalize()} {error_name(contest.problem, contests)}"
        panels[panel_title(contest, contests)] = _panel(samples, label, methods)
    caption = (
        f"{points_name(on_test).capitalize()} errors of the runs' best programs: the median, the "
        "middle half, and 5% to 95%. A triangle is a run beyond the scale."
    )
    if _have_distinct_colours(methods):
        return Chart("final-errors", caption, panels)
    height = _HEIGHT_WITHOUT_NAMES + _HEIGHT_OF_CHARACTER * max(map(len, methods))
    return Chart("final-errors", caption, panels, height)


def _have_distinct_colours(methods: Sequence[str]) -> bool:
    """Tell whether a legend can name the boxes. If not, the names must stand under them."""
    return len(methods) <= len(COLOURS)


def _panel(samples: Mapping[str, Floats], label: str, methods: Sequence[str]) -> Draw:
    """Draw the errors of each method. `methods` lists those of all panels, to fix their colours."""
    has_legend = _have_distinct_colours(methods)

    def draw(axes: Axes) -> None:
        scale = _scale_of(list(samples.values()))
        for place, (method, errors) in enumerate(samples.items()):
            colour = colour_of(methods.index(method))
            _draw_box(
                axes, place, errors, scale, colour, legend_label(method) if has_legend else None
            )
            _draw_runs(axes, place, errors[:_MOST_DOTS], scale, colour)
        make_logarithmic(axes, scale)
        axes.set_xticks(range(len(samples)), list(samples))
        if sum(map(len, samples)) > _MOST_LEVEL_CHARACTERS:
            axes.tick_params("x", labelrotation=90, labelbottom=not has_legend)
        axes.set_ylabel(label)

    return draw


def _draw_box(
    axes: Axes, place: int, errors: Floats, scale: _Scale, colour: str, label: str | None
) -> None:
    levels = np.quantile(np.minimum(errors, HUGE_ERROR), list(_QUANTILE_OF_PART.values()))
    levels = levels.clip(scale.low / _OUT_OF_SIGHT, scale.high * _OUT_OF_SIGHT)
    axes.bxp(
        [dict(zip(_QUANTILE_OF_PART, levels, strict=True))],
        positions=[place],
        widths=0.6,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": (colour, 0.35), "edgecolor": colour},
        whiskerprops={"color": colour},
        capprops={"color": colour},
        medianprops={"color": "black"},
        label=label,
    )


def _draw_runs(axes: Axes, place: int, errors: Floats, scale: _Scale, colour: str) -> None:
    offsets = np.arange(len(errors)) * _GOLDEN_RATIO % 1 - 0.5
    x = place + _WIDTH_OF_DOTS * offsets
    y = np.clip(errors, scale.low, scale.high)
    runs_by_marker = {".": y == errors, "^": errors > scale.high, "v": errors < scale.low}
    for marker, runs in runs_by_marker.items():
        axes.plot(
            x[runs], y[runs], marker, color=colour, markersize=3, clip_on=False, in_layout=False
        )


def _scale_of(samples: Sequence[Floats]) -> _Scale:
    """Return a range of errors that has the ordinary runs of every sample."""
    errors = np.concatenate(samples)
    errors = errors[(errors > 0) & (errors < HUGE_ERROR)]
    if not len(errors):
        return _SCALE_WITHOUT_RUNS

    median = np.quantile(errors, 0.5, method="lower")
    quartiles = np.array([np.quantile(sample, 0.25, method="lower") for sample in samples])
    is_near = (quartiles > median / _FAR_FROM_MEDIAN) & (quartiles < median * _FAR_FROM_MEDIAN)
    anchors = np.append(quartiles[is_near], median)

    is_ordinary = (errors > anchors.min() / _REACH_BELOW) & (errors < anchors.max() * _REACH_ABOVE)
    least = errors[is_ordinary].min()
    greatest = errors[is_ordinary].max()
    room = max(greatest / least, _LEAST_SPAN) ** _MARGIN
    return _Scale(least / room, greatest * room)
