"""A formula whose constants have names, and a value for each group of rows."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.formula.expression import Node, constant, inputs_in, substituted, to_program, variable
from mwm.core.machine.operators import ADD, CONSTANT, COPY, POW, SQRT, SQUARE, SUB
from mwm.core.machine.program import Lookup, Program, free_prefix


def is_part_of_form(value: float, exponent: bool) -> bool:
    """Whole and half exponents, 0 and ±1 are. Every other number of a found formula is fitted."""
    return value in (0, 1, -1) or (exponent and value % 0.5 == 0 and abs(value) <= 20)


def _with_units(node: Node, outermost: bool = True) -> Iterator[Node]:
    """The numbers that are added to the result, or to a plain power of an input."""
    added = node.op in (ADD, SUB)
    for own, other in zip(node.operands, node.operands[::-1], strict=True):
        base = other.operands[0] if other.op in (SQUARE, SQRT, POW) else other
        if added and own.op == CONSTANT and (outermost or base.op == COPY):
            yield own
        yield from _with_units(own, outermost and added)


@dataclass(frozen=True, eq=False)
class Equation:
    graph: Node  # its variables are the inputs, and then the constants
    inputs: int
    names: tuple[str, ...]
    values: Floats  # a row for each group
    varying: Array  # for each constant, whether the groups differ in it
    bounds: Floats  # the least that each constant may be, and the most
    by: int | None = None  # the input that numbers the groups
    text: str = ""  # as a user has stated it

    @classmethod
    def of(
        cls, graph: Node, inputs: int, names: Sequence[str], values: Sequence[float]
    ) -> Equation:
        count = len(names)
        bounds = np.array([[-math.inf] * count, [math.inf] * count])
        return cls(graph, inputs, tuple(names), np.array([values]), np.zeros(count, bool), bounds)

    @classmethod
    def freed(cls, formula: Node, variables: Sequence[str]) -> Equation:
        """With its fitted numbers as the constants c1, c2 and so on, from left to right.

        A 1 that has a unit, as in x + 1, is a fitted number that came out near 1.
        """
        values: list[float] = []
        ones = set(_with_units(formula))

        def free(node: Node, exponent: bool = False) -> Node:
            if node.op == CONSTANT and (node in ones or not is_part_of_form(node.value, exponent)):
                values.append(node.value)
                return variable(len(variables) + len(values) - 1)
            operands = (
                free(each, node.op == POW and i == 1) for i, each in enumerate(node.operands)
            )
            return Node(node.op, tuple(operands), node.value)

        graph, prefix = free(formula), free_prefix("c", variables)
        return cls.of(
            graph, len(variables), [f"{prefix}{n + 1}" for n in range(len(values))], values
        )

    @cached_property
    def used(self) -> list[int]:
        """The inputs that it has."""
        return sorted(i for i in inputs_in(self.graph) if i < self.inputs)

    @property
    def count(self) -> int:
        """Of the numbers that are fitted."""
        return len(self.names) + int(self.varying.sum()) * (len(self.values) - 1)

    def in_group(self, group: int = 0) -> Node:
        """With numbers in place of the names."""
        values = enumerate(self.values[group].tolist(), self.inputs)
        return substituted(self.graph, {i: constant(value) for i, value in values})

    def program(self, names: Sequence[str]) -> Program:
        """`names` are those of the inputs and of the constants."""
        if self.by is None or not self.varying.any():
            return to_program(self.in_group(), names[: self.inputs])
        return replace(to_program(self.graph, names), lookup=Lookup(self.by, self.values.T))
