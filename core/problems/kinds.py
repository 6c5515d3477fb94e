"""The kinds of problem. A kind says how a problem's rows may be split to test a program.

So far every problem is of one kind, with a number to predict for each independent row. Classes,
rows in order or a truth table would each be split differently, and would each be a subclass and a
row of `KINDS`. How their error is counted is not the kind's business, but that of a row of
`LOSSES`.
"""

import numpy as np

from mwm.core.arrays import Array

# Every experiment gets the same splits. NumPy never changes the stream of a `RandomState`.
_FOLD_SEED = 1
_TEST_SEED = 2


class Numbers:
    """The rows are independent of each other, so any of them may be held out.

    The methods get the targets, whose last axis runs over the rows.
    """

    def test_rows(self, targets: Array, count: int) -> Array:
        """Mark `count` rows that are to be held out from the search."""
        places = np.random.RandomState(_TEST_SEED).permutation(targets.shape[-1])
        return np.asarray(places < count)

    def folds(self, targets: Array, count: int) -> Array:
        """Put each row into one of `count` folds of a cross-validation, which count from 1."""
        places = np.random.RandomState(_FOLD_SEED).permutation(targets.shape[-1])
        return np.asarray(places % count + 1)


# A problem names its kind by one of these keys, and records store that name.
KINDS = {
    "numbers": Numbers(),
}
