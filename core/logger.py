"""Let a user's own loop write a record, so that any engine can be watched and compared.

The user's engine does the searching, and tells a `Logger` about each generation of each run. The
record has a single arm, whose algorithm is `logged`.

Such an engine often finishes one run before it starts the next, while a record is arranged by
generation. So the logger keeps every run's figures, and writes a generation again whenever another
run reaches it.
"""

import atexit
import logging
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec import structs

from mwm.core.arrays import Array, Floats
from mwm.core.driver.recording import COMMIT_SECONDS
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, summarise
from mwm.core.formula.expression import encode, to_program
from mwm.core.formula.parser import parse
from mwm.core.machine.evaluator import score
from mwm.core.problems.problem import Problem
from mwm.core.record.format import Rows, arm_rows
from mwm.core.record.writer import Writer
from mwm.core.search.results import FIGURES, Candidate
from mwm.core.settings.load import load

ARM_INDEX = 0
# Another engine's programs are plain formulas, which is what a γ of 1 gives.
GAMMA = 1.0
# As in every other log, a run has improved only if its error fell by more than this.
LEAST_IMPROVEMENT = 1e-9
# The user is warned if a logged error differs from the formula's own by more than both of these.
# The first is a share of the error, and the second a share of the size of the targets.
RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-9
# Evaluations are counted in 64-bit integers.
EVALUATIONS_LIMIT = 2**62

_log = logging.getLogger(__name__)


def problem(target: str | None = None, **settings: Any) -> Problem:
    """Return a named target's problem, or with `data` that of a table's column.

    Points that are drawn at random follow from `seed`.
    """
    setup = _prepare_setup(target, settings)
    return setup.problem(setup.settings.arms[0])


def _prepare_setup(target: str | None, settings: dict[str, Any]) -> Setup:
    """Set up a logged arm with the loss and the test rows that a linear arm would have."""
    if settings.get("seed") is None and not settings.get("data"):
        raise UserError("Give the seed of the records to compare with, since it draws the points.")
    overrides = dict(settings)
    if target:
        overrides["target"] = target
    return Setup.prepare(load(None, overrides, arm={"algorithm": "logged"}))


class _Population(NamedTuple):
    """This is what the user reports of one run in one generation."""

    errors: Floats
    lengths: Floats
    evaluations: int


def _read_population(
    errors: Iterable[float], lengths: Iterable[int], evaluations: int | None
) -> _Population:
    """Check what the user reports, and return it as arrays. An error of NaN becomes infinite."""
    try:
        error_array = np.array(list(errors), float).ravel()
        length_array = np.array(list(lengths), float).ravel()
    except (TypeError, ValueError):
        raise UserError("The errors and the lengths must be lists of numbers.") from None
    if evaluations is None:
        evaluations = len(error_array)
    is_valid = (
        len(error_array) > 0
        and len(error_array) == len(length_array)
        and np.isfinite(length_array).all()
        and 0 <= evaluations < EVALUATIONS_LIMIT
    )
    if not is_valid:
        raise UserError("Give an error and a length for each individual, and no negative count.")
    error_array[np.isnan(error_array)] = np.inf
    return _Population(error_array, length_array, int(evaluations))


class _Entry(NamedTuple):
    """This is what the logger keeps of one run in one generation."""

    figures: bytes  # a row of FIGURES
    champion: bytes  # the genome of the run's best formula so far


class _Champion(NamedTuple):
    """This is a run's best formula, and whether that formula solves the problem."""

    genome: bytes
    solved: bool


@dataclass
class _Run:
    """A run has an entry for each generation that it has reached."""

    entries: list[_Entry] = field(default_factory=list)

    @property
    def generations(self) -> int:
        return len(self.entries)

    def entry_at(self, generation: int) -> _Entry:
        """Return a generation's entry. A run that has ended repeats its last one."""
        return self.entries[min(generation, self.generations) - 1]

    def copy_newest_figures(self) -> Array:
        """Return a copy of its newest row of FIGURES, or zeros before its first generation."""
        if not self.entries:
            return np.zeros((), FIGURES)
        newest = self.entry_at(self.generations)
        return np.frombuffer(newest.figures, FIGURES).reshape(()).copy()


class Logger:
    """A logger writes one arm, on the problem that `problem` gives for the same arguments."""

    def __init__(
        self, path: str | Path, target: str | None = None, arm: str = "logged", **settings: Any
    ) -> None:
        setup = _prepare_setup(target, {"name": Path(path).stem, "logged.name": arm} | settings)
        self.settings = setup.settings
        (self.arm,) = setup.settings.arms
        self.problem = setup.problem(self.arm)
        self._writer: Writer | None = Writer(Path(path), setup)  # None once it is closed
        self._writer.set_meta("logged", True)
        self._runs: list[_Run] = []
        # For each generation, this has the number of runs that it was last written with.
        self._runs_written: dict[int, int] = {}
        # For each generation, this has the shares of runs that improved, added up until then.
        self._improvements: dict[int, float] = {0: 0.0}
        self._start_time = time.monotonic()
        self._commit_time = -math.inf
        self._has_warned = False
        atexit.register(self._close_at_exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        self.close(complete=error is None)

    def add(
        self,
        run: int,
        errors: Iterable[float],
        lengths: Iterable[int],
        best: object,
        evaluations: int | None = None,
    ) -> None:
        """Log a run's next generation: its population's errors and lengths, and its best formula.

        Runs count from 1. `evaluations` are this generation's, by default one for each error.
        """
        writer = self._writer
        if writer is None:
            raise UserError("The logger is closed.")
        next_run = len(self._runs) + 1
        if run not in range(1, next_run + 1):
            raise UserError(f"Runs count from 1, so the next is {next_run}, not {run!r}.")
        population = _read_population(errors, lengths, evaluations)

        run_index = int(run) - 1
        is_new_run = run == next_run
        history = _Run() if is_new_run else self._runs[run_index]
        # This can refuse the formula, so a new run is kept only afterwards.
        history.entries.append(self._next_entry(writer, run_index, history, population, best))
        if is_new_run:
            self._runs.append(history)

        self._write_generation(writer, history.generations, least_runs=int(run))
        if time.monotonic() > self._commit_time + COMMIT_SECONDS:
            self._commit(writer, patiently=False)

    def close(self, complete: bool = True) -> None:
        """Save and close the record.

        If it is `complete`, every run counts in every generation. Otherwise the last run was cut
        short, and counts only in the generations that it has reached.
        """
        writer = self._writer
        if writer is None:
            return
        self._writer = None
        atexit.unregister(self._close_at_exit)
        least_runs = len(self._runs) if complete else 0
        try:
            for generation in sorted(self._runs_written):
                self._write_generation(writer, generation, least_runs)
            if self._runs:
                self._commit(writer, patiently=True)
        finally:
            writer.close()

    def _close_at_exit(self) -> None:
        self.close(complete=False)

    def _next_entry(
        self, writer: Writer, run_index: int, history: _Run, population: _Population, best: object
    ) -> _Entry:
        """Work out a run's next entry. If the run has a new champion, write that to the record."""
        is_first = history.generations == 0
        least_error = float(population.errors.min())
        figures = history.copy_newest_figures()
        figures["evaluations"] += population.evaluations
        figures["gamma"] = GAMMA
        figures["median"] = np.median(population.errors)
        figures["mean_length"] = population.lengths.mean()
        figures["improved"] = not is_first and least_error < figures["best"] - LEAST_IMPROVEMENT
        if not is_first and least_error >= figures["best"]:
            return _Entry(figures.tobytes(), history.entry_at(history.generations).champion)

        champion = self._read_champion(str(best), least_error)
        figures["best"] = least_error
        figures["best_length"] = population.lengths[population.errors.argmin()]
        figures["solved"] = champion.solved
        # `solved_after` is the evaluations that it took to solve the run, and 0 while unsolved.
        if not champion.solved:
            figures["solved_after"] = 0
        elif not figures["solved_after"]:
            figures["solved_after"] = figures["evaluations"]
        generation = history.generations + 1
        writer.add({"champions": [(ARM_INDEX, run_index, generation, champion.genome)]})
        return _Entry(figures.tobytes(), champion.genome)

    def _read_champion(self, text: str, logged_error: float) -> _Champion:
        """Parse and score a run's best formula, and warn once if its error is not as logged."""
        problem = self.problem
        graph = parse(text, problem.variables)
        predictions = to_program(graph, problem.variables).predict(problem.inputs)
        (error,), (solved,) = score(predictions[np.newaxis], problem.goal)
        agrees = math.isclose(
            error,
            logged_error,
            rel_tol=RELATIVE_TOLERANCE,
            abs_tol=ABSOLUTE_TOLERANCE * problem.unit,  # the size of the targets
        )
        if not agrees and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "The least error was logged as %g, but the best formula's %s is %g. Do the loss, "
                "the seed and the protection of division agree?",
                logged_error,
                problem.measure.title,
                error,
            )
        return _Champion(encode(graph), bool(solved))

    def _write_generation(self, writer: Writer, generation: int, least_runs: int) -> None:
        """Write a generation with the first `least_runs` runs, or more if it had more before."""
        run_count = max(self._runs_written.get(generation, 0), least_runs)
        self._runs_written[generation] = run_count
        arm = self._snapshot(generation, self._runs[:run_count])
        self._improvements[generation] = float(arm.summary["improvements"])

        rows: Rows = {}
        arm_rows(rows, generation, arm, before=None)
        if generation > 1:
            del rows["arms"]  # The arm's settings never change, so they are stored only once.
        rows["summaries"] = [(ARM_INDEX, generation, arm.summary.tobytes())]
        seconds = time.monotonic() - self._start_time
        rows["generations"] = [(generation, seconds, int(arm.summary["evaluations"]))]
        writer.add(rows)

    def _snapshot(self, generation: int, runs: list[_Run]) -> ArmSnapshot:
        """Gather the entries of some runs in one generation into a snapshot of the arm."""
        entries = [run.entry_at(generation) for run in runs]
        figures = np.frombuffer(bytearray().join(entry.figures for entry in entries), FIGURES)
        # A run that has ended repeats its last figures, but does not improve again.
        figures["improved"] &= [run.generations >= generation for run in runs]
        best_run = int(figures["best"].argmin())
        best = Candidate(
            genome=entries[best_run].champion,
            gamma=GAMMA,
            error=float(figures["best"][best_run]),
            run=best_run,
            size=int(figures["best_length"][best_run]),
        )
        return ArmSnapshot(
            index=ARM_INDEX,
            settings=self.arm,
            steered=False,
            figures=figures,
            summary=summarise(generation, figures, self._improvements[generation - 1]),
            champions=(),  # Each was written when it was found.
            umda=None,
            best=best,
            front=(),
        )

    def _commit(self, writer: Writer, patiently: bool) -> None:
        """Commit the record, with settings that state the runs and generations logged so far."""
        settings = structs.replace(
            self.settings, runs=len(self._runs), generations=len(self._runs_written)
        )
        writer.set_meta("settings", settings)
        writer.commit(patiently)
        self._commit_time = time.monotonic()
