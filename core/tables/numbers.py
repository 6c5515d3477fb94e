"""This module reads a single cell of text as a number.

Most cells show by themselves whether a point or a comma is their decimal sign. A cell such as
`1,234` or `1.234` does not, since its mark may set off thousands. Such a cell is called doubtful.
It is read as a fraction here, and its `Column` decides later which reading is right.
"""

import math
import re
from functools import lru_cache
from typing import NamedTuple

DECIMAL_SIGNS = ".,"

_MISSING = re.compile(r"|n\.?/?a\.?|#.*[!?]|#n/a|nan|null|none|missing|[-–—?.]+|[-+]?inf(inity)?")
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}
# Typographic signs become plain ones, and marks that group digits become spaces.
_LOOKALIKES = dict(zip("−－–．，％\u00a0\u202f\u2009'’", "---.,%     ", strict=True))
_CURRENCIES_AND_INVISIBLES = dict.fromkeys("$€£¥₹\u200b\u200e\u200f\ufeff")
_TO_PLAIN_SIGNS = str.maketrans(_LOOKALIKES | _CURRENCIES_AND_INVISIBLES)
_START_OF_NUMBER = re.compile(r"[-+(]?\s*[.,]?\d")
# Accountants write −3 as (3) or as 3-.
_ACCOUNTANTS_NEGATIVE = re.compile(r"\((?P<bracketed>.+)\)|(?P<trailed>.+)-")
# Fortran writes 1.5e3 as 1.5D3.
_FORTRAN_EXPONENT = re.compile(r"(?<=\d)[dD](?=[-+]\d)|(?<=\.\d)[dD]|(?<=\d\d\d)[dD](?=\d)")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    """Return the pattern of a number that has this decimal sign and this mark for thousands."""
    in_threes = rf"[1-9]\d{{0,2}}(?:[{thousands} ]\d{{3}})+"
    # Indian numbers have pairs of digits before the last three, as in 12,34,567.
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(?:{in_threes}|{in_lakhs}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?")


_GRAMMAR_BY_SIGN = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class Reading(NamedTuple):
    """A reading is what one cell says: its number, and the decimal sign that it is written with."""

    value: float = math.nan  # NaN if the cell is no number
    sign: str = ""  # empty if the cell shows none
    doubtful: bool = False  # whether the sign may mark thousands instead


def _in_plain_notation(text: str) -> str:
    """Rewrite a Fortran exponent, and close the gap after a leading plus or minus."""
    text = _FORTRAN_EXPONENT.sub("e", text)
    return re.sub(r"^([-+]) +", r"\1", text)


def _values_by_sign(text: str) -> dict[str, float]:
    """Return the text's value under each decimal sign that makes it a number."""
    values = {}
    for sign, grammar in _GRAMMAR_BY_SIGN.items():
        if grammar.fullmatch(text):
            without_thousands = re.sub(rf"[^-+\deE{sign}]", "", text)
            values[sign] = float(without_thousands.replace(",", "."))
    return values


@lru_cache(4096)
def read_number(cell: str) -> Reading:
    """Read a cell as a number, in any of the ways in which people and programs write one."""
    text = cell.translate(_TO_PLAIN_SIGNS).strip()
    if not _START_OF_NUMBER.match(text):
        return Reading(_TRUTH_VALUES.get(text.lower(), math.nan))
    if negative := _ACCOUNTANTS_NEGATIVE.fullmatch(text):
        text = "-" + (negative["bracketed"] or negative["trailed"])
    is_percentage = text.endswith("%")
    text = _in_plain_notation(text.removesuffix("%").strip())

    values = _values_by_sign(text)
    if not values or not all(map(math.isfinite, values.values())):
        return Reading()
    if len(values) == 1:
        (sign,) = values
    else:  # Both signs read `12`, which has no mark, and `1,234`, whose mark is taken as decimal.
        sign = next((sign for sign in values if sign in text), "")
    value = values[sign or "."]
    doubtful = len(set(values.values())) > 1
    if is_percentage:  # `1,234%` is taken as 1.234%, and is no evidence for the decimal sign
        return Reading(value / 100, "" if doubtful else sign)
    return Reading(value, sign, doubtful)


def is_number(cell: str) -> bool:
    return not math.isnan(read_number(cell).value)


@lru_cache(4096)
def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a number nor a sign for a missing one, such as `NA`."""
    return not is_number(cell) and not _MISSING.fullmatch(cell.strip().lower())


def count_numbers(cells: list[str]) -> int:
    return sum(map(is_number, cells))


def count_words(cells: list[str]) -> int:
    return sum(map(is_word, cells))
