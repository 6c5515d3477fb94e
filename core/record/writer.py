"""`Writer` writes a record. Whatever happens, the file holds the state at its last commit.

A record has at most one writer, which holds a lock on a `.lock` file beside it. Any number of
processes may read the record meanwhile. SQLite cannot commit while one of them is in the middle of
a query, so a commit may have to wait.

A new record is first made in SQLite's memory, without its problems' arrays, which may be large.
`save_copy` then writes it to a file, and adds those arrays from the setup. A record that is never
given a file keeps them only in its setup.
"""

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

from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.files import drafted
from mwm.core.record.connection import connect
from mwm.core.record.format import MEMORY, SCHEMA, Rows, as_json, reporting_damage
from mwm.core.record.migration import upgrade
from mwm.core.record.reader import Image, Record
from mwm.core.record.stored_arrays import ArrayRow
from mwm.core.record.stored_problems import describe_problems, problem_rows

# A record goes here unless the user names its file.
_USUAL_FOLDER = Path("mwm-runs")
# Such a record's name has at most this many characters of the experiment's name.
_LONGEST_STEM = 60
# One attempt to commit waits this long for readers. That is far longer than our own readers take.
_BUSY_MILLISECONDS = 1000

_log = logging.getLogger(__name__)


def fresh_path(name: str) -> Path:
    """Return a path for a new record, made of the experiment's name, the time and a random tag."""
    plain_name = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII).strip("-.")
    stem = plain_name[:_LONGEST_STEM] or "experiment"
    tag = os.urandom(2).hex()
    return _USUAL_FOLDER / f"{stem}-{datetime.now():%Y%m%d-%H%M%S}-{tag}.mwm"


def has_writer(path: Path) -> bool:
    """Tell whether a writer has the record open, by trying to take its lock."""
    lock_path = _lock_path(path)
    try:
        if lock_path.exists():
            with filelock.FileLock(lock_path, blocking=False):
                pass
    except OSError:  # This includes filelock.Timeout, which means that the lock is held.
        return True
    return False


def save_copy(record: Record, path: Path, overwrite: bool = False) -> None:
    """Write a record to a new file, which appears whole or not at all.

    A record in memory has its problems' arrays only in its setup, so they are stored here.
    """
    with drafted(path, overwrite) as draft:
        try:
            with closing(sqlite3.connect(draft)) as database, database:
                record.database.backup(database)
                if record.path is MEMORY:
                    _insert(database, "arrays", problem_rows(record.setup), len(ArrayRow._fields))
        except sqlite3.Error as error:
            raise UserError(f"Cannot write {path}: {error}.") from None


class Writer:
    """This is the one writer of a record. Its `record` also reads what is not yet committed."""

    def __init__(self, path: Path, setup: Setup | None = None, batched: bool = False) -> None:
        """Create a record for `setup`, or without a setup open the existing one.

        With the path MEMORY nothing reaches the disk. `batched` marks the record of a study.
        """
        self.path = path
        self._opening_succeeded = False
        self._is_waiting_for_reader = False
        self._failure: UserError | None = None

        # If opening fails, this releases the lock and the connections. Otherwise `close` does.
        with ExitStack() as resources:
            if setup is None:
                database = self._open_existing(resources)
            else:
                database = self._create(resources, setup, batched)
            self.record = Record(path, database)
            self._resources = resources.pop_all()
        self._opening_succeeded = True
        if setup is not None:
            self.record.setup = setup  # A record in memory could not read its problems back.
        # Rows reach the file only at a commit, so that until then no reader waits or is waited for.
        self.execute("PRAGMA cache_spill = OFF")
        self.execute(f"PRAGMA busy_timeout = {_BUSY_MILLISECONDS}")

    def _open_existing(self, resources: ExitStack) -> sqlite3.Connection:
        connect(self.path).close()  # A file that is no record is refused before it gets a lock.
        self._lock(resources)
        return self._connect(resources)

    def _create(self, resources: ExitStack, setup: Setup, batched: bool) -> sqlite3.Connection:
        """Make the record in memory and then copy it, so that its file is never half made."""
        database = resources.enter_context(closing(sqlite3.connect(MEMORY)))
        _initialise(database, setup, batched)
        if self.path is MEMORY:
            return database
        in_memory = Record(MEMORY, database)
        in_memory.setup = setup
        self._lock(resources)
        save_copy(in_memory, self.path)  # This also stores the problems' arrays.
        return self._connect(resources)

    def _connect(self, resources: ExitStack) -> sqlite3.Connection:
        """Open the file, and bring it to the present format."""
        database = resources.enter_context(closing(connect(self.path)))
        # A failed write is reported by `_writing`, and damage in the old record by
        # `reporting_damage`.
        with reporting_damage(self.path), self._writing():
            upgrade(database, in_file=True)
        return database

    def _lock(self, resources: ExitStack) -> None:
        """Keep other writers out. The system drops the lock if this process dies."""
        lock_path = _lock_path(self.path)
        with self._writing():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                resources.enter_context(
                    filelock.FileLock(lock_path, blocking=False, thread_local=False)
                )
            except filelock.Timeout:
                raise UserError(
                    f"Another process is writing {self.path}. `mwm-tui open` can follow it."
                ) from None
        resources.callback(_remove_quietly, lock_path)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Turn a failed write into a message for the user, and refuse every write after it.

        The rows since the last commit are then lost, so later ones would leave a gap.
        """
        if self._failure:
            raise self._failure
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            advice = ""
            if self._opening_succeeded:
                with suppress(sqlite3.Error):
                    self.record.database.rollback()
                advice = " Is the disk full? What was saved before still opens and resumes."
            elif _is_busy(error):
                advice = " Another program is reading it."
            self._failure = UserError(f"Cannot write {self.path}: {reason}.{advice}")
            raise self._failure from None

    def execute(self, statement: str, *values: Any) -> None:
        """Run an SQL statement that changes the record or its connection."""
        with self._writing():
            self.record.database.execute(statement, values)

    def add(self, rows: Rows) -> None:
        """Insert rows into their tables. A row replaces any that has the same key."""
        with self._writing():
            for table, table_rows in rows.items():
                if table_rows:
                    _insert(self.record.database, table, table_rows, columns=len(table_rows[0]))

    def set_meta(self, key: str, value: Any) -> None:
        self.add({"meta": [(key, as_json(value))]})

    def commit(self, patiently: bool = True) -> bool:
        """Save what has been written, and tell whether that was possible.

        If a reader keeps the file locked, wait for it if `patiently`. Otherwise give up, and the
        new rows stay in memory until a later commit.
        """
        with self._writing():
            while not self._try_commit():
                if not self._is_waiting_for_reader:
                    _log.warning("Waiting to save %s: another program is reading it.", self.path)
                self._is_waiting_for_reader = True
                if not patiently:
                    return False
        if self._is_waiting_for_reader:
            _log.warning("Saved %s.", self.path)
        self._is_waiting_for_reader = False
        return True

    def _try_commit(self) -> bool:
        database = self.record.database
        try:
            if database.in_transaction:
                database.commit()
        except sqlite3.OperationalError as error:
            if _is_busy(error):
                return False
            raise
        return True

    def source(self) -> Path | Image:
        """Return what a `Record` can be opened from, also after this writer is closed.

        That is the record's path, or without a file an `Image`, which is a copy of its database.
        """
        return self.record.image() if self.path is MEMORY else self.path

    def close(self) -> None:
        """Close the record and release its lock. What was not committed is dropped."""
        self._resources.close()


def _initialise(database: sqlite3.Connection, setup: Setup, batched: bool) -> None:
    """Create the tables in an empty database, and fill in `meta`."""
    versions = {name: version(name) for name in ("mwm-tui", "numpy", "numba")}
    meta = {
        "settings": setup.settings,
        "problems": describe_problems(setup),
        "batched": batched,
        "created": datetime.now().astimezone().isoformat(timespec="seconds"),
        "versions": versions | {"python": platform.python_version()},
    }
    rows = [(key, as_json(value)) for key, value in meta.items()]
    with database:
        database.executescript(f"BEGIN; {SCHEMA}")
        _insert(database, "meta", rows, columns=2)


def _insert(
    database: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]], columns: int
) -> None:
    placeholders = ",".join("?" * columns)
    database.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({placeholders})", rows)


def _is_busy(error: Exception) -> bool:
    """Tell whether an error only means that another connection has locked the database."""
    return getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY"


def _lock_path(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")


def _remove_quietly(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
