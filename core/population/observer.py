"""One run, worked out again with every birth noted."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mwm.core.arrays import Array
from mwm.core.driver.driver import Rerun
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Event, Seed
from mwm.core.experiment.experiment import Experiment
from mwm.core.experiment.scripts import script_of
from mwm.core.experiment.setup import Setup
from mwm.core.population.population import Individual, Population
from mwm.core.search.interface import Search
from mwm.core.search.results import SURVIVOR
from mwm.core.search.settings import ArmSettings, Trait

# The most bytes of a run that can be observed, and of the states that are kept to go back to.
LARGEST_RUN, KEPT_BYTES, MOST_KEPT = 100_000_000, 16_000_000, 16
# Operators are judged on the generations that made about so many offspring.
RECENT_BIRTHS = 10_000


class Observer(Rerun):
    def __init__(self, setup: Setup, commands: Iterable[Event], arm: ArmSettings, run: int) -> None:
        if not arm.has(Trait.POPULATION):
            raise UserError(f"'{arm.name}' has no populations to look into.")
        if (size := setup.footprint(arm)) > LARGEST_RUN:
            raise UserError(
                f"A run of '{arm.name}' takes {size / 1e6:,.0f} MB, and one of at most "
                f"{LARGEST_RUN / 1e6:.0f} MB can be looked into."
            )
        self.setup, self.name, self.run = setup, arm.name, run
        start = script_of(setup, commands, arm.name).start(setup, arm.name, range(run, run + 1))
        # An individual holds on to its ancestors, so those without descendants free themselves.
        self.individuals: list[Individual] = []
        self.best: Individual | None = None
        self.births: tuple[Array, ...] = ()
        self._kept: dict[int, Any] = {0: (start, [], None, ())}
        self._stride, self._most = 4, min(max(KEPT_BYTES // size, 2), MOST_KEPT)
        self._restore(0)

    @property
    def search(self) -> Search[Any]:
        return self.driver.experiment.arms[0].search

    def _restore(self, generation: int) -> None:
        experiment: Experiment
        experiment, individuals, self.best, self.births = self._kept[generation]
        super().__init__(experiment.copy())
        self.individuals = list(individuals)
        self.search.observe()

    def _keep(self) -> None:
        if self.generation % self._stride == 0 and self.generation not in self._kept:
            state = self.driver.experiment.copy(), list(self.individuals), self.best, self.births
            self._kept[self.generation] = state
        if len(self._kept) > self._most:
            self._stride *= 2
            self._kept = {g: state for g, state in self._kept.items() if g % self._stride == 0}

    def _note_first(self, seeded: Array) -> None:
        (genomes, errors, _), gamma = self.search.population(), float(self.search.runs["gamma"][0])
        self.individuals = [
            (genome, None, 1, "seed" if seed else "initial", error, gamma, np.nan)
            for genome, error, seed in zip(genomes, errors.tolist(), seeded.tolist(), strict=True)
        ]

    def _note_seeds(self) -> None:
        search, gamma = self.search, float(self.search.runs["gamma"][0])
        for member, genome in enumerate(search.population().genomes):
            if genome != self.individuals[member][0]:
                program = search.program(search.settings, search.problem, genome, gamma)
                error = search.problem.error(program.predict(search.problem.inputs))
                self.individuals[member] = (
                    genome,
                    None,
                    self.generation,
                    "seed",
                    error,
                    gamma,
                    np.nan,
                )

    def _note_births(self) -> list[Individual]:
        search, generation, members = self.search, self.generation, self.individuals
        (births, genomes), gamma = search.births(), float(search.runs["gamma"][0])
        parents, born = members, []
        names = search.operators
        columns = [
            births[key].tolist()
            for key in ("member", "parent", "operator", "error", "parent_error")
        ]
        for member, parent, operator, error, before, genome in zip(*columns, genomes, strict=True):
            if member == 0 and not search.steady_state:  # a new round
                parents = list(members)
            if operator == SURVIVOR:
                members[member] = parents[parent]
            else:
                child = genome, parents[parent], generation, names[operator], error, gamma, before
                members[member] = child
                born.append(child)
        bred = births[births["operator"] != SURVIVOR]
        self.births = (*self.births, bred)[-max(RECENT_BIRTHS // len(bred), 1) :]
        return born

    def _step(self, events: list[Event]) -> None:
        if any(isinstance(command, Seed) for command in self.apply(events)) and self.individuals:
            self._note_seeds()
        before, spent = list(self.individuals), int(self.search.runs["evaluations"][0])
        seeded = None if spent else self.search.population().lengths > 0
        (arm,), born = self.advance().arms, []
        if seeded is not None:
            self._note_first(seeded)
            born = self.individuals
        elif arm.spent > spent:
            born = self._note_births()
        if self.best is None or self.best[0] != arm.champions[0]:
            self.best = next(each for each in (*before, *born) if each[0] == arm.champions[0])
        self._keep()

    def steps(self, commands: Iterable[Event], generation: int) -> Iterator[None]:
        """Go forward or back to a generation. It can be left after any step, and taken up later."""
        events = script_of(self.setup, commands, self.name).events
        nearest = max(each for each in self._kept if each <= generation)
        if not nearest <= self.generation <= generation:
            self._restore(nearest)
        while self.generation < generation:
            self._step(events)
            yield

    def population(self) -> Population:
        """As it is now."""
        search = self.search
        assert self.best
        members, runs = search.population(), search.runs[0]
        return Population(
            self.setup,
            search.settings,
            self.run + 1,
            self.generation,
            float(runs["gamma"]),
            (float(runs["best"]), float(runs["median"]), int(runs["evaluations"])),
            tuple(self.individuals),
            members.errors,
            members.lengths,
            self.best,
            self.births,
        )
