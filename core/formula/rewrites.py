"""Other ways to write a formula in normal form. The cheapest to describe is kept."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator

from mwm.core.formula.algebra import (
    Call,
    Factors,
    Input,
    Sum,
    add,
    call,
    multiply,
    number,
    of_base,
    over,
    parts,
    product,
    raised,
    scale,
    split,
    total,
    with_centres,
)
from mwm.core.machine.operators import MAX, POW

MOST_TERMS = 40
# Gives a sum as a factor times another sum.
Extraction = Callable[[Sum], tuple[Sum, Sum]]


def _rebuilt(a: Sum, change: Callable[[Sum], Sum], extract: Extraction | None = None) -> Sum:
    """With `change` made to every sum, innermost first, and `extract` to those that are factors."""

    def factor(base: Input | Call | Sum, power: float) -> Sum:
        if isinstance(base, Input):
            return product(1, [(base, power)])
        if isinstance(base, Call):
            inner = tuple(_rebuilt(each, change, extract) for each in base.arguments)
            return raised(
                of_base(Call(1, POW, inner)) if base.op == POW else call(base.op, *inner), power
            )
        inside = _rebuilt(base, change, extract)
        if extract is None or len(parts(inside)) < 2:
            return raised(inside, power)
        outside, inside = extract(inside)
        return multiply(raised(outside, power), raised(inside, power))

    terms = [number(a.shift)]
    for factors, coefficient in a.terms:
        terms.append(number(coefficient))
        for each in factors:
            terms[-1] = multiply(terms[-1], factor(*each))
    return change(add(*terms))


def _times(a: Sum, b: Sum) -> Sum:
    """Multiplied out."""
    pairs = itertools.product(parts(a), parts(b))
    return add(*(product(c * d, ours + theirs) for (ours, c), (theirs, d) in pairs))


def _divided(a: Sum, factors: Factors) -> tuple[Sum, Sum]:
    inverse = tuple((base, -power) for base, power in factors)
    return product(1, factors), add(*(product(c, own + inverse) for own, c in parts(a)))


def _expanded(a: Sum) -> Sum:
    terms = [number(a.shift)]
    for factors, coefficient in a.terms:
        brackets = [f for f in factors if isinstance(f[0], Sum) and f[1] in (1, 2, 3, 4, 5, 6)]
        result = product(coefficient, (each for each in factors if each not in brackets))
        for base, power in brackets:
            for _ in range(int(power)):
                if len(result.terms) * len(base.terms) > MOST_TERMS:
                    return a
                result = _times(result, base)
        terms.append(result)
    return add(*terms)


def _common(a: Sum, fractions: bool) -> Factors:
    """The least power of each base. With `fractions`, also of one that only some divide by."""
    every = [dict(factors) for factors, _ in parts(a)]
    found = []
    for base in {base: None for each in every for base in each}:
        powers = [each.get(base, 0.0) for each in every]
        power = min(powers) if fractions or min(powers) > 0 else min(max(powers), 0)
        if power and (fractions or len(set(powers)) == 1 or len(powers) < 3):
            found.append((base, power))
    return tuple(found)


def _factored(a: Sum, fractions: bool = False) -> Sum:
    """With what all terms have in common taken out, or else what several do."""
    if len(parts(a)) < 2:
        return a
    if common := _common(a, fractions):
        outside, inside = _divided(a, common)
        return multiply(outside, _expanded(inside) if fractions else inside)
    counts = Counter(each for factors, _ in a.terms for each in factors)
    factor, count = counts.most_common(1)[0]
    group = total(each for each in a.terms if factor in each[0])
    # A lone input in two terms reads better as it is.
    if count < 2 or (
        count == 2 and _common(group, False) == ((factor[0], 1.0),) and isinstance(factor[0], Input)
    ):
        return a
    rest = total(each for each in parts(a) if factor not in each[0])
    return add(_factored(group), _factored(rest)) if parts(rest) else a


def _squares(a: Sum) -> Sum:
    """With p² + 2pq + q² as (p + q)², where the sum has nearly that."""
    coefficients = dict(parts(a))
    squares = [f for f in coefficients if all(power % 2 == 0 for _, power in f)]
    for first, second in itertools.combinations(squares, 2):
        p, q = (tuple((base, power / 2) for base, power in each) for each in (first, second))
        cross = split(product(1, p + q))[1]
        ratio = coefficients.get(cross, 0.0) / coefficients[first] / 2
        if cross not in (first, second) and math.isclose(
            ratio**2 * coefficients[first], coefficients[second], rel_tol=0.1
        ):
            square = scale(raised(total([(p, 1.0), (q, ratio)]), 2), coefficients[first])
            others = [each for each in parts(a) if each[0] not in (first, cross)]
            return _squares(
                total([*others, *parts(square), (second, -(ratio**2) * coefficients[first])])
            )
    return a


def _is_kink(base: Input | Call | Sum) -> bool:
    """It is 0 over a whole range, so nothing may be divided by it."""
    return isinstance(base, Call) and base.op == MAX


def _by_term(place: int, whole: bool) -> Extraction:
    """Takes out one term's coefficient, or the `whole` term, so that the sum has a 1 there."""

    def extract(a: Sum) -> tuple[Sum, Sum]:
        factors, coefficient = parts(a)[place]
        outside, inside = _divided(a, tuple(f for f in factors if whole and not _is_kink(f[0])))
        return scale(outside, abs(coefficient)), over(inside, abs(coefficient))

    return extract


def _absorbed(a: Sum) -> Sum:
    """With a product's powers of inputs moved into its one bracket."""
    terms = [number(a.shift)]
    for factors, coefficient in a.terms:
        brackets = [f for f in factors if isinstance(f[0], Sum) and abs(f[1]) in (0.5, 1, 2)]
        term = product(coefficient, factors)
        if len(brackets) == 1:
            (base, power), inputs = brackets[0], [f for f in factors if isinstance(f[0], Input)]
            inside = _times(base, product(1, ((each, p / power) for each, p in inputs)))
            others = (each for each in factors if each not in inputs and each[0] is not base)
            term = multiply(product(coefficient, others), raised(inside, power))
        terms.append(term)
    return add(*terms)


def rewritten(a: Sum) -> Iterator[Sum]:
    """Forms with the same values, some of which may be the given one."""

    def same(each: Sum) -> Sum:
        return each

    ways: list[tuple[Callable[[Sum], Sum], Extraction | None]] = [
        (_expanded, None),
        (_factored, None),
        (lambda each: _factored(each, fractions=True), None),
        (_squares, None),
        (with_centres, None),
        (_absorbed, None),
        *((same, _by_term(place, whole)) for place in (0, -1) for whole in (False, True)),
    ]
    for change, extract in ways:
        try:
            yield _rebuilt(a, change, extract)
        except (ArithmeticError, ValueError):
            continue
