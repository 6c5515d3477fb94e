"""The Improving pane charts the share of each arm's runs that get better in a generation."""

from mwm.core.experiment.snapshot import improving
from mwm.tui.panes.charts.axes import Interval, extent, percent
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import Trace
from mwm.tui.panes.charts.timeline import histories_of, timeline, x_of
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.scene import Scene

# The y axis ends at the first of these shares that holds all the dots, give or take rounding.
_AXIS_TOPS = (0.1, 0.2, 0.5, 1.0)
_ROUNDING = 1e-6
# The dots have this share of their arm's colour, so that the average stands out from them.
_DOT_TINT = 0.5


class ImprovingPane(Pane):
    """It draws each arm's shares as dots, with their moving average as a line over them."""

    key = "improving"
    heading = "Improving"
    explanation = (
        "The share of an arm's runs whose best error fell in each generation, as dots and a "
        "moving average. Soft runs tend to keep creeping forward after hard ones have stalled."
    )
    scrolls = False

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        dots = []
        averages = []
        for arm, series in histories_of(scene):
            shares, smoothed = improving(series)
            # A share is measured between two rows of the series, and is drawn at the later one.
            x = x_of(scene, series)[1:]
            colour = scene.colour(arm)
            dots.append(Trace(x, shares, scene.palette.tint(colour, _DOT_TINT), "dots"))
            averages.append(Trace(x, smoothed, colour, name=arm.settings.name))

        highest = extent([0.0, min(_AXIS_TOPS), *(trace.y for trace in dots)]).high
        top = next(top for top in _AXIS_TOPS if highest <= top + _ROUNDING)
        plot = timeline(scene, Interval(0, top))
        plot.y_formatter = percent
        plot.traces = dots + averages
        lines = draw(plot, width, height, scene.palette, scene.view.braille)
        return Picture(f"{self.heading} · share of runs", lines, subtitle=scene.view.x_axis)
