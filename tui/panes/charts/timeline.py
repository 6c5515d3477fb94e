"""The charts of an experiment's history share their x axis, and the lines that mark its events.

The axis counts generations, or the evaluations of one run if the view says so. A series is an array
with a row for each of some generations, and with the fields `generation`, `evaluations` and `runs`
among others. Its `evaluations` are a total over its `runs`.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.experiment.commands import Change, Command, Extend, Fork
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.tui.panes.charts.axes import Interval, extent
from mwm.tui.panes.charts.drawing import MOST_VERTICAL_RULES
from mwm.tui.panes.charts.plot import Plot, Rule
from mwm.tui.scene import Scene

# While an experiment grows, the axis ends at the next of 10, 20, 50, 100 and so on. That way it
# rarely moves.
_ROUND_ENDS = [factor * 10**power for power in range(1, 11) for factor in (1, 2, 5)]


class History(NamedTuple):
    """A history is an arm with its summaries over the generations that the charts show."""

    arm: ArmSnapshot
    series: Array


def arms_in_drawing_order(scene: Scene) -> list[ArmSnapshot]:
    """Return the arms with the selected one last, so that it is drawn on top."""
    return sorted(scene.arms, key=lambda arm: arm is scene.arm)


def histories_of(scene: Scene) -> list[History]:
    """Return the history of each arm that has one, in the order in which to draw them."""
    histories = []
    for arm in arms_in_drawing_order(scene):
        series = scene.frame.series.get(arm.index)
        if series is not None and len(series):
            histories.append(History(arm, series))
    return histories


def x_of(scene: Scene, series: Array) -> Floats:
    """Return where each row of a series lies on the x axis."""
    if scene.view.x_axis != "evaluations":
        return series["generation"]
    evaluations = _evaluations_per_run(series)
    if evaluations.all():
        return evaluations
    # A generation that only fits stated models makes no evaluations. The axis is logarithmic and
    # cannot reach 0, so such a generation lies at its left end.
    return np.maximum(evaluations, _least_evaluations(scene))


def _evaluations_per_run(series: Array) -> Floats:
    return np.asarray(series["evaluations"] / series["runs"])


def _least_evaluations(scene: Scene) -> float:
    """Return the least count above 0 in the arms' histories, or 1 if nothing has been searched."""
    counts = [_evaluations_per_run(history.series) for history in histories_of(scene)]
    all_counts = np.concatenate([[], *counts])
    return float(min(all_counts[all_counts > 0], default=1.0))


def timeline(scene: Scene, y_range: Interval, log_y: bool = False) -> Plot:
    """Return a plot of the generations in view, which has the events' rules and no traces yet."""
    by_evaluations = scene.view.x_axis == "evaluations"
    histories = histories_of(scene)
    rules = list(_rules_at_generations(scene))
    if by_evaluations and histories:
        top_history = histories[-1]
        rules = _move_to_evaluations(scene, rules, top_history.series)
        x_range = extent((x_of(scene, history.series) for history in histories), log=True)
    else:
        x_range = _range_of_generations(scene)
    return Plot(
        x_range, y_range, log_x=by_evaluations, log_y=log_y, whole_x=True, vertical_rules=rules
    )


def _range_of_generations(scene: Scene) -> Interval:
    frame = scene.frame
    first, last = frame.window
    shows_everything = first == 1 and last == frame.newest
    if shows_everything:
        first = 0
    has_ended = bool(frame.ending)
    if shows_everything and not has_ended:
        round_end = next(end for end in _ROUND_ENDS if end >= last)
        last = max(min(round_end, frame.plan.generations), last)
    return Interval(first, max(last, first + 1))


def _move_to_evaluations(scene: Scene, rules: list[Rule], series: Array) -> list[Rule]:
    """Move each rule from its generation to the evaluations that a run had made by then.

    A rule outside the series' generations is dropped.
    """
    generations = [rule.at for rule in rules]
    evaluations = np.interp(
        generations, series["generation"], x_of(scene, series), left=np.nan, right=np.nan
    )
    moved = [rule._replace(at=at) for rule, at in zip(rules, evaluations, strict=True)]
    return [rule for rule in moved if not math.isnan(rule.at)]


def _rules_at_generations(scene: Scene) -> Iterator[Rule]:
    """Yield rules for the preset's own mark, for each event, and for a past generation in view."""
    frame = scene.frame
    palette = scene.palette
    monitor = frame.setup.settings.monitor
    if monitor.mark:
        yield Rule(monitor.mark, f"{monitor.mark} {monitor.mark_label}".strip(), palette.faint)

    arm_indices = {arm.name: index for index, arm in enumerate(frame.arms)}
    for event in frame.events[-MOST_VERTICAL_RULES:]:
        command = event.command
        if isinstance(command, Extend):
            continue  # It only moves the experiment's end, and changes no arm.
        arm_name = command.name if isinstance(command, Fork) else command.arm
        colour = palette.arm(arm_indices[arm_name]) if arm_name in arm_indices else palette.warning
        yield Rule(event.since, _label(command), colour)  # where its effect begins

    if scene.is_past:
        generation = frame.snapshot.generation
        yield Rule(generation, f"▲{generation}", palette.text, sign="│")


def _label(command: Command) -> str:
    """Name a command briefly. A change of several settings is named after γ, or else the first."""
    if not isinstance(command, Change):
        return type(command).__name__.lower()
    if "gamma" in command.changes:
        return f"γ{float(command.changes['gamma']):g}"
    if not command.changes:
        return ""
    setting, value = next(iter(command.changes.items()))
    return f"{setting.replace('_', ' ')} {value}".replace("umda", "UMDA")
