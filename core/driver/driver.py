"""The driver, which is the one loop that advances an experiment.

The driver decides when the next generation runs and when the experiment ends, and it applies the
user's commands between generations. It hands each generation's snapshot to its receivers, which
record it, show it or check it.

The *plan* is the set of limits that now hold: the last generation, and perhaps a time limit and a
budget of evaluations. An *ending* is the reason why an experiment stopped, as the user sees it.

A fork from the past is a new arm that branches off an existing arm at an earlier generation.
Populations are not stored, so the fork first repeats its source's history from the seed. It then
catches up with the other arms under its own settings, while they wait.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from msgspec import structs

from mwm.core.driver.controls import Controls
from mwm.core.driver.plans import INTERRUPTED, LAST_GENERATION, check_plan, ending_of, longer_plan
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Command, Event, Extend, Fork
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot

if TYPE_CHECKING:  # The monitor imports this file before it draws its first screen.
    from mwm.core.experiment.experiment import Experiment


class Receiver:
    """A receiver is told all that a driver does. Its methods are called on the driver's thread."""

    def generation(self, snapshot: Snapshot) -> None:
        """Take the results of a new generation."""

    def command(self, event: Event) -> None:
        """Take a command that has just been applied."""

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        """Take a generation of a fork from the past. With `done` it has reached the other arms."""

    def between(self, wait: float) -> None:
        """Use the gap before the next generation, which is `wait` seconds away.

        At a pause and at the end, `wait` is infinite.
        """

    def close(self, cleanly: bool) -> None:
        """Finish. Unless `cleanly`, an error may have left the experiment in mid-generation."""


class Driver:
    """A driver advances one experiment. As a context manager, it closes its receivers on exit."""

    def __init__(
        self, experiment: Experiment, *receivers: Receiver, controls: Controls | None = None
    ) -> None:
        self.experiment = experiment
        self.receivers = list(receivers)
        self.controls = controls or Controls()
        self.plan = Extend.of(experiment.setup.settings)  # the limits that now hold
        self.snapshot: Snapshot | None = None  # the newest generation
        self.history: list[Event] = []  # every command so far
        self.fork: _PastFork | None = None  # a fork from the past, until it has caught up

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        for receiver in self.receivers:
            receiver.close(cleanly=error is None)

    @property
    def generation(self) -> int:
        """Return the number of the newest generation, which is 0 before the first."""
        return self.experiment.progress.generation

    @property
    def ending(self) -> str | None:
        """Return why the experiment has finished, or None if it has not."""
        if self.fork:
            return None
        experiment = self.experiment
        return ending_of(
            self.plan,
            self.generation,
            experiment.progress.seconds,
            solved=experiment.solved,
            spent=experiment.spent,  # no run can go on within the budget
        )

    def refuse_while_forking(self) -> None:
        """Raise a UserError if a fork from the past has yet to catch up."""
        if self.fork:
            raise UserError(f"'{self.fork.name}' has to catch up with the other arms first.")

    def apply(self, command: Command) -> None:
        """Apply a command and tell the receivers. A command that is refused changes nothing."""
        self.refuse_while_forking()
        event = Event(self.generation, command)
        if isinstance(command, Fork) and command.at is not None:
            self.experiment.check_fork(command)
            self._refuse_after_new_fork()
            self.fork = _PastFork(self.experiment, [*self.history, event], command.name, command.at)
        elif isinstance(command, Extend):
            check_plan(command, self.experiment.setup.settings)
            self.plan = command
            self.experiment.progress.budget = command.evaluations
        else:
            self.experiment.apply(command)
        self.history.append(event)
        for receiver in self.receivers:
            receiver.command(event)

    def _refuse_after_new_fork(self) -> None:
        """Raise a UserError if an arm has just been forked, and has had no generation yet."""
        for event in self.history:
            # A fork's `since` is the generation after which it branches off.
            if isinstance(event.command, Fork) and event.since == self.generation:
                raise UserError(f"Let '{event.command.name}' have its first generation first.")

    def go_on(self) -> None:
        """Move the end of a finished experiment, by as much again as was first planned."""
        experiment = self.experiment
        if experiment.solved:
            raise UserError("Every run is solved, so there is nothing to continue.")
        plan = longer_plan(
            self.plan,
            experiment.setup.settings,
            self.generation,
            experiment.progress.seconds,
            spent=experiment.spent,
        )
        self.apply(plan)

    def run(
        self, script: Iterable[Event] = (), until: int | None = None, stay: bool = False
    ) -> str:
        """Advance the experiment until it ends or is stopped, and return the ending.

        `script` has commands, each of which is applied when its generation is reached. `until` is a
        last generation that takes the place of the plan. With `stay`, the driver waits at the end
        for further commands, and returns only when it is stopped.
        """
        waiting = deque(script)
        while True:
            self._apply_due(waiting)
            if until is None:
                ending = self.ending
            elif self.generation >= until and not self.fork:
                return LAST_GENERATION
            else:
                ending = None
            if ending and not stay:
                return ending
            if self.controls.stopping:
                return INTERRUPTED
            wait = self._seconds_to_wait(has_ended=ending is not None)
            for receiver in self.receivers:
                receiver.between(wait)
            if wait == 0:
                self._step()
            self.controls.answer(wait)  # This does the waiting, and serves other threads.

    def _apply_due(self, waiting: deque[Event]) -> None:
        """Take the commands whose generation has come off the queue, and apply them."""
        while waiting and not self.fork:
            next_event = waiting[0]
            if next_event.generation > self.generation:
                return
            self.apply(waiting.popleft().command)

    def _seconds_to_wait(self, has_ended: bool) -> float:
        """Return how long the next generation must wait."""
        if self.generation == 0 or (self.fork and not self.fork.has_branched):
            return 0.0  # Even a paused experiment must have something to show.
        if has_ended:
            return math.inf
        return self.controls.seconds_to_next_step()

    def _step(self) -> None:
        """Run one generation: that of a fork which is catching up, or else that of all arms."""
        self.controls.note_step()
        if self.fork:
            self._catch_up(self.fork)
            return
        self.snapshot = self.experiment.step()
        for receiver in self.receivers:
            receiver.generation(self.snapshot)

    def _catch_up(self, fork: _PastFork) -> None:
        """Advance a fork by one generation, and let it join the other arms if it reaches them."""
        (arm,) = fork.step().arms
        done = arm.generation == self.generation
        if done:
            self.experiment.arms += fork.driver.experiment.arms
            self.experiment.progress.evaluations += fork.evaluations
            self.experiment.progress.seconds += fork.seconds
            self.fork = None
            if self.snapshot:
                self.snapshot = replace(self.snapshot, arms=(*self.snapshot.arms, arm))
        if fork.has_branched:
            for receiver in self.receivers:
                receiver.catching_up(arm, done)


class Rerun:
    """A rerun works out some runs of one arm again from their seeds, a generation at a time."""

    def __init__(self, experiment: Experiment) -> None:
        self.driver = Driver(experiment)

    @property
    def generation(self) -> int:
        return self.driver.generation

    def apply(self, events: Iterable[Event]) -> list[Command]:
        """Apply those of the arm's commands that follow the current generation, and return them."""
        due = [event.command for event in events if event.generation == self.generation]
        for command in due:
            self.driver.apply(command)
        return due

    def advance(self) -> Snapshot:
        """Run the next generation, and return its results."""
        self.driver.run(until=self.generation + 1)
        assert self.driver.snapshot
        return self.driver.snapshot


class _PastFork(Rerun):
    """A fork from the past, which runs as an experiment of its own until it has caught up.

    It repeats its source as far as generation `at`, and branches off there.
    """

    def __init__(self, main: Experiment, history: list[Event], name: str, at: int) -> None:
        from mwm.core.experiment.scripts import script_of

        self.name = name
        self.at = at
        self._script = script_of(main.setup, history, name)  # all that was done to its lineage
        self._joining_generation = main.progress.generation
        # These two count only the generations after the branch. The source has paid for the rest.
        self.evaluations = 0
        self.seconds = 0.0
        experiment = self._script.start(main.setup, name, main.runs, main.threads)
        (arm,) = experiment.arms
        arm.index = len(main.arms)
        super().__init__(experiment)

    @property
    def has_branched(self) -> bool:
        """Tell whether it has had a generation of its own, beyond those that it repeats."""
        return self.generation > self.at

    def step(self) -> Snapshot:
        """Apply the commands that are due, run the next generation, and return its results."""
        before = structs.replace(self.driver.experiment.progress)
        self.apply(self._script.events)
        snapshot = self.advance()
        if self.has_branched:
            self.evaluations += snapshot.evaluations - before.evaluations
            self.seconds += snapshot.seconds - before.seconds
        if self.generation == self._joining_generation:
            # The other arms have had the user's commands that follow this generation, so the fork
            # needs them too. The main experiment applies the scheduled changes at its next step.
            self.apply(event for event in self._script.events if not event.scheduled)
        return snapshot
