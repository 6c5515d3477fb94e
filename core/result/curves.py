"""What a picture of a fit shows, on the screen and in a figure: rows, curves, bands, residuals."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.problems.problem import SHOWN_ROWS
from mwm.core.result.constants import LEVEL
from mwm.core.result.model import Model

# The most curves that inputs other than the groups may make, and the fewest rows for each.
_MOST_SERIES, _FEWEST_ROWS = 12, 3
# A view past the ends adds this share of the range on each side.
BEYOND = 0.5


class Series(NamedTuple):
    label: str
    rows: Array  # places among the rows that are shown


class Curve(NamedTuple):
    x: Floats
    y: Floats
    band: Floats | None  # low and high


def calls_for_log(values: Floats, ratio: float = 100) -> bool:
    """Whether they span decades, and crowd at the small end of a plain axis."""
    low, middle, high = np.quantile(values, [0, 0.5, 1]).tolist() if len(values) else (0, 0, 0)
    return 0 < ratio * low <= high and middle - low < 0.15 * (high - low)


class Curves:
    """Over one input if the others only tell series apart. Otherwise `along` is None."""

    def __init__(self, model: Model) -> None:
        self.model, self.rows = model, model.rows.thinned(SHOWN_ROWS)
        rows, used = self.rows, model.program.used
        self.fitted = model.program.predict(rows.inputs)
        kinds = {i: (c.kind if (c := rows.coding(i)) else "time") for i in range(len(rows.inputs))}
        scales = [i for i, kind in kinds.items() if kind == "time"]
        options = [i for i in used if i in scales] or [i for i in scales if i not in rows.gaps][:1]
        self.along = max(options, key=lambda i: len(np.unique(rows.inputs[i])), default=None)
        others = sorted({*used, *([] if rows.by is None else [rows.by])} - {self.along})
        places = (
            np.unique(rows.inputs[others], axis=1, return_inverse=True)[1].ravel()
            if others
            else np.zeros(len(self.fitted), int)
        )
        count = int(places.max(initial=0)) + 1
        by_group = rows.by is not None and count == len(np.unique(rows.groups))
        if others and not by_group and count > min(_MOST_SERIES, len(places) / _FEWEST_ROWS):
            self.along, by_group = None, True
        if by_group:
            others, places = [] if rows.by is None else [rows.by], rows.groups
        self.series = list(self._series(places, others))
        self.x = self.fitted if self.along is None else rows.inputs[self.along]
        self.log_y = calls_for_log(rows.targets, 30 if rows.measure.is_relative else 100)
        self.log_x = self.log_y if self.along is None else calls_for_log(self.x)
        self.x_label = f"predicted {rows.title}" if self.along is None else rows.axis(self.along)
        self.titles = list(dict.fromkeys(rows.titles[i] for i in others))

    def _series(self, places: Array, others: list[int]) -> Iterator[Series]:
        rows = self.rows
        for place in np.unique(places).tolist():
            own, words = np.flatnonzero(places == place), dict[str, str]()
            for i in sorted(others, key=lambda i: -rows.inputs[i, own[0]]):
                value, coding = rows.inputs[i, own[0]], rows.coding(i)
                text = coding.text(value) if coding and coding.kind != "time" else f"{value:g}"
                several = sum(rows.titles[j] == rows.titles[i] for j in others) > 1
                words.setdefault(rows.titles[i], "other" if several and not value else text)
            yield Series(
                ", ".join(words[t] for t in dict.fromkeys(rows.titles[i] for i in others)), own
            )

    def span(self, x: Floats, beyond: bool = False) -> tuple[float, float]:
        """Past the ends, what is never negative stays so."""
        low, high = float(x.min()), float(x.max())
        if beyond and self.log_x:
            return low * (low / high) ** BEYOND, high * (high / low) ** BEYOND
        more = BEYOND * beyond * (high - low)
        return max(low - more, 0.0) if low >= 0 else low - more, high + more

    def curve(self, series: Series, points: int, beyond: bool = False) -> Curve:
        assert self.along is not None
        model, own = self.model, self.x if beyond or len(self.series) == 1 else self.x[series.rows]
        x = (np.geomspace if self.log_x else np.linspace)(*self.span(own, beyond), points)
        if len(self.series) == 1 and model.spikes:  # which no grid would hit
            x = np.union1d(x, model.scan.x)
        inputs = np.repeat(self.rows.inputs[:, series.rows[:1]], len(x), axis=1)
        inputs[self.along] = x
        sure = model.uncertainty
        return Curve(
            x, model.program.predict(inputs), sure.band(inputs, LEVEL)[:2] if sure else None
        )

    @cached_property
    def outliers(self) -> Array:
        return self.rows.outliers(self.fitted)

    @cached_property
    @np.errstate(all="ignore")
    def residuals(self) -> tuple[Floats, str]:
        """On the scale on which they should be even, and what they are called there."""
        rows, y, fitted = self.rows, self.rows.targets, self.fitted
        if rows.sigmas is not None:
            return (y - fitted) / rows.sigmas, "residual / σ"
        if rows.measure.is_relative:
            misses, name = 100 * np.log(y / fitted), "residual (%)"
        elif rows.measure.growth:
            misses, name = 2 * (np.sqrt(y) - np.sqrt(fitted)), "residual / √value"
        else:
            misses, name = y - fitted, "residual"
        weighted = bool(np.ptp(rows.weights))
        return misses * np.sqrt(rows.shares * len(y)), "weighted " * weighted + name
