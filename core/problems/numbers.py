"""Cells as numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError

_PLAIN = str.maketrans(
    dict(zip("−－．，dD", "--.,ee", strict=True)) | dict.fromkeys("'’\u00a0\u202f$€£")
)
# 1,234 and 1.234 may each be a fraction or a thousand and more.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MARKED = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*( \d{3}[\d.,]*)*([eE][-+]?\d+)?\s*%?")
_GROUPED = {
    ".": re.compile(r"[-+]?\d{1,3}([, ]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?\d{1,3}([. ]\d{3})+(,\d*)?"),
}


def _plain(cell: str) -> str:
    """Without currency signs and wide characters, and with an accountant's minus in front."""
    text = cell.translate(_PLAIN).strip()
    negative = re.fullmatch(r"\((.+)\)|(.+)-", text)
    return f"-{negative[1] or negative[2]}" if negative else text


def is_number(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(_plain(cell)))


def decimal_sign(cells: Iterable[tuple[int, str]]) -> str:
    """The decimal sign that a table's cells show. Each comes with its line number."""
    votes, doubtful = {".": 0, ",": 0}, None
    for line, cell in cells:
        text = _plain(cell)
        marks = [mark for mark in text if mark in ".,"]
        if not marks or not _MARKED.fullmatch(text):
            continue
        if _AMBIGUOUS.fullmatch(text):
            doubtful = doubtful or ((line, text) if "," in text else None)
        elif marks.count(marks[-1]) == 1:
            votes[marks[-1]] += 1
    if doubtful and not any(votes.values()):
        raise UserError(
            f"Line {doubtful[0]} has {doubtful[1]}, where the comma may mark decimals or "
            "thousands. Say which is the decimal sign: --set decimal=, or --set decimal=."
        )
    return max(votes, key=lambda sign: votes[sign])


def _number(cell: str, decimal: str) -> float:
    text = _plain(cell)
    percent, text = text.endswith("%"), text.removesuffix("%").rstrip()
    if _GROUPED[decimal].fullmatch(text) and not text.lstrip("+-").startswith("0"):
        text = re.sub("[, ]" if decimal == "." else "[. ]", "", text)
    try:
        number = float(text.replace(decimal, ".").replace("_", " "))
    except ValueError:
        return math.nan
    return number / 100 if percent else number


def to_numbers(cells: Sequence[str], decimal: str) -> Floats:
    """NaN for a cell that is not a finite number."""
    try:
        joined = "\0".join(cells)
        if "_" in joined or (decimal == "," and "." in joined):
            raise ValueError  # Python would read 1_000 and 1.000 in its own way
        plain = cells if decimal == "." else joined.replace(",", ".").split("\0")
        numbers = np.fromiter(map(float, plain), np.float64, len(cells))
    except ValueError:
        numbers = np.array([_number(cell, decimal) for cell in cells])
    return np.where(np.isfinite(numbers), numbers, np.nan)
