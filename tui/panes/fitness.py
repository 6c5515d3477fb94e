import numpy as np

from mwm.core.search.settings import Trait
from mwm.tui.panes.chart import Band, Mark, Trace, draw, extent
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.panes.timeline import histories, percent, timeline, x_of
from mwm.tui.scene import Scene


class FitnessPane(Pane):
    key, heading, weight = "fitness", "Best fitness", 3
    scrolls = False
    explanation = (
        "Each run's best error so far; lower is better. For each arm the line is the median run, "
        "the band holds the middle half, and the dots are the best run. Runs under the dashed rule "
        "are solved. × is the same as the line, but on test points that the search never sees. "
        "Upright rules mark changes. m shows the mean, or the share of runs solved."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        view, shown = scene.view, histories(scene)
        tests = [
            (arm, s)
            for arm, _ in shown
            if len(s := scene.test_errors.series.get(arm.index, np.empty(0)))
        ]
        if view.statistic == "solved":
            plot = timeline(scene, (0, 1))
            plot.y_label = percent
            plot.traces = [
                Trace(
                    x_of(scene, s),
                    s["solved"] / s["runs"],
                    scene.colour(arm),
                    name=arm.settings.name,
                )
                for arm, s in shown
            ]
        else:
            problem, names = (
                scene.problem(scene.arm),
                ("lower", "upper") if view.statistic == "median" else ("mean",),
            )
            sample = scene.arm.has(Trait.INDEPENDENT_RUNS)
            level = [problem.solved_below] if problem.solved_below and sample else []
            low, high = extent(
                [*(s[name] for _, s in shown for name in names), *level], view.log_axis
            )
            if view.statistic == "median":
                # One exact run would squeeze all the others into a line, so it stays on the floor.
                least = extent([*(s["least"] for _, s in shown), low], view.log_axis)[0]
                low = max(least, low / 3) if view.log_axis else least
            near = (s[view.statistic].clip(low / 2, 3 * high) for _, s in tests)  # unlike a spike
            low, high = extent([low, high, *near], view.log_axis)
            plot = timeline(scene, (low if view.log_axis else 0.0, high), view.log_axis)
            plot.levels = [Mark(value, "solved", scene.palette.good, "╌") for value in level]
            for arm, series in shown:
                x, colour = x_of(scene, series), scene.colour(arm)
                plot.traces.append(Trace(x, series[view.statistic], colour, name=arm.settings.name))
                if view.statistic == "median":
                    plot.bands.append(Band(x, series["lower"], series["upper"], colour))
                    plot.traces.insert(0, Trace(x, series["least"], colour, "dashes"))
        for arm, test in tests:
            y = (
                test["solved"] / test["runs"]
                if view.statistic == "solved"
                else test[view.statistic]
            )
            some = slice(None, None, -(-len(test) * 7 // width))  # they must not hide the line
            x, y = x_of(scene, test)[::-1][some], y[::-1][some]
            plot.traces.append(Trace(x, y, scene.colour(arm), "crosses"))
        title = {"median": self.heading, "mean": "Mean best cost", "solved": "Runs solved"}[
            view.statistic
        ]
        if scene.arm.has(Trait.FRONT) and view.statistic != "solved":
            title = "Recommended formula"
        axis = " · log" if plot.log_y else ""
        return Picture(
            f"{title}{axis}",
            draw(plot, width, height, scene.palette, view.braille),
            subtitle="× test · " * bool(tests) + view.x_axis,
        )
