"""The observer works one run out again from its seed, and notes every birth on the way.

Records keep no populations. But a run is determined by its seed and by the commands that its arm
was given, so it can be repeated alone. The observer mirrors the search's population with a list of
`Individual`s, which know their parents. It saves its state now and then, so that going back to an
earlier generation need not start from the seed.

A birth notes which member an offspring replaces, its parent, its genetic operator and its error.
The command `Seed` has nothing to do with the random seed: it puts a typed program into the run.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.core.driver.driver import Rerun
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Event, Seed
from mwm.core.experiment.experiment import Experiment
from mwm.core.experiment.scripts import script_of
from mwm.core.experiment.setup import Setup
from mwm.core.population.individuals import Individual
from mwm.core.population.population import LoggedFigures, Population
from mwm.core.search.interface import Search
from mwm.core.search.results import SURVIVOR
from mwm.core.search.settings import ArmSettings, Trait

# A larger run is refused, since the observer holds several copies of it.
_MOST_RUN_BYTES = 100_000_000
# The saved states take at most about this much memory, though there is always room for two.
_MOST_SAVED_BYTES = 16_000_000
_MOST_SAVED_STATES = 16
# At first a state is saved at this interval of generations. It doubles when room runs out.
_FIRST_SAVE_INTERVAL = 4
# The births of the latest generations, about this many, are kept to compare genetic operators.
_RECENT_BIRTHS = 10_000

# This makes an Individual from a tuple of its fields without a call in Python. The constructor
# would be slow beside a run that breeds a thousand offspring in a millisecond.
_make_individual = partial(tuple.__new__, Individual)


class _SavedState(NamedTuple):
    """A saved state has everything that the observer needs to go on from a generation."""

    experiment: Experiment
    individuals: tuple[Individual, ...] = ()
    best: Individual | None = None
    births: tuple[Array, ...] = ()


class Observer(Rerun):
    """An observer repeats the `run` of an `arm`, counted from 0. `steps` moves it to a generation.

    Its base class `Rerun` drives an experiment without a record. It provides `generation`, `apply`
    for the recorded commands that are due, and `advance` for one generation.
    """

    def __init__(self, setup: Setup, commands: Iterable[Event], arm: ArmSettings, run: int) -> None:
        if not arm.has(Trait.POPULATION):
            raise UserError(f"'{arm.name}' has no populations to look into.")
        run_bytes = setup.footprint(arm)
        if run_bytes > _MOST_RUN_BYTES:
            raise UserError(
                f"A run of '{arm.name}' takes {run_bytes / 1e6:,.0f} MB, and one of at most "
                f"{_MOST_RUN_BYTES / 1e6:.0f} MB can be looked into."
            )
        self.setup = setup
        self.name = arm.name
        self.run = run
        # Only the living are listed. An ancestor is freed once it has no living descendant.
        self.individuals: list[Individual] = []
        self.best: Individual | None = None
        self.births: tuple[Array, ...] = ()  # an array of BIRTH for each recent generation

        script = script_of(setup, commands, arm.name)
        experiment = script.start(setup, arm.name, range(run, run + 1))
        self._saved = {0: _SavedState(experiment)}  # by generation
        self._save_interval = _FIRST_SAVE_INTERVAL
        self._most_saved = min(max(_MOST_SAVED_BYTES // run_bytes, 2), _MOST_SAVED_STATES)
        self._restore(0)

    @property
    def search(self) -> Search[Any]:
        (arm,) = self.driver.experiment.arms
        return arm.search

    @property
    def _figures(self) -> Any:
        """Return the row of figures of the search's only run."""
        return self.search.runs[0]

    def steps(self, commands: Iterable[Event], generation: int) -> Iterator[None]:
        """Go forward or back to a generation, and yield after each one that is worked out.

        The caller may stop after any step, and call again later with any generation.
        """
        events = script_of(self.setup, commands, self.name).events
        latest_saved = max(saved for saved in self._saved if saved <= generation)
        if not latest_saved <= self.generation <= generation:
            self._restore(latest_saved)
        while self.generation < generation:
            self._step(events)
            self._save_if_due()
            yield

    def population(self) -> Population:
        """Return the population of the generation that the observer has reached."""
        assert self.best
        members = self.search.population()
        figures = self._figures
        return Population(
            setup=self.setup,
            arm=self.search.settings,
            run=self.run + 1,
            generation=self.generation,
            gamma=float(figures["gamma"]),
            figures=LoggedFigures(
                float(figures["best"]), float(figures["median"]), int(figures["evaluations"])
            ),
            individuals=tuple(self.individuals),
            errors=members.errors,
            lengths=members.lengths,
            best=self.best,
            births=self.births,
        )

    def _restore(self, generation: int) -> None:
        state = self._saved[generation]
        super().__init__(state.experiment.copy())
        self.individuals = list(state.individuals)
        self.best = state.best
        self.births = state.births
        self.search.observe()

    def _save_if_due(self) -> None:
        if self.generation % self._save_interval == 0 and self.generation not in self._saved:
            self._saved[self.generation] = _SavedState(
                self.driver.experiment.copy(), tuple(self.individuals), self.best, self.births
            )
        if len(self._saved) > self._most_saved:
            self._save_interval *= 2
            self._saved = {
                generation: state
                for generation, state in self._saved.items()
                if generation % self._save_interval == 0
            }

    def _step(self, events: list[Event]) -> None:
        """Apply the commands that are due, and work out one generation."""
        commands = self.apply(events)
        if self.individuals and any(isinstance(command, Seed) for command in commands):
            self._note_seeds()

        elders = list(self.individuals)
        evaluations_before = int(self._figures["evaluations"])
        newborn: Sequence[Individual] = ()
        if evaluations_before == 0:
            # Before the first generation, only the members that were seeded have a program.
            is_seed = self.search.population().lengths > 0
            (arm,) = self.advance().arms
            self._note_first_population(is_seed)
            newborn = self.individuals
        else:
            (arm,) = self.advance().arms
            # `spent` is the total of evaluations, which stands still once a run has stopped.
            if arm.spent > evaluations_before:
                newborn = self._note_births()

        (champion,) = arm.champions
        if self.best is None or self.best.genome != champion:
            self.best = next(member for member in (*elders, *newborn) if member.genome == champion)

    def _without_parent(self, genome: bytes, operator: str, error: float) -> Individual:
        gamma = float(self._figures["gamma"])
        return Individual(genome, None, self.generation, operator, error, gamma, np.nan)

    def _note_first_population(self, is_seed: Array) -> None:
        members = self.search.population()
        operators = np.where(is_seed, "seed", "initial").tolist()
        self.individuals = list(
            map(self._without_parent, members.genomes, operators, members.errors.tolist())
        )

    def _note_seeds(self) -> None:
        """Note the programs that a user has just put in place of members, and score them."""
        search = self.search
        problem = search.problem
        gamma = float(self._figures["gamma"])
        for member, genome in enumerate(search.population().genomes):
            if genome != self.individuals[member].genome:
                program = search.program(search.settings, problem, genome, gamma)
                error = problem.error(program.predict(problem.inputs))
                self.individuals[member] = self._without_parent(genome, "seed", error)

    def _note_births(self) -> list[Individual]:
        """Repeat the last generation's births on `individuals`, and return the offspring.

        Each birth says which member is replaced, and which member is the parent. In a steady-state
        search an offspring can be a parent at once. Any other search breeds in rounds, which
        replace the members in order and take all parents from before the round.
        """
        search = self.search
        generation = self.generation
        gamma = float(self._figures["gamma"])
        births, genomes = search.births()
        fields = ("member", "parent", "operator", "error", "parent_error")
        rows = zip(*(births[field].tolist() for field in fields), genomes, strict=True)

        members = self.individuals
        parents = members
        offspring = []
        for member, parent, operator, error, parent_error, genome in rows:
            if member == 0 and not search.steady_state:  # a round begins
                parents = list(members)
            if operator == SURVIVOR:
                members[member] = parents[parent]
                continue
            name = search.operators[operator]
            child = _make_individual(
                (genome, parents[parent], generation, name, error, gamma, parent_error)
            )
            members[member] = child
            offspring.append(child)

        bred = births[births["operator"] != SURVIVOR]
        recent_generations = max(_RECENT_BIRTHS // len(bred), 1)
        self.births = (*self.births, bred)[-recent_generations:]
        return offspring
