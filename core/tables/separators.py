"""This module works out which sign separates the cells of a text table.

The first lines are split at each usual separator in turn. The right one gives many rows of equal
width that have numbers, and a row of words that could be their header.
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
# A separator is in the running if it gives this share of the rows that the best one gives.
_SHARE_OF_ROWS = 0.8
# Comments are disregarded if at least this many other lines remain.
_FEWEST_LINES = 3
# Excel reads a first line such as `sep=;` as the separator.
_EXCEL_HINT = re.compile(r'"?sep=(?P<separator>.)"?\s*')


class Layout(NamedTuple):
    """A layout is the sign between a table's cells, and the number of cells in a row."""

    separator: str
    width: int


_SINGLE_COLUMN = Layout("\t", 1)


class _Shape(NamedTuple):
    """A shape describes the table that one way of splitting gives. The greater shape is better."""

    numbers: int = 0  # how many cells of its rows are numbers
    rows: int = 0  # how many lines have numbers and the commonest width
    has_header: bool = False
    width: int = 1


def _shape_of(rows: list[list[str]]) -> _Shape:
    rows = [row for row in rows if len(row) > 1]
    with_numbers = [row for row in rows if count_numbers(row)]
    if not with_numbers:
        return _Shape()
    ((width, row_count),) = Counter(map(len, with_numbers)).most_common(1)
    numbers = sum(count_numbers(row) for row in with_numbers if len(row) == width)
    has_header = any(len(row) >= width and not count_numbers(row) for row in rows)
    return _Shape(numbers, row_count, has_header, width)


def _best_shape(lines: list[str], separator: str) -> _Shape:
    """Split the lines one by one, and also as CSV, in which every row may span several lines."""
    shape = _shape_of([split_line(line, separator) for line in lines])
    with suppress(csv.Error):
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        shape = max(shape, _shape_of(rows))
    return shape


def _is_single_column(lines: list[str], shapes: dict[str, _Shape]) -> bool:
    """Tell whether the lines read better as one number each than with any separator."""
    most_rows = max(shape.rows for shape in shapes.values())
    number_lines = [place for place, line in enumerate(lines) if is_number(line)]
    if not most_rows or len(number_lines) > most_rows:
        return True
    if len(number_lines) < most_rows or shapes[" "].has_header:
        return False
    # Lines such as `1,5` are a single column if the heading over them has no comma.
    first = number_lines[0]
    return first > 0 and "," not in lines[first - 1]


def _choose_separator(shapes: dict[str, _Shape]) -> str:
    most_rows = max(shape.rows for shape in shapes.values())
    candidates = [sign for sign in _SEPARATORS if shapes[sign].rows >= _SHARE_OF_ROWS * most_rows]
    with_header = [sign for sign in candidates if shapes[sign].has_header]
    if with_header == [" "] and candidates[0] != ",":
        # Spaces split any title into words, so their header counts only against decimal commas.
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
