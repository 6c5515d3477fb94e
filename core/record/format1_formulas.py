"""The formulas of record format 1. Stored results depend on every step here, so it never changes.

A genome was each term's nodes and an END that carries its coefficient. The intercept came last, as
an END with no nodes.
"""

from functools import lru_cache

import numpy as np

from mwm.core.formula.expression import Node, apply, blend, constant, variable
from mwm.core.machine.operators import (
    ADD,
    CONSTANT,
    COPY,
    DIV,
    EXP,
    LOG,
    MUL,
    OPERATORS,
    POW,
    SQRT,
    SQUARE,
    SUB,
)

Factors = list[tuple[Node, float]]
_GENE = np.dtype([("op", "u1"), ("value", "<f8")])
_END = 255


@lru_cache(4096)
def _key(node: Node) -> tuple[object, ...]:
    return node.op, node.value, *map(_key, node.operands)


def _power(base: Node, exponent: float) -> Node:
    if exponent in (1, 2, 0.5):
        return apply({1: COPY, 2: SQUARE, 0.5: SQRT}[exponent], base)
    return apply(POW, base, constant(exponent))


def _factors(node: Node) -> Factors:
    """A product as bases and exponents."""
    if node.op in (MUL, DIV):
        first, second = map(_factors, node.operands)
        return first + [(base, each if node.op == MUL else -each) for base, each in second]
    if node.op == SQRT:
        return [(node.operands[0], 0.5)]
    if node.op == SQUARE or (node.op == POW and node.operands[1].op == CONSTANT):
        exponent = 2 if node.op == SQUARE else node.operands[1].value
        inner = _factors(node.operands[0])
        if len(inner) == 1 and exponent == round(exponent):
            return [(inner[0][0], inner[0][1] * exponent)]
        return [(node.operands[0], exponent)]
    return [(node, 1)]


def _collect(factors: Factors) -> tuple[float, Factors]:
    """One number, and like factors as powers, in a standard order."""
    number, bases = np.float64(1), {}
    powers: dict[tuple[object, ...], float] = {}
    for base, exponent in factors:
        if base.op == CONSTANT:
            with np.errstate(all="ignore"):
                number *= np.float64(base.value) ** exponent
        else:
            bases[_key(base)] = base
            powers[_key(base)] = powers.get(_key(base), 0.0) + exponent
    order = sorted(bases, key=lambda key: (powers[key] < 0, key))
    return float(number), [(bases[key], powers[key]) for key in order if powers[key]]


def _multiply(number: float, factors: Factors) -> Node:
    result = constant(number)
    for base, exponent in factors:
        result = apply(MUL if exponent > 0 else DIV, result, _power(base, abs(exponent)))
    return result


def _tidy(op: int, *operands: Node) -> Node:
    """An operation, with products collected and exp(y·log x) as a power."""
    node = apply(op, *operands)
    if op == EXP and operands[0].op == MUL:
        a, b = operands[0].operands
        if LOG in (a.op, b.op):
            base, exponent = (a, b) if a.op == LOG else (b, a)
            return apply(POW, base.operands[0], exponent)
    if node.op in (ADD, SUB) and (inner := node.operands[0]).op in (ADD, SUB):
        first, second = inner.operands[1], node.operands[1]
        if first.op == second.op == CONSTANT:
            shift = apply(node.op, apply(inner.op, constant(0), first), second)
            return apply(ADD, inner.operands[0], shift)
    if op in (MUL, DIV, SQUARE):
        number, factors = _collect(_factors(node))
        # With huge or tiny values another order could overflow where this one does not.
        if 1e-100 < abs(number) < 1e100:
            return _multiply(number, factors)
    return node


def _add_up(parts: list[Node]) -> Node:
    """A sum that starts with a positive part if it has one."""

    def is_negative(node: Node) -> bool:
        while node.op in (MUL, DIV):
            node = node.operands[0]
        return node.op == CONSTANT and node.value < 0

    first = next((part for part in parts if not is_negative(part)), None)
    total = constant(0)
    for part in sorted(parts, key=lambda part: part is not first):
        total = apply(ADD, total, part)
    return total


def read(genome: bytes, gamma: float) -> Node:
    stack: list[Node] = []
    parts = []
    for op, value in np.frombuffer(genome, _GENE).tolist():
        if op == _END and stack:
            parts.append(_tidy(MUL, constant(value), stack.pop()))
        elif op == _END:
            parts += [constant(value)] if value else []
        elif op in (COPY, CONSTANT):
            stack.append(variable(int(value)) if op == COPY else constant(value))
        else:
            operands = stack[-OPERATORS[op].arity :]
            stack[-len(operands) :] = [blend(_tidy(op, *operands), operands[0], gamma)]
    return _add_up(parts)
