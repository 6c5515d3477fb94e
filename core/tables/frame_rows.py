"""This module tells which of a data frame's rows are data, as `body.py` does for a file's lines.

A frame that was read from a file still has that file's units, comments and footnotes as rows, and
a row of gaps for each line such as `,,`.
"""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.tables.body import COMMENT, reason_to_skip
from mwm.core.tables.cells import HEAD_LINES
from mwm.core.tables.header import Header, below_notes, is_mostly_numbers, marks_comments
from mwm.core.tables.numbers import is_number
from mwm.core.tables.splitting import is_comment

# A column's content is an array of numbers, or a list of cells of text.
Content = Floats | list[str]


def _rows_without(is_filled: Callable[[str], object], contents: list[Content]) -> Array:
    """Return the rows with no number in any array, and no text that `is_filled` accepts."""
    rows = np.arange(len(contents[0]))
    for content in contents:  # The arrays go first, since they rule out most rows quickly.
        if not isinstance(content, list):
            rows = rows[np.isnan(content[rows])]
    for content in contents:
        if isinstance(content, list):
            rows = rows[[not is_filled(content[row]) for row in rows.tolist()]]
    return rows


def _comment_rows(first_column: Content, without_numbers: set[int]) -> set[int]:
    """Return the rows that start with a comment's mark. A row of data may be commented out too."""
    if not isinstance(first_column, list):
        return set()
    comments = set(filter(is_comment, set(first_column)))
    if not comments:
        return set()
    head = enumerate(first_column[:HEAD_LINES])
    marked = {row for row, cell in enumerate(first_column) if cell in comments}
    if marks_comments([cell for row, cell in head if row not in without_numbers]):
        return marked
    return marked & without_numbers


def _row_as_cells(contents: list[Content], row: int) -> list[str]:
    cells = []
    for content in contents:
        if isinstance(content, list):
            cells.append(content[row])
        else:
            cells.append("" if np.isnan(content[row]) else f"{content[row]:.17g}")
    return cells


def _is_numeric(content: Content) -> bool:
    if isinstance(content, list):
        return is_mostly_numbers(below_notes(content[:HEAD_LINES]))
    return not np.isnan(content).all()


def _rows_to_skip(headings: list[str], contents: list[Content]) -> dict[str, list[int]]:
    """Find the units, comments and footnotes that a frame has kept from its file, by reason."""
    numeric = [index for index, content in enumerate(contents) if _is_numeric(content)]
    has_text = any(isinstance(content, list) for content in contents)
    if not numeric or not has_text:
        return {}
    header = Header(None, headings, numeric, has_comments=True)
    numeric_contents = [contents[index] for index in numeric]
    without_numbers = set(_rows_without(is_number, numeric_contents).tolist())
    comments = _comment_rows(contents[0], without_numbers)
    skipped: dict[str, list[int]] = {}
    skipped_count = 0
    # Row 0 may give units although it has a number, since a pure number's unit is written as 1.
    for row in sorted(without_numbers | comments | {0}):
        if row in comments:
            reason = COMMENT
        else:
            cells = _row_as_cells(contents, row)
            reason = reason_to_skip(header, cells, is_first=row == skipped_count)
        if reason:
            skipped.setdefault(reason, []).append(row)
            skipped_count += 1
    return skipped


class SortedRows(NamedTuple):
    """A frame's rows are sorted into data and skipped rows. Empty rows are neither."""

    data: Array
    skipped: dict[str, list[int]]  # by the reason


def sort_rows(headings: list[str], contents: list[Content]) -> SortedRows:
    """Sort the rows as a file's lines are sorted. Empty ones are dropped without a note."""
    empty = _rows_without(str.strip, contents)
    filled = np.delete(np.arange(len(contents[0])), empty)
    places = _rows_to_skip(headings, [select_rows(content, filled) for content in contents])
    skipped = {reason: filled[among_filled].tolist() for reason, among_filled in places.items()}
    return SortedRows(np.delete(filled, list(chain(*places.values()))), skipped)


def select_rows(content: Content, rows: Array) -> Content:
    """Return some rows of a column. `rows` ascend, so as many as it has are all of them."""
    if len(rows) == len(content):
        return content
    return [content[row] for row in rows.tolist()] if isinstance(content, list) else content[rows]
