"""Write a record. Whatever happens, the file holds the state at its last commit."""

import dataclasses
import logging
import os
import platform
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.files import drafted
from mwm.core.problems.problem import Problem
from mwm.core.record.format import (
    MEMORY,
    SCHEMA,
    Layout,
    Rows,
    array_rows,
    as_json,
    connect,
    reading,
)
from mwm.core.record.migration import upgrade
from mwm.core.record.reader import Image, Record

FOLDER = Path("mwm-runs")
# Far longer than our own readers take.
BUSY_MILLISECONDS = 1000
_log = logging.getLogger(__name__)


def fresh_path(name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip("-.")[:60] or "experiment"
    return FOLDER / f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}.mwm"


def has_writer(path: Path) -> bool:
    name = _lock_of(path)
    try:
        if name.exists():
            with filelock.FileLock(name, blocking=False):
                pass
    except OSError:  # a timeout is one
        return True
    return False


def _lock_of(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")


def _insert(
    database: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]], width: int
) -> None:
    database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * width)})", rows)


def _arrays(problem: Problem) -> dict[str, Array]:
    fields = {field.name: getattr(problem, field.name) for field in dataclasses.fields(problem)}
    return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}


def _problem_rows(setup: Setup) -> Iterator[tuple[Any, ...]]:
    for key, problem in setup.stored.items():
        for name, array in _arrays(problem).items():
            yield from array_rows(f"problem {key}", name, array)


def _describe(problem: Problem) -> dict[str, Any]:
    layouts = {name: Layout.of(array) for name, array in _arrays(problem).items()}
    names = [field.name for field in dataclasses.fields(problem) if field.name not in layouts]
    return {name: getattr(problem, name) for name in names} | {"arrays": layouts}


def _initialise(database: sqlite3.Connection, setup: Setup, batched: bool) -> None:
    versions = {name: version(name) for name in ("mwm-tui", "numpy", "numba")}
    meta = {
        "settings": setup.settings,
        "problems": {key: _describe(problem) for key, problem in setup.stored.items()},
        "batched": batched,
        "created": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": versions | {"python": platform.python_version()},
    }
    with database:
        database.executescript(f"BEGIN; {SCHEMA}")
        _insert(database, "meta", [(key, as_json(value)) for key, value in meta.items()], 2)


def save_copy(record: Record, path: Path, overwrite: bool = False) -> None:
    """Write a record to a new file, together with its problems' arrays."""
    with drafted(path, overwrite) as draft:
        try:
            with closing(sqlite3.connect(draft)) as database, database:
                record.database.backup(database)
                if record.path is MEMORY:
                    _insert(database, "arrays", _problem_rows(record.setup), 4)
        except sqlite3.Error as error:
            raise UserError(f"Cannot write {path}: {error}.") from None


class Writer:
    """The one writer of a record. Given a setup it creates the record, and otherwise opens it.

    With the path MEMORY nothing reaches the disk.
    """

    def __init__(self, path: Path, setup: Setup | None = None, batched: bool = False) -> None:
        self.path = path
        self._failure: UserError | None = None
        self._blocked = False
        with ExitStack() as held:
            if setup is None:
                connect(path).close()
            else:
                database = held.enter_context(closing(sqlite3.connect(MEMORY)))
                _initialise(database, setup, batched)
                draft = Record(MEMORY, database)
                draft.setup = setup
            if path is not MEMORY:
                self._lock(held)
                if setup:
                    save_copy(draft, path)
                database = held.enter_context(closing(connect(path)))
                with reading(path), self._writing():
                    upgrade(database, in_file=True)
            self.record = Record(path, database)
            self._held = held.pop_all()
        # Rows reach the file only at a commit, so that until then no reader waits or is waited for.
        self.record.rows("PRAGMA cache_spill = OFF")
        self.record.rows(f"PRAGMA busy_timeout = {BUSY_MILLISECONDS}")
        if setup:
            self.record.setup = setup

    def _lock(self, held: ExitStack) -> None:
        """The system drops this lock when its process dies, so a crash leaves nothing stuck."""
        name = _lock_of(self.path)
        with self._writing():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(filelock.FileLock(name, blocking=False, thread_local=False))
            except filelock.Timeout:
                raise UserError(
                    f"Another process is writing {self.path}. `mwm-tui open` can follow it."
                ) from None
        held.callback(_remove, name)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._failure:  # rows were rolled back, so later ones would leave a gap
            raise self._failure
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            advice = ""
            if hasattr(self, "record"):
                with suppress(sqlite3.Error):
                    self.record.database.rollback()
                advice = " Is the disk full? What was saved before still opens and resumes."
            elif getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
                advice = " Another program is reading it."
            self._failure = UserError(f"Cannot write {self.path}: {reason}.{advice}")
            raise self._failure from None

    def execute(self, statement: str, *values: Any) -> None:
        with self._writing():
            self.record.database.execute(statement, values)

    def add(self, rows: Rows) -> None:
        with self._writing():
            for table, each in rows.items():
                if each:
                    _insert(self.record.database, table, each, len(each[0]))

    def set_meta(self, key: str, value: Any) -> None:
        self.add({"meta": [(key, as_json(value))]})

    def commit(self, patiently: bool = True) -> bool:
        """Whether it could. While a reader holds its lock, new rows wait in memory."""
        database = self.record.database
        with self._writing():
            while database.in_transaction:
                try:
                    database.commit()
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorname != "SQLITE_BUSY":
                        raise
                    if not self._blocked:
                        _log.warning(
                            "Waiting to save %s: another program is reading it.", self.path
                        )
                    self._blocked = True
                    if not patiently:
                        return False
            if self._blocked:
                _log.warning("Saved %s.", self.path)
            self._blocked = False
        return True

    def source(self) -> Path | Image:
        """What a reader opens, once this writer is closed."""
        return self.record.image() if self.path is MEMORY else self.path

    def close(self) -> None:
        """What was not committed is dropped."""
        self._held.close()


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
