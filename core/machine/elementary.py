"""exp, log, sin, cos and tanh on vectors, to within a few units in the last place.

Each reduces its argument to a short interval and sums a series there.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mwm.core.machine.lanes import Lanes

# Adding this rounds to a whole number and leaves it in the low bits.
_ROUNDER = 1.5 * 2.0**52
_ONE_BITS = 1023 << 52


def _pieces(digits: str) -> list[float]:
    """A constant as three short numbers, whose products with a small integer are exact."""
    rest, pieces = Fraction(digits), []
    for shift in (2**28, 2**58, 2**110):
        pieces.append(float(Fraction(round(rest * shift), shift)))
        rest -= Fraction(pieces[-1])
    return pieces


_PI = _pieces("3.141592653589793238462643383279502884197")
_LOG_2 = _pieces("0.693147180559945309417232121458176568075")


def _series(x: Lanes, coefficients: Sequence[float]) -> Lanes:
    total = x.muladd(coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        total = total.muladd(x, coefficient)
    return total


def _remainder(x: Lanes, count: Lanes, unit: Sequence[float]) -> Lanes:
    for piece in unit:
        x = count.muladd(-piece, x)
    return x


def _clamp(x: Lanes, low: float, high: float) -> Lanes:
    return (x < low).pick(low, (x > high).pick(high, x))


def exp(x: Lanes) -> Lanes:
    x = _clamp(x, -746.0, 710.0)
    twos = x.muladd(1 / math.log(2), _ROUNDER) - _ROUNDER
    result = _series(_remainder(x, twos, _LOG_2), [1 / math.factorial(n) for n in range(14)])
    # 2**twos in two factors, because the whole may be out of range when the result is not.
    half = twos.muladd(0.5, _ROUNDER) - _ROUNDER
    for power in (half, twos - half):
        result = result * (power + (_ROUNDER + 1023)).bits("shl", 52)
    return result


def log(x: Lanes) -> Lanes:
    twos = x.bits("lshr", 52).bits("or_", (1023 + 52) << 52) - (2.0**52 + 1023)
    mantissa = x.bits("and_", (1 << 52) - 1).bits("or_", _ONE_BITS)
    high = mantissa > math.sqrt(2)
    mantissa, twos = high.pick(mantissa * 0.5, mantissa), high.pick(twos + 1, twos)
    s = (mantissa - 1) / (mantissa + 1)
    usual = twos.muladd(math.log(2), s * _series(s * s, [2 / n for n in range(1, 23, 2)]))
    odd = (x > 1e-300).pick((x < math.inf).pick(0, 1), 1) > 0.5
    return odd.if_any(lambda: x.call("log"), usual)


def _wave(x: Lanes, phase: float, name: str) -> Lanes:
    """sin(x + phase·π)."""
    turns = x.muladd(1 / math.pi, phase) + _ROUNDER
    r = _remainder(x, turns - _ROUNDER - phase, _PI)
    series = [(-1) ** n / math.factorial(2 * n + 1) for n in range(11)]
    usual = _clamp(r * _series(r * r, series), -1, 1).bits("xor", turns.bits("shl", 63))
    return (abs(x) > 1e6).if_any(lambda: x.call(name), usual)


def sin(x: Lanes) -> Lanes:
    return _wave(x, 0.0, "sin")


def cos(x: Lanes) -> Lanes:
    return _wave(x, 0.5, "cos")


def tanh(x: Lanes) -> Lanes:
    doubled = _clamp(x + x, -50.0, 50.0)
    rounded = doubled.muladd(1 / math.log(2), _ROUNDER + 1023)
    r, power = _remainder(doubled, rounded - (_ROUNDER + 1023), _LOG_2), rounded.bits("shl", 52)
    # Padé's exp(r) = (even + odd)/(even − odd) shares its division with tanh's own.
    terms = [math.comb(6, n) / math.perm(12, n) for n in range(7)]
    even, odd = _series(r * r, terms[::2]), r * _series(r * r, terms[1::2])
    less, more = power - 1, power + 1
    return even.muladd(less, odd * more) / even.muladd(more, odd * less)
