"""Numbers as short text, for the monitor and the command line."""

import math
import signal

# The signals on which an experiment is saved and closed.
SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def compact(count: float) -> str:
    """3.7M."""
    for limit, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if math.inf > count >= limit * 0.9995:
            return f"{count / limit:.3g}{suffix}"
    return f"{count:.3g}"


def number(value: float, digits: int = 3) -> str:
    if 10**digits * 0.9995 <= abs(value) < 1e6:
        return f"{value:.0f}"
    return f"{value:.{digits}g}".replace("e+", "e").replace("e-0", "e-").replace("e0", "e")


def operations(count: int) -> str:
    return "1 operation" if count == 1 else f"{count} operations"


def r_squared(value: float | None) -> str:
    return "undefined" if value is None else number(value, 6)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
