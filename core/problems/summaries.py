"""Tell the rows that sum a table up from the rows of data."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mwm.core.arrays import Floats

_TOTAL = r"(grand |sub-?)?(totals?|totale?|totaal|sums?|summe|somme|suma|gesamt|σ|∑)"
_MEAN = r"means?|averages?|avg|median|mittel(wert)?|moyenne|media|promedio|count"
_SPREAD = r"st(an)?d(ard)?[. ]*(dev(iation)?|err(or)?)?|stdev|variance|minimum|maximum"
# These are also states, names and categories, so one alone at the foot says little.
_SHORT = r"sd|s\.d|se|sem|cv|rsd|var|min|max|n|range"
_LABEL = re.compile(
    rf"\W*(?:(?P<total>{_TOTAL}(?: .{{1,30}})?)|{_MEAN}|{_SPREAD}|(?P<short>{_SHORT}))"
    r"\W*(?:\(.*\)\W*)?"
)
# Summary rows lie among this many at the foot, unless their numbers show what they are.
FOOT = 12


def label_of(word: str) -> str | None:
    word = word.strip().lower()
    return word if len(word) < 50 and _LABEL.fullmatch(word) else None


def _sums_up(columns: Sequence[Floats], first: int, row: int, tolerance: float, mean: bool) -> bool:
    """Whether all of a row's numbers are the sums, or the means, of those from `first` on."""
    verdicts = []
    for column in columns:
        above = column[first:row][~np.isnan(column[first:row])]
        if len(above) > 1 and not np.isnan(column[row]):
            with np.errstate(over="ignore", invalid="ignore"):
                expected = above.mean() if mean else above.sum()
                verdicts.append(abs(column[row] - expected) < tolerance * abs(expected))
    return len(verdicts) > (0 if mean else 1) and all(verdicts)


def summary_rows(labels: dict[int, str], columns: Sequence[Floats]) -> list[int]:
    """`labels` has the rows with a word that `label_of` knows, and `columns` the numbers."""
    rows, counts = len(columns[0]), Counter(labels.values())
    kinds = {label: _LABEL.fullmatch(label) for label in counts}
    found: list[int] = []
    for row, label in sorted(labels.items()):
        kind = kinds[label]
        if kind is None or 2 * counts[label] >= rows:  # an ordinary value of a column of text
            continue
        if row >= rows - FOOT and counts[label] == 1 and not kind["total"]:
            foot = range(row, rows)
            known = sum(each in labels for each in foot)
            numbers_only = all(np.isnan(columns[0][foot])) and not np.isnan(columns[0][0])
            if (known > 1 or not kind["short"] or numbers_only) and 2 * known >= len(foot):
                return [*found, *foot]
        first = found[-1] + 1 if found else 0
        if (row - first > 1 and _sums_up(columns, first, row, 0.01, not kind["total"])) or (
            kind["total"] and all(each in labels for each in range(row, min(rows, row + FOOT)))
        ):
            found.append(row)
    if not found and rows > 4 and _sums_up(columns, 0, rows - 1, 1e-4, mean=False):
        found.append(rows - 1)
    return found
