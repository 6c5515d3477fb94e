"""This module turns data from Python into a `Table`.

A frame is any data with named columns: a data frame, a dict, a structured array or a series with a
name. A plain array makes a *bare* frame, whose columns are known by their places. A column of
numbers stays an array. Any other column becomes cells of text, which are read just as a file's are.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from types import NoneType
from typing import Any, Self

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.tables.column import CELLS_AT_ONCE, Column
from mwm.core.tables.frame_rows import Content, SortedRows, select_rows, sort_rows
from mwm.core.tables.header import (
    tidy_heading,
)
from mwm.core.tables.sheets import cell_text
from mwm.core.tables.table import IN_MEMORY, Table, default_title, find_title

# This is the name that pandas gives to a column that had no heading in its file.
_UNNAMED = re.compile(r"Unnamed: (?P<index>\d+)")
_NUMBER_TYPES = (Real, Decimal, np.bool_, NoneType)
# Past this size a float no longer holds every whole number.
_LARGEST_EXACT = 2**53


def named_columns(data: Any) -> dict[str, Any] | None:
    """Return the columns of a frame by name, or None for data without names."""
    field_names = getattr(getattr(data, "dtype", None), "names", None)
    if field_names:
        return {name: data[name] for name in field_names}
    if getattr(data, "ndim", None) == 1:
        name = getattr(data, "name", None)
        return None if name in (None, "") else {str(name): data}
    if hasattr(data, "columns"):
        keys = list(data.columns)
    elif hasattr(data, "keys"):
        keys = list(data)
    else:
        return None
    if len(set(map(str, keys))) < len(keys):
        raise UserError("Two columns have the same name.")
    return {str(key): data[key] for key in keys}


def are_places(names: Sequence[str]) -> bool:
    """Tell whether names are 0, 1, 2 and so on, as in a data frame that was made from an array."""
    return set(names) == {str(place) for place in range(len(names))}


def as_array(data: Any) -> Array:
    """Return data as an array, in which numbers among texts are still numbers."""
    try:
        array = np.asarray(data)
    except ValueError:
        raise UserError("The rows must all have the same length.") from None
    if array.dtype.kind in "US":
        return np.asarray(data, object)
    if array.dtype == object and hasattr(data, "isna"):  # pandas has missing values of its own
        return np.where(np.asarray(data.isna()), np.array(None), array)
    return array


def _as_floats(array: Array) -> Floats:
    try:
        return np.asarray(array, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"The inputs, targets and weights must be numbers: {error}.") from None


def _holds_numbers(array: Array) -> bool:
    if array.dtype == object:
        return all(issubclass(kind, _NUMBER_TYPES) for kind in set(map(type, array.flat)))
    return array.dtype.kind in "biuf"


def _is_categorical(column: Any) -> bool:
    return getattr(getattr(column, "dtype", None), "name", "") == "category"


def _floats_keep_labels(array: Array) -> bool:
    """Tell whether numbers still spell the same labels as floats. `True` and long ids do not."""
    if array.dtype.kind in "iu":
        return bool(np.abs(array).max(initial=0) < _LARGEST_EXACT)
    return array.dtype.kind == "f"


def _as_cell(value: Any) -> str:
    """Return a value as the text that a spreadsheet's cell would give."""
    if isinstance(value, float | np.floating):
        return cell_text(float(value)) if math.isfinite(value) else ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def _as_cells(array: Array) -> list[str]:
    if array.dtype.kind in "Mm":  # in microseconds, times become Python's own
        array = array.astype(f"{array.dtype.kind}8[us]")
    return [value if type(value) is str else _as_cell(value) for value in array.tolist()]


def are_gaps(column: Array) -> Array:
    """Mark the values that are None, NaN or an empty text."""
    if _holds_numbers(column):
        return np.isnan(_as_floats(column))
    return np.array([not cell.strip() for cell in _as_cells(column)], bool)


def _column(content: Content, decimal: str | None, verbatim: bool) -> Column:
    """Read a content. With `verbatim`, a label such as `007` keeps its spelling."""
    if not isinstance(content, list):
        return Column.of_numbers(content)
    column = Column(decimal, verbatim)
    for start in range(0, len(content), CELLS_AT_ONCE):
        column.add(content[start : start + CELLS_AT_ONCE])
    return column


def _was_read_with_points(contents: list[Content], columns: list[Column]) -> bool:
    """Tell whether the frame's file had decimal points, which settles a text such as `1,234`.

    Such a text is *doubtful*: its mark may be a decimal sign or may set off thousands. Fractions in
    other columns show that pandas knew the file's decimal sign. Had that been the comma, pandas
    would have made a number of `1,234` too, unless a word in its column prevented that.
    """
    doubtful = [column for column in columns if column.first_doubt]
    if not doubtful or any(column.word_count for column in doubtful):
        return False
    arrays = (content for content in contents if not isinstance(content, list))
    return any(np.any(array > np.floor(array)) for array in arrays)


def _title(heading: str, index: int) -> str:
    if unnamed := _UNNAMED.fullmatch(heading):
        return default_title(int(unnamed["index"]))
    return heading or default_title(index)


@dataclass(eq=False)
class Frame:
    """A frame gathers the user's columns, as they were given, until `table` reads them.

    A column may be a single value, which stands for all rows.
    """

    names: list[str]
    columns: list[Any]
    is_bare: bool = False
    group_column: int | None = None  # the labels in this column are kept as they are written

    @classmethod
    def of_array(cls, array: Array) -> Self:
        """Make a bare frame of a 2-D array, or of a single column."""
        columns = list(np.atleast_2d(array.T))
        return cls([f"x{place + 1}" for place in range(len(columns))], columns, is_bare=True)

    @classmethod
    def of(cls, data: Any) -> Self:
        """Make a frame of any data, with or without names."""
        columns = named_columns(data)
        if columns is None:
            return cls.of_array(as_array(data))
        names = list(columns)
        arrays = map(as_array, columns.values())
        is_bare = are_places(names) and all(map(_holds_numbers, arrays))
        return cls(names, list(columns.values()), is_bare)

    @property
    def titles(self) -> list[str]:
        """Return what the table will call the columns."""
        return [_title(tidy_heading(name), index) for index, name in enumerate(self.names)]

    @property
    def row_count(self) -> int:
        shapes = {np.shape(column) for column in self.columns} - {()}
        if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
            raise UserError("The columns must all have the same length.")
        (length,) = shapes.pop() if shapes else (1,)
        return int(length)

    def find(self, name: str) -> int:
        """Return the index of the column that the user means, or raise a `UserError`."""
        if name in self.names:
            return self.names.index(name)
        return find_title(name, self.titles, IN_MEMORY)

    def append(self, name: str, column: Any) -> int:
        """Add a column at the end, and return its index."""
        self.names.append(name)
        self.columns.append(column)
        return len(self.columns) - 1

    def _content(self, index: int, row_count: int) -> Content:
        array = np.broadcast_to(as_array(self.columns[index]), row_count)
        if index == self.group_column:
            is_numbers = _floats_keep_labels(array)
        else:
            is_numbers = self.is_bare or _holds_numbers(array)
        return _as_floats(array) if is_numbers else _as_cells(array)

    def table(
        self,
        name: str = IN_MEMORY,
        *,
        decimal: str | None = None,
        expected_decimal: str = "",
        keep_every_row: bool = False,
    ) -> Table:
        """Read the columns.

        `decimal` is the decimal sign if the user has stated it, and `expected_decimal` is that of
        the table that was fitted before. With `keep_every_row`, no row is skipped.
        """
        row_count = self.row_count
        headings = list(map(tidy_heading, self.names))
        contents = [self._content(index, row_count) for index in range(len(headings))]
        if keep_every_row or self.is_bare:
            rows, skipped = SortedRows(np.arange(row_count), skipped={})
        else:
            rows, skipped = sort_rows(headings, contents)

        columns = []
        for index, content in enumerate(contents):
            is_categorical = _is_categorical(self.columns[index])
            verbatim = is_categorical or index == self.group_column
            column = _column(select_rows(content, rows), decimal, verbatim)
            column.is_categorical = is_categorical
            columns.append(column)
        if not expected_decimal and _was_read_with_points(contents, columns):
            expected_decimal = "."
        table = Table(
            name,
            headings,
            self.titles,
            columns,
            rows,
            skipped,
            row_word="row",
            is_bare=self.is_bare,
            separator="," if expected_decimal == "." else "",  # as the file most likely had
            expected_decimal=expected_decimal,
        )
        if not keep_every_row:
            table.skip_summaries()
        return table
