"""The Fit and Residuals panes show how well the selected arm's program matches the training rows.

Both draw from the model's `Curves`, which picks the input to plot along, and splits the rows into
series: one for each group, or for each value of the other inputs. If no single input will do, its
`along` is None, and the panes plot against predicted values instead.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from textual.strip import Strip

from mwm.core.arrays import Floats
from mwm.core.search.settings import Trait
from mwm.tui.model_cache import curves_of, sampled_curves
from mwm.tui.panes.charts.axes import Interval, extent
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import (
    MARGIN,
    SAMPLES_PER_COLUMN,
    Band,
    Plot,
    Rule,
    Trace,
    off_scale_arrows,
)
from mwm.tui.panes.pane import Pane, Picture, line
from mwm.tui.scene import Scene
from mwm.tui.text import r_squared

if TYPE_CHECKING:
    from mwm.core.model.model import Model
    from mwm.core.report.curves import Curves

# A band is the shaded 95% interval around a curve.
# With too many series, the bands or the legend are left out.
_MOST_SERIES_WITH_BANDS = 3
_MOST_SERIES_IN_LEGEND = 6
# A shorter pane keeps all its rows for the chart.
_LEAST_HEIGHT_FOR_LEGEND = 9
# Beside a single curve, rows are drawn as bullets only if there are this many columns for each.
_COLUMNS_PER_BULLET = 2
# The axis of residuals ends at one of these multiples of a power of ten, so that it has a tick.
_ROUND_ENDS = (1, 2, 4, 5, 10)
# The rule at a residual of 0 has this share of the faint colour.
_RULE_TINT = 0.6


class CurvePane(Pane):
    """It draws the program's curve through the rows, or its predictions against their targets."""

    key = "curve"
    heading = "Fit"
    explanation = (
        "The selected arm's program as a curve over the target's points, with a fit's 95% band, "
        "which assumes that the form is right. o looks past the ends of the data. With several "
        "inputs it plots predicted against actual values, so a perfect fit lies on the diagonal. "
        "▲ and ▼ mark where it leaves the chart, however narrow the spike."
    )
    scrolls = False

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        model = scene.model(scene.arm)
        curves = curves_of(model)
        if curves.along is None:
            plot = _plot_predictions(scene, curves, width)
            subtitle = f"predicted against actual {curves.rows.title}"
        else:
            plot = _plot_curves(scene, model, width)
            subtitle = f"{curves.rows.title} against {curves.x_label}"
            if scene.view.beyond_data:
                subtitle += " · past the ends"

        head = _legend(scene, curves, height)
        return Picture(
            title=f"{self.heading} · {scene.arm.settings.name} · R² {r_squared(model.r_squared)}",
            lines=draw(plot, width, height - len(head), scene.palette, scene.view.braille),
            head=head,
            subtitle=_warn_of_spikes(model, subtitle),
        )


class ResidualPane(Pane):
    """It draws each row's residual, on an axis that is centred on 0 and ignores outliers."""

    key = "residuals"
    heading = "Residuals"
    explanation = (
        "What the program leaves of each row: the target less the prediction, on a scale on which "
        "the noise should be even. A pattern means that the form misses something. × is an outlier "
        "that the fit left out."
    )
    height_weight = 1.3
    scrolls = False

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        palette = scene.palette
        curves = curves_of(scene.model(scene.arm))
        residuals, residual_name = curves.residuals
        low, high = extent([residuals[~curves.outliers]])
        reach = _round_up(max(abs(low), abs(high)))
        plot = Plot(
            x_range=_data_range(curves.x, curves.log_x),
            y_range=Interval(-reach, reach),
            log_x=curves.log_x,
            traces=_row_traces(scene, curves, residuals, width),
            vertical_rules=_rule_for_zero(scene, curves),
            horizontal_rules=[Rule(0.0, "", palette.tint(palette.faint, _RULE_TINT), sign="┈")],
        )
        lines = draw(plot, width, height, palette, scene.view.braille)
        return Picture(self.heading, lines, subtitle=f"{residual_name} against {curves.x_label}")


def _plot_predictions(scene: Scene, curves: Curves, width: int) -> Plot:
    """Plot each row's prediction against its target, over the diagonal of a perfect fit."""
    targets = curves.rows.targets
    target_range = _range_with_margin(targets, curves.log_y)
    plot = Plot(target_range, target_range, log_x=curves.log_y, log_y=curves.log_y)
    diagonal = np.array(target_range)
    plot.traces.append(Trace(diagonal, diagonal, scene.palette.faint))
    for index, series in enumerate(curves.series):
        colour = _series_colour(scene, index)
        plot.traces.append(Trace(targets[series.rows], curves.fitted[series.rows], colour, "dots"))
    plot.traces.append(off_scale_arrows(targets, curves.fitted, plot, width, scene.palette.warning))
    return plot


def _plot_curves(scene: Scene, model: Model, width: int) -> Plot:
    """Plot the model's curve for each series, and the rows on top of them."""
    curves = curves_of(model)
    beyond_data = scene.view.beyond_data
    sampled = sampled_curves(model, SAMPLES_PER_COLUMN * width, beyond_data)
    all_x = np.concatenate([curve.x for curve in sampled])
    all_y = np.concatenate([curve.y for curve in sampled])

    x_range = _data_range(np.array(curves.span(curves.x, beyond_data)), curves.log_x)
    y_range = _range_with_margin(curves.rows.targets, curves.log_y)
    if beyond_data:
        # The y axis grows to hold the curves, but by at most its own length at each end.
        reach = y_range.widened(1, curves.log_y)
        y_range = _range_with_margin(np.r_[curves.rows.targets, all_y.clip(*reach)], curves.log_y)
    plot = Plot(x_range, y_range, log_x=curves.log_x, log_y=curves.log_y)

    if beyond_data:
        ends_of_data = curves.span(curves.x)
        plot.vertical_rules += [Rule(end, "", scene.palette.faint) for end in ends_of_data]
    plot.vertical_rules += _rule_for_zero(scene, curves)
    for index, curve in enumerate(sampled):
        colour = _series_colour(scene, index)
        plot.traces.append(Trace(curve.x, curve.y, colour))
        if curve.band is not None and len(curves.series) <= _MOST_SERIES_WITH_BANDS:
            low, high = curve.band
            plot.bands.append(Band(curve.x, low, high, colour))
    plot.traces += _target_traces(scene, curves, width)
    plot.traces.append(off_scale_arrows(all_x, all_y, plot, width, scene.palette.warning))
    return plot


def _target_traces(scene: Scene, curves: Curves, width: int) -> list[Trace]:
    """Draw the targets in detail for several series or a small fit, and else as plain dots."""
    targets = curves.rows.targets
    is_small_fit = scene.arm.has(Trait.MODELS) and _COLUMNS_PER_BULLET * len(targets) <= width
    if len(curves.series) > 1 or is_small_fit:
        return _row_traces(scene, curves, targets, width)
    return [Trace(curves.x, targets, scene.palette.text, "points")]


def _row_traces(scene: Scene, curves: Curves, y: Floats, width: int) -> list[Trace]:
    """Draw a value for each row: in its series' colour, or as a cross if it is an outlier."""
    is_outlier = curves.outliers
    has_room_for_bullets = len(y) <= width
    traces = []
    for index, series in enumerate(curves.series):
        rows = series.rows[~is_outlier[series.rows]]
        colour = _series_colour(scene, index) if len(curves.series) > 1 else scene.palette.text
        if has_room_for_bullets:
            traces.append(Trace(curves.x[rows], y[rows], colour, "signs", sign="•"))
        else:
            traces.append(Trace(curves.x[rows], y[rows], colour, "points"))
    traces.append(Trace(curves.x[is_outlier], y[is_outlier], scene.palette.warning, "signs"))
    return traces


def _rule_for_zero(scene: Scene, curves: Curves) -> list[Rule]:
    """Return a rule at the spot that stands in for 0 on a logarithmic x axis, if there is one."""
    return [Rule(curves.zero, "0", scene.palette.faint)] if curves.zero else []


def _series_colour(scene: Scene, index: int) -> str:
    """Return a series' colour. The first has the arm's own, and the others have the next ones."""
    return scene.palette.arm(scene.arm.index + index)


def _legend(scene: Scene, curves: Curves, height: int) -> list[Strip]:
    """Return a line that names the series, if there are several and there is room for it."""
    if not 1 < len(curves.series) <= _MOST_SERIES_IN_LEGEND or height < _LEAST_HEIGHT_FOR_LEGEND:
        return []
    spans = [(", ".join(curves.titles), scene.palette.faint)]
    for index, series in enumerate(curves.series):
        spans.append((f" ━ {series.label}", _series_colour(scene, index)))
    return [line(*spans)]


def _warn_of_spikes(model: Model, subtitle: str) -> str:
    """Return the subtitle with a warning if the model has spikes between its rows."""
    spikes = model.spikes
    if not spikes:
        return subtitle
    # Only along a single input does the chart show where they are.
    has_one_input = len(spikes[0].at) == 1  # `at` has a spike's value of each input.
    if not has_one_input:
        return "spikes between the rows"
    noun = "spikes" if len(spikes) > 1 else "spike"
    return f"▲▼ {len(spikes)} {noun} · {subtitle}"


def _data_range(values: Floats, log: bool) -> Interval:
    """Return the range of some data. Unlike `extent`, it takes no value for a rounding error."""
    if not log:
        return extent([values])
    low, high = extent([np.log(values[values > 0])])
    return Interval(math.exp(low), math.exp(high))


def _range_with_margin(values: Floats, log: bool) -> Interval:
    return _data_range(values, log).widened(MARGIN, log)


def _round_up(value: float) -> float:
    power_of_ten = 10.0 ** math.floor(math.log10(value))
    ends = (multiple * power_of_ten for multiple in _ROUND_ENDS)
    return next(end for end in ends if end >= value)
