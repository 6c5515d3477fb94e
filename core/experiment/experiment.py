"""Arms that advance together, a generation at a time, on several threads."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import Struct, structs

from mwm.core.arrays import Array
from mwm.core.errors import UserError, unknown
from mwm.core.experiment.arm import Arm, ArmState
from mwm.core.experiment.commands import Change, Fork, Restart, Seed
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.limits import default_threads, require_memory
from mwm.core.search.settings import ArmSettings, Trait
from mwm.core.settings.validation import steered


class Batch(NamedTuple):
    """Some of one arm's runs."""

    arm: int
    runs: range


class Progress(Struct):
    generation: int = 0
    seconds: float = 0.0
    evaluations: int = 0
    budget: int | None = None  # of evaluations, for each run


class Experiment:
    def __init__(
        self,
        setup: Setup,
        threads: int | None = None,
        batch: Batch | None = None,
        catching_up: bool = False,
    ):
        settings, self.catching_up = setup.settings, catching_up
        self.setup, self.runs = setup, batch.runs if batch else range(settings.runs)
        self.progress = Progress(budget=settings.evaluations)
        if not batch:
            advice = "`mwm-tui run` takes many runs in batches, unless it has a time limit."
            require_memory(setup.memory(), "This experiment", advice)
        indices = [batch.arm] if batch else range(len(settings.arms))
        self.arms = [self.new_arm(index, ArmState(settings.arms[index])) for index in indices]
        self.threads = min(threads or default_threads(), len(self.runs) * len(self.arms))
        self._helpers = ThreadPoolExecutor(self.threads)
        if settings.start_from:
            for arm in self.arms:
                self._seed(arm, settings.start_from)

    def _seed(self, arm: Arm, text: str) -> None:
        try:
            arm.search.inject(text)
        except UserError:
            if not (self.catching_up and arm.state.settings.has(Trait.FRONT)):
                raise
            arm.lost = "the search has changed"  # for the recorded one took this seed

    def new_arm(self, index: int, state: ArmState) -> Arm:
        return Arm(self.setup, index, state, self.runs, self.progress.generation)

    def warm_up(self) -> None:
        """Compile or load the kernels, so that none of it counts as search."""
        for arm in self.arms:
            arm.search.warm_up()

    @property
    def solved(self) -> bool:
        return all(arm.stopped for arm in self.arms)

    @property
    def spent(self) -> bool:
        """Whether no run can go on within the budget."""
        return all(arm.stopped or arm.has_spent(self.progress.budget) for arm in self.arms)

    def _named(self, name: str) -> Arm:
        arms = {arm.state.settings.name: arm for arm in self.arms}
        if name not in arms:
            raise unknown("arm", name, arms)
        return arms[name]

    def check_fork(self, command: Fork) -> ArmSettings:
        """Its settings, before its changes."""
        source, name = self._named(command.arm), command.name
        if not (0 < len(name) <= 100 and name.isprintable()):
            raise UserError("A fork needs a name of 1 to 100 printable characters.")
        if any(arm.state.settings.name == name for arm in self.arms):
            raise UserError(f"There is an arm called '{name}' already.")
        settings = structs.replace(source.state.settings, name=name)
        steered(settings, command.changes)
        require_memory(self.setup.footprint(settings) * len(self.runs), "The fork")
        if command.at is not None and not settings.has(Trait.POPULATION):
            raise UserError("Only populations can be forked from the past.")
        if command.at is not None and not 0 < command.at < self.progress.generation:
            raise UserError(f"Generation {command.at} is not in the past.")
        return settings

    def _fork(self, command: Fork) -> Arm:
        source, settings = self._named(command.arm), self.check_fork(command)
        self.arms.append(fork := self._copy(source, len(self.arms), settings))
        return fork

    def _copy(self, source: Arm, index: int, settings: ArmSettings) -> Arm:
        twin = self.new_arm(index, structs.replace(source.state, settings=settings))
        for key, array in source.search.state.items():
            twin.search.state[key][...] = array
        twin.search.restore(source.search.dump())
        twin.lost = source.lost
        return twin

    def copy(self) -> "Experiment":
        twin = copy(self)
        twin.progress = structs.replace(self.progress)
        twin.arms = [self._copy(arm, arm.index, arm.state.settings) for arm in self.arms]
        return twin

    def rescored(self, newest: Snapshot) -> Snapshot:
        """A snapshot as it looks after the commands since. Only copies of the arms are scored."""
        arms = list(newest.arms)
        for arm in self.arms:
            settings, runs = arm.state.settings, arm.search.runs
            new, same = arm.index >= len(newest.arms), not runs["stale"].any()
            if (same and not new) or arm.index > len(arms) or not settings.has(Trait.POPULATION):
                continue
            twin = self._copy(arm, arm.index, settings)
            twin.search.breeding = False
            self._work([twin.search.prepare(newest.generation)])
            twin.search.runs["improved"] = runs["improved"]
            arms[arm.index : arm.index + 1] = [twin.conclude(newest.generation)]
        return replace(newest, arms=tuple(arms))

    def _work(self, jobs: list[Callable[[Array], None]]) -> None:
        """A run's random stream is its own, so it does not matter which thread claims it."""
        queues = [np.zeros(1, np.int64) for _ in jobs]

        def work() -> None:
            for job, queue in zip(jobs, queues, strict=True):
                job(queue)

        others = [self._helpers.submit(work) for _ in range(self.threads - 1)]
        work()
        for other in others:
            other.result()

    def restart(self, index: int, stored: ArmSnapshot) -> None:
        """Give an arm a new search, which goes on from its stored results."""
        earlier = self.arms[index].state
        improvements = float(stored.summary["improvements"])
        state = ArmState(earlier.settings, earlier.steered, improvements)
        self.arms[index] = arm = self.new_arm(index, state)
        runs = arm.search.runs
        runs["evaluations"] = stored.figures["evaluations"]
        if stored.figures["solved"].all() and stored.settings == earlier.settings:
            runs["solved"], runs["stale"] = True, False
        arm.search.start_from(stored.front)

    def apply(self, command: Change | Fork | Seed | Restart) -> None:
        """A command that is refused changes nothing."""
        if isinstance(command, Restart):  # met while catching up: `restart` has to be done again
            self._named(command.arm).lost = command.reason
            return
        arm = self._fork(command) if isinstance(command, Fork) else self._named(command.arm)
        if isinstance(command, Seed):
            self._seed(arm, command.text)
        else:
            arm.change(command.changes)
        arm.state.steered = True

    def step(self) -> Snapshot:
        progress = self.progress
        for arm in self.arms:
            arm.search.get_ready(progress.generation + 1)
        started = time.perf_counter()
        due = [e for e in self.setup.settings.schedule if e.generation == progress.generation]
        for entry, arm in itertools.product(due, self.arms):
            if entry.arm in (None, arm.state.settings.name):
                arm.change(entry.set)
        progress.generation += 1
        active = [arm for arm in self.arms if not arm.lost]
        before = sum(int(arm.search.runs["evaluations"].sum()) for arm in active)
        self._work([arm.prepare(progress.generation, progress.budget) for arm in active])
        arms = tuple(arm.conclude(progress.generation) for arm in active)
        progress.evaluations += sum(int(arm.summary["evaluations"]) for arm in arms) - before
        progress.seconds += time.perf_counter() - started
        return Snapshot(progress.generation, progress.seconds, progress.evaluations, arms)
