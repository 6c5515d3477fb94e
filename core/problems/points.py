"""This module turns what the user gives to `Model.predict` into an array of a problem's inputs.

That may be a plain array with a column for each variable, a frame whose columns are found by name,
or one row of a data frame. Each becomes a `Table`, which `matching.py` reads as it reads a file.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError
from mwm.core.problems.matching import match_input
from mwm.core.problems.problem import Problem
from mwm.core.tables.frames import Frame, are_places, as_array, named_columns
from mwm.core.tables.header import folded


class Points(NamedTuple):
    """Points are inputs that need no reading: a row for each variable, with groups as numbers."""

    inputs: Floats


def _columns_by_name(problem: Problem, data: Any) -> dict[str, Any] | None:
    """Return the data's columns by name, or None if they must be taken by their places."""
    is_series = hasattr(data, "index") and getattr(data, "ndim", 0) == 1
    if is_series:
        if not set(problem.titles).isdisjoint(map(str, data.index)):  # one row of a data frame
            return {str(name): value for name, value in data.items()}
        if problem.titles == ("x1",) or not isinstance(data.name, str):
            return None
    return named_columns(data)


def _frame_by_place(problem: Problem, data: Any) -> Frame:
    variables = problem.variables
    array = as_array(data)
    if array.ndim == 1 and len(variables) == 1:
        array = array[:, None]
    if array.ndim != 2 or array.shape[1] != len(variables):
        raise UserError(f"Expected rows of {len(variables)}: {', '.join(variables)}.")
    return Frame(list(problem.titles), list(array.T), is_bare=True)


def _frame_by_name(problem: Problem, columns: dict[str, Any]) -> Frame:
    names = list(columns)
    if not are_places(names):
        return Frame(names, list(columns.values()))
    # A data frame that was made from an array is as bare as that array.
    if set(problem.titles) == set(names) and not problem.codings:
        return Frame(list(problem.titles), [columns[name] for name in problem.titles], is_bare=True)
    if len(names) == len(problem.titles) and set(problem.titles).isdisjoint(names):
        in_order = [columns[str(place)] for place in range(len(names))]
        return Frame(list(problem.titles), in_order, is_bare=True)
    return Frame(names, list(columns.values()))


def frame_for(problem: Problem, data: Any) -> Frame:
    """Gather new rows for a problem, in any form that `predict` takes."""
    columns = _columns_by_name(problem, data)
    frame = _frame_by_name(problem, columns) if columns else _frame_by_place(problem, data)
    for index in problem.groups.inputs:
        with suppress(UserError):  # a formula that is the same for all groups needs no such column
            frame.group_column = index if frame.is_bare else frame.find(problem.groups.title)
    return frame


def _blank_unused_columns(frame: Frame, problem: Problem, used: Sequence[int]) -> None:
    """Empty the columns that no used input can come from, so that they cost no time to read."""
    needed = set()
    for index in used:
        needed |= {folded(problem.titles[index]), folded(problem.variables[index])}
        coding = problem.coding(index)
        if coding and coding.dates:
            needed.add(folded(coding.dates))
    for index, title in enumerate(frame.titles):
        if needed.isdisjoint({folded(title), folded(frame.names[index])}):
            # A constant formula needs no column, and has a prediction for each row of the first.
            gives_length = index == 0 and not used
            length = np.size(frame.columns[index]) if gives_length else ()
            frame.columns[index] = np.full(length, np.nan)


def inputs_for(problem: Problem, used: Sequence[int], table: Any) -> Floats:
    """Return a row for each of the problem's variables, with a column for each row of `table`.

    Where columns have names, only the inputs that are `used` must be there, and the others are 0.
    """
    if isinstance(table, Points):
        return table.inputs
    frame = frame_for(problem, table)
    if frame.is_bare:
        used = range(len(problem.variables))
    else:
        _blank_unused_columns(frame, problem, used)
    rows = frame.table(expected_decimal=problem.decimal, keep_every_row=True)
    inputs = np.zeros((len(problem.variables), len(rows.lines)))
    for index in used:
        inputs[index] = match_input(rows, problem, index, notes=[]).values
    return inputs
