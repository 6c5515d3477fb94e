"""Open a session, for a new experiment or for one that goes on from its record.

A session is a driver together with the recorder that writes its record. To resume, a session loads
the record's checkpoint, which may be older than the last recorded generation. It works out the
generations in between again, and checks them against the record.

The *plan* is the set of limits at which an experiment ends, and has the type `Extend`. Its *budget*
is the most evaluations that a run may have. A fit that cannot repeat its recorded generations is
*lost*, and a new search takes over from its stored front.
"""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import Driver
from mwm.core.driver.plans import check_plan, ending_of
from mwm.core.driver.recording import Recorder, Verifier
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Event, Extend, Fork, Restart, Seed
from mwm.core.experiment.experiment import Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record import checkpoint
from mwm.core.record.reader import Record
from mwm.core.record.writer import Writer, fresh_path
from mwm.core.search.algorithms import search_of
from mwm.core.settings.schema import generations_for, seconds_with_folds


class Session(NamedTuple):
    """A session is a driver, and the recorder that is its first receiver."""

    driver: Driver
    recorder: Recorder

    @property
    def record(self) -> Record:
        """Return the record, with all that has been written, even if it is not yet committed."""
        return self.recorder.writer.record


class Limits(NamedTuple):
    """These are the limits that the user gave to `resume`. Each is a total, and not an addition."""

    generations: int | None = None
    seconds: float | None = None
    evaluations: int | None = None


def start(
    setup: Setup,
    path: Path | None = None,
    threads: int | None = None,
    controls: Controls | None = None,
) -> Session:
    """Open a session for a new experiment, before its first generation."""
    experiment = Experiment(setup, threads)
    experiment.warm_up()  # This comes first, so that a user who quits now leaves no empty record.
    writer = Writer(path or fresh_path(setup.settings.name), setup)
    return _new_session(writer, experiment, controls)


def resume(
    path: Path,
    plan: Extend | None = None,
    threads: int | None = None,
    controls: Controls | None = None,
) -> Session:
    """Open a session at a record's last generation, under a new plan if one is given."""
    with Record(path) as record:
        if record.meta("batched"):
            raise UserError(f"{path} is a study in batches. Resume it with --headless.")
    writer = Writer(path)
    try:
        session = _restore(writer, threads, controls)
        if plan:
            session.driver.apply(plan)
    except BaseException:
        writer.close()
        raise
    return session


def new_plan(path: Path, limits: Limits) -> Extend | None:
    """Return the plan that new limits give a record, or None if its plan stays the same.

    As for a preset, a number of generations or of evaluations lifts the other limits.
    """
    if limits == Limits():
        return None
    with Record(path) as record:
        settings = record.settings
        old_plan = record.plan()
        generations = old_plan.generations if limits.generations is None else limits.generations
        check_plan(Extend(generations, limits.seconds, limits.evaluations), settings)

        budget = limits.evaluations
        keeps_budget_and_end = budget == old_plan.evaluations and limits.generations is None
        if budget and not keeps_budget_and_end:
            _refuse_spent_budget(record, budget)
            if limits.generations is None:
                generations = _last_generation_for(record, budget)
        if budget is None and limits.generations is None:
            budget = old_plan.evaluations
        if generations < record.last:
            raise UserError(
                f"{path} is at generation {record.last} already. --generations is the total."
            )
    seconds = limits.seconds
    if seconds is not None:
        seconds = seconds_with_folds(seconds, settings.folds)
    plan = Extend(generations, seconds, budget)
    return None if plan == old_plan else plan


def _refuse_spent_budget(record: Record, budget: int) -> None:
    """Raise a UserError if a run has had more evaluations already than the budget allows."""
    if not record.last:
        return
    most_evaluations = max(arm.spent for arm in record.snapshot().arms)
    if budget < most_evaluations:
        raise UserError(
            f"A run of {record.path} has had {most_evaluations:,} evaluations. "
            "--evaluations is the total."
        )


def _last_generation_for(record: Record, budget: int) -> int:
    """Return a generation by which every arm of a record will have spent the budget."""
    generations = generations_for(record.settings.arms, budget)
    if record.meta("batched"):  # Its runs start again from their seeds.
        return generations
    # An arm that had used up an earlier budget spent nothing in the generations that followed. So
    # the number of the last generation does not say how much is left to spend.
    return record.last + generations


def stored_ending(record: Record) -> str | None:
    """Return why a record has nothing left to do, if that shows without loading its checkpoint."""
    if not record.last:
        return None
    if any(event.generation == record.last for event in record.events()):
        return None  # A command after the last generation may have given it more to do.
    snapshot = record.snapshot()
    plan = record.plan()
    unsolved = [arm for arm in snapshot.arms if not _has_stopped_as_solved(record, arm)]
    spent = all(arm.settings.has_spent(arm.figures, plan.evaluations) for arm in unsolved)
    return ending_of(plan, snapshot.generation, snapshot.seconds, solved=not unsolved, spent=spent)


def _has_stopped_as_solved(record: Record, arm: ArmSnapshot) -> bool:
    """Tell whether all of an arm's runs are solved for good, in a search that then stops."""
    target_moves = record.settings.problem.period is not None
    if target_moves or not search_of(arm.settings).stops_when_solved:
        return False
    return bool(arm.figures["solved"].all())


def _new_session(writer: Writer, experiment: Experiment, controls: Controls | None) -> Session:
    recorder = Recorder(writer, experiment)
    return Session(Driver(experiment, recorder, controls=controls), recorder)


def _restore(writer: Writer, threads: int | None, controls: Controls | None) -> Session:
    """Load a record's checkpoint, and bring the experiment to the last recorded generation."""
    record = writer.record
    experiment, commands_applied = checkpoint.load(record, threads)
    experiment.warm_up()
    session = _new_session(writer, experiment, controls)
    session.recorder.checkpoint_is_stale = experiment.progress.generation < record.last
    _repeat_recorded_generations(record, experiment, commands_applied)
    session.driver.history = record.commands()
    session.driver.plan = record.plan()
    if not record.last:
        for arm in experiment.arms:
            arm.lost = ""  # It has no results yet, so it has lost nothing but a seed program.
        return session

    stored = record.snapshot()
    session.driver.snapshot = stored
    session.recorder.previous = dict(enumerate(stored.arms))
    experiment.progress.seconds = stored.seconds
    experiment.progress.evaluations = stored.evaluations
    _restart_lost_arms(session, stored)
    session.recorder.save()
    return session


def _repeat_recorded_generations(
    record: Record, experiment: Experiment, commands_applied: int
) -> None:
    """Run and verify the generations that were recorded after the experiment's checkpoint."""
    commands = record.commands()
    driver = Driver(experiment, Verifier(record, experiment))
    driver.history = commands[:commands_applied]
    driver.run(commands[commands_applied:], until=record.last)
    experiment.catching_up = False


def _restart_lost_arms(session: Session, stored: Snapshot) -> None:
    """Give each arm that could not repeat its history a new search, and note that in the record."""
    results = {arm.settings.name: arm for arm in stored.arms}
    for event in session.record.commands():
        if isinstance(event.command, Fork):
            # A fork that has yet to advance has the results of its source.
            results.setdefault(event.command.name, results[event.command.arm])
    experiment = session.driver.experiment
    lost_arms = [arm for arm in experiment.arms if arm.lost]
    for arm in lost_arms:
        name = arm.state.settings.name
        experiment.restart(arm.index, results[name])
        session.recorder.command(Event(stored.generation, Restart(name, reason=arm.lost)))
        for seed in _seeds_after(session.record, name, stored.generation):
            with suppress(UserError):  # The new search may refuse what the recorded one accepted.
                experiment.apply(seed)


def _seeds_after(record: Record, arm_name: str, generation: int) -> list[Seed]:
    """Return the formulas that were typed into an arm after a generation, which its front lacks."""
    commands = [event.command for event in record.commands() if event.generation == generation]
    return [seed for seed in commands if isinstance(seed, Seed) and seed.arm == arm_name]
