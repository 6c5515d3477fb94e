"""What a picture of a fit shows, on the screen and in a figure: rows, curves, bands, residuals."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.constants import LEVEL
from mwm.core.model.model import Model
from mwm.core.problems.problem import SHOWN_ROWS, Problem, evenly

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


def _shown(model: Model) -> tuple[Problem, Array]:
    """Some rows of every group, with the outliers, and which those are."""
    rows, count = model.rows, len(model.rows.targets)
    out = rows.outliers(model.fitted) if rows.measure.trimmed else np.zeros(count, bool)
    if count <= SHOWN_ROWS:
        return rows, out
    chosen = evenly(count, SHOWN_ROWS) if not rows.groups.are_named else rows.order[:SHOWN_ROWS]
    chosen = np.union1d(chosen, np.flatnonzero(out)[: SHOWN_ROWS // 10])
    return rows.rows(chosen), out[chosen]


class Curves:
    """Over one input if the others only tell series apart. Otherwise `along` is None."""

    def __init__(self, model: Model) -> None:
        self.model, (self.rows, self.outliers) = model, _shown(model)
        rows, used = self.rows, model.program.used
        self.fitted = model.program.predict(rows.inputs)
        kinds = {i: (c.kind if (c := rows.coding(i)) else "time") for i in range(len(rows.inputs))}
        scales = [i for i, kind in kinds.items() if kind == "time"]
        options = [i for i in used if i in scales] or [i for i in scales if i not in rows.gaps][:1]
        self.along = max(options, key=lambda i: len(np.unique(rows.inputs[i])), default=None)
        others = sorted({*used, *rows.groups.inputs} - {self.along})
        places = (
            np.unique(rows.inputs[others], axis=1, return_inverse=True)[1].ravel()
            if others
            else np.zeros(len(self.fitted), int)
        )
        count = int(places.max(initial=0)) + 1
        by_group = rows.groups.are_named and count == len(np.unique(rows.groups.of_row))
        if others and not by_group and count > min(_MOST_SERIES, len(places) / _FEWEST_ROWS):
            self.along, by_group = None, True
        if by_group:
            others, places = list(rows.groups.inputs), rows.groups.of_row
        self.series = list(self._series(places, others))
        self.x = self.fitted if self.along is None else rows.inputs[self.along]
        self.log_y = calls_for_log(rows.targets, 30 if rows.measure.noise.is_relative else 100)
        self.log_x = self.log_y if self.along is None else calls_for_log(self.x[self.x != 0])
        # A logarithmic axis has a dose of 0 a decade before the least of the others.
        zeros = self.log_x and self.along is not None and not self.x.all()
        self.zero = float(self.x[self.x > 0].min()) / 10 if zeros else 0.0
        self.x = np.maximum(self.x, self.zero) if zeros else self.x
        self.x_label = f"predicted {rows.title}" if self.along is None else rows.axis(self.along)
        self.titles = list(dict.fromkeys(rows.titles[i] for i in others))

    def _series(self, places: Array, others: list[int]) -> Iterator[Series]:
        rows = self.rows
        for place in np.unique(places).tolist():
            own = np.flatnonzero(places == place)
            point, titles = rows.inputs[:, own[0]], dict.fromkeys(rows.titles[i] for i in others)
            columns = ([i for i in others if rows.titles[i] == title] for title in titles)
            yield Series(", ".join(self._word(each, point) for each in columns), own)

    def _word(self, inputs: list[int], point: Floats) -> str:
        """What the inputs of one column say of a row."""
        coding = self.rows.coding(first := max(inputs, key=lambda i: point[i]))
        if coding is None or coding.kind == "time":
            return f"{point[first]:g}"
        if coding.kind == "group" or point[first]:
            return coding.text(point[first])
        named = {each.label for i in inputs if (each := self.rows.coding(i))}
        rest = [label for label in coding.labels if label not in named]
        return " or ".join(rest) if len(rest) < 3 else "other"

    def span(self, x: Floats, beyond: bool = False) -> tuple[float, float]:
        """Past the ends, what is never negative stays so."""
        low, high = float(x.min()), float(x.max())
        if beyond and self.log_x:
            factor = min((high / low) ** BEYOND, 100)
            return max(low / factor, self.zero), high * factor
        more = BEYOND * beyond * (high - low)
        return max(low - more, 0.0) if low >= 0 else low - more, high + more

    def curve(self, series: Series, points: int, beyond: bool = False) -> Curve:
        assert self.along is not None
        model, own = self.model, self.x if beyond or len(self.series) == 1 else self.x[series.rows]
        x = (np.geomspace if self.log_x else np.linspace)(*self.span(own, beyond), points)
        if len(self.series) == 1 and model.spikes:  # which no grid would hit
            x = np.union1d(x, model.scan.x)
        inputs = np.repeat(self.rows.inputs[:, series.rows[:1]], len(x), axis=1)
        # From there to the least dose the values run evenly up from 0.
        inputs[self.along] = (
            np.where(x < 10 * self.zero, (x - self.zero) / 0.9, x) if self.zero else x
        )
        sure = model.uncertainty
        return Curve(
            x,
            model.program.predict(inputs),
            np.array(sure.bands(inputs, LEVEL)[:2]) if sure else None,
        )

    @cached_property
    @np.errstate(all="ignore")
    def residuals(self) -> tuple[Floats, str]:
        """On the scale on which they should be even, and what they are called there."""
        rows, y, fitted = self.rows, self.rows.targets, self.fitted
        if rows.sigmas is not None:
            return (y - fitted) / rows.sigmas, "residual / σ"
        noise = rows.measure.noise
        misses, name = noise.for_plotting(noise.residual(y, fitted), self.model.error)
        weighted = bool(np.ptp(rows.weights))
        return misses * np.sqrt(rows.shares * len(y)), "weighted " * weighted + name
