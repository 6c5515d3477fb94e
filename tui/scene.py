"""A scene is all that a pane needs to paint itself: a frame, a view and a palette.

The frame says how the experiment stands, and the view says what the user has chosen to look at.
The scene answers the questions that need both, such as which program to show for an arm. It never
changes, so panes can read it on another thread.

An arm shows one run: the one that the user chose, or else the held one, or else the leading one.
The leading run has the least error. The held run is the one that led when the user opened a pane
that looks inside a run.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mwm.core.experiment.commands import Fork
from mwm.core.search.results import Candidate
from mwm.tui.feeds.frame import Frame, Origin, arms_shown_with
from mwm.tui.feeds.reruns import Reruns
from mwm.tui.model_cache import model_of
from mwm.tui.theme import Palette
from mwm.tui.view import ArmRun, View

if TYPE_CHECKING:
    from mwm.core.arrays import Array
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.model.model import Model
    from mwm.core.population.population import Population
    from mwm.core.problems.problem import Problem
    from mwm.tui.feeds.held_out_errors import HeldOutErrors

_NO_RERUNS = Reruns()


@dataclass(frozen=True, eq=False)
class Scene:
    """One moment of an experiment, as the user has chosen to see it."""

    frame: Frame
    view: View
    palette: Palette
    reruns: Reruns = _NO_RERUNS  # the runs that were worked out again, to look inside them
    page: str = ""  # the name of the page that is open
    panes: tuple[str, ...] = ()  # the keys of the panes on the screen

    @property
    def is_past(self) -> bool:
        """Tell whether the generation shown is an earlier one than the newest."""
        return self.frame.snapshot.generation != self.frame.newest

    @property
    def test_errors(self) -> HeldOutErrors:
        """Return the errors on the test points, as far as they have been worked out."""
        return self.frame.test_errors

    @property
    def arm(self) -> ArmSnapshot:
        """Return the selected arm.

        A fork has no snapshot before its first generation, so the arm that it was forked from
        stands in.
        """
        arms = self.frame.snapshot.arms
        index = self.view.arm
        if index < len(arms) and arms[index].index == index:
            return arms[index]
        present = {arm.index: arm for arm in arms}
        while index not in present:
            index = self.fork_source(index) or 0
        return present[index]

    @property
    def arms(self) -> tuple[ArmSnapshot, ...]:
        """Return the arms that are shown together with the selected one, which is among them."""
        indices = arms_shown_with(self.arm.index)
        # A study can have thousands of arms, so only the nearby ones are looked at. A snapshot may
        # lack some arms, such as later forks, so an arm's position in it can be before its index.
        # The slice allows for that by starting one whole set of shown arms earlier.
        nearby = self.frame.snapshot.arms[: indices.stop][-2 * len(indices) :]
        return tuple(arm for arm in nearby if arm.index in indices)

    def neighbouring_arms(self, count: int) -> tuple[ArmSnapshot, ...]:
        """Return at most `count` neighbouring arms, and always the selected one among them."""
        arms = self.arms
        count = max(count, 1)
        first = arms.index(self.arm) // count * count
        last_possible_first = max(len(arms) - count, 0)
        first = min(first, last_possible_first)
        return arms[first : first + count]

    def fork_source(self, index: int) -> int | None:
        """Return the index of the arm that this one was forked from, or None if it is no fork."""
        names = [arm.name for arm in self.frame.arms]
        if index >= len(names):
            return None
        for event in self.frame.events:
            if isinstance(event.command, Fork) and event.command.name == names[index]:
                return names.index(event.command.arm)
        return None

    def colour(self, arm: ArmSnapshot) -> str:
        return self.palette.arm(arm.index)

    def origin(self, arm: ArmSnapshot) -> Origin:
        return self.frame.origins[arm.index]

    def problem(self, arm: ArmSnapshot) -> Problem:
        """Return the problem that the arm faced in the generation shown."""
        return self.origin(arm).setup.problem(arm.settings, arm.generation)

    def run(self, arm: ArmSnapshot) -> int:
        """Return the run to show for an arm: the chosen one, the held one or the leading one."""
        run = self.view.run
        if run is None:
            run = dict(self.view.held_runs).get(arm.index)
        if run is None:
            return leading_run(arm)
        # Arms of different records, or of one that is still growing, may lack that run.
        return min(run, len(arm.figures) - 1)

    def candidate(self, arm: ArmSnapshot) -> Candidate:
        """Return the program to show for an arm: one from its front, or its shown run's best."""
        if not arm.front:
            return arm.champion(self.run(arm))
        stated_model = self.view.stated_model
        if stated_model is not None and stated_model > len(arm.models):
            stated_model = None  # This arm lacks it, or did in the generation shown.
        return arm.picked(self.view.size, stated_model)

    def index_on_front(self, arm: ArmSnapshot) -> int:
        """Return where the formula shown is in `arm.pareto`, or where its size would put it."""
        front = arm.pareto
        shown = self.candidate(arm)
        if shown in front:
            return front.index(shown)
        smaller = [candidate for candidate in front if candidate.size < shown.size]
        return len(smaller)

    def model(self, arm: ArmSnapshot, candidate: Candidate | None = None) -> Model:
        """Return the model of one of an arm's programs, by default of the one that it shows."""
        return model_of(self.origin(arm).setup, arm, candidate or self.candidate(arm))

    def population(self, arm: ArmSnapshot) -> Population | None:
        """Return the population of the arm's shown run, once it has been worked out again."""
        return self.reruns.populations.get(ArmRun(arm.index, self.run(arm)))

    def trend(self, arm: ArmSnapshot) -> Array | None:
        """Return the shown run's size and diversity over the generations, once they are known."""
        return self.reruns.trends.get(ArmRun(arm.index, self.run(arm)))

    @property
    def picked_rank(self) -> int | None:
        """Return the picked individual's rank in its population, in which the least error has 1.

        It is None if the user has picked none, or the best, or the population is not yet known.
        """
        population = self.population(self.arm)
        if not population or not self.view.member:
            return None
        return min(self.view.member + 1, len(population.errors))

    @property
    def picked_model(self) -> Model:
        """Return the model of the picked individual, or else the one that the arm shows."""
        population = self.population(self.arm)
        if population and self.picked_rank:
            return self.model(self.arm, population.candidate(self.picked_rank))
        return self.model(self.arm)


def leading_run(arm: ArmSnapshot) -> int:
    """Return the index of the run with the least error."""
    return int(arm.figures["best"].argmin())
