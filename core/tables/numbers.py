"""Cells as numbers. Each cell is read by its own signs, and only `1,234` or `1.234` needs more."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.tables.labels import MOST_GROUPS, Labels, labels_of
from mwm.core.tables.times import could_be_time

_MISSING = re.compile(r"|n\.?/?a\.?|#.*[!?]|#n/a|nan|null|none|missing|[-–—?.]+|[-+]?inf(inity)?")
_TRUTH = {"true": 1.0, "false": 0.0}
_PLAIN = str.maketrans(
    dict(zip("−－–．，％\u00a0\u202f\u2009'’", "---.,%     ", strict=True))
    | dict.fromkeys("$€£¥₹\u200b\u200e\u200f\ufeff")
)
_COULD_BE = re.compile(r"[-+(]?\s*[.,]?\d")
_FORTRAN = re.compile(r"(?<=\d)[dD](?=[-+]\d)|(?<=\.\d)[dD]|(?<=\d\d\d)[dD](?=\d)")


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_DOUBTFUL = re.compile(r"(?<![\d.,])[1-9]\d{0,2}[.,]\d{3}(?![\d.,eE])")
# A well of a plate, such as 3D1. Some of them also read as numbers.
_WELL = re.compile(r"\s*[1-9]\d?[A-P][1-9]\d?\s*")


class Cell(NamedTuple):
    value: float = math.nan
    # The decimal sign that it shows. If `doubtful`, that sign may mark thousands instead.
    sign: str = ""
    doubtful: bool = False


# A date or a time is known at a glance to be no number, and a table may have millions.
_MOMENT, _WORD = re.compile(r"\d+(?::|[-/.]\d+[-/.]\d+[T ]\d+:|[-/]\d+[-/])\d"), Cell()


@lru_cache(4096)
def read_cell(cell: str) -> Cell:
    text = cell.translate(_PLAIN).strip()
    if not _COULD_BE.match(text):
        return Cell(_TRUTH.get(text.lower(), math.nan))
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):  # as accountants write it
        text = f"-{negative[1] or negative[2]}"
    percent = text.endswith("%")
    text = re.sub(r"^([-+]) +", r"\1", _FORTRAN.sub("e", text.removesuffix("%").strip()))
    values = {
        sign: float(re.sub(rf"[^-+\deE{sign}]", "", text).replace(",", "."))
        for sign, grammar in _GRAMMARS.items()
        if grammar.fullmatch(text)
    }
    if not values or not math.isfinite(max(map(abs, values.values()))):
        return Cell()
    doubtful = len(set(values.values())) > 1
    sign = next((each for each in values if len(values) == 1 or each in text), "")
    value = values[sign or "."]
    return Cell(value / 100, "" if doubtful else sign) if percent else Cell(value, sign, doubtful)


def is_number(cell: str) -> bool:
    return not math.isnan(read_cell(cell).value)


@lru_cache(4096)
def is_word(cell: str) -> bool:
    """Neither a number nor a sign for a missing one."""
    return not is_number(cell) and not _MISSING.fullmatch(cell.strip().lower())


class Column:
    """A column's cells as they come in, with all that they show about how to read them."""

    def __init__(self, decimal: str | None = None) -> None:
        self.decimal = decimal
        self.verbatim = False  # whether its numbers are labels too, to be kept as they are written
        self.words = 0
        self.signs: set[str] = set()  # the decimal signs that its cells show beyond doubt
        self._whole = 0.0  # a whole number of 100 or more, if it has one
        self.only_wells = True
        self._values: list[Floats] = []
        self._doubts: dict[str, list[Array]] = {}  # by sign, the rows of doubtful cells
        self.first_doubt: tuple[int, str] | None = None
        self._rows = 0
        # Its cells that are no numbers, unless too many of them differ for them to be labels.
        self._texts: dict[str, int] | None = {}
        self._places: list[tuple[Array, list[int]]] = []

    def _plain(self, cells: Sequence[str]) -> Floats | None:
        """The quick way, for plain numbers that leave no doubt."""
        joined = "\0".join(cells)
        signs = {sign for sign in ".," if sign in joined}
        if "_" in joined or len(signs | {self.decimal} - {None}) > 1:  # Python would read 1_000
            return None
        plain = joined.replace(",", ".").split("\0") if "," in signs else cells
        try:
            values = np.fromiter(map(float, plain), np.float64, len(cells))
        except ValueError:
            return None
        if len(plain) != len(cells):
            return None
        for sign in signs - self.signs:
            if joined.count(sign) == len(_DOUBTFUL.findall(joined)):
                self._doubt(sign, [i for i, cell in enumerate(cells) if sign in cell], cells)
            else:
                self.signs.add(sign)
        return np.where(np.isfinite(values), values, np.nan)

    def _doubt(self, sign: str, rows: list[int], cells: Sequence[str]) -> None:
        if rows:
            self.first_doubt = self.first_doubt or (self._rows + rows[0], cells[rows[0]].strip())
            self._doubts.setdefault(sign, []).append(np.array(rows, np.int32) + self._rows)

    def _keep_texts(self, rows: Array, cells: Sequence[str]) -> None:
        if (texts := self._texts) is None:
            return
        places = [texts.setdefault(cells[i], len(texts)) for i in rows.tolist()]
        self._places.append((rows + self._rows, places))
        if len(texts) > 4 * MOST_GROUPS and not any(map(could_be_time, islice(texts, 5))):
            self._texts, self._places = None, []

    def labels(self, numbers: Floats) -> Labels | None:
        """`numbers` are its values. None if its texts were too many to keep."""
        if self._texts is None:
            return None
        codes = np.full(self._rows, -1)
        for rows, places in self._places:
            codes[rows] = places
        return labels_of(numbers, codes, list(self._texts))

    def add(self, cells: Sequence[str]) -> list[int]:
        """Gives the positions of the cells that are words."""
        words = []
        if self.verbatim:
            self._keep_texts(np.arange(len(cells)), cells)
        if (values := self._plain(cells)) is None:
            read = [_WORD if _MOMENT.match(cell) else read_cell(cell) for cell in cells]
            values = np.array([cell.value for cell in read])
            others = np.flatnonzero(np.isnan(values))
            words = [i for i in others.tolist() if read[i] is _WORD or is_word(cells[i])]
            if not self.verbatim:
                self._keep_texts(others, cells)
            self.signs.update(cell.sign for cell in read if cell.sign and not cell.doubtful)
            for sign in ".," if len(others) < len(cells) else ():
                self._doubt(sign, [i for i, c in enumerate(read) if c[1:] == (sign, True)], cells)
        if not self._whole:
            large = np.flatnonzero(np.abs(values) >= 100)[:100].tolist()
            self._whole = max(
                (abs(values[i]) for i in large if not read_cell(cells[i]).sign), default=0
            )
        if self.only_wells:
            self.only_wells = all(_WELL.fullmatch(cell) for cell in cells if cell.strip())
        self._values.append(values)
        self.words, self._rows = self.words + len(words), self._rows + len(cells)
        return words

    @property
    def values(self) -> Floats:
        """NaN where a cell is no number. A doubtful one is read as a fraction."""
        if len(self._values) != 1:
            self._values = [np.concatenate([np.empty(0), *self._values])]
        return self._values[0]

    @property
    def hundreds(self) -> bool:
        """Whether its whole numbers fit beside its doubtful ones only if those are thousands."""
        doubtful = [self.values[rows] for parts in self._doubts.values() for rows in parts]
        return bool(doubtful and self._whole > 3 * np.median(np.abs(np.concatenate(doubtful))))

    def evidence(self, separator: str) -> set[str]:
        """The decimal signs that it speaks for. Between commas, `1.125` is hardly a thousand."""
        fractions = separator == "," and "." in self._doubts and not self.hundreds
        return self.signs | {"."} if fractions else self.signs

    def decimal_sign(self, elsewhere: set[str], separator: str) -> str | None:
        """By the user's word, its own cells, or else the signs that are in use `elsewhere`.

        Empty if it has no use for one, and None if that does not settle it.
        """
        marks = set(self._doubts)
        if self.decimal or not marks:
            return self.decimal or ("" if len(self.signs) != 1 else min(self.signs))
        if self.signs:
            return min(self.signs) if len(self.signs) == 1 else None
        if len(elsewhere) == 1:
            (sign,) = elsewhere
            # The other columns may be version numbers or lists, so thousands need a second witness.
            usual = (separator == ",") == (sign == ".")
            return sign if marks == {sign} or self.hundreds or usual else None
        sure = separator == "," or not elsewhere
        return "." if marks == {"."} and sure and not self.hundreds else None

    def numbers(self, decimal: str) -> Floats:
        values = self.values
        for sign in self._doubts.keys() - {decimal}:
            rows, values = np.concatenate(self._doubts[sign]), values.copy()
            values[rows] = np.round(values[rows] * 1000)
        return values
