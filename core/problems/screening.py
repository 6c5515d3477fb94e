"""This module recognises columns of numbers that are no quantities to predict from.

They are the target's own error, the row's number, columns that say nothing, and numbers that only
name subjects or batches. A formula could fit well with any of them, and would mean nothing.
"""

import math
import re

import numpy as np

from mwm.core.arrays import Floats

_INDEX = re.compile(r"|#|id|index|idx|no\.?|nr\.?|row|rownames|obs|unnamed: \d+", re.IGNORECASE)
# These are the words for an error, as a pattern.
_ERROR = r"err|error|errors|sd|std|stdev|stddev|se|sem|stderr|unc|uncert|uncertainty|±|\+/?-"

_SUBJECTS = """subject subj patient participant person individual animal mouse rat chick bird cow
fish tree plant seed plot batch lot group specimen site station replicate rep experiment plate well
rack flask reactor tank cage litter donor strain clone genotype species variety operator machine
device instrument sensor lab school team"""
# A counter is one of these headings. It may name groups, but may also count practice or years.
_COUNTERS = "trial treatment run series class cohort sample block"


def _numbered(nouns: str) -> str:
    """Return the pattern of any of these nouns, alone or as in `Batch no.` and `batch_id`."""
    return rf"(?:{'|'.join(nouns.split())})[\s_.-]*(?:no\.?|nr\.?|num|number|#|id|code)?"


_SUBJECT_HEADING = re.compile(
    rf"(?i:{_numbered(_SUBJECTS)}|(?:.*[\s_.-])?(?:id|code|label))|.*[a-z]I[Dd]"
)
_COUNTER_HEADING = re.compile(_numbered(_COUNTERS), re.IGNORECASE)
# A counter needs this many different values to show a trend.
_FEWEST_FOR_TREND = 5
# A rank correlation is a trend if it reaches the first number, or if it is the second number of
# standard errors from 0.
_STRONG_CORRELATION = 0.85
_STANDARD_ERRORS = 3


def _normalised(heading: str) -> str:
    """Return a heading in lower case, without spacing and without a unit in brackets."""
    return re.sub(r"\s*[(\[][^()]*[)\]]$|[\s_.]", "", heading.lower())


def is_error_of(target: str, title: str, follows_target: bool) -> bool:
    """Tell whether a heading is like `yerr` or `sigma_y` for `y`, or like `SD` right after it."""
    name = re.escape(_normalised(target))
    error = f"(?:{_ERROR}|sigma|σ)"
    patterns = [f"{name}-?{error}", f"{error}(?:of|-)?{name}"]
    if follows_target and title != "Se":  # which is selenium
        patterns += [_ERROR, f"(?:d|e|u|δ|delta){name}"]
    unbracketed = re.sub(r"[\s_.()]", "", title.lower())  # in `SD(y)` the brackets hold no unit
    spellings = _normalised(title), unbracketed
    return any(re.fullmatch(pattern, spelling) for pattern in patterns for spelling in spellings)


def why_uninformative(values: Floats, heading: str | None) -> str:
    """Say why a column tells nothing about the target, or else return an empty text.

    `heading` is None if the table has no header.
    """
    present = values[~np.isnan(values)]
    if 2 * len(present) < len(values):
        return "mostly empty"
    if present.min() == present.max():
        return "constant"
    if heading is not None and _INDEX.fullmatch(heading):
        are_whole = np.all(present == np.round(present))
        if are_whole and len(np.unique(present)) == len(present):
            return "index"
    return ""


def _has_trend(means: Floats) -> bool:
    """Tell whether a sequence of means rises or falls."""
    if len(means) < _FEWEST_FOR_TREND:
        return False
    ranks = np.argsort(np.argsort(means))
    correlation = np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]
    threshold = min(_STRONG_CORRELATION, _STANDARD_ERRORS / math.sqrt(len(ranks)))
    return bool(abs(correlation) >= threshold)


def only_names_groups(title: str, values: Floats, targets: Floats) -> bool:
    """Tell whether a column has whole numbers that repeat, under a heading like `Subject`.

    Under a heading like `trial` they are a quantity if the targets rise or fall with them.
    """
    names_subjects = _SUBJECT_HEADING.fullmatch(title)
    if not names_subjects and not _COUNTER_HEADING.fullmatch(title):
        return False
    present = ~np.isnan(values)
    if np.any(values[present] % 1):
        return False
    _, group_of_row, sizes = np.unique(values[present], return_inverse=True, return_counts=True)
    if 2 * len(sizes) > len(group_of_row):  # they hardly repeat
        return False
    if names_subjects:
        return True
    return not _has_trend(np.bincount(group_of_row, targets[present]) / sizes)
