"""What a driver makes, on its way into a record or checked against one."""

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

COMMIT_SECONDS, CHECKPOINT_SECONDS = 0.5, 20.0
# However slow the disk, saving takes at most one part in this many of the time.
PATIENCE = 40


class _Timer:
    """Comes due after a period, or later if the last time took long."""

    def __init__(self, period: float) -> None:
        self.period, self.next = period, time.monotonic() + period

    def done(self, started: float) -> None:
        now = time.monotonic()
        self.next = now + max(self.period, PATIENCE * (now - started))


class Collector(Receiver):
    """The arms' rows, which a batch sends back whole."""

    def __init__(self, first_run: int = 0) -> None:
        self.rows: Rows = {}
        self.first_run = first_run
        self.earlier: dict[int, ArmSnapshot] = {}

    def generation(self, snapshot: Snapshot) -> None:
        for arm in snapshot.arms:
            before, self.earlier[arm.index] = self.earlier.get(arm.index), arm
            arm_rows(self.rows, snapshot.generation, arm, before, self.first_run)


class Recorder(Collector):
    def __init__(self, writer: Writer, experiment: Experiment) -> None:
        super().__init__()
        self.writer, self.experiment, self.unsaved = writer, experiment, False
        self._midway = False  # through a write that is of use only when whole
        # The record is whole again only when a fork from the past has caught up.
        self._forking = False
        self._commands = len(writer.record.commands())
        self._commit, self._checkpoint = _Timer(COMMIT_SECONDS), _Timer(CHECKPOINT_SECONDS)

    def command(self, event: Event) -> None:
        if event.since < event.generation:
            self.writer.execute("SAVEPOINT fork")
            self._forking = True
        self._commands, self.unsaved = self._commands + 1, True
        self.writer.add({"commands": [(self._commands, event.generation, as_json(event.command))]})

    def generation(self, snapshot: Snapshot) -> None:
        now = snapshot.generation
        self.rows = {
            "generations": [(now, snapshot.seconds, snapshot.evaluations)],
            "summaries": [(arm.index, now, arm.summary.tobytes()) for arm in snapshot.arms],
        }
        super().generation(snapshot)
        self._midway = True
        self.writer.add(self.rows)
        self._midway, self.unsaved = False, True

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        self.rows = {"summaries": [(arm.index, arm.generation, arm.summary.tobytes())]}
        super().generation(Snapshot(arm.generation, 0.0, 0, (arm,)))
        self.writer.add(self.rows)
        self._forking = not done

    def flush(self) -> None:
        if not self._forking:
            self.writer.commit(patiently=False)

    def between(self, wait: float) -> None:
        started = time.monotonic()
        if self._forking:
            return
        if started > self._checkpoint.next:
            self.save(patiently=False)
        elif started > self._commit.next or wait == math.inf:  # at rest, all is safely on disk
            self.writer.commit(patiently=False)
            self._commit.done(started)

    def save(self, patiently: bool = True) -> None:
        """The history first: the disk may have room for that and not for the checkpoint."""
        started = time.monotonic()
        if self.writer.commit(patiently) and self.unsaved:
            self._midway = True
            checkpoint.write(self.writer, self.experiment, self._commands)
            self._midway = self.unsaved = False
            self.writer.commit(patiently)
        self._checkpoint.done(started)

    def close(self, cleanly: bool) -> None:
        try:
            if self._forking:
                self.writer.execute("ROLLBACK TO fork")
                self._commands -= 1
            if cleanly:
                self.save()
            elif not self._midway:  # the history so far is sound, whatever became of the searches
                with suppress(UserError):
                    self.writer.commit(patiently=False)
        finally:
            self.writer.close()


class Verifier(Receiver):
    """Refuses a generation that is not as recorded. An arm of `experiment` with a front is only
    marked as lost, since it can start again from there."""

    def __init__(self, record: Record, experiment: Experiment | None = None) -> None:
        self.record, self.experiment = record, experiment

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        self.generation(Snapshot(arm.generation, 0.0, 0, (arm,)))

    def generation(self, snapshot: Snapshot) -> None:
        for arm in snapshot.arms:
            if self.record.agrees(arm):
                continue
            if self.experiment and arm.has(Trait.FRONT):
                self.experiment.arms[arm.index].lost = "the search or the processor has changed"
                continue
            raise UserError(
                f"Generation {snapshot.generation} of arm '{arm.settings.name}' comes out "
                f"differently from {self.record.path}, which was made with mwm-tui "
                f"{self.record.versions['mwm-tui']}. A fit repeats exactly only with the "
                "same version on the same kind of processor."
            )
