"""This module stores an experiment's problems in a record, and reads them back.

A problem is stored in two places, under the name of its target. Its arrays go to the table
`arrays`. Its *description* is JSON in the table `meta`, with its other fields and with the layouts
of those arrays. A table's test rows are stored as one more problem.
"""

import dataclasses
import sqlite3
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from mwm.core.arrays import Array
from mwm.core.experiment.setup import Setup
from mwm.core.problems.problem import Problem
from mwm.core.record.format import require_type
from mwm.core.record.stored_arrays import ArrayRow, Layout, array_rows, read_array
from mwm.core.settings.schema import Settings
from mwm.core.tables.names import is_plain, printable

Description = dict[str, Any]

# The test rows are stored under this name, which no target has.
_HELD_OUT = "test rows"
# Only these types are read, because bytes from a file must never become Python objects.
_ELEMENT_TYPES = {"<f8": np.float64, "<i8": np.int64}


def _owner(target: str) -> str:
    return f"problem {target}"


# Writing


def describe_problems(setup: Setup) -> dict[str, Description]:
    """Return the description of each of a setup's problems."""
    return {target: _describe(problem) for target, problem in _all_problems(setup).items()}


def problem_rows(setup: Setup) -> Iterator[ArrayRow]:
    """Yield the rows that store the arrays of a setup's problems."""
    for target, problem in _all_problems(setup).items():
        for name, array in _arrays(problem).items():
            yield from array_rows(_owner(target), name, array)


def _all_problems(setup: Setup) -> dict[str, Problem]:
    if setup.held_out is None:
        return setup.problems
    return setup.problems | {_HELD_OUT: setup.held_out}


def _fields(problem: Problem) -> dict[str, Any]:
    return {field.name: getattr(problem, field.name) for field in dataclasses.fields(problem)}


def _arrays(problem: Problem) -> dict[str, Array]:
    fields = _fields(problem)
    return {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}


def _describe(problem: Problem) -> Description:
    layouts = {name: Layout.of(array) for name, array in _arrays(problem).items()}
    other_fields = {name: value for name, value in _fields(problem).items() if name not in layouts}
    return other_fields | {"arrays": layouts}


# Reading


def read_setup(
    database: sqlite3.Connection, settings: Settings, descriptions: dict[str, Description]
) -> Setup:
    """Return the setup of a record that has these settings and descriptions of problems."""
    problems = {
        target: _read_problem(database, target, description)
        for target, description in descriptions.items()
    }
    if any(settings.target_of(arm) not in problems for arm in settings.arms):
        raise ValueError("a problem is missing")
    held_out = problems.pop(_HELD_OUT, None)
    return Setup(settings, problems, held_out)


def _read_problem(database: sqlite3.Connection, target: str, description: Description) -> Problem:
    fields = dict(description)
    layouts = msgspec.convert(description["arrays"], dict[str, Layout])
    for name, layout in layouts.items():
        fields[name] = np.empty(layout.shape, _ELEMENT_TYPES[layout.type])
        read_array(database, _owner(target), name, fields[name])
    problem = msgspec.convert(fields, Problem, dec_hook=_require_array)
    _check_names(problem)
    _check_shapes(problem)
    notes = tuple(printable(note) for note in problem.notes)
    return dataclasses.replace(problem, name=printable(problem.name), notes=notes)


def _require_array(field_type: type, value: object) -> Array:
    """Check a field whose type msgspec does not know. Only the arrays are such fields."""
    return require_type(value, np.ndarray)


def _check_names(problem: Problem) -> None:
    """Refuse names that are not plain words. Records get shared, and exports make code of them."""
    names = [*problem.variables, problem.target]
    are_distinct = len(set(names)) == len(names)
    if not (are_distinct and all(map(is_plain, names))):
        raise ValueError("a variable's name is not a plain word of its own")
    if any(name not in problem.variables for name in problem.codings):
        raise ValueError("a coding has no input")


def _check_shapes(problem: Problem) -> None:
    row_shape = (problem.row_count,)
    inputs_match = problem.inputs.shape == (len(problem.variables), *row_shape)
    weights_match = problem.weights.shape == problem.targets.shape == row_shape
    if not (problem.inputs.size and inputs_match and weights_match):
        raise ValueError("a problem's arrays do not match")
