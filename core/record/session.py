"""An experiment that is recorded as it runs. The monitor and headless runs both drive this."""

import time
from pathlib import Path
from typing import Self

from msgspec import Struct, msgpack

from mwm.core.errors import UserError
from mwm.core.experiment.arm import ArmState
from mwm.core.experiment.commands import Command, Event
from mwm.core.experiment.experiment import Experiment, Progress
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import Snapshot
from mwm.core.record.format import (
    Rows,
    arm_rows,
    array_rows,
    as_json,
    pack,
    read_array,
    reading,
    unpack,
)
from mwm.core.record.reader import Record
from mwm.core.record.writer import Writer, fresh_path

COMMIT_SECONDS, CHECKPOINT_SECONDS = 0.5, 20.0
# However slow the disk, saving takes at most one part in this many of the time.
PATIENCE = 40


class Checkpoint(Struct):
    progress: Progress
    commands: int
    arms: list[ArmState]


class _Timer:
    """Comes due after a period, or later if the last time took long."""

    def __init__(self, period: float) -> None:
        self.period, self.next = period, time.monotonic() + period

    def done(self, started: float) -> None:
        now = time.monotonic()
        self.next = now + max(self.period, PATIENCE * (now - started))


class Session:
    def __init__(self, experiment: Experiment, writer: Writer) -> None:
        self.experiment, self.writer, self.record = experiment, writer, writer.record
        self.snapshot: Snapshot | None = None
        self._commands, self._unsaved = 0, False
        self._commit, self._checkpoint = _Timer(COMMIT_SECONDS), _Timer(CHECKPOINT_SECONDS)

    @classmethod
    def start(cls, setup: Setup, path: Path | None = None, threads: int | None = None) -> Self:
        experiment = Experiment(setup, threads)
        experiment.warm_up()
        return cls(experiment, Writer(path or fresh_path(setup.settings.name), setup))

    @classmethod
    def resume(cls, path: Path, threads: int | None = None) -> Self:
        """From the last checkpoint, the generations recorded after it are worked out again."""
        writer = Writer(path)
        try:
            record = writer.record
            if record.meta("batched"):
                raise UserError(f"{path} is a study in batches. Resume it with --headless.")
            session = cls(Experiment(record.setup, threads), writer)
            with reading(path):
                session._restore()
            session._catch_up()
        except BaseException:
            writer.close()
            raise
        return session

    def _restore(self) -> None:
        experiment = self.experiment
        if rows := self.record.rows(
            "SELECT data FROM arrays WHERE owner = 'checkpoint' AND name = ''"
        ):
            saved = msgpack.decode(unpack(rows[0][0]), type=Checkpoint)
            experiment.progress, self._commands = saved.progress, saved.commands
            experiment.arms.clear()
            for index, state in enumerate(saved.arms):
                experiment.arms.append(arm := experiment.new_arm(index, state))
                for name, array in arm.search.state.items():
                    read_array(self.record.database, "checkpoint", f"{index} {name}", array)
        experiment.warm_up()

    def _catch_up(self) -> None:
        experiment, record = self.experiment, self.record
        events, last = record.commands(), record.last
        waiting = events[self._commands :]
        while experiment.progress.generation < last:
            for command in due(waiting, experiment.progress.generation):
                experiment.apply(command)
            verify(experiment.step(), record)
            self._unsaved = True
        for event in waiting:
            experiment.apply(event.command)
        self._commands = len(events)
        if last:
            self.snapshot = record.snapshot()
            experiment.progress.seconds = self.snapshot.seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:  # otherwise the experiment may be halfway through a generation
                self.save()
        finally:
            self.writer.close()

    def apply(self, command: Command) -> None:
        self.experiment.apply(command)
        self._commands, self._unsaved = self._commands + 1, True
        generation = self.experiment.progress.generation
        self.writer.add({"commands": [(self._commands, generation, as_json(command))]})

    def step(self) -> Snapshot:
        now, earlier = self.experiment.step(), self.snapshot.arms if self.snapshot else ()
        rows: Rows = {
            "generations": [(now.generation, now.seconds, now.evaluations)],
            "summaries": [(arm.index, now.generation, arm.summary.tobytes()) for arm in now.arms],
        }
        for arm in now.arms:
            arm_rows(
                rows, now.generation, arm, earlier[arm.index] if arm.index < len(earlier) else None
            )
        self.writer.add(rows)
        self.snapshot, self._unsaved = now, True
        if time.monotonic() > self._checkpoint.next:
            self.save()
        elif time.monotonic() > self._commit.next:
            self.commit()
        return now

    def commit(self) -> None:
        started = time.monotonic()
        self.writer.commit()
        self._commit.done(started)

    def save(self) -> None:
        """Commit the history, and then replace the checkpoint in a transaction of its own."""
        self.commit()
        if not self._unsaved:
            return
        started, experiment = time.monotonic(), self.experiment
        self.writer.execute("DELETE FROM arrays WHERE owner = 'checkpoint'")
        for arm in experiment.arms:
            for name, array in arm.search.state.items():
                for row in array_rows("checkpoint", f"{arm.index} {name}", array):
                    self.writer.add({"arrays": [row]})
        states = [arm.state for arm in experiment.arms]
        saved = msgpack.encode(Checkpoint(experiment.progress, self._commands, states))
        self.writer.add({"arrays": [("checkpoint", "", 0, pack(saved))]})
        self.writer.commit()
        self._unsaved = False
        self._checkpoint.done(started)


def due(waiting: list[Event], generation: int) -> list[Command]:
    """Take from the front of a list the commands that follow a generation."""
    commands = []
    while waiting and waiting[0].generation <= generation:
        commands.append(waiting.pop(0).command)
    return commands


def verify(snapshot: Snapshot, record: Record) -> None:
    for arm in snapshot.arms:
        if arm.figures.tobytes() != record.figures(arm.index, snapshot.generation).tobytes():
            raise UserError(
                f"Generation {snapshot.generation} of arm '{arm.settings.name}' comes out "
                f"differently from {record.path}, which was made with mwm-tui "
                f"{record.meta('versions')['mwm-tui']}. A fit repeats exactly only with the same "
                "version on the same kind of processor."
            )
