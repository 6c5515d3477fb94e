"""This module makes a problem from the arguments of `api.fit`.

The inputs, the target, the weights and the groups may be handed over separately. They are gathered
into one `Table`, which then goes through the same rules as a file.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mwm.core.errors import UserError
from mwm.core.problems.columns import Roles, from_table
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.frames import Frame, as_array, named_columns
from mwm.core.tables.table import Table

_WRONG_LENGTH = "Give one target and one weight for each row of the inputs."


class Target(NamedTuple):
    """A target that is handed over apart from the inputs has a name and a value for each row."""

    name: str
    values: Any


def as_target(given: Any) -> Target:
    """Take a target from an array, a series, or a frame of one column. It is `y` by default."""
    columns = named_columns(given) or {"y": given}
    if len(columns) != 1:
        raise UserError(f"There can be only one target, not {len(columns)}.")
    ((name, column),) = columns.items()
    values = as_array(column)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    return Target("y" if name.isdigit() else name, values)


def _are_equal(column: Any, other: Any) -> bool:
    first = as_array(column)
    second = as_array(other)
    are_floats = first.dtype.kind == second.dtype.kind == "f"
    return np.array_equal(first, second, equal_nan=are_floats)


def add_target(frame: Frame, target: Target) -> int:
    """Return the index of the target's column, which is added unless the frame has it already."""
    if np.shape(target.values) != (frame.row_count,):
        raise UserError(_WRONG_LENGTH)
    if target.name in frame.names and not frame.is_bare:
        index = frame.find(target.name)
        if _are_equal(frame.columns[index], target.values):
            return index
    return frame.append(target.name, target.values)


def _add_role(frame: Frame, given: Any, default_name: str, target_name: str) -> int | None:
    """Return the index of the column for weights or groups, which are given by name or as values.

    Values take the place of a frame's input of the same name, since they were made from it.
    """
    if given is None:
        return None
    if isinstance(given, str):
        return frame.find(given)
    if np.shape(given) not in ((), (frame.row_count,)):
        raise UserError(_WRONG_LENGTH)
    series = named_columns(given)
    name = next(iter(series)) if series else default_name
    if name == target_name:  # as in `sigma=0.05 * frame["y"]`
        return frame.append(default_name, given)
    if name in frame.names and (series or not frame.is_bare):
        index = frame.find(name)
        frame.columns[index] = given
        return index
    return frame.append(name, given)


def _add_weighting(frame: Frame, given: Any, default_name: str, target_name: str) -> int | None:
    """Add weights or sigmas as `_add_role` does, under a name that cannot mislead.

    New rows are weighed by their column of that name. So `1 / frame["n"]` must not be called `n`.
    """
    originals = list(frame.columns)
    index = _add_role(frame, given, default_name, target_name)
    if index is None or index >= len(originals) or isinstance(given, str):
        return index
    if not _are_equal(originals[index], given):
        frame.names[index] = default_name
    return index


def _with_frame_titles(problem: Problem, table: Table, roles: Roles) -> Problem:
    """Record the frame's order of columns, if `predict` will need it to read a plain array."""
    titles = tuple(
        title
        for index, title in enumerate(table.titles)
        if index not in (roles.target, roles.weighting)
    )
    is_recoded = any(coding.kind != "group" for coding in problem.codings.values())
    if table.is_bare or (titles == problem.titles and not is_recoded):
        return problem
    return replace(problem, frame_titles=titles)


def _rename(frame: Frame, names: Sequence[str]) -> None:
    new_names = [names] if isinstance(names, str) else list(map(str, names))
    if not new_names:
        return
    if len(new_names) != len(frame.names):
        raise UserError(f"There are {len(frame.names)} columns and {len(new_names)} names.")
    frame.names = new_names


def from_frame(
    inputs: Any,
    targets: Any,
    settings: ProblemSettings,
    *,
    names: Sequence[str] | None = None,
    weights: Any = None,
    sigma: Any = None,
    by: Any = None,
) -> Problem:
    """Return the problem that a frame or an array poses.

    `targets`, `weights`, `sigma` and `by` each have a value for every row, or name a column.
    """
    if weights is not None and sigma is not None:
        raise UserError("Give sigma or weights, not both.")
    frame = Frame.of(inputs)
    if names is not None:
        _rename(frame, names)
    target_name = targets if isinstance(targets, str) else as_target(targets).name
    weights_column = _add_weighting(frame, weights, "weights", target_name)
    sigma_column = _add_weighting(frame, sigma, "sigma", target_name)
    frame.group_column = _add_role(frame, by, "group", target_name)
    width = len(frame.columns)
    if isinstance(targets, str):
        target_column = frame.find(targets)
    else:
        target_column = add_target(frame, as_target(targets))
    roles = Roles(
        target=target_column,
        weights=weights_column,
        sigma=sigma_column,
        groups=frame.group_column,
        target_is_apart=target_column == width,
    )
    table = frame.table(decimal=settings.decimal)
    return _with_frame_titles(from_table(table, roles, settings), table, roles)
