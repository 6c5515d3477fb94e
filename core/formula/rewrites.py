"""Other ways to write a formula that is in normal form, such as multiplied out or factored.

The ways have the same values, but differ in their operations and constants. The search's judge fits
each one again, and keeps the one that is cheapest to describe.

In normal form a formula is a `Sum`: a number, its *shift*, plus some *terms*. Its *parts* are the
terms and any shift other than 0. A term is a coefficient times *factors*, and a factor is a *base*
to a power. A base is an input, a *call* of a function, or a sum in brackets. A *bracket* is a
factor whose base is a sum.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from mwm.core.formula.algebra import (
    NO_VALUE_ERRORS,
    as_product,
    call,
    complete_squares,
    multiply,
    product,
    raised,
)
from mwm.core.formula.sums import (
    Base,
    Call,
    Factor,
    Factors,
    Input,
    Sum,
    Term,
    add,
    divided_by,
    number,
    parts,
    plain_call,
    scale,
    sum_of_terms,
    with_powers_times,
    without_base,
)
from mwm.core.machine.operators import MAX, POW

# A bracket is multiplied out if it has one of these powers, and if that gives few enough terms.
_EXPANDED_POWERS = (1, 2, 3, 4, 5, 6)
_MOST_TERMS = 40
# Inputs are moved into a bracket whose power has one of these magnitudes.
_ABSORBING_POWERS = (0.5, 1, 2)
# x² + 2·x + c is taken for (x + 1)² and a remainder if c is within this share of 1.
_SQUARE_TOLERANCE = 0.1


class _Extraction(NamedTuple):
    """An extraction is a sum written as `outside` times `inside`."""

    outside: Sum
    inside: Sum


class _Rewrite(NamedTuple):
    """A rewrite is one way to change a formula at all of its depths."""

    change: Callable[[Sum], Sum] | None = None  # is applied to every sum
    extract: Callable[[Sum], _Extraction] | None = None  # is applied to every bracket


def _apply_to_sum(rewrite: _Rewrite, a: Sum) -> Sum:
    """Return a sum with a rewrite applied throughout, to the innermost sums first."""
    terms = [number(a.shift)]
    for factors, coefficient in a.terms:
        term = number(coefficient)
        for factor in factors:
            term = multiply(term, _apply_to_factor(rewrite, factor))
        terms.append(term)
    rebuilt = add(*terms)
    return rewrite.change(rebuilt) if rewrite.change else rebuilt


def _apply_to_factor(rewrite: _Rewrite, factor: Factor) -> Sum:
    """Return a factor with a rewrite applied to all the sums inside it."""
    base, power = factor
    if isinstance(base, Input):
        return product(1, [factor])
    if isinstance(base, Call):
        arguments = [_apply_to_sum(rewrite, argument) for argument in base.arguments]
        # `call` knows the identities of functions, and none of a power with a variable exponent.
        rebuilt = plain_call(POW, *arguments) if base.op == POW else call(base.op, *arguments)
        return raised(rebuilt, power)
    bracket = _apply_to_sum(rewrite, base)
    if rewrite.extract is None or bracket.part_count < 2:
        return raised(bracket, power)
    outside, inside = rewrite.extract(bracket)
    return multiply(raised(outside, power), raised(inside, power))


def _brackets(factors: Factors) -> list[tuple[Sum, float]]:
    """Return the sum and the power of each bracket among some factors."""
    return [(base, power) for base, power in factors if isinstance(base, Sum)]


def _multiply_out(a: Sum, b: Sum) -> Sum:
    """Return the product of two sums, with each term of one times each term of the other."""
    products = [
        product(left.coefficient * right.coefficient, left.factors + right.factors)
        for left, right in itertools.product(parts(a), parts(b))
    ]
    return add(*products)


def _take_out(a: Sum, factors: Factors) -> _Extraction:
    """Return a sum as the given factors times what is left of it."""
    reciprocal = with_powers_times(factors, -1)
    quotients = [product(part.coefficient, part.factors + reciprocal) for part in parts(a)]
    return _Extraction(outside=product(1, factors), inside=add(*quotients))


def _expand(a: Sum) -> Sum:
    """Return a sum with its brackets multiplied out, or as it is if that gives too many terms."""
    terms = [number(a.shift)]
    for factors, coefficient in a.terms:
        brackets = [
            (base, power) for base, power in _brackets(factors) if power in _EXPANDED_POWERS
        ]
        expanded = product(coefficient, [factor for factor in factors if factor not in brackets])
        for bracket, power in brackets:
            for _ in range(int(power)):
                if len(expanded.terms) * len(bracket.terms) > _MOST_TERMS:
                    return a
                expanded = _multiply_out(expanded, bracket)
        terms.append(expanded)
    return add(*terms)


def _powers_by_base(a: Sum) -> dict[Base, list[float]]:
    """Return the power that each base has in each part of a sum, which is 0 where it is absent."""
    powers_by_part = [dict(part.factors) for part in parts(a)]
    bases = dict.fromkeys(itertools.chain(*powers_by_part))
    return {base: [powers.get(base, 0.0) for powers in powers_by_part] for base in bases}


def _common_factors(a: Sum) -> Factors:
    """Return the factors that all parts of a sum have, each with its power that is nearest to 0.

    In a sum of more than two parts, a base must have the same power in all of them. So a polynomial
    such as x³ + x² + x has no common factor here.
    """
    common = []
    for base, powers in _powers_by_base(a).items():
        if len(powers) > 2 and len(set(powers)) > 1:
            continue
        if min(powers) > 0:
            common.append(Factor(base, min(powers)))
        elif max(powers) < 0:
            common.append(Factor(base, max(powers)))
    return tuple(common)


def _factorise(a: Sum) -> Sum:
    """Return a sum with what all its parts share taken out, or else what several of them share."""
    if a.part_count < 2:
        return a
    if common := _common_factors(a):
        outside, inside = _take_out(a, common)
        return multiply(outside, inside)
    return _factorise_in_groups(a)


def _factorise_in_groups(a: Sum) -> Sum:
    """Factorise the terms that share a sum's commonest factor, and apart from them the rest."""
    counts = Counter(factor for term in a.terms for factor in term.factors)
    ((commonest, count),) = counts.most_common(1)
    if count < 2:
        return a
    group = sum_of_terms(term for term in a.terms if commonest in term.factors)
    # Two terms that share nothing but one input, as in a·x² + b·x, read better as they are.
    is_pair_with_input = count == 2 and isinstance(commonest.base, Input)
    if is_pair_with_input and _common_factors(group) == (Factor(commonest.base, 1.0),):
        return a
    rest = sum_of_terms(part for part in parts(a) if commonest not in part.factors)
    if rest.part_count == 0:
        return a
    return add(_factorise(group), _factorise(rest))


def _over_common_denominator(a: Sum) -> Sum:
    """Return a sum with the least power of every base taken out, which clears its fractions."""
    if a.part_count < 2:
        return a
    least_powers = {base: min(powers) for base, powers in _powers_by_base(a).items()}
    common = tuple(Factor(base, power) for base, power in least_powers.items() if power)
    if not common:
        return _factorise_in_groups(a)
    outside, inside = _take_out(a, common)
    return multiply(outside, _expand(inside))


def _gather_squares(a: Sum) -> Sum:
    """Return a sum with p² + 2·p·q + q² written as (p + q)², wherever it has nearly that.

    A small multiple of q² is left over if the match is not exact.
    """
    coefficients = dict(parts(a))
    squares = [
        factors for factors in coefficients if all(factor.power % 2 == 0 for factor in factors)
    ]
    for p_squared, q_squared in itertools.combinations(squares, 2):
        p = with_powers_times(p_squared, 0.5)
        q = with_powers_times(q_squared, 0.5)
        cross = as_product(product(1, (*p, *q))).factors  # those of p·q
        # The first two terms are those of leading·(p + ratio·q)², which implies the third.
        leading = coefficients[p_squared]
        ratio = coefficients.get(cross, 0.0) / leading / 2
        if cross in (p_squared, q_squared):
            continue
        implied = ratio**2 * leading
        if math.isclose(implied, coefficients[q_squared], rel_tol=_SQUARE_TOLERANCE):
            bracket = sum_of_terms([Term(p, 1.0), Term(q, ratio)])
            square = scale(raised(bracket, 2), leading)
            others = [part for part in parts(a) if part.factors not in (p_squared, cross)]
            return _gather_squares(
                sum_of_terms([*others, *parts(square), Term(q_squared, -implied)])
            )
    return a


def _absorb_inputs(a: Sum) -> Sum:
    """Return a sum with the inputs of each term moved into its bracket, if it has just one.

    So x/(x + 1) becomes 1/(1 + 1/x). An input that moves under a root loses its sign. Where that
    changes the values, the judge finds that the form fits worse, and drops it.
    """
    return add(number(a.shift), *map(_absorb_inputs_of_term, a.terms))


def _absorb_inputs_of_term(term: Term) -> Sum:
    brackets = [
        (base, power) for base, power in _brackets(term.factors) if abs(power) in _ABSORBING_POWERS
    ]
    if len(brackets) != 1:
        return product(term.coefficient, term.factors)
    ((bracket, power),) = brackets
    inputs = [factor for factor in term.factors if isinstance(factor.base, Input)]
    others = [factor for factor in without_base(term.factors, bracket) if factor not in inputs]
    absorbed = _multiply_out(bracket, product(1, with_powers_times(inputs, 1 / power)))
    return multiply(product(term.coefficient, others), raised(absorbed, power))


def _may_divide_by(base: Base) -> bool:
    """Return False for a maximum, since max(u, 0) is 0 over a whole range."""
    return not (isinstance(base, Call) and base.op == MAX)


def _take_out_part(a: Sum, place: int, whole: bool) -> _Extraction:
    """Take one part's coefficient out of a sum, or the `whole` part, so that ±1 is left there."""
    part = parts(a)[place]
    factors: Factors = ()
    if whole:
        factors = tuple(factor for factor in part.factors if _may_divide_by(factor.base))
    outside, inside = _take_out(a, factors)
    magnitude = abs(part.coefficient)
    return _Extraction(scale(outside, magnitude), divided_by(inside, magnitude))


_FIRST = 0
_LAST = -1
_REWRITES = (
    _Rewrite(change=_expand),
    _Rewrite(change=_factorise),
    _Rewrite(change=_over_common_denominator),
    _Rewrite(change=_gather_squares),
    _Rewrite(change=complete_squares),
    _Rewrite(change=_absorb_inputs),
    _Rewrite(extract=partial(_take_out_part, place=_FIRST, whole=False)),
    _Rewrite(extract=partial(_take_out_part, place=_FIRST, whole=True)),
    _Rewrite(extract=partial(_take_out_part, place=_LAST, whole=False)),
    _Rewrite(extract=partial(_take_out_part, place=_LAST, whole=True)),
)


def rewritten(a: Sum) -> Iterator[Sum]:
    """Yield forms with the same values as `a`. Some may equal it, or each other."""
    for rewrite in _REWRITES:
        try:
            yield _apply_to_sum(rewrite, a)
        except NO_VALUE_ERRORS:
            continue
