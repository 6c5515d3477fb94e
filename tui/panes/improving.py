from mwm.core.experiment.snapshot import improving
from mwm.tui.panes.chart import Trace, draw, extent
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.panes.timeline import histories, percent, timeline, x_of
from mwm.tui.scene import Scene


class ImprovingPane(Pane):
    key, heading = "improving", "Improving"
    scrolls = False
    explanation = (
        "The share of an arm's runs whose best error fell in each generation, as dots and a "
        "moving average. Soft runs tend to keep creeping forward after hard ones have stalled."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        dots, lines = [], []
        for arm, series in histories(scene):
            (shares, smooth), x = improving(series), x_of(scene, series)[1:]
            dots.append(Trace(x, shares, scene.palette.tint(scene.colour(arm), 0.5), "dots"))
            lines.append(Trace(x, smooth, scene.colour(arm), name=arm.settings.name))
        top = extent([0.0, 0.05, *(trace.y for trace in dots)])[1]
        plot = timeline(
            scene, (0, next(each for each in (0.1, 0.2, 0.5, 1.0) if top <= each + 1e-6))
        )
        plot.y_label, plot.traces = percent, dots + lines
        lines_drawn = draw(plot, width, height, scene.palette, scene.view.braille)
        return Picture(f"{self.heading} · share of runs", lines_drawn, subtitle=scene.view.x_axis)
