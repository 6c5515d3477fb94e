"""A user's table as named columns of numbers."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.problems.cells import HEAD, is_comment, read_rows
from mwm.core.problems.numbers import decimal_sign, is_number, to_numbers

MOST_COLUMNS, MOST_CELLS = 2000, 200_000_000
_CELLS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Table:
    name: str
    headings: list[str]  # empty where the file gives none
    columns: list[Floats]  # NaN where a cell is not a number
    lines: Array
    # For each column, how many cells hold text and not a number or a sign for a missing value.
    words: list[int]
    # The lines at the end that are labelled as a total or an average.
    totals: list[int]

    def title(self, column: int) -> str:
        return self.headings[column] or f"column{column + 1}"

    def find(self, title: str) -> int:
        """A column by its title: exactly, or else regardless of case and spacing."""
        titles = [self.title(column) for column in range(len(self.headings))]
        for key in (str, lambda text: " ".join(text.casefold().split())):
            found = [i for i, each in enumerate(titles) if key(each) == key(title)]
            if len(found) > 1:
                raise UserError(f"{self.name} has {len(found)} columns called '{title}'.")
            if found:
                return found[0]
        raise unknown(f"column of {self.name}:", title, titles)


_TOTAL = re.compile(r"\s*(grand |sub)?(total|sum|summe|mean|average|avg)s?:?\s*", re.IGNORECASE)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", ".", "inf", "-inf"}


def _width(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _clean(heading: str) -> str:
    if is_number(heading) and heading.count("e") == 1 and len(heading) > 20:
        return f"{float(heading):g}"  # a spreadsheet's number
    return " ".join("".join(c if c.isprintable() else " " for c in heading).split())


def _first_data_row(rows: list[list[str]], width: int) -> int:
    """Titles, notes and headings may hold numbers too, but also words where the data have none."""
    body = [row for row in rows if len(row) == width and not is_comment(row)]
    body = [row for row in body if any(map(is_number, row))][-20:]
    numeric = [i for i in range(width) if 2 * sum(is_number(row[i]) for row in body) > len(body)]

    def is_data(row: list[str]) -> bool:
        if len(row) != width or is_comment(row):
            return False
        cells = [row[i] for i in numeric if row[i].strip().lower() not in _MISSING]
        return 2 * len(cells) > len(numeric) and all(map(is_number, cells))

    first = next((i for i, row in enumerate(rows) if is_data(row)), len(rows) - 1)
    # A row with a gap or a slip in it is still data if the header stands above it.
    while first > 1 and len(rows[first - 1]) == len(rows[first - 2]) == width:
        if 2 * sum(is_number(rows[first - 1][i]) for i in numeric) < min(len(numeric), 2):
            break
        if _filled(rows[first - 2]) < len(numeric):
            break
        first -= 1
    return first


def _layout(head: list[tuple[int, list[str]]], name: str) -> tuple[list[str], int]:
    """The headings, and the index of the first row of data."""
    rows = [row for _, row in head]
    widths = Counter(len(r) for r in rows if not is_comment(r) and any(map(is_number, r)))
    if not widths:
        raise UserError(f"{name} has no rows of numbers.")
    width = max(widths, key=lambda each: (widths[each], each))
    first = _first_data_row(rows, width)
    needed = max(sum(map(is_number, rows[first])) - 1, min(2, _filled(rows[first])))

    above = []
    for row in reversed(rows[max(first - 4, 0) : first]):
        if is_comment(row) and row[0].strip() != "#":
            row = [row[0].lstrip("#%/ "), *row[1:]]
        elif len(row) == width + 1 and (row[0] in ("#", "%") or row[0].endswith(":")):
            row = row[1:]
        if _width(row) <= width and _filled(row) >= needed:
            above.append(row)
        elif above:
            break
    if not above and first and not is_comment(rows[first - 1]) and _filled(rows[first - 1]) > 1:
        raise UserError(
            f"Line {head[first - 1][0]} of {name} has {_filled(rows[first - 1])} headings, but the "
            f"rows below have {width} cells. A heading with the separator in it needs quotes."
        )
    # Of two rows of words the upper names the columns, and the lower gives units.
    header = max(reversed(above), key=lambda row: len(set(row) - {""}), default=[])
    if len(header) == width - 1 and _width(rows[first]) == width:
        numbered = [row[0] for row in rows[first : first + 3]] == ["1", "2", "3"]
        if not numbered and is_number(rows[first][0]):
            raise UserError(f"{name} has {width - 1} headings, but its rows have {width} cells.")
        header = ["", *header]  # R writes no heading over its row names
    return [_clean(cell) for cell in (header + [""] * width)[:width]], first


def read_table(path: Path, sheet: str | None = None, decimal: str | None = None) -> Table:
    rows = read_rows(path, sheet)
    head = list(itertools.islice(rows, HEAD))
    headings, first = _layout(head, path.name)
    width = len(headings)
    if width > MOST_COLUMNS:
        raise UserError(f"{path.name} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    least = max((i + 1 for i, heading in enumerate(headings) if heading), default=width)
    body = itertools.chain(head[first:], rows)
    parts: list[list[Floats]] = [[] for _ in headings]
    lines, words, total = [], [0] * width, 0
    last_rows: list[tuple[int, list[str]]] = []
    while batch := list(itertools.islice(body, max(_CELLS_AT_ONCE // width, HEAD))):
        batch = [
            (line, row) for line, row in batch if row[0][:1] not in "#/%" or not is_comment(row)
        ]
        for line, row in batch:
            if len(row) != width:
                if _width(row) > width and any(map(is_number, row)):
                    raise UserError(
                        f"Line {line} of {path.name} has {_width(row)} cells, and the others "
                        f"{width}."
                    )
                # With cells missing there is no telling which column the others belong to.
                row[:] = row[:width] if len(row) >= least else []
                row += [""] * (width - len(row))
        last_rows = (last_rows + batch)[-6:]
        total += len(batch) * width
        if total > MOST_CELLS:
            raise UserError(f"{path.name} is past the limit of {MOST_CELLS:,} cells.")
        columns = list(zip(*(row for _, row in batch), strict=True))
        if decimal is None and any("," in (text := "".join(c)) or "." in text for c in columns):
            decimal = decimal_sign((line, cell) for line, row in batch for cell in row)
        for column, cells in enumerate(columns):
            parts[column].append(numbers := to_numbers(cells, decimal or "."))
            unread = np.flatnonzero(np.isnan(numbers)).tolist()
            words[column] += sum(cells[i].strip().lower() not in _MISSING for i in unread)
        lines.append(np.array([line for line, _ in batch], np.int64))
    joined = [np.concatenate(parts.pop(0)) for _ in headings]
    closing = itertools.takewhile(lambda each: any(map(_TOTAL.fullmatch, each[1])), last_rows[::-1])
    totals = sorted(line for line, _ in closing)
    # If they all say so, the word is just a value in a column of text.
    totals = totals if len(totals) < len(last_rows) else []
    return Table(path.name, headings, joined, np.concatenate(lines), words, totals)
