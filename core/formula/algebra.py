"""Simplify a formula: put it in a normal form, in which equal parts merge and spare numbers vanish.

In normal form a formula is a `Sum`: a number, its *shift*, plus some *terms*. Its *parts* are the
terms and any shift other than 0. A term is a coefficient times *factors*, and a factor is a *base*
to a power. A base is an input, a *call* of a function, or a sum in brackets. Brackets are not
multiplied out; `rewrites.py` tries that and other forms.

`normal_form` converts an expression, and `writing.py` converts back. The other functions are the
arithmetic of normal forms. They raise one of `NO_VALUE_ERRORS` for a formula without a value. A
result may differ in its last digits, and where an input has another sign than in the rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from mwm.core.formula.expression import Node, constant, to_program
from mwm.core.formula.sums import (
    ROUNDING,
    Base,
    Call,
    Factor,
    Factors,
    Input,
    Sum,
    Term,
    add,
    divided_by,
    is_never_negative,
    number,
    of_base,
    of_input,
    parts,
    plain_call,
    scale,
    sum_of_terms,
    with_powers_times,
    without_base,
)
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

# These are raised for a formula that overflows or has no value.
NO_VALUE_ERRORS = (ArithmeticError, ValueError)

# A wave's phase is a rounded 0 if it is this small.
_PHASE_ROUNDING = 1e-13
# A larger shift stays inside an exponential, since as a factor it would risk overflow.
_LARGEST_SHIFT_TAKEN_OUT = 200

# f(−u) is −f(u) for an odd function, and f(u) for an even one.
_ODD_FUNCTIONS = (SIN, TANH, ERF, ASIN, ATAN)
_EVEN_FUNCTIONS = (COS, ABS)

_ZERO = number(0)
_ONE = number(1)


def as_product(a: Sum) -> Term:
    """Return a whole sum as one term. So 2·x + 2·z becomes 2 times the bracket (x + z)."""
    if not a.terms:
        return Term((), a.shift)
    if a.part_count == 1:
        (term,) = a.terms
        return term
    coefficient = _coefficient_to_take_out(a)
    return Term((Factor(divided_by(a, coefficient), 1.0),), coefficient)


def _coefficient_to_take_out(a: Sum) -> float:
    """Return the coefficient of a sum that has the commonest magnitude.

    A tie goes to 1, then to −1, and then to the last part. But k + c·exp(u) always gives k, which
    leaves the 1 + … of a logistic curve in the bracket.
    """
    if _is_shifted_exponential(a):
        return a.shift
    coefficients = [part.coefficient for part in parts(a)]
    magnitudes = [abs(coefficient) for coefficient in coefficients]

    def preference(coefficient: float) -> tuple[int, bool, bool]:
        return magnitudes.count(abs(coefficient)), coefficient == 1, coefficient == -1

    return max(reversed(coefficients), key=preference)


def _is_shifted_exponential(a: Sum) -> bool:
    """Return whether a sum is k + c·exp(u)."""
    if not a.shift or len(a.terms) != 1:
        return False
    (term,) = a.terms
    if len(term.factors) != 1:
        return False
    (factor,) = term.factors
    return isinstance(factor.base, Call) and factor.base.op == EXP


def product(coefficient: float, factors: Iterable[tuple[Base, float]]) -> Sum:
    """Return a coefficient times some factors, given as pairs of a base and a power.

    Factors with the same base are merged, and so are all exponentials.
    """
    powers: dict[Base, float] = {}
    for base, power in factors:
        powers[base] = powers.get(base, 0.0) + power

    # exp(u)^p · exp(v)^q is exp(p·u + q·v).
    exponentials = [base for base in powers if isinstance(base, Call) and base.op == EXP]
    if len(exponentials) > 1 or (exponentials and powers[exponentials[0]] != 1):
        exponents = [scale(base.arguments[0], powers.pop(base)) for base in exponentials]
        return multiply(product(coefficient, powers.items()), call(EXP, add(*exponents)))

    kept = [Factor(base, power) for base, power in powers.items() if abs(power) > ROUNDING]
    kept.sort()
    merged = tuple(kept)
    for base, power in merged:
        if not isinstance(base, Sum):
            continue
        # A single term is in brackets only under a root, so a whole power lets it out again.
        if power % 1 == 0 and base.part_count == 1:
            return multiply(product(coefficient, without_base(merged, base)), raised(base, power))
        if power == 1 and len(merged) == 1:
            return scale(base, coefficient)
    return sum_of_terms([(merged, coefficient)])


def multiply(a: Sum, b: Sum) -> Sum:
    """Return the product of two sums. Only a number is multiplied into a bracket."""
    if not a.terms:
        return scale(b, a.shift)
    if not b.terms:
        return scale(a, b.shift)
    left = as_product(a)
    right = as_product(b)
    return product(left.coefficient * right.coefficient, left.factors + right.factors)


def raised(a: Sum, exponent: float) -> Sum:
    """Return a sum to the power of a number."""
    if exponent == 0:
        return _ONE
    if exponent == 1:
        return a
    factors, coefficient = as_product(a)
    if exponent % 1 == 0:
        return product(coefficient**exponent, with_powers_times(factors, exponent))
    return _root(coefficient, factors, exponent)


def _root(coefficient: float, factors: Factors, exponent: float) -> Sum:
    """Return a product to a power that is not whole.

    A factor takes the exponent by itself where that is right for either sign of its base. The other
    factors stay together under the root.
    """
    separate = []
    together = []
    for factor in factors:
        base, power = factor
        is_root_already = power % 1 != 0
        is_even = power % 2 == 0
        stays_even = is_even and power * exponent % 2 == 0
        if is_root_already or stays_even or is_never_negative(base):
            separate.append(factor)
        elif is_even:  # The root of u² is |u|.
            others = product(coefficient, without_base(factors, base))
            magnitude = raised(call(ABS, of_base(base)), power * exponent)
            return multiply(raised(others, exponent), magnitude)
        else:
            together.append(factor)

    result = with_powers_times(separate, exponent)
    radicand = product(math.copysign(1, coefficient), together)
    if radicand.terms:
        lone_base = _lone_input_or_call(radicand) if coefficient > 0 else None
        result += (Factor(lone_base or radicand, exponent),)
    elif radicand.shift < 0:
        raise ValueError("a root of a negative number")
    return product(abs(coefficient) ** exponent, result)


def _lone_input_or_call(a: Sum) -> Input | Call | None:
    """Return the input or call that a sum is a multiple of, if there is one."""
    factors = as_product(a).factors
    if len(factors) != 1:
        return None
    (factor,) = factors
    if factor.power != 1 or isinstance(factor.base, Sum):
        return None
    return factor.base


def complete_squares(a: Sum) -> Sum:
    """Return a sum with its squares completed: p·u² + q·u becomes p·(u + c)² − p·c²."""
    coefficients = dict(a.terms)
    for squared, leading in a.terms:
        if any(factor.power % 2 for factor in squared):
            continue
        linear = with_powers_times(squared, 0.5)
        if linear not in coefficients:
            continue
        offset = coefficients[linear] / leading / 2
        bracket = sum_of_terms([Term(linear, 1.0), Term((), offset)])
        square = scale(raised(bracket, 2), leading)
        others = [part for part in parts(a) if part.factors not in (squared, linear)]
        correction = Term((), -leading * offset**2)
        return complete_squares(sum_of_terms([*others, *parts(square), correction]))
    return a


def call(op: int, *arguments: Sum) -> Sum:
    """Return a function of sums, simplified by the identities of that function."""
    if not any(argument.terms for argument in arguments):
        return _evaluated(op, arguments)
    if op == MAX:
        return _maximum(*arguments)
    a = arguments[0]
    if op == EXP:
        return _exp(a)
    if op == LOG:
        return _log(a)
    # A symmetric function's argument is made to start with a positive coefficient.
    if op in _ODD_FUNCTIONS and a.terms[0].coefficient < 0:
        return scale(call(op, scale(a, -1)), -1)
    if op in _EVEN_FUNCTIONS and a.terms[0].coefficient < 0:
        return call(op, scale(a, -1))
    if op in (SIN, COS):
        return _wave(op, a)
    if op == ABS:
        return _kink(ABS, a)
    return plain_call(op, *arguments)


def _evaluated(op: int, numbers: tuple[Sum, ...]) -> Sum:
    """Return a function of numbers, worked out by the machine that runs the formulas."""
    node = Node(op, tuple(constant(argument.shift) for argument in numbers))
    (value,) = to_program(node, ["x"]).predict(np.zeros((1, 1)))
    return number(value)


def _exp(a: Sum) -> Sum:
    """Return exp(a). A term v·log(u) comes out as a power of u, and the shift as a coefficient."""
    a = complete_squares(a)  # So exp(−x² + 2·x) shows its centre, as e·exp(−(x − 1)²).
    powers = _ONE
    remaining = []
    for term in a.terms:
        logarithms = [
            base
            for base, power in term.factors
            if isinstance(base, Call) and base.op == LOG and power == 1
        ]
        if len(logarithms) == 1:
            (logarithm,) = logarithms
            exponent = product(term.coefficient, without_base(term.factors, logarithm))
            powers = multiply(powers, _power(logarithm.arguments[0], exponent))
        else:
            remaining.append(term)
    if not remaining:
        return scale(powers, math.exp(a.shift))
    taken_out = a.shift if abs(a.shift) < _LARGEST_SHIFT_TAKEN_OUT else 0.0
    argument = sum_of_terms([*remaining, Term((), a.shift - taken_out)])
    return scale(multiply(powers, plain_call(EXP, argument)), math.exp(taken_out))


def _power(base: Sum, exponent: Sum) -> Sum:
    """Return one sum to the power of another."""
    if not exponent.terms:
        return raised(base, exponent.shift)
    if not base.terms:
        return _exp(scale(exponent, math.log(base.shift)))
    return plain_call(POW, base, exponent)


def _log(a: Sum) -> Sum:
    """Return log(a), with its coefficient, an exponential or a lone factor's power taken out."""
    factors, coefficient = as_product(a)
    shift = number(math.log(abs(coefficient)))
    for base, _ in factors:
        if isinstance(base, Call) and base.op == EXP:
            others = product(coefficient, without_base(factors, base))
            return add(base.arguments[0], call(LOG, others))
    if len(factors) == 1 and coefficient > 0:
        ((base, power),) = factors
        # An even power must stay inside if its base may be negative.
        if power % 2 != 0 or is_never_negative(base):
            return add(shift, scale(plain_call(LOG, of_base(base)), power))
    return add(shift, plain_call(LOG, product(math.copysign(1, coefficient), factors)))


def _wave(op: int, a: Sum) -> Sum:
    """Return sin(a) or cos(a) as whichever of ±sin and ±cos has the phase that is nearest to 0."""
    quarter_turns = round(a.shift / (math.pi / 2))
    phase = a.shift - quarter_turns * math.pi / 2
    argument = Sum(a.kind, a.terms, phase if abs(phase) > _PHASE_ROUNDING else 0.0)
    if op == COS:
        quarter_turns += 1
    # Each quarter turn leads from one of these to the next.
    function, sign = ((SIN, 1), (COS, 1), (SIN, -1), (COS, -1))[quarter_turns % 4]
    return scale(plain_call(function, argument), sign)


def _maximum(a: Sum, b: Sum) -> Sum:
    """Return max(a, b). With a number c as one argument, it is written as c + max(u − c, 0)."""
    if b == _ZERO:
        return _kink(MAX, a, _ZERO)
    if a.terms and b.terms:
        return plain_call(MAX, a, b)
    varying, floor = (a, b) if a.terms else (b, a)
    return add(floor, call(MAX, add(varying, scale(floor, -1)), _ZERO))


def _kink(op: int, a: Sum, *other_arguments: Sum) -> Sum:
    """Return |a| or max(a, 0), with the magnitude of a's first coefficient taken out."""
    if is_never_negative(a):
        return a
    magnitude = abs(a.terms[0].coefficient)
    return scale(plain_call(op, divided_by(a, magnitude), *other_arguments), magnitude)


def normal_form(node: Node, never_negative: list[bool]) -> Sum:
    """Return an expression in normal form. `never_negative` has a flag for each input."""
    op = node.op
    if op == CONSTANT:
        return number(node.value)
    if op == COPY:
        column = int(node.value)
        return of_input(column, never_negative[column])
    operands = [normal_form(operand, never_negative) for operand in node.operands]
    a = operands[0]
    b = operands[-1]
    if op == ADD:
        return add(a, b)
    if op == SUB:
        return add(a, scale(b, -1))
    if op == MUL:
        return multiply(a, b)
    if op == DIV:
        return multiply(a, raised(b, -1))
    if op == SQUARE:
        return raised(a, 2)
    if op == SQRT:
        return raised(a, 0.5)
    if op == POW:
        return _power(a, b)
    return call(op, *operands)
