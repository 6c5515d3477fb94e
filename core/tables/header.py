"""This module finds a file's header among the titles, notes and units above its data.

It first learns from the rows that have numbers how wide the table is and which columns are numeric.
That tells where the data start, and the header is the likeliest row above them. Headings that the
user has named, such as the target's, are called wanted, and are the strongest evidence.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeVar

from mwm.core.errors import UserError
from mwm.core.tables.numbers import count_numbers, count_words, is_number, is_word
from mwm.core.tables.sheets import as_shown
from mwm.core.tables.splitting import Row, is_comment

T = TypeVar("T")

# This many successive rows of numbers are the data, and no longer notes above them.
_SUCCESSIVE_ROWS = 3
# R numbers its rows like this, in a first column that has no heading.
_FIRST_ROW_NAMES = [["1"], ["2"], ["3"]]


class Header(NamedTuple):
    """A header gives the headings, and what is needed to tell the rows below from other lines."""

    place: int | None  # its index among the file's rows, or None if the file has no header
    headings: list[str]  # empty where the file gives none
    numeric: list[int]  # the columns that mostly hold numbers
    has_comments: bool  # whether a row that starts with # is a comment, and not a sample like #7


class _Merit(NamedTuple):
    """The row with the greatest merit is the header.

    Merits are compared as tuples, so each field only breaks ties in the fields above it.
    """

    wanted_headings: int
    different_words: int
    tie_break: int  # the row's index to prefer a lower row, or its negative to prefer an upper one


def used_width(row: Sequence[str]) -> int:
    """Count a row's cells up to the last one that is filled."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def tidy_heading(cell: str) -> str:
    """Return a cell as a heading: on one line, and with single spaces."""
    visible = "".join(char if char.isprintable() else " " for char in as_shown(cell))
    return " ".join(visible.split())


def folded(title: str) -> str:
    """Return a title in the form in which it is compared regardless of case and spacing."""
    return " ".join(title.casefold().split())


def padded(row: list[str], width: int) -> list[str]:
    """Cut a row to a width, or fill it up with empty cells."""
    return (row + [""] * width)[:width]


def below_notes(rows: list[T]) -> list[T]:
    """Drop the first third of the rows, which may be notes with numbers, such as `Run 3`."""
    return rows[len(rows) // 3 :]


def is_mostly_numbers(cells: list[str]) -> bool:
    return count_numbers(cells) > count_words(cells)


def _count_wanted(row: list[str], wanted: set[str]) -> int:
    return len(wanted.intersection(map(folded, row)))


def _as_headings(row: list[str], width: int) -> list[str]:
    """Read a row as a header, which may be marked as a comment or follow a label like `Data:`."""
    first, *others = row
    if len(others) == width and (first in ("#", "%", "//") or first.endswith(":")):
        row = others
    elif is_comment(first) and first.strip() != "#":
        row = [first.lstrip("#%/ "), *others]
    return list(map(tidy_heading, row))


def marks_comments(first_cells: list[str]) -> bool:
    """Tell whether # marks comments, by the first cells of the rows that have numbers.

    It does not if most of those rows are numbered samples, such as `#7`.
    """
    unmarked = sum(not is_comment(cell) for cell in first_cells)
    samples = sum(bool(re.match(r"#\w", cell)) for cell in first_cells)
    return unmarked >= max(samples, 1)


def _commonest_width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _full_width(rows: list[list[str]], body: list[list[str]], wanted: set[str]) -> int:
    """Return the table's width, which is the header's if only a few rows have a last remark."""
    usual_width = _commonest_width(body)
    header_widths = [used_width(row) for row in rows if _count_wanted(row, wanted)]
    if header_widths and any(len(row) == header_widths[-1] for row in body):
        return max(usual_width, header_widths[-1])
    return usual_width


def _start_of_data(rows: list[list[str]], width: int, numeric: list[int]) -> int:
    """Return the index at which `_SUCCESSIVE_ROWS` rows of numbers first follow each other.

    Fewer do if the table has no such stretch, and if it has no clean row the last index is given.
    """

    def is_data(row: list[str]) -> bool:
        if len(row) != width:
            return False
        cells = [row[column] for column in numeric]
        return any(map(is_number, cells)) and not any(map(is_word, cells))

    are_data = [is_data(row) for row in rows]
    for length in range(_SUCCESSIVE_ROWS, 0, -1):
        for start in range(len(rows) - length + 1):
            if all(are_data[start : start + length]):
                return start
    return len(rows) - 1


def _merit(
    row: list[str], place: int, width: int, numeric: list[int], wanted: set[str]
) -> _Merit | None:
    """Rate a row as the header, or return None if it cannot be one."""
    filled = [cell for cell in row if cell]
    if used_width(row) > width or len(filled) < min(2, width):
        return None
    words = {cell for cell in filled if not is_number(cell)}
    wanted_count = _count_wanted(filled, wanted)
    if wanted_count and (words or place == 0):
        return _Merit(wanted_count, len(words), tie_break=place)
    # Without a wanted heading, a header has mostly words over the numbers, and may lack one cell.
    over_numbers = [row[column] for column in numeric if column < len(row) and row[column]]
    if len(filled) >= len(numeric) - 1 and 2 * count_words(over_numbers) > len(over_numbers):
        # Of two rows of words, such as `t,v` and `s,m/s`, the lower gives units.
        return _Merit(0, len(words), tie_break=-place)
    return None


def _likeliest_header(
    candidates: list[list[str]], width: int, numeric: list[int], wanted: set[str]
) -> int | None:
    """Return the index of the row that has the wanted headings, or else the most words."""
    merits = {}
    for place, row in enumerate(candidates):
        if merit := _merit(row, place, width, numeric, wanted):
            merits[place] = merit
    return max(merits, key=merits.__getitem__, default=None)


def _has_row_names(headings: list[str], data: list[list[str]], width: int) -> bool:
    """Tell whether the first column holds row names, over which R writes no heading."""
    first_row = data[0]
    if len(headings) != width - 1 or used_width(first_row) != width:
        return False
    first_cells = [row[:1] for row in data[: len(_FIRST_ROW_NAMES)]]
    return first_cells == _FIRST_ROW_NAMES or not is_number(first_row[0])


def find_header(head: list[Row], name: str, named: Collection[str]) -> Header | None:
    """Find the header in a file's first rows, or return None if none of them has a number.

    `name` is the file's, and `named` are the headings that the user has named.
    """
    wanted = set(map(folded, named))
    lines = [line for line, _ in head]
    rows = [row for _, row in head]
    body = [row for row in rows if any(map(is_number, row))]
    has_comments = marks_comments([row[0] for row in body])
    if has_comments:
        body = [row for row in body if not is_comment(row[0])]
    if not body:
        return None

    usual_width = _commonest_width(body)
    width = _full_width(rows, body, wanted)
    rows = [padded(row, width) if len(row) == usual_width else row for row in rows]
    sample = below_notes([padded(row, width) for row in body if len(row) in (usual_width, width)])
    numeric = [
        column for column in range(width) if is_mostly_numbers([row[column] for row in sample])
    ]
    uncommented = [[] if has_comments and is_comment(row[0]) else row for row in rows]
    start = _start_of_data(uncommented, width, numeric)

    candidates = [_as_headings(row, width) for row in rows[:start]]
    # A header such as `country,2020,2021` looks like data, and is known only by a wanted heading.
    first_data = _as_headings(rows[start], width)
    if _count_wanted(first_data, wanted) and start < len(rows) - 1:
        candidates.append(first_data)
    place = _likeliest_header(candidates, width, numeric, wanted)
    headings = [] if place is None else candidates[place]
    if _has_row_names(headings, uncommented[start:], width):
        headings = ["", *headings]
    if not _count_wanted(headings, wanted):
        # A row with a wanted heading is the header even if it does not fit, which is then reported.
        for other_place, row in enumerate(candidates):
            if _count_wanted(row, wanted) and used_width(row) > 1:
                place = other_place
                headings = row

    filled_width = max(map(used_width, sample))
    if place is not None and (used_width(headings) > width or len(headings) < filled_width):
        raise UserError(
            f"Line {lines[place]} of {name} has {used_width(headings)} headings, but the rows "
            f"below have {filled_width} cells. A heading or a number with the separator in it "
            "needs quotes."
        )
    return Header(place, padded(headings, width), numeric, has_comments)
