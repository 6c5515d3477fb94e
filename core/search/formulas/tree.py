"""A formula in the shape that the judge fits and prunes: a tree whose numbers a kernel can move.

A `Tree` holds a formula twice. Its `nodes` give the structure, which never changes and is quick to
walk in Python. Its `code` is the array that the kernels evaluate, and in which they move the
numbers. Both are in postfix order, with each node after its operands. So a node has the same
*place* in both, and the root comes last.

A number is *free* if a fit may move it, and is otherwise fixed, like the 1 and the 2 in 1 + x². A
tree takes these marks from the expression that it is made of. `simplified` sets them anew: 0, ±1
and small whole or half exponents are fixed, and all other numbers are free. A tree's *constants*
are the values of its free numbers only.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.formula.algebra import NO_VALUE_ERRORS, normal_form
from mwm.core.formula.expression import Node, constant, free_number, variable
from mwm.core.formula.rewrites import rewritten
from mwm.core.formula.writing import as_expression
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV, MUL, POW, SUB
from mwm.core.search.formulas.kernels.refit import TREE, evaluate, file_shape

# The kernels' working memory has room for this many nodes.
_MOST_NODES = 450
# The root has this for the place of its parent.
_NO_PARENT = -1

# A shape has the op and the value of each node. A free number has None for its value.
Shape = tuple[tuple[int, float | None], ...]


def new_scratch() -> Floats:
    """Return working memory in which the kernels can evaluate and fit any tree."""
    return aligned(file_shape(_MOST_NODES))


@dataclass(slots=True, eq=False)
class TreeNode:
    """This is an operation, a number (the op CONSTANT) or an input (the op COPY) in a tree."""

    place: int
    op: int
    operands: list[TreeNode]
    is_free: bool  # whether it is a number that a fit may move
    column: int = 0  # which input it is, if it is one
    parent_place: int = _NO_PARENT

    def columns_below(self) -> set[int]:
        """Return the inputs that this node's value depends on."""
        if self.op == COPY:
            return {self.column}
        return set().union(*(operand.columns_below() for operand in self.operands))


def _code_entry(node: TreeNode, value: float) -> tuple[int, int, int, int, float]:
    """Return a node with the fields of the kernels' TREE, in their order."""
    if node.operands:
        return node.op, node.operands[0].place, node.operands[-1].place, node.parent_place, value
    return node.op, node.column, 0, node.parent_place, value


class Tree:
    """A tree is a formula that can be fitted.

    Making one raises a ValueError if the formula is too long, or has a number that is not finite.
    """

    def __init__(self, formula: Node) -> None:
        self.nodes: list[TreeNode] = []
        self._start_values: list[float] = []
        self.root = self._add(formula)
        self.code: Array = np.array(list(map(_code_entry, self.nodes, self._start_values)), TREE)
        self.free_nodes = [node for node in self.nodes if node.is_free]
        self.free = np.array([node.place for node in self.free_nodes], np.int64)  # their places
        # These are the inputs that occur in it, and how many operations it has.
        self.used = sorted({node.column for node in self.nodes if node.op == COPY})
        self.size = len([node for node in self.nodes if node.operands])

    def _add(self, formula: Node) -> TreeNode:
        """Append the nodes of a formula, and return the last, which is its root."""
        operands = [self._add(operand) for operand in formula.operands]
        place = len(self.nodes)
        if place >= _MOST_NODES or not math.isfinite(formula.value):
            raise ValueError("the formula is too long, or has no value")
        for operand in operands:
            operand.parent_place = place
        node = TreeNode(place, formula.op, operands, formula.is_free)
        if formula.op == COPY:
            node.column = int(formula.value)
        self.nodes.append(node)
        self._start_values.append(formula.value)
        return node

    @classmethod
    def simplified(cls, formula: Node, never_negative: list[bool]) -> Tree:
        """Return the tree of a formula's normal form, with its numbers marked as free or fixed.

        `never_negative` has a flag for each input. This may raise one of NO_VALUE_ERRORS.
        """
        expression = as_expression(normal_form(formula, never_negative))
        return cls(expression)

    def equivalents(self, never_negative: list[bool]) -> Iterator[Tree]:
        """Yield trees with the same values, such as this one multiplied out or factored."""
        with suppress(*NO_VALUE_ERRORS):
            simplest = normal_form(self.formula(), never_negative)
            distinct_forms = dict.fromkeys([simplest, *rewritten(simplest)])
            for form in distinct_forms:
                with suppress(*NO_VALUE_ERRORS):
                    yield Tree(as_expression(form))

    def copy(self) -> Tree:
        """Return a tree that starts from this one's present constants, and is fitted apart."""
        twin = copy.copy(self)
        twin.code = self.code.copy()
        twin._start_values = self.code["value"].tolist()
        if not all(map(math.isfinite, twin._start_values)):
            raise ValueError("the formula has no value")
        return twin

    @property
    def constants(self) -> Floats:
        """Return a copy of the present values of the free numbers."""
        return np.asarray(self.code["value"][self.free])

    def start_value(self, number: TreeNode) -> float:
        """Return the value that a number had when this tree was made, before any fit of it."""
        return self._start_values[number.place]

    @cached_property
    def shape(self) -> Shape:
        """Return a key that is equal for trees that differ only in their constants."""
        return tuple(
            (node.op, None if node.is_free else float(value))
            for node, value in zip(self.nodes, self._start_values, strict=True)
        )

    def values(self, inputs: Floats, scratch: Floats, part: TreeNode | None = None) -> Floats:
        """Evaluate the tree, or the part of it below one node.

        `inputs` has a row for each input. Its length must be a whole number of the processor's
        vectors, as `evaluator.pad` makes it, and the result has that length too.
        """
        code = self.code if part is None else self.code[: part.place + 1]
        values = np.empty(inputs.shape[1])
        evaluate(code, inputs, scratch, values)
        return values

    def formula(self, constants: Floats | None = None) -> Node:
        """Return the tree as an expression, with its present constants or with the given ones."""
        return self._expression(self.root, self._values_with(constants), {})

    def formula_with_number(self, part: TreeNode, value: float) -> Node:
        """Return the tree as an expression, with a number in the place of one part."""
        return self._expression(self.root, self._values_with(None), {part: constant(value)})

    def formula_with_operand(self, part: TreeNode, operand: TreeNode) -> Node:
        """Return the tree as an expression, with one part replaced by an operand of its own."""
        values = self._values_with(None)
        return self._expression(self.root, values, {part: self._expression(operand, values, {})})

    def _values_with(self, constants: Floats | None) -> list[float]:
        """Return the value at each place, with other constants if some are given."""
        values = self.code["value"].copy()
        if constants is not None:
            values[self.free] = constants
        return list(values.tolist())

    def _expression(
        self, node: TreeNode, values: list[float], replacements: dict[TreeNode, Node]
    ) -> Node:
        if node in replacements:
            return replacements[node]
        if node.is_free:
            return free_number(values[node.place])
        if node.op == CONSTANT:
            return constant(values[node.place])
        if node.op == COPY:
            return variable(node.column)
        operands = [self._expression(operand, values, replacements) for operand in node.operands]
        return Node(node.op, tuple(operands))

    def _is_operand_of(self, node: TreeNode, ops: tuple[int, ...]) -> bool:
        return node is not self.root and self.nodes[node.parent_place].op in ops

    def _top_of(self, node: TreeNode, ops: tuple[int, ...]) -> TreeNode:
        """Climb from a node for as long as the parent is one of these operations."""
        while self._is_operand_of(node, ops):
            node = self.nodes[node.parent_place]
        return node

    def is_exponent(self, node: TreeNode) -> bool:
        """Tell whether a node is the p of some u^p."""
        if not self._is_operand_of(node, (POW,)):
            return False
        _, exponent = self.nodes[node.parent_place].operands
        return exponent is node

    def is_factor(self, node: TreeNode) -> bool:
        """Tell whether a node is an operand of a multiplication."""
        return self._is_operand_of(node, (MUL,))

    def is_addend(self, node: TreeNode) -> bool:
        """Tell whether a node is added, or is in a product that is."""
        product = self._top_of(node, (MUL, DIV))
        return self._is_operand_of(product, (ADD, SUB))

    def sharing_scope(self, number: TreeNode) -> TreeNode:
        """Return the part within which a number would be written once with its equals.

        Coefficients are shared within a sum, as in a·(x + z). Exponents are shared within a
        product, as in (x·z)^p.
        """
        if self.is_exponent(number):
            power = self.nodes[number.parent_place]
            return self._top_of(power, (MUL, DIV))
        product = self._top_of(number, (MUL, DIV))
        return self._top_of(product, (ADD, SUB))
