"""This module offers the formula search as a scikit-learn regressor.

It hands plain arrays to `api.fit`, so every column is a numeric input, as scikit-learn expects.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mwm.core import api
from mwm.core.arrays import Floats
from mwm.core.errors import UserError, missing_extra
from mwm.core.limits import default_threads
from mwm.core.search.settings import FEWEST_ROWS

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise ImportError(str(missing_extra("sklearn", "FormulaRegressor"))) from None

# A seed is drawn below this, which is the greatest number that 32 bits hold with a sign.
_SEED_LIMIT = 2**31 - 1


class _WeightedRows(NamedTuple):
    """These rows are laid out as scikit-learn has them: `inputs` has a column for each feature."""

    inputs: Floats
    targets: Floats
    weights: Floats


def _checked_weights(sample_weight: Any, row_count: int) -> Floats:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (row_count,)):
        raise UserError("Give one sample_weight for each row.")
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise UserError("The weights must be finite, and not negative, nor all zero.")
    return np.broadcast_to(weights, row_count)


def _merge_equal_rows(inputs: Floats, targets: Floats, weights: Floats) -> _WeightedRows:
    """Sort the rows, and make equal ones a single row with the sum of their weights.

    For scikit-learn, a weight of 2 must give the same as a row that stands twice, in any order.
    """
    rows, merged_row = np.unique(np.column_stack([inputs, targets]), axis=0, return_inverse=True)
    weights = np.asarray(np.bincount(merged_row.ravel(), weights), np.float64)
    # If nearly all rows were equal, those that remain are repeated until a search can take them.
    copies = math.ceil(FEWEST_ROWS / np.count_nonzero(weights))
    rows = np.tile(rows, (copies, 1))
    return _WeightedRows(inputs=rows[:, :-1], targets=rows[:, -1], weights=np.tile(weights, copies))


def _thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: −1 is every processor, and −2 is all but one."""
    if n_jobs and n_jobs < 0:
        return max(default_threads() + 1 + n_jobs, 1)
    return n_jobs or 1


class FormulaRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """After `fit`, `formula_` is the formula and `model_` the `Model` that computes it.

    It stops after `generations`, so that a `random_state` repeats exactly, or after `seconds` if
    that is given and comes first.
    """

    def __init__(
        self,
        generations: int = 100,
        seconds: float | None = None,
        functions: Sequence[str] | None = None,
        max_operations: int = 50,
        loss: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.generations = generations
        self.seconds = seconds
        self.functions = functions
        self.max_operations = max_operations
        self.loss = loss
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Search for a formula that gives `y` from the columns of `X`."""
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        rows = _merge_equal_rows(X, y, _checked_weights(sample_weight, len(y)))
        optional: dict[str, Any] = {"seconds": self.seconds, "functions": self.functions}
        fit = api.fit(
            rows.inputs,
            rows.targets,
            weights=rows.weights,
            names=list(getattr(self, "feature_names_in_", [])),
            threads=_thread_count(self.n_jobs),
            seed=int(check_random_state(self.random_state).randint(_SEED_LIMIT)),
            generations=self.generations,
            max_operations=self.max_operations,
            loss=self.loss,
            **{key: value for key, value in optional.items() if value is not None},
        )
        self.model_ = fit.result.best()  # without the search's history, which is large
        self.formula_ = self.model_.formula
        return self

    def predict(self, X: Any) -> Floats:
        """Return the formula's value for each row of `X`."""
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, dtype=np.float64))
