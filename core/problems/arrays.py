"""Arrays, series and data frames, as a problem or as points to predict at."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError
from mwm.core.problems.names import variable_names
from mwm.core.problems.problem import Problem


def _numbers(values: Any) -> Floats:
    try:
        if hasattr(values, "isna"):  # pandas has a missing value of its own
            values = values.to_numpy(np.float64, na_value=np.nan)
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"The inputs, targets and weights must be numbers: {error}.") from None


def _named(table: Any) -> dict[str, Any] | None:
    """The columns of a data frame, a dict, a structured array or a series that has a name."""
    if names := getattr(getattr(table, "dtype", None), "names", None):
        return {name: table[name] for name in names}
    if getattr(table, "ndim", None) == 1:
        name = getattr(table, "name", None)
        return None if name is None or name == "" else {str(name): table}
    keys = (
        list(table.columns)
        if hasattr(table, "columns")
        else list(table)
        if hasattr(table, "keys")
        else None
    )
    if keys is not None and len({str(key) for key in keys}) < len(keys):
        raise UserError("Two columns have the same name.")
    return None if keys is None else {str(key): table[key] for key in keys}


def _stacked(columns: Iterable[Any]) -> Floats:
    rows = [np.atleast_1d(_numbers(column)) for column in columns]
    if len({row.shape for row in rows}) > 1:
        raise UserError("The columns must all have the same length.")
    return np.array(rows)


def from_arrays(inputs: Any, targets: Any, names: Sequence[str] | None, weights: Any) -> Problem:
    columns, named_target = _named(inputs), _named(targets) or {"y": targets}
    if len(named_target) != 1:
        raise UserError(f"There can be only one target, not {len(named_target)}.")
    ((title, targets),) = named_target.items()
    x = _stacked(columns.values()) if columns else np.atleast_2d(_numbers(inputs).T)
    y = _numbers(targets).copy()
    y = y[:, 0] if y.shape[1:] == (1,) else y
    w = np.ones_like(y) if weights is None else _numbers(weights)
    if x.ndim != 2 or not x.size or not y.shape == w.shape == x.shape[1:]:
        raise UserError("Give one target and one weight for each row of the inputs.")
    if np.isinf(x).any() or not (np.isfinite(y).all() and np.isfinite(w).all()):
        raise UserError("The targets and weights must be finite, and an input finite or NaN.")
    if w.min() < 0 or not w.any():
        raise UserError("The weights must not be negative, nor all zero.")
    given = [names] if isinstance(names, str) else columns if names is None else names
    headings = tuple(map(str, () if given is None else given))
    headings = headings or tuple(f"x{i + 1}" for i in range(len(x)))
    if len(headings) != len(x):
        raise UserError(f"There are {len(x)} columns and {len(headings)} names.")
    *variables, target = variable_names([*headings, "y" if title.isdigit() else title])
    x = np.ascontiguousarray(x[:, w > 0])
    if (empty := np.isnan(x).all(axis=1)).any():
        raise UserError(f"The input '{headings[empty.argmax()]}' has no numbers.")
    return Problem(
        "data",
        tuple(variables),
        target,
        x,
        y[w > 0],
        w[w > 0],
        "squared",
        headings=headings,
        lines=np.flatnonzero(w > 0),
    )


def inputs_for(problem: Problem, used: Sequence[int], table: Any) -> Floats:
    """A row for each of the problem's variables. Given by name, only the `used` must be there."""
    variables, columns = problem.variables, _named(table)
    titles = problem.titles
    if hasattr(table, "index") and getattr(table, "ndim", 0) == 1:
        if set(map(str, table.index)) & set(titles):  # one row of a data frame
            columns = {str(key): value for key, value in table.items()}
        elif titles == ("x1",) or not isinstance(table.name, str):
            columns = None
    if columns and set(columns) == {str(i) for i in range(len(titles))}:
        titles = titles if set(titles) == set(columns) else tuple(map(str, range(len(titles))))
    if columns:
        keys = {i: titles[i] if titles[i] in columns else variables[i] for i in used}
        if missing := [titles[i] for i, key in keys.items() if key not in columns]:
            raise UserError(f"The table has no column '{missing[0]}'.")
        values = _stacked(columns[key] for key in keys.values())
        rows = values.shape[-1] if used else np.size(next(iter(columns.values())))
        inputs = np.zeros((len(variables), rows))
        inputs[list(used)] = values.reshape(len(used), rows)
        return inputs
    inputs = _numbers(table).T
    inputs = inputs[None] if inputs.ndim == 1 == len(variables) else inputs
    if inputs.ndim != 2 or len(inputs) != len(variables):
        raise UserError(f"Expected rows of {len(variables)}: {', '.join(variables)}.")
    return inputs
