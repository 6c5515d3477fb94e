"""Dates and times of day, as seconds."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import product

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
    r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?", re.I
)
_LIKE_ONE = re.compile(r"\s*(\d+[-/.:]\d+|\d+[-/ ]\w{3,9}[-/ ,]+\d+|\w{3,9}[- ]\d+|\d+ days?)")
_DATES = {
    "": "%Y/%m/%d|%Y/%m|%d/%b/%Y|%d/%B/%Y|%d/%b/%y|%b/%d/%Y|%B/%d/%Y|%b/%Y|%B/%Y",
    "dmy": "%d/%m/%Y|%d/%m/%y",
    "mdy": "%m/%d/%Y|%m/%d/%y",
}
_EPOCH = datetime(1970, 1, 1)


def could_be_time(text: str) -> bool:
    return bool(_LIKE_ONE.match(text))


def _clock(text: str) -> float:
    if not (found := _CLOCK.fullmatch(text)):
        raise ValueError(text)
    days, hours, minutes, seconds = (float(n.replace(",", ".")) for n in found.groups("0")[:4])
    if found[5]:
        hours = hours % 12 + 12 * (found[5].lower() == "pm")
    return days * DAY + hours * 3600 + minutes * 60 + seconds


def _iso(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return (moment - _EPOCH.replace(tzinfo=moment.tzinfo and UTC)).total_seconds()


def _dated(formats: list[str], text: str) -> float:
    clock = _CLOCK.search(text)
    date = re.sub(r"[-/., ]+", "/", text[: clock.start() if clock else None].strip(" ,T"))
    for form in formats:
        with suppress(ValueError):
            seconds = (datetime.strptime(date, form) - _EPOCH).total_seconds()
            formats.sort(key=form.__ne__)  # the next cell is most likely the same
            return seconds + (_clock(text[clock.start() :]) if clock else 0.0)
    raise ValueError(text)


def _readers(order: str) -> Iterator[Callable[[str], float]]:
    if order == "clock":
        yield _clock
    else:
        yield from (_iso, partial(_dated, f"{_DATES['']}|{_DATES[order]}".split("|")))


def seconds_of(texts: Sequence[str], order: str) -> Floats:
    """`order` is clock, dmy or mdy. What is no such time is NaN."""
    seconds, readers = np.full(len(texts), np.nan), list(_readers(order))
    for (place, text), reader in product(enumerate(texts), readers):
        if np.isnan(seconds[place]):
            with suppress(ValueError):
                seconds[place] = reader(text)
    return seconds


def orders_of(texts: Sequence[str]) -> list[str]:
    """The ways in which nearly all of them are times. Two, if 01/02/2024 is left open."""
    sample = texts[:: max(len(texts) // 2000, 1)]
    read = {order: seconds_of(sample, order) for order in ("clock", "dmy", "mdy")}
    counts = {order: np.count_nonzero(~np.isnan(each)) for order, each in read.items()}
    best = [each for each in read if counts[each] == max(counts.values()) > 0.9 * len(sample)]
    dotted = all(re.match(r"\d+\.\d+\.", text) for text in sample[:5])  # nobody puts months first
    alike = dotted or np.array_equal(read["dmy"], read["mdy"], equal_nan=True)
    return best[:1] if alike else best
