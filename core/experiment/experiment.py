"""An experiment is a set of arms that advance together, a generation at a time.

An arm is one algorithm under one choice of settings, with several runs. The experiment shares the
runs of all its arms among threads, and applies commands to the arms. It knows nothing of pace,
endings or records, which are the driver's business.

An arm is *lost* if its search cannot go on as it was recorded, as in a new release. It then rests
until it is restarted from its stored front. A run is *stale* if γ or the target has changed since
its population was scored. To *seed* an arm is to put a program that the user typed into its runs.
"""

import copy
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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

# A fork's name has the same limit as that of an arm in a preset.
LONGEST_NAME = 100

# A job advances one arm's runs by a generation. Every thread calls it with the same counter, from
# which it claims runs until none is left.
Job = Callable[[Array], None]


class Batch(NamedTuple):
    """A batch is some runs of the arm with this index."""

    arm: int
    runs: range


class Progress(Struct):
    """These are an experiment's totals so far, which its checkpoint keeps."""

    generation: int = 0
    seconds: float = 0.0
    evaluations: int = 0
    budget: int | None = None  # the most evaluations that a run may have


class Experiment:
    """An experiment holds the arms of a setup, or with `batch` only some runs of one arm.

    While `catching_up` is set, it is repeating generations that a record has already.
    """

    def __init__(
        self,
        setup: Setup,
        threads: int | None = None,
        batch: Batch | None = None,
        catching_up: bool = False,
    ):
        settings = setup.settings
        self.setup = setup
        self.catching_up = catching_up
        self.progress = Progress(budget=settings.evaluations)
        if batch:
            self.runs = batch.runs
            arm_indices = [batch.arm]
        else:
            advice = "`mwm-tui run` takes many runs in batches, unless it has a time limit."
            require_memory(setup.memory(), "This experiment", advice)
            self.runs = range(settings.runs)
            arm_indices = list(range(len(settings.arms)))
        self.arms = [self.new_arm(index, ArmState(settings.arms[index])) for index in arm_indices]
        self.threads = min(threads or default_threads(), len(self.runs) * len(self.arms))
        self._thread_pool = ThreadPoolExecutor(self.threads)
        if settings.start_from:
            for arm in self.arms:
                self._seed(arm, settings.start_from)

    def new_arm(self, index: int, state: ArmState) -> Arm:
        """Return an arm with a new search, for this experiment's runs and current generation."""
        return Arm(self.setup, index, state, self.runs, self.progress.generation)

    def warm_up(self) -> None:
        """Compile or load the kernels, so that none of it counts as search time."""
        for arm in self.arms:
            arm.search.warm_up()

    def get_ready(self, generation: int) -> None:
        """Do the work before a generation that must not count against the time limit.

        A fit uses this to fit the user's stated models, and to compile its search when it is due.
        """
        for arm in self.arms:
            arm.search.get_ready(generation)

    @property
    def solved(self) -> bool:
        """Tell whether every arm has stopped because its runs are solved."""
        return all(arm.stopped for arm in self.arms)

    @property
    def spent(self) -> bool:
        """Tell whether no run can go on, because it is solved or has spent the budget."""
        return all(arm.stopped or arm.has_spent(self.progress.budget) for arm in self.arms)

    def step(self) -> Snapshot:
        """Take every arm through the next generation, and return the results."""
        progress = self.progress
        self.get_ready(progress.generation + 1)
        started = time.perf_counter()
        self._apply_schedule()
        progress.generation += 1
        active = [arm for arm in self.arms if not arm.lost]
        evaluations_before = sum(int(arm.search.runs["evaluations"].sum()) for arm in active)
        self._run_on_threads([arm.prepare(progress.generation, progress.budget) for arm in active])
        results = tuple(arm.conclude(progress.generation) for arm in active)
        evaluations_after = sum(int(result.summary["evaluations"]) for result in results)
        progress.evaluations += evaluations_after - evaluations_before
        progress.seconds += time.perf_counter() - started
        return Snapshot(progress.generation, progress.seconds, progress.evaluations, results)

    def _apply_schedule(self) -> None:
        """Apply the changes that the preset has scheduled after the current generation."""
        for entry in self.setup.settings.schedule:
            if entry.generation != self.progress.generation:
                continue
            for arm in self.arms:
                if entry.applies_to(arm.state.settings):
                    arm.change(entry.set)

    def _run_on_threads(self, jobs: list[Job]) -> None:
        """Have every thread, this one included, work through the jobs until all runs are done.

        Each run has its own random stream, so it does not matter which thread claims it.
        """
        counters = [np.zeros(1, np.int64) for _ in jobs]

        def work() -> None:
            for job, counter in zip(jobs, counters, strict=True):
                job(counter)

        other_threads = [self._thread_pool.submit(work) for _ in range(self.threads - 1)]
        work()
        for future in other_threads:
            future.result()

    def apply(self, command: Change | Fork | Seed | Restart) -> None:
        """Apply a command to its arm. A command that is refused changes nothing."""
        arm = self._arm_named(command.arm)
        if isinstance(command, Restart):
            # A restart comes up only while a record's commands are repeated. The arm rests until
            # the last recorded generation, and is then restarted once more.
            arm.lost = command.reason
            return
        if isinstance(command, Fork):
            fork_settings = self.check_fork(command)
            arm = self._copy_arm(arm, len(self.arms), fork_settings)
            self.arms.append(arm)
        if isinstance(command, Seed):
            self._seed(arm, command.text)
        else:
            arm.change(command.changes)
        arm.state.steered = True

    def _arm_named(self, name: str) -> Arm:
        arms = {arm.state.settings.name: arm for arm in self.arms}
        if name not in arms:
            raise unknown("arm", name, arms)
        return arms[name]

    def _seed(self, arm: Arm, text: str) -> None:
        """Put a typed program into an arm's runs."""
        try:
            arm.search.inject(text)
        except UserError:
            can_restart = self.catching_up and arm.state.settings.has(Trait.FRONT)
            if not can_restart:
                raise
            # The search that wrote the record accepted this program, and the present one does not.
            arm.lost = "the search has changed"

    def check_fork(self, command: Fork) -> ArmSettings:
        """Refuse a fork that cannot be made. Return its source's settings under the fork's name."""
        source = self._arm_named(command.arm)
        name = command.name
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise UserError(f"A fork needs a name of 1 to {LONGEST_NAME} printable characters.")
        if any(arm.state.settings.name == name for arm in self.arms):
            raise UserError(f"There is an arm called '{name}' already.")
        settings = structs.replace(source.state.settings, name=name)
        steered(settings, command.changes)  # This is called only to refuse an invalid change.
        require_memory(self.setup.footprint(settings) * len(self.runs), "The fork")
        if command.at is not None:
            if not settings.has(Trait.POPULATION):
                raise UserError("Only populations can be forked from the past.")
            if not 0 < command.at < self.progress.generation:
                raise UserError(f"Generation {command.at} is not in the past.")
        return settings

    def restart(self, index: int, stored: ArmSnapshot) -> None:
        """Give a lost arm a new search, which goes on from the arm's stored results."""
        old_state = self.arms[index].state
        state = ArmState(
            settings=old_state.settings,
            steered=old_state.steered,
            improvements=float(stored.summary["improvements"]),
        )
        arm = self.new_arm(index, state)
        self.arms[index] = arm
        runs = arm.search.runs
        runs["evaluations"] = stored.figures["evaluations"]
        if stored.figures["solved"].all() and stored.settings == state.settings:
            runs["solved"] = True
            runs["stale"] = False
        arm.search.start_from(stored.front)

    def copy(self) -> "Experiment":
        """Return an experiment in the same state, which advances without affecting this one."""
        twin = copy.copy(self)
        twin.progress = structs.replace(self.progress)
        twin.arms = [self._copy_arm(arm, arm.index, arm.state.settings) for arm in self.arms]
        return twin

    def _copy_arm(self, source: Arm, index: int, settings: ArmSettings) -> Arm:
        """Return a new arm whose search is in the same state as that of `source`."""
        twin = self.new_arm(index, structs.replace(source.state, settings=settings))
        for name, array in source.search.state.items():
            twin.search.state[name][...] = array
        twin.search.restore(source.search.dump())  # This copies the state that is not in arrays.
        twin.lost = source.lost
        return twin

    def rescored(self, newest: Snapshot) -> Snapshot:
        """Return the newest snapshot as it looks after the commands that have come since.

        This lets a paused monitor show a new γ or a new fork at once. Only copies of the arms are
        scored, so the experiment's history does not depend on it.
        """
        results = list(newest.arms)
        for arm in self.arms:
            if not arm.state.settings.has(Trait.POPULATION):
                continue
            if arm.index < len(newest.arms):
                if arm.search.runs["stale"].any():
                    results[arm.index] = self._score_copy(arm, newest.generation)
            elif arm.index == len(results):  # A new fork is shown only if all before it are.
                results.append(self._score_copy(arm, newest.generation))
        return replace(newest, arms=tuple(results))

    def _score_copy(self, arm: Arm, generation: int) -> ArmSnapshot:
        """Score a copy of an arm's populations under its present settings, without breeding."""
        twin = self._copy_arm(arm, arm.index, arm.state.settings)
        twin.search.breeding = False
        self._run_on_threads([twin.search.prepare(generation)])
        twin.search.runs["improved"] = arm.search.runs["improved"]
        return twin.conclude(generation)
