"""Fitted constants as a reader sees them: with their uncertainty, in the digits that they deserve.

A constant is the user's word for a form's parameter. A *place* is a power of ten, so the place −2
is that of the hundredths.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

# This is the share of the time that an interval holds the truth.
LEVEL = 0.95
ASSUMPTION = "Errors, intervals and bands assume that the form is right."
# With more groups than this, a short table has a row for each group.
_MOST_LISTED_GROUPS = 4
# A value is given to at most this many digits after its first.
_MOST_FURTHER_DIGITS = 11
# Numbers are written without a power of ten if their size and last place allow it.
_LARGEST_PLAIN = 1e7
_SMALLEST_PLAIN = 1e-4
_COARSEST_PLAIN_PLACE = 3
_FINEST_PLAIN_PLACE = -6
# An error that is more places than this under its value gets a power of ten of its own.
_MOST_LEADING_ZEROS = 6

TextTable = list[list[str]]  # its first row is the header


class ConstantTexts(NamedTuple):
    value: str
    standard_error: str
    interval: str


def decade(value: float) -> int:
    """Give the place of a value's first digit."""
    return math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0


def last_place(value: float, error: float) -> int:
    """Give the last place that is worth writing, which is that of the error's second digit."""
    finest = decade(value) - _MOST_FURTHER_DIGITS
    if not error:
        return finest
    rounded_error = float(f"{error:.1e}")
    return max(decade(rounded_error) - 1, finest)


def _format_number(number: float, place: int, power: int) -> str:
    """Write a number down to this place, as a multiple of ten to this power."""
    mantissa = round(number, -place) / 10.0**power + 0.0  # adding 0.0 turns −0 into 0
    digits = f"{mantissa:.{max(power - place, 0)}f}"
    return f"{digits}e{power}" if power else digits


class Constant(NamedTuple):
    """This is one parameter's value in one group. `low` and `high` are the ends of its interval."""

    name: str
    value: float
    standard_error: float  # infinite if the rows do not determine it
    low: float
    high: float
    group: str | None  # None if all rows share it

    @property
    def texts(self) -> ConstantTexts:
        """Write the value, its error and its interval, rounded to the error's second digit."""
        error = self.standard_error
        if not error < math.inf:
            return ConstantTexts(f"{self.value:.4g}", "undetermined", "")
        place = last_place(self.value, error)
        size = max(abs(self.value), error)
        is_too_large = place > _COARSEST_PLAIN_PLACE or size >= _LARGEST_PLAIN
        is_too_small = place < _FINEST_PLAIN_PLACE and size < _SMALLEST_PLAIN
        power = decade(size) if is_too_large or is_too_small else 0

        # A value that is smaller than its error gets up to two more places, to show two digits.
        value_place = min(place, max(decade(self.value) - 1, place - 2))
        if not error:
            error_text = "0"
        elif error < 10.0**place or place < decade(size) - _MOST_LEADING_ZEROS:
            error_text = f"{error:.1e}"
        else:
            error_text = _format_number(error, place, power)
        interval = (
            f"{_format_number(self.low, place, power)} to {_format_number(self.high, place, power)}"
        )
        return ConstantTexts(_format_number(self.value, value_place, power), error_text, interval)

    @property
    def short(self) -> str:
        """Write the value with its standard error."""
        value, error, interval = self.texts
        return f"{value} ± {error}" if interval else f"{value} ({error})"


def long_table(constants: Sequence[Constant], group_title: str) -> TextTable:
    """Make a table with a row for each constant in each group."""
    figures = ["value", "standard error", f"{LEVEL:.0%} interval"]
    if all(constant.group is None for constant in constants):
        rows = [[constant.name, *constant.texts] for constant in constants]
        return [["constant", *figures], *rows]
    table = [["constant", group_title, *figures]]
    for constant in constants:
        group = "all" if constant.group is None else constant.group
        table.append([constant.name, group, *constant.texts])
    return table


def short_tables(constants: Sequence[Constant], group_title: str) -> list[TextTable]:
    """Make the long table, unless there are many groups.

    Many groups get a table of the constants that they share, and a table with a row for each group.
    """
    by_group: dict[str, list[Constant]] = {}
    for constant in constants:
        if constant.group is not None:
            by_group.setdefault(constant.group, []).append(constant)
    if len(by_group) <= _MOST_LISTED_GROUPS:
        return [long_table(constants, group_title)] if constants else []
    first_group = next(iter(by_group.values()))
    wide_table = [[group_title, *(constant.name for constant in first_group)]]
    for label, of_group in by_group.items():
        wide_table.append([label, *(constant.short for constant in of_group)])
    shared = [constant for constant in constants if constant.group is None]
    return [*short_tables(shared, group_title), wide_table]


def aligned(table: Sequence[Sequence[str]]) -> list[str]:
    """Write a table as lines, with two spaces between its columns."""
    widths = [max(map(len, column)) + 2 for column in zip(*table, strict=True)]
    return ["".join(map(str.ljust, row, widths)).rstrip() for row in table]
