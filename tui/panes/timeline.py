"""The x axis and the marks that the charts of an experiment's history share."""

from collections.abc import Iterator

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.experiment.commands import Change, Command, Extend, Fork
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.tui.panes.chart import Mark, Plot, extent
from mwm.tui.scene import Scene


def x_of(scene: Scene, series: Array) -> Floats:
    if scene.view.x_axis == "evaluations":
        return np.asarray(series["evaluations"] / series["runs"])
    return series["generation"]


def histories(scene: Scene) -> list[tuple[ArmSnapshot, Array]]:
    """The selected arm comes last, so that it is drawn on top."""
    arms = sorted(scene.arms, key=lambda arm: arm is scene.arm)
    return [(arm, series) for arm in arms if len(series := scene.frame.series.get(arm.index, ()))]  # type: ignore[misc]


def _label(command: Command) -> str:
    if not isinstance(command, Change):
        return type(command).__name__.lower()
    if "gamma" in command.changes:
        return f"γ{float(command.changes['gamma']):g}"
    words = [f"{key.replace('_', ' ')} {value}" for key, value in command.changes.items()]
    return "".join(words[:1]).replace("umda", "UMDA")


def _marks(scene: Scene) -> Iterator[Mark]:
    frame, palette = scene.frame, scene.palette
    view = frame.setup.settings.monitor
    if view.mark:
        yield Mark(view.mark, f"{view.mark} {view.mark_label}".strip(), palette.faint)
    indices = {arm.name: index for index, arm in enumerate(frame.arms)}
    for event in frame.events[-200:]:
        if not isinstance(command := event.command, Extend):
            owner = command.name if isinstance(command, Fork) else command.arm
            colour = palette.arm(indices[owner]) if owner in indices else palette.warning
            yield Mark(event.since, _label(command), colour)
    if scene.is_past:
        yield Mark(frame.snapshot.generation, f"▲{frame.snapshot.generation}", palette.text, "│")


def timeline(scene: Scene, y_range: tuple[float, float], log_y: bool = False) -> Plot:
    """An empty plot over the window of generations."""
    frame, by_evaluations = scene.frame, scene.view.x_axis == "evaluations"
    first, last = frame.window
    marks, shown = list(_marks(scene)), histories(scene)
    if by_evaluations and shown:
        own = shown[-1][1]
        places = np.interp(
            [m.at for m in marks], own["generation"], x_of(scene, own), np.nan, np.nan
        )
        marks = [mark._replace(at=x) for mark, x in zip(marks, places, strict=True) if x == x]
        x_range = extent((x_of(scene, series) for _, series in shown), log=True)
    else:
        if (first, last) == (1, frame.newest):  # room to grow into, so that the axis rarely moves
            room = next(
                n for power in range(1, 11) for f in (1, 2, 5) if (n := f * 10**power) >= last
            )
            first, last = (
                0,
                max(min(room, frame.plan.generations), last) if not frame.ending else last,
            )
        x_range = first, max(last, first + 1)
    return Plot(x_range, y_range, by_evaluations, log_y, whole_x=True, uprights=marks)


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"
