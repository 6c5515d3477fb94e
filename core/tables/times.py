"""This module reads dates and times as seconds.

An *order* says how a column's texts are read. `clock` is a time of day or a duration, counted from
0:00. The others are dates, counted from 1970, and say where the day, month and year stand in one
such as 01/02/03. A date that cannot be mistaken, such as 2026-01-31, is read in all three.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from typing import Literal, NamedTuple

import numpy as np

from mwm.core.arrays import Floats

Order = Literal["clock", "dmy", "mdy", "ymd"]
UnitName = Literal["seconds", "minutes", "hours", "days", "years"]

MINUTE = 60.0
HOUR = 3600.0
DAY = 86400.0
EPOCH = datetime(1970, 1, 1)


class Unit(NamedTuple):
    """A unit of time has a length, and suits spans of fewer than `most` such units."""

    seconds: float
    most: float


UNITS: dict[UnitName, Unit] = {
    "seconds": Unit(1.0, most=300.0),
    "minutes": Unit(MINUTE, most=300.0),
    "hours": Unit(HOUR, most=120.0),
    "days": Unit(DAY, most=3660.0),
    "years": Unit(365.25 * DAY, most=np.inf),
}

_ORDERS: tuple[Order, ...] = ("clock", "dmy", "mdy", "ymd")
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<hours>\d+):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))? ?(?P<half_day>[ap]m)?",
    re.IGNORECASE,
)
_STOPWATCH = re.compile(r"(?P<minutes>\d+):(?P<seconds>[0-5]\d[.,]\d+)")
_START_OF_TIME = re.compile(
    r"\s*(\d+[-/.:]\d+|\d+[-/ ]\w{3,9}[-/ ,]+\d+|\w{3,9}[- ]\d+|\d+ days?|\w{3,9},? \w{3,9} +\d)"
)
_WEEKDAY_OR_UTC = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | (?:utc|gmt)$", re.IGNORECASE
)
# The signs between a date's parts become slashes before these formats are tried.
_FORMATS_OF_ANY_ORDER = [
    *("%Y/%m/%d", "%Y%m%d", "%Y/%m"),
    *("%d/%b/%Y", "%d/%B/%Y", "%d/%b/%y", "%b/%d/%Y", "%B/%d/%Y"),
    *("%b/%Y", "%B/%Y", "%m/%Y", "%b/%y"),
]
_FORMATS_BY_ORDER = {
    "dmy": ["%d/%m/%Y", "%d/%m/%y"],
    "mdy": ["%m/%d/%Y", "%m/%d/%y"],
    "ymd": ["%y/%m/%d"],
}
# A year of two digits is no later than this.
_LAST_YEAR = 2045
# A number such as 20240115 may be a date if it lies between the years 1900 and 2100.
_EARLIEST_NUMBER = 1900_00_00
_LATEST_NUMBER = 2100_00_00
# A column's order is chosen on about this many texts, and must read more than the share below.
_TEXTS_SAMPLED = 2000
_SHARE_READ = 0.9
# This many first texts tell whether the dates are written with dots.
_FIRST_TEXTS = 5


def could_be_time(text: str) -> bool:
    """Tell at a glance whether a text starts like a date or a time."""
    return bool(_START_OF_TIME.match(text))


def are_dates(values: Floats) -> bool:
    """Tell whether all of a column's numbers are dates such as 20240115."""
    days = values[~np.isnan(values)]
    if not len(days) or days.min() < _EARLIEST_NUMBER or days.max() > _LATEST_NUMBER:
        return False
    if np.any(days % 1):
        return False
    texts = [f"{day:.0f}" for day in np.unique(days)]
    return not np.isnan(seconds_of(texts, "dmy")).any()


def _number(part: str | None) -> float:
    return float(part.replace(",", ".")) if part else 0.0


def _read_clock(text: str) -> float:
    if stopwatch := _STOPWATCH.fullmatch(text):
        return MINUTE * int(stopwatch["minutes"]) + _number(stopwatch["seconds"])
    clock = _CLOCK.fullmatch(text)
    if not clock:
        raise ValueError(text)
    hours = _number(clock["hours"])
    if clock["half_day"]:
        hours %= 12
        if clock["half_day"].lower() == "pm":
            hours += 12
    whole_hours = _number(clock["days"]) * DAY + hours * HOUR
    return whole_hours + _number(clock["minutes"]) * MINUTE + _number(clock["seconds"])


def _read_iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.timestamp() if moment.tzinfo else (moment - EPOCH).total_seconds()


@lru_cache(1024)
def _read_day(date: str, date_format: str) -> float:
    day = datetime.strptime(date, date_format)
    if "%y" in date_format and day.year > _LAST_YEAR:
        day = day.replace(year=day.year - 100)
    return (day - EPOCH).total_seconds()


def _read_date(formats: list[str], text: str) -> float:
    """Read a date, with or without a clock, and move the format that suits it to the front."""
    text = _WEEKDAY_OR_UTC.sub("", text)
    clock = _CLOCK.search(text)
    date = re.sub(r"[-/., ]+", "/", _CLOCK.sub(" ", text).strip(" ,T"))
    for place, date_format in enumerate(formats):
        with suppress(ValueError):
            seconds = _read_day(date, date_format)
            if place:  # the next cell most likely has the same format
                formats.insert(0, formats.pop(place))
            return seconds + _read_clock(clock.group().strip()) if clock else seconds
    raise ValueError(text)


def _readers(order: Order) -> list[Callable[[str], float]]:
    """Return the functions to try on a text in turn. Each raises ValueError if it fails."""
    if order == "clock":
        return [_read_clock]
    return [_read_iso, partial(_read_date, _FORMATS_OF_ANY_ORDER + _FORMATS_BY_ORDER[order])]


def seconds_of(texts: Sequence[str], order: Order) -> Floats:
    """Return the seconds of each text, or NaN for one that is no time in this order."""
    seconds = np.full(len(texts), np.nan)
    for read in _readers(order):
        for place in np.flatnonzero(np.isnan(seconds)).tolist():
            try:  # noqa: SIM105 (suppress would take longer than the reading)
                seconds[place] = read(texts[place])
            except ValueError:
                pass
    return seconds


def possible_orders(texts: Sequence[str]) -> list[Order]:
    """Return the orders in which nearly all of the texts are times.

    There is none if they are no times, and there are several if 01/02/2024 is left open.
    """
    sample = texts[:: max(len(texts) // _TEXTS_SAMPLED, 1)]
    seconds = {order: seconds_of(sample, order) for order in _ORDERS}
    # A year of two digits is taken to come first only in the style `26-01-31`.
    if not re.match(r"\d\d-\d\d-\d\d\b", sample[0]):
        del seconds["ymd"]
    counts = {order: np.count_nonzero(~np.isnan(read)) for order, read in seconds.items()}
    most = max(counts.values())
    if most <= _SHARE_READ * len(sample):
        return []
    orders = [order for order, count in counts.items() if count == most]
    first = orders[0]
    # Nobody who writes dates with dots puts the month first.
    has_dots = all(re.match(r"\d+\.\d+\.", text) for text in sample[:_FIRST_TEXTS])
    agree = all(np.array_equal(seconds[order], seconds[first], equal_nan=True) for order in orders)
    return [first] if has_dots or agree else orders
