"""The formula search as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any, Self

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
        self.generations, self.seconds, self.functions = generations, seconds, functions
        self.max_operations, self.loss = max_operations, loss
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=FEWEST_ROWS)
        given = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
        if given.shape not in ((), y.shape):
            raise UserError("Give one sample_weight for each row.")
        # For scikit-learn a weight of 2 is the same as a row that stands twice, in any order.
        rows, places = np.unique(np.c_[X, y], axis=0, return_inverse=True)
        weights = np.bincount(places.ravel(), np.broadcast_to(given, y.shape))
        copies = -(
            -FEWEST_ROWS // max(int(np.count_nonzero(weights)), 1)
        )  # if next to all are the same
        rows, weights = np.tile(rows, (copies, 1)), np.tile(weights, copies)
        jobs = self.n_jobs or 1
        optional: dict[str, Any] = {"seconds": self.seconds, "functions": self.functions}
        found = api.fit(
            rows[:, :-1],
            rows[:, -1],
            weights=weights,
            names=list(getattr(self, "feature_names_in_", [])),
            threads=jobs if jobs > 0 else max(default_threads() + 1 + jobs, 1),
            seed=int(check_random_state(self.random_state).randint(2**31 - 1)),
            generations=self.generations,
            max_operations=self.max_operations,
            loss=self.loss,
            **{key: value for key, value in optional.items() if value is not None},
        )
        self.model_ = found.result.best()  # without the search's history, which is large
        self.formula_ = self.model_.formula
        return self

    def predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, X, reset=False, dtype=np.float64))
