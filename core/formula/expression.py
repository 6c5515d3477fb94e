"""Programs as graphs of operations, and back. No step here changes a computed value."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mwm.core.machine.instructions import FIRST_INPUT, MINUS_ONE, ONE, ZERO
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV, MUL, SQUARE, SUB, operator_of
from mwm.core.machine.program import Program, Write, describe, register_names

_NODE = np.dtype([("op", "u1"), ("operands", "<u2", 2), ("value", "<f8")])


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation, a constant, or (as COPY) the input numbered `value`."""

    op: int
    operands: tuple[Node, ...] = ()
    value: float = 0.0

    def equals(self, number: float) -> bool:
        return self.op == CONSTANT and self.value == number


def constant(value: float) -> Node:
    return Node(CONSTANT, value=float(value))


def variable(index: int) -> Node:
    return Node(COPY, value=index)


def _unsigned(node: Node, depth: int = 8) -> Node | None:
    """A product that starts with a negative number, without that sign."""
    if node.op == CONSTANT:
        return constant(-node.value) if node.value < 0 else None
    if node.op in (MUL, DIV) and depth and (first := _unsigned(node.operands[0], depth - 1)):
        return apply(node.op, first, node.operands[1])
    return None


def apply(op: int, *operands: Node) -> Node:
    """An operation, without the idle parts: adding 0, multiplying by 1, adding a negative."""
    a, b = operands[0], operands[-1]
    if op == COPY or (op in (ADD, SUB) and b.equals(0)) or (op in (MUL, DIV) and b.equals(1)):
        return a
    if (op == ADD and a.equals(0)) or (op == MUL and a.equals(1)):
        return b
    if op in (ADD, SUB, MUL) and a.op == b.op == CONSTANT:
        value = {ADD: a.value + b.value, SUB: a.value - b.value, MUL: a.value * b.value}[op]
        if abs(value) < 1e300:
            return constant(value)
    if op == SQUARE and a.op == CONSTANT:
        return apply(MUL, a, a)
    if op in (ADD, SUB) and (positive := _unsigned(b)):
        return Node(ADD + SUB - op, (a, positive))
    return Node(op, operands)


def blend(new: Node, old: Node, gamma: float) -> Node:
    if gamma == 1:
        return new
    return apply(ADD, apply(MUL, constant(gamma), new), apply(MUL, constant(1 - gamma), old))


def from_program(program: Program) -> Node:
    held = {ONE: constant(1), MINUS_ONE: constant(-1)}
    held |= {FIRST_INPUT + index: variable(index) for index in range(program.inputs)}
    zero = constant(0)
    for op, dst, a, b, old, *_, gamma, number in program.live_code()[0].tolist():
        if op == CONSTANT:
            held[dst] = constant(number)
        else:
            operands = [held.get(register, zero) for register in (a, b)[: operator_of(op).arity]]
            held[dst] = blend(apply(op, *operands), held.get(old, zero), gamma)
    return held.get(program.output, zero)


def in_order(root: Node) -> Iterator[Node]:
    """Each node once, operands first. No recursion: soft programs are thousands deep."""
    seen, stack = set(), [(root, False)]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((operand, False) for operand in reversed(node.operands))


def inputs_in(root: Node) -> set[int]:
    return {int(node.value) for node in in_order(root) if node.op == COPY}


def substituted(root: Node, parts: Mapping[int, Node]) -> Node:
    """With these in place of some inputs."""
    made: dict[Node, Node] = {}
    for node in in_order(root):
        operands = tuple(made[each] for each in node.operands)
        made[node] = Node(node.op, operands) if operands else node
        if node.op == COPY:
            made[node] = parts.get(int(node.value), node)
    return made[root]


def to_program(root: Node, variables: Sequence[str]) -> Program:
    """Hard register code for a graph, which reuses a register once nothing needs its value."""
    nodes = list(in_order(root))
    last_use = {operand: node for node in nodes for operand in node.operands}
    first = top = FIRST_INPUT + len(variables)
    place: dict[Node, int] = {}
    free: set[int] = set()
    writes = []
    for node in nodes:
        if node.op == COPY and node is not root:
            place[node] = FIRST_INPUT + int(node.value)
            continue
        sources = [place[operand] for operand in node.operands]
        free |= {place[o] for o in node.operands if last_use[o] is node and place[o] >= first}
        place[node] = dst = min(free, default=top)
        free.discard(dst)
        top = max(top, dst + 1)
        if node.op == CONSTANT:
            writes.append(Write(CONSTANT, dst, gamma=node.value))
        else:
            a, b, *_ = (*(sources or [FIRST_INPUT + int(node.value)]), ZERO)
            writes.append(Write(node.op, dst, a, b, old=a))
    names = register_names(variables, "R", top - first)
    lines = tuple(describe(write, names) for write in writes)
    return Program(lines, len(variables), place[root], tuple(names))


def encode(root: Node) -> bytes:
    """A graph as records keep it: each node once, operands first."""
    places = {node: place for place, node in enumerate(in_order(root))}
    rows = [
        (node.op, [*(places[each] for each in node.operands), 0, 0][:2], node.value)
        for node in places
    ]
    return np.array(rows, _NODE).tobytes()


def decode(data: bytes) -> Node:
    nodes: list[Node] = []
    for op, places, value in np.frombuffer(data, _NODE).tolist():
        arity = 0 if op == COPY else operator_of(op).arity
        nodes.append(Node(op, tuple(nodes[place] for place in places[:arity]), value))
    return nodes[-1]
