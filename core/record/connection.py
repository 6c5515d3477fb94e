"""This module opens a record's file, and refuses a file that this release cannot read."""

import sqlite3
from pathlib import Path

from mwm.core.errors import UserError
from mwm.core.record.format import APPLICATION_ID, VERSION, reporting_damage

# A reader waits this long for a writer to finish its commit.
_LOCK_WAIT_SECONDS = 60


def connect(path: Path) -> sqlite3.Connection:
    """Open an existing record of any released format, and change nothing in it."""
    if not path.is_file():
        raise UserError(f"There is no record at {path}.")
    with reporting_damage(path):  # It turns the errors of a damaged file into a UserError.
        # It is not opened read-only, because after a crash SQLite must be able to roll its journal
        # back. Nor is it opened by a URI, in which SQLite refuses the name of a file server.
        database = sqlite3.connect(
            path.absolute(), timeout=_LOCK_WAIT_SECONDS, check_same_thread=False
        )
        try:
            _check_file(database, path)
        except BaseException:
            database.close()
            raise
    return database


def _check_file(database: sqlite3.Connection, path: Path) -> None:
    if _pragma(database, "application_id") != APPLICATION_ID:
        raise UserError(f"{path} is not an mwm-tui record.")
    version = _pragma(database, "user_version")
    if not 1 <= version <= VERSION:
        raise UserError(
            f"{path} has record format {version}, and this mwm-tui reads up to {VERSION}. "
            "Upgrade mwm-tui to open it."
        )
    if path.stat().st_size % _pragma(database, "page_size"):
        raise ValueError("it ends in the middle of a page")


def _pragma(database: sqlite3.Connection, name: str) -> int:
    (value,) = database.execute(f"PRAGMA {name}").fetchone()
    return int(value)
