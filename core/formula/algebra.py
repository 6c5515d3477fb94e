"""Formulas in a normal form: sums of products of powers. Equal parts merge, and spare constants go.

Values may change in their last digits, and where an input has another sign than in the rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from mwm.core.formula.expression import Node, constant, to_program
from mwm.core.machine.operators import (
    ABS,
    ADD,
    ASIN,
    ATAN,
    CONSTANT,
    COPY,
    COS,
    DIV,
    ERF,
    EXP,
    LOG,
    MAX,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
)

# Each kind starts with its own number, so that any two of them can be put in order.
Factors = tuple[tuple[Any, float], ...]  # bases with their exponents
Terms = tuple[tuple[Factors, float], ...]  # products with their coefficients


class Input(NamedTuple):
    kind: int
    number: int
    positive: bool


class Call(NamedTuple):
    kind: int
    op: int
    arguments: tuple[Sum, ...]


class Sum(NamedTuple):
    kind: int
    terms: Terms
    shift: float


_ODD = (SIN, TANH, ERF, ASIN, ATAN)


def number(value: float) -> Sum:
    return Sum(2, (), float(value))


def of_base(base: Input | Call | Sum) -> Sum:
    return base if isinstance(base, Sum) else Sum(2, ((((base, 1.0),), 1.0),), 0.0)


def total(terms: Iterable[tuple[Factors, float]]) -> Sum:
    """Like terms are added up, and one that cancels to rounding goes."""
    sums: dict[Factors, float] = {}
    for factors, coefficient in terms:
        earlier = sums.get(factors, 0.0)
        both = earlier + coefficient
        sums[factors] = both if abs(both) > 1e-12 * abs(earlier) else 0.0
    shift = sums.pop((), 0.0)
    return Sum(2, tuple(sorted(each for each in sums.items() if each[1])), shift)


def parts(a: Sum, factor: float = 1.0) -> list[tuple[Factors, float]]:
    """Its terms, with the shift as one of them."""
    every = [*a.terms, ((), a.shift)] if a.shift else a.terms
    return [(factors, coefficient * factor) for factors, coefficient in every]


def add(*sums: Sum) -> Sum:
    return total(part for each in sums for part in parts(each))


def scale(a: Sum, factor: float) -> Sum:
    return a if factor == 1 else total(parts(a, factor))


def over(a: Sum, divisor: float) -> Sum:
    """Unlike `scale`, it makes exactly 1 of a coefficient that equals the divisor."""
    return total((factors, coefficient / divisor) for factors, coefficient in parts(a))


def _pivot(a: Sum) -> float:
    """The coefficient to take out of a sum: the commonest, and for choice one that is 1 already."""
    coefficients = [coefficient for _, coefficient in parts(a)]
    sizes = [abs(each) for each in coefficients]
    if (
        a.shift
        and len(a.terms) == 1
        and [getattr(base, "op", None) for base, _ in a.terms[0][0]] == [EXP]
    ):
        return a.shift  # 1 + c·exp(u)
    return max(reversed(coefficients), key=lambda c: (sizes.count(abs(c)), c == 1, c == -1))


def split(a: Sum) -> tuple[float, Factors]:
    """As one product."""
    if len(a.terms) + bool(a.shift) > 1:
        pivot = _pivot(a)
        return pivot, ((over(a, pivot), 1.0),)
    return (a.terms[0][1], a.terms[0][0]) if a.terms else (a.shift, ())


def is_positive(base: Input | Call | Sum) -> bool:
    """Whether it is plain that it is never negative on the rows."""
    if isinstance(base, Input):
        return base.positive
    if isinstance(base, Call):
        return base.op in (EXP, ABS, POW) or (
            base.op == MAX and any(map(is_positive, base.arguments))
        )
    return base.shift >= 0 and all(
        coefficient > 0 and all(power % 2 != 1 or is_positive(each) for each, power in factors)
        for factors, coefficient in base.terms
    )


def product(coefficient: float, factors: Iterable[tuple[Any, float]]) -> Sum:
    powers: dict[Any, float] = {}
    for base, exponent in factors:
        powers[base] = powers.get(base, 0.0) + exponent
    growths = [base for base in powers if isinstance(base, Call) and base.op == EXP]
    if len(growths) > 1 or (growths and powers[growths[0]] != 1):
        inside = add(*(scale(base.arguments[0], powers.pop(base)) for base in growths))
        return multiply(product(coefficient, powers.items()), call(EXP, inside))
    kept = sorted((base, power) for base, power in powers.items() if abs(power) > 1e-12)
    for base, power in kept:
        if isinstance(base, Sum) and power % 1 == 0 and len(parts(base)) == 1:  # a root, squared
            others = [each for each in kept if each[0] is not base]
            return multiply(product(coefficient, others), raised(base, power))
    if len(kept) == 1 and kept[0][1] == 1 and isinstance(kept[0][0], Sum):
        return scale(kept[0][0], coefficient)
    return total([(tuple(kept), coefficient)])


def multiply(a: Sum, b: Sum) -> Sum:
    if not (a.terms and b.terms):
        return scale(b, a.shift) if not a.terms else scale(a, b.shift)
    (first, ours), (second, theirs) = split(a), split(b)
    return product(first * second, ours + theirs)


def raised(a: Sum, exponent: float) -> Sum:
    if exponent in (0, 1):
        return a if exponent else number(1)
    coefficient, factors = split(a)
    if exponent % 1 == 0:
        return product(coefficient**exponent, ((base, p * exponent) for base, p in factors))
    # A root is taken factor by factor only of those that cannot be negative.
    safe = [
        (base, p)
        for base, p in factors
        if p % 1 or is_positive(base) or p % 2 == p * exponent % 2 == 0
    ]
    for base, p in factors:
        if p % 2 == 0 and (base, p) not in safe:  # the root of a square
            others = product(coefficient, (each for each in factors if each[0] is not base))
            size = raised(call(ABS, of_base(base)), p * exponent)
            return multiply(raised(others, exponent), size)
    rest = product(math.copysign(1, coefficient), (each for each in factors if each not in safe))
    if not rest.terms and rest.shift < 0:
        raise ValueError("a root of a negative number")
    inner = split(rest)[1]
    alone = (
        len(inner) == 1
        and inner[0][1] == 1
        and not isinstance(inner[0][0], Sum)
        and coefficient > 0
    )
    wrapped = [(inner[0][0] if alone else rest, exponent)] if rest.terms else []
    return product(
        abs(coefficient) ** exponent, [*((base, p * exponent) for base, p in safe), *wrapped]
    )


def with_centres(a: Sum) -> Sum:
    """With a·u² + b·u as a·(u − c)² + k."""
    coefficients = dict(a.terms)
    for factors, first in a.terms:
        root = tuple((base, power / 2) for base, power in factors)
        if root in coefficients and all(power % 1 == 0 for _, power in root):
            centre = coefficients[root] / first / 2
            square = scale(raised(total([(root, 1.0), ((), centre)]), 2), first)
            others = [each for each in parts(a) if each[0] not in (factors, root)]
            return with_centres(total([*others, *parts(square), ((), -first * centre**2)]))
    return a


def _exp(a: Sum) -> Sum:
    """exp(c·log u) is a power, and a shift is a factor. A peak keeps its centre."""
    a, result, rest = with_centres(a), number(1), []
    for factors, coefficient in a.terms:
        logs = [f for f in factors if isinstance(f[0], Call) and f[0].op == LOG and f[1] == 1]
        if len(logs) == 1:
            exponent = product(coefficient, (each for each in factors if each is not logs[0]))
            result = multiply(result, _power(logs[0][0].arguments[0], exponent))
        else:
            rest.append((factors, coefficient))
    outside = a.shift if abs(a.shift) < 200 or not rest else 0.0
    inside = total([*rest, ((), a.shift - outside)])
    growth = of_base(Call(1, EXP, (inside,))) if rest else number(1)
    return scale(multiply(result, growth), math.exp(outside))


def _power(base: Sum, exponent: Sum) -> Sum:
    if not exponent.terms:
        return raised(base, exponent.shift)
    if not base.terms:
        return _exp(scale(exponent, math.log(base.shift)))
    return of_base(Call(1, POW, (base, exponent)))


def _log(a: Sum) -> Sum:
    coefficient, factors = split(a)
    outside = number(math.log(abs(coefficient)))
    for base, _ in factors:
        if isinstance(base, Call) and base.op == EXP:
            rest = product(coefficient, (each for each in factors if each[0] is not base))
            return add(base.arguments[0], call(LOG, rest))
    if len(factors) == 1 and coefficient > 0 and (factors[0][1] % 2 or is_positive(factors[0][0])):
        return add(outside, scale(of_base(Call(1, LOG, (of_base(factors[0][0]),))), factors[0][1]))
    return add(outside, of_base(Call(1, LOG, (product(math.copysign(1, coefficient), factors),))))


def _wave(op: int, a: Sum) -> Sum:
    """As the sine or cosine whose phase is nearest to 0."""
    quarters = round(a.shift / (math.pi / 2))
    phase = a.shift - quarters * math.pi / 2
    turn = (quarters + (op == COS)) % 4
    inside = Sum(2, a.terms, phase if abs(phase) > 1e-13 else 0.0)
    return scale(of_base(Call(1, COS if turn % 2 else SIN, (inside,))), -1 if turn > 1 else 1)


def call(op: int, *arguments: Sum) -> Sum:
    a = arguments[0]
    if not any(each.terms for each in arguments):
        node = Node(op, tuple(constant(each.shift) for each in arguments))
        return number(to_program(node, ["x"]).predict(np.zeros((1, 1)))[0])
    if op in (EXP, LOG):
        return _exp(a) if op == EXP else _log(a)
    if op in (*_ODD, COS, ABS) and a.terms[0][1] < 0:
        return scale(call(op, scale(a, -1)), -1 if op in _ODD else 1)
    if op in (SIN, COS):
        return _wave(op, a)
    if op == MAX and arguments[1] != number(0):
        a, b = arguments if a.terms else arguments[::-1]
        if not b.terms:
            return add(b, call(MAX, add(a, scale(b, -1)), number(0)))
    elif op in (ABS, MAX):
        size = abs(a.terms[0][1])
        return (
            a
            if is_positive(a)
            else scale(of_base(Call(1, op, (over(a, size), *arguments[1:]))), size)
        )
    return of_base(Call(1, op, arguments))


def normal_form(node: Node, positive: list[bool]) -> Sum:
    """`positive` says which inputs are never negative. Raises ArithmeticError or ValueError."""
    if node.op == CONSTANT:
        return number(node.value)
    if node.op == COPY:
        return of_base(Input(0, int(node.value), positive[int(node.value)]))
    a, *others = (normal_form(each, positive) for each in node.operands)
    if node.op in (ADD, SUB):
        return add(a, scale(others[0], 1 if node.op == ADD else -1))
    if node.op in (MUL, DIV):
        return multiply(a, raised(others[0], 1 if node.op == MUL else -1))
    if node.op in (SQUARE, SQRT):
        return raised(a, 2 if node.op == SQUARE else 0.5)
    return _power(a, others[0]) if node.op == POW else call(node.op, a, *others)


def inputs_of(base: Input | Call | Sum) -> set[int]:
    if isinstance(base, Input):
        return {base.number}
    inner = base.arguments if isinstance(base, Call) else [b for f, _ in base.terms for b, _ in f]
    return set().union(*map(inputs_of, inner))
