"""A record that a user's own loop writes, so that any engine can be watched and compared."""

import atexit
import logging
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import structs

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

_log = logging.getLogger(__name__)


def _setup(target: str | None, settings: dict[str, Any]) -> Setup:
    """Under the loss that linear and Cartesian arms have, and with the same test rows."""
    if settings.get("seed") is None and not settings.get("data"):
        raise UserError("Give the seed of the records to compare with, since it draws the points.")
    given = settings | ({"target": target} if target else {})
    return Setup.prepare(load(None, given, arm={"algorithm": "logged"}))


def problem(target: str | None = None, **settings: Any) -> Problem:
    """A named target, or with `data` a table's column. Random points follow from `seed`."""
    setup = _setup(target, settings)
    return setup.problem(setup.settings.arms[0])


@dataclass
class _Run:
    figures: list[bytes] = field(default_factory=list)  # for each generation
    champions: list[bytes] = field(default_factory=list)

    def at(self, generation: int) -> int:
        """A run that has ended keeps its last figures, as a solved one does."""
        return min(generation, len(self.figures)) - 1


class Logger:
    """One arm on the problem that `problem` gives for the same arguments."""

    def __init__(
        self, path: str | Path, target: str | None = None, arm: str = "logged", **settings: Any
    ) -> None:
        setup = _setup(target, {"name": Path(path).stem, "logged.name": arm} | settings)
        self.settings, (self.arm,) = setup.settings, setup.settings.arms
        self.problem = setup.problem(self.arm)
        self._writer: Writer | None = Writer(Path(path), setup)
        self._writer.set_meta("logged", True)
        self._runs: list[_Run] = []
        self._present: list[int] = []  # for each generation, how many runs it has so far
        self._improvements = [0.0]
        self._started, self._committed, self._doubted = time.monotonic(), -math.inf, False
        atexit.register(self._close_at_exit)

    def _close_at_exit(self) -> None:
        self.close(complete=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.close(complete=error is None)

    def _champion(self, best: object, error: float) -> tuple[bytes, bool]:
        """Its genome, and whether it is solved."""
        graph, problem = parse(str(best), self.problem.variables), self.problem
        predictions = to_program(graph, problem.variables).predict(problem.inputs)
        (own,), (solved,) = score(predictions[None], problem.goal)
        if not (
            self._doubted or math.isclose(own, error, rel_tol=1e-4, abs_tol=1e-9 * problem.unit)
        ):
            self._doubted = True
            _log.warning(
                "The least error was logged as %g, but the best formula's %s is %g. Do the loss, "
                "the seed and the protection of division agree?", error, problem.measure.title, own,
            )  # fmt: skip
        return encode(graph), bool(solved)

    def add(
        self,
        run: int,
        errors: Iterable[float],
        lengths: Iterable[int],
        best: object,
        evaluations: int | None = None,
    ) -> None:
        """A run's next generation: its population's errors and lengths, and the best one's formula.

        Runs count from 1. `evaluations` are this generation's, by default one for each error.
        """
        if self._writer is None:
            raise UserError("The logger is closed.")
        if run not in range(1, len(self._runs) + 2):
            raise UserError(
                f"Runs count from 1, so the next is {len(self._runs) + 1}, not {run!r}."
            )
        try:
            values, sizes = (np.ravel(np.array(list(each), float)) for each in (errors, lengths))
        except (TypeError, ValueError):
            raise UserError("The errors and the lengths must be lists of numbers.") from None
        spent = len(values) if evaluations is None else evaluations
        if (
            not len(values)
            or len(values) != len(sizes)
            or not np.isfinite(sizes).all()
            or not 0 <= spent < 2**62
        ):
            raise UserError(
                "Give an error and a length for each individual, and no negative count."
            )
        values[np.isnan(values)] = np.inf
        own = self._runs[int(run) - 1] if run <= len(self._runs) else _Run()
        now = np.frombuffer(
            own.figures[-1] if own.figures else bytes(FIGURES.itemsize), FIGURES
        ).copy()[0]
        now["evaluations"] += int(spent)
        now["gamma"], now["median"], now["mean_length"] = 1.0, np.median(values), sizes.mean()
        now["improved"] = bool(own.figures) and values.min() < now["best"] - 1e-9
        if not own.figures or values.min() < now["best"]:
            genome, now["solved"] = self._champion(best, float(values.min()))
            now["best"], now["best_length"] = values.min(), sizes[values.argmin()]
            now["solved_after"] = (now["solved_after"] or now["evaluations"]) * now["solved"]
            self._writer.add({"champions": [(0, int(run) - 1, len(own.figures) + 1, genome)]})
        else:
            genome = own.champions[-1]
        self._runs += [own] * (not own.figures)
        own.figures.append(now.tobytes())
        own.champions.append(genome)
        if len(own.figures) > len(self._present):
            self._present.append(0)
            self._improvements.append(0.0)
        self._write(self._writer, len(own.figures), int(run))
        if time.monotonic() > self._committed + COMMIT_SECONDS:
            self._commit(self._writer, patiently=False)

    def _write(self, writer: Writer, generation: int, runs: int) -> None:
        """A generation has every run up to the last that has reached it."""
        self._present[generation - 1] = runs = max(self._present[generation - 1], runs)
        present = self._runs[:runs]
        figures = np.frombuffer(
            bytearray().join(each.figures[each.at(generation)] for each in present), FIGURES
        )
        figures["improved"] &= [len(each.figures) >= generation for each in present]
        summary = summarise(generation, figures, self._improvements[generation - 1])
        self._improvements[generation], run = (
            float(summary["improvements"]),
            int(figures["best"].argmin()),
        )
        genome, (error, size) = (
            present[run].champions[present[run].at(generation)],
            figures[["best", "best_length"]][run].tolist(),
        )
        best, rows = Candidate(genome, 1.0, error, run, size), Rows()
        arm_rows(
            rows,
            generation,
            ArmSnapshot(0, self.arm, False, figures, summary, (), None, best, ()),
            None,
        )
        rows["arms"] *= generation == 1
        rows["summaries"] = [(0, generation, summary.tobytes())]
        rows["generations"] = [
            (generation, time.monotonic() - self._started, int(summary["evaluations"]))
        ]
        writer.add(rows)

    def _commit(self, writer: Writer, patiently: bool) -> None:
        reached = {"runs": len(self._runs), "generations": len(self._present)}
        writer.set_meta("settings", structs.replace(self.settings, **reached))
        writer.commit(patiently)
        self._committed = time.monotonic()

    def close(self, complete: bool = True) -> None:
        """Unless `complete`, the last run counts only in the generations that it has reached."""
        if (writer := self._writer) is None:
            return
        self._writer = None
        atexit.unregister(self._close_at_exit)
        try:
            for generation in range(1, len(self._present) + 1):
                self._write(writer, generation, len(self._runs) if complete else 0)
            if self._runs:
                self._commit(writer, patiently=True)
        finally:
            writer.close()
