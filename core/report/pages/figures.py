"""These are the general kinds of panel: curves over time, boxes, lines and a front of formulas.

Each function takes the data, and returns a function that draws it on a panel of a `Chart`.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from mwm.core.arrays import Array, Floats
from mwm.core.experiment.commands import Event
from mwm.core.experiment.snapshot import improving
from mwm.core.report.pages.chart import Draw, colour_of, legend_label, line_style
from mwm.core.report.pages.log_axis import LARGEST_DRAWN, make_logarithmic
from mwm.core.search.results import Candidate

# A panel with more curves than this gets no bands, which would hide one another.
_MOST_BANDS = 4
# This is the look of a straight line that marks a place on an axis.
_RULE: dict[str, Any] = {"color": "grey", "linewidth": 0.8}
# An axis of shares goes a little beyond 0 and 1, so that a curve at either is seen whole.
_LIMITS_OF_SHARES = (-0.02, 1.02)

# Together the boxes at one place take this share of the distance between two places.
_WIDTH_OF_PLACE = 0.8
# A box fills this share of its part of that, which leaves a gap to its neighbours.
_FILL_OF_BOX = 0.85
# The names under the boxes are slanted if together they have more characters than this.
_MOST_LEVEL_CHARACTERS = 60


def has_bands(statistic: str, curve_count: int) -> bool:
    """Tell whether `curves` shades the middle half of the runs around each curve."""
    return statistic == "median" and curve_count <= _MOST_BANDS


def curves(
    series: Mapping[str, Array],
    statistic: str,
    label: str,
    events: Sequence[Event] = (),
    solved_below: float = 0.0,
    by_evaluations: bool = False,
    order: Sequence[str] = (),
    log: bool = True,
) -> Draw:
    """Draw a curve over time for each arm. `series` has its rows of SUMMARY, by name.

    The `statistic` is "median" or "mean" of the runs, or the share of runs that are "solved" or
    "improving". `label` names it on the y axis, which for the first two is logarithmic if `log`.
    Time is in generations, or in a run's evaluations if `by_evaluations`. `events` are commands,
    which are marked only among generations. A `solved_below` other than 0 gets a dashed line.

    `order` lists the names in all panels of the chart, so that each has one colour throughout.
    """
    index_of_name = {name: index for index, name in enumerate(order or series)}

    def draw(axes: Axes) -> None:
        for name, points in series.items():
            index = index_of_name[name]
            x = points["evaluations"] / points["runs"] if by_evaluations else points["generation"]
            if statistic == "improving":
                _draw_improving(axes, x, points, name, index)
            else:
                _draw_statistic(axes, x, points, statistic, name, index)
            if has_bands(statistic, len(series)):
                _draw_middle_half(axes, x, points, index)

        if solved_below:
            axes.axhline(solved_below, linestyle="--", **_RULE)
        if not by_evaluations:
            for generation in {event.since for event in events}:
                axes.axvline(generation, linestyle=":", **_RULE)

        if statistic in ("solved", "improving"):
            axes.set_ylim(*_LIMITS_OF_SHARES)
        elif log:
            make_logarithmic(axes)
        else:
            axes.set_ylim(0, None)
        axes.locator_params(axis="x", integer=True, nbins=5)
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.set(xlabel="Evaluations per run" if by_evaluations else "Generation", ylabel=label)

    return draw


def _draw_statistic(
    axes: Axes, x: Floats, points: Array, statistic: str, name: str, index: int
) -> None:
    y = points["solved"] / points["runs"] if statistic == "solved" else points[statistic]
    marker = "o" if x[0] == x[-1] else ""  # a line without length would not be seen
    axes.plot(x, y, label=legend_label(name), linewidth=1.3, marker=marker, **line_style(index))


def _draw_middle_half(axes: Axes, x: Floats, points: Array, index: int) -> None:
    upper = np.minimum(points["upper"], LARGEST_DRAWN)
    axes.fill_between(x, points["lower"], upper, color=colour_of(index), alpha=0.18, linewidth=0)


def _draw_improving(axes: Axes, x: Floats, points: Array, name: str, index: int) -> None:
    """Draw the share of runs that improved since the point before, and its moving average."""
    shares, smoothed = improving(points)
    axes.plot(x[1:], smoothed, label=legend_label(name), **line_style(index))
    axes.plot(x[1:], shares, ".", color=colour_of(index), alpha=0.4, markersize=3)


def boxes(
    series: Mapping[str, Mapping[str, Floats]], x_label: str, y_label: str, top: float | None = None
) -> Draw:
    """Draw a box for each sample `series[name][place]`, and cut the y axis off at `top`.

    Each name has a colour. A *place* is a label on the x axis, and all names have the same places.
    """

    def draw(axes: Axes) -> None:
        width = _WIDTH_OF_PLACE / len(series)
        for index, (name, samples) in enumerate(series.items()):
            axes.boxplot(
                [values[np.isfinite(values)] for values in samples.values()],
                positions=np.arange(len(samples)) + (index + 0.5) * width - _WIDTH_OF_PLACE / 2,
                widths=_FILL_OF_BOX * width,
                patch_artist=True,
                boxprops={"facecolor": colour_of(index), "alpha": 0.6},
                medianprops={"color": "black"},
                flierprops={"marker": ".", "markersize": 2, "alpha": 0.4, "rasterized": True},
                label=legend_label(name),
            )
        places = list(next(iter(series.values())))
        if sum(map(len, places)) > _MOST_LEVEL_CHARACTERS:
            axes.set_xticks(range(len(places)), places, rotation=30, ha="right")
        else:
            axes.set_xticks(range(len(places)), places, rotation=0, ha="center")
        axes.set(xlabel=x_label, ylabel=y_label, ylim=(0, top))

    return draw


def lines(series: Mapping[str, Mapping[str, float]], x_label: str, y_label: str) -> Draw:
    """Draw a line for each name, through its values `series[name][label on the x axis]`."""

    def draw(axes: Axes) -> None:
        for name, values in series.items():
            axes.plot(
                list(values), list(values.values()), "o-", markersize=4, label=legend_label(name)
            )
        axes.set(xlabel=x_label, ylabel=y_label)

    return draw


def front(candidates: Sequence[Candidate], recommended: Candidate, label: str) -> Draw:
    """Draw the errors of a front's formulas against their sizes, and mark the recommended one."""

    def draw(axes: Axes) -> None:
        sizes = [candidate.size for candidate in candidates]
        errors = [candidate.error for candidate in candidates]
        axes.plot(sizes, errors, ".-", label=legend_label("best of each size"))
        axes.axvline(recommended.size, linestyle="--", label=legend_label("recommended"), **_RULE)
        make_logarithmic(axes)
        axes.set(xlabel="Operations", ylabel=label)

    return draw
