"""Read a record. Queries are short and indexed, so a long record opens as fast as a short one."""

import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, wraps
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar, cast

import msgspec
import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Command, Event, Extend
from mwm.core.experiment.setup import HELD_OUT, Setup
from mwm.core.experiment.snapshot import SUMMARY, ArmSnapshot, Snapshot
from mwm.core.problems.problem import Problem
from mwm.core.record import old_formulas
from mwm.core.record.format import (
    MEMORY,
    Layout,
    as_json,
    columns,
    connect,
    read_array,
    reading,
    stored,
    unpack,
)
from mwm.core.record.migration import upgrade
from mwm.core.search.algorithms import AnyArm
from mwm.core.search.results import FIGURES, Candidate
from mwm.core.search.settings import ArmSettings, Trait
from mwm.core.settings.schema import Settings
from mwm.core.tables.names import is_plain, printable

F = TypeVar("F", bound=Callable[..., Any])
CHART_POINTS = 400
# Some runs of an arm in a generation: the first one's number, their figures, and their UMDA.
Part = tuple[int, Array, bytes | None]
# Raw bytes must never become Python objects.
_NUMBERS = {"<f8": np.float64, "<i8": np.int64}


def _guarded(method: F) -> F:
    @wraps(method)
    def guarded(self: "Record", *arguments: Any, **options: Any) -> Any:
        with reading(self.path):
            return method(self, *arguments, **options)

    return cast(F, guarded)


def _decoded(text: object, kind: Any) -> Any:
    return msgspec.json.decode(stored(text, str), type=kind)


def _checked(problem: Problem) -> Problem:
    """Records get shared, and these names become code in exports."""
    names = [*problem.variables, problem.target]
    if not all(map(is_plain, names)) or len(set(names)) < len(names):
        raise ValueError("a variable's name is not a plain word of its own")
    if not problem.codings.keys() <= set(problem.variables):
        raise ValueError("a coding has no input")
    rows = problem.targets.shape
    if not problem.inputs.size or (problem.inputs.shape, problem.weights.shape) != (
        (len(names) - 1, *rows),
        rows,
    ):
        raise ValueError("a problem's arrays do not match")
    return replace(
        problem, name=printable(problem.name), notes=tuple(map(printable, problem.notes))
    )


def spaced(first: int, last: int, points: int) -> list[int]:
    """At most about so many generations. As `last` grows, those that stay are the same."""
    stride = 1 << (max(last - first, 0) // points).bit_length()
    return sorted({first, *range(first + -first % stride, last, stride), last})


class Image(NamedTuple):
    """A record that is only in memory. Its pages may lack the table, which the setup holds."""

    pages: bytes
    setup: Setup


class Record:
    def __init__(
        self, source: Path | str | Image, database: sqlite3.Connection | None = None
    ) -> None:
        """A writer gives its own `database`."""
        if isinstance(source, Image):
            self.path, self.database, self.setup = MEMORY, sqlite3.connect(MEMORY), source.setup
            self.database.deserialize(source.pages)
            return
        self.path = Path(source) if isinstance(source, str) else source
        self.database = database or connect(self.path)
        with ExitStack() as on_failure, reading(self.path):
            on_failure.push(self)
            upgrade(self.database, in_file=False)
            on_failure.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def image(self) -> Image:
        return Image(self.database.serialize(), self.setup)

    @_guarded
    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.database.execute(query, values).fetchall()

    @_guarded
    def meta(self, key: str, kind: Any = Any) -> Any:
        rows = self.rows("SELECT value FROM meta WHERE key = ?", key)
        return _decoded(rows[0][0] if rows else "null", kind)

    @cached_property
    @_guarded
    def settings(self) -> Settings:
        settings: Settings = self.meta("settings", Settings)
        if not settings.name.isprintable():
            raise ValueError("its name is not printable")
        return settings

    @property
    def versions(self) -> dict[str, str]:
        return {"mwm-tui": "?"} | cast(dict[str, str], self.meta("versions", dict[str, str]))

    @cached_property
    @_guarded
    def setup(self) -> Setup:
        problems = {}
        for key, entry in self.meta("problems", dict[str, dict[str, Any]]).items():
            for name, layout in msgspec.convert(entry["arrays"], dict[str, Layout]).items():
                entry[name] = np.empty(layout.shape, _NUMBERS[layout.type])
                read_array(self.database, f"problem {key}", name, entry[name])
            # Only the arrays are not of a type that msgspec knows.
            problem = msgspec.convert(entry, Problem, dec_hook=lambda _, a: stored(a, np.ndarray))
            problems[key] = _checked(problem)
        if not {self.settings.target_of(arm) for arm in self.settings.arms} <= set(problems):
            raise ValueError("a problem is missing")
        held_out = problems.pop(HELD_OUT, None)
        return Setup(self.settings, problems, held_out)

    @property
    def last(self) -> int:
        """The newest generation. A study in batches has none until it is complete."""
        return int(self.rows("SELECT coalesce(max(generation), 0) FROM generations")[0][0])

    @property
    def stamp(self) -> object:
        """It changes whenever another process has written."""
        return self.rows("PRAGMA data_version")

    @property
    def lacking(self) -> str:
        """What to say if only a part of it can be shown."""
        return ""

    def origin(self, arm: int) -> tuple["Record", int]:
        """The record that an arm is from, and its index there."""
        return self, arm

    @_guarded
    def commands(self) -> list[Event]:
        rows = self.rows("SELECT generation, command FROM commands ORDER BY number")
        return [Event(stored(when, int), _decoded(text, Command)) for when, text in rows]

    def script(self) -> list[Event]:
        """The commands that lead from the seeds to here. Batches begin anew under each new plan."""
        batched = self.meta("batched")
        return [event._replace(generation=0) if batched else event for event in self.commands()]

    def events(self) -> list[Event]:
        """The user's commands, and the scheduled changes that have come due."""
        last = self.last
        due = [
            Event(entry.generation, Change(entry.arm or "every arm", entry.set), scheduled=True)
            for entry in self.settings.schedule
            if entry.generation < last
        ]
        return sorted(self.commands() + due, key=lambda event: event.generation)

    def batches(self) -> list[tuple[int, range, int]]:
        """A study's finished batches: each one's arm, its runs, and how many generations it has."""
        query = """SELECT arm, first_run, batches.generations, figures, width
            FROM batches JOIN figures USING (arm, first_run) WHERE generation = 1"""
        with reading(self.path):
            return [
                (arm, range(first, first + len(unpack(blob)) // width), generations)
                for arm, first, generations, blob, width in self.database.execute(query)
            ]

    def plan(self) -> Extend:
        plans = [event.command for event in self.commands() if isinstance(event.command, Extend)]
        return plans[-1] if plans else Extend.of(self.settings)

    @_guarded
    def arms(self, generation: int) -> dict[int, tuple[ArmSettings, bool]]:
        """By index, each arm's settings in a generation, and whether it had been steered."""
        query = (
            "SELECT settings, steered, arm, max(generation) FROM arms WHERE generation <= ? "
            "GROUP BY arm ORDER BY arm"
        )
        rows = self.rows(query, generation)
        if not {row[2] for row in rows} >= set(range(len(self.settings.arms))):
            raise ValueError("an arm is missing")
        return {stored(i, int): (_decoded(text, AnyArm), bool(flag)) for text, flag, i, _ in rows}

    @_guarded
    def _stored_parts(self, arm: int, generation: int) -> list[Part]:
        query = (
            "SELECT first_run, figures, width, umda FROM figures WHERE arm = ? AND generation = ? "
            "ORDER BY first_run"
        )
        rows = self.rows(query, arm, generation)
        return [(i, columns(unpack(blob), width, FIGURES), umda) for i, blob, width, umda in rows]

    @_guarded
    def _parts(self, arm: int, generation: int) -> list[Part]:
        parts = self._stored_parts(arm, generation)
        runs = sum(len(figures) for _, figures, _ in parts)
        if runs != self.settings.runs and not (runs and self.meta("logged")):
            raise ValueError("some runs are missing")
        return parts

    def figures(self, arm: int, generation: int) -> Array:
        parts = [figures for _, figures, _ in self._parts(arm, generation)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def agrees(self, arm: ArmSnapshot) -> bool:
        """Whether an arm's figures are the recorded ones, in the columns that were recorded."""
        query = "SELECT min(width) FROM figures WHERE arm = ? AND generation = ?"
        ((width,),) = self.rows(query, arm.index, arm.generation)
        both = arm.figures.copy(), self.figures(arm.index, arm.generation).copy()
        for each in both:  # format 1 kept it for a run that was no longer solved
            each["solved_after"] = 0
        new, old = (each.view(np.uint8).reshape(-1, FIGURES.itemsize)[:, :width] for each in both)
        return np.array_equal(new, old)

    @_guarded
    def series(self, arm: int, first: int, last: int, points: int = CHART_POINTS) -> Array:
        """An arm's summaries from `first` to `last`, thinned evenly to about `points`."""
        wanted = spaced(first, last, points)
        query = (
            "SELECT summary FROM summaries WHERE arm = ? AND generation IN (SELECT value FROM "
            "json_each(?)) ORDER BY generation"
        )
        blobs = [stored(blob, bytes) for (blob,) in self.rows(query, arm, json.dumps(wanted))]
        parts = [columns(b"".join(alike), width, SUMMARY) for width, alike in groupby(blobs, len)]
        return np.concatenate([np.empty(0, SUMMARY), *parts])

    def _candidates(self, arm: int, first_run: int, generation: int) -> tuple[int, list[Candidate]]:
        query = (
            "SELECT generation, candidates FROM bests WHERE arm = ? AND first_run = ? AND "
            "generation <= ? ORDER BY generation DESC LIMIT 1"
        )
        ((since, blob),) = self.rows(query, arm, first_run, generation)
        return since, msgspec.msgpack.decode(unpack(blob), type=list[Candidate])

    @_guarded
    def champions(self, arm: int, runs: Iterable[int], generation: int) -> tuple[bytes, ...]:
        query = """SELECT (SELECT genome FROM champions WHERE arm = ?1 AND run = each.value
            AND generation <= ?2 ORDER BY generation DESC LIMIT 1) FROM json_each(?3) AS each"""
        rows = self.rows(query, arm, generation, as_json(list(runs)))
        return tuple(stored(genome, bytes) for (genome,) in rows)

    @_guarded
    def _settings(self, index: int, generation: int) -> tuple[ArmSettings, bool]:
        query = (
            "SELECT settings, steered FROM arms WHERE arm = ? AND generation <= ? "
            "ORDER BY generation DESC LIMIT 1"
        )
        ((text, steered),) = self.rows(query, index, generation)
        return _decoded(text, AnyArm), bool(steered)

    @_guarded
    def arm(self, index: int, generation: int) -> ArmSnapshot:
        return self._arm(index, generation, *self._settings(index, generation))

    @_guarded
    def first(self, arm: int) -> int:
        """An arm's first generation, which for a fork is not 1."""
        return stored(self.rows("SELECT min(generation) FROM arms WHERE arm = ?", arm)[0][0], int)

    def _arm(
        self, index: int, generation: int, settings: ArmSettings, steered: bool
    ) -> ArmSnapshot:
        parts = self._parts(index, generation)
        figures = np.concatenate([each for _, each, _ in parts])
        means = [
            np.frombuffer(unpack(umda), "<f4") * (len(each) / len(figures))
            for _, each, umda in parts
            if umda
        ]
        found = [self._candidates(index, first, generation) for first, _, _ in parts]
        _, (best, *front) = min(found, key=lambda each: (each[1][0].error, each[0]))
        if settings.has(Trait.FRONT) and best not in front:
            raise ValueError("a front lacks its recommended formula")
        champions = self.champions(index, range(len(figures)), generation)
        if settings.algorithm == old_formulas.ALGORITHM:
            variables = self.setup.problems[self.settings.target_of(settings)].variables
            best = old_formulas.current_candidate(best, variables)
            front = [old_formulas.current_candidate(candidate, variables) for candidate in front]
            champions = (best.genome,) * len(figures)  # a fit's runs share the recommended formula
        return ArmSnapshot(
            index,
            settings,
            steered,
            figures,
            self.series(index, generation, generation).reshape(()),
            champions,
            np.sum(means, axis=0) if means else None,
            best,
            tuple(front),
        )

    @_guarded
    def snapshot(self, generation: int | None = None) -> Snapshot:
        """A generation, by default the newest."""
        generation = self.last if generation is None else generation
        rows = self.rows("SELECT * FROM generations WHERE generation = ?", generation)
        if not rows and self.last:
            raise UserError(f"{self.path} has generations 1 to {self.last}, not {generation}.")
        if not rows:
            advice = "" if self.meta("logged") else " `mwm-tui resume` goes on with it."
            raise UserError(f"{self.path} has no complete generation yet.{advice}")
        arms = [self._arm(i, generation, *arm) for i, arm in self.arms(generation).items()]
        return Snapshot(generation, stored(rows[0][1], float), stored(rows[0][2], int), tuple(arms))
