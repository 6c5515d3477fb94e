"""Arms that advance together, a generation at a time, on several threads."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import psutil
from msgspec import Struct, structs

from mwm.core.errors import UserError, unknown
from mwm.core.experiment.arm import Arm, ArmState
from mwm.core.experiment.commands import Change, Command, Extend, Fork, Seed
from mwm.core.experiment.setup import Setup, require_memory
from mwm.core.experiment.snapshot import Snapshot
from mwm.core.settings.schema import Settings
from mwm.core.settings.validation import steered, validated


class Batch(NamedTuple):
    """Some of one arm's runs."""

    arm: int
    runs: range


class Progress(Struct):
    plan: Extend
    generation: int = 0
    seconds: float = 0.0
    evaluations: int = 0


def default_threads() -> int:
    process = psutil.Process()  # a cluster's scheduler may grant fewer cores than there are
    allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None
    return len(allowed) if allowed else psutil.cpu_count() or 1


def check_plan(plan: Extend) -> None:
    """A new end has the same limits as a preset's."""
    validated(Settings, structs.asdict(plan), seed=0, arms=())


def ending(progress: Progress, solved: bool) -> str | None:
    """Why the experiment has finished, if it has."""
    if solved:
        return "every run is solved"
    if progress.generation >= progress.plan.generations:
        return "last generation reached"
    if progress.generation and progress.seconds >= (progress.plan.seconds or np.inf):
        return "time limit reached"
    return None


class Experiment:
    def __init__(self, setup: Setup, threads: int | None = None, batch: Batch | None = None):
        settings = setup.settings
        self.setup, self.runs = setup, batch.runs if batch else range(settings.runs)
        self.progress = Progress(Extend(settings.generations, settings.seconds))
        if not batch:
            advice = "`mwm-tui run` takes many runs in batches, unless it has a time limit."
            require_memory(setup.memory(), "This experiment", advice)
        indices = [batch.arm] if batch else range(len(settings.arms))
        self.arms = [self.new_arm(index, ArmState(settings.arms[index])) for index in indices]
        self.threads = min(threads or default_threads(), len(self.runs) * len(self.arms))
        self._helpers = ThreadPoolExecutor(self.threads)
        if settings.start_from:
            for arm in self.arms:
                arm.search.inject(settings.start_from)

    def new_arm(self, index: int, state: ArmState) -> Arm:
        return Arm(self.setup, index, state, self.runs, self.progress.generation)

    def warm_up(self) -> None:
        """Compile or load the kernels, so that none of it counts as search."""
        for arm in self.arms:
            arm.search.warm_up()

    @property
    def ending(self) -> str | None:
        return ending(self.progress, all(arm.stopped for arm in self.arms))

    def _named(self, name: str) -> Arm:
        arms = {arm.state.settings.name: arm for arm in self.arms}
        if name not in arms:
            raise unknown("arm", name, arms)
        return arms[name]

    def _fork(self, command: Fork) -> Arm:
        source, name = self._named(command.arm), command.name
        if not (0 < len(name) <= 100 and name.isprintable()):
            raise UserError("A fork needs a name of 1 to 100 printable characters.")
        if any(arm.state.settings.name == name for arm in self.arms):
            raise UserError(f"There is an arm called '{name}' already.")
        settings = structs.replace(source.state.settings, name=name)
        steered(settings, command.changes)
        require_memory(self.setup.footprint(settings) * len(self.runs), "The fork")
        fork = self.new_arm(len(self.arms), structs.replace(source.state, settings=settings))
        for key, array in source.search.state.items():
            fork.search.state[key][...] = array
        self.arms.append(fork)
        return fork

    def apply(self, command: Command) -> None:
        """A command that is refused changes nothing."""
        if isinstance(command, Extend):
            check_plan(command)
            self.progress.plan = command
            return
        arm = self._fork(command) if isinstance(command, Fork) else self._named(command.arm)
        if isinstance(command, Seed):
            arm.search.inject(command.text)
        elif isinstance(command, Change | Fork):
            arm.change(command.changes)
        arm.state.steered = True

    def step(self) -> Snapshot:
        started, progress = time.perf_counter(), self.progress
        for entry in self.setup.settings.schedule:
            for arm in self.arms:
                if entry.generation == progress.generation and entry.arm in (
                    None,
                    arm.state.settings.name,
                ):
                    arm.change(entry.set)
        progress.generation += 1
        before = sum(int(arm.search.runs["evaluations"].sum()) for arm in self.arms)
        # A run's random stream is its own, so it does not matter which thread claims it.
        jobs = [(arm.prepare(progress.generation), np.zeros(1, np.int64)) for arm in self.arms]

        def work() -> None:
            for job, queue in jobs:
                job(queue)

        others = [self._helpers.submit(work) for _ in range(self.threads - 1)]
        work()
        for other in others:
            other.result()
        arms = tuple(arm.conclude(progress.generation) for arm in self.arms)
        progress.evaluations += sum(int(arm.summary["evaluations"]) for arm in arms) - before
        progress.seconds += time.perf_counter() - started
        return Snapshot(progress.generation, progress.seconds, progress.evaluations, arms)
