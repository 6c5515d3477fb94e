"""These are the record's tables, and the encodings of their values.

docs/records.md describes each table. A value that is *packed* is a Zstandard frame with a checksum.
An arm's runs may be stored in several *parts*, each known by the number of its first run, since a
study works them out in batches.

Records get copied and shared, so nothing that is read from one is trusted. Code that finds a value
amiss raises a ValueError, and `reporting_damage` turns that into a message for the user.
"""

import operator
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import zstandard

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.experiment.snapshot import ArmSnapshot

APPLICATION_ID = int.from_bytes(b"MWM1")
VERSION = 2
# This path stands for a record without a file. Test for it with `is`, as a file may have this name.
MEMORY = Path(":memory:")

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE arrays (
    owner TEXT, name TEXT, part INTEGER, data BLOB, PRIMARY KEY (owner, name, part));
CREATE TABLE generations (generation INTEGER PRIMARY KEY, seconds REAL, evaluations INTEGER);
CREATE TABLE commands (number INTEGER PRIMARY KEY, generation INTEGER, command TEXT);
CREATE TABLE batches (
    arm INTEGER, first_run INTEGER, generations INTEGER, needed INTEGER,
    PRIMARY KEY (arm, first_run)) WITHOUT ROWID;
CREATE TABLE arms (
    arm INTEGER, generation INTEGER, settings TEXT, steered INTEGER,
    PRIMARY KEY (arm, generation)) WITHOUT ROWID;
CREATE TABLE summaries (
    arm INTEGER, generation INTEGER, summary BLOB, PRIMARY KEY (arm, generation)) WITHOUT ROWID;
CREATE TABLE figures (
    arm INTEGER, generation INTEGER, first_run INTEGER, figures BLOB, umda BLOB, width INTEGER,
    PRIMARY KEY (arm, generation, first_run));
CREATE TABLE champions (
    arm INTEGER, run INTEGER, generation INTEGER, genome BLOB, PRIMARY KEY (arm, run, generation));
CREATE TABLE bests (
    arm INTEGER, first_run INTEGER, generation INTEGER, candidates BLOB,
    PRIMARY KEY (arm, first_run, generation));
"""

# A packed block that claims this size or more is damaged, and no memory is taken for it.
_IMPOSSIBLE_BYTES = 1 << 32
# Reading a damaged file raises one of these errors. Any other error is a fault of the code.
_SIGNS_OF_DAMAGE = (
    sqlite3.Error,
    msgspec.MsgspecError,
    zstandard.ZstdError,
    ValueError,
    LookupError,
    ArithmeticError,
    MemoryError,
)
# With these errors of SQLite the file may be sound, but it cannot be read now.
_ACCESS_ERRORS = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_READONLY")

T = TypeVar("T")
# These are rows that are to be written, by the name of their table. Columns are as in SCHEMA.
Rows = dict[str, list[tuple[Any, ...]]]

# Threads cannot share a compressor, so each keeps its own here.
_this_thread = threading.local()


# Writing


def pack(data: Any) -> bytes:
    """Compress bytes, or any other buffer."""
    if not hasattr(_this_thread, "compressor"):
        _this_thread.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    packed: bytes = _this_thread.compressor.compress(data)
    return packed


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def arm_rows(
    rows: Rows, generation: int, arm: ArmSnapshot, before: ArmSnapshot | None, first_run: int = 0
) -> None:
    """Add the rows for one generation of an arm to `rows`.

    Settings and programs are stored only if they differ from those of the snapshot `before`.
    """

    def add(table: str, *other_columns: Any) -> None:
        rows.setdefault(table, []).append((arm.index, *other_columns))

    umda = None if arm.umda is None else pack(arm.umda.tobytes())
    add("figures", generation, first_run, pack(arm.figures.data), umda, arm.figures.itemsize)
    if before is None or arm.settings != before.settings or arm.steered != before.steered:
        add("arms", generation, as_json(arm.settings), arm.steered)
    if before is None or arm.best != before.best or arm.front != before.front:
        candidates = msgspec.msgpack.encode([arm.best, *arm.front])
        add("bests", first_run, generation, pack(candidates))
    rows.setdefault("champions", []).extend(
        (arm.index, first_run + run, generation, arm.champions[run])
        for run in _runs_with_new_champion(arm, before)
    )


def _runs_with_new_champion(arm: ArmSnapshot, before: ArmSnapshot | None) -> Iterable[int]:
    runs = range(len(arm.champions))
    if before is None:
        return runs
    # There may be thousands of runs and only a few changes, so this avoids a loop in Python.
    has_changed = map(operator.ne, arm.champions, before.champions)
    return compress(runs, has_changed)


# Reading


def require_type(value: object, kind: type[T]) -> T:
    """Return a stored value after checking its type, since SQLite lets a column hold any type."""
    if not isinstance(value, kind):
        raise ValueError("a value is missing or of the wrong type")
    return value


def unpack(blob: bytes) -> bytes:
    """Undo `pack`."""
    size = zstandard.frame_content_size(require_type(blob, bytes))
    if not 0 <= size < _IMPOSSIBLE_BYTES:
        raise ValueError("a block states an impossible size")
    return zstandard.decompress(blob)


def from_json(text: object, kind: Any) -> Any:
    """Undo `as_json`, and check that the value is of the given type."""
    return msgspec.json.decode(require_type(text, str), type=kind)


def structured_rows(data: bytes, width: int, row_type: np.dtype[Any]) -> Array:
    """Read rows of `width` bytes each as an array of `row_type`.

    The release that stored them may have had fewer or more columns at the end. A column that was
    not stored is NaN, or 0 unless it is of floats. A column that this release lacks is dropped.
    """
    if width == row_type.itemsize:
        return np.frombuffer(data, row_type)
    stored_bytes = np.frombuffer(data, np.uint8).reshape(-1, require_type(width, int))
    rows = np.zeros(len(stored_bytes), row_type)
    for name in row_type.names or ():
        if row_type[name].kind == "f":
            rows[name] = np.nan
    common_width = min(stored_bytes.shape[1], row_type.itemsize)
    row_bytes = rows.view(np.uint8).reshape(len(rows), -1)
    row_bytes[:, :common_width] = stored_bytes[:, :common_width]
    return rows


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    """Turn whatever error a damaged or unreadable record causes into a message for the user."""
    try:
        yield
    except UserError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        sqlite_name = getattr(error, "sqlite_errorname", "")
        if sqlite_name == "SQLITE_NOTADB":
            raise UserError(f"{path} is not an mwm-tui record.") from None
        if sqlite_name.startswith(_ACCESS_ERRORS):
            raise UserError(f"Cannot read {path}: {error}.") from None
        raise UserError(f"{path} is damaged or cut short ({error}).") from None
