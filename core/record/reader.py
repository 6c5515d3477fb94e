"""`Record` reads a record: its setup, the commands that it was given, and any generation.

Nothing is loaded ahead. Each method asks the file, so a long record opens as fast as a short one,
and a record can be read while another process writes it. Generations count from 1. Arms and runs
count from 0, and an arm is given by its index.

An arm's runs may be stored in several *parts*, one for each batch of a study. Its *summary* is the
one row of statistics on all its runs that a chart shows for a generation.
"""

import sqlite3
from collections.abc import Callable, Iterable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Command, Event, Extend
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record import arm_tables
from mwm.core.record.arm_tables import ArmStatus, FinishedBatch, Part
from mwm.core.record.connection import connect
from mwm.core.record.format import MEMORY, from_json, reporting_damage, require_type
from mwm.core.record.migration import upgrade
from mwm.core.record.old_formulas import may_have_old_genomes, with_current_genomes
from mwm.core.record.stored_problems import Description, read_setup
from mwm.core.search.results import FIGURES
from mwm.core.search.settings import Trait
from mwm.core.settings.schema import Settings

F = TypeVar("F", bound=Callable[..., Any])

# A chart reads about this many generations at most, so it is as quick for a long record.
CHART_POINTS = 400


def spaced(first: int, last: int, points: int) -> list[int]:
    """Return `first`, `last`, and at most about `points` evenly spaced generations between them.

    Those between are multiples of a power of two. So as `last` grows, some are dropped, and the
    others stay where they are.
    """
    least_stride = max(last - first, 0) // points
    stride = 2 ** least_stride.bit_length()
    distance_to_multiple = -first % stride
    first_multiple = first + distance_to_multiple
    return sorted({first, *range(first_multiple, last, stride), last})


class Image(NamedTuple):
    """An image is a copy of a record that has no file.

    Its database may lack the problems' arrays, since the setup holds them.
    """

    pages: bytes  # The database, as SQLite serialises it.
    setup: Setup


class Origin(NamedTuple):
    """An origin is the record that holds an arm, and the arm's index in that record."""

    record: "Record"
    arm: int


def _reports_damage(method: F) -> F:
    """Make a method of `Record` raise a UserError if the file is damaged."""

    @wraps(method)
    def guarded(self: "Record", *arguments: Any, **options: Any) -> Any:
        with reporting_damage(self.path):
            return method(self, *arguments, **options)

    return cast(F, guarded)


class Record:
    """A `Record` reads one record, and never changes it. A `with` block closes it."""

    def __init__(
        self, source: Path | str | Image, database: sqlite3.Connection | None = None
    ) -> None:
        """Open a file or an image. A writer passes its `database`, to read what it has written."""
        if isinstance(source, Image):
            self.path = MEMORY
            self.database = sqlite3.connect(MEMORY)
            self.database.deserialize(source.pages)
            self.setup = source.setup
            return
        # A path is kept as the same object, or MEMORY would not be recognised.
        self.path = Path(source) if isinstance(source, str) else source
        self.database = database or connect(self.path)
        try:
            with reporting_damage(self.path):
                upgrade(self.database, in_file=False)
        except BaseException:
            self.database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def image(self) -> Image:
        """Return a copy in memory, which can be opened after this record is closed."""
        return Image(self.database.serialize(), self.setup)

    @_reports_damage
    def rows(self, query: str, *values: Any) -> list[Any]:
        """Run an SQL statement with values for its question marks, and return all of its rows."""
        return self.database.execute(query, values).fetchall()

    # The experiment as a whole

    @_reports_damage
    def meta(self, key: str, kind: Any = Any) -> Any:
        """Return an entry of the table `meta`, checked against a type. A missing one is None."""
        row = self.database.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        (text,) = row or ("null",)
        return from_json(text, kind)

    @cached_property
    @_reports_damage
    def settings(self) -> Settings:
        """Return the settings that the experiment started with."""
        settings: Settings = self.meta("settings", Settings)
        if not settings.name.isprintable():
            raise ValueError("its name is not printable")
        return settings

    @cached_property
    @_reports_damage
    def setup(self) -> Setup:
        descriptions = self.meta("problems", dict[str, Description])
        return read_setup(self.database, self.settings, descriptions)

    @property
    def versions(self) -> dict[str, str]:
        """Return the versions of mwm-tui and of the software that it ran on, by their names."""
        versions: dict[str, str] = self.meta("versions", dict[str, str])
        return {"mwm-tui": "?"} | versions

    @property
    def last(self) -> int:
        """Return the newest generation, or 0. A study in batches has none until it is complete."""
        ((generation,),) = self.rows("SELECT coalesce(max(generation), 0) FROM generations")
        return int(generation)

    @property
    def write_stamp(self) -> object:
        """Return a value that changes whenever another process has written to the record."""
        return self.rows("PRAGMA data_version")

    @property
    def lacking(self) -> str:
        """Return a phrase such as "only 300 of 800 runs" if some are not shown, or else nothing."""
        return ""

    @_reports_damage
    def batches(self) -> list[FinishedBatch]:
        """Return the batches that a study has finished."""
        return arm_tables.finished_batches(self.database)

    # What was done to it

    @_reports_damage
    def commands(self) -> list[Event]:
        """Return the commands that the experiment was given, in order."""
        rows = self.rows("SELECT generation, command FROM commands ORDER BY number")
        return [
            Event(require_type(generation, int), from_json(text, Command))
            for generation, text in rows
        ]

    def script(self) -> list[Event]:
        """Return the commands as they must be applied to get from the seeds to this record.

        A study's batches start again whenever it is extended, so its commands all come first.
        """
        if self.meta("batched"):
            return [event._replace(generation=0) for event in self.commands()]
        return self.commands()

    def events(self) -> list[Event]:
        """Return the commands together with the scheduled changes that have come due, in order."""
        last = self.last
        scheduled = [
            Event(entry.generation, Change(entry.arm or "every arm", entry.set), scheduled=True)
            for entry in self.settings.schedule
            if entry.generation < last
        ]
        return sorted(self.commands() + scheduled, key=lambda event: event.generation)

    def plan(self) -> Extend:
        """Return the limits at which the experiment is to end, as they were last set."""
        for event in reversed(self.commands()):
            if isinstance(event.command, Extend):
                return event.command
        return Extend.of(self.settings)

    # One arm

    def origin(self, arm: int) -> Origin:
        """Return where an arm is stored. That is here, unless this is a view of several records."""
        return Origin(self, arm)

    @_reports_damage
    def first(self, arm: int) -> int:
        """Return an arm's first generation, which for a fork is not 1."""
        return arm_tables.first_generation(self.database, arm)

    @_reports_damage
    def _parts(self, arm: int, generation: int) -> list[Part]:
        """Return the parts that hold an arm's runs. Only a logged record may lack some runs."""
        parts = arm_tables.parts(self.database, arm, generation)
        runs = sum(len(part.figures) for part in parts)
        if runs == self.settings.runs or (runs and self.meta("logged")):
            return parts
        raise ValueError("some runs are missing")

    def figures(self, arm: int, generation: int) -> Array:
        """Return a row of FIGURES for each of an arm's runs. The array may be read-only."""
        parts = self._parts(arm, generation)
        if len(parts) == 1:
            return parts[0].figures
        return np.concatenate([part.figures for part in parts])

    @_reports_damage
    def series(self, arm: int, first: int, last: int, points: int = CHART_POINTS) -> Array:
        """Return an arm's summaries from `first` to `last`, thinned evenly to about `points`."""
        return arm_tables.summaries(self.database, arm, spaced(first, last, points))

    @_reports_damage
    def champions(self, arm: int, runs: Iterable[int], generation: int) -> tuple[bytes, ...]:
        """Return the best genome of each of the runs, exactly as it was stored."""
        return arm_tables.champions(self.database, arm, runs, generation)

    @_reports_damage
    def arm(self, index: int, generation: int) -> ArmSnapshot:
        """Return an arm as it was after a generation."""
        status = arm_tables.status(self.database, index, generation)
        return self._arm_snapshot(index, generation, status)

    def _arm_snapshot(self, index: int, generation: int, status: ArmStatus) -> ArmSnapshot:
        parts = self._parts(index, generation)
        figures = np.concatenate([part.figures for part in parts])
        bests = arm_tables.bests(self.database, index, parts, generation)
        if status.settings.has(Trait.FRONT) and bests.best not in bests.front:
            raise ValueError("a front lacks its recommended formula")
        arm = ArmSnapshot(
            index=index,
            settings=status.settings,
            steered=status.steered,
            figures=figures,
            summary=self.series(index, generation, generation).reshape(()),  # its only row
            champions=self.champions(index, range(len(figures)), generation),
            umda=arm_tables.mean_umda(parts),
            best=bests.best,
            front=bests.front,
        )
        if may_have_old_genomes(arm):
            return with_current_genomes(arm, self.setup)
        return arm

    def agrees(self, arm: ArmSnapshot) -> bool:
        """Tell whether an arm that was worked out again has exactly the recorded figures."""
        query = "SELECT min(width) FROM figures WHERE arm = ? AND generation = ?"
        ((width,),) = self.rows(query, arm.index, arm.generation)
        recorded = self.figures(arm.index, arm.generation)
        return np.array_equal(_comparable(arm.figures, width), _comparable(recorded, width))

    # All arms

    @_reports_damage
    def arms(self, generation: int) -> dict[int, ArmStatus]:
        """Return the status of each arm that exists in a generation, by the arm's index."""
        statuses = arm_tables.statuses(self.database, generation)
        if any(index not in statuses for index in range(len(self.settings.arms))):
            raise ValueError("an arm is missing")
        return statuses

    @_reports_damage
    def snapshot(self, generation: int | None = None) -> Snapshot:
        """Return the experiment as it was after a generation, by default the newest."""
        if generation is None:
            generation = self.last
        query = "SELECT seconds, evaluations FROM generations WHERE generation = ?"
        rows = self.rows(query, generation)
        if not rows:
            raise self._no_such_generation(generation)
        seconds, evaluations = rows[0]
        arms = tuple(
            self._arm_snapshot(index, generation, status)
            for index, status in self.arms(generation).items()
        )
        return Snapshot(
            generation, require_type(seconds, float), require_type(evaluations, int), arms
        )

    def _no_such_generation(self, generation: int) -> UserError:
        if self.last:
            return UserError(f"{self.path} has generations 1 to {self.last}, not {generation}.")
        advice = "" if self.meta("logged") else " `mwm-tui resume` goes on with it."
        return UserError(f"{self.path} has no complete generation yet.{advice}")


def _comparable(figures: Array, recorded_width: int) -> Array:
    """Return the bytes of each run's figures, without the columns that a record cannot confirm.

    Those are the ones that were added after it was written, and `solved_after`, which format 1
    kept for a run that was no longer solved.
    """
    figures = figures.copy()
    figures["solved_after"] = 0
    return figures.view(np.uint8).reshape(-1, FIGURES.itemsize)[:, :recorded_width]
