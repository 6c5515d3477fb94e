"""The figure of a fit: its formula, the data with the curve and its band, and the residuals."""

import math
import re
from textwrap import fill

import numpy as np
from matplotlib import rcParams, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mwm.core.arrays import Floats
from mwm.core.fitting.constants import LEVEL, Constant
from mwm.core.model.model import Model
from mwm.core.report.curves import Curves, Series
from mwm.core.report.exports.latex import math_lines
from mwm.core.report.pages.chart import COLOURS, Arranged, Chart, labelled, power_of_ten

# So many series share a panel. Up to the second number each gets its own, and past it they share.
_MOST_TOGETHER, _MOST_PANELS = 6, 30
_MARKERS = "os^Dvp"
_MOST_LINES, _WIDEST = 5, 80


def _apart(curves: Curves) -> bool:
    return _MOST_TOGETHER < len(curves.series) <= _MOST_PANELS and curves.along is not None


def _look(curves: Curves, number: int) -> tuple[str, str]:
    """A series' colour and marker, which tells it apart in grey too."""
    count = len(curves.series)
    if _apart(curves):
        return COLOURS[0], "o"
    return COLOURS[number % 6], _MARKERS[number % 6 if count <= _MOST_TOGETHER else 0]


def _points(axes: Axes, curves: Curves, number: int, y: Floats, label: str = "") -> None:
    (colour, marker), rows = _look(curves, number), curves.series[number].rows
    size, out = 4.5 if len(y) <= 60 else 3.2 if len(y) <= 400 else 1.8, curves.outliers[rows]
    x = curves.x[rows]
    axes.plot(
        x[~out],
        y[rows][~out],
        marker,
        color=colour,
        markersize=size,
        markeredgewidth=0,
        label=label and labelled(label),
    )
    if out.any():
        axes.plot(
            x[out], y[rows][out], "x", color="black", markersize=4, label=labelled("left out")
        )


def _stated(constant: Constant) -> str:
    return f"{constant.name} = {re.sub('(?<!e)-', '−', constant.short)}"


def _label(curves: Curves, series: Series) -> str:
    """With the group's own constants, if there is room."""
    own = [each for each in curves.model.constants if each.group == series.label]
    text = series.label[:40]
    return f"{text}: {', '.join(map(_stated, own))}" if 0 < len(own) < 4 else text


def _scales(axes: Axes, curves: Curves, y: bool) -> None:
    for axis, log, scale in (
        (axes.xaxis, curves.log_x, axes.set_xscale),
        (axes.yaxis, y and curves.log_y, axes.set_yscale),
    ):
        if log:
            scale("log")
            axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: _tick(value)))
            axis.set_minor_formatter(ticker.NullFormatter())
    if curves.zero:
        powers = range(
            math.ceil(math.log10(9 * curves.zero)), int(math.log10(curves.x.max()) // 1) + 1
        )
        ticks = [
            10.0**power
            for power in powers[:: 1 + len(powers) // (3 if y and _apart(curves) else 8)]
        ]
        axes.set_xticks([curves.zero, *ticks], ["0", *map(_tick, ticks)])
        axes.set_xticks([], minor=True)
        axes.text(
            3 * curves.zero, 0, "//", ha="center", va="center", transform=axes.get_xaxis_transform()
        )


def _tick(value: float) -> str:
    return f"{value:g}" if 1e-4 <= value < 1e6 else power_of_ten(value)


def _data(axes: Axes, curves: Curves, numbers: range) -> None:
    rows, named = curves.rows, 1 < len(numbers) <= _MOST_TOGETHER
    _scales(axes, curves, True)
    for number in numbers:
        series = curves.series[number]
        _points(axes, curves, number, rows.targets, _label(curves, series) * named)
        if rows.sigmas is not None:
            x, y, sigmas = (each[series.rows] for each in (curves.x, rows.targets, rows.sigmas))
            axes.errorbar(x, y, sigmas, fmt="none", color=_look(curves, number)[0], linewidth=0.7)
    if curves.along is None:
        ends = [rows.targets.min(), rows.targets.max()]
        axes.plot(ends, ends, color="grey", linewidth=0.8, zorder=1)
    if len(axes.get_legend_handles_labels()[0]) > (len(curves.series) > _MOST_TOGETHER):
        entries = dict(zip(*reversed(axes.get_legend_handles_labels()), strict=True))
        entries = dict(sorted(entries.items(), key=lambda each: each[0] == labelled("left out")))
        title = ", ".join(curves.titles)[:60] if named else None
        axes.legend(entries.values(), entries, title=title, fontsize="small", alignment="left")


def _curves(axes: Axes, curves: Curves, numbers: range, limits: tuple[float, float]) -> None:
    """A spike or a wide band must not squeeze the data into a line."""
    low, high = limits
    for number in numbers[:200] if curves.along is not None else ():
        x, y, band = curves.curve(curves.series[number], 300)
        colour = COLOURS[1] if len(numbers) == 1 else _look(curves, number)[0]
        near = (low / 1e3, high * 1e3) if curves.log_y else (3 * low - 2 * high, 3 * high - 2 * low)
        axes.plot(
            x,
            y.clip(*near),
            color=colour,
            linewidth=1.3 if len(numbers) <= _MOST_TOGETHER else 0.5,
            zorder=1.9 + (len(curves.x) > 400),
        )
        if band is not None and len(numbers) <= _MOST_TOGETHER:
            axes.fill_between(x, *band.clip(*near), color=colour, alpha=0.2, linewidth=0)
    room = (
        (low / 1.3, high * 1.3)
        if curves.log_y
        else (1.1 * low - 0.1 * high, 1.1 * high - 0.1 * low)
    )
    bottom, top = np.clip(axes.dataLim.intervaly, *room).tolist()
    shared = axes.get_ylim() if not axes.get_autoscaley_on() else limits
    axes.set_ylim(min(bottom, shared[0]), max(top, shared[1]))


def _heading(model: Model) -> str:
    lines = math_lines(model, _WIDEST) if model.operations <= 60 else []
    if not 0 < len(lines) <= _MOST_LINES:
        return ""
    shared = [_stated(c) for c in model.constants if c.group is None and model.has_names]
    if model.uncertainty and (chi_squared := model.uncertainty.chi_squared):
        shared.append(f"χ² = {chi_squared.value:.4g} for {chi_squared.degrees_of_freedom:,} d.f.")
    return "\n".join([*lines, *(",   ".join(shared[i : i + 3]) for i in range(0, len(shared), 3))])


def _arrange(curves: Curves, figure: Figure) -> None:
    model = curves.model
    count, heading = len(curves.series), _heading(model)
    apart = _apart(curves)
    across = (3 if count in (7, 8, 9) else 4 if count <= 16 else 5) if apart else 1
    down, height = (-(-count // across), 1.35) if apart else (1, 3.3)
    rcParams["font.size"] = 8.5 if apart else 10  # `render` puts it back
    figure.set_size_inches(
        6.5, down * height + 1.6 + 0.3 * (len(heading.splitlines()) + heading.count("dfrac"))
    )
    grid = figure.add_gridspec(down + 1, across, height_ratios=[height] * down + [1.1])
    panels = [range(n, n + 1) for n in range(count)] if apart else [range(count)]
    for place, numbers in enumerate(panels):
        first = figure.axes[0] if place else None
        axes = figure.add_subplot(grid[divmod(place, across)], sharex=first, sharey=first)
        _data(axes, curves, numbers)
        axes.tick_params(
            labelleft=not place % across, labelbottom=apart and place + across >= count
        )
        if apart:
            label, room = curves.series[place].label, 72 // across
            whole = f"{curves.titles[0]} {label}"
            title = fill(whole if len(whole) <= room else label, room, max_lines=3, placeholder="…")
            axes.set_title(title, fontsize="medium", pad=2)
            own = [c for c in model.constants if c.group == curves.series[place].label]
            if 0 < len(own) < 4 and across < 5:
                text = "\n".join(map(_stated, own))
                axes.legend([], [], title=text, title_fontsize=6.5, borderpad=0, alignment="left")
        if place == down // 2 * across:
            axes.set_ylabel(fill(model.problem.title, 40, max_lines=3, placeholder="…"))
    limits = figure.axes[0].get_ylim()
    if figure.axes[0].get_legend() and apart and not curves.log_y:  # room for the constants
        limits = figure.axes[0].set_ylim(limits[0], 1.25 * limits[1] - 0.25 * limits[0])
    for axes, numbers in zip(figure.axes, panels, strict=True):
        _curves(axes, curves, numbers, limits)
    axes = figure.add_subplot(grid[down, :], sharex=None if apart else figure.axes[0])
    residuals, name = curves.residuals
    _scales(axes, curves, False)
    axes.axhline(0, color="grey", linewidth=0.8)
    reach = 1.2 * np.abs(residuals[np.isfinite(residuals) & ~curves.outliers]).max(initial=0) or 1
    for number in range(count):  # outliers lie on the edge
        _points(axes, curves, number, residuals.clip(-0.93 * reach, 0.93 * reach))
    axes.set(
        xlabel=fill(curves.x_label, 80),
        ylabel=name.replace("weighted ", "weighted\n"),
        ylim=(-reach, reach),
    )
    figure.align_ylabels()
    if heading:
        figure.suptitle(heading, fontsize=10.5, parse_math=True)


def fit_chart(model: Model, name: str = "fit", lead: str = "") -> Chart:
    curves = Curves(model)
    caption = f"{lead}The data and the formula, with the residuals below."
    if model.uncertainty and curves.along is not None:
        caption += f" A band is the curve's {LEVEL:.0%} interval, if the form is right."
    caption += " Bars are the stated errors." * (model.problem.sigmas is not None)
    return Chart(name, caption, Arranged(lambda figure: _arrange(curves, figure)))
