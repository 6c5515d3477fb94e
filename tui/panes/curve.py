from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.search.settings import Trait
from mwm.tui.model_cache import curves_of, sampled_curves
from mwm.tui.panes.chart import Band, Mark, Plot, Trace, draw, extent
from mwm.tui.panes.pane import Pane, Picture, line
from mwm.tui.scene import Scene
from mwm.tui.text import r_squared

if TYPE_CHECKING:
    from mwm.core.report.curves import Curves

# More series than this get no bands, and no names.
_MOST_BANDS, _MOST_NAMED = 3, 6


def exits(x: Floats, y: Floats, plot: Plot, width: int, colour: str) -> Trace:
    """A mark in each column where the program leaves the chart, above or below."""
    (left, right), (low, high) = plot.x_range, plot.y_range
    off = np.flatnonzero((y < low) | (y > high))
    cells = np.rint((x[off] - left) / (right - left) * 2 * width) * 2 + (y[off] > high)
    off = off[np.unique(cells, return_index=True)[1]]
    return Trace(x[off], y[off], colour, "crosses")


def _range(values: Floats, log: bool) -> tuple[float, float]:
    """Unlike errors, data have no floor of rounding."""
    if not log:
        return extent([values])
    low, high = extent([np.log(values[values > 0])])
    return math.exp(low), math.exp(high)


def _roomy(low: float, high: float, log: bool, share: float = 0.05) -> tuple[float, float]:
    if log:
        return low * (low / high) ** share, high * (high / low) ** share
    return low - share * (high - low), high + share * (high - low)


def _colours(scene: Scene, count: int) -> list[str]:
    return [scene.palette.arm(scene.arm.index + number) for number in range(count)]


def _points(scene: Scene, curves: Curves, y: Floats, width: int) -> list[Trace]:
    """Each series in its colour, and as bullets if there is room for those."""
    traces, out = [], curves.outliers
    for series, colour in zip(curves.series, _colours(scene, len(curves.series)), strict=True):
        rows = series.rows[~out[series.rows]]
        colour = colour if curves.series[1:] else scene.palette.text
        dots = Trace(curves.x[rows], y[rows], colour, "points", sign="•")
        traces.append(dots._replace(kind="crosses") if len(out) <= width else dots)
    return [*traces, Trace(curves.x[out], y[out], scene.palette.warning, "crosses")]


class CurvePane(Pane):
    key, heading = "curve", "Fit"
    scrolls = False
    explanation = (
        "The selected arm's program as a curve over the target's points, with a fit's 95% band, "
        "which assumes that the form is right. o looks past the ends of the data. With several "
        "inputs it plots predicted against actual values, so a perfect fit lies on the diagonal. "
        "▲ and ▼ mark where it leaves the chart, however narrow the spike."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        model, palette = scene.model(scene.arm), scene.palette
        curves = curves_of(model)
        rows, series, log = curves.rows, curves.series, curves.log_y
        beyond, colours = (
            scene.view.beyond_data and curves.along is not None,
            _colours(scene, len(series)),
        )
        y_range = _roomy(*_range(rows.targets, log), log)
        if curves.along is None:
            plot, ends = Plot(y_range, y_range, log, log), np.array(y_range)
            plot.traces = [Trace(ends, ends, palette.faint)]
            x, y = rows.targets, curves.fitted
            plot.traces += [
                Trace(x[s.rows], y[s.rows], c, "dots") for s, c in zip(series, colours, strict=True)
            ]
            axes = f"predicted against actual {rows.title}"
        else:
            lines = sampled_curves(model, 4 * width, beyond)
            x, y = (np.concatenate([each[i] for each in lines]) for i in (0, 1))
            if beyond:
                y_range = _roomy(
                    *_range(np.r_[rows.targets, y.clip(*_roomy(*y_range, log, 1))], log), log
                )
            plot = Plot(
                _range(np.array(curves.span(curves.x, beyond)), curves.log_x),
                y_range,
                curves.log_x,
                log,
            )
            plot.uprights = [Mark(at, "", palette.faint) for at in curves.span(curves.x) if beyond]
            plot.uprights += [Mark(curves.zero, "0", palette.faint)] * bool(curves.zero)
            for own, colour in zip(lines, colours, strict=False):
                plot.traces.append(Trace(own.x, own.y, colour))
                if own.band is not None and len(series) <= _MOST_BANDS:
                    plot.bands.append(Band(own.x, own.band[0], own.band[1], colour))
            if series[1:] or (scene.arm.has(Trait.FRONT) and 2 * len(curves.x) <= width):
                plot.traces += _points(scene, curves, rows.targets, width)
            else:
                plot.traces.append(Trace(curves.x, rows.targets, palette.text, "points"))
            axes = f"{rows.title} against {curves.x_label}" + " · past the ends" * beyond
        plot.traces.append(exits(x, y, plot, width, palette.warning))
        if count := len(model.spikes):
            one = len(model.spikes[0].at) == 1
            axes = (
                f"▲▼ {count} spike{'s' * (count > 1)} · {axes}"
                if one
                else "spikes between the rows"
            )
        named = 1 < len(series) <= _MOST_NAMED and height > 8
        names = [(f" ━ {s.label}", c) for s, c in zip(series, colours, strict=True)]
        head = [line((", ".join(curves.titles), palette.faint), *names)] * named
        title = f"{self.heading} · {scene.arm.settings.name} · R² {r_squared(model.r_squared)}"
        return Picture(
            title, draw(plot, width, height - named, palette, scene.view.braille), head, axes
        )


class ResidualPane(Pane):
    key, heading, weight = "residuals", "Residuals", 1.3
    scrolls = False
    explanation = (
        "What the program leaves of each row: the target less the prediction, on a scale on which "
        "the noise should be even. A pattern means that the form misses something. × is an outlier "
        "that the fit left out."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        curves, palette = curves_of(scene.model(scene.arm)), scene.palette
        (residuals, name), out = curves.residuals, curves.outliers
        most = max(map(abs, extent([residuals[~out]])))
        unit = 10.0 ** math.floor(math.log10(most))
        reach = next(
            n * unit for n in (1, 2, 4, 5, 10) if n * unit >= most
        )  # so that it has a tick
        plot = Plot(_range(curves.x, curves.log_x), (-reach, reach), curves.log_x)
        plot.levels = [Mark(0.0, "", palette.tint(palette.faint, 0.6), "┈")]
        plot.uprights = [Mark(curves.zero, "0", palette.faint)] * bool(curves.zero)
        plot.traces = _points(scene, curves, residuals, width)
        lines = draw(plot, width, height, palette, scene.view.braille)
        return Picture(self.heading, lines, subtitle=f"{name} against {curves.x_label}")
