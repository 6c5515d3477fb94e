"""This module finds the rows that sum a table up, such as totals and means, so that none is fitted.

A word such as `Total` makes a row a suspect. But `N`, `Se` and `Max` are also ordinary labels, so
a suspect is usually left out only if its numbers are indeed that statistic of the rows above it.
The *foot* of a table is the unbroken stretch of suspects at its end.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats

Statistic = Callable[[Floats], Any]

# Each statistic stands under a pattern of the words for it.
_STATISTICS: dict[str, Statistic] = {
    r"(grand |sub-?)?(totals?|totale|totaal|sums?|summe|somme|suma|gesamt|σ|∑)|all": np.sum,
    r"means?|averages?|avg|mittel(wert)?|moyenne|media|promedio|all|overall": np.mean,
    r"median": np.median,
    r"st(an)?d(ard)?[. ]*(dev(iation)?|err(or)?)?|stdev|s\.?d": lambda values: values.std(ddof=1),
    # Only `range` is truly this function. The others are recognised by following another summary.
    r"sem?|cv|rsd|var(iance)?|range": np.ptp,
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"count|n": len,
}
_STATISTIC_WORD = re.compile(rf"\b(?:{'|'.join(_STATISTICS)})\b")
# At the foot, these labels make a summary whatever its numbers are, which may be out of date.
_UNMISTAKABLE = {"total", "totals", "grand total", "sum", "mean"}
# An unmistakable label counts only if at least this many rows stand above it.
_FEWEST_ROWS_ABOVE = 3
# A longer text is a remark, and no label.
_LONGEST_LABEL = 39
# A row's numbers may miss the statistic by this share of it.
_TOLERANCE = 0.01
# Very many suspects are ordinary labels, as in a column of `min` and `max`. That is assumed if they
# exceed half of the rows by more than `_SUSPECT_MARGIN`, or if they exceed `_MOST_SUSPECTS`.
_SUSPECT_MARGIN = 3
_MOST_SUSPECTS = 2000
# A block of statistics is looked for in this many last rows.
_BLOCK_ROWS = 10
# At least this many of the block's rows must already be known as summaries.
_FEWEST_IN_BLOCK = 3
# A total without a label must sum at least this many rows, to the relative precision below.
_FEWEST_SUMMED = 5
_SUM_PRECISION = 1e-6


@lru_cache(4096)
def statistic_label(cell: str) -> str | None:
    """Return a cell in lower case if it names a statistic, and otherwise None."""
    label = cell.strip(" :*").lower()
    return label if len(label) <= _LONGEST_LABEL and _STATISTIC_WORD.search(label) else None


def _has_statistic(row: int, statistic: Statistic, above: Array, columns: Sequence[Floats]) -> bool:
    """Tell whether most of a row's numbers are a statistic of the rows `above`."""
    verdicts = []
    for column in columns:
        values = column[above]
        values = values[~np.isnan(values)]
        if len(values) > 1 and not np.isnan(column[row]):
            with np.errstate(all="ignore"):
                expected = statistic(values)
                verdicts.append(abs(column[row] - expected) <= _TOLERANCE * abs(expected))
    return 2 * sum(verdicts) > len(verdicts)


def _agrees_with_label(row: int, label: str, spans: list[Array], columns: Sequence[Floats]) -> bool:
    """Tell whether a row's numbers are what its label says, of any of these spans of rows."""
    return any(
        _has_statistic(row, statistic, span, columns)
        for words, statistic in _STATISTICS.items()
        if re.search(rf"\b({words})\b", label)
        for span in spans
    )


def _labelled_summaries(suspects: dict[int, str], columns: Sequence[Floats]) -> Array:
    """Mark the suspects that are summaries."""
    row_count = len(columns[0])
    label_counts = Counter(suspects.values())
    foot_start = row_count
    while foot_start - 1 in suspects:
        foot_start -= 1

    is_summary = np.zeros(row_count, bool)
    section_start = 0  # a subtotal covers the rows since the last summary
    for row, label in sorted(suspects.items()):
        spans = [np.arange(section_start, row)]
        if row >= foot_start:  # a grand total covers all sections
            spans.append(np.flatnonzero(~is_summary[:row]))
        is_only_statistic = _STATISTIC_WORD.fullmatch(label.strip("%. "))
        follows_summary = row > 0 and is_summary[row - 1] and is_only_statistic
        is_unmistakable = (
            row >= max(foot_start, _FEWEST_ROWS_ABOVE)
            and label in _UNMISTAKABLE
            and label_counts[label] == 1
        )
        if follows_summary or is_unmistakable or _agrees_with_label(row, label, spans, columns):
            is_summary[row] = True
            section_start = row + 1
    return is_summary


def _fill_final_block(is_summary: Array) -> None:
    """Mark the rows between the last summaries too, such as pandas' `25%` after `min`."""
    summaries = np.flatnonzero(is_summary)
    if len(summaries) < _FEWEST_IN_BLOCK or not is_summary[-1]:
        return
    first = summaries[0]
    if first >= len(is_summary) - _BLOCK_ROWS:
        is_summary[first:] = True


@np.errstate(all="ignore")
def _ends_in_unlabelled_total(columns: Sequence[Floats]) -> bool:
    """Tell whether the last row is the sum of the others, in at least two independent columns."""
    shares = []
    for column in columns:
        total = column[-1]
        if np.isnan(total):
            continue
        shares_of_total = column[:-1] / total
        sums_to_one = np.isclose(np.nansum(shares_of_total), 1, _SUM_PRECISION)
        if len(shares_of_total) < _FEWEST_SUMMED or not sums_to_one:
            return False
        shares.append(shares_of_total)
    if len(shares) < 2:
        return False
    # One column may end in its sum by chance, and then so does any column in proportion to it.
    return not np.allclose(shares, shares[0], _TOLERANCE, equal_nan=True)


def summary_rows(suspects: dict[int, str], columns: Sequence[Floats]) -> list[int]:
    """Return the indices of the rows that are summaries.

    `suspects` has the `statistic_label` of each row that has one. `columns` are those of numbers.
    """
    row_count = len(columns[0])
    if len(suspects) > min(row_count / 2 + _SUSPECT_MARGIN, _MOST_SUSPECTS):
        return []
    is_summary = _labelled_summaries(suspects, columns)
    no_label_repeats = len(set(suspects.values())) == len(suspects)
    if no_label_repeats:
        _fill_final_block(is_summary)
    if not is_summary.any() and _ends_in_unlabelled_total(columns):
        is_summary[-1] = True
    return np.flatnonzero(is_summary).tolist()
