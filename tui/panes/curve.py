import numpy as np

from mwm.core.problems.problem import SHOWN_ROWS
from mwm.tui.panes.chart import Plot, Trace, draw, extent
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.text import r_squared
from mwm.tui.view import Scene


class CurvePane(Pane):
    key, heading = "curve", "Fit"
    scrolls = False
    explanation = (
        "The selected arm's program as a curve over the target's points. With several inputs it "
        "plots predicted against actual values, so a perfect fit lies on the diagonal."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        model, colour = scene.model(scene.arm), scene.colour(scene.arm)
        problem = model.rows.thinned(SHOWN_ROWS)
        low, high = extent([problem.targets])
        y_range = low - 0.05 * (high - low), high + 0.05 * (high - low)
        if len(problem.variables) == 1:
            plot = Plot(extent([problem.inputs]), y_range)
            x = np.linspace(*plot.x_range, 2 * width)
            plot.traces = [
                Trace(x, model.predict(x), colour),
                Trace(problem.inputs[0], problem.targets, scene.palette.text, "points"),
            ]
            axes = f"{problem.target} against {problem.variables[0]}"
        else:
            plot, ends = Plot(y_range, y_range), np.array(y_range)
            plot.traces = [
                Trace(ends, ends, scene.palette.faint),
                Trace(problem.targets, model.program.predict(problem.inputs), colour, "dots"),
            ]
            axes = f"predicted against actual {problem.target}"
        r2 = model.r_squared
        title = f"{self.heading} · {scene.arm.settings.name} · R² {r_squared(r2)}"
        return Picture(
            title, draw(plot, width, height, scene.palette, scene.view.braille), subtitle=axes
        )
