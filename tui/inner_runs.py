"""Decide which runs the inner panes show, and which of those must be worked out again.

An inner pane looks inside one run, at its population or at one of its programs. It opens on the
arm's leading run, which is the one with the least error. That run is then held: it stays on the
screen even if another takes the lead. Records store no populations, so a pane that shows one needs
a rerun, which works the run out again from its seed.
"""

from collections.abc import Sequence

from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.search.settings import Trait
from mwm.tui.feeds.reruns import RerunRequest
from mwm.tui.panes.pane import Pane
from mwm.tui.panes.trends import TrendPane
from mwm.tui.scene import Scene, leading_run
from mwm.tui.view import ArmRun


def runs_to_hold(scene: Scene, panes: Sequence[Pane]) -> tuple[ArmRun, ...]:
    """Return the view's new `held_runs`. They are let go once no inner pane is on the screen."""
    if not any(pane.looks_inside_run for pane in panes):
        return ()
    held = dict(scene.view.held_runs)
    for arm in scene.arms:
        if arm.index in held:
            continue
        source = scene.fork_source(arm.index)
        if source is not None and source in held:
            # A fork shows the same run as its source, so that the two can be compared.
            held[arm.index] = held[source]
        else:
            held[arm.index] = leading_run(arm)
    return tuple(ArmRun(arm, run) for arm, run in held.items())


def rerun_request(scene: Scene, panes: Sequence[Pane]) -> RerunRequest | None:
    """Return the request for the runs that these panes need, or None if they need none."""
    arms = [arm for arm in _observed_arms(scene, panes) if arm.has(Trait.POPULATION)]
    if not arms:
        return None
    return RerunRequest(
        frame=scene.frame,
        runs={arm: scene.run(arm) for arm in arms},
        with_trends=any(isinstance(pane, TrendPane) for pane in panes),
    )


def _observed_arms(scene: Scene, panes: Sequence[Pane]) -> list[ArmSnapshot]:
    """Return the arms whose populations the panes show, with the selected one first."""
    selected = scene.arm
    if any(pane.reruns_needed == "every" for pane in panes):
        return [selected, *(arm for arm in scene.arms if arm is not selected)]
    if any(pane.reruns_needed == "selected" for pane in panes):
        return [selected]
    # A run's best program is in the record, but a `member` that the user has picked from the
    # population has to come from a rerun.
    if scene.view.member and any(pane.looks_inside_run for pane in panes):
        return [selected]
    return []
