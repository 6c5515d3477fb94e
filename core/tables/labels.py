"""A column as labels: which rows are alike, and what they are called."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.tables.names import printable
from mwm.core.tables.sheets import as_shown

# The most labels that a column of groups may have.
MOST_GROUPS = 500
# Among words, `none` and `-` are labels like any other.
_MISSING = re.compile(r"|N\.?/?A\.?|n\.?/?a\.?|(?i:nan|nat|<na>|null|missing|#n/a)|#.*[!?]|[?.]+")
_SUBJECTS = """subject subj patient participant person individual animal mouse rat chick bird cow
fish tree plant seed plot batch lot group specimen site station replicate rep experiment plate well
rack flask reactor tank cage litter donor strain clone genotype species variety operator machine
device instrument sensor lab school team"""
# These may also count practice, doses or years.
_DOUBTFUL = "trial treatment run series class cohort sample block"


def _naming(words: str) -> str:
    return rf"(?:{'|'.join(words.split())})[\s_.-]*(?:no\.?|nr\.?|num|number|#|id|code)?"


_NAMING = re.compile(rf"(?i:{_naming(_SUBJECTS)}|(?:.*[\s_.-])?(?:id|code|label))|.*[a-z]I[Dd]")


class Labels(NamedTuple):
    codes: Array  # for each row a place in `names`, or −1 for a gap
    names: list[str]

    def rows(self, chosen: Array | slice) -> "Labels":
        """Without the names that only other rows have."""
        codes = self.codes[chosen]
        seen = np.bincount(codes + 1, minlength=len(self.names) + 1)[1:] > 0
        places = np.r_[np.cumsum(seen) - 1, -1]
        return Labels(places[codes], [self.names[i] for i in np.flatnonzero(seen)])

    def each(self, values: Sequence[float]) -> Floats:
        """For each row, the value that its name has."""
        return np.asarray(np.array([*values, np.nan])[self.codes])


def key(label: str) -> str:
    """Case is a slip in `Treated`, and the whole point of `Co` or of the genotype `AaBb`."""
    label = unicodedata.normalize("NFKC", label).rstrip(".") or label
    folded = re.sub(r"^(-?\d+)\.0+$", r"\1", label.casefold())
    telling = len(label) < 3 or re.fullmatch(r"(?:([a-z])\1)+", folded)
    return label if telling else folded


def number_in(label: str) -> float:
    """To the digits that every way of saving it keeps, unless it is whole."""
    try:
        number = float(label.removesuffix("%").replace(",", "."))
        return float(f"{number:.7g}") if number % 1 else number
    except ValueError:
        return math.inf


def labels_of(numbers: Floats, codes: Array, texts: Sequence[str]) -> Labels:
    """Each row has a place in `texts`, or else a number. Numbers come first, in their order."""
    plain = (codes < 0) & ~np.isnan(numbers)
    values, places = np.unique(numbers[plain], return_inverse=True)
    codes = codes.copy()
    codes[plain] = len(texts) + places
    texts = [*map(str.strip, texts), *(str(value).removesuffix(".0") for value in values)]
    if len(texts) > 4 * MOST_GROUPS:  # times, which need no order and have no spellings
        missing = np.array([*map(bool, map(_MISSING.fullmatch, texts)), True])
        return Labels(np.where(missing[codes], -1, codes), texts)
    tidy = [printable(" ".join(as_shown(text).replace("\0", " ").split())) for text in texts]
    tidy = [text.removesuffix(" 00:00:00") for text in tidy]  # a date from a data frame
    spellings = {key(text): text for text in reversed(tidy) if not _MISSING.fullmatch(text)}
    order = {each: i for i, each in enumerate(sorted(spellings, key=_natural))}
    found = np.array([*(order.get(key(text), -1) for text in tidy), -1])[codes]
    return Labels(found, [spellings[each] for each in order])


def _natural(label: str) -> tuple[float, str]:
    """S2 comes before S10."""
    return number_in(label), re.sub(r"\d+", lambda digits: digits[0].zfill(12), label.casefold())


def only_names_groups(title: str, values: Floats, targets: Floats) -> bool:
    """Whether a column of numbers is like `Subject` or `batch_id`, and no quantity."""
    sure, present = _NAMING.fullmatch(title), ~np.isnan(values)
    if not (sure or re.fullmatch(_naming(_DOUBTFUL), title, re.I)) or np.any(values[present] % 1):
        return False
    _, places, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    if 2 * len(counts) > len(places) or sure or len(counts) < 5:
        return 2 * len(counts) <= len(places)
    ranks = np.argsort(np.argsort(np.bincount(places, targets[present]) / counts))
    trend = abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])
    return bool(trend < min(0.85, 3 / math.sqrt(len(ranks))))
