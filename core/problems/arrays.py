"""Arrays, series and data frames, as a problem or as points to predict at."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.problems.assembly import assembled, weights_of
from mwm.core.problems.coding import Input, coded_inputs, group_input, with_dates, with_days
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.labels import Labels, labels_of, only_names_groups
from mwm.core.tables.names import is_named
from mwm.core.tables.times import are_dates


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


def _quantities(column: Any) -> Floats | None:
    """None for a column of labels or times."""
    kind = getattr(column, "dtype", None)
    if getattr(kind, "kind", "") in ("M", "m") or str(kind) == "category":
        return None
    try:
        return np.atleast_1d(_numbers(column))
    except UserError:
        return None


def _labels(column: Any) -> Labels:
    """As a file would have them."""
    cells = np.atleast_1d(np.asarray(column))
    if cells.dtype.kind == "f":
        return labels_of(cells, np.full(len(cells), -1), [])
    if cells.dtype.kind in "iu":
        values, codes = np.unique(cells, return_inverse=True)
        return labels_of(np.zeros(len(cells)), codes, list(map(str, values.tolist())))
    if cells.dtype.kind in "Mm":  # as Python's own, which print as a spreadsheet's do
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    texts: dict[str, int] = {}
    codes = np.array(
        [texts.setdefault("" if c is None else str(c), len(texts)) for c in cells.tolist()], int
    )
    return labels_of(np.zeros(len(codes)), codes, list(texts)).rows(slice(None))


def _inputs_of(
    title: str, column: Any, y: Floats, kept: Array, settings: ProblemSettings
) -> list[Input]:
    values = _quantities(column)
    if (
        values is not None
        and not are_dates(values)
        and (is_named(title, settings.model) or not only_names_groups(title, values, y))
    ):
        return [Input(title, values)]
    labels = _labels(column)
    found = coded_inputs(title, labels, labels.rows(kept), settings.dates)
    if found and not isinstance(found, str):
        return found
    if values is None:
        why = found or "text with too many different values"
        raise UserError(
            f"The inputs must be numbers, labels or times, and '{title}' is not: {why}."
        )
    return []


def from_arrays(
    inputs: Any,
    targets: Any,
    names: Sequence[str] | None = None,
    settings: ProblemSettings = ProblemSettings(),  # noqa: B008 (it is frozen)
    **others: Any,
) -> Problem:
    """`others` are weights, sigma and by: each a value for each row, or the name of an input."""
    by_name, named_target = _named(inputs), _named(targets) or {"y": targets}
    if len(named_target) != 1:
        raise UserError(f"There can be only one target, not {len(named_target)}.")
    ((title, targets),) = named_target.items()
    y = _numbers(targets)
    y = y[:, 0] if y.shape[1:] == (1,) else y
    every = list(by_name.values() if by_name else np.atleast_2d(_numbers(inputs).T))
    given = [names] if isinstance(names, str) else by_name if names is None else names
    headings = list(map(str, () if given is None else given))
    headings = headings or [f"x{i + 1}" for i in range(len(every))]
    if len(headings) != len(every):
        raise UserError(f"There are {len(every)} columns and {len(headings)} names.")
    columns, roles = list(zip(headings, every, strict=True)), {}
    for role, column in ((role, each) for role, each in others.items() if each is not None):
        if not isinstance(column, str):
            roles[role] = next(iter(_named(column) or ["group" if role == "by" else role])), column
        elif column not in headings:
            raise unknown(f"column for {role}:", column, headings)
        else:
            roles[role] = column, every[headings.index(column)]
        columns = [each for each in columns if each[0] != roles[role][0]]
    if {"sigma", "weights"} <= roles.keys():
        raise UserError("Give sigma or weights, not both.")
    weighted_by, w = roles.get("sigma") or roles.get("weights") or ("", np.ones_like(y))
    w = np.full_like(y, _numbers(w)) if "sigma" in roles and not np.ndim(w) else _numbers(w)
    shapes = {np.shape(column) for _, column in (*columns, *[roles.get("by", ("", y))])}
    if by_name and len({np.shape(column) for _, column in columns}) > 1:
        raise UserError("The columns must all have the same length.")
    if not columns or y.ndim != 1 or not y.size or shapes | {w.shape} != {y.shape}:
        raise UserError("Give one target and one weight for each row of the inputs.")
    if "sigma" in roles and not w.min() > 0:
        raise UserError("Each sigma must be above 0.")
    if w.min() < 0 or not w.any():
        raise UserError("The weights must not be negative, nor all zero.")
    kept, groups = w > 0, []
    if "by" in roles:
        labels = _labels(roles["by"][1])
        kept &= labels.codes >= 0
        groups = [group_input(roles["by"][0], labels, labels.rows(kept))]
    # Only in a data frame or a dict do the names tell labels from quantities.
    made = [
        _inputs_of(name, column, y, kept, settings) if by_name else [Input(name, column)]
        for name, column in columns
    ]
    if not (found := [each for some in made for each in some]):
        raise UserError("The inputs only label groups, so there is nothing to predict from.")
    found = with_days(found, lambda title: _labels(dict(columns)[title]), kept, settings.model)
    if groups:  # in its own place, so that the array that was fitted can be given to `predict`
        before = (
            headings[: headings.index(groups[0].title)] if groups[0].title in headings else headings
        )
        found.insert(sum(each.title in before for each in found), groups[0])
    if any(np.isinf(each.values).any() for each in found) or not np.isfinite([y, w]).all():
        raise UserError("The targets and weights must be finite, and an input finite or NaN.")
    return assembled(
        "data",
        found,
        Input("y" if title.isdigit() else title, y),
        kept,
        weights_of(w) if "sigma" in roles else w,
        lines=np.flatnonzero(kept),
        left_out={
            name: "labels" for (name, _), some in zip(columns, made, strict=True) if not some
        },
        sigmas=w[kept] if "sigma" in roles else None,
        weighted_by=weighted_by,
    )


def _input(problem: Problem, index: int, name: str, table: dict[str, Any]) -> Floats:
    """An indicator or a time may also be given as the number that it stands for."""
    coding, column = problem.coding(index), table[name]
    if coding and coding.kind == "time":
        numbers = _quantities(column)
        coding = coding if numbers is None or are_dates(numbers) else None
        if coding and coding.dates:
            if coding.dates not in table:
                raise UserError(f"The table has no column '{coding.dates}'.")
            return coding.values(with_dates(_labels(column), _labels(table[coding.dates])))
    elif coding and coding.kind == "indicator" and name == problem.variables[index]:
        coding = None
    return coding.values(_labels(column)) if coding else np.atleast_1d(_numbers(column))


class Points(NamedTuple):
    """Inputs as a problem has them: a row for each variable, and groups by their numbers."""

    inputs: Floats


def inputs_for(problem: Problem, used: Sequence[int], table: Any) -> Floats:
    """A row for each of the problem's variables. Given by name, only the `used` must be there."""
    if isinstance(table, Points):
        return table.inputs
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
        values = {i: _input(problem, i, key, columns) for i, key in keys.items()}
        # One label may stand for all rows.
        shapes = {values[i].shape for i, key in keys.items() if np.ndim(columns[key])}
        if len(shapes) > 1 or any(len(shape) > 1 for shape in shapes):
            raise UserError("The columns must all have the same length.")
        rows = max(shapes, default=(1,))[0] if used else np.size(next(iter(columns.values())))
        inputs = np.zeros((len(variables), rows))
        for i, each in values.items():
            inputs[i] = each
        return inputs
    inputs = (_numbers(table) if not problem.groups.are_named else np.asarray(table)).T
    inputs = inputs[None] if inputs.ndim == 1 == len(variables) else inputs
    if inputs.ndim != 2 or len(inputs) != len(variables):
        raise UserError(f"Expected rows of {len(variables)}: {', '.join(variables)}.")
    if not problem.groups.are_named:
        return inputs
    return np.array(
        [
            _input(problem, i, "", {"": row}) if i == problem.by else _numbers(row)
            for i, row in enumerate(inputs)
        ]
    )
