"""The normal form of a formula, which is a sum of products of powers, and how sums are added.

- A `Sum` is a number, called its shift, plus some terms. Every formula is one, even a mere number.
- A `Term` is a coefficient times some factors.
- A `Factor` is a base to a power.
- A base is an `Input`, a `Call` of a function on sums, or a `Sum` in brackets.

So 3·x²/(z + 1) + 5 has the shift 5 and one term, whose factors are x to the power 2 and the sum
z + 1 to the power −1. Terms and factors are kept sorted, so equal forms are equal tuples.

`algebra.py` has the products, powers and functions of sums, and puts an expression in normal form.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mwm.core.machine.operators import ABS, EXP, MAX, POW

# Each base starts with the number of its kind, so that any two bases can be put in order.
_INPUT, _CALL, _SUM = range(3)

# A sum of coefficients under this share of its first part, or a power this small, is a rounded 0.
ROUNDING = 1e-12


class Input(NamedTuple):
    """An input is a column of the problem."""

    kind: int
    number: int
    positive: bool  # whether it is never negative in the rows


class Call(NamedTuple):
    """A call is a function of sums. A power is one only if its exponent is not a number."""

    kind: int
    op: int
    arguments: tuple[Sum, ...]


class Sum(NamedTuple):
    """A sum is its terms plus its shift. One without terms is a number."""

    kind: int
    terms: tuple[Term, ...]
    shift: float

    @property
    def part_count(self) -> int:
        """Return how many terms it has, where a shift other than 0 counts as one."""
        return len(self.terms) + 1 if self.shift else len(self.terms)


Base = Input | Call | Sum


class Factor(NamedTuple):
    """A factor is a base to a power. No two factors of a term have the same base."""

    base: Base
    power: float


Factors = tuple[Factor, ...]


class Term(NamedTuple):
    """A term is a coefficient times a product of factors."""

    factors: Factors
    coefficient: float


class Product(NamedTuple):
    """A product is a whole sum seen as one coefficient times factors."""

    coefficient: float
    factors: Factors


def number(value: float) -> Sum:
    """Return the sum that is just this number."""
    return Sum(_SUM, (), float(value))


def of_base(base: Base) -> Sum:
    """Return the sum that is just this base."""
    if isinstance(base, Sum):
        return base
    term = Term((Factor(base, 1.0),), 1.0)
    return Sum(_SUM, (term,), 0.0)


def of_input(column: int, positive: bool) -> Sum:
    """Return the sum that is just this input."""
    return of_base(Input(_INPUT, column, positive))


def plain_call(op: int, *arguments: Sum) -> Sum:
    """Return a function of sums as it stands. `algebra.call` simplifies it too."""
    return of_base(Call(_CALL, op, arguments))


def parts(a: Sum) -> tuple[Term, ...]:
    """Return a sum's terms, and then its shift as a term without factors, unless that is 0."""
    return (*a.terms, Term((), a.shift)) if a.shift else a.terms


def without_base(factors: Factors, base: Base) -> list[Factor]:
    """Return all the factors but one. `base` must be the very object that this one holds."""
    return [factor for factor in factors if factor.base is not base]


def with_powers_times(factors: Iterable[Factor], multiplier: float) -> Factors:
    """Return the factors with each power multiplied by a number."""
    return tuple([Factor(base, power * multiplier) for base, power in factors])


def inputs_of(base: Base) -> set[int]:
    """Return the numbers of the inputs that occur anywhere in a base."""
    if isinstance(base, Input):
        return {base.number}
    if isinstance(base, Call):
        return set().union(*map(inputs_of, base.arguments))
    return set().union(*(inputs_of(factor.base) for term in base.terms for factor in term.factors))


def is_positive(base: Base) -> bool:
    """Return whether a base is plainly never negative in the rows."""
    if isinstance(base, Input):
        return base.positive
    if isinstance(base, Call):
        if base.op == MAX:
            return any(map(is_positive, base.arguments))
        return base.op in (EXP, ABS, POW)
    return base.shift >= 0 and all(map(_is_positive_term, base.terms))


def _is_positive_term(term: Term) -> bool:
    # Only an odd power can be negative.
    return term.coefficient > 0 and all(
        is_positive(base) for base, power in term.factors if power % 2 == 1
    )


def sum_of_terms(terms: Iterable[tuple[Factors, float]]) -> Sum:
    """Return the sum of some terms, given as pairs of factors and a coefficient.

    Terms with the same factors are merged, and those that cancel are dropped.
    """
    coefficients: dict[Factors, float] = {}
    for factors, coefficient in terms:
        earlier = coefficients.get(factors, 0.0)
        merged = earlier + coefficient
        coefficients[factors] = merged if abs(merged) > ROUNDING * abs(earlier) else 0.0
    shift = coefficients.pop((), 0.0)
    kept = [Term(factors, merged) for factors, merged in coefficients.items() if merged]
    kept.sort()
    return Sum(_SUM, tuple(kept), shift)


def add(*sums: Sum) -> Sum:
    """Return the sum of several sums."""
    terms: list[Term] = []
    for a in sums:
        terms += parts(a)
    return sum_of_terms(terms)


def scale(a: Sum, multiplier: float) -> Sum:
    """Return a sum times a number."""
    if multiplier == 1:
        return a
    return sum_of_terms([(factors, coefficient * multiplier) for factors, coefficient in parts(a)])


def divided_by(a: Sum, divisor: float) -> Sum:
    """Return a sum divided by a number. Unlike `scale`, it makes an equal coefficient exactly 1."""
    return sum_of_terms([(factors, coefficient / divisor) for factors, coefficient in parts(a)])
