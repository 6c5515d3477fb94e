"""The driver: it owns pace, pause, commands and the end, and hands on what the experiment makes."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from msgspec import structs

from mwm.core.driver.controls import Controls
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Command, Event, Extend
from mwm.core.experiment.snapshot import Snapshot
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
        experiment, progress = self.experiment, self.experiment.progress
        return ending_of(
            self.plan, progress.generation, progress.seconds, experiment.solved, experiment.spent
        )

    def apply(self, command: Command) -> None:
        """A command that is refused changes nothing."""
        if isinstance(command, Extend):
            check_plan(command)
            self.plan, self.experiment.progress.budget = command, command.evaluations
        else:
            self.experiment.apply(command)
        for receiver in self.receivers:
            receiver.command(Event(self.generation, command))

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
            while waiting and waiting[0].generation <= self.generation:
                self.apply(waiting.popleft().command)
            if until is not None and self.generation >= until:
                return "last generation reached"
            ending = self.ending if until is None else None
            if ending and not stay:
                return ending
            if controls.stopping:
                return INTERRUPTED
            wait = math.inf if ending else controls.wait()
            if not self.generation:  # even when paused, there must be something to see
                wait = 0.0
            for receiver in self.receivers:
                receiver.between(wait)
            if not wait:
                controls.stepped()
                self.snapshot = self.experiment.step()
                for receiver in self.receivers:
                    receiver.generation(self.snapshot)
            controls.answer(wait)
