"""A form is a formula whose fitted numbers have names, such as `Vm*x/(K + x)`.

Those numbers are its parameters. The manual calls them constants. Each has a value for every group
of rows, and the groups either share it or differ in it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec import Struct, msgpack

from mwm.core.arrays import Array, Floats
from mwm.core.formula import expression
from mwm.core.formula.expression import Node, free_number, to_program, variable
from mwm.core.machine.program import Lookup, Program, free_prefix

# The first byte of a stored form tells it from the genomes of earlier releases.
STORED_MARK = b"\xfd"


class Parameter(NamedTuple):
    """A parameter is a number that a fit is free to move, within its bounds."""

    name: str
    start: float = math.nan  # NaN if the fit has to find one
    low: float = -math.inf
    high: float = math.inf


class Bounds(NamedTuple):
    """These are the least and the greatest value that each parameter may have."""

    low: Floats
    high: Floats


class _Stored(Struct, array_like=True):
    """Records keep a form as these fields, in this order."""

    graph: bytes
    inputs: int
    names: tuple[str, ...]
    values: list[list[float]]
    varying: list[bool]
    bounds: tuple[list[float], list[float]]
    group_input: int | None
    text: str


@dataclass(frozen=True, eq=False)
class Form:
    """A form is a graph, together with its parameters' names, values and bounds."""

    graph: Node  # its variables are the problem's inputs, and after those the parameters
    inputs: int  # how many inputs the problem has
    names: tuple[str, ...]  # of the parameters
    values: Floats  # [group, parameter]; before a fit they are the starts, or NaN
    varying: Array  # for each parameter, whether the groups differ in it
    bounds: Bounds
    group_input: int | None = None  # the index of the input that holds each row's group number
    text: str = ""  # as the user stated it, or empty if the search found it

    @classmethod
    def of(cls, graph: Node, inputs: int, parameters: Sequence[Parameter], text: str = "") -> Form:
        """Make a form for one group, with each parameter at its start."""
        return cls(
            graph,
            inputs,
            names=tuple(parameter.name for parameter in parameters),
            values=np.array([[parameter.start for parameter in parameters]]),
            varying=np.zeros(len(parameters), bool),
            bounds=Bounds(
                low=np.array([parameter.low for parameter in parameters]),
                high=np.array([parameter.high for parameter in parameters]),
            ),
            text=text,
        )

    @classmethod
    def of_formula(cls, formula: Node, variables: Sequence[str]) -> Form:
        """Name the formula's free numbers c1, c2 and so on, from left to right."""
        prefix = free_prefix("c", variables)
        numbers = [node for node in expression.in_order(formula) if node.is_free]
        parameters = [Parameter(f"{prefix}{n}", node.value) for n, node in enumerate(numbers, 1)]
        named = {node: variable(index) for index, node in enumerate(numbers, len(variables))}
        return cls.of(expression.replaced(formula, named), len(variables), parameters)

    @classmethod
    def decode(cls, data: bytes) -> Form:
        stored = msgpack.decode(data.removeprefix(STORED_MARK), type=_Stored)
        # Records get shared, and these names become code in exports.
        if not all(name.isidentifier() for name in stored.names) or not stored.text.isprintable():
            raise ValueError("a constant's name is no plain word")
        low, high = stored.bounds
        return cls(
            expression.decode(stored.graph),
            stored.inputs,
            stored.names,
            np.array(stored.values),
            np.array(stored.varying, bool),
            Bounds(np.array(low), np.array(high)),
            stored.group_input,
            stored.text,
        )

    def encode(self) -> bytes:
        """Give the form as records keep it, which no later search or simplifier can alter."""
        stored = _Stored(
            expression.encode(self.graph),
            self.inputs,
            self.names,
            self.values.tolist(),
            self.varying.tolist(),
            (self.bounds.low.tolist(), self.bounds.high.tolist()),
            self.group_input,
            self.text,
        )
        return STORED_MARK + msgpack.encode(stored)

    @property
    def is_stated(self) -> bool:
        return bool(self.text)

    @cached_property
    def used(self) -> list[int]:
        """List the indices of the problem's inputs that the form reads."""
        return sorted(index for index in expression.inputs_in(self.graph) if index < self.inputs)

    @property
    def fitted_count(self) -> int:
        """Count the numbers that are fitted. A parameter that varies has one for each group."""
        further_groups = len(self.values) - 1
        return len(self.names) + int(self.varying.sum()) * further_groups

    @property
    def usual_group(self) -> int:
        """Find the most typical group: the one whose values rank nearest to the median."""
        ranks = self.values.argsort(axis=0).argsort(axis=0)
        middle = (len(ranks) - 1) / 2
        return int(np.abs(ranks - middle).sum(axis=1).argmin())

    def in_group(self, group: int = 0) -> Node:
        """Give the formula with a group's values, as free numbers, in place of the names."""
        values = enumerate(self.values[group].tolist(), self.inputs)
        numbers = {index: free_number(value) for index, value in values}
        return expression.substituted(self.graph, numbers)

    def program(self, names: Sequence[str] | None = None) -> Program:
        """Compile the form. A listing needs the `names` of the inputs and of the parameters."""
        if names is None:
            names = [""] * (self.inputs + len(self.names))
        if self.group_input is None or not self.varying.any():
            return to_program(self.in_group(), names[: self.inputs])
        # The parameters are then further inputs, which the program looks up by each row's group.
        lookup = Lookup(self.group_input, self.values.T)
        return replace(to_program(self.graph, names), lookup=lookup)
