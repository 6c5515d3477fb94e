"""The driver: it owns pace, pause, commands and the end, and hands on what the experiment makes."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from msgspec import structs

from mwm.core.driver.controls import Controls
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Command, Event, Extend, Fork
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.settings.schema import Settings, generations_for
from mwm.core.settings.validation import validated

if TYPE_CHECKING:
    from mwm.core.experiment.experiment import Experiment

INTERRUPTED = "interrupted"


def check_plan(plan: Extend) -> None:
    """A new end has the same limits as a preset's."""
    validated(Settings, structs.asdict(plan), seed=0, arms=())


def ending_of(
    plan: Extend, generation: int, seconds: float, solved: bool, spent: bool
) -> str | None:
    """Why an experiment has finished, if it has."""
    if solved:
        return "every run is solved"
    if spent:
        return "the evaluations are spent"
    if generation >= plan.generations:
        return "last generation reached"
    if generation and seconds >= (plan.seconds or math.inf):
        return "time limit reached"
    return None


class Receiver:
    """A record, a screen or a check. It is called on the driver's thread."""

    def generation(self, snapshot: Snapshot) -> None:
        pass

    def command(self, event: Event) -> None:
        pass

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        """A generation of a fork from the past. The other arms wait until it is `done`."""

    def between(self, wait: float) -> None:
        """The next generation is `wait` seconds away: infinitely many at a pause or the end."""

    def close(self, cleanly: bool) -> None:
        """Unless `cleanly`, the experiment may be halfway through a generation."""


class Driver:
    def __init__(
        self, experiment: Experiment, *receivers: Receiver, controls: Controls | None = None
    ) -> None:
        self.experiment, self.receivers = experiment, list(receivers)
        self.controls, settings = controls or Controls(), experiment.setup.settings
        self.plan = Extend.of(settings)
        self.snapshot: Snapshot | None = None
        self.history: list[Event] = []  # every command so far
        self.fork: _PastFork | None = None  # while it catches up

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        for receiver in self.receivers:
            receiver.close(cleanly=error is None)

    @property
    def generation(self) -> int:
        return self.experiment.progress.generation

    @property
    def ending(self) -> str | None:
        if self.fork:
            return None
        experiment, progress = self.experiment, self.experiment.progress
        return ending_of(
            self.plan, progress.generation, progress.seconds, experiment.solved, experiment.spent
        )

    def refuse_while_forking(self) -> None:
        if self.fork:
            raise UserError(f"'{self.fork.name}' has to catch up with the other arms first.")

    def apply(self, command: Command) -> None:
        """A command that is refused changes nothing."""
        event = Event(self.generation, command)
        self.refuse_while_forking()
        if isinstance(command, Fork) and command.at is not None:
            self.experiment.check_fork(command)
            for earlier in (each for each in self.history if each.since == self.generation):
                if isinstance(earlier.command, Fork):
                    raise UserError(
                        f"Let '{earlier.command.name}' have its first generation first."
                    )
            self.fork = _PastFork(self.experiment, [*self.history, event], command.name, command.at)
        elif isinstance(command, Extend):
            check_plan(command)
            self.plan, self.experiment.progress.budget = command, command.evaluations
        else:
            self.experiment.apply(command)
        self.history.append(event)
        for receiver in self.receivers:
            receiver.command(event)

    def _catch_up(self, fork: _PastFork) -> None:
        (arm,), experiment = fork.step().arms, self.experiment
        if done := arm.generation == self.generation:
            experiment.arms += fork.driver.experiment.arms
            experiment.progress.evaluations += fork.evaluations
            experiment.progress.seconds += fork.seconds
            self.fork, before = None, self.snapshot
            self.snapshot = before and replace(before, arms=(*before.arms, arm))
        for receiver in self.receivers if arm.generation > fork.at else ():
            receiver.catching_up(arm, done)

    def go_on(self) -> None:
        """Past the end, by as much again as was first planned."""
        if self.experiment.solved:
            raise UserError("Every run is solved, so there is nothing to continue.")
        first, progress = self.experiment.setup.settings, self.experiment.progress
        generations, seconds, budget = structs.astuple(self.plan)
        if budget and self.experiment.spent:
            budget += first.evaluations or budget
            generations = max(generations, self.generation + generations_for(first.arms, budget))
        elif seconds and progress.generation < generations:
            seconds = max(seconds, progress.seconds) + (first.seconds or seconds)
        else:
            generations += first.generations
        self.apply(Extend(generations, seconds, budget))

    def run(
        self, script: Iterable[Event] = (), until: int | None = None, stay: bool = False
    ) -> str:
        """Advance until the end or a stop, and say which it was.

        `script` has commands to apply as their generations pass. `until` is a generation that
        takes the place of the end. With `stay` it waits at the end for further commands.
        """
        controls, waiting = self.controls, deque(script)
        while True:
            while waiting and waiting[0].generation <= self.generation and not self.fork:
                self.apply(waiting.popleft().command)
            if until is not None and self.generation >= until and not self.fork:
                return "last generation reached"
            ending = self.ending if until is None else None
            if ending and not stay:
                return ending
            if controls.stopping:
                return INTERRUPTED
            wait = math.inf if ending else controls.wait()
            if not self.generation or (self.fork and self.fork.generation <= self.fork.at):
                wait = 0.0  # even when paused, there must be something to see
            for receiver in self.receivers:
                receiver.between(wait)
            if not wait and self.fork:
                controls.stepped()
                self._catch_up(self.fork)
            elif not wait:
                controls.stepped()
                self.snapshot = self.experiment.step()
                for receiver in self.receivers:
                    receiver.generation(self.snapshot)
            controls.answer(wait)


class Rerun:
    """Some runs of one arm, worked out again from their seeds."""

    def __init__(self, experiment: Experiment) -> None:
        self.driver = Driver(experiment)

    @property
    def generation(self) -> int:
        return self.driver.generation

    def apply(self, events: Iterable[Event]) -> list[Command]:
        """Of the arm's script, those that are due."""
        due = [event.command for event in events if event.generation == self.generation]
        for command in due:
            self.driver.apply(command)
        return due

    def advance(self) -> Snapshot:
        self.driver.run(until=self.generation + 1)
        assert self.driver.snapshot
        return self.driver.snapshot


class _PastFork(Rerun):
    """It repeats its source as far as `at`, and only what it spends after that is counted."""

    def __init__(self, main: Experiment, history: list[Event], name: str, at: int) -> None:
        from mwm.core.experiment.scripts import script_of

        self.name, self.at, self.script = name, at, script_of(main.setup, history, name)
        super().__init__(self.script.start(main.setup, name, main.runs, main.threads))
        self.driver.experiment.arms[0].index = len(main.arms)
        self.evaluations, self.seconds, self.end = 0, 0.0, main.progress.generation

    def step(self) -> Snapshot:
        before = structs.replace(self.driver.experiment.progress)
        self.apply(self.script.events)
        snapshot = self.advance()
        if snapshot.generation > self.at:
            self.evaluations += snapshot.evaluations - before.evaluations
            self.seconds += snapshot.seconds - before.seconds
        if snapshot.generation == self.end:  # its source has had these, and not yet the scheduled
            self.apply(event for event in self.script.events if not event.scheduled)
        return snapshot
