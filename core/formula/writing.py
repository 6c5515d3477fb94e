"""Turn a normal form into the expression, a graph of `Node`s, that a scientist would write.

To *write* here is to build that graph. No text is made; `printer.py` does that.

In normal form a formula is a `Sum`: a number, its *shift*, plus some *terms*. Its *parts* are the
terms and any shift other than 0. A term is a coefficient times *factors*, and a factor is a *base*
to a power. A base is an input, a *call* of a function, or a sum in brackets.

`as_expression` chooses the order of the terms, what goes below the fraction bar, and which numbers
are shared. It also marks each number as *free*, which a fit may move, or as fixed, which is part of
the form like the 1 and the 2 in 1 + x².

`with_saturations` and `with_free_offsets` put the last touches to a formula that is to be shown.
"""

import math
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from mwm.core.formula.expression import Node, apply, constant, free_number, replaced, variable
from mwm.core.formula.sums import (
    Base,
    Call,
    Factor,
    Factors,
    Input,
    Sum,
    Term,
    divided_by,
    parts,
    sum_of_terms,
)
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV, EXP, MUL, POW, SQRT, SQUARE, SUB

# If the logarithm of a's magnitude is beyond this, a·exp(k·x) is written as exp(k·(x − c)).
_LARGEST_LOG_COEFFICIENT = 25
# Whole and half exponents up to this size are part of a formula's form.
_LARGEST_FIXED_EXPONENT = 20


class _Growth(NamedTuple):
    """A growth is exp(rate·x), where x is the input in this column."""

    column: int
    rate: float


class _Addend(NamedTuple):
    """An addend is one written part of a sum."""

    node: Node
    is_negative: bool


def as_number(value: float) -> Node:
    """Write a number as free, unless it is 0 or ±1, which stand for no shift or no coefficient."""
    return constant(value) if value in (0, 1, -1) else free_number(value)


def as_exponent(value: float) -> Node:
    """Write an exponent as free, unless it is whole or half."""
    is_fixed = value % 0.5 == 0 and abs(value) <= _LARGEST_FIXED_EXPONENT
    return constant(value) if is_fixed else free_number(value)


def _product(nodes: Iterable[Node]) -> Node:
    return reduce(lambda left, right: Node(MUL, (left, right)), nodes)


def _written_base(base: Base, is_divisor: bool) -> Node:
    if isinstance(base, Input):
        return variable(base.number)
    if isinstance(base, Sum):
        return as_expression(base, is_divisor)
    return Node(base.op, tuple(map(as_expression, base.arguments)))


def _written_power(base: Node, power: float) -> Node:
    if power == 2:
        return Node(SQUARE, (base,))
    if power == 0.5:
        return Node(SQRT, (base,))
    return Node(POW, (base, as_exponent(power)))


def _written_factors(factors: list[Factor], is_divisor: bool) -> list[Node]:
    """Write some factors. Those with the same power share it, so x²·z² becomes (x·z)²."""
    nodes = []
    written_powers = set()
    for base, power in factors:
        if power == 1:
            nodes.append(_written_base(base, is_divisor))
        elif power not in written_powers:
            written_powers.add(power)
            sharing = [factor.base for factor in factors if factor.power == power]
            bases = [_written_base(shared, is_divisor) for shared in sharing]
            nodes.append(_written_power(_product(bases), power))
    return nodes


def _lone_base(factors: Factors) -> Base | None:
    """Return the base of a product that is nothing but one base to the power 1."""
    if len(factors) != 1:
        return None
    (factor,) = factors
    return factor.base if factor.power == 1 else None


def _as_growth(factors: Factors) -> _Growth | None:
    """Return the input and the rate of a product that is exp(rate·x), and None for any other."""
    function = _lone_base(factors)
    if not (isinstance(function, Call) and function.op == EXP):
        return None
    (argument,) = function.arguments
    if argument.shift or len(argument.terms) != 1:
        return None
    (term,) = argument.terms
    x = _lone_base(term.factors)
    return _Growth(x.number, term.coefficient) if isinstance(x, Input) else None


def _centred_growth(term: Term, is_in_logistic: bool) -> Node | None:
    """Write a·exp(k·x) as ±exp(k·(x − c)), if a is extreme or c is a logistic curve's midpoint."""
    growth = _as_growth(term.factors)
    if growth is None:
        return None
    log_coefficient = math.log(abs(term.coefficient))
    is_extreme = abs(log_coefficient) > _LARGEST_LOG_COEFFICIENT
    has_midpoint = is_in_logistic and term.coefficient > 0 and log_coefficient != 0
    if not (is_extreme or has_midpoint):
        return None
    centred = apply(ADD, variable(growth.column), as_number(log_coefficient / growth.rate))
    exponential = Node(EXP, (apply(MUL, as_number(growth.rate), centred),))
    return apply(MUL, constant(math.copysign(1, term.coefficient)), exponential)


def _written_term(term: Term, is_in_logistic: bool) -> Node:
    """Write a term, with its factors of negative power below one fraction bar.

    `is_in_logistic` says that the term is the u of 1/(1 + u).
    """
    if centred := _centred_growth(term, is_in_logistic):
        return centred
    above = [factor for factor in term.factors if factor.power > 0]
    below = [Factor(base, -power) for base, power in term.factors if power < 0]
    numerator = as_number(term.coefficient)
    for node in _written_factors(above, is_divisor=False):
        numerator = apply(MUL, numerator, node)
    if not below:
        return numerator
    return Node(DIV, (numerator, _product(_written_factors(below, is_divisor=True))))


def _with_minus_moved_in(term: Term) -> Term:
    """Move a term's minus sign into a difference, if it has one: −2·(x − 1) becomes 2·(1 − x)."""
    if term.coefficient >= 0:
        return term
    for place, (base, power) in enumerate(term.factors):
        if not isinstance(base, Sum) or power % 2 != 1:
            continue
        if any(part.coefficient < 0 for part in parts(base)):
            factors = list(term.factors)
            factors[place] = Factor(divided_by(base, -1), power)
            return Term(tuple(factors), -term.coefficient)
    return term


def _reading_order(term: Term) -> tuple[bool, bool, float]:
    """Sort powers of inputs first, the highest leading, then functions, and the number last."""
    powers_of_inputs = [power for base, power in term.factors if isinstance(base, Input)]
    is_number = not term.factors
    has_function = len(powers_of_inputs) < len(term.factors)
    return is_number, has_function, -sum(powers_of_inputs)


def _is_bare_input(term: Term) -> bool:
    return term.coefficient == 1 and isinstance(_lone_base(term.factors), Input)


def _with_shared_coefficient(terms: list[Term], magnitude: float) -> _Addend:
    """Write terms whose coefficients have one magnitude as that number times a bracket."""
    has_positive_term = any(term.coefficient > 0 for term in terms)
    coefficient = magnitude if has_positive_term else -magnitude
    bracket = as_expression(divided_by(sum_of_terms(terms), coefficient))
    return _Addend(Node(MUL, (as_number(coefficient), bracket)), coefficient < 0)


def _addends(terms: list[Term], is_logistic: bool) -> list[_Addend]:
    """Write each term. Those that share a coefficient go together, in the place of the first."""
    magnitudes = [abs(term.coefficient) for term in terms]
    addends = []
    for place, term in enumerate(terms):
        magnitude = magnitudes[place]
        if magnitude == 1 or magnitudes.count(magnitude) == 1:
            addends.append(_Addend(_written_term(term, is_logistic), term.coefficient < 0))
        elif magnitudes.index(magnitude) == place:
            sharing = [other for other in terms if abs(other.coefficient) == magnitude]
            addends.append(_with_shared_coefficient(sharing, magnitude))
    return addends


def as_expression(a: Sum, is_divisor: bool = False) -> Node:
    """Write a normal form as an expression. `is_divisor` says that it is below a fraction bar."""
    terms = sorted(map(_with_minus_moved_in, parts(a)), key=_reading_order)
    is_one_plus_term = a.shift == 1 and len(terms) == 2
    if is_one_plus_term and not _is_bare_input(terms[0]):
        terms.reverse()  # People write 1 + u, but x + 1.
    addends = _addends(terms, is_logistic=is_divisor and is_one_plus_term)

    # The first positive addend leads, so that the sum needs no minus sign in front.
    for place, addend in enumerate(addends):
        if not addend.is_negative:
            addends.insert(0, addends.pop(place))
            break
    expression = constant(0)
    for addend in addends:
        expression = apply(ADD, expression, addend.node)
    return expression


def _as_saturation(numerator: Node, denominator: Node) -> Node | None:
    """Return a·x/(x + k) if the fraction is a/(1 + k/x), and otherwise None."""
    if denominator.op != ADD:
        return None
    one, ratio = denominator.operands
    if not one.equals(1) or ratio.op != DIV:
        return None
    k, x = ratio.operands
    if k.op != CONSTANT or x.op != COPY:
        return None
    return Node(DIV, (apply(MUL, numerator, x), Node(ADD, (x, k))))


def with_saturations(node: Node) -> Node:
    """Write each a/(1 + k/x) as a·x/(x + k), which has a value at 0 and is the usual way."""
    if not node.operands:
        return node
    operands = tuple(map(with_saturations, node.operands))
    if node.op == DIV and (saturation := _as_saturation(*operands)):
        return saturation
    return Node(node.op, operands)


def _is_power_of_input(node: Node) -> bool:
    """Tell whether a node is an input, or a square, a root or another power of one."""
    base = node.operands[0] if node.op in (SQUARE, SQRT, POW) else node
    return base.op == COPY


def _offsets(node: Node, is_outermost: bool = True) -> Iterator[Node]:
    """Yield the numbers that are added to the result, or to a plain power of an input."""
    is_sum = node.op in (ADD, SUB)
    for operand, other in zip(node.operands, reversed(node.operands), strict=True):
        if is_sum and operand.op == CONSTANT and (is_outermost or _is_power_of_input(other)):
            yield operand
        yield from _offsets(operand, is_outermost and is_sum)


def with_free_offsets(formula: Node) -> Node:
    """Free each number that is added to the result or to a power of an input, as in x + 1.

    Such a 1 has the unit of what it is added to, so it is a measured number that came out near 1.
    The 1 of 1 + exp(u) in a denominator has no unit, and stays fixed.
    """
    return replaced(formula, {offset: free_number(offset.value) for offset in _offsets(formula)})
