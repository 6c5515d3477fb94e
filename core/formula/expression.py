"""A formula as a graph of operations, and the way between graphs and register programs.

A node may be the operand of several others, so a graph can be far smaller than its formula written
out. No function here changes a computed value, not even by rounding.

A number in a graph is *fixed*, as the 2 of x^2 is, or *free* for a fit to move. `constant` makes a
fixed number. What the manual calls a formula's constants are the free ones, from `free_number`.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mwm.core.machine.instructions import FIRST_INPUT, MINUS_ONE, ONE, ZERO
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV, MUL, SQUARE, SUB, operator_of
from mwm.core.machine.program import Program, Write, describe, register_names

# Records keep a graph as an array of these. An operand is the position of an earlier node.
_STORED_NODE = np.dtype([("op", "u1"), ("operands", "<u2", 2), ("value", "<f8")])
# `apply` works out these operators on two numbers, unless the result is about to overflow.
_FOLDED = {ADD: operator.add, SUB: operator.sub, MUL: operator.mul}
_LARGEST_FOLDED = 1e300
# A minus sign is sought this many factors deep, which keeps `apply` quick on long programs.
_DEEPEST_SIGN = 8


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A node is an operation on its `operands`, or a leaf. Nodes compare by identity.

    A leaf with the op CONSTANT is the number `value`. A leaf with the op COPY is the input whose
    index is `value`. In a program COPY copies a register, but a graph needs no copies, so here it
    always marks an input.
    """

    op: int
    operands: tuple[Node, ...] = ()
    value: float = 0.0
    is_free: bool = False  # whether it is a number that a fit may move

    def equals(self, number: float) -> bool:
        """Tell whether the node is fixed at this number."""
        return self.op == CONSTANT and self.value == number and not self.is_free


def constant(value: float) -> Node:
    """Make a fixed number, which no fit moves."""
    return Node(CONSTANT, value=float(value))


def free_number(value: float) -> Node:
    """Make a number that a fit may move, whatever its present value is."""
    return Node(CONSTANT, value=float(value), is_free=True)


def variable(index: int) -> Node:
    """Make the leaf that reads the input of this index."""
    return Node(COPY, value=index)


def _without_minus(node: Node, depth: int = _DEEPEST_SIGN) -> Node | None:
    """If the node is a negative number, or a product that starts with one, negate it."""
    if node.op == CONSTANT:
        return replace(node, value=-node.value) if node.value < 0 else None
    if node.op in (MUL, DIV) and depth:
        left, right = node.operands
        if positive := _without_minus(left, depth - 1):
            return apply(node.op, positive, right)
    return None


def apply(op: int, *operands: Node) -> Node:
    """Make an operation, simplified where that leaves its value as it is.

    A copy of x, x + 0 and 1·x become x, if the 0 or 1 is fixed. 2·3 becomes 6, which is free if
    either number was. x + (−2·y) becomes x − 2·y.
    """
    a = operands[0]
    b = operands[-1]
    if op == COPY or (op in (ADD, SUB) and b.equals(0)) or (op in (MUL, DIV) and b.equals(1)):
        return a
    if (op == ADD and a.equals(0)) or (op == MUL and a.equals(1)):
        return b
    if op in _FOLDED and a.op == b.op == CONSTANT:
        value = float(_FOLDED[op](a.value, b.value))
        if abs(value) < _LARGEST_FOLDED:
            return Node(CONSTANT, value=value, is_free=a.is_free or b.is_free)
    if op == SQUARE and a.op == CONSTANT:
        return apply(MUL, a, a)
    if op in (ADD, SUB) and (positive := _without_minus(b)):
        return Node(SUB if op == ADD else ADD, (a, positive))
    return Node(op, operands)


def blend(new: Node, old: Node, gamma: float) -> Node:
    """Make the soft assignment γ·new + (1 − γ)·old."""
    if gamma == 1:
        return new
    return apply(ADD, apply(MUL, constant(gamma), new), apply(MUL, constant(1 - gamma), old))


def in_order(root: Node) -> Iterator[Node]:
    """Yield each node once, after its operands.

    This does not recurse, because the graphs of soft programs are thousands of nodes deep.
    """
    seen = set()
    stack = [(root, False)]
    while stack:
        node, operands_are_done = stack.pop()
        if operands_are_done:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((operand, False) for operand in reversed(node.operands))


def inputs_in(root: Node) -> set[int]:
    """Give the indices of the inputs that a graph reads."""
    return {int(node.value) for node in in_order(root) if node.op == COPY}


def replaced(root: Node, replacements: Mapping[Node, Node]) -> Node:
    """Copy a graph, with other nodes in place of particular leaves, such as one of its numbers."""
    copies: dict[Node, Node] = {}
    for node in in_order(root):
        if node.operands:
            copies[node] = Node(node.op, tuple(copies[operand] for operand in node.operands))
        else:
            copies[node] = replacements.get(node, node)
    return copies[root]


def substituted(root: Node, parts: Mapping[int, Node]) -> Node:
    """Copy a graph, with `parts[i]` in place of every leaf that reads input i."""
    inputs = (node for node in in_order(root) if node.op == COPY)
    return replaced(root, {node: parts.get(int(node.value), node) for node in inputs})


def from_program(program: Program) -> Node:
    """Give the graph of a program's result, by following what each register holds."""
    zero = constant(0)  # a program's own registers start at 0
    held = {ONE: constant(1), MINUS_ONE: constant(-1)}
    held |= {FIRST_INPUT + index: variable(index) for index in range(program.inputs)}
    code = program.live_code().code
    fields = code[["op", "dst", "a", "b", "old", "gamma", "number"]]
    for op, dst, a, b, old, gamma, number in fields.tolist():
        if op == CONSTANT:  # the machine always assigns a number hard, so nothing is blended
            held[dst] = constant(number)
            continue
        sources = (a, b)[: operator_of(op).arity]
        new = apply(op, *(held.get(register, zero) for register in sources))
        held[dst] = blend(new, held.get(old, zero), gamma)
    return held.get(program.output, zero)


def _write_of(node: Node, dst: int, sources: list[int]) -> Write:
    """Make the write that computes a node into `dst`, from the registers of its operands."""
    if node.op == CONSTANT:
        return Write.constant(dst, node.value)
    a = sources[0] if sources else FIRST_INPUT + int(node.value)  # a leaf copies its input
    b = sources[1] if len(sources) == 2 else ZERO
    return Write(node.op, dst, a, b, old=a)


def to_program(root: Node, variables: Sequence[str]) -> Program:
    """Compile a graph to hard register code, which reuses registers that are no longer read."""
    nodes = list(in_order(root))
    last_reader = {operand: node for node in nodes for operand in node.operands}
    first_own = FIRST_INPUT + len(variables)
    next_unused = first_own
    reusable: set[int] = set()
    register_of: dict[Node, int] = {}
    writes = []
    for node in nodes:
        # An input is read from its own register. Only a formula that is a bare input, such as x,
        # copies it, so that the program has a line.
        if node.op == COPY and node is not root:
            register_of[node] = FIRST_INPUT + int(node.value)
            continue
        for operand in node.operands:
            if last_reader[operand] is node and register_of[operand] >= first_own:
                reusable.add(register_of[operand])
        dst = min(reusable, default=next_unused)
        reusable.discard(dst)
        next_unused = max(next_unused, dst + 1)
        writes.append(_write_of(node, dst, [register_of[operand] for operand in node.operands]))
        register_of[node] = dst
    names = register_names(variables, "R", next_unused - first_own)
    lines = tuple(describe(write, names) for write in writes)
    return Program(lines, len(variables), register_of[root], tuple(names))


def encode(root: Node) -> bytes:
    """Give a graph as records keep it. Which numbers are free is kept only by a `Form`."""
    positions = {node: position for position, node in enumerate(in_order(root))}
    rows = []
    for node in positions:
        operands = [positions[operand] for operand in node.operands]
        padding = [0] * (2 - len(operands))
        rows.append((node.op, operands + padding, node.value))
    return np.array(rows, _STORED_NODE).tobytes()


def decode(data: bytes) -> Node:
    """Read a graph that `encode` wrote. All its numbers come back fixed."""
    nodes: list[Node] = []
    for op, positions, value in np.frombuffer(data, _STORED_NODE).tolist():
        arity = 0 if op == COPY else operator_of(op).arity
        nodes.append(Node(op, tuple(nodes[position] for position in positions[:arity]), value))
    return nodes[-1]
