"""The receivers that write a driver's generations to a record, or check them against one.

A record holds two kinds of thing. Its history is the results of every generation, and is committed
to the disk often. Its checkpoint is the working memory of the searches, from which an experiment
resumes. The checkpoint is large, so it is saved far less often.

A *fork from the past* branches off at an earlier generation, and has to catch up with the other
arms. Nothing is committed until it has, since the record would lack some of its generations.
"""

import math
import time
from contextlib import suppress

from mwm.core.driver.driver import Receiver
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Event
from mwm.core.experiment.experiment import Experiment
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record import checkpoint
from mwm.core.record.format import Rows, arm_rows, as_json
from mwm.core.record.reader import Record
from mwm.core.record.writer import Writer
from mwm.core.search.settings import Trait

# The history is committed at this interval, so a crash loses no more of it.
COMMIT_SECONDS = 0.5
# A checkpoint is saved at this interval. After a crash, the work since then is done again.
CHECKPOINT_SECONDS = 20.0
# After a save, the next of its kind waits at least this many times as long as the save took. So
# however slow the disk, each kind takes at most 2.5% of the time.
PATIENCE = 40


class _SaveTimer:
    """A timer says when to save next: after its period, or later if the last save took long."""

    def __init__(self, period: float) -> None:
        self.period = period
        self.due_time = time.monotonic() + period

    def restart(self, save_started: float) -> None:
        """Start a new period, after a save that began at `save_started` and has just ended."""
        now = time.monotonic()
        self.due_time = now + max(self.period, PATIENCE * (now - save_started))


class Collector(Receiver):
    """A collector turns the arms' snapshots into a record's rows, and gathers them in `rows`."""

    def __init__(self, first_run: int = 0) -> None:
        self.rows: Rows = {}
        self.first_run = first_run
        # This has each arm's previous snapshot by its index, since some rows only note changes.
        self.previous: dict[int, ArmSnapshot] = {}

    def generation(self, snapshot: Snapshot) -> None:
        for arm in snapshot.arms:
            self._collect(arm, snapshot.generation)

    def _collect(self, arm: ArmSnapshot, generation: int) -> None:
        arm_rows(self.rows, generation, arm, self.previous.get(arm.index), self.first_run)
        self.previous[arm.index] = arm


class Recorder(Collector):
    """A recorder writes every generation and command to a record, and saves it from time to time.

    A method that takes `patiently` then waits for any reader that has locked the file. Otherwise
    the rows stay in memory until the next attempt.
    """

    def __init__(self, writer: Writer, experiment: Experiment) -> None:
        super().__init__()
        self.writer = writer
        self.experiment = experiment
        self.checkpoint_is_stale = False
        # This is set during a write that must not be committed unless it is whole.
        self._write_is_partial = False
        # The record is whole again only when a fork from the past has caught up.
        self._forking = False
        self._command_count = len(writer.record.commands())
        self._commit_timer = _SaveTimer(COMMIT_SECONDS)
        self._checkpoint_timer = _SaveTimer(CHECKPOINT_SECONDS)

    def command(self, event: Event) -> None:
        # `since` is the generation after which the command takes effect.
        is_fork_from_the_past = event.since < event.generation
        if is_fork_from_the_past:
            self.writer.execute("SAVEPOINT fork")
            self._forking = True
        self._command_count += 1
        self.checkpoint_is_stale = True
        row = (self._command_count, event.generation, as_json(event.command))
        self.writer.add({"commands": [row]})

    def generation(self, snapshot: Snapshot) -> None:
        generation = snapshot.generation
        self.rows = {
            "generations": [(generation, snapshot.seconds, snapshot.evaluations)],
            "summaries": [(arm.index, generation, arm.summary.tobytes()) for arm in snapshot.arms],
        }
        super().generation(snapshot)
        self._write_is_partial = True
        self.writer.add(self.rows)
        self._write_is_partial = False
        self.checkpoint_is_stale = True

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        self.rows = {"summaries": [(arm.index, arm.generation, arm.summary.tobytes())]}
        self._collect(arm, arm.generation)
        self.writer.add(self.rows)
        self._forking = not done

    def between(self, wait: float) -> None:
        if self._forking:
            return
        now = time.monotonic()
        is_at_rest = wait == math.inf  # Nothing may stay in memory during a long pause.
        if now > self._checkpoint_timer.due_time:
            self.save(patiently=False)
        elif now > self._commit_timer.due_time or is_at_rest:
            self.writer.commit(patiently=False)
            self._commit_timer.restart(now)

    def flush(self) -> None:
        """Commit the history now, so that another reader of the file sees all of it."""
        if not self._forking:
            self.writer.commit(patiently=False)

    def save(self, patiently: bool = True) -> None:
        """Commit the history, and then a new checkpoint."""
        started = time.monotonic()
        # The history goes first, since the disk may have room for that and not for the checkpoint.
        history_is_saved = self.writer.commit(patiently)
        if history_is_saved and self.checkpoint_is_stale:
            self._write_is_partial = True
            checkpoint.write(self.writer, self.experiment, self._command_count)
            self._write_is_partial = False
            self.checkpoint_is_stale = False
            self.writer.commit(patiently)
        self._checkpoint_timer.restart(started)

    def close(self, cleanly: bool) -> None:
        try:
            if self._forking:  # A fork that has not caught up is dropped, with its command.
                self.writer.execute("ROLLBACK TO fork")
                self._command_count -= 1
            if cleanly:
                self.save()
            elif not self._write_is_partial:
                # The history so far is sound, whatever became of the searches.
                with suppress(UserError):
                    self.writer.commit(patiently=False)
        finally:
            self.writer.close()


class Verifier(Receiver):
    """A verifier raises a UserError at the first generation that differs from a record's.

    If it is given the experiment, an arm that keeps a front causes no error. That arm is marked as
    *lost*, which means that it rests until a new search takes over from its stored front.
    """

    def __init__(self, record: Record, experiment: Experiment | None = None) -> None:
        self.record = record
        self.experiment = experiment

    def generation(self, snapshot: Snapshot) -> None:
        for arm in snapshot.arms:
            self._verify(arm)

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        self._verify(arm)

    def _verify(self, arm: ArmSnapshot) -> None:
        if self.record.agrees(arm):
            return
        if self.experiment and arm.has(Trait.FRONT):
            self.experiment.arms[arm.index].lost = "the search or the processor has changed"
            return
        raise UserError(
            f"Generation {arm.generation} of arm '{arm.settings.name}' comes out "
            f"differently from {self.record.path}, which was made with mwm-tui "
            f"{self.record.versions['mwm-tui']}. A fit repeats exactly only with the "
            "same version on the same kind of processor."
        )
