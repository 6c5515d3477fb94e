"""Columns of labels, dates and times, as inputs."""

import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct, structs

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.tables import times
from mwm.core.tables.labels import MOST_GROUPS, Labels, key, number_in
from mwm.core.tables.names import is_named

# The most labels that become an input each, and the fewest rows that a label has on average.
MOST_INDICATORS, FEWEST_A_LABEL = 12, 3


class Coding(Struct, frozen=True, omit_defaults=True):
    """How an input's values follow from its column."""

    kind: Literal["group", "indicator", "time"]
    labels: tuple[str, ...] = ()  # a group's value is its place among these
    label: str = ""  # an indicator is 1 for this one, and 0 for the others
    order: Literal["clock", "dmy", "mdy", "ymd"] = "dmy"
    origin: float = 0.0  # in seconds
    unit: Literal["seconds", "minutes", "hours", "days", "years"] = "days"
    overnight: bool = False  # a time of day before the origin is on the next day
    dates: str = ""  # the heading of a time's dates, if its own column has only the clock

    def values(self, column: Labels) -> Floats:
        """NaN for a gap, and for a label that it does not know."""
        if self.kind == "time":
            elapsed = times.seconds_of(column.names, self.order) - self.origin
            elapsed = elapsed % times.DAY if self.overnight else elapsed
            return column.each((elapsed / times.UNITS[self.unit][0]).tolist())
        # A data frame has 7 where the file had 007.
        numbers = [number_in(label) for label in self.labels]
        known: dict[object, int] = {
            n: i for i, n in enumerate(numbers) if n < math.inf and numbers.count(n) == 1
        }
        known |= {key(label): place for place, label in enumerate(self.labels)}
        places = [known.get(key(name), known.get(number_in(name), -1)) for name in column.names]
        own = [
            i if self.kind == "group" else each == self.label for i, each in enumerate(self.labels)
        ]
        return column.each([[*own, math.nan][place] for place in places])

    @property
    def since(self) -> str:
        """Of a time: its unit and its origin."""
        moment = (datetime(1970, 1, 1) + timedelta(seconds=self.origin)).isoformat(" ")
        if self.order == "clock":
            moment = str(timedelta(seconds=self.origin)) + " (h:min:s)"
        return f"{self.unit} since {moment.removesuffix(' 00:00:00')}"

    def meaning(self, title: str) -> str:
        """Of an indicator or a time."""
        if self.kind == "indicator":
            return f"1 where {title} is '{self.label}', else 0"
        dated = f", with the dates under {self.dates}" * bool(self.dates)
        return f"the {self.since}{dated}"

    def text(self, value: float) -> str:
        """The label of a group's number, or of an indicator that is 1."""
        return self.labels[int(value)] if self.kind == "group" else self.label


class Input(NamedTuple):
    title: str  # its column's
    values: Floats
    coding: Coding | None = None

    @property
    def stem(self) -> str:
        """What its variable is named after."""
        label = self.coding and self.coding.label
        return f"{self.title}_{label}" if label else self.title


def group_input(title: str, column: Labels, seen: Labels) -> Input:
    """`seen` are the rows that are used."""
    if not 2 <= len(seen.names) <= MOST_GROUPS:
        count = f"over {MOST_GROUPS}" if len(seen.names) > MOST_GROUPS else len(seen.names)
        raise UserError(f"--by takes 2 to {MOST_GROUPS} groups, and '{title}' has {count}.")
    if 2 * len(seen.names) > len(seen.codes):
        empty = np.count_nonzero(column.codes < 0)
        why = f" {empty:,} of its cells are empty: give every row its label." * bool(empty)
        raise UserError(f"Most values under '{title}' stand only once, so it makes no groups.{why}")
    coding = Coding("group", tuple(seen.names))
    return Input(title, coding.values(column), coding)


def _time_coding(seen: Labels, order: str) -> Coding:
    seconds = seen.each(times.seconds_of(seen.names, order).tolist())
    seconds = seconds[~np.isnan(seconds)]
    # A clock that runs through midnight starts after the longest stretch without a row.
    moments = np.unique(seconds)
    gaps = np.diff(moments, prepend=moments[-1] - times.DAY)
    overnight = order == "clock" and moments[-1] < times.DAY and gaps.max() > 2 * gaps[0]
    overnight = overnight and seconds[0] >= moments[gaps.argmax()]
    overnight = bool(overnight and np.any(np.diff(seconds) < -times.DAY / 2))
    origin = float(moments[gaps.argmax() if overnight else 0])
    span = float(((seconds - origin) % times.DAY).max() if overnight else np.ptp(seconds))
    least = times.DAY if order != "clock" and not np.any(seconds % times.DAY) else 0
    unit = next(n for n, (size, most) in times.UNITS.items() if least <= size > span / most)
    return Coding("time", order=order, origin=origin, unit=unit, overnight=overnight)  # type: ignore[arg-type]


def _lack_years(names: list[str]) -> bool:
    """Jan-21 is a month of 2021 only if several months have that number."""
    if not all(re.fullmatch(r"\D+([0-2]\d|3[01])", name) for name in names):
        return False
    return 3 * len({name[-2:] for name in names}) > len(names)


def with_dates(clocks: Labels, dates: Labels) -> Labels:
    """Both in one cell. A date that is left empty is the one above."""
    above = np.maximum.accumulate(np.arange(len(dates.codes)) * (dates.codes >= 0))
    days, known = dates.codes[above], (dates.codes[above] >= 0) & (clocks.codes >= 0)
    pairs, places = np.unique((days * len(clocks.names) + clocks.codes)[known], return_inverse=True)
    codes = np.full(len(known), -1)
    codes[known] = places
    both = (divmod(pair, len(clocks.names)) for pair in pairs.tolist())
    return Labels(codes, [f"{dates.names[day]} {clocks.names[clock]}" for day, clock in both])


def coded_inputs(title: str, column: Labels, seen: Labels, dates: str | None) -> list[Input] | str:
    """What a column that is no quantity gives, or why it gives nothing."""
    counts = np.bincount(seen.codes + 1, minlength=1)[1:]
    if 2 * counts.sum() < len(seen.codes):
        return "mostly empty"
    if len(counts) == 1:
        return "constant"
    if orders := times.orders_of(seen.names):
        if len(orders) > 1 and dates not in orders:
            choices = " or ".join(orders)
            return f"{seen.names[0]} can be read in several orders: --set dates={choices}"
        if _lack_years(seen.names):
            return f"{seen.names[0]} may lack its year: write years with four digits"
        codings = [_time_coding(seen, dates if dates and dates in orders else orders[0])]
    elif len(counts) <= min(MOST_INDICATORS, counts.sum() / FEWEST_A_LABEL):
        # Of two labels one says it all. An input for a single row would only hide that row.
        own = [name for name, count in zip(seen.names, counts, strict=True) if count > 1]
        own = own[1:] if len(counts) == 2 else own
        codings = [Coding("indicator", tuple(seen.names), name) for name in own]
    else:
        codings = []
    return [Input(title, each.values(column), each) for each in codings]


def with_days(
    inputs: list[Input], labels: Callable[[str], Labels], kept: Array, models: Sequence[str]
) -> list[Input]:
    """A column of dates and one of the time of day are one time. `labels` gives one by title."""
    timed = [(each, c) for each in inputs if (c := each.coding) and c.kind == "time"]
    clocks = [each for each, coding in timed if coding.order == "clock"]
    days = [(each, coding) for each, coding in timed if coding.order != "clock"]
    if not len(clocks) == len(days) == 1 or is_named(days[0][0].title, models):
        return inputs
    (clock,), ((day, dated),) = clocks, days
    both = with_dates(labels(clock.title), labels(day.title))
    seen = both.rows(kept)
    if np.isnan(times.seconds_of(seen.names[:50], dated.order)).all():
        return inputs
    coding = structs.replace(_time_coding(seen, dated.order), dates=day.title)
    one = Input(clock.title, coding.values(both), coding)
    return [one if each is clock else each for each in inputs if each is not day]
