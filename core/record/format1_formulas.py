"""This module reads the formulas of record format 1, which release 0.1 wrote.

Such a formula is a sum of terms, and its genome is a list of genes. Each term's genes come in
postfix order, followed by an END that carries the term's coefficient. The intercept comes last, as
an END with no genes before it.

That release tidied a formula as it read it, and its stored errors are those of the tidied formula.
So what is computed here must never change, not even in the order of its arithmetic. That is why
this module does not use the present simplifier.
"""

from functools import lru_cache
from typing import NamedTuple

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

# A gene's value is the position of a variable if its operator is COPY, and otherwise a number.
_GENE = np.dtype([("op", "u1"), ("value", "<f8")])
_END = 255

_OPERATOR_OF_EXPONENT = {1: COPY, 2: SQUARE, 0.5: SQRT}
# A product is reordered only if its coefficient is between these. With a huge or tiny coefficient,
# the new order could overflow where the stored order does not.
_LEAST_COEFFICIENT = 1e-100
_GREATEST_COEFFICIENT = 1e100

_Key = tuple[object, ...]


class _Factor(NamedTuple):
    """A factor of a product is base^exponent. A divisor has a negative exponent."""

    base: Node
    exponent: float


def read(genome: bytes, gamma: float) -> Node:
    """Return a genome's formula. With γ below 1, each operation blends with its first operand."""
    stack: list[Node] = []
    terms = []
    for op, value in np.frombuffer(genome, _GENE).tolist():
        if op == _END and stack:
            terms.append(_apply_and_tidy(MUL, constant(value), stack.pop()))
        elif op == _END:
            if value:  # An intercept of 0 is left out.
                terms.append(constant(value))
        elif op == COPY:
            stack.append(variable(int(value)))  # A COPY gene is a leaf that reads an input.
        elif op == CONSTANT:
            stack.append(constant(value))
        else:
            operands = stack[-OPERATORS[op].arity :]
            del stack[-len(operands) :]
            result = _apply_and_tidy(op, *operands)
            stack.append(blend(result, operands[0], gamma))
    return _add_up(terms)


def _add_up(terms: list[Node]) -> Node:
    """Return the sum of the terms, with the first one that is not negative moved to the front."""
    leader = next((term for term in terms if not _is_negative(term)), None)
    leading = [term for term in terms if term is leader]
    following = [term for term in terms if term is not leader]
    total = constant(0)
    for term in leading + following:
        total = apply(ADD, total, term)
    return total


def _is_negative(term: Node) -> bool:
    """Tell whether a term starts with a negative number."""
    while term.op in (MUL, DIV):
        term = term.operands[0]
    return term.op == CONSTANT and term.value < 0


def _apply_and_tidy(op: int, *operands: Node) -> Node:
    """Return an operation on some operands, rewritten by the first of three rules that applies."""
    node = apply(op, *operands)
    if op == EXP and (power := _exponential_as_power(operands[0])):
        return power
    if shifted := _with_shifts_merged(node):
        return shifted
    if op in (MUL, DIV, SQUARE):
        return _with_factors_collected(node)
    return node


def _exponential_as_power(argument: Node) -> Node | None:
    """Return exp(argument) as x^y if the argument is y·log x, and otherwise None."""
    if argument.op != MUL:
        return None
    left, right = argument.operands
    if left.op == LOG:
        return apply(POW, left.operands[0], right)
    if right.op == LOG:
        return apply(POW, right.operands[0], left)
    return None


def _with_shifts_merged(node: Node) -> Node | None:
    """Return (x ± a) ± b as x + c if a and b are numbers, and otherwise None."""
    if node.op not in (ADD, SUB):
        return None
    inner, b = node.operands
    if inner.op not in (ADD, SUB):
        return None
    x, a = inner.operands
    if a.op != CONSTANT or b.op != CONSTANT:
        return None
    signed_a = apply(inner.op, constant(0), a)
    c = apply(node.op, signed_a, b)
    return apply(ADD, x, c)


def _with_factors_collected(product: Node) -> Node:
    """Return a product as one coefficient times powers of distinct bases, in a standard order."""
    coefficient, factors = _collect(_factors_of(product))
    if not _LEAST_COEFFICIENT < abs(coefficient) < _GREATEST_COEFFICIENT:
        return product
    result = constant(coefficient)
    for factor in factors:
        op = MUL if factor.exponent > 0 else DIV
        result = apply(op, result, _power(factor.base, abs(factor.exponent)))
    return result


def _factors_of(node: Node) -> list[_Factor]:
    """Take a product apart. Anything else is its own only factor."""
    if node.op in (MUL, DIV):
        left, right = map(_factors_of, node.operands)
        if node.op == DIV:
            right = [_Factor(factor.base, -factor.exponent) for factor in right]
        return left + right
    if node.op == SQRT:
        return [_Factor(node.operands[0], 0.5)]
    if node.op == SQUARE:
        return [_as_factor(node.operands[0], 2)]
    if node.op == POW:
        base, exponent = node.operands
        if exponent.op == CONSTANT:
            return [_as_factor(base, exponent.value)]
    return [_Factor(node, 1)]


def _as_factor(base: Node, exponent: float) -> _Factor:
    """Return base^exponent. A whole power of another power becomes a single one."""
    inner_factors = _factors_of(base)
    if len(inner_factors) == 1 and exponent == round(exponent):
        (inner,) = inner_factors
        return _Factor(inner.base, inner.exponent * exponent)
    return _Factor(base, exponent)


def _collect(factors: list[_Factor]) -> tuple[float, list[_Factor]]:
    """Return the product of the factors that are numbers, and the others with equal bases merged.

    Those are sorted with the divisors last, and any that cancel are left out.
    """
    coefficient = np.float64(1)
    bases: dict[_Key, Node] = {}
    exponents: dict[_Key, float] = {}
    for base, exponent in factors:
        if base.op == CONSTANT:
            with np.errstate(all="ignore"):
                coefficient *= np.float64(base.value) ** exponent
        else:
            key = _key_of(base)
            bases[key] = base
            exponents[key] = exponents.get(key, 0.0) + exponent
    order = sorted(bases, key=lambda key: (exponents[key] < 0, key))
    merged = [_Factor(bases[key], exponents[key]) for key in order if exponents[key]]
    return float(coefficient), merged


@lru_cache(4096)
def _key_of(node: Node) -> _Key:
    """Return a value that is equal for equal formulas, and by which formulas can be sorted."""
    return node.op, node.value, *map(_key_of, node.operands)


def _power(base: Node, exponent: float) -> Node:
    if exponent in _OPERATOR_OF_EXPONENT:
        return apply(_OPERATOR_OF_EXPONENT[exponent], base)
    return apply(POW, base, constant(exponent))
