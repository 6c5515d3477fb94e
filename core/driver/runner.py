"""Run, resume or replay an experiment to its end, without the monitor.

The command line and the Python interface both work through a `Runner`. It takes an experiment in
one of two ways. Usually all runs advance together under one driver. An experiment that is too large
for memory, or that goes to a cluster, becomes a study in batches. A *batch* is some runs of one
arm, which a worker takes from the first generation to the last.

The *plan* is the set of limits at which an experiment ends, and has the type `Extend`. A *session*
is a driver together with the recorder that writes its record.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mwm.core.driver import sessions
from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import Receiver
from mwm.core.driver.plans import INTERRUPTED
from mwm.core.driver.recording import Verifier
from mwm.core.driver.sessions import Limits, Session
from mwm.core.driver.study import Study, check_memory
from mwm.core.driver.workers import open_workers
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Extend, Restart
from mwm.core.experiment.experiment import Batch, Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import Snapshot
from mwm.core.files import refuse_existing
from mwm.core.limits import default_threads, free_memory
from mwm.core.model.leaders import best_arm
from mwm.core.model.lookup import best_model
from mwm.core.model.model import Model
from mwm.core.record.format import MEMORY
from mwm.core.record.reader import Image, Record
from mwm.core.record.writer import Writer, fresh_path

# An experiment that needs more bytes than this, or than half of the free memory, runs in batches.
IN_MEMORY = 400_000_000
SECONDS_UNIT = "s"
# A budget sets the last generation too, so the two shares rise together. The progress is counted in
# evaluations unless the share of the generations is ahead by more than this factor.
GENERATIONS_LEAD = 1.1


@dataclass(frozen=True)
class Progress:
    """An experiment has got `done` out of `total`, counted in `unit`.

    A study in batches counts its finished runs, and has no snapshot.
    """

    done: float
    total: float
    unit: str
    setup: Setup = field(repr=False)
    snapshot: Snapshot | None = field(default=None, repr=False)

    def best(self, arm: str | None = None) -> Model | None:
        """Return the best program so far, of the named arm or else of all arms."""
        if self.snapshot is None:
            return None
        return best_model(self.setup, best_arm(self.setup, self.snapshot, arm))


def measure_progress(plan: Extend, setup: Setup, snapshot: Snapshot) -> Progress:
    """Measure a generation against that limit of the plan which is likely to end the experiment."""
    generations_share = snapshot.generation / plan.generations
    if plan.seconds == 0:  # Only the stated models are fitted, which takes one generation.
        return Progress(snapshot.generation, snapshot.generation, "generations", setup, snapshot)
    if plan.seconds is not None:
        if snapshot.seconds / plan.seconds > generations_share:
            seconds = min(snapshot.seconds, plan.seconds)
            return Progress(seconds, plan.seconds, SECONDS_UNIT, setup, snapshot)
    elif plan.evaluations:
        spent = snapshot.least_spent  # a run's evaluations, in the arm that is furthest behind
        if generations_share <= GENERATIONS_LEAD * spent / plan.evaluations:
            evaluations = min(spent, plan.evaluations)
            return Progress(evaluations, plan.evaluations, "evaluations a run", setup, snapshot)
    return Progress(snapshot.generation, plan.generations, "generations", setup, snapshot)


class Outcome(NamedTuple):
    """An outcome says where an experiment's record is, and why the experiment stopped."""

    record: Path | Image  # An image is a copy of a record that has no file.
    ending: str


@dataclass
class Runner:
    """A runner takes experiments to their end, and calls back as they advance."""

    threads: int | None = None
    scheduler: str | None = None  # the address of a Dask cluster
    # This is called after each generation, or in a study a few times a second.
    watch: Callable[[Progress], None] = lambda progress: None
    # Stopping these saves and returns after the current generation.
    controls: Controls = field(default_factory=Controls)
    # This is called with the record once the stated models are fitted, if a search is to follow.
    on_models_fitted: Callable[[Record], None] = lambda record: None

    def start(self, setup: Setup, path: Path | None = None) -> Outcome:
        """Run a new experiment into a new record."""
        path = path or fresh_path(setup.settings.name)
        if path is not MEMORY:
            refuse_existing(path)
        if self.scheduler or _needs_batches(setup):
            self._prepare_batches(setup)
            return self._run_study(lambda: Writer(path, setup, batched=True))
        return self._run_session(sessions.start(setup, path, self.threads, self.controls))

    def resume(self, path: Path, limits: Limits) -> Outcome:
        """Go on with a recorded experiment, to its planned end or to new limits."""
        with Record(path) as record:
            # This is called only to refuse a logged record, whose arm has no search to run.
            record.setup.footprint(record.settings.arms[0])
        plan = sessions.new_plan(path, limits)
        with Record(path) as record:
            batched = record.meta("batched")
            if not plan and not batched:
                ending = sessions.stored_ending(record)
                if ending:
                    return Outcome(path, ending)  # The file stays as it is.
        if batched:
            if limits.seconds is not None:
                raise UserError("A study in batches has no time limit. Ctrl-C stops it safely.")
            return self._run_study(lambda: Writer(path), plan)
        if self.scheduler:
            raise UserError(f"{path} is not a study in batches, so it cannot move to a cluster.")
        return self._run_session(sessions.resume(path, plan, self.threads, self.controls))

    def replay(self, original: Record, path: Path | None = None) -> Outcome:
        """Run again from the seed and the recorded commands, and check every generation."""
        script = original.script()
        last_generation = original.snapshot().generation
        for event in script:
            if isinstance(event.command, Restart):
                raise UserError(
                    f"{original.path} cannot be replayed. "
                    f"After generation {event.generation}, {event.command}."
                )
        session = sessions.start(original.setup, path, self.threads, self.controls)
        with session.driver as driver:
            driver.receivers += [Verifier(original), _Watcher(self, session, last_generation)]
            ending = driver.run(script, until=last_generation)
        if ending != INTERRUPTED:
            ending = f"the same history as {original.path}"
        return Outcome(session.recorder.writer.path, ending)

    def _run_session(self, session: Session) -> Outcome:
        with session.driver as driver:
            driver.receivers.append(_Watcher(self, session))
            ending = driver.run()
            # A record in memory is copied before the driver closes it, so it must be whole now.
            session.recorder.save()
            return Outcome(session.recorder.writer.source(), ending)

    def _prepare_batches(self, setup: Setup) -> None:
        """Refuse what batches cannot do. If they are to run here, get their kernels ready."""
        settings = setup.settings
        if self.scheduler and settings.seconds is not None:
            raise UserError("A cluster cannot keep a time limit. Give --generations instead.")
        have_fixed_costs = all(arm.spending for arm in settings.arms)  # in evaluations a generation
        if settings.evaluations and not have_fixed_costs:
            raise UserError("A fit in batches cannot count evaluations. Give --generations.")
        if self.scheduler:
            return
        total_runs = settings.runs * len(settings.arms)
        check_memory(setup, workers=min(self.threads or default_threads(), total_runs))
        arm_of_algorithm = {arm.algorithm: index for index, arm in enumerate(settings.arms)}
        for index in arm_of_algorithm.values():
            Experiment(setup, threads=1, batch=Batch(index, runs=range(1))).warm_up()

    def _run_study(self, open_writer: Callable[[], Writer], plan: Extend | None = None) -> Outcome:
        """Run a study's unfinished batches. No record is opened unless the workers are there."""
        with (
            open_workers(self.scheduler, self.threads) as workers,
            closing(open_writer()) as writer,
        ):
            study = Study(writer, plan)
            for runs_done in study.run(workers, self.controls):
                self.watch(Progress(runs_done, study.total_runs, "runs", study.setup))
            ending = "every batch is done" if study.is_complete else INTERRUPTED
            return Outcome(writer.source(), ending)


def _needs_batches(setup: Setup) -> bool:
    """Tell whether an experiment is large enough to run in batches, and is able to."""
    has_time_limit = setup.settings.seconds is not None
    return setup.memory() > min(IN_MEMORY, free_memory() / 2) and not has_time_limit


@dataclass
class _Watcher(Receiver):
    """A watcher calls a runner's callbacks after each generation."""

    runner: Runner
    session: Session
    last_generation: int | None = None  # In a replay, this takes the place of the plan.

    def generation(self, snapshot: Snapshot) -> None:
        driver = self.session.driver
        setup = driver.experiment.setup
        plan = driver.plan
        if self.last_generation:
            plan = Extend(self.last_generation, seconds=None)
        self.runner.watch(measure_progress(plan, setup, snapshot))
        if snapshot.generation == 1 and setup.settings.problem.model and self._search_follows():
            # Compiling the search may take long, so the fitted models are committed before it.
            self.session.recorder.flush()
            self.runner.on_models_fitted(self.session.record)

    def _search_follows(self) -> bool:
        """Tell whether the first generation will have a second."""
        if self.last_generation:
            return self.last_generation > 1
        return self.session.driver.ending is None
