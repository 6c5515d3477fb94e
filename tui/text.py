"""Write numbers as short text, for the monitor and the command line."""

import math
import signal

# On these signals an experiment is saved and closed. Windows lacks the last.
SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

_SUFFIXES = {"T": 1e12, "G": 1e9, "M": 1e6, "k": 1e3}
# At three digits, this share of a power of ten already rounds up to that power: 999.5 becomes 1000.
_ROUNDS_UP = 0.9995
# A number below this takes no more room written out than with an exponent: 123456 against 1.23e5.
_WRITTEN_IN_FULL = 1e6
# Fits that differ often agree in the first digits of R², which are all nines.
_R_SQUARED_DIGITS = 6
# A duration takes the next larger unit once it has this many of the smaller one.
_MOST_OF_A_UNIT = 90


def compact(count: float) -> str:
    """Write a count with three digits and a suffix, such as 3.7M."""
    for suffix, unit in _SUFFIXES.items():
        if unit * _ROUNDS_UP <= count < math.inf:
            return f"{count / unit:.3g}{suffix}"
    return f"{count:.3g}"


def number(value: float, digits: int = 3) -> str:
    """Write a value with `digits` significant digits, such as 0.0123 or 1.5e-7.

    A value of up to six figures keeps all of those before the point, as in 12345.
    """
    if 10**digits * _ROUNDS_UP <= abs(value) < _WRITTEN_IN_FULL:
        return f"{value:.0f}"
    text = f"{value:.{digits}g}"
    # The exponent needs no plus sign and no leading zero.
    return text.replace("e+", "e").replace("e-0", "e-").replace("e0", "e")


def operations(count: int) -> str:
    return "1 operation" if count == 1 else f"{count} operations"


def r_squared(value: float | None) -> str:
    return "undefined" if value is None else number(value, _R_SQUARED_DIGITS)


def duration(seconds: float) -> str:
    """Write a duration in seconds, minutes or hours."""
    if seconds < _MOST_OF_A_UNIT:
        return f"{seconds:.0f} s"
    minutes = seconds / 60
    if minutes < _MOST_OF_A_UNIT:
        return f"{minutes:.0f} min"
    return f"{seconds / 3600:.1f} h"
