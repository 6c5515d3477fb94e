"""An arm is one algorithm with one choice of settings, as it runs in an experiment.

The arm's `Search` does the breeding. The arm does what is the same for every algorithm: it follows
the schedule of γ, keeps within the budget of evaluations, hands over a target that has moved, and
remembers the best program ever. After each generation it reports an `ArmSnapshot`.

A run is *stale* if γ or the target has changed since its population was scored. Its search then
scores it again. A run is *spent* if another generation could take it past the budget.

`search.runs` is a structured array with a row for each run. It has the columns of FIGURES, and a
few more such as `stale`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, summarise
from mwm.core.search.algorithms import AnyArm, search_of
from mwm.core.search.random_streams import streams
from mwm.core.search.results import FIGURES, Candidate
from mwm.core.settings.validation import steered

# A scheduled γ is rounded, so that steps up and down lead back to exactly the same value.
_GAMMA_DECIMALS = 10
_FIGURE_NAMES = list(FIGURES.names or ())


class ArmState(Struct):
    """A checkpoint keeps this of an arm, besides its search's arrays."""

    settings: AnyArm
    steered: bool = False  # Whether the user has given the arm a command.
    improvements: float = 0.0  # The shares of runs that improved, added up over the generations.
    best: Candidate | None = None  # The best program ever, or with a front the recommended one.


class Arm:
    """Each generation calls an arm's `prepare`, runs the job that it returns, then `conclude`."""

    def __init__(self, setup: Setup, index: int, state: ArmState, runs: range, generation: int):
        """Make the given runs of the arm at `index`, in an experiment that is at `generation`."""
        self.setup = setup
        self.index = index
        self.state = state
        self._first_run = runs.start
        self._epoch = setup.epoch(generation)
        self._champions: tuple[bytes, ...] = ()  # Each run's best genome.
        # If the search cannot go on as it was recorded, this says why. The arm then rests until it
        # is restarted.
        self.lost = ""

        settings = state.settings
        problem = setup.problem(settings, generation)
        seeds = streams(setup.settings.seed, index, runs)
        search_class = search_of(settings)
        self.search = search_class(settings, problem, seeds)
        self.search.runs["gamma"] = settings.gamma
        self.search.runs["stale"] = True
        self.search.take_models(setup.models(settings), setup.settings.problem.shared)

    @property
    def stopped(self) -> bool:
        """Tell whether all runs are solved for good, in a search that has no more to do then."""
        target_moves = bool(self.setup.settings.problem.period)
        if target_moves or not self.search.stops_when_solved:
            return False
        runs = self.search.runs
        return bool(runs["solved"].all() and not runs["stale"].any())

    def has_spent(self, budget: int | None) -> bool:
        """Tell whether the budget of evaluations has ended every run that is not solved."""
        return self.state.settings.has_spent(self.search.runs, budget)

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change some settings between two generations."""
        settings = steered(self.state.settings, changes)
        self.state.settings = settings
        self.search.settings = settings
        if "gamma" in changes:
            self._set_gamma(settings.gamma)

    # Before a generation

    def prepare(self, generation: int, budget: int | None) -> Callable[[Array], None]:
        """Return the job that every thread runs for this arm in a generation.

        An arm that has spent its budget breeds no more, but still reports while others catch up.
        """
        search = self.search
        is_spent: Array | bool = False
        search.budget = budget
        search.breeding = True
        if budget is not None:
            is_spent = self.state.settings.spent_runs(search.runs, budget)
            search.breeding = not np.all(is_spent)
        if search.breeding:
            self._follow_schedule(generation, is_spent)
        else:
            search.runs["improved"] = False
            search.runs["new_champion"] = False
        self._follow_target(generation)
        return search.prepare(generation)

    def _follow_schedule(self, generation: int, is_spent: Array | bool) -> None:
        """Give the scheduled γ to each run that is still breeding."""
        schedule = self.state.settings.gamma_schedule
        if schedule == "rising":
            gamma = self._rising_gamma(generation)
        elif schedule == "adaptive" and generation > 1:
            gamma = self._adapt_gamma()
        else:
            return
        runs = self.search.runs
        is_resting = is_spent
        if self.search.stops_when_solved:
            is_resting = is_spent | runs["solved"]
        self._set_gamma(np.where(is_resting, runs["gamma"], gamma.round(_GAMMA_DECIMALS)))

    def _rising_gamma(self, generation: int) -> Array:
        """Return each run's γ on a straight line from the setting `gamma` up to 1."""
        settings = self.state.settings
        generations_left = max(settings.gamma_ramp - generation, 0)
        share_left = generations_left / max(settings.gamma_ramp - 1, 1)
        return np.full(len(self.search.runs), 1 - (1 - settings.gamma) * share_left)

    def _adapt_gamma(self) -> Array:
        """Count how long each run has stalled, and return its next γ.

        That is a step higher if the run has just improved, and a step lower if it is stuck.
        """
        settings = self.state.settings
        runs = self.search.runs
        runs["stalled"] = np.where(runs["improved"], 0, runs["stalled"] + 1)
        is_stuck = runs["stalled"] >= settings.gamma_patience
        runs["stalled"][is_stuck] = 0

        gamma: Array = runs["gamma"].copy()
        gamma[runs["improved"]] += settings.gamma_step
        gamma[is_stuck] -= settings.gamma_step
        floor = min(settings.gamma_floor, settings.gamma)
        return gamma.clip(floor, settings.gamma)

    def _set_gamma(self, gamma: float | Array) -> None:
        runs = self.search.runs
        runs["stale"] |= runs["gamma"] != gamma
        runs["gamma"] = gamma

    def _follow_target(self, generation: int) -> None:
        """If the target moves in this generation, give the search the new one."""
        epoch = self.setup.epoch(generation)
        if epoch == self._epoch:
            return
        self._epoch = epoch
        self.search.problem = self.setup.problem(self.state.settings, generation)
        self.search.runs["stale"] = True
        self.state.best = None  # Its error was for the earlier target.

    # After a generation

    def conclude(self, generation: int) -> ArmSnapshot:
        """Collect the results of a generation, once all threads have finished its job."""
        conclusion = self.search.conclude()  # Only a search that keeps a front returns anything.
        self._note_when_solved()
        figures = np.empty(len(self.search.runs), FIGURES)
        figures[:] = self.search.runs[_FIGURE_NAMES]
        self._collect_champions()
        if conclusion:
            best, front = conclusion
        else:
            best = self._best_ever(figures)
            front = ()
        summary = summarise(generation, figures, self.state.improvements)
        self.state.best = best
        self.state.improvements = float(summary["improvements"])

        umda = self.search.probabilities()
        if umda is not None:
            umda = umda.astype("<f4", order="C").ravel()
        return ArmSnapshot(
            index=self.index,
            settings=self.state.settings,
            steered=self.state.steered,
            figures=figures,
            summary=summary,
            champions=self._champions,
            umda=umda,
            best=best,
            front=front,
        )

    def _note_when_solved(self) -> None:
        """Note how many evaluations each run took to be solved. An unsolved run has 0."""
        runs = self.search.runs
        solved_after = runs["solved_after"]
        is_solved = runs["solved"]
        np.copyto(solved_after, runs["evaluations"], where=solved_after == 0)
        solved_after[~is_solved] = 0  # A change of γ or of the target can undo a solution.

    def _collect_champions(self) -> None:
        """Ask the search for the champions that are new, which at first are all of them."""
        runs = self.search.runs
        if not self._champions:
            self._champions = tuple(self.search.champion(run) for run in range(len(runs)))
            return
        changed_runs = np.flatnonzero(runs["new_champion"]).tolist()
        if not changed_runs:
            return  # The monitor sees that nothing has changed from the tuple's identity.
        champions = list(self._champions)
        for run in changed_runs:
            champions[run] = self.search.champion(run)
        self._champions = tuple(champions)

    def _best_ever(self, figures: Array) -> Candidate:
        """Return the best of the runs' champions, unless an earlier program was as good."""
        run = int(figures["best"].argmin())
        error = float(figures["best"][run])
        earlier_best = self.state.best
        if earlier_best is None or error < earlier_best.error:
            return Candidate(
                genome=self._champions[run],
                gamma=float(figures["gamma"][run]),
                error=error,
                run=self._first_run + run,
                size=int(figures["best_length"][run]),
            )
        return earlier_best
