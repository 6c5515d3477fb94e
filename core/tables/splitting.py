"""This module splits lines of text into cells, given their separator.

Quotation marks are the difficulty. In proper CSV they enclose a cell, which may then hold
separators and line breaks. People also type them as inch marks and ditto marks, and a stray one
must not swallow the rows below it. The table's width, in cells, decides between the readings.
"""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

# A row is the number of its first line and its cells. A plain pair is quickest for millions.
Row = tuple[int, list[str]]

# A quoted cell may run on over at most this many further lines.
_LONGEST_SPAN = 400
# A cell that starts with # is no comment if it is a spreadsheet's error or a colour.
_COMMENT = re.compile(r"\s*(#(?!N/?[AV]\b|[A-Z/0]+[!?]|[0-9a-fA-F]{6}\b)|%\s|//)")


class _LongRow(NamedTuple):
    """A long row has line breaks within a quoted cell."""

    cells: list[str]
    further_lines: int


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text))


def _split_ignoring_quotes(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else line.split(separator)


def _split_as_csv(text: str, separator: str) -> list[str] | None:
    """Return the cells of a row, or None unless all of its quotation marks are in order."""
    if separator == " ":
        text = text.replace("\t", " ").strip()
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    return None


def split_line(line: str, separator: str) -> list[str]:
    """Split one line. A quotation mark that is not closed at a cell's end is an ordinary sign."""
    if '"' not in line:
        return _split_ignoring_quotes(line, separator)
    cells = _split_as_csv(line, separator)
    if cells is not None:
        return cells
    if separator == " ":
        line = " ".join(line.split())
    sign = re.escape(separator)
    quoted_cell = rf' *"((?:[^"]|"")*)" *(?={sign}|$)'
    plain_cell = rf"([^{sign}]*)"
    matches = re.findall(rf"(?:^|{sign})(?:{quoted_cell}|{plain_cell})", line)
    return [quoted.replace('""', '"') or plain for quoted, plain in matches]


def _has_ditto_mark(line: str, separator: str) -> bool:
    return any(cell.strip() == '"' for cell in _split_ignoring_quotes(line, separator))


def _long_row(first: str, later: Iterable[str], separator: str, width: int) -> _LongRow | None:
    """Join a line that leaves a quotation mark open with the lines up to the one that closes it.

    Return None if the mark seems to be stray, which is likely if the lines are whole rows by
    themselves. A whole row has `width` cells.
    """
    text = first
    saw_whole_row = len(split_line(first, separator)) == width
    for further_lines, line in enumerate(later, 1):
        text += f"\n{line}"
        if len(split_line(line, separator)) == width:
            # Two whole rows suggest a stray mark. The exception is a pair of adjacent lines such as
            # `1,"cold` and `windy",2`, which is proper CSV unless a mark is a cell by itself.
            has_ditto = _has_ditto_mark(first, separator) or _has_ditto_mark(line, separator)
            if saw_whole_row and (further_lines > 1 or has_ditto):
                return None
            saw_whole_row = True
        if '"' in line and (cells := _split_as_csv(text, separator)):
            if saw_whole_row and len(cells) != width:
                return None
            return _LongRow(cells, further_lines)
    return None


def split_lines(lines: Iterator[str], separator: str, width: int) -> Iterator[Row]:
    """Yield the rows of a text, whose table has `width` cells in a row. Lines count from 1."""
    read_ahead: deque[str] = deque()
    number = 0
    while True:
        line = read_ahead.popleft() if read_ahead else next(lines, None)
        if line is None:
            return
        number += 1
        if '"' not in line:
            yield number, _split_ignoring_quotes(line, separator)
            continue

        cells = _split_as_csv(line, separator)
        if cells is None and not is_comment(line):
            read_ahead.extend(itertools.islice(lines, _LONGEST_SPAN - len(read_ahead)))
            if long_row := _long_row(line, read_ahead, separator, width):
                yield number, long_row.cells
                for _ in range(long_row.further_lines):
                    read_ahead.popleft()
                number += long_row.further_lines
                continue

        cells = cells or split_line(line, separator)
        if len(cells) != width:
            # Two ditto marks, as in `1,",",4`, look like the quotation marks around one cell.
            unquoted = _split_ignoring_quotes(line, separator)
            if len(unquoted) == width:
                cells = unquoted
        yield number, cells
