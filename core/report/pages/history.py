"""The charts of experiments' histories, with a panel for each target and every arm in it."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from mwm.core.arrays import Array
from mwm.core.compare.budgets import last_active
from mwm.core.compare.contest import Contest, Entry, contests
from mwm.core.compare.held_out_errors import series_of_tests
from mwm.core.experiment.snapshot import SUMMARY, summarise
from mwm.core.model.model import Model
from mwm.core.record.reader import Record, spaced
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import MOST_BANDS, MOST_NAMED, Chart
from mwm.core.search.settings import Trait

# The most generations at which programs are tested, and about how many predictions that may take.
MOST_TESTED, MOST_PREDICTIONS = 64, 100_000_000
# For each chart: its statistic, its axis and its caption.
_CHARTS = {
    "fitness": ("median", "Training {loss}", "Median training error of the runs' best programs"),
    "test": ("median", "Test {loss}", "Median test error of the runs' best programs"),
    "mean-fitness": ("mean", "Mean best {loss}", "Mean of the runs' best"),
    "solved": ("solved", "Share of runs solved", "Runs solved"),
    "improving": ("improving", "Share of runs improving", "Runs whose best improved"),
    "length": ("median", "Program length", "Median over the runs of the population's mean length"),
}


def methods_of(groups: Sequence[Contest]) -> list[str]:
    return list(dict.fromkeys(each.method for group in groups for each in group.entries))


def _generations(entry: Entry, points: int) -> list[int]:
    record, arm = entry.record, entry.arm
    return spaced(record.first(arm.index), last_active(record, arm), points)


def _errors(entry: Entry) -> Array:
    record, arm = entry.record, entry.arm
    return record.series(arm.index, record.first(arm.index), last_active(record, arm))


def _tests(points: int, entry: Entry) -> Array:
    tester, index = entry.tester(), entry.arm.index
    return series_of_tests(tester(entry.record.arm(index, g)) for g in _generations(entry, points))


def _lengths(entry: Entry) -> Array:
    points = []
    for generation in _generations(entry, MOST_TESTED):
        runs = entry.record.figures(entry.arm.index, generation).copy()
        runs["best"] = runs["mean_length"]
        points.append(summarise(generation, runs, 0.0))
    return np.array(points, SUMMARY)


def _by_evaluations(entries: Sequence[Entry]) -> bool:
    """A generation is no fair unit if arms spend different amounts on one."""
    return len({each.arm.settings.spending for each in entries}) > 1 or any(
        record.settings.monitor.x_axis == "evaluations" or record.plan().evaluations
        for record in {each.record for each in entries}
    )


def history_charts(groups: Sequence[Contest], only: str = "") -> dict[str, Chart]:
    """By name. Only independent runs have a mean, shares and lengths that mean anything."""
    entries, methods = [each for group in groups for each in group.entries], methods_of(groups)
    sample = any(each.arm.has(Trait.INDEPENDENT_RUNS) for each in entries)
    by_evaluations, errors = _by_evaluations(entries), cache(_errors)
    events = [event for record in {each.record for each in entries} for event in record.events()]
    predictions = sum(
        len(each.arm.figures) * len(test.targets)
        for each in entries
        if (test := each.record.setup.test(each.arm.settings))
    )
    tested = min(max(MOST_PREDICTIONS // max(predictions, 1), 4), MOST_TESTED)
    sources: dict[str, Callable[[Entry], Array]] = {
        "test": partial(_tests, tested),
        "length": _lengths,
    }
    remarks = ["Dotted lines mark changes."] * bool(events and not by_evaluations)
    remarks += [f"{len(methods)} arms are too many to name."] * (len(methods) > MOST_NAMED)
    charts = {}
    for name in [only] if only else _CHARTS if sample else ["fitness", "test"]:
        (statistic, axis, caption), panels, banded, ruled = _CHARTS[name], {}, False, False
        for group in groups:
            every = {each.method: sources.get(name, errors)(each) for each in group.entries}
            if not (series := {method: each for method, each in every.items() if len(each)}):
                continue
            first = group.entries[0]
            problem = Model.best_of(first.record.setup, first.arm).problem
            problem = (
                problem.under(problem.measure.untrimmed or problem.loss)
                if name == "test"
                else problem
            )
            line = problem.solved_below if sample and name in ("fitness", "test") else 0.0
            label = axis.format(loss="error" if len(groups) > 2 else problem.measure.title)
            panels[group.title if len(groups) > 1 else ""] = figures.curves(
                series, statistic, label, events, line, by_evaluations, methods, name != "length"
            )
            ruled |= line > 0
            banded |= sample and statistic == "median" and len(series) <= MOST_BANDS
        if panels:
            caption += ", and the middle half." if banded else "."
            caption += " Under the dashed line a run is solved." * ruled
            charts[name] = Chart(name, " ".join([caption, *remarks]), panels)
    return charts


def main_chart(record: Record) -> Chart:
    """The one that the monitor opens with."""
    names = {"median": "fitness", "mean": "mean-fitness", "solved": "solved"}
    name = names[record.settings.monitor.statistic]
    return history_charts(contests([record]), name)[name]
