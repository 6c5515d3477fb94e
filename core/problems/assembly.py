"""Inputs, a target and weights as a problem, whether they come from a file or from arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.problems.coding import Input
from mwm.core.problems.problem import Problem
from mwm.core.tables.names import variable_names

_MOST_NAMED = 30


def weights_of(sigmas: Floats) -> Floats:
    """In proportion to 1/σ², and in range whatever the unit."""
    return np.asarray((sigmas[sigmas > 0].min(initial=1e308) / sigmas) ** 2)


def assembled(
    name: str, inputs: Sequence[Input], target: Input, kept: Array, weights: Floats, **more: Any
) -> Problem:
    """Of the rows that are `kept`."""
    *variables, target_name = variable_names([each.stem for each in (*inputs, target)])
    values = np.empty((len(inputs), np.count_nonzero(kept)))
    for row, each in zip(values, inputs, strict=True):
        row[:] = each.values[kept]
        if np.isnan(row).all():
            raise UserError(f"The input '{each.title}' has no numbers.")
    return Problem(
        name,
        tuple(variables),
        target_name,
        values,
        target.values[kept],
        weights[kept],
        "squared",
        headings=tuple(each.title for each in inputs),
        heading=target.title,
        codings={n: each.coding for n, each in zip(variables, inputs, strict=True) if each.coding},
        **more,
    )


def introduction(problem: Problem) -> str:
    """What was read, in a paragraph."""

    def called(name: str, title: str) -> str:
        return name if name == title or name in problem.codings else f"{name} ('{title}')"

    inputs = [
        called(name, title)
        for i, (name, title) in enumerate(zip(problem.variables, problem.titles, strict=True))
        if i != problem.by
    ]
    more = f" and {len(inputs) - _MOST_NAMED} more" if len(inputs) > _MOST_NAMED else ""
    text = f"Read {len(problem.targets):,} rows of {problem.name}: "
    text += f"{called(problem.target, problem.title)} from {', '.join(inputs[:_MOST_NAMED])}{more}"
    if problem.groups.are_named:
        text += f", in {len(problem.groups.labels)} groups by {problem.groups.title}"
    firsts = {problem.titles[i]: i for i in reversed(range(len(problem.inputs)))}
    for title, i in reversed(firsts.items()):
        if (coding := problem.coding(i)) and coding.kind != "group":
            text += f". {problem.variables[i]} is {coding.meaning(title)}"
            text += ", and so on" * (problem.titles.count(title) > 1)
    return f"{text}."
