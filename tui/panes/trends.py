from typing import ClassVar

from mwm.core.search.settings import Trait
from mwm.tui.panes.chart import Trace, draw, extent
from mwm.tui.panes.pane import Picture
from mwm.tui.panes.population import ObservingPane
from mwm.tui.panes.timeline import percent, timeline, x_of
from mwm.tui.scene import Scene


class TrendPane(ObservingPane):
    """Measures of the shown run of each arm, over the generations."""

    scrolls, observes = False, "every"
    columns: ClassVar[tuple[str, ...]]
    legend: ClassVar[str]

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        traces = [
            Trace(
                x_of(scene, series),
                series[column],
                scene.colour(arm),
                "crosses" if place else "line",
                "" if place else arm.settings.name,
                "•",
            )
            for place, column in enumerate(self.columns)
            for arm in sorted(scene.arms, key=lambda arm: arm is scene.arm)
            if not (place and arm.has(Trait.GRAPH))  # its length counts only the active nodes
            if (series := scene.trend(arm)) is not None
        ]
        shares = "diversity" in self.columns
        plot = timeline(scene, (0, 1 if shares else extent([0.0, *(t.y for t in traces)])[1]))
        plot.traces, plot.y_label = traces, percent if shares else None
        lines = draw(plot, width, height, scene.palette, scene.view.braille)
        nodes = scene.arm.has(Trait.GRAPH) and not shares
        runs = list(dict.fromkeys(str(scene.run(arm) + 1) for arm in scene.arms))
        title = f"{self.heading} · run{'s' * (len(runs) > 1)} {', '.join(runs)}"
        return Picture(title, lines, subtitle="active nodes" if nodes else self.legend)


class SizePane(TrendPane):
    key, heading = "size", "Size"
    columns, legend = ("length", "effective"), "mean length · • effective"
    explanation = (
        "The mean length of the programs in each arm's run, and as • their effective length, "
        "without dead lines. Length that grows while the error does not fall is bloat."
    )


class DiversityPane(TrendPane):
    key, heading = "diversity", "Diversity"
    columns, legend = ("diversity",), "behaviours per individual"
    explanation = (
        "The number of different behaviours in each arm's run, as a share of its population."
    )
