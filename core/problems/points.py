"""This module turns what the user gives to `Model.predict` into an array of a problem's inputs.

That may be a plain array, columns by name, or one row of a data frame. Each is first gathered in a
`Frame`, which here is a list of columns with their headings. That becomes a `Table`, which
`matching.py` reads as it reads a file.

A problem knows its inputs by three lists of names. Take a fit to a data frame with the columns
`id`, `flow rate` and `site`, of which the last holds the labels A, B and C:

| List | Holds | Example |
|---|---|---|
| `frame_titles` | every column of the data frame | id, flow rate, site |
| `variables` | each input's name in formulas | flow_rate, site_A, site_B, site_C |
| `titles` | for each input, the column that it comes from | flow rate, site, site, site |

An input's *coding* says how labels or times became its numbers. `site_A` is an *indicator*, which
is 1 in the rows that have its label and otherwise 0. A time of day may need a column of dates too.

A plain array makes a *bare* frame, which has a column for each variable, in their order. But if a
data frame was fitted, the array may instead have that frame's columns, as from `to_numpy()`. The
two layouts differ where a column was left out, holds labels or times, or gives the groups.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.problems.matching import match_input
from mwm.core.problems.problem import Problem
from mwm.core.tables.frames import Frame, are_gaps, are_places, as_array, named_columns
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
        # A series is taken by place if it has no name, or if the only input had none and is x1.
        if problem.titles == ("x1",) or not isinstance(data.name, str):
            return None
    return named_columns(data)


def _marking_groups(problem: Problem, frame: Frame) -> Frame:
    """Tell a frame which of its columns has the groups' labels, and return the frame."""
    for index in problem.groups.inputs:  # there is one, or none
        with suppress(UserError):  # a formula that is the same for all groups needs no such column
            frame.group_column = index if frame.is_bare else frame.find(problem.groups.title)
    return frame


def _read_inputs(problem: Problem, frame: Frame, used: Sequence[int]) -> Floats:
    """Return a row of values for each variable. Those that are not `used` are 0."""
    table = frame.table(expected_decimal=problem.decimal, keep_every_row=True)
    inputs = np.zeros((len(problem.variables), len(table.lines)))
    for index in used:
        inputs[index] = match_input(table, problem, index, notes=[]).values
    return inputs


class _Layout(NamedTuple):
    """A layout is one guess at what an array's columns are, with the inputs that it gives."""

    frame: Frame
    inputs: Floats | None  # None if the array cannot be read in this way
    is_plausible: bool  # whether every label is known, and every indicator is between 0 and 1


def _try_layout(problem: Problem, frame: Frame) -> _Layout:
    try:
        inputs = _read_inputs(problem, _marking_groups(problem, frame), range(len(problem.inputs)))
    except UserError:
        return _Layout(frame, None, is_plausible=False)
    for index, values in enumerate(inputs):
        coding = problem.coding(index)
        if coding is None:
            continue
        column = index if frame.is_bare else frame.find(problem.titles[index])
        has_unread_cell = np.any(np.isnan(values) & ~are_gaps(frame.columns[column]))
        is_out_of_range = coding.kind == "indicator" and np.any((values < 0) | (values > 1))
        if has_unread_cell or is_out_of_range:
            return _Layout(frame, inputs, is_plausible=False)
    return _Layout(frame, inputs, is_plausible=True)


def _groups_have_moved(problem: Problem) -> bool:
    """Tell whether the groups' column, which is the last input, stood before another input."""
    used_titles = [title for title in problem.frame_titles if title in problem.titles]
    return problem.groups.are_named and used_titles[-1] != problem.groups.title


def _settle_layout(problem: Problem, array: Array) -> Frame:
    """Read an array that has a column for each variable, after a fit to a data frame.

    Its columns may still be the frame's. Unless its values rule out one layout, or both give the
    same inputs, it is refused: a wrong guess would give wrong predictions without a sign.
    """
    as_variables = _try_layout(problem, Frame(list(problem.titles), list(array.T), is_bare=True))
    if len(problem.frame_titles) == len(problem.variables):
        as_fitted = _try_layout(problem, Frame(list(problem.frame_titles), list(array.T)))
        if as_fitted.is_plausible and not as_variables.is_plausible:
            return as_fitted.frame
        # If the array can be read both ways, the two must agree or the second must be absurd.
        if as_fitted.inputs is not None and as_variables.inputs is not None:
            if np.array_equal(as_fitted.inputs, as_variables.inputs, equal_nan=True):
                return as_variables.frame
            if as_fitted.is_plausible:
                raise _unclear_columns(problem)
    if as_variables.is_plausible and not _groups_have_moved(problem):
        return as_variables.frame
    raise _unclear_columns(problem)


def _unclear_columns(problem: Problem) -> UserError:
    return UserError(
        f"The fit had the columns {', '.join(problem.frame_titles)}, and has the variables "
        f"{', '.join(problem.variables)}. It is not clear which this array has, so give the "
        "columns by name, as a data frame or a dict."
    )


def _frame_by_place(problem: Problem, data: Any) -> Frame:
    """Make a frame of a plain array, which has the variables or the fitted frame's columns."""
    variables = problem.variables
    frame_titles = problem.frame_titles
    array = as_array(data)
    if array.ndim == 1 and len(variables) == 1:
        array = array[:, None]
    width = array.shape[1] if array.ndim == 2 else None
    if width == len(variables):
        if frame_titles and problem.codings:
            return _settle_layout(problem, array)
        return Frame(list(problem.titles), list(array.T), is_bare=True)
    if frame_titles and width == len(frame_titles):
        return Frame(list(frame_titles), list(array.T))
    raise UserError(f"Expected rows of {len(variables)}: {', '.join(variables)}.")


def _frame_by_name(problem: Problem, columns: dict[str, Any]) -> Frame:
    """Make a frame of named columns. Names such as 0, 1, 2 may only be an array's places."""
    names = list(columns)
    if not are_places(names):
        return Frame(names, list(columns.values()))
    # The fit had these very numbers as its names, as after `fit(DataFrame(array), y)`.
    if set(problem.titles) == set(names) and not problem.codings:
        return Frame(list(problem.titles), [columns[name] for name in problem.titles], is_bare=True)
    # The fit had other names, so `DataFrame(array)` is read by place, just as the array would be.
    widths = len(problem.titles), len(problem.frame_titles)
    if len(names) in widths and set(problem.titles).isdisjoint(names):
        in_order = [columns[str(place)] for place in range(len(names))]
        if problem.frame_titles:
            return _frame_by_place(problem, np.column_stack(list(map(as_array, in_order))))
        return Frame(list(problem.titles), in_order, is_bare=True)
    # The numbers can only be meant as names, and a missing one is refused when it is looked for.
    return Frame(names, list(columns.values()))


def frame_for(problem: Problem, data: Any) -> Frame:
    """Gather new rows for a problem, in any form that `predict` takes."""
    columns = _columns_by_name(problem, data)
    frame = _frame_by_name(problem, columns) if columns else _frame_by_place(problem, data)
    return _marking_groups(problem, frame)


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
            shape = np.size(frame.columns[index]) if gives_length else ()  # () is a single value
            frame.columns[index] = np.full(shape, np.nan)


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
    return _read_inputs(problem, frame, used)
