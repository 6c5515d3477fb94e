"""Run, resume or replay an experiment to its end, without a monitor."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mwm.core.driver import sessions
from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import INTERRUPTED, Driver, Receiver
from mwm.core.driver.recording import Verifier
from mwm.core.driver.sessions import Limits
from mwm.core.driver.study import IN_MEMORY, Study, check_memory, workers
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Extend, Restart
from mwm.core.experiment.experiment import Batch, Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import Snapshot
from mwm.core.files import refuse_existing
from mwm.core.limits import default_threads, free_memory
from mwm.core.model.leaders import best_arm
from mwm.core.model.model import Model
from mwm.core.record.format import MEMORY, as_json
from mwm.core.record.reader import Image, Record
from mwm.core.record.writer import Writer, fresh_path


@dataclass(frozen=True)
class Progress:
    """How far an experiment is. A study in batches counts runs, and has no snapshot."""

    done: float
    total: float
    unit: str
    setup: Setup = field(repr=False)
    snapshot: Snapshot | None = field(default=None, repr=False)

    def best(self, arm: str | None = None) -> Model | None:
        if self.snapshot is None:
            return None
        return Model.best_of(self.setup, best_arm(self.setup, self.snapshot, arm))


class Outcome(NamedTuple):
    record: Path | Image
    ending: str


@dataclass
class _Watcher(Receiver):
    driver: Driver
    watch: Callable[[Progress], None]
    last: int | None = None

    def generation(self, snapshot: Snapshot) -> None:
        plan = Extend(self.last, None) if self.last else self.driver.plan
        setup = self.driver.experiment.setup
        share = snapshot.generation / plan.generations
        spent = snapshot.least_spent
        if plan.evaluations and not (plan.seconds or share > 1.1 * spent / plan.evaluations):
            done = min(spent, plan.evaluations)
            self.watch(Progress(done, plan.evaluations, "evaluations a run", setup, snapshot))
        elif plan.seconds and snapshot.seconds / plan.seconds > share:
            self.watch(
                Progress(min(snapshot.seconds, plan.seconds), plan.seconds, "s", setup, snapshot)
            )
        else:
            self.watch(
                Progress(snapshot.generation, plan.generations, "generations", setup, snapshot)
            )


@dataclass
class Runner:
    threads: int | None = None
    scheduler: str | None = None
    watch: Callable[[Progress], None] = lambda step: None
    # Stopping these saves and returns after the current generation.
    controls: Controls = field(default_factory=Controls)

    def start(self, setup: Setup, path: Path | None = None) -> Outcome:
        settings = setup.settings
        path = path or fresh_path(settings.name)
        if path is not MEMORY:
            refuse_existing(path)
        if self.scheduler and settings.seconds:
            raise UserError("A cluster cannot keep a time limit. Give --generations instead.")
        if self.scheduler or (
            setup.memory() > min(IN_MEMORY, free_memory() / 2) and not settings.seconds
        ):
            if settings.evaluations and not all(arm.spending for arm in settings.arms):
                raise UserError("A fit in batches cannot count evaluations. Give --generations.")
            if not self.scheduler:
                runs = settings.runs * len(settings.arms)
                check_memory(setup, min(self.threads or default_threads(), runs))
                for arm in {type(arm): i for i, arm in enumerate(settings.arms)}.values():
                    Experiment(setup, 1, Batch(arm, range(1))).warm_up()
            return self._study(lambda: Writer(path, setup, batched=True), None)
        return self._drive(sessions.start(setup, path, self.threads, self.controls))

    def resume(self, path: Path, limits: Limits) -> Outcome:
        with Record(path) as record:
            record.setup.footprint(record.settings.arms[0])  # which refuses a logged one
        plan = sessions.new_plan(path, limits)
        with Record(path) as record:
            batched = record.meta("batched")
            if not (plan or batched) and (ending := sessions.stored_ending(record)):
                return Outcome(path, ending)  # and the file stays as it is
        if batched and limits.seconds:
            raise UserError("A study in batches has no time limit. Ctrl-C stops it safely.")
        if batched:
            return self._study(lambda: Writer(path), plan)
        if self.scheduler:
            raise UserError(f"{path} is not a study in batches, so it cannot move to a cluster.")
        return self._drive(sessions.resume(path, plan, self.threads, self.controls))

    def replay(self, original: Record, path: Path | None = None) -> Outcome:
        """Run again from the seed and the recorded commands, and check every generation."""
        script, last = original.script(), original.snapshot().generation
        for generation, command, _ in script:
            if isinstance(command, Restart):
                raise UserError(
                    f"{original.path} cannot be replayed. After generation {generation}, {command}."
                )
        driver, recorder = sessions.start(original.setup, path, self.threads, self.controls)
        driver.receivers += [Verifier(original), _Watcher(driver, self.watch, last)]
        with driver:
            whole = driver.run(script, until=last) != INTERRUPTED
        ending = f"the same history as {original.path}" if whole else INTERRUPTED
        return Outcome(recorder.writer.path, ending)

    def _drive(self, session: sessions.Session) -> Outcome:
        driver, recorder = session
        driver.receivers.append(_Watcher(driver, self.watch))
        with driver:
            ending = driver.run()
            recorder.save()
            return Outcome(recorder.writer.source(), ending)

    def _study(self, open_writer: Callable[[], Writer], plan: Extend | None) -> Outcome:
        with (
            workers(self.scheduler, self.threads) as (pool, capacity),
            closing(open_writer()) as writer,
        ):
            if plan:  # no populations were kept, so longer runs start again from their seeds
                if plan.evaluations != writer.record.plan().evaluations:
                    writer.execute("UPDATE batches SET generations = 0")
                writer.add({"commands": [(None, writer.record.last, as_json(plan))]})
            study = Study(writer)
            for _ in study.run(pool, capacity, self.controls):
                self.watch(Progress(study.done, study.total, "runs", study.setup))
            complete = study.done == study.total
            return Outcome(writer.source(), "every batch is done" if complete else INTERRUPTED)
