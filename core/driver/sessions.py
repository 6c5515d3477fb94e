"""A driver together with the record that it fills: for a new experiment, or to go on with one."""

from pathlib import Path
from typing import NamedTuple

from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import Driver, check_plan, ending_of
from mwm.core.driver.recording import Recorder, Verifier
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Event, Extend, Fork, Restart
from mwm.core.experiment.experiment import Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.record import checkpoint
from mwm.core.record.reader import Record
from mwm.core.record.writer import Writer, fresh_path
from mwm.core.search.algorithms import search_of
from mwm.core.settings.schema import generations_for


class Session(NamedTuple):
    driver: Driver
    recorder: Recorder

    @property
    def record(self) -> Record:
        return self.recorder.writer.record


def _session(writer: Writer, experiment: Experiment, controls: Controls | None) -> Session:
    recorder = Recorder(writer, experiment)
    return Session(Driver(experiment, recorder, controls=controls), recorder)


def start(
    setup: Setup,
    path: Path | None = None,
    threads: int | None = None,
    controls: Controls | None = None,
) -> Session:
    experiment = Experiment(setup, threads)
    experiment.warm_up()
    return _session(Writer(path or fresh_path(setup.settings.name), setup), experiment, controls)


class Limits(NamedTuple):
    """What `resume` was given. Each is a total."""

    generations: int | None = None
    seconds: float | None = None
    evaluations: int | None = None


def new_plan(path: Path, limits: Limits) -> Extend | None:
    """The end that `resume` was given, if any. As for a preset, counting lifts the other limits."""
    if limits == Limits():
        return None
    generations, seconds, budget = limits
    with Record(path) as record:
        earlier, last, settings = record.plan(), record.last, record.settings
        batched = record.meta("batched")
        spent = max(arm.spent for arm in record.snapshot().arms) if last and budget else 0
    check_plan(
        plan := Extend(earlier.generations if generations is None else generations, seconds, budget)
    )
    if budget and budget == earlier.evaluations and not generations:
        generations = earlier.generations
    elif budget and budget < spent:
        raise UserError(
            f"A run of {path} has had {spent:,} evaluations. --evaluations is the total."
        )
    elif budget and not generations:  # an arm that has rested has yet to spend its share
        generations = generations_for(settings.arms, budget) + (0 if batched else last)
    plan = Extend(
        generations or plan.generations,
        seconds and seconds * (1 + (settings.folds or 0)),
        budget or (None if generations else earlier.evaluations),
    )
    if plan.generations < last:
        raise UserError(f"{path} is at generation {last} already. --generations is the total.")
    return None if plan == earlier else plan


def stored_ending(record: Record) -> str | None:
    """Why a record has nothing left to do, if that can be told without its searches' state."""
    if not record.last or any(event.generation == record.last for event in record.events()):
        return None
    snapshot, moving = record.snapshot(), record.settings.problem.period
    plan, arms = record.plan(), snapshot.arms
    stopped = [
        not moving and search_of(arm.settings).stops_when_solved and arm.figures["solved"].all()
        for arm in arms
    ]
    spent = all(
        done or arm.settings.has_spent(arm.figures, plan.evaluations)
        for done, arm in zip(stopped, arms, strict=True)
    )
    return ending_of(plan, snapshot.generation, snapshot.seconds, all(stopped), spent)


def _caught_up(writer: Writer, threads: int | None, controls: Controls | None) -> Session:
    """From the last checkpoint, the generations recorded after it are worked out again."""
    record = writer.record
    experiment, applied = checkpoint.load(record, threads)
    experiment.warm_up()
    driver, recorder = session = _session(writer, experiment, controls)
    recorder.unsaved = experiment.progress.generation < record.last
    checking, driver.history = Driver(experiment, Verifier(record, experiment)), record.commands()
    checking.history = driver.history[:applied]
    checking.run(driver.history[applied:], record.last)
    driver.plan, experiment.catching_up = record.plan(), False
    if not record.last:
        for arm in experiment.arms:
            arm.lost = ""  # it has no results yet, so only a seed is lost
        return session
    driver.snapshot = stored = record.snapshot()
    recorder.earlier = dict(enumerate(stored.arms))
    progress = experiment.progress
    progress.seconds, progress.evaluations = stored.seconds, stored.evaluations
    results = {arm.settings.name: arm for arm in stored.arms}
    for _, command, _ in record.commands():
        if isinstance(command, Fork):  # one that has yet to advance has its source's results
            results.setdefault(command.name, results[command.arm])
    for arm in [arm for arm in experiment.arms if arm.lost]:
        name = arm.state.settings.name
        experiment.restart(arm.index, results[name])
        recorder.command(Event(stored.generation, Restart(name, arm.lost)))
    recorder.save()
    return session


def resume(
    path: Path,
    plan: Extend | None = None,
    threads: int | None = None,
    controls: Controls | None = None,
) -> Session:
    with Record(path) as record:
        if record.meta("batched"):
            raise UserError(f"{path} is a study in batches. Resume it with --headless.")
    writer = Writer(path)
    try:
        session = _caught_up(writer, threads, controls)
        if plan:
            session.driver.apply(plan)
    except BaseException:
        writer.close()
        raise
    return session
