"""What the user has chosen to look at, and the scene that panes draw from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mwm.core.search.interface import Candidate, Trait
from mwm.tui.feed import PAGE, Frame
from mwm.tui.inspection import model_of
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.problems.problem import Problem
    from mwm.core.result.model import Model


@dataclass(frozen=True)
class View:
    arm: int = 0
    run: int | None = None  # None follows each arm's leading run
    size: int | None = None  # on a front; None follows the recommended formula
    log_axis: bool = True
    x_axis: str = "generations"
    statistic: str = "median"
    umda_view: str = "probability"
    braille: bool = True


@dataclass(frozen=True, eq=False)
class Scene:
    frame: Frame
    view: View
    palette: Palette

    @property
    def arms(self) -> tuple[ArmSnapshot, ...]:
        """The selected arm's page of arms."""
        first = self.arm.index // PAGE * PAGE
        return self.frame.snapshot.arms[first : first + PAGE]

    @property
    def arm(self) -> ArmSnapshot:
        """A fork has no snapshot before its first generation, so the last arm stands in."""
        arms = self.frame.snapshot.arms
        return arms[min(self.view.arm, len(arms) - 1)]

    def around(self, count: int) -> tuple[ArmSnapshot, ...]:
        """As many arms as there is room for, the selected one among them."""
        count = max(count, 1)
        first = min(self.arm.index % PAGE // count * count, max(len(self.arms) - count, 0))
        return self.arms[first : first + count]

    def colour(self, arm: ArmSnapshot) -> str:
        return self.palette.arm(arm.index)

    def problem(self, arm: ArmSnapshot) -> Problem:
        return self.frame.setup.problem(arm.settings, self.frame.snapshot.generation)

    def candidate(self, arm: ArmSnapshot) -> Candidate:
        """The program to show for an arm."""
        if arm.has(Trait.FRONT):
            return arm.sized(self.view.size)
        run = self.view.run
        return arm.champion(int(arm.figures["best"].argmin()) if run is None else run)

    def model(self, arm: ArmSnapshot, candidate: Candidate | None = None) -> Model:
        return model_of(self.frame.setup, arm, candidate or self.candidate(arm))
