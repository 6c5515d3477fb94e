"""The charts of an experiment's history."""

from mwm.core.analysis import figures
from mwm.core.analysis.figures import Chart
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record.reader import Record
from mwm.core.result.model import Model
from mwm.core.search.interface import Trait

MOST_CURVES = len(figures.COLOURS)
# By the statistic that each draws: its name, its axis and its caption.
_CHARTS = {
    "median": ("fitness", "Best {loss}", "Median of the runs' best, and the middle half."),
    "mean": ("mean-fitness", "Mean best {loss}", "Mean of the runs' best."),
    "solved": ("solved", "Share of runs solved", "Runs solved."),
    "improving": ("improving", "Share of runs improving", "Runs whose best improved."),
}


def arm_name(arm: ArmSnapshot) -> str:
    return arm.settings.name + (" (steered)" if arm.steered else "")


def history_charts(record: Record, snapshot: Snapshot) -> dict[str, Chart]:
    """By statistic. Only independent runs have a mean and shares that mean anything."""
    arms, events = snapshot.arms[:MOST_CURVES], record.events()
    series = {arm_name(arm): record.series(arm.index, 1, snapshot.generation) for arm in arms}
    problem, sample = (
        Model.best_of(record.setup, arms[0]).problem,
        arms[0].has(Trait.INDEPENDENT_RUNS),
    )
    by_evaluations = record.settings.monitor.x_axis == "evaluations"
    remarks = [f"The first {len(arms)} of {len(snapshot.arms)} arms."] * (arms != snapshot.arms)
    remarks += ["Dotted lines mark changes."] * bool(events)
    charts = {}
    for statistic in _CHARTS if sample else ["median"]:
        name, axis, caption = _CHARTS[statistic]
        line = problem.solved_below if sample and statistic == "median" else 0.0
        label = axis.format(loss=problem.measure.title)
        draw = figures.curves(series, statistic, label, events, line, by_evaluations)
        charts[statistic] = Chart(name, " ".join([caption, *remarks]), draw)
    return charts


def main_chart(record: Record) -> Chart:
    """The one that the monitor opens with."""
    charts = history_charts(record, record.snapshot())
    return charts.get(record.settings.monitor.statistic, charts["median"])
