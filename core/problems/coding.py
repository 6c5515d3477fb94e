"""A formula takes only numbers, so a column of labels or times is coded as numbers.

A `Coding` says how. It is stored with the problem, so that new rows are coded in the same way.
"""

import math
from datetime import timedelta
from typing import Literal

from msgspec import Struct

from mwm.core.arrays import Floats
from mwm.core.tables import times
from mwm.core.tables.labels import Labels, number_in, spelling_key


class Coding(Struct, frozen=True, omit_defaults=True):
    """A coding says how one input's values follow from its column. There are three kinds.

    - A group's value is the index of the row's label among `labels`.
    - An indicator is 1 where the row has `label`, and 0 where it has another of `labels`.
    - A time is the number of units that have passed since `origin`.
    """

    kind: Literal["group", "indicator", "time"]
    labels: tuple[str, ...] = ()
    label: str = ""
    order: times.Order = "dmy"
    origin: float = 0.0  # in seconds
    unit: times.UnitName = "days"
    overnight: bool = False  # whether a time of day before the origin is on the next day
    dates: str = ""  # the heading of a time's dates, if its own column has only the clock

    def values(self, column: Labels) -> Floats:
        """Return each row's number. It is NaN for a gap, and for a label that is not known."""
        if self.kind == "time":
            return column.per_row(self._elapsed(column.names).tolist())
        known = self._label_indices()
        values = []
        for name in column.names:
            index = known.get(spelling_key(name), known.get(number_in(name)))
            if index is None:
                values.append(math.nan)
            elif self.kind == "group":
                values.append(index)
            else:
                values.append(float(self.labels[index] == self.label))
        return column.per_row(values)

    def _elapsed(self, texts: list[str]) -> Floats:
        seconds = times.seconds_of(texts, self.order) - self.origin
        if self.overnight:
            seconds %= times.DAY
        return seconds / times.UNITS[self.unit].seconds

    def _label_indices(self) -> dict[str | float, int]:
        """Return each label's index under its spelling, and under the number that only it spells.

        The number is needed because a data frame has 7 where its file had 007.
        """
        indices: dict[str | float, int] = {}
        numbers = [number_in(label) for label in self.labels]
        for index, (label, number) in enumerate(zip(self.labels, numbers, strict=True)):
            indices[spelling_key(label)] = index
            if number < math.inf and numbers.count(number) == 1:
                indices[number] = index
        return indices

    @property
    def since(self) -> str:
        """Describe a time's unit and origin, as in `days since 2026-01-20`."""
        origin = timedelta(seconds=self.origin)
        if self.order == "clock":
            return f"{self.unit} since {origin} (h:min:s)"
        moment = (times.EPOCH + origin).isoformat(" ")
        return f"{self.unit} since {moment.removesuffix(' 00:00:00')}"

    def meaning(self, title: str) -> str:
        """Say in words what an indicator or a time is. `title` is its column's."""
        if self.kind == "indicator":
            return f"1 where {title} is '{self.label}', else 0"
        if self.dates:
            return f"the {self.since}, with the dates under {self.dates}"
        return f"the {self.since}"

    def text(self, value: float) -> str:
        """Return the label that a group's number stands for, or that an indicator marks."""
        return self.labels[int(value)] if self.kind == "group" else self.label
