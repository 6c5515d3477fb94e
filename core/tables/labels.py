"""This module reads a column as labels, such as `treated` and `control`.

Spellings of one label, such as `Treated` and `treated`, are merged. Dates and times are labels too,
until a problem turns them into numbers.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.tables.names import printable
from mwm.core.tables.sheets import as_shown

# This is the most labels that a column of groups may have.
MOST_GROUPS = 500
# A column with more different texts cannot be groups, even if each group has several spellings.
MOST_TEXTS = 4 * MOST_GROUPS
# This is the code of a row that has no label. As an index it picks the last element of an array.
GAP = -1

# Among words, `none` and `-` are labels like any other.
_MISSING = re.compile(r"|N\.?/?A\.?|n\.?/?a\.?|(?i:nan|nat|<na>|null|missing|#n/a)|#.*[!?]|[?.]+")
# This matches a genotype such as `AaBb`, once it is in lower case.
_DOUBLED_LETTERS = re.compile(r"(?:([a-z])\1)+")
# In a label this short, case tells things apart, as in Co and CO.
_LONGEST_SYMBOL = 2
# Numbers within labels are padded to this many digits, so that they sort by size.
_SORTED_DIGITS = 12


class Labels(NamedTuple):
    """Labels are a column's different names, and for each row a code that says which it has."""

    codes: Array  # an index into `names`, or GAP
    names: list[str]

    @property
    def is_gap(self) -> Array:
        return np.asarray(self.codes == GAP)

    @property
    def counts(self) -> Array:
        """Count the rows that have each name."""
        return np.bincount(self.codes[~self.is_gap], minlength=len(self.names))

    def select(self, rows: Array | slice) -> "Labels":
        """Return the labels of some rows, without the names that only other rows have."""
        codes = self.codes[rows]
        in_use = Labels(codes, self.names).counts > 0
        new_codes = np.append(np.cumsum(in_use) - 1, GAP)  # a gap picks the last, and stays one
        return Labels(new_codes[codes], [self.names[code] for code in np.flatnonzero(in_use)])

    def per_row(self, value_of_name: Sequence[float]) -> Floats:
        """Turn a value for each name into a value for each row. A gap gets NaN."""
        return np.asarray(np.array([*value_of_name, np.nan])[self.codes])


def spelling_key(label: str) -> str:
    """Return a text that is equal for all spellings of one label.

    Case is a slip in `Treated`, and the whole point of `Co` or of the genotype `AaBb`.
    """
    # `Ctrl.` is the same label as `Ctrl`, and `7.0` the same as `7`.
    label = unicodedata.normalize("NFKC", label).rstrip(".") or label
    folded = re.sub(r"^(-?\d+)\.0+$", r"\1", label.casefold())
    case_matters = len(label) <= _LONGEST_SYMBOL or _DOUBLED_LETTERS.fullmatch(folded)
    return label if case_matters else folded


def number_in(label: str) -> float:
    """Return the number that a label spells, or infinity, which sorts words after numbers.

    A fraction is rounded to 7 digits, so that it is the same after being saved as a 32-bit float.
    """
    try:
        number = float(label.removesuffix("%").replace(",", "."))
        return float(f"{number:.7g}") if number % 1 else number
    except ValueError:
        return math.inf


def _natural_order(label: str) -> tuple[float, str]:
    """Return a key that sorts numbers by their size, and S2 before S10."""
    padded = re.sub(r"\d+", lambda digits: digits.group().zfill(_SORTED_DIGITS), label.casefold())
    return number_in(label), padded


def _tidy(text: str) -> str:
    text = " ".join(as_shown(text).replace("\0", " ").split())
    return printable(text).removesuffix(" 00:00:00")  # a data frame's dates come with a clock


def _merge_spellings(codes: Array, texts: list[str]) -> Labels:
    """Give all spellings of a label one code and the first spelling, and sort the labels."""
    texts = [_tidy(text) for text in texts]
    first_spelling = {
        spelling_key(text): text for text in reversed(texts) if not _MISSING.fullmatch(text)
    }
    keys = sorted(first_spelling, key=_natural_order)
    code_of_key = {key: code for code, key in enumerate(keys)}
    new_codes = [code_of_key.get(spelling_key(text), GAP) for text in texts]
    return Labels(np.array([*new_codes, GAP])[codes], [first_spelling[key] for key in keys])


def labels_of(numbers: Floats, text_of_row: Array, texts: Sequence[str]) -> Labels:
    """Return the labels of a column whose rows hold texts, numbers or both.

    `text_of_row` has an index into `texts`, or is negative for a row that is labelled by its
    value in `numbers`.
    """
    has_number = (text_of_row < 0) & ~np.isnan(numbers)
    values, value_of_row = np.unique(numbers[has_number], return_inverse=True)
    codes = text_of_row.copy()
    codes[has_number] = len(texts) + value_of_row
    names = [text.strip() for text in texts]
    names += [str(value).removesuffix(".0") for value in values]
    if len(names) <= MOST_TEXTS:
        return _merge_spellings(codes, names)
    # Only a column of times keeps this many texts. Times need no sorting, and have no spellings.
    is_missing = [bool(_MISSING.fullmatch(name)) for name in names]
    row_is_missing = np.array([*is_missing, True])[codes]
    return Labels(np.where(row_is_missing, GAP, codes), names)
