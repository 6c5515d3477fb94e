"""A `Table` is a user's data as named columns, whether they came from a file or from Python.

Each of the source's lines is a row of the table, or is skipped for a reason that `notes` gives.
Messages refer to a file's rows by their lines, from 1, and to other rows by their indices, from 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.tables.column import Column
from mwm.core.tables.header import folded
from mwm.core.tables.labels import MOST_GROUPS, Labels
from mwm.core.tables.missing_codes import find_missing_codes
from mwm.core.tables.summaries import summary_rows

# This is the name of a table that comes from Python and not from a file.
IN_MEMORY = "data"
# A message lists at most this many ranges of rows, unless it says otherwise.
_MOST_RANGES = 8


def _ranges(numbers: list[int]) -> list[range]:
    """Gather ascending numbers into ranges of successive ones."""
    ranges: list[range] = []
    for number in numbers:
        if ranges and ranges[-1].stop == number:
            ranges[-1] = range(ranges[-1].start, number + 1)
        else:
            ranges.append(range(number, number + 1))
    return ranges


def lines_text(lines: Iterable[int], most: int = _MOST_RANGES, word: str = "line") -> str:
    """Return a text such as `lines 2 to 5, 9`, with at most `most` ranges."""
    numbers = sorted(lines)
    ranges = _ranges(numbers)
    listed = [f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in ranges[:most]]
    noun = f"{word}s" if len(numbers) > 1 else word
    text = f"{noun} {', '.join(listed)}"
    unlisted = sum(map(len, ranges[most:]))
    return f"{text} and {unlisted:,} more" if unlisted else text


def default_title(column: int) -> str:
    """Return what a column without a heading is called."""
    return f"column{column + 1}"


def find_title(title: str, titles: Sequence[str], table_name: str) -> int:
    """Return the index of a title, as it is written or else regardless of case and spacing."""
    for compared in (str, folded):
        matches = [
            index for index, other in enumerate(titles) if compared(other) == compared(title)
        ]
        if len(matches) > 1:
            raise UserError(f"{table_name} has {len(matches)} columns called '{title}'.")
        if matches:
            return matches[0]
    raise unknown(f"column of {table_name}:", title, titles)


@dataclass(eq=False)
class Table:
    """A table's methods take a column by its index, and give a value for each of `lines`."""

    name: str
    headings: list[str]  # as the source has them, and empty where it has none
    titles: list[str]  # what the columns are called: their headings, or `column1` and so on
    columns: list[Column]
    lines: Array  # each row's line in its file, or its index in its frame
    skipped: dict[str, list[int]] = field(default_factory=dict)  # other lines, by the reason
    row_word: str = "line"  # what messages call an entry of `lines`
    # A bare table comes from a plain array, whose columns are known by their places. Its numbers
    # are taken as they are: every column is an input, and no value is a code or a summary.
    is_bare: bool = False
    # The next two help to settle the decimal sign. They are the sign between a file's cells, and a
    # decimal sign that is known from elsewhere, such as the table that was fitted before.
    separator: str = ""
    expected_decimal: str = ""
    uncomputed: frozenset[int] = frozenset()  # columns of formulas without stored values

    def __post_init__(self) -> None:
        # The columns keep their summary rows, so these say which of their rows are data.
        self._lines_with_summaries = self.lines
        self._data_rows: Array | slice = slice(None)

    def skip_summaries(self) -> None:
        """Leave out the rows that are totals, means and the like."""
        numeric = [
            column.values for index, column in enumerate(self.columns) if self.has_numbers(index)
        ]
        if self.is_bare or not numeric:
            return
        suspects: dict[int, str] = {}
        for column in reversed(self.columns):  # so that a row's first label counts
            suspects |= column.statistic_labels
        if summaries := summary_rows(suspects, numeric):
            self.skipped["a summary of the rows above"] = self.lines[summaries].tolist()
            self._data_rows = np.delete(np.arange(len(self.lines)), summaries)
            self.lines = self.lines[self._data_rows]

    def notes(self) -> list[str]:
        """Return a sentence for each reason for which lines were skipped."""
        return [
            f"Left out {lines_text(lines, word=self.row_word)}: {reason}."
            for reason, lines in self.skipped.items()
        ]

    def rows_text(self, marked: Array, most: int = _MOST_RANGES) -> str:
        """Name the rows that a mask marks, as in `lines 2 to 5, 9`."""
        return lines_text(self.lines[marked].tolist(), most, self.row_word)

    def find(self, title: str) -> int:
        """Return the index of the column that the user means, or raise a `UserError`."""
        # A frame's heading `Unnamed: 0` has the title `column1`, and may be named by either.
        if title and title in self.headings and title not in self.titles:
            return self.headings.index(title)
        return find_title(title, self.titles, self.name)

    def has_heading(self, index: int) -> bool:
        return self.titles[index] == self.headings[index]

    def why_no_numbers(self, index: int) -> str:
        """Say what a column is if it is not one of numbers, or else return an empty text."""
        column = self.columns[index]
        number_count = np.count_nonzero(~np.isnan(column.values))
        if column.word_count and column.only_wells:  # wells of a plate, such as 3D1 and 1E1
            return "labels"
        if column.word_count > number_count:
            return "text"
        if number_count:
            return ""
        if index in self.uncomputed:
            return "formulas without stored values: open and save it in a spreadsheet program"
        return "empty"

    def has_numbers(self, index: int) -> bool:
        return not self.why_no_numbers(index)

    def decimal_sign(self, index: int) -> str:
        """Return a column's decimal sign, which is empty if it shows none.

        If a cell such as `1,234` leaves it unclear, a `UserError` asks the user to state it.
        """
        column = self.columns[index]
        doubt = column.first_doubt
        signs_elsewhere = set(self.expected_decimal)
        if doubt:
            for other_index, other in enumerate(self.columns):
                if other_index != index and self.has_numbers(other_index):
                    signs_elsewhere |= other.suggested_signs(self.separator)
        sign = column.decimal_sign(signs_elsewhere, self.separator)
        if sign is None and doubt:
            mark = "comma" if "," in doubt.cell else "point"
            raise UserError(
                f"{self.row_word.title()} {self._lines_with_summaries[doubt.row]} has {doubt.cell} "
                f"under '{self.titles[index]}', where the {mark} may mark decimals or thousands. "
                "Say which is the decimal sign: --set decimal=, or --set decimal=."
            )
        return sign or ""

    def _numbers_with_summaries(self, index: int) -> Floats:
        column = self.columns[index]
        return column.numbers(self.decimal_sign(index)) if column.first_doubt else column.values

    def numbers(self, index: int) -> Floats:
        """Return a column's numbers, with NaN for each cell that is none."""
        return self._numbers_with_summaries(index)[self._data_rows]

    def without_codes(self, index: int, notes: list[str], fitted: Floats | None = None) -> Floats:
        """Return `numbers` with NaN for codes such as −999, and add a note on those to `notes`.

        For new rows, `fitted` has the values that this column had in the fit.
        """
        values = self.numbers(index)
        if self.is_bare:
            return values
        is_code = find_missing_codes(values, fitted)
        if not is_code.any():
            return values
        codes = " and ".join(f"{code:g}" for code in np.unique(values[is_code]))
        where = self.rows_text(is_code)
        notes.append(f"Took {codes} under '{self.titles[index]}' as missing: {where}.")
        return np.where(is_code, np.nan, values)

    def labels(self, index: int) -> Labels | None:
        """Return a column as labels, or None if it has far too many different texts."""
        column = self.columns[index]
        if column.verbatim or not self.has_numbers(index):
            labels = column.labels(column.values)  # which never asks the user for the decimal sign
        else:
            labels = column.labels(self._numbers_with_summaries(index))
        return None if labels is None else labels.select(self._data_rows)

    def required_labels(self, index: int) -> Labels:
        """Return a column as labels, or raise a `UserError`."""
        labels = self.labels(index)
        if labels is None:
            raise UserError(f"'{self.titles[index]}' has over {MOST_GROUPS} different labels.")
        return labels
