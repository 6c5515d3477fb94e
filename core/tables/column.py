"""A `Column` holds one column of a table, and can give it as numbers or as labels.

A large file's cells arrive in batches, and are not kept. The column keeps each cell's number, the
different texts that are no numbers, and the evidence for its decimal sign. That sign matters for
*doubtful* cells such as `1,234`, which may be a fraction or a thousand and more. The point or comma
in such a cell is its *mark*. A *word* is a cell that is neither a number nor a gap like `NA`.
"""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.tables.labels import MOST_TEXTS, Labels, labels_of
from mwm.core.tables.numbers import DECIMAL_SIGNS, Reading, is_word, read_number
from mwm.core.tables.summaries import statistic_label
from mwm.core.tables.times import could_be_time

# Cells are read in batches of about this size, which bounds the memory that their texts take.
CELLS_AT_ONCE = 50_000

_DOUBTFUL = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])")
# This matches a well of a plate, such as 3D1. Some wells, such as 1E1, also read as numbers.
_WELL = re.compile(r"\s*[1-9]\d?[A-P][1-9]\d?\s*")
# A date or a time is known at a glance to be no number, and a table may have millions.
_START_OF_TIME = re.compile(r"\d+(?::|[-/.]\d+[-/.]\d+[T ]\d+:|[-/]\d+[-/])\d")
# This reading is no number, like that of any word, but can be told from those by its identity.
_TIME = Reading()

# The first few texts of a column tell whether it holds times.
_TEXTS_SAMPLED = 5
# A whole number of at least this size suggests thousands: beside `850`, `1.020` is likely 1020.
_LARGE = 100
# At most this many large numbers of a batch are examined for being whole.
_LARGE_SAMPLED = 100
# The whole number must also exceed this many times the median doubtful cell, read as a fraction.
_OUT_OF_SCALE = 3


class Doubt(NamedTuple):
    """A doubt is a cell whose mark may be a decimal sign or may set off thousands."""

    row: int
    cell: str


class _TextBatch(NamedTuple):
    """A text batch has the rows that hold a text, and each row's entry in `_text_numbers`."""

    rows: Array
    text_numbers: list[int]


def _with_gaps_for_infinities(values: Floats) -> Floats:
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


class Column:
    """A column is filled by calls of `add`, or made at once by `of_numbers`. Rows count from 0."""

    def __init__(self, decimal: str | None = None, verbatim: bool = False) -> None:
        self.decimal = decimal  # the decimal sign, if the user has stated it
        self.verbatim = verbatim  # whether, as labels, its numbers keep their spelling, as in 007
        self.is_categorical = False  # whether a data frame declares it to hold labels
        self.word_count = 0
        self.only_wells = True  # whether every cell that is filled looks like a well of a plate
        self.statistic_labels: dict[int, str] = {}  # by row, words such as "total" and "mean"
        self.first_doubt: Doubt | None = None

        self._row_count = 0
        self._value_batches: list[Floats] = []
        self._sure_signs: set[str] = set()  # the decimal signs that cells show beyond doubt
        self._doubtful_rows: dict[str, list[Array]] = {}  # by the mark that their cells have
        self._large_whole_number = 0.0  # 0 until one has been seen
        # Each different text gets a number. This becomes None if they are too many for labels.
        self._text_numbers: dict[str, int] | None = {}
        self._text_batches: list[_TextBatch] = []

    @classmethod
    def of_numbers(cls, values: Floats) -> Self:
        """Make a column of numbers that need no reading. Infinity is a gap, as it is in a file."""
        column = cls()
        column.only_wells = False
        column._value_batches = [_with_gaps_for_infinities(values)]
        column._row_count = len(values)
        return column

    def add(self, cells: Sequence[str]) -> None:
        """Read the next batch of cells."""
        if self.verbatim:
            self._keep_texts(np.arange(len(cells)), cells)
        values = self._read_plain_numbers(cells)
        if values is None:
            values = self._read_cell_by_cell(cells)
        if not self._large_whole_number:
            self._look_for_large_whole_number(values, cells)
        if self.only_wells:
            self.only_wells = all(_WELL.fullmatch(cell) for cell in cells if cell.strip())
        self._value_batches.append(values)
        self._row_count += len(cells)

    def _read_plain_numbers(self, cells: Sequence[str]) -> Floats | None:
        """Read a batch quickly, or return None unless all cells are plain numbers of one style."""
        joined = "\0".join(cells)
        signs = {sign for sign in DECIMAL_SIGNS if sign in joined}
        signs_in_use = signs | {self.decimal} if self.decimal else signs
        if len(signs_in_use) > 1 or "_" in joined:  # Python would read 1_000 as a number
            return None
        with_points = joined.replace(",", ".").split("\0") if "," in signs else cells
        if len(with_points) != len(cells):  # a cell has a null character of its own
            return None
        try:
            values = np.fromiter(map(float, with_points), np.float64, len(cells))
        except ValueError:
            return None
        for sign in signs - self._sure_signs:
            # One cell that is not doubtful, such as `1,5`, proves that the sign is decimal.
            if joined.count(sign) == len(_DOUBTFUL.findall(joined)):
                rows = [row for row, cell in enumerate(cells) if sign in cell]
                self._note_doubts(sign, rows, cells)
            else:
                self._sure_signs.add(sign)
        return _with_gaps_for_infinities(values)

    def _read_cell_by_cell(self, cells: Sequence[str]) -> Floats:
        """Read a batch of any cells. Labels repeat, so each different cell is read only once."""
        places: dict[str, int] = {}
        place_of_row = np.array([places.setdefault(cell, len(places)) for cell in cells], int)
        distinct = list(places)
        readings = [_TIME if _START_OF_TIME.match(cell) else read_number(cell) for cell in distinct]
        distinct_values = np.array([reading.value for reading in readings])
        words = {
            place: distinct[place]
            for place in np.flatnonzero(np.isnan(distinct_values)).tolist()
            if readings[place] is _TIME or is_word(distinct[place])
        }
        self._note_words(words, place_of_row)

        values: Floats = distinct_values[place_of_row]
        text_rows = np.flatnonzero(np.isnan(values))
        if not self.verbatim:
            self._keep_texts(text_rows, cells)
        if len(text_rows) < len(cells):
            self._note_signs([readings[place] for place in place_of_row.tolist()], cells)
        return values

    def _note_words(self, words: dict[int, str], place_of_row: Array) -> None:
        """Count a batch's words, and remember the rows of those that name a statistic.

        `words` and `place_of_row` both refer to places among the batch's different cells.
        """
        self.word_count += int(np.bincount(place_of_row)[list(words)].sum())
        # Dates start with digits, and are too many to look each one up.
        labels = {
            place: label
            for place, word in words.items()
            if not word[:2].isdigit() and (label := statistic_label(word))
        }
        for row in np.flatnonzero(np.isin(place_of_row, list(labels))).tolist():
            self.statistic_labels[self._row_count + row] = labels[place_of_row[row]]

    def _note_signs(self, readings: list[Reading], cells: Sequence[str]) -> None:
        self._sure_signs.update(
            reading.sign for reading in readings if reading.sign and not reading.doubtful
        )
        doubtful_rows = [row for row, reading in enumerate(readings) if reading.doubtful]
        for sign in DECIMAL_SIGNS:
            rows = [row for row in doubtful_rows if readings[row].sign == sign]
            self._note_doubts(sign, rows, cells)

    def _note_doubts(self, sign: str, rows: list[int], cells: Sequence[str]) -> None:
        """Remember the rows of this batch whose cells are doubtful and have this mark."""
        if not rows:
            return
        if self.first_doubt is None:
            self.first_doubt = Doubt(self._row_count + rows[0], cells[rows[0]].strip())
        self._doubtful_rows.setdefault(sign, []).append(np.array(rows, np.int32) + self._row_count)

    def _look_for_large_whole_number(self, values: Floats, cells: Sequence[str]) -> None:
        large_rows = np.flatnonzero(np.abs(values) >= _LARGE)[:_LARGE_SAMPLED].tolist()
        whole = [abs(values[row]) for row in large_rows if not read_number(cells[row]).sign]
        self._large_whole_number = max(whole, default=0)

    def _keep_texts(self, rows: Array, cells: Sequence[str]) -> None:
        """Remember the texts in these rows of a batch, unless too many of them differ."""
        known = self._text_numbers
        if known is None:
            return
        text_numbers = [known.setdefault(cells[row], len(known)) for row in rows.tolist()]
        self._text_batches.append(_TextBatch(rows + self._row_count, text_numbers))
        if len(known) > MOST_TEXTS and not any(map(could_be_time, islice(known, _TEXTS_SAMPLED))):
            self._text_numbers = None
            self._text_batches = []

    @property
    def values(self) -> Floats:
        """Return each cell's number, or NaN. A doubtful cell is read as a fraction."""
        if len(self._value_batches) != 1:
            self._value_batches = [np.concatenate([np.empty(0), *self._value_batches])]
        return self._value_batches[0]

    def numbers(self, decimal: str) -> Floats:
        """Return `values`, but with thousands where a doubtful mark is not the decimal sign."""
        values = self.values
        for sign in self._doubtful_rows.keys() - {decimal}:
            rows = np.concatenate(self._doubtful_rows[sign])
            values = values.copy()
            values[rows] = np.round(values[rows] * 1000)
        return values

    def labels(self, numbers: Floats) -> Labels | None:
        """Return the cells as labels, or None if their texts were too many to keep.

        A cell that is no text is labelled by its value in `numbers`.
        """
        if self._text_numbers is None:
            return None
        text_of_row = np.full(self._row_count, -1)
        for batch in self._text_batches:
            text_of_row[batch.rows] = batch.text_numbers
        return labels_of(numbers, text_of_row, list(self._text_numbers))

    @property
    def _suggests_thousands(self) -> bool:
        """Tell whether its whole numbers fit beside its doubtful ones only as thousands."""
        batches = [rows for batches in self._doubtful_rows.values() for rows in batches]
        if not batches:
            return False
        typical_fraction = np.median(np.abs(self.values[np.concatenate(batches)]))
        return bool(self._large_whole_number > _OUT_OF_SCALE * typical_fraction)

    def suggested_signs(self, separator: str) -> set[str]:
        """Return the decimal signs that this column suggests for the table's other columns."""
        # In a file with commas between its cells, `1.125` is hardly a thousand.
        if separator == "," and "." in self._doubtful_rows and not self._suggests_thousands:
            return self._sure_signs | {"."}
        return self._sure_signs

    def decimal_sign(self, signs_elsewhere: set[str], separator: str) -> str | None:
        """Decide on the decimal sign by the user's word, the cells, or else the other columns.

        The result is empty if the column needs none, and None if the evidence does not settle it.
        """
        if self.decimal:
            return self.decimal
        if len(self._sure_signs) == 1:
            (sign,) = self._sure_signs
            return sign
        doubtful_marks = set(self._doubtful_rows)
        if not doubtful_marks:
            return ""
        if self._sure_signs:  # some cells use a point, and others a comma
            return None
        if len(signs_elsewhere) == 1:
            (sign,) = signs_elsewhere
            # The other columns may hold versions like `1.2` or lists like `1,2`. So to read a mark
            # as thousands needs more evidence: large whole numbers, or the separator that usually
            # goes with the sign, which is a comma for points and any other for commas.
            suits_separator = (separator == ",") == (sign == ".")
            if doubtful_marks == {sign} or self._suggests_thousands or suits_separator:
                return sign
            return None
        # With no evidence, or with conflicting evidence between commas, `1.234` is a fraction.
        point_is_likely = separator == "," or not signs_elsewhere
        if doubtful_marks == {"."} and point_is_likely and not self._suggests_thousands:
            return "."
        return None
