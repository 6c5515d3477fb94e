"""Fitted constants with their uncertainty, in the digits that they deserve."""

import math
from collections.abc import Sequence
from typing import NamedTuple

LEVEL = 0.95
ASSUMPTION = "Errors, intervals and bands assume that the form is right."
# With more groups than this, a short table has a row for each.
_MOST_LISTED = 4


class Constant(NamedTuple):
    name: str
    value: float
    standard_error: float  # infinite if the rows do not determine it
    low: float
    high: float
    group: str | None  # None if all rows share it

    @property
    def texts(self) -> tuple[str, str, str]:
        """Its value, its standard error and its interval."""
        value, error = self.value, self.standard_error
        if not error < math.inf:
            return f"{value:.4g}", "undetermined", ""
        place, size = last_place(value, error), max(abs(value), error)
        plain = place <= 3 and size < 1e7 and (place >= -6 or size >= 1e-4)
        power = 0 if plain else decade(size)

        def text(number: float, last: int = place) -> str:
            digits = f"{round(number, -last) / 10.0**power + 0.0:.{max(power - last, 0)}f}"
            return f"{digits}e{power}" if power else digits

        shown = text(value, min(place, max(decade(value) - 1, place - 2)))
        small = f"{error:.1e}" if error < 10.0**place or place < decade(size) - 6 else text(error)
        return shown, small if error else "0", f"{text(self.low)} to {text(self.high)}"

    @property
    def short(self) -> str:
        value, error, interval = self.texts
        return f"{value} ± {error}" if interval else f"{value} ({error})"


def decade(value: float) -> int:
    return math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0


def last_place(value: float, error: float) -> int:
    """The power of ten of the standard error's second digit."""
    return max(decade(float(f"{error:.1e}")) - 1 if error else -999, decade(value) - 11)


def long_table(constants: Sequence[Constant], by: str) -> list[list[str]]:
    """A row for each. The first row is the header."""
    grouped = any(each.group is not None for each in constants)
    return [
        ["constant", *[by] * grouped, "value", "standard error", f"{LEVEL:.0%} interval"],
        *(
            [c.name, *["all" if c.group is None else c.group] * grouped, *c.texts]
            for c in constants
        ),
    ]


def short_tables(constants: Sequence[Constant], by: str) -> list[list[list[str]]]:
    """Many groups get a table of their own, with a column for each constant."""
    groups: dict[str, list[Constant]] = {}
    for each in constants:
        if each.group is not None:
            groups.setdefault(each.group, []).append(each)
    if len(groups) <= _MOST_LISTED:
        return [long_table(constants, by)] if constants else []
    head = [by, *(each.name for each in next(iter(groups.values())))]
    wide = [head, *([label, *(each.short for each in own)] for label, own in groups.items())]
    return [*short_tables([each for each in constants if each.group is None], by), wide]


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    return ["".join(map(str.ljust, row, widths)).rstrip() for row in table]
