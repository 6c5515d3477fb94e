"""Write a record. Whatever happens, the file holds the state at its last commit."""

import dataclasses
import os
import platform
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock

from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.record.format import SCHEMA, Rows, array_rows, as_json, connect
from mwm.core.record.reader import Record

FOLDER = Path("mwm-runs")


def fresh_path(name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip("-.")[:60] or "experiment"
    return FOLDER / f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}.mwm"


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path} exists already. Choose another name, or remove it first.")


def _insert(
    database: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]], width: int
) -> None:
    database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * width)})", rows)


def _initialise(path: Path, setup: Setup, batched: bool) -> None:
    problems = {}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"BEGIN; {SCHEMA}")
        for key, problem in setup.problems.items():
            entry = {f.name: getattr(problem, f.name) for f in dataclasses.fields(problem)}
            for name in ("inputs", "targets", "weights"):
                _insert(database, "arrays", array_rows(f"problem {key}", name, entry.pop(name)), 4)
            problems[key] = entry | {"rows": len(problem.targets)}
        versions = {name: version(name) for name in ("mwm-tui", "numpy", "numba")}
        meta = {
            "settings": setup.settings,
            "problems": problems,
            "batched": batched,
            "created": datetime.now().astimezone().isoformat(timespec="seconds"),
            "versions": versions | {"python": platform.python_version()},
        }
        _insert(database, "meta", [(key, as_json(value)) for key, value in meta.items()], 2)


class Writer:
    """The one writer of a record. Given a setup it creates the file, and otherwise opens it."""

    def __init__(self, path: Path, setup: Setup | None = None, batched: bool = False) -> None:
        self.path = path
        self._failure: UserError | None = None
        if setup is None:
            connect(path).close()
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            # The system drops this lock when its process dies, so a crash leaves nothing stuck.
            self._lock = filelock.FileLock(
                f"{path.resolve()}.lock", blocking=False, thread_local=False
            )
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise UserError(
                    f"Another process is writing {path}. `mwm-tui open` can follow it."
                ) from None
        try:
            if setup:
                self._create(setup, batched)
            self.record = Record(path)
        except BaseException:
            self._unlock()
            raise
        # A transaction that outgrew the cache would lock readers out until its commit.
        self.record.rows("PRAGMA cache_size = -16000")
        if setup:
            self.record.setup = setup

    def _create(self, setup: Setup, batched: bool) -> None:
        refuse_existing(self.path)
        draft = self.path.with_name(f".{self.path.name}.{os.urandom(4).hex()}.draft")
        try:
            with self._writing():
                _initialise(draft, setup, batched)
                draft.rename(self.path)  # the record appears whole or not at all
        finally:
            draft.unlink(missing_ok=True)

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

    def commit(self) -> None:
        with self._writing():
            self.record.database.commit()

    def _unlock(self) -> None:
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()
        self._lock.release()

    def close(self) -> None:
        """What was not committed is dropped."""
        self.record.database.close()
        self._unlock()
