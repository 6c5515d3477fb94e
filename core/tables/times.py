"""Dates and times of day, as seconds."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial

import numpy as np

from mwm.core.arrays import Floats

DAY = 86400.0
# Each unit's seconds, and the longest span that is counted in it.
UNITS = {
    "seconds": (1.0, 300.0),
    "minutes": (60.0, 300.0),
    "hours": (3600.0, 120.0),
    "days": (DAY, 3660.0),
    "years": (365.25 * DAY, np.inf),
}
_CLOCK = re.compile(
    r"(?:(-?\d+) days?,? \+?)?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?", re.I
)
_LIKE_ONE = re.compile(
    r"\s*(\d+[-/.:]\d+|\d+[-/ ]\w{3,9}[-/ ,]+\d+|\w{3,9}[- ]\d+|\d+ days?|\w{3,9},? \w{3,9} +\d)"
)
_DATES = {
    "": "%Y/%m/%d|%Y%m%d|"
    "%Y/%m|%d/%b/%Y|%d/%B/%Y|%d/%b/%y|%b/%d/%Y|%B/%d/%Y|%b/%Y|%B/%Y|%m/%Y|%b/%y",
    "dmy": "%d/%m/%Y|%d/%m/%y",
    "mdy": "%m/%d/%Y|%m/%d/%y",
    "ymd": "%y/%m/%d",
}
_IDLE = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | (?:utc|gmt)$", re.I)
# A year of two digits is no later than this.
_LAST_YEAR = 2045
_EPOCH = datetime(1970, 1, 1)


def could_be_time(text: str) -> bool:
    return bool(_LIKE_ONE.match(text))


def are_dates(values: Floats) -> bool:
    """Whether numbers are like 20240115."""
    days = values[~np.isnan(values)]
    if not len(days) or days.min() < 19e6 or days.max() > 21e6 or np.any(days % 1):
        return False
    return not np.isnan(seconds_of([f"{day:.0f}" for day in np.unique(days)], "dmy")).any()


def _clock(text: str) -> float:
    if stopwatch := re.fullmatch(r"(\d+):([0-5]\d[.,]\d+)", text):
        return 60 * int(stopwatch[1]) + float(stopwatch[2].replace(",", "."))
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    days, hours, minutes, seconds = (float(n.replace(",", ".")) for n in found.groups("0")[:4])
    if found[5]:
        hours = hours % 12 + 12 * (found[5].lower() == "pm")
    return days * DAY + hours * 3600 + minutes * 60 + seconds


def _iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


@lru_cache(1024)
def _day(date: str, form: str) -> float:
    day = datetime.strptime(date, form)
    if "%y" in form and day.year > _LAST_YEAR:
        day = day.replace(year=day.year - 100)
    return (day - _EPOCH).total_seconds()


def _dated(formats: list[str], text: str) -> float:
    clock = _CLOCK.search(text := _IDLE.sub("", text))
    date = re.sub(r"[-/., ]+", "/", _CLOCK.sub(" ", text).strip(" ,T"))
    for form in formats:
        with suppress(ValueError):
            seconds = _day(date, form)
            if form != formats[0]:
                formats.sort(key=form.__ne__)  # the next cell is most likely the same
            return seconds + (_clock(clock[0].strip()) if clock else 0.0)
    raise ValueError(text)


def _readers(order: str) -> Iterator[Callable[[str], float]]:
    if order == "clock":
        yield _clock
    else:
        yield from (_iso, partial(_dated, f"{_DATES['']}|{_DATES[order]}".split("|")))


def seconds_of(texts: Sequence[str], order: str) -> Floats:
    """`order` is clock, dmy, mdy or ymd. What is no such time is NaN."""
    seconds, readers = np.full(len(texts), np.nan), list(_readers(order))
    for reader in readers:
        for place in np.flatnonzero(np.isnan(seconds)).tolist():
            try:  # noqa: SIM105 (suppress would take longer than the reading)
                seconds[place] = reader(texts[place])
            except ValueError:
                pass
    return seconds


def orders_of(texts: Sequence[str]) -> list[str]:
    """The ways in which nearly all of them are times. Two, if 01/02/2024 is left open."""
    sample = texts[:: max(len(texts) // 2000, 1)]
    read = {order: seconds_of(sample, order) for order in ("clock", "dmy", "mdy", "ymd")}
    if not re.match(r"\d\d-\d\d-\d\d\b", sample[0]):  # a short year comes first only so
        read["ymd"][:] = np.nan
    counts = {order: np.count_nonzero(~np.isnan(each)) for order, each in read.items()}
    best = [each for each in read if counts[each] == max(counts.values()) > 0.9 * len(sample)]
    dotted = all(re.match(r"\d+\.\d+\.", text) for text in sample[:5])  # nobody puts months first
    alike = dotted or all(np.array_equal(read[each], read[best[0]], True) for each in best)
    return best[:1] if alike else best
