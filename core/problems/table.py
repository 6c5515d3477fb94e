"""A user's table as named columns of numbers."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.problems.cells import HEAD, is_comment, read_rows
from mwm.core.problems.header import MISSING, find_header, used_width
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
    # The lines that start like a comment, but otherwise look like rows.
    commented: list[int]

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


def read_table(path: Path, sheet: str | None = None, decimal: str | None = None) -> Table:
    rows = read_rows(path, sheet)
    head = list(itertools.islice(rows, HEAD))
    headings, first = find_header(head, path.name)
    width = len(headings)
    if width > MOST_COLUMNS:
        raise UserError(f"{path.name} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    least = max((i + 1 for i, heading in enumerate(headings) if heading), default=width)
    body = itertools.chain(head[first:], rows)
    parts: list[list[Floats]] = [[] for _ in headings]
    lines, words, total = [], [0] * width, 0
    commented: list[int] = []
    last_rows: list[tuple[int, list[str]]] = []
    while batch := list(itertools.islice(body, max(_CELLS_AT_ONCE // width, HEAD))):
        remarks = {n: row for n, row in batch if row[0][:1] in "#/%" and is_comment(row)}
        commented += [
            n for n, row in remarks.items() if len(row) == width and any(map(is_number, row))
        ]
        batch = [each for each in batch if each[0] not in remarks] if remarks else batch
        for line, row in batch:
            if len(row) != width:
                if used_width(row) > width and any(map(is_number, row)):
                    raise UserError(
                        f"Line {line} of {path.name} has {used_width(row)} cells, and the others "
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
            words[column] += sum(cells[i].strip().lower() not in MISSING for i in unread)
        lines.append(np.array([line for line, _ in batch], np.int64))
    joined = [np.concatenate(parts.pop(0)) for _ in headings]
    closing = itertools.takewhile(lambda each: any(map(_TOTAL.fullmatch, each[1])), last_rows[::-1])
    totals = sorted(line for line, _ in closing)
    # If they all say so, the word is just a value in a column of text.
    totals = totals if len(totals) < len(last_rows) else []
    return Table(path.name, headings, joined, np.concatenate(lines), words, totals, commented)
