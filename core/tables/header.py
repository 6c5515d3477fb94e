"""Find a table's header among the titles, notes and units above its data."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mwm.core.errors import UserError
from mwm.core.tables.cells import is_comment
from mwm.core.tables.numbers import is_number, is_word
from mwm.core.tables.sheets import as_shown

# This many rows of numbers in a row are the data, and no longer notes above them.
_RUN = 3


class Header(NamedTuple):
    place: int  # its position among the rows; −1 if there is none
    headings: list[str]  # empty where the file gives none
    numeric: list[int]  # the columns that mostly hold numbers
    comments: bool  # whether a row that starts with # is a comment, and not a numbered sample


def used_width(row: Sequence[str]) -> int:
    return next((i + 1 for i in reversed(range(len(row))) if row[i].strip()), 0)


def heading(cell: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in as_shown(cell)).split())


def folded(title: str) -> str:
    return " ".join(title.casefold().split())


def _headings(row: list[str], width: int) -> list[str]:
    """A header may be marked as a comment, or follow a label such as `Data:`."""
    if len(row) == width + 1 and (row[0] in ("#", "%", "//") or row[0].endswith(":")):
        row = row[1:]
    elif is_comment(row[0]) and row[0].strip() != "#":
        row = [row[0].lstrip("#%/ "), *row[1:]]
    return list(map(heading, row))


def _start_of_data(rows: list[list[str]], width: int, numeric: list[int]) -> int:
    def is_data(row: list[str]) -> bool:
        cells = [row[i] for i in numeric] if len(row) == width else []
        return any(map(is_number, cells)) and not any(map(is_word, cells))

    flags = [is_data(row) for row in rows]
    for run in range(_RUN, 0, -1):
        for start in range(len(rows) - run + 1):
            if all(flags[start : start + run]):
                return start
    return len(rows) - 1


def _choose(rows: list[list[str]], width: int, numeric: list[int], wanted: set[str]) -> int | None:
    """The row that has the wanted headings, or else the most different words."""

    def merit(place: int) -> tuple[int, int, int] | None:
        row = rows[place]
        cells = [cell for cell in row if cell]
        words = {cell for cell in cells if not is_number(cell)}
        named = len(wanted.intersection(map(folded, cells)))
        if named and (words or not place) and len(cells) >= min(2, width):
            return named, len(words), place
        over_numbers = [row[i] for i in numeric if i < len(row) and row[i]]
        enough = len(cells) >= max(len(numeric) - 1, min(2, width))
        if enough and 2 * sum(map(is_word, over_numbers)) > len(over_numbers):
            return 0, len(words), -place  # of two rows of words the lower gives units
        return None

    fitting = [place for place, row in enumerate(rows) if used_width(row) <= width]
    merits = {place: found for place in fitting if (found := merit(place))}
    return max(merits, key=merits.__getitem__, default=None)


def find_header(
    head: list[tuple[int, list[str]]], name: str, wanted: Collection[str]
) -> Header | None:
    """`wanted` are headings that the user has named. None if there are no rows of numbers."""
    with_numbers = [row for _, row in head if any(map(is_number, row))]
    plain = [row for row in with_numbers if not is_comment(row[0])]
    numbered = [row for row in with_numbers if re.match(r"#\w", row[0])]  # samples such as #7
    comments = len(plain) >= max(len(numbered), 1)
    body = plain if comments else with_numbers
    if not body:
        return None
    widths = Counter(map(len, body))
    width = max(widths, key=lambda each: (widths[each], each))
    titles = set(map(folded, wanted))
    named = [used_width(row) for _, row in head if titles.intersection(map(folded, row))]
    short = width  # most rows may leave out a last column of remarks
    if named and named[-1] > width and any(len(row) == named[-1] for row in body):
        width = named[-1]
    head = [(n, row + [""] * (width - short) if len(row) == short else row) for n, row in head]
    sample = [row + [""] * (width - len(row)) for row in body if len(row) in (short, width)]
    sample = sample[len(sample) // 3 :]  # notes above the data have numbers too
    numeric = [
        i
        for i, column in enumerate(zip(*sample, strict=True))
        if sum(map(is_number, column)) > sum(map(is_word, column))
    ]
    rows = [[] if comments and is_comment(row[0]) else row for _, row in head]
    start = _start_of_data(rows, width, numeric)
    # A header can look like data, with years over its columns, if it has a heading that is wanted.
    above = [_headings(row, width) for _, row in head[: start + 1]]
    if not titles.intersection(map(folded, above[-1])) or start == len(head) - 1:
        above.pop()
    place = _choose(above, width, numeric, titles)
    found = above[place] if place is not None else []
    if len(found) == width - 1 and used_width(rows[start]) == width:
        counting = [row[:1] for row in rows[start : start + 3]] == [["1"], ["2"], ["3"]]
        if counting or not is_number(rows[start][0]):
            found = ["", *found]  # R writes no heading over its row names
    for index in range(len(above)) if not titles.intersection(map(folded, found)) else ():
        if titles.intersection(map(folded, above[index])) and used_width(above[index]) > 1:
            place, found = index, above[index]
    filled = max(map(used_width, sample))
    if place is not None and (used_width(found) > width or len(found) < filled):
        raise UserError(
            f"Line {head[place][0]} of {name} has {used_width(found)} headings, but the rows below "
            f"have {filled} cells. A heading or a number with the separator in it needs quotes."
        )
    return Header(-1 if place is None else place, (found + [""] * width)[:width], numeric, comments)
