"""Columns of labels, dates and times, as inputs."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Floats
from mwm.core.errors import UserError
from mwm.core.problems import times
from mwm.core.problems.labels import MOST_GROUPS, Labels, key

# The most labels that become an input each, and the fewest rows that a label has on average.
MOST_INDICATORS, FEWEST_A_LABEL = 12, 3


class Coding(Struct, frozen=True, omit_defaults=True):
    """How an input's values follow from its column."""

    kind: Literal["group", "indicator", "time"]
    labels: tuple[str, ...] = ()  # a group's value is its place among these
    label: str = ""  # an indicator is 1 for this one, and 0 for the others
    order: Literal["clock", "dmy", "mdy"] = "dmy"
    origin: float = 0.0  # in seconds
    unit: Literal["seconds", "minutes", "hours", "days", "years"] = "days"
    overnight: bool = False  # a time of day before the origin is on the next day

    def values(self, column: Labels) -> Floats:
        """NaN for a gap, and for a label that it does not know."""
        if self.kind == "time":
            elapsed = times.seconds_of(column.names, self.order) - self.origin
            elapsed = elapsed % times.DAY if self.overnight else elapsed
            return column.each((elapsed / times.UNITS[self.unit][0]).tolist())
        known = {
            key(label): place if self.kind == "group" else label == self.label
            for place, label in enumerate(self.labels)
        }
        return column.each([known.get(key(name), np.nan) for name in column.names])

    @property
    def since(self) -> str:
        """Of a time: its unit and its origin."""
        moment = (datetime(1970, 1, 1) + timedelta(seconds=self.origin)).isoformat(" ")
        if self.order == "clock":
            moment = str(timedelta(seconds=self.origin)) + " (h:min:s)"
        return f"{self.unit} since {moment.removesuffix(' 00:00:00')}"

    def meaning(self, title: str) -> str:
        if self.kind == "indicator":
            return f"1 where {title} is '{self.label}', else 0"
        return f"the {self.since}" if self.kind == "time" else f"the group under {title}"

    def text(self, value: float) -> str:
        """The label that a value stands for, as far as it tells."""
        if self.kind == "group":
            return self.labels[int(value)]
        others = [each for each in self.labels if each != self.label]
        return self.label if value else others[0] if len(others) == 1 else f"not {self.label}"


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
        raise UserError(f"Most values under '{title}' stand only once, so it makes no groups.")
    coding = Coding("group", tuple(seen.names))
    return Input(title, coding.values(column), coding)


def _time_coding(seen: Labels, order: str) -> Coding:
    seconds = seen.each(times.seconds_of(seen.names, order).tolist())
    seconds = seconds[~np.isnan(seconds)]
    # A clock that runs on through midnight falls once, and never comes round to its start.
    falls = np.count_nonzero(np.diff(seconds) < 0)
    overnight = order == "clock" and falls == 1 and seconds[0] - seconds[-1] > 0
    overnight = bool(overnight and times.DAY / 2 < np.ptp(seconds) < times.DAY)
    origin = float(seconds[0] if overnight else seconds.min())
    span = float(((seconds - origin) % times.DAY).max() if overnight else np.ptp(seconds))
    least = times.DAY if order != "clock" and not np.any(seconds % times.DAY) else 0
    unit = next(n for n, (size, most) in times.UNITS.items() if least <= size > span / most)
    return Coding("time", order=order, origin=origin, unit=unit, overnight=overnight)  # type: ignore[arg-type]


def coded_inputs(title: str, column: Labels, seen: Labels, dates: str | None) -> list[Input] | str:
    """What a column that is no quantity gives, or why it gives nothing."""
    counts = np.bincount(seen.codes + 1, minlength=1)[1:]
    if 2 * counts.sum() < len(seen.codes):
        return "mostly empty"
    if len(counts) == 1:
        return "constant"
    if orders := times.orders_of(seen.names):
        if len(orders) > 1 and not dates:
            return f"{seen.names[0]} may have the day or the month first: --set dates=dmy or mdy"
        codings = [_time_coding(seen, dates if dates and dates in orders else orders[0])]
    elif len(counts) <= min(MOST_INDICATORS, counts.sum() / FEWEST_A_LABEL):
        # Of two labels one says it all. An input for a single row would only hide that row.
        own = [name for name, count in zip(seen.names, counts, strict=True) if count > 1]
        own = own[1:] if len(counts) == 2 else own
        codings = [Coding("indicator", tuple(seen.names), name) for name in own]
    else:
        codings = []
    return [Input(title, each.values(column), each) for each in codings]
