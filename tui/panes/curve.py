import numpy as np

from mwm.core.arrays import Floats
from mwm.core.problems.problem import SHOWN_ROWS
from mwm.tui.panes.chart import Plot, Trace, draw, extent
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.text import r_squared
from mwm.tui.view import Scene


def exits(x: Floats, y: Floats, plot: Plot, width: int, colour: str) -> Trace:
    """A mark in each column where the program leaves the chart, above or below."""
    (left, right), (low, high) = plot.x_range, plot.y_range
    off = np.flatnonzero((y < low) | (y > high))
    cells = np.rint((x[off] - left) / (right - left) * 2 * width) * 2 + (y[off] > high)
    off = off[np.unique(cells, return_index=True)[1]]
    return Trace(x[off], y[off], colour, "crosses")


class CurvePane(Pane):
    key, heading = "curve", "Fit"
    scrolls = False
    explanation = (
        "The selected arm's program as a curve over the target's points. With several inputs it "
        "plots predicted against actual values, so a perfect fit lies on the diagonal. ▲ and ▼ "
        "mark where it leaves the chart, however narrow the spike."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        model, colour = scene.model(scene.arm), scene.colour(scene.arm)
        problem = model.rows.thinned(SHOWN_ROWS)
        low, high = extent([problem.targets])
        y_range = low - 0.05 * (high - low), high + 0.05 * (high - low)
        if len(problem.variables) == 1:
            plot = Plot(extent([problem.inputs]), y_range)
            _, x, y = model.scan
            plot.traces = [
                Trace(x, y, colour),
                Trace(problem.inputs[0], problem.targets, scene.palette.text, "points"),
            ]
            axes = f"{problem.target} against {problem.variables[0]}"
        else:
            plot, ends = Plot(y_range, y_range), np.array(y_range)
            x, y = problem.targets, model.program.predict(problem.inputs)
            plot.traces = [Trace(ends, ends, scene.palette.faint), Trace(x, y, colour, "dots")]
            axes = f"predicted against actual {problem.target}"
        plot.traces.append(exits(x, y, plot, width, scene.palette.warning))
        if count := len(model.spikes):
            axes = (
                f"▲▼ {count} spike{'s' * (count > 1)} · {axes}"
                if len(problem.variables) == 1
                else "spikes between the rows"
            )
        r2 = model.r_squared
        title = f"{self.heading} · {scene.arm.settings.name} · R² {r_squared(r2)}"
        return Picture(
            title, draw(plot, width, height, scene.palette, scene.view.braille), subtitle=axes
        )
