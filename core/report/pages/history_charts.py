"""The charts of how experiments went over time: their errors, solved runs and program lengths.

Each chart has a panel for each contest, which is the arms on one target, and a curve for each arm.
A curve is drawn from a series: an array with a row of SUMMARY for each of some generations.
An entry is an arm with its record. Its method is its name without the target's, so the arm
"soft nguyen-3" has the method "soft". The runs of a fit are not independent, but share one result.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.core.compare.budgets import last_active
from mwm.core.compare.contests import Contest, Entry, contests, methods_of
from mwm.core.compare.held_out_errors import series_of_tests
from mwm.core.experiment.snapshot import SUMMARY, summarise
from mwm.core.model.lookup import best_model
from mwm.core.problems.problem import Problem
from mwm.core.record.reader import Record, spaced
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import MOST_IN_LEGEND, Chart
from mwm.core.report.pages.panel_labels import error_name, panel_title

# A record has no series of test errors or of lengths, so those are worked out at a few generations.
_MOST_GENERATIONS = 64
_FEWEST_GENERATIONS = 4
# Fewer generations are tested if the chart would otherwise take more predictions than this.
_MOST_PREDICTIONS = 100_000_000


class _Kind(NamedTuple):
    """What one of the charts shows."""

    quantity: Literal["training error", "test error", "length"]  # what its series summarise
    statistic: str  # as `figures.curves` takes it
    axis_label: str
    caption: str
    marks_solved: bool = False  # whether it has a line at the error under which a run is solved


_KINDS = {
    "fitness": _Kind(
        quantity="training error",
        statistic="median",
        axis_label="Training {loss}",
        caption="Median training error of the runs' best programs",
        marks_solved=True,
    ),
    "test": _Kind(
        quantity="test error",
        statistic="median",
        axis_label="Test {loss}",
        caption="Median test error of the runs' best programs",
        marks_solved=True,
    ),
    "mean-fitness": _Kind(
        quantity="training error",
        statistic="mean",
        axis_label="Mean best {loss}",
        caption="Mean of the runs' best",
    ),
    "solved": _Kind(
        quantity="training error",
        statistic="solved",
        axis_label="Share of runs solved",
        caption="Runs solved",
    ),
    "improving": _Kind(
        quantity="training error",
        statistic="improving",
        axis_label="Share of runs improving",
        caption="Runs whose best improved",
    ),
    "length": _Kind(
        quantity="length",
        statistic="median",
        axis_label="Program length",
        caption="Median over the runs of the population's mean length",
    ),
}
# The other charts mean something only where the runs are independent.
_CHARTS_FOR_A_SHARED_RESULT = ("fitness", "test")
_CHART_OF_MONITOR_STATISTIC = {"median": "fitness", "mean": "mean-fitness", "solved": "solved"}


def history_charts(all_contests: Sequence[Contest]) -> list[Chart]:
    """Return every chart that has something to show."""
    history = _History(all_contests)
    names = _KINDS if history.has_independent_runs else _CHARTS_FOR_A_SHARED_RESULT
    charts = [history.chart(name) for name in names]
    return [chart for chart in charts if chart is not None]


def main_chart(record: Record) -> Chart:
    """Return the chart that the monitor opens with."""
    name = _CHART_OF_MONITOR_STATISTIC[record.settings.monitor.statistic]
    chart = _History(contests([record])).chart(name)
    assert chart is not None  # every arm has training errors
    return chart


class _History:
    """It makes the charts of some contests, and holds what those charts have in common."""

    def __init__(self, all_contests: Sequence[Contest]) -> None:
        self.contests = all_contests
        self.entries = [entry for contest in all_contests for entry in contest.entries]
        self.methods = methods_of(all_contests)
        self.has_independent_runs = any(entry.has_independent_runs for entry in self.entries)
        records = {entry.record for entry in self.entries}
        self.events = [event for record in records for event in record.events()]
        # A generation is no fair unit of time if the arms spend different amounts on one.
        # An arm's `spending` is the evaluations of its first generation and of each later one.
        costs_differ = len({entry.arm.settings.spending for entry in self.entries}) > 1
        self.by_evaluations = costs_differ or any(map(_counts_evaluations, records))
        self._training_series = cache(_training_series)  # several charts show them

    def chart(self, name: str) -> Chart | None:
        """Return one of the _KINDS of chart, or None if no arm has a series for it."""
        kind = _KINDS[name]
        panels = {}
        has_bands = False
        has_solved_line = False
        for contest in self.contests:
            series = self._series_by_method(contest, kind)
            if not series:
                continue
            problem = _problem_as_measured(contest, kind)
            marks_solved = kind.marks_solved and self.has_independent_runs
            solved_below = problem.solved_below if marks_solved else 0.0
            panels[panel_title(contest, self.contests)] = figures.curves(
                series,
                kind.statistic,
                label=kind.axis_label.format(loss=error_name(problem, self.contests)),
                events=self.events,
                solved_below=solved_below,
                by_evaluations=self.by_evaluations,
                order=self.methods,
                log=kind.quantity != "length",
            )
            has_bands |= figures.has_bands(kind.statistic, len(series))
            has_solved_line |= solved_below > 0
        if not panels:
            return None
        return Chart(name, self._caption(kind, has_bands, has_solved_line), panels)

    def _caption(self, kind: _Kind, has_bands: bool, has_solved_line: bool) -> str:
        # Runs that share one result have one error, so their band has no width.
        if has_bands and self.has_independent_runs:
            sentences = [f"{kind.caption}, and the middle half."]
        else:
            sentences = [f"{kind.caption}."]
        if has_solved_line:
            sentences.append("Under the dashed line a run is solved.")
        if self.events and not self.by_evaluations:
            sentences.append("Dotted lines mark changes.")
        if len(self.methods) > MOST_IN_LEGEND:
            sentences.append(f"{len(self.methods)} arms are too many to name.")
        return " ".join(sentences)

    def _series_by_method(self, contest: Contest, kind: _Kind) -> dict[str, Array]:
        """Return each arm's series. An arm without test points has none of test errors."""
        series_by_method = {}
        for entry in contest.entries:
            if kind.quantity == "test error":
                series = _test_series(entry, self._tested_generation_count)
            elif kind.quantity == "length":
                series = _length_series(entry)
            else:
                series = self._training_series(entry)
            if len(series):
                series_by_method[entry.method] = series
        return series_by_method

    @cached_property
    def _tested_generation_count(self) -> int:
        """Return at about how many generations each arm is tested."""
        predictions_per_generation = 0
        for entry in self.entries:
            if test := entry.record.setup.test(entry.arm.settings):
                run_count = len(entry.arm.figures)
                predictions_per_generation += run_count * test.row_count
        affordable = _MOST_PREDICTIONS // max(predictions_per_generation, 1)
        return min(max(affordable, _FEWEST_GENERATIONS), _MOST_GENERATIONS)


def _counts_evaluations(record: Record) -> bool:
    """Tell whether the user measures this experiment in evaluations rather than generations."""
    return record.settings.monitor.x_axis == "evaluations" or bool(record.plan().evaluations)


def _problem_as_measured(contest: Contest, kind: _Kind) -> Problem:
    """Return the problem under the loss that a chart's errors are in. A fit may have chosen it."""
    first = contest.entries[0]
    problem = best_model(first.record.setup, first.arm).problem
    if kind.quantity == "test error":  # no test point is left out as an outlier
        loss_with_all_rows = problem.measure.untrimmed or problem.loss
        return problem.under(loss_with_all_rows)
    return problem


def _spaced_generations(entry: Entry, count: int) -> list[int]:
    first = entry.record.first(entry.arm.index)
    return spaced(first, last_active(entry.record, entry.arm), count)


def _training_series(entry: Entry) -> Array:
    first = entry.record.first(entry.arm.index)
    return entry.record.series(entry.arm.index, first, last_active(entry.record, entry.arm))


def _test_series(entry: Entry, count: int) -> Array:
    test = entry.tester()
    generations = _spaced_generations(entry, count)
    snapshots = (entry.record.arm(entry.arm.index, generation) for generation in generations)
    return series_of_tests(map(test, snapshots))


def _length_series(entry: Entry) -> Array:
    points = []
    for generation in _spaced_generations(entry, _MOST_GENERATIONS):
        runs = entry.record.figures(entry.arm.index, generation).copy()
        runs["best"] = runs["mean_length"]  # `summarise` takes its quantiles of the column "best"
        points.append(summarise(generation, runs, earlier_improvements=0.0))
    return np.array(points, SUMMARY)
