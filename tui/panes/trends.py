"""The Size and Diversity panes chart how one run of each arm has changed over the generations.

A run's trend is a series of measures of its population, which are taken while it is worked out
again. It has the programs' mean `length`, their `effective` length without dead lines, and their
`diversity`, which is how many different outputs they give, as a share of their number.
"""

from mwm.core.search.settings import Trait
from mwm.tui.panes.charts.axes import Interval, extent, percent
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import Plot, Trace
from mwm.tui.panes.charts.timeline import History, arms_in_drawing_order, timeline, x_of
from mwm.tui.panes.pane import Picture
from mwm.tui.panes.rerun_pane import RerunPane
from mwm.tui.scene import Scene


class TrendPane(RerunPane):
    """A trend pane is a chart of the runs' trends. They are measured only while one is open."""

    scrolls = False
    reruns_needed = "every"  # It shows a run of every arm, and not only the selected one's.

    def plot(self, scene: Scene, trends: list[History]) -> Plot:
        """Return the plot of the trends, which come in the order in which to draw them."""
        raise NotImplementedError

    def legend(self, scene: Scene) -> str:
        """Say what the traces are."""
        raise NotImplementedError

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        trends = []
        for arm in arms_in_drawing_order(scene):
            series = scene.trend(arm)
            if series is not None:
                trends.append(History(arm, series))
        lines = draw(self.plot(scene, trends), width, height, scene.palette, scene.view.braille)
        return Picture(f"{self.heading} · {_name_runs(scene)}", lines, subtitle=self.legend(scene))


class SizePane(TrendPane):
    """It draws the programs' mean length as a line, and their effective length as bullets."""

    key = "size"
    heading = "Size"
    explanation = (
        "The mean length of the programs in each arm's run, and as • their effective length, "
        "without dead lines. Length that grows while the error does not fall is bloat."
    )

    def plot(self, scene: Scene, trends: list[History]) -> Plot:
        traces = [_line_of(scene, trend, "length") for trend in trends]
        for arm, series in trends:
            # A graph's length counts only its active nodes, so it is already the effective one.
            if not arm.has(Trait.GRAPH):
                x = x_of(scene, series)
                traces.append(Trace(x, series["effective"], scene.colour(arm), "signs", sign="•"))
        longest = extent([0.0, *(trace.y for trace in traces)]).high
        plot = timeline(scene, Interval(0, longest))
        plot.traces = traces
        return plot

    def legend(self, scene: Scene) -> str:
        return "active nodes" if scene.arm.has(Trait.GRAPH) else "mean length · • effective"


class DiversityPane(TrendPane):
    """It draws how many different outputs a population gives, as a share of its size."""

    key = "diversity"
    heading = "Diversity"
    explanation = (
        "The number of different behaviours in each arm's run, as a share of its population."
    )

    def plot(self, scene: Scene, trends: list[History]) -> Plot:
        plot = timeline(scene, Interval(0, 1))
        plot.y_formatter = percent
        plot.traces = [_line_of(scene, trend, "diversity") for trend in trends]
        return plot

    def legend(self, scene: Scene) -> str:
        return "behaviours per individual"


def _line_of(scene: Scene, trend: History, field: str) -> Trace:
    arm, series = trend
    return Trace(x_of(scene, series), series[field], scene.colour(arm), name=arm.settings.name)


def _name_runs(scene: Scene) -> str:
    """Say which runs the arms show, as in "run 3" or "runs 3, 8"."""
    numbers = dict.fromkeys(str(scene.run(arm) + 1) for arm in scene.arms)
    noun = "runs" if len(numbers) > 1 else "run"
    return f"{noun} {', '.join(numbers)}"
