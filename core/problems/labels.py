"""A column as labels: which rows are alike, and what they are called."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.problems.names import printable

# The most labels that a column of groups may have.
MOST_GROUPS = 500
# Among words, `none` and `-` are labels like any other.
_MISSING = re.compile(r"|N\.?/?A\.?|n\.?/?a\.?|(?i:nan|nat|<na>|null|missing|#n/a)|#.*[!?]|[?.]+")
_SUBJECTS = """subject subj patient participant person individual animal mouse rat chick bird cow
fish tree plant seed plot block batch lot group sample specimen site station replicate rep run
trial experiment series plate well rack flask reactor tank cage litter donor strain clone genotype
species variety treatment operator machine device instrument sensor lab school class cohort team"""
_NAMING = re.compile(
    rf"(?i:(?:{'|'.join(_SUBJECTS.split())})[\s_.-]*(?:no\.?|nr\.?|num|number|#|id|code)?"
    r"|(?:.*[\s_.-])?(?:id|code|label))|.*[a-z]I[Dd]"
)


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
    """Case is a slip in `Treated`, and the whole point of the genotype `Aa`."""
    return label.casefold() if re.search(r"[^\W\d_]{3}", label) and len(label) > 4 else label


def labels_of(numbers: Floats, codes: Array, texts: Sequence[str]) -> Labels:
    """Each row has a number, or else a place in `texts`. Numbers come first, in their order."""
    values, places = np.unique(numbers[known := ~np.isnan(numbers)], return_inverse=True)
    names = [f"{value:.15g}" for value in values.tolist()]
    tidy = [printable(" ".join(text.split())) for text in texts]
    spellings = {key(text): text for text in reversed(tidy) if not _MISSING.fullmatch(text)}
    order = {each: len(names) + i for i, each in enumerate(sorted(spellings, key=_natural))}
    found = np.array([*(order.get(key(text), -1) for text in tidy), -1])[codes]
    found[known] = places
    return Labels(found, names + [spellings[each] for each in order])


def _natural(label: str) -> str:
    """S2 comes before S10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), label)


def only_names_groups(title: str, values: Floats) -> bool:
    """Whether a column of numbers is like `Subject` or `batch_id`, and no quantity."""
    present = values[~np.isnan(values)]
    if not _NAMING.fullmatch(title) or np.any(present % 1):
        return False
    return 2 * len(np.unique(present)) <= len(present)
