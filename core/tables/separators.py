"""This module works out which sign separates the cells of a text table.

The first lines are split at each usual separator in turn. The right one gives many rows of equal
width that have numbers, and a row of words that could be their header. A row's width is its number
of cells. A file with a single column has no separator, and is recognised first.
"""

import csv
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from mwm.core.tables.numbers import count_numbers, is_number
from mwm.core.tables.splitting import is_comment, split_line

# `1,5;2,5` splits evenly at either sign, so the signs that also occur in numbers come last.
_SEPARATORS = "\t;|, "
# A separator is a candidate if it gives at least this share of the rows that the best one gives.
_SHARE_OF_ROWS = 0.8
# Comment lines are disregarded, unless fewer than this many other lines would remain.
_FEWEST_LINES = 3
# Excel reads a first line such as `sep=;` as the separator.
_EXCEL_HINT = re.compile(r'"?sep=(?P<separator>.)"?\s*')


class Layout(NamedTuple):
    """A layout is the sign between a table's cells, and the number of cells in a row."""

    separator: str
    width: int


# The tab only stands in for a separator here, and leaves a cell such as `1,5` whole.
_SINGLE_COLUMN = Layout("\t", 1)


class _Shape(NamedTuple):
    """A shape describes the table that one way of splitting the lines gives.

    That table's rows are the lines that have numbers and the commonest width. The defaults stand
    for no table at all.
    """

    numbers: int = 0  # how many cells of the table's rows are numbers
    rows: int = 0
    has_header: bool = False  # whether some line has no numbers, and enough cells to be the header
    width: int = 1


def _preference(shape: _Shape) -> tuple[int, int, bool, int]:
    """Return a key by which more numbers are better. Each later part only breaks ties."""
    return shape.numbers, shape.rows, shape.has_header, shape.width


def _shape_of(rows: list[list[str]]) -> _Shape:
    """Describe the table in these split lines. A line that did not split counts for nothing."""
    rows = [row for row in rows if len(row) > 1]
    with_numbers = [row for row in rows if count_numbers(row)]
    if not with_numbers:
        return _Shape()
    ((width, row_count),) = Counter(map(len, with_numbers)).most_common(1)
    numbers = sum(count_numbers(row) for row in with_numbers if len(row) == width)
    has_header = any(len(row) >= width and not count_numbers(row) for row in rows)
    return _Shape(numbers, row_count, has_header, width)


def _best_shape(lines: list[str], separator: str) -> _Shape:
    """Return the better shape of two: with each line as a row, or with the lines read as CSV.

    The two differ where a quoted cell has a line break in it.
    """
    shape = _shape_of([split_line(line, separator) for line in lines])
    with suppress(csv.Error):
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        shape = max(shape, _shape_of(rows), key=_preference)
    return shape


def _is_single_column(lines: list[str], shapes: dict[str, _Shape]) -> bool:
    """Tell whether the lines read better as one number each than with any separator."""
    most_rows = max(shape.rows for shape in shapes.values())
    number_lines = [place for place, line in enumerate(lines) if is_number(line)]
    if not most_rows or len(number_lines) > most_rows:
        return True
    if len(number_lines) < most_rows:
        return False

    # As many lines are single numbers as can be split, so the header must decide. A line such as
    # `10 200` may be one number with a space for thousands, but under `x y` it is two.
    if shapes[" "].has_header:
        return False
    # A line such as `1,5` is one number under `x`, and two under `x,y` or without any header.
    first = number_lines[0]
    return first > 0 and "," not in lines[first - 1]


def _choose_separator(shapes: dict[str, _Shape]) -> str:
    """Return the first candidate in `_SEPARATORS` that gives a header, or else simply the first."""
    most_rows = max(shape.rows for shape in shapes.values())
    candidates = [sign for sign in _SEPARATORS if shapes[sign].rows >= _SHARE_OF_ROWS * most_rows]
    with_header = [sign for sign in candidates if shapes[sign].has_header]
    if with_header == [" "] and candidates[0] != ",":
        # Spaces split any title into words, so `My results` over `1; 2` is no sign of spaces. They
        # win only against commas, which are then decimal signs: `x y` over `1,5 2,5`.
        return candidates[0]
    return (with_header or candidates)[0]


def find_layout(head: list[str]) -> Layout:
    """Return the layout of a text table, judged by its first lines."""
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator = hint["separator"]
        return Layout(separator, _best_shape(head[1:], separator).width)
    lines = [line for line in head if not is_comment(line)]
    if len(lines) < _FEWEST_LINES:
        lines = head
    shapes = {separator: _best_shape(lines, separator) for separator in _SEPARATORS}
    if _is_single_column(lines, shapes):
        return _SINGLE_COLUMN
    separator = _choose_separator(shapes)
    return Layout(separator, shapes[separator].width)
