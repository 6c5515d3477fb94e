"""This module makes a problem's inputs from columns of labels, dates and times.

A `Coding` says how labels or times become numbers. Each function chooses one by the rows that are
`kept` for the fit, and applies it to all rows. A column of groups or of times gives one input. A
column of labels gives an *indicator*, which is an input of 0 and 1, for each label. A time's
*order* is `clock` for a time of day, or else the order of a date's parts, such as `dmy`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.problems.coding import Coding
from mwm.core.tables import times
from mwm.core.tables.labels import GAP, MOST_GROUPS, Labels
from mwm.core.tables.names import is_mentioned
from mwm.core.tables.table import Table

# Labels become indicators only if there are at most this many different ones.
_MOST_INDICATORS = 12
# The labels must also have at least this many rows each, on average.
_FEWEST_ROWS_PER_LABEL = 3
# In names such as Jan-21, the number is a year only if this many months share it on average.
_FEWEST_MONTHS_PER_YEAR = 3
_MONTH_AND_DAY = re.compile(r"\D+([0-2]\d|3[01])")
# This many joined dates and clocks are read, to see whether they go together.
_JOINED_SAMPLED = 50


class Input(NamedTuple):
    """An input has a number for each row. Its coding says how labels or times gave the numbers."""

    title: str  # its column's
    values: Floats
    coding: Coding | None = None

    @property
    def stem(self) -> str:
        """Return the text that its variable is named after."""
        if self.coding and self.coding.label:
            return f"{self.title}_{self.coding.label}"
        return self.title

    @property
    def time_order(self) -> times.Order | None:
        """Return the order in which its column was read, or None if it is no time."""
        return self.coding.order if self.coding and self.coding.kind == "time" else None


class LeftOut(NamedTuple):
    """A column that gives no input is left out, for a reason that the notes report."""

    reason: str


def group_input(title: str, column: Labels, kept: Array) -> Input:
    """Return the input that carries the number of each row's group."""
    kept_labels = column.select(kept)
    group_count = len(kept_labels.names)
    if not 2 <= group_count <= MOST_GROUPS:
        count = f"over {MOST_GROUPS}" if group_count > MOST_GROUPS else group_count
        raise UserError(f"--by takes 2 to {MOST_GROUPS} groups, and '{title}' has {count}.")
    if 2 * group_count > len(kept_labels.codes):
        message = f"Most values under '{title}' stand only once, so it makes no groups."
        if empty := np.count_nonzero(column.is_gap):
            message += f" {empty:,} of its cells are empty: give every row its label."
        raise UserError(message)
    coding = Coding("group", tuple(kept_labels.names))
    return Input(title, coding.values(column), coding)


def _overnight_start(seconds: Floats) -> float | None:
    """Return the time at which a series of clocks starts, if it runs through midnight.

    For 22:00, 23:30, 01:00 that is 22:00, which ends the longest stretch of the day without a row.
    That stretch must be over twice as long as the one around midnight.
    """
    moments = np.unique(seconds)
    if moments[-1] >= times.DAY:  # A clock past 24:00 is a duration.
        return None
    pauses = np.diff(moments, prepend=moments[-1] - times.DAY)
    pause_at_midnight = pauses[0]
    start = float(moments[pauses.argmax()])
    jumps_back = np.any(np.diff(seconds) < -times.DAY / 2)
    if pauses.max() > 2 * pause_at_midnight and seconds[0] >= start and jumps_back:
        return start
    return None


def _time_coding(kept_labels: Labels, order: times.Order) -> Coding:
    """Count from the first moment, in the smallest unit that keeps the numbers handy."""
    seconds = kept_labels.per_row(times.seconds_of(kept_labels.names, order).tolist())
    seconds = seconds[~np.isnan(seconds)]
    start = _overnight_start(seconds) if order == "clock" else None
    if start is None:
        origin = float(seconds.min())
        span = float(np.ptp(seconds))
    else:
        origin = start
        span = float(((seconds - origin) % times.DAY).max())
    are_whole_days = order != "clock" and not np.any(seconds % times.DAY)
    shortest = times.DAY if are_whole_days else 0
    unit_name = next(
        name
        for name, unit in times.UNITS.items()
        if unit.seconds >= shortest and span / unit.most < unit.seconds
    )
    return Coding("time", order=order, origin=origin, unit=unit_name, overnight=start is not None)


def _may_lack_years(names: list[str]) -> bool:
    """Tell whether names such as Jan-21 may be days, and not the months of a few years."""
    if not all(map(_MONTH_AND_DAY.fullmatch, names)):
        return False
    years = {name[-2:] for name in names}
    return len(names) < _FEWEST_MONTHS_PER_YEAR * len(years)


def _indicator_codings(kept_labels: Labels) -> list[Coding]:
    counts = kept_labels.counts
    if len(counts) > min(_MOST_INDICATORS, counts.sum() / _FEWEST_ROWS_PER_LABEL):
        return []
    # An input for a single row would only fit that row exactly, and hide an outlier.
    marked = [name for name, count in zip(kept_labels.names, counts, strict=True) if count > 1]
    if len(counts) == 2:  # one indicator tells two labels apart
        marked = marked[1:]
    return [Coding("indicator", tuple(kept_labels.names), name) for name in marked]


def coded_inputs(
    title: str, column: Labels, kept: Array, stated_order: times.Order | None
) -> list[Input] | LeftOut:
    """Return the inputs that a column of labels or times gives. There are none for free text.

    `stated_order` is the order of dates that the user has set, if any.
    """
    kept_labels = column.select(kept)
    if 2 * np.count_nonzero(kept_labels.is_gap) > len(kept_labels.codes):
        return LeftOut("mostly empty")
    if len(kept_labels.names) == 1:
        return LeftOut("constant")
    orders = times.possible_orders(kept_labels.names)
    if not orders:
        codings = _indicator_codings(kept_labels)
        return [Input(title, coding.values(column), coding) for coding in codings]

    example = kept_labels.names[0]
    if stated_order and stated_order in orders:
        orders = [stated_order]
    if len(orders) > 1:
        choices = " or ".join(orders)
        return LeftOut(f"{example} can be read in several orders: --set dates={choices}")
    if _may_lack_years(kept_labels.names):
        return LeftOut(f"{example} may lack its year: write years with four digits")
    coding = _time_coding(kept_labels, orders[0])
    return [Input(title, coding.values(column), coding)]


def with_dates(clocks: Labels, dates: Labels) -> Labels:
    """Join each row's date and clock into one label. A date that is left empty is the one above."""
    rows = np.arange(len(dates.codes))
    last_dated_row = np.maximum.accumulate(np.where(dates.is_gap, 0, rows))
    date_codes = dates.codes[last_dated_row]
    has_both = (date_codes != GAP) & ~clocks.is_gap
    # Each pair of a date and a clock is packed into one number, so that np.unique can find them.
    packed = date_codes * len(clocks.names) + clocks.codes
    pairs, pair_of_row = np.unique(packed[has_both], return_inverse=True)
    codes = np.full(len(rows), GAP)
    codes[has_both] = pair_of_row
    names = []
    for pair in pairs.tolist():
        date_code, clock_code = divmod(pair, len(clocks.names))
        names.append(f"{dates.names[date_code]} {clocks.names[clock_code]}")
    return Labels(codes, names)


def join_date_and_clock(
    inputs: list[Input], table: Table, kept: Array, models: Sequence[str]
) -> list[Input]:
    """Make one input of a column of dates and a column of clocks, if there is one of each.

    They stay apart if one of the user's `models` uses the dates.
    """
    clocks = [time for time in inputs if time.time_order == "clock"]
    dates = [time for time in inputs if time.time_order not in ("clock", None)]
    if len(clocks) != 1 or len(dates) != 1:
        return inputs
    (clock,) = clocks
    (date,) = dates
    if is_mentioned(date.title, models):
        return inputs
    order = date.time_order
    assert order
    moments = with_dates(
        table.required_labels(table.find(clock.title)),
        table.required_labels(table.find(date.title)),
    )
    kept_labels = moments.select(kept)
    if np.isnan(times.seconds_of(kept_labels.names[:_JOINED_SAMPLED], order)).all():
        return inputs
    coding = structs.replace(_time_coding(kept_labels, order), dates=date.title)
    joined = Input(clock.title, coding.values(moments), coding)
    return [joined if other is clock else other for other in inputs if other is not date]
