"""What the user has chosen to look at, and the scene that panes draw from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mwm.core.experiment.commands import Fork
from mwm.core.search.results import Candidate
from mwm.core.search.settings import Trait
from mwm.tui.feed import PAGE, Frame, Origin
from mwm.tui.inspection import model_of
from mwm.tui.observing import Insight
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.model.model import Model
    from mwm.core.population.population import Population
    from mwm.core.problems.problem import Problem


NO_INSIGHT = Insight()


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
    # Inside a run. None is the best member, the newest ancestor, the last line and a usual point.
    member: int | None = None
    ancestor: int | None = None
    line: int | None = None
    point: int | None = None
    model: int | None = None  # one of the user's own, from 1, in place of a size
    beyond: bool = False  # whether a curve goes on past the data
    # For each arm, the run that led when its inside was opened. It stays, whoever leads later.
    leaders: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True, eq=False)
class Scene:
    frame: Frame
    view: View
    palette: Palette
    insight: Insight = NO_INSIGHT
    page: str = ""
    panes: tuple[str, ...] = ()  # those on the screen

    @property
    def is_past(self) -> bool:
        return self.frame.snapshot.generation != self.frame.newest

    @property
    def arms(self) -> tuple[ArmSnapshot, ...]:
        """The selected arm's page of arms."""
        page = self.arm.index // PAGE
        arms = self.frame.snapshot.arms[: (page + 1) * PAGE][-2 * PAGE :]
        return tuple(arm for arm in arms if arm.index // PAGE == page)

    @property
    def arm(self) -> ArmSnapshot:
        """A fork has no snapshot before its first generation, so its source stands in."""
        arms, index = self.frame.snapshot.arms, self.view.arm
        if index < len(arms) and arms[index].index == index:
            return arms[index]
        present = {arm.index: arm for arm in arms}
        while index not in present:
            index = self.source(index) or 0
        return present[index]

    def source(self, index: int) -> int | None:
        """The arm that one was forked from."""
        names = [arm.name for arm in self.frame.arms]
        forks = (event.command for event in self.frame.events if isinstance(event.command, Fork))
        sources = {fork.name: names.index(fork.arm) for fork in forks}
        return sources.get(names[index]) if index < len(names) else None

    def around(self, count: int) -> tuple[ArmSnapshot, ...]:
        """As many arms as there is room for, the selected one among them."""
        count = max(count, 1)
        first = min(self.arms.index(self.arm) // count * count, max(len(self.arms) - count, 0))
        return self.arms[first : first + count]

    def colour(self, arm: ArmSnapshot) -> str:
        return self.palette.arm(arm.index)

    def origin(self, arm: ArmSnapshot) -> Origin:
        return self.frame.origins[arm.index]

    def problem(self, arm: ArmSnapshot) -> Problem:
        return self.origin(arm).setup.problem(arm.settings, arm.generation)

    def candidate(self, arm: ArmSnapshot) -> Candidate:
        """The program to show for an arm."""
        if arm.has(Trait.FRONT):
            known = (self.view.model or 0) <= len(arm.models)
            return arm.picked(self.view.size, self.view.model if known else None)
        return arm.champion(self.run(arm))

    def place(self, arm: ArmSnapshot) -> int:
        """Of that program, on the arm's front."""
        front, shown = arm.pareto, self.candidate(arm)
        return front.index(shown) if shown in front else sum(e.size < shown.size for e in front)

    def run(self, arm: ArmSnapshot) -> int:
        held = dict(self.view.leaders).get(arm.index) if self.view.run is None else self.view.run
        # Arms of different records, or of one that is still growing, may lack that run.
        return (
            int(arm.figures["best"].argmin()) if held is None else min(held, len(arm.figures) - 1)
        )

    def population(self, arm: ArmSnapshot) -> Population | None:
        return self.insight.populations.get((arm.index, self.run(arm)))

    @property
    def rank(self) -> int | None:
        """Of the individual that was picked, unless that is the best."""
        population, member = self.population(self.arm), self.view.member
        return min(member + 1, len(population.errors)) if population and member else None

    @property
    def picked(self) -> Model:
        """The program of that individual, or else the one that the arm shows."""
        population = self.population(self.arm)
        return self.model(
            self.arm, population.candidate(self.rank) if population and self.rank else None
        )

    def model(self, arm: ArmSnapshot, candidate: Candidate | None = None) -> Model:
        return model_of(self.origin(arm).setup, arm, candidate or self.candidate(arm))
