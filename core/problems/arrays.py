"""A problem from arrays or a data frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mwm.core.errors import UserError
from mwm.core.problems.names import variable_names
from mwm.core.problems.problem import Problem


def from_arrays(inputs: Any, targets: Any, names: Sequence[str] | None, weights: Any) -> Problem:
    if hasattr(inputs, "keys"):
        names = names or [str(key) for key in inputs]
        inputs = np.array([inputs[key] for key in inputs]).T
    try:
        y = np.array(targets, np.float64)
        x = np.asarray(inputs, np.float64)
        w = np.ones_like(y) if weights is None else np.array(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"The inputs, targets and weights must be numbers: {error}.") from None
    x = x[None] if x.ndim == 1 else x.T
    if x.ndim != 2 or not x.size or not y.shape == w.shape == x.shape[1:]:
        raise UserError("Give one target and one weight for each row of the inputs.")
    if not all(np.isfinite(each).all() for each in (x, y, w)):
        raise UserError("The inputs, targets and weights must be finite. Drop the rows with gaps.")
    if w.min() < 0 or not w.any():
        raise UserError("Weights must not be negative, nor all zero.")
    headings = tuple(names or (f"x{i + 1}" for i in range(len(x))))
    if len(headings) != len(x):
        raise UserError(f"There are {len(x)} columns and {len(headings)} names.")
    *variables, target = variable_names([*headings, "y"])
    x = np.ascontiguousarray(x[:, w > 0])
    return Problem(
        "data", tuple(variables), target, x, y[w > 0], w[w > 0], "squared", headings=headings
    )
