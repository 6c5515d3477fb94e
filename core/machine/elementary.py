"""The functions exp, log, sin, cos and tanh on vectors, to within a few units in the last place.

The C library works on one number at a time, so these are written out on `Lanes`, a vector of
numbers. Each reduces its argument to a short interval, sums a series there, and undoes the
reduction.

Several steps work on the bits of a float64. From the highest down, those are a sign bit, 11 bits
that hold the exponent plus a bias of 1023, and the 52 bits of the mantissa.

These methods of `Lanes` are used, and each returns a new vector:

- `x.muladd(a, b)` is x·a + b.
- `x.bitwise(operation, n)` does an integer operation on the 64 bits of each float. The resulting
  bits are read as a float again, and are not converted to the integer's value.
- `mask.pick(a, b)` has a in the lanes where a comparison was true, and b in the other lanes.
- `mask.pick_lazily(rare, usual)` does the same, but computes `rare` only if some lane is true.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mwm.core.machine.lanes import Lanes

_SIGN_BIT = 63
_MANTISSA_BITS = 52
_MANTISSA_MASK = (1 << _MANTISSA_BITS) - 1
_BIAS = 1023

# Neighbouring floats near _ROUNDER are exactly 1 apart. So the sum x + _ROUNDER rounds x to the
# nearest integer n, and has n in its lowest bits. For example, (2.7 + _ROUNDER) - _ROUNDER is 3.0.
_ROUNDER = 1.5 * 2.0**_MANTISSA_BITS
# The sum x + _BIASED_ROUNDER has n + 1023 in its lowest bits, which is the exponent field of 2**n.
_BIASED_ROUNDER = _ROUNDER + _BIAS

# In a float64, exp(x) is 0 below _EXP_UNDERFLOW and infinite above _EXP_OVERFLOW.
_EXP_UNDERFLOW = -746.0
_EXP_OVERFLOW = 710.0
# Near the smallest floats the bits no longer split into an exponent and a mantissa as log assumes.
_SMALLEST_FAST_LOG = 1e-300
# Far beyond this angle, taking away a multiple of π would no longer be exact.
_LARGEST_FAST_ANGLE = 1e6
# When twice its argument is beyond this, tanh is ±1 in a float64.
_TANH_SATURATION = 50.0

# The series have their lowest power first.
# exp(r) = 1 + r + r²/2! + ...
_EXP_SERIES = [1 / math.factorial(n) for n in range(14)]
# log((1 + s)/(1 − s)) = s·(2 + 2s²/3 + 2s⁴/5 + ...)
_LOG_SERIES = [2 / n for n in range(1, 23, 2)]
# sin(r) = r·(1 − r²/3! + r⁴/5! − ...)
_SIN_SERIES = [(-1) ** n / math.factorial(2 * n + 1) for n in range(11)]
# exp(r) ≈ P(r)/P(−r) is Padé's approximation of degree 6, and these are the coefficients of P.
_EXP_PADE = [math.comb(6, n) / math.perm(12, n) for n in range(7)]

# The pieces of a split constant end at these binary places. The first two pieces then have at most
# 30 bits each, so their products with an integer of up to 23 bits fit the 53 bits of a float64.
# The last piece takes 52 more bits, and is so small that the rounding of its product is harmless.
_LAST_PLACES_OF_PIECES = (28, 58, 110)


def _split_constant(digits: str) -> list[float]:
    """Split a constant into three floats, whose sum is more precise than one float can be."""
    rest = Fraction(digits)
    pieces = []
    for binary_places in _LAST_PLACES_OF_PIECES:
        scale = 2**binary_places
        piece = float(Fraction(round(rest * scale), scale))
        pieces.append(piece)
        rest -= Fraction(piece)
    return pieces


_PI_PIECES = _split_constant("3.141592653589793238462643383279502884197")
_LOG_2_PIECES = _split_constant("0.693147180559945309417232121458176568075")


def _polynomial(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    """Evaluate a polynomial by Horner's rule. Its constant term comes first."""
    highest, next_highest, *lower = reversed(coefficients)
    total = x.muladd(highest, next_highest)
    for coefficient in lower:
        total = total.muladd(x, coefficient)
    return total


def _subtract_multiple(x: Lanes, count: Lanes, pieces: Sequence[float]) -> Lanes:
    """Return x minus `count` times a split constant, without losing digits to cancellation."""
    for piece in pieces:
        x = count.muladd(-piece, x)
    return x


def _clamp(x: Lanes, low: float, high: float) -> Lanes:
    """Limit x to an interval. NaN stays NaN."""
    capped = (x > high).pick(high, x)
    return (x < low).pick(low, capped)


def _power_of_two(rounded: Lanes) -> Lanes:
    """Return 2**n, given n + `_BIASED_ROUNDER`, by moving its lowest bits into the exponent."""
    return rounded.bitwise("shl", _MANTISSA_BITS)


def exp(x: Lanes) -> Lanes:
    """Return e**x as 2**n · exp(r), where n is whole and r = x − n·log(2) is small."""
    x = _clamp(x, _EXP_UNDERFLOW, _EXP_OVERFLOW)
    n = x.muladd(1 / math.log(2), _ROUNDER) - _ROUNDER
    r = _subtract_multiple(x, n, _LOG_2_PIECES)
    result = _polynomial(r, _EXP_SERIES)
    # 2**n is applied in two factors, because it may be out of range when the result is not.
    half = n.muladd(0.5, _ROUNDER) - _ROUNDER
    for exponent in (half, n - half):
        result = result * _power_of_two(exponent + _BIASED_ROUNDER)
    return result


def _exponent(x: Lanes) -> Lanes:
    """Return the whole n for which 2**n ≤ x < 2**(n + 1)."""
    biased = x.bitwise("lshr", _MANTISSA_BITS)
    # An integer that is put into the mantissa of 2**52 makes the float 2**52 + that integer.
    bits_of_2_to_the_52 = (_BIAS + _MANTISSA_BITS) << _MANTISSA_BITS
    return biased.bitwise("or_", bits_of_2_to_the_52) - (2.0**_MANTISSA_BITS + _BIAS)


def _mantissa(x: Lanes) -> Lanes:
    """Return x with its exponent set to 0, which is a number from 1 up to 2."""
    bits_of_1 = _BIAS << _MANTISSA_BITS
    return x.bitwise("and_", _MANTISSA_MASK).bitwise("or_", bits_of_1)


def log(x: Lanes) -> Lanes:
    """Return log(x) as n·log(2) + log(m), where x = m · 2**n and m lies between √½ and √2."""
    n = _exponent(x)
    m = _mantissa(x)
    is_high = m > math.sqrt(2)
    m = is_high.pick(m * 0.5, m)
    n = is_high.pick(n + 1, n)

    s = (m - 1) / (m + 1)
    log_m = s * _polynomial(s * s, _LOG_SERIES)
    result = n.muladd(math.log(2), log_m)

    # The C library takes over where x is tiny, 0, negative, infinite or NaN. Masks have no "or"
    # and no "not", so those lanes are first marked with the number 1.
    marks = (x < math.inf).pick(0, 1)
    marks = (x > _SMALLEST_FAST_LOG).pick(marks, 1)
    is_special = marks > 0.5
    return is_special.pick_lazily(rare=lambda: x.call("log"), usual=result)


def _shifted_sine(x: Lanes, phase: float, library_name: str) -> Lanes:
    """Return sin(x + phase·π) as ±sin(r), where r = x + (phase − n)·π is small and n is whole.

    The library's function of the given name takes over for large angles.
    """
    rounded = x.muladd(1 / math.pi, phase) + _ROUNDER
    n = rounded - _ROUNDER
    r = _subtract_multiple(x, n - phase, _PI_PIECES)
    sine = _clamp(r * _polynomial(r * r, _SIN_SERIES), -1, 1)
    # The sign flips where n is odd, which the lowest bit of `rounded` tells.
    sign_flip = rounded.bitwise("shl", _SIGN_BIT)
    result = sine.bitwise("xor", sign_flip)
    is_large = abs(x) > _LARGEST_FAST_ANGLE
    return is_large.pick_lazily(rare=lambda: x.call(library_name), usual=result)


def sin(x: Lanes) -> Lanes:
    return _shifted_sine(x, phase=0.0, library_name="sin")


def cos(x: Lanes) -> Lanes:
    return _shifted_sine(x, phase=0.5, library_name="cos")


def tanh(x: Lanes) -> Lanes:
    """Return tanh(x) as (E − 1)/(E + 1), where E = exp(2x) = 2**n · exp(r) and r is small."""
    doubled = _clamp(x + x, -_TANH_SATURATION, _TANH_SATURATION)
    rounded = doubled.muladd(1 / math.log(2), _BIASED_ROUNDER)
    n = rounded - _BIASED_ROUNDER
    r = _subtract_multiple(doubled, n, _LOG_2_PIECES)
    power = _power_of_two(rounded)

    # Padé's exp(r) is (even + odd)/(even − odd), from the even and the odd terms of P. Multiplying
    # (E − 1)/(E + 1) through by (even − odd) leaves a single division.
    even = _polynomial(r * r, _EXP_PADE[0::2])
    odd = r * _polynomial(r * r, _EXP_PADE[1::2])
    power_minus_1 = power - 1
    power_plus_1 = power + 1
    numerator = even.muladd(power_minus_1, odd * power_plus_1)
    denominator = even.muladd(power_plus_1, odd * power_minus_1)
    return numerator / denominator
