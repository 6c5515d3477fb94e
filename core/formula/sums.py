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

# What is left when two coefficients cancel is taken as 0 if it is under this share of the earlier
# one, as in 0.3·x − (0.1 + 0.2)·x. A power under this is taken as 0 too.
ROUNDING = 1e-12


class Input(NamedTuple):
    """An input is a column of the problem."""

    kind: int
    number: int  # of the column
    never_negative: bool  # whether it is at least 0 in every row of the problem


class Call(NamedTuple):
    """A call is a function of sums, such as sin(x + 1).

    x^z is a call of POW. But x^2.5, whose exponent is a number, is a `Factor` and no call.
    """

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


def number(value: float) -> Sum:
    """Return the sum that is just this number."""
    return Sum(_SUM, (), float(value))


def of_base(base: Base) -> Sum:
    """Return the sum that is just this base."""
    if isinstance(base, Sum):
        return base
    term = Term((Factor(base, 1.0),), 1.0)
    return Sum(_SUM, (term,), 0.0)


def of_input(column: int, never_negative: bool) -> Sum:
    """Return the sum that is just this input."""
    return of_base(Input(_INPUT, column, never_negative))


def plain_call(op: int, *arguments: Sum) -> Sum:
    """Return a function of sums as it stands. `algebra.call` simplifies it too."""
    return of_base(Call(_CALL, op, arguments))


def parts(a: Sum) -> tuple[Term, ...]:
    """Return a sum's terms, and then its shift as a term without factors, unless that is 0."""
    return (*a.terms, Term((), a.shift)) if a.shift else a.terms


def without_base(factors: Factors, base: Base) -> list[Factor]:
    """Return the factors without the one that has this base. Bases are compared by identity."""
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


def is_never_negative(base: Base) -> bool:
    """Return True if a base is plainly at least 0 in every row, and False if that is unknown."""
    if isinstance(base, Input):
        return base.never_negative
    if isinstance(base, Call):
        if base.op == MAX:
            return any(map(is_never_negative, base.arguments))
        # The base of u^v is taken to be at least 0, as u^v otherwise has a value only for whole v.
        return base.op in (EXP, ABS, POW)
    return base.shift >= 0 and all(map(_is_term_never_negative, base.terms))


def _is_term_never_negative(term: Term) -> bool:
    # Only an odd power can be negative. A fractional power is at least 0 wherever it has a value.
    return term.coefficient > 0 and all(
        is_never_negative(base) for base, power in term.factors if power % 2 == 1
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
    """Return a sum divided by a number.

    A coefficient that equals the divisor becomes exactly 1. Scaling by the reciprocal might miss
    that, since 49 · (1/49) is not 1 in floats.
    """
    return sum_of_terms([(factors, coefficient / divisor) for factors, coefficient in parts(a)])
