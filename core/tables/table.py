"""A user's table as named columns of numbers. Every line is a row, or is skipped for a reason."""

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.tables.body import Row, rows_of
from mwm.core.tables.cells import HEAD, Cells, read_cells
from mwm.core.tables.header import Header, find_header, folded
from mwm.core.tables.labels import Labels
from mwm.core.tables.numbers import Column
from mwm.core.tables.summaries import label_of, summary_rows

MOST_COLUMNS, MOST_CELLS = 2000, 200_000_000
_CELLS_AT_ONCE = 50_000
# What loggers and surveys write for "no value".
_CODES = [
    *(
        sign * (10.0**digits - tail)
        for sign in (1, -1)
        for digits in range(3, 10)
        for tail in (1, 0.1, 0.01)
    ),
    *(-99, -99.9, -99.99, -999.25, -32768, -32767, 32767, 65535, 1e30, -1e30, 9.9e37, -9.9e37),
]


def lines_text(lines: Iterable[int], most: int = 8) -> str:
    """`lines 2 to 5, 9`: with at most so many ranges."""
    spans: list[list[int]] = []
    every = sorted(lines)
    for line in every:
        if spans and spans[-1][1] + 1 == line:
            spans[-1][1] = line
        else:
            spans.append([line, line])
    parts = [f"{first}" if first == last else f"{first} to {last}" for first, last in spans[:most]]
    more = sum(last - first + 1 for first, last in spans[most:])
    text = f"line{'s' if len(every) > 1 else ''} {', '.join(parts)}"
    return f"{text} and {more:,} more" if more else text


def _missing_codes(values: Floats, known: Floats | None = None) -> Array:
    """Which values are codes such as −999, far from the rest or from the `known` values."""
    coded = np.isin(values, _CODES)
    rest = values[~coded & ~np.isnan(values)] if known is None else known[~np.isnan(known)]
    if len(rest) < 3 or not coded.any():
        return np.zeros(len(values), bool)
    low, high = rest.min(), rest.max()
    for code in np.unique(values[coded]).tolist():
        repeated = np.count_nonzero(values == code) > 1
        if code < 0:
            far = low >= 0 or code < low - (0.3 if repeated else 2) * (high - low)
        else:  # 999 may well end a series of doses, or be asked for beyond the data
            far = code > high + 2 * (high - low) and (
                repeated or (known is None and "999" in str(code) and code > 20 * high)
            )
        coded &= far | (values != code)
    return coded


class Table:
    def __init__(self, source: Cells, header: Header, decimal: str | None, convention: str) -> None:
        """`convention` is the decimal sign of the table that a formula was fitted to, if any."""
        self.source, self.headings, self.convention = source, header.headings, convention
        self.columns = [Column(decimal) for _ in header.headings]
        self.skipped: dict[str, list[int]] = {}  # lines, by the reason
        self.lines = self._all_lines = np.empty(0, np.int64)  # the latter has summary rows too
        self._data: Array | slice = slice(None)

    def fill(self, rows: Iterator[Row]) -> None:
        lines: list[Array] = [self.lines]
        labels: dict[int, str] = {}
        count, width = 0, len(self.columns)
        while batch := list(itertools.islice(rows, max(_CELLS_AT_ONCE // width, HEAD))):
            if (count + len(batch)) * width > MOST_CELLS:
                raise UserError(f"{self.name} is past the limit of {MOST_CELLS:,} cells.")
            numbers, records = zip(*batch, strict=True)
            for column, cells in zip(self.columns, zip(*records, strict=True), strict=True):
                for word in column.add(cells):
                    if not cells[word][:2].isdigit() and (label := label_of(cells[word])):
                        labels.setdefault(count + word, label)
            lines.append(np.array(numbers, np.int64))
            count += len(batch)
        self.lines = self._all_lines = np.concatenate(lines)
        numeric = [each.values for i, each in enumerate(self.columns) if not self.why_unusable(i)]
        if numeric and (summaries := summary_rows(labels, numeric)):
            self.skipped["a summary of the rows above"] = self.lines[summaries].tolist()
            self._data = np.delete(np.arange(count), summaries)
            self.lines = self.lines[self._data]

    @property
    def name(self) -> str:
        return self.source.name

    def skip(self, reason: str, line: int) -> None:
        self.skipped.setdefault(reason, []).append(line)

    def notes(self) -> list[str]:
        return [f"Left out {lines_text(lines)}: {why}." for why, lines in self.skipped.items()]

    def title(self, column: int) -> str:
        return self.headings[column] or f"column{column + 1}"

    def find(self, title: str) -> int:
        """A column by its title: exactly, or else regardless of case and spacing."""
        titles = [self.title(column) for column in range(len(self.headings))]
        for key in (str, folded):
            found = [i for i, each in enumerate(titles) if key(each) == key(title)]
            if len(found) > 1:
                raise UserError(f"{self.name} has {len(found)} columns called '{title}'.")
            if found:
                return found[0]
        raise unknown(f"column of {self.name}:", title, titles)

    def why_unusable(self, index: int) -> str:
        column = self.columns[index]
        numbers = np.count_nonzero(~np.isnan(column.values))
        if column.words and column.only_wells:
            return "labels"
        if column.words > numbers:
            return "text"
        if index in self.source.uncomputed and not numbers:
            return "formulas without stored values: open and save it in a spreadsheet program"
        return "" if numbers else "empty"

    def decimal_sign(self, index: int) -> str:
        """Empty if the column does not show one."""
        others = [
            each.evidence(self.source.separator)
            for i, each in enumerate(self.columns)
            if i != index and self.columns[index].first_doubt and not self.why_unusable(i)
        ]
        column, elsewhere = self.columns[index], set(self.convention).union(*others)
        sign = column.decimal_sign(elsewhere, self.source.separator)
        if sign is None and column.first_doubt:
            row, cell = column.first_doubt
            mark = "comma" if "," in cell else "point"
            raise UserError(
                f"Line {self._all_lines[row]} has {cell} under '{self.title(index)}', where the "
                f"{mark} may mark decimals or thousands. Say which is the decimal sign: "
                "--set decimal=, or --set decimal=."
            )
        return sign or ""

    def _all_numbers(self, index: int) -> Floats:
        column = self.columns[index]
        return column.numbers(self.decimal_sign(index)) if column.first_doubt else column.values

    def numbers(self, index: int) -> Floats:
        """A value for each of `lines`, with NaN where the cell is no number."""
        return self._all_numbers(index)[self._data]

    def labels(self, index: int) -> Labels | None:
        """For each of `lines`. None if it has far too many different texts."""
        column = self.columns[index]
        plain = column.verbatim or self.why_unusable(index)
        found = column.labels(column.values if plain else self._all_numbers(index))
        return found and found.rows(self._data)

    def without_codes(self, index: int, notes: list[str], known: Floats | None = None) -> Floats:
        """Its `numbers`, with NaN for each code that stands for a missing value."""
        values = self.numbers(index)
        if not (coded := _missing_codes(values, known)).any():
            return values
        codes = " and ".join(f"{code:g}" for code in np.unique(values[coded]))
        where = lines_text(self.lines[coded].tolist())
        notes.append(f"Took {codes} under '{self.title(index)}' as missing: {where}.")
        return np.where(coded, np.nan, values)


def _locate(source: Cells, head: list[Row], wanted: Collection[str]) -> Header:
    """Rows that are read in looking further are added to `head`."""
    header = find_header(head, source.name, wanted)
    titles = {folded(title) for title in wanted if not re.fullmatch(r"column\d+", title)}
    if header and (not titles or titles.intersection(map(folded, header.headings))):
        return header
    head += itertools.islice(source.rows, 100 * HEAD)
    for line, row in head:
        cells = re.split(r"[\t;|,]", "\t".join(row))
        if line > HEAD and len(cells) > 1 and titles.intersection(map(folded, cells)):
            raise UserError(
                f"The header of {source.name} is on line {line}, and is looked for only in the "
                f"first {HEAD} lines. Remove what stands above it."
            )
    if header is None:
        cause = ": its formulas have no stored values" if source.uncomputed else ""
        raise UserError(f"{source.name} has no rows of numbers in its first {HEAD} lines{cause}.")
    return header


def read_table(
    path: Path,
    wanted: Collection[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    convention: str = "",
    groups: str | None = None,
) -> Table:
    """`wanted` are headings that the user has named, which help to find the header.

    The cells under `groups` are kept as they are written.
    """
    source = read_cells(path, sheet)
    head = list(itertools.islice(source.rows, HEAD))
    header = _locate(source, head, wanted)
    if (width := len(header.headings)) > MOST_COLUMNS:
        raise UserError(f"{source.name} has {width:,} columns; the limit is {MOST_COLUMNS:,}.")
    table = Table(source, header, decimal, convention)
    for place, column in enumerate(table.columns):
        column.verbatim = bool(groups) and folded(table.title(place)) == folded(groups or "")
    for line, _ in head[: max(header.place, 0)]:
        table.skip("above the header", line)
    body = itertools.chain(head[header.place + 1 :], source.rows)
    table.fill(rows_of(body, header, source.name, table.skip))
    return table
