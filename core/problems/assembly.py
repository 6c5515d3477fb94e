"""This module puts a table's chosen inputs together as a `Problem`, and describes it in words."""

from collections.abc import Iterable, Sequence

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.problems.inputs import Input
from mwm.core.problems.problem import Problem
from mwm.core.tables.names import variable_names
from mwm.core.tables.table import IN_MEMORY, lines_text

# A description names at most this many inputs.
_MOST_NAMED = 30
# This stands in for the smallest sigma if there is no positive one.
_HUGE = 1e308


def weights_of(sigmas: Floats) -> Floats:
    """Return weights in proportion to 1/σ². The greatest is 1, so none overflows in any unit."""
    smallest = sigmas[sigmas > 0].min(initial=_HUGE)
    return np.asarray((smallest / sigmas) ** 2)


def assemble(
    name: str, inputs: Sequence[Input], target: Input, weights: Floats, kept: Array
) -> Problem:
    """Return the problem that the `kept` rows make, with a plain name for each variable."""
    *variables, target_name = variable_names([column.stem for column in (*inputs, target)])
    values = np.empty((len(inputs), np.count_nonzero(kept)))
    codings = {}
    for index, column in enumerate(inputs):
        values[index] = column.values[kept]
        if np.isnan(values[index]).all():
            raise UserError(f"The input '{column.title}' has no numbers.")
        if column.coding:
            codings[variables[index]] = column.coding
    return Problem(
        name=name,
        variables=tuple(variables),
        target=target_name,
        inputs=values,
        targets=target.values[kept],
        weights=weights[kept],
        loss="squared",
        headings=tuple(column.title for column in inputs),
        heading=target.title,
        codings=codings,
    )


def _name_with_title(problem: Problem, name: str, title: str) -> str:
    return name if name == title or name in problem.codings else f"{name} ('{title}')"


def _overview(problem: Problem) -> str:
    inputs = [
        _name_with_title(problem, name, problem.titles[index])
        for index, name in enumerate(problem.variables)
        if index not in problem.groups.inputs
    ]
    target = _name_with_title(problem, problem.target, problem.title)
    text = f"Read {problem.row_count:,} rows of {problem.name}: "
    text += f"{target} from {', '.join(inputs[:_MOST_NAMED])}"
    if len(inputs) > _MOST_NAMED:
        text += f" and {len(inputs) - _MOST_NAMED} more"
    if problem.groups.are_named:
        text += f", in {problem.groups.count} groups by {problem.groups.title}"
    return f"{text}."


def introduction(problem: Problem) -> str:
    """Say in a paragraph what was read, and what the inputs from labels and times mean."""
    sentences = [_overview(problem)]
    for title in dict.fromkeys(problem.titles):
        first_input = problem.titles.index(title)
        coding = problem.coding(first_input)
        if coding and coding.kind != "group":
            ending = ", and so on." if problem.titles.count(title) > 1 else "."
            sentences.append(f"{problem.variables[first_input]} is {coding.meaning(title)}{ending}")
    return " ".join(sentences)


def rows_text(problem: Problem, rows: Iterable[int], most: int) -> str:
    """Name some entries of `problem.lines`, as lines if they are a file's and otherwise as rows."""
    # Only a problem from a table has notes, and a data frame's table is called `IN_MEMORY`.
    is_from_file = problem.notes and problem.name != IN_MEMORY
    return lines_text(rows, most, "line" if is_from_file else "row")
