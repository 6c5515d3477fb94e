"""Run, resume or replay an experiment to its end, without a monitor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import NamedTuple

from mwm.core.errors import UserError
from mwm.core.experiment.commands import Extend
from mwm.core.experiment.experiment import Batch, Experiment, check_plan, default_threads
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import Snapshot
from mwm.core.record.format import as_json
from mwm.core.record.reader import Record
from mwm.core.record.session import Session, due, verify
from mwm.core.record.study import IN_MEMORY, Study, check_memory, workers
from mwm.core.record.writer import Writer, fresh_path, refuse_existing

INTERRUPTED = "interrupted"


class Step(NamedTuple):
    done: float
    total: float
    unit: str
    snapshot: Snapshot | None = None


class Outcome(NamedTuple):
    path: Path
    ending: str


def new_plan(record: Record, generations: int | None, seconds: float | None) -> Extend | None:
    """The end that `resume` was given, if any. Both limits are totals."""
    if generations is None and seconds is None:
        return None
    plan = Extend(generations if generations is not None else record.plan().generations, seconds)
    check_plan(plan)
    if plan.generations < record.last:
        raise UserError(
            f"{record.path} is at generation {record.last} already. --generations is the total."
        )
    return None if plan == record.plan() else plan


def resume_session(
    path: Path, threads: int | None, generations: int | None, seconds: float | None
) -> Session:
    with Record(path) as record:
        plan = new_plan(record, generations, seconds)
    session = Session.resume(path, threads)
    if plan:
        session.apply(plan)
    return session


@dataclass
class Runner:
    threads: int | None = None
    scheduler: str | None = None
    watch: Callable[[Step], None] = lambda step: None
    finished: Callable[[], None] = lambda: None
    # Setting this saves and returns after the current generation.
    stop: Event = field(default_factory=Event)

    def start(self, setup: Setup, path: Path | None = None) -> Outcome:
        settings = setup.settings
        path = path or fresh_path(settings.name)
        refuse_existing(path)
        if self.scheduler and settings.seconds:
            raise UserError("A cluster cannot keep a time limit. Give --generations instead.")
        if self.scheduler or (setup.memory() > IN_MEMORY and not settings.seconds):
            if not self.scheduler:
                runs = settings.runs * len(settings.arms)
                check_memory(setup, min(self.threads or default_threads(), runs))
                for arm in {arm.algorithm: i for i, arm in enumerate(settings.arms)}.values():
                    Experiment(setup, 1, Batch(arm, range(1))).warm_up()
            return self._study(lambda: Writer(path, setup, batched=True), None)
        with Session.start(setup, path, self.threads) as session:
            return self._drive(session)

    def resume(self, path: Path, generations: int | None, seconds: float | None) -> Outcome:
        with Record(path) as record:
            plan, batched = new_plan(record, generations, seconds), record.meta("batched")
        if batched and seconds:
            raise UserError("A study in batches has no time limit. Ctrl-C stops it safely.")
        if batched:
            return self._study(lambda: Writer(path), plan)
        if self.scheduler:
            raise UserError(f"{path} is not a study in batches, so it cannot move to a cluster.")
        with resume_session(path, self.threads, generations, seconds) as session:
            return self._drive(session)

    def replay(self, original: Record, path: Path | None = None) -> Outcome:
        """Run again from the seed and the recorded commands, and check every generation."""
        waiting, last = original.commands(), original.snapshot().generation
        with Session.start(original.setup, path, self.threads) as session:
            for generation in range(last + 1):
                for command in due(waiting, generation):
                    session.apply(command)
                if generation < last:
                    verify(session.step(), original)
                    self.watch(Step(generation + 1, last, "generations", session.snapshot))
                if self.stop.is_set():
                    return self._outcome(session.record.path, INTERRUPTED)
            return self._outcome(session.record.path, f"the same history as {original.path}")

    def _outcome(self, path: Path, ending: str) -> Outcome:
        self.finished()
        return Outcome(path, ending)

    def _drive(self, session: Session) -> Outcome:
        experiment = session.experiment
        while not (ending := experiment.ending) and not self.stop.is_set():
            snapshot, plan = session.step(), experiment.progress.plan
            if (
                plan.seconds
                and snapshot.seconds / plan.seconds > snapshot.generation / plan.generations
            ):
                self.watch(Step(min(snapshot.seconds, plan.seconds), plan.seconds, "s", snapshot))
            else:
                self.watch(Step(snapshot.generation, plan.generations, "generations", snapshot))
        return self._outcome(session.record.path, ending or INTERRUPTED)

    def _study(self, open_writer: Callable[[], Writer], plan: Extend | None) -> Outcome:
        with workers(self.scheduler, self.threads) as (pool, capacity):
            writer = open_writer()
            try:
                if plan:  # no populations were kept, so longer runs start again from their seeds
                    writer.add({"commands": [(None, writer.record.last, as_json(plan))]})
                study = Study(writer)
                for _ in study.run(pool, capacity, self.stop):
                    self.watch(Step(study.done, study.total, "runs"))
                complete = study.done == study.total
                return self._outcome(
                    writer.path, "every batch is done" if complete else INTERRUPTED
                )
            finally:
                writer.close()
