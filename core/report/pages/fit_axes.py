"""Draw into the panels of a fit's figure: data points, curves with their bands, and residuals.

A *series* is the rows that share one curve, such as a group's. A *band* is a curve's confidence
interval. If several inputs vary, `curves.along` is None: there are then no curves, and the targets
are drawn against the predictions.
"""

import math
import re
from textwrap import fill
from typing import NamedTuple

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from mwm.core.arrays import Floats
from mwm.core.fitting.constants import Constant
from mwm.core.report.curves import Curves, Series
from mwm.core.report.pages.chart import COLOURS, legend_label, power_of_ten

# Series that share a panel differ in their markers too, so that they can be told apart in grey.
_MARKERS = "os^Dvp"
_MOST_TOGETHER = len(_MARKERS)
# With more series each gets a small panel, up to this number.
_MOST_PANELS = 30
# Among still more series, which share one panel again, only this many get a curve.
_MOST_CURVES = 200
_CURVE_POINTS = 300
_MOST_CONSTANTS_A_SERIES = 3
# Markers shrink past the first number of rows. Past the second they would hide the curve.
_SOME_ROWS = 60
_MANY_ROWS = 400
# Matplotlib draws markers at the height 2.
_UNDER_MARKERS = 1.9
_OVER_MARKERS = 2.9
# Outliers among the residuals are drawn at this share of the way to the panel's edge.
_EDGE = 0.93
# The residuals' panel reaches this factor beyond the largest residual that is no outlier.
_RESIDUALS_ROOM = 1.2
_LEFT_OUT = legend_label("left out")
# Longer texts are cut off or wrapped at these numbers of characters.
_LONGEST_SERIES_LABEL = 40
_LONGEST_LEGEND_TITLE = 60
_X_LABEL_WIDTH = 80
# A logarithmic axis that shows a 0 has at most this many other ticks.
_MOST_TICKS = 8
_MOST_TICKS_IN_SMALL_PANEL = 3


class _Look(NamedTuple):
    colour: str
    marker: str


def constant_text(constant: Constant) -> str:
    """Write a constant with its error, and with true minus signs other than in an exponent."""
    return f"{constant.name} = {re.sub('(?<!e)-', '−', constant.short)}"


def _log_tick(value: float, _position: object = None) -> str:
    return f"{value:g}" if 1e-4 <= value < 1e6 else power_of_ten(value)


def _label_as_log(axis: Axis) -> None:
    axis.set_major_formatter(ticker.FuncFormatter(_log_tick))
    axis.set_minor_formatter(ticker.NullFormatter())


def _marker_size(rows: int) -> float:
    if rows <= _SOME_ROWS:
        return 4.5
    return 3.2 if rows <= _MANY_ROWS else 1.8


class FitPainter:
    """This draws the parts of one model's `curves`. Series are given by their numbers."""

    def __init__(self, curves: Curves) -> None:
        self.curves = curves
        self._are_many = len(curves.series) > _MOST_TOGETHER
        fit_in_grid = len(curves.series) <= _MOST_PANELS
        self.has_small_panels = self._are_many and fit_in_grid and curves.along is not None

    def _look(self, number: int) -> _Look:
        if self.has_small_panels:
            return _Look(COLOURS[0], _MARKERS[0])
        marker = _MARKERS[0] if self._are_many else _MARKERS[number]
        return _Look(COLOURS[number % _MOST_TOGETHER], marker)

    def constants_of(self, series: Series) -> list[str]:
        """Write the constants that are a group's own, if they are few enough to show."""
        own = [each for each in self.curves.model.constants if each.group == series.label]
        return [constant_text(each) for each in own] if len(own) <= _MOST_CONSTANTS_A_SERIES else []

    def _legend_label(self, series: Series) -> str:
        label = series.label[:_LONGEST_SERIES_LABEL]
        constants = self.constants_of(series)
        return legend_label(f"{label}: {', '.join(constants)}" if constants else label)

    def _set_x_scale(self, axes: Axes, most_ticks: int) -> None:
        """Make the x axis logarithmic if the data call for that.

        An x of 0 is then drawn at `curves.zero`, a decade before the least other x. A break, //,
        stands about halfway between the two.
        """
        curves = self.curves
        if curves.log_x:
            axes.set_xscale("log")
            _label_as_log(axes.xaxis)
        if not curves.zero:
            return
        first_power = math.ceil(math.log10(9 * curves.zero))  # well clear of the break
        powers = range(first_power, math.floor(math.log10(curves.x.max())) + 1)
        ticks = [10.0**power for power in powers[:: 1 + len(powers) // most_ticks]]
        axes.set_xticks([curves.zero, *ticks], ["0", *map(_log_tick, ticks)])
        axes.set_xticks([], minor=True)
        on_axis = axes.get_xaxis_transform()
        axes.text(3 * curves.zero, 0, "//", ha="center", va="center", transform=on_axis)

    def _draw_points(self, axes: Axes, number: int, y_of_rows: Floats, label: str = "") -> None:
        """Draw one series' rows, with its outliers as crosses."""
        rows = self.curves.series[number].rows
        x = self.curves.x[rows]
        y = y_of_rows[rows]
        is_out = self.curves.outliers[rows]
        look = self._look(number)
        axes.plot(
            x[~is_out],
            y[~is_out],
            look.marker,
            color=look.colour,
            markersize=_marker_size(len(y_of_rows)),
            markeredgewidth=0,
            label=label,
        )
        if is_out.any():
            axes.plot(x[is_out], y[is_out], "x", color="black", markersize=4, label=_LEFT_OUT)

    def _add_legend(self, axes: Axes, names_series: bool) -> None:
        handles, labels = axes.get_legend_handles_labels()
        # Among many series, one series' outliers are not worth a legend.
        if len(labels) < (2 if self._are_many else 1):
            return
        handle_of = dict(zip(labels, handles, strict=True))
        ordered = sorted(handle_of, key=lambda label: label == _LEFT_OUT)
        title = ", ".join(self.curves.titles)[:_LONGEST_LEGEND_TITLE] if names_series else None
        handles = [handle_of[label] for label in ordered]
        axes.legend(handles, ordered, title=title, fontsize="small", alignment="left")

    def draw_data(self, axes: Axes, numbers: range) -> None:
        """Draw these series' rows, with error bars if the user gave sigmas."""
        curves = self.curves
        targets = curves.rows.targets
        sigmas = curves.rows.sigmas
        most_ticks = _MOST_TICKS_IN_SMALL_PANEL if self.has_small_panels else _MOST_TICKS
        self._set_x_scale(axes, most_ticks)
        if curves.log_y:
            axes.set_yscale("log")
            _label_as_log(axes.yaxis)
        names_series = 1 < len(numbers) <= _MOST_TOGETHER
        for number in numbers:
            series = curves.series[number]
            label = self._legend_label(series) if names_series else ""
            self._draw_points(axes, number, targets, label)
            if sigmas is not None:
                axes.errorbar(
                    curves.x[series.rows],
                    targets[series.rows],
                    sigmas[series.rows],
                    fmt="none",
                    color=self._look(number).colour,
                    linewidth=0.7,
                )
        if curves.along is None:  # perfect predictions would lie on this diagonal
            ends = [targets.min(), targets.max()]
            axes.plot(ends, ends, color="grey", linewidth=0.8, zorder=1)
        self._add_legend(axes, names_series)

    def _widened(self, low: float, high: float, share: float, factor: float) -> tuple[float, float]:
        """Widen a vertical range: by a share of itself, or on a logarithmic axis by a factor."""
        if self.curves.log_y:
            return low / factor, high * factor
        return low - share * (high - low), high + share * (high - low)

    def _draw_curve(self, axes: Axes, number: int, together: int, low: float, high: float) -> None:
        """Draw one series' curve and band, in a panel that has `together` series."""
        curves = self.curves
        x, y, band = curves.curve(curves.series[number], _CURVE_POINTS)
        colour = COLOURS[1] if together == 1 else self._look(number).colour
        is_crowded = together > _MOST_TOGETHER
        # Far beyond the panel, values are cut off, since Matplotlib cannot draw huge ones.
        limits = self._widened(low, high, share=2, factor=1000)
        axes.plot(
            x,
            y.clip(*limits),
            color=colour,
            linewidth=0.5 if is_crowded else 1.3,
            zorder=_OVER_MARKERS if len(curves.x) > _MANY_ROWS else _UNDER_MARKERS,
        )
        if band is not None and not is_crowded:
            axes.fill_between(x, *band.clip(*limits), color=colour, alpha=0.2, linewidth=0)

    def draw_curves(self, axes: Axes, numbers: range, low: float, high: float) -> None:
        """Draw these series' curves over data that lie between `low` and `high`.

        The panel grows only a little for them, or a steep peak would squeeze the data into a line.
        """
        if self.curves.along is not None:
            for number in numbers[:_MOST_CURVES]:
                self._draw_curve(axes, number, len(numbers), low, high)
        most_room = self._widened(low, high, share=0.1, factor=1.3)
        bottom, top = np.clip(axes.dataLim.intervaly, *most_room).tolist()
        if not axes.get_autoscaley_on():  # another panel has set the axis that they share
            low, high = axes.get_ylim()
        axes.set_ylim(min(bottom, low), max(top, high))

    def draw_residuals(self, axes: Axes) -> None:
        curves = self.curves
        residuals, label = curves.residuals
        self._set_x_scale(axes, _MOST_TICKS)
        axes.axhline(0, color="grey", linewidth=0.8)
        ordinary = residuals[np.isfinite(residuals) & ~curves.outliers]
        largest = np.abs(ordinary).max(initial=0)
        reach = _RESIDUALS_ROOM * largest if largest else 1
        within_panel = residuals.clip(-_EDGE * reach, _EDGE * reach)
        for number in range(len(curves.series)):
            self._draw_points(axes, number, within_panel)
        axes.set_xlabel(fill(curves.x_label, _X_LABEL_WIDTH))
        axes.set_ylabel(label.replace("weighted ", "weighted\n"))
        axes.set_ylim(-reach, reach)
