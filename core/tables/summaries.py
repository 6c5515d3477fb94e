"""Tell the rows that sum a table up from the rows of data: by their label and their numbers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats

# The words for each statistic. Many are also states, elements and categories.
_STATISTICS: dict[str, Callable[[Floats], Any]] = {
    r"(grand |sub-?)?(totals?|totale|totaal|sums?|summe|somme|suma|gesamt|σ|∑)|all": np.sum,
    r"means?|averages?|avg|mittel(wert)?|moyenne|media|promedio|all|overall": np.mean,
    r"median": np.median,
    r"st(an)?d(ard)?[. ]*(dev(iation)?|err(or)?)?|stdev|s\.?d": lambda values: values.std(ddof=1),
    r"sem?|cv|rsd|var(iance)?|range": np.ptp,  # these mostly follow another
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"count|n": len,
}
_LABEL = re.compile(rf"\b(?:{'|'.join(_STATISTICS)})\b")
# At the foot, these need no support from their numbers, which may be out of date.
_PLAIN = {"total", "totals", "grand total", "sum", "mean"}
# How near a row's numbers must be to the statistic, as a share of it.
_TOLERANCE = 0.01
_MOST_LABELS, _FOOT = 2000, 10


@lru_cache(4096)
def label_of(word: str) -> str | None:
    word = word.strip(" :*").lower()
    return word if len(word) < 40 and _LABEL.search(word) else None


def _is(
    statistic: Callable[[Floats], Any], columns: Sequence[Floats], above: Array, row: int
) -> bool:
    """Whether most of a row's numbers are that statistic of the rows `above`."""
    verdicts = []
    for column in columns:
        values = column[above][~np.isnan(column[above])]
        if len(values) > 1 and not np.isnan(column[row]):
            with np.errstate(all="ignore"):
                expected = statistic(values)
                verdicts.append(abs(column[row] - expected) <= _TOLERANCE * abs(expected))
    return 2 * sum(verdicts) > len(verdicts)


def _is_unlabelled_total(columns: Sequence[Floats]) -> bool:
    """Columns in proportion to each other, such as 1, 2, 3, 4, 10, are only one witness."""
    with np.errstate(all="ignore"):
        shares = np.array([each[:-1] / each[-1] for each in columns if not np.isnan(each[-1])])
        sums = np.nansum(shares, axis=-1)
    if len(shares) < 2 or shares.shape[1] < 5 or not np.allclose(sums, 1, 1e-6):
        return False
    return not np.allclose(shares, shares[0], 0.01, equal_nan=True)


def summary_rows(labels: dict[int, str], columns: Sequence[Floats]) -> list[int]:
    """`labels` has the rows with a word that `label_of` knows, and `columns` the numbers."""
    rows, counts = len(columns[0]), Counter(labels.values())
    data, group = np.ones(rows, bool), 0
    if len(labels) > min(
        rows / 2 + 3, _MOST_LABELS
    ):  # they are the ordinary values of a column of text
        return []
    foot = next((row + 1 for row in reversed(range(rows)) if row not in labels), 0)
    for row, label in sorted(labels.items()):
        kinds = [each for words, each in _STATISTICS.items() if re.search(rf"\b({words})\b", label)]
        spans = [np.arange(group, row), *([np.flatnonzero(data[:row])] if row >= foot else [])]
        follows = row > 0 and not data[row - 1] and _LABEL.fullmatch(label.strip("%. "))
        plain = row >= max(foot, 3) and label in _PLAIN and counts[label] == 1
        if (
            follows
            or plain
            or any(_is(kind, columns, span, row) for kind in kinds for span in spans)
        ):
            data[row], group = False, row + 1
    if not data[-1] and np.count_nonzero(~data[-_FOOT:]) > 2:
        first = rows - len(data[-_FOOT:]) + int(data[-_FOOT:].argmin())
        # Such as the quartiles that pandas lists between min and max.
        if data[:first].all() and max(counts.values()) == 1:
            data[first:] = False
    if data.all() and _is_unlabelled_total(columns):
        data[-1] = False
    return np.flatnonzero(~data).tolist()
