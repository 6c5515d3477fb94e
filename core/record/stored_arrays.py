"""The table `arrays` holds large NumPy arrays, such as a problem's rows or a population.

An array is known by its owner and its name. Only its bytes are stored there, in packed parts. Its
owner keeps its `Layout` elsewhere.
"""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, Self

import msgspec
import numpy as np

from mwm.core.arrays import Array
from mwm.core.record.format import pack, unpack

# An array is stored in parts of this size, so that a large one is never in memory twice. The size
# belongs to the record format.
_PART_BYTES = 1 << 23


class Layout(msgspec.Struct, frozen=True):
    """A layout says what a stored array's bytes mean."""

    type: str  # The type of an element, as NumPy writes it.
    shape: tuple[int, ...]

    @classmethod
    def of(cls, array: Array) -> Self:
        is_structured = bool(array.dtype.names)
        element_type = str(array.dtype.descr) if is_structured else array.dtype.str
        return cls(element_type, array.shape)


class ArrayRow(NamedTuple):
    """This is a row of the table `arrays`."""

    owner: str
    name: str
    part: int
    data: bytes


def array_rows(owner: str, name: str, array: Array) -> Iterator[ArrayRow]:
    """Yield the rows that store an array, packing one part at a time."""
    array_bytes = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    for part, start in enumerate(range(0, len(array_bytes), _PART_BYTES)):
        part_bytes = array_bytes[start : start + _PART_BYTES]
        yield ArrayRow(owner, name, part, pack(part_bytes.data))


def read_array(database: sqlite3.Connection, owner: str, name: str, array: Array) -> None:
    """Fill `array` with the stored one. It must be contiguous and have the same layout."""
    array_bytes = array.reshape(-1).view(np.uint8)
    query = "SELECT data FROM arrays WHERE owner = ? AND name = ? AND part = ?"
    for part, start in enumerate(range(0, len(array_bytes), _PART_BYTES)):
        ((blob,),) = database.execute(query, (owner, name, part))
        array_bytes[start : start + _PART_BYTES] = np.frombuffer(unpack(blob), np.uint8)
