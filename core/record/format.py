"""The record's tables and encodings. docs/records.md describes them."""

import operator
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec
import numpy as np
import zstandard

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.experiment.snapshot import ArmSnapshot

APPLICATION_ID = int.from_bytes(b"MWM1")
VERSION = 2
# Stands for no file at all. It is told by identity, since a file may have this name.
MEMORY = Path(":memory:")
_PART = 1 << 23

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

T = TypeVar("T")
Rows = dict[str, list[tuple[Any, ...]]]
_local = threading.local()


def pack(data: Any) -> bytes:
    if not hasattr(_local, "compressor"):
        _local.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    packed: bytes = _local.compressor.compress(data)
    return packed


def stored(value: object, kind: type[T]) -> T:
    """SQLite lets any column hold any type, so damage can leave any there."""
    if not isinstance(value, kind):
        raise ValueError("a value is missing or of the wrong type")
    return value


def unpack(blob: bytes) -> bytes:
    if not 0 <= zstandard.frame_content_size(stored(blob, bytes)) < 1 << 32:
        raise ValueError("a block states an impossible size")
    return zstandard.decompress(blob)


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def arm_rows(
    rows: Rows, generation: int, arm: ArmSnapshot, before: ArmSnapshot | None, first_run: int = 0
) -> None:
    """Add a generation's rows. Settings and programs are stored only when they change."""

    def add(table: str, *row: Any) -> None:
        rows.setdefault(table, []).append((arm.index, *row))

    umda = None if arm.umda is None else pack(arm.umda.tobytes())
    add("figures", generation, first_run, pack(arm.figures.data), umda, arm.figures.itemsize)
    if before is None or (before.settings, before.steered) != (arm.settings, arm.steered):
        add("arms", generation, as_json(arm.settings), arm.steered)
    if before is None or (before.best, before.front) != (arm.best, arm.front):
        add("bests", first_run, generation, pack(msgspec.msgpack.encode([arm.best, *arm.front])))
    runs: Iterable[int] = range(len(arm.champions))
    if before:  # of thousands of runs only a few have a new champion
        runs = compress(runs, map(operator.ne, arm.champions, before.champions))
    rows.setdefault("champions", []).extend(
        (arm.index, first_run + run, generation, arm.champions[run]) for run in runs
    )


def columns(data: bytes, width: int, kind: np.dtype[Any]) -> Array:
    """Rows of `width` bytes as `kind`. Columns that were added since they were stored are empty."""
    if width == kind.itemsize:
        return np.frombuffer(data, kind)
    raw = np.frombuffer(data, np.uint8).reshape(-1, stored(width, int))[:, : kind.itemsize]
    rows = np.zeros(len(raw), kind)
    for name in kind.names or ():
        rows[name] = np.nan if kind[name].kind == "f" else 0
    rows.view(np.uint8).reshape(len(rows), -1)[:, : raw.shape[1]] = raw
    return rows


class Layout(msgspec.Struct, frozen=True):
    """What a stored array's bytes mean."""

    type: str  # as NumPy writes it
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: Array) -> Self:
        return cls(str(array.dtype.descr) if array.dtype.names else array.dtype.str, array.shape)


def array_rows(owner: str, name: str, array: Array) -> Iterator[tuple[str, str, int, bytes]]:
    """In parts, so that a large array is never in memory twice."""
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for part, start in enumerate(range(0, len(raw), _PART)):
        yield owner, name, part, pack(raw[start : start + _PART].data)


def read_array(database: sqlite3.Connection, owner: str, name: str, array: Array) -> None:
    """Fill a contiguous array of the right size."""
    raw = array.reshape(-1).view(np.uint8)
    query = "SELECT data FROM arrays WHERE owner = ? AND name = ? AND part = ?"
    for part, start in enumerate(range(0, len(raw), _PART)):
        ((blob,),) = database.execute(query, (owner, name, part))
        raw[start : start + _PART] = np.frombuffer(unpack(blob), np.uint8)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file causes into one message."""
    try:
        yield
    except UserError:
        raise
    except (
        sqlite3.Error,
        msgspec.MsgspecError,
        zstandard.ZstdError,
        ValueError,
        LookupError,
        ArithmeticError,
        MemoryError,
    ) as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise UserError(f"{path} is not an mwm-tui record.") from None
        if getattr(error, "sqlite_errorname", "").startswith(
            ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_READONLY")
        ):
            raise UserError(f"Cannot read {path}: {error}.") from None
        raise UserError(f"{path} is damaged or cut short ({error}).") from None


def connect(path: Path) -> sqlite3.Connection:
    """Open an existing record of any released version, and change nothing in it."""
    if not path.is_file():
        raise UserError(f"There is no record at {path}.")
    with reading(path):
        # Not read-only: after a crash SQLite must be able to roll its journal back. And not as a
        # URI, in which SQLite refuses the name of a file server.
        database = sqlite3.connect(path.absolute(), timeout=60, check_same_thread=False)
        try:
            marks = ("application_id", "user_version")
            kind, version = (database.execute(f"PRAGMA {mark}").fetchone()[0] for mark in marks)
            if kind != APPLICATION_ID:
                raise UserError(f"{path} is not an mwm-tui record.")
            if not 1 <= version <= VERSION:
                raise UserError(
                    f"{path} has record format {version}, and this mwm-tui reads up to {VERSION}. "
                    "Upgrade mwm-tui to open it."
                )
            if path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
                raise ValueError("it ends in the middle of a page")
        except BaseException:
            database.close()
            raise
    return database
