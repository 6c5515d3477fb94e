"""The Best fitness pane charts how each arm's error has fallen, on training and test points.

Each run has a best error so far. The view's statistic says how the runs of an arm become one line:
as the median of those errors, as their mean, or as the share of runs that are solved. The series
here are arrays of SUMMARY, in which `least`, `lower` and `upper` are the least error and the
quartiles.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.search.settings import Trait
from mwm.tui.panes.charts.axes import FLOOR_FACTOR, Interval, extent, percent
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import Band, Plot, Rule, Trace
from mwm.tui.panes.charts.timeline import History, histories_of, timeline, x_of
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.scene import Scene

# Test errors extend the y axis by at most these factors, so that a spike cannot flatten the rest.
_TEST_REACH_BELOW = 2
_TEST_REACH_ABOVE = 3
# An arm has at most one cross of test error in this many columns, so that none hides its line.
_COLUMNS_PER_CROSS = 7


class FitnessPane(Pane):
    """It draws a line for each arm's training error, and crosses for its test error."""

    key = "fitness"
    heading = "Best fitness"
    explanation = (
        "Each run's best error so far; lower is better. For each arm the line is the median run, "
        "the band holds the middle half, and the dots are the best run. Runs under the dashed rule "
        "are solved. × is the same as the line, but on test points that the search never sees. "
        "Upright rules mark changes. m shows the mean, or the share of runs solved."
    )
    height_weight = 3
    scrolls = False

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        histories = histories_of(scene)
        tests = _test_histories(scene, histories)
        if scene.view.statistic == "solved":
            plot = timeline(scene, Interval(0, 1))
            plot.y_formatter = percent
        else:
            plot = _plot_for_errors(scene, histories, tests)
        for history in histories:
            _add_training_traces(scene, plot, history)
        for test in tests:
            plot.traces.append(_test_crosses(scene, test, width))

        title = self._title(scene)
        if plot.log_y:
            title += " · log"
        subtitle = scene.view.x_axis
        if tests:
            subtitle = f"× test · {subtitle}"
        lines = draw(plot, width, height, scene.palette, scene.view.braille)
        return Picture(title, lines, subtitle=subtitle)

    def _title(self, scene: Scene) -> str:
        if scene.view.statistic == "solved":
            return "Runs solved"
        if scene.arm.front:
            return "Recommended formula"
        if scene.view.statistic == "mean":
            return "Mean best cost"
        return self.heading


def _test_histories(scene: Scene, histories: list[History]) -> list[History]:
    """Return the same arms' histories on the test points, as far as they are known yet."""
    tests = []
    for history in histories:
        series = scene.test_errors.series.get(history.arm.index)
        if series is not None and len(series):
            tests.append(History(history.arm, series))
    return tests


def _y_of(scene: Scene, series: Array) -> Floats:
    """Return the chosen statistic for each row of a series."""
    if scene.view.statistic == "solved":
        return np.asarray(series["solved"] / series["runs"])
    return series[scene.view.statistic]


def _plot_for_errors(scene: Scene, histories: list[History], tests: list[History]) -> Plot:
    """Return a plot without traces, which has a rule at the error that counts as solved."""
    rules = []
    solved_below = scene.problem(scene.arm).solved_below
    if solved_below and scene.arm.has(Trait.INDEPENDENT_RUNS):
        rules.append(Rule(solved_below, "solved", scene.palette.good, sign="╌"))
    plot = timeline(scene, _error_range(scene, histories, tests, rules), scene.view.log_axis)
    plot.horizontal_rules = rules
    return plot


def _error_range(
    scene: Scene, histories: list[History], tests: list[History], rules: list[Rule]
) -> Interval:
    """Return a range of y that holds the lines, bands and rules, and what lies near them."""
    log = scene.view.log_axis
    shows_median = scene.view.statistic == "median"
    fields = ("lower", "upper") if shows_median else ("mean",)
    errors = [history.series[field] for history in histories for field in fields]
    low, high = extent([*errors, *(rule.at for rule in rules)], log)

    if shows_median:
        least = extent([low, *(history.series["least"] for history in histories)], log).low
        # One exact run would squeeze all the others into a line, so the axis stops just
        # below the quartiles, and such a run is drawn on the bottom row.
        low = max(least, low / FLOOR_FACTOR) if log else least

    reach = Interval(low / _TEST_REACH_BELOW, high * _TEST_REACH_ABOVE)
    test_errors = [_y_of(scene, test.series).clip(*reach) for test in tests]
    low, high = extent([low, high, *test_errors], log)
    return Interval(low if log else 0.0, high)


def _add_training_traces(scene: Scene, plot: Plot, history: History) -> None:
    """Add an arm's line, and for a median also its quartiles and its best run."""
    arm, series = history
    x = x_of(scene, series)
    colour = scene.colour(arm)
    plot.traces.append(Trace(x, _y_of(scene, series), colour, name=arm.settings.name))
    if scene.view.statistic == "median":
        plot.bands.append(Band(x, series["lower"], series["upper"], colour))
        # The best run goes first, so that it lies under every arm's line.
        plot.traces.insert(0, Trace(x, series["least"], colour, "dashes"))


def _test_crosses(scene: Scene, test: History, width: int) -> Trace:
    """Return crosses for some of an arm's test results, and always for the newest."""
    stride = math.ceil(len(test.series) * _COLUMNS_PER_CROSS / width)
    shown = test.series[::-stride]
    return Trace(x_of(scene, shown), _y_of(scene, shown), scene.colour(test.arm), "signs")
