"""What a picture of a model shows, on the screen and in a figure: rows, curves, bands, residuals.

The picture is drawn *along* one input, if the others only sort the rows into a few *series*, as
groups and labels do. Each series then has a curve of its own. Otherwise there are no curves, and
the targets are drawn against the predictions.

A *band* is a curve's confidence interval. An input's *coding* says how it was made from a column
that is not plain numbers: as a group's index, as a time, or as an *indicator*, which is 1 for one
label and else 0.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.constants import LEVEL
from mwm.core.model.model import Model
from mwm.core.noise.kinds import PlottedResiduals
from mwm.core.problems.problem import SHOWN_ROWS, Problem, evenly

# Inputs other than the groups may make at most this many series, and those must have at least this
# many rows on average.
_MOST_SERIES = 12
_FEWEST_ROWS_A_SERIES = 3
# A large table is thinned, and up to this many of its outliers are shown besides.
_MOST_EXTRA_OUTLIERS = SHOWN_ROWS // 10
# Values call for a logarithmic axis if they span a large factor, which is smaller under relative
# noise, and if half of them would crowd into the lowest _CROWDED_SHARE of a plain axis.
_LOG_SPAN = 100
_LOG_SPAN_IF_RELATIVE = 30
_CROWDED_SHARE = 0.15
# A logarithmic axis shows a value of 0 this factor before the least of the others.
_ZERO_GAP = 10
# An axis that goes `beyond` the rows adds this share of their range on each side. A logarithmic
# one adds at most _MOST_FACTOR_BEYOND.
_BEYOND = 0.5
_MOST_FACTOR_BEYOND = 100
# A series in which every indicator is 0 is named like "a or b", or with more labels "other".
_MOST_JOINED_LABELS = 2


class Series(NamedTuple):
    label: str
    rows: Array  # indices among the rows that are shown


class Curve(NamedTuple):
    x: Floats
    y: Floats
    band: Floats | None  # two rows: the low ends and the high ends


class _Arrangement(NamedTuple):
    along: int | None  # the input on the horizontal axis, or None for the predictions
    sorting_inputs: list[int]  # the inputs that tell the series apart
    series_of_row: Array


def calls_for_log(values: Floats, span: float = _LOG_SPAN) -> bool:
    """Tell whether the values span decades, and crowd at the small end of a plain axis."""
    if not len(values):
        return False
    low, median, high = np.quantile(values, [0, 0.5, 1]).tolist()
    return bool(0 < span * low <= high and median - low < _CROWDED_SHARE * (high - low))


def _shown_rows(model: Model) -> tuple[Problem, Array]:
    """Pick some rows of every group, and the outliers. Also mark which rows are outliers."""
    rows = model.rows
    count = rows.row_count
    is_out = np.zeros(count, bool)
    if rows.measure.trimmed:
        is_out = rows.outliers(model.program.predict(rows.inputs))
    if count <= SHOWN_ROWS:
        return rows, is_out
    # In the problem's random `order` the groups take turns, so that each gets its share of rows.
    chosen = rows.order[:SHOWN_ROWS] if rows.groups.are_named else evenly(count, SHOWN_ROWS)
    chosen = np.union1d(chosen, np.flatnonzero(is_out)[:_MOST_EXTRA_OUTLIERS])
    return rows.rows(chosen), is_out[chosen]


def _is_quantity(rows: Problem, index: int) -> bool:
    coding = rows.coding(index)
    return coding is None or coding.kind == "time"


def _axis_input(rows: Problem, used: list[int]) -> int | None:
    """Choose the quantity with the most different values.

    A model that reads no quantity is a flat line, which is drawn along the first without gaps.
    """
    quantities = [index for index in range(len(rows.inputs)) if _is_quantity(rows, index)]
    options = [index for index in used if index in quantities]
    if not options:
        options = [index for index in quantities if index not in rows.gaps][:1]
    return max(options, key=lambda index: len(np.unique(rows.inputs[index])), default=None)


def _arrange(rows: Problem, used: list[int]) -> _Arrangement:
    """Choose the horizontal axis, and make a series of each combination of the other inputs."""
    along = _axis_input(rows, used)
    by_group = _Arrangement(along, list(rows.groups.inputs), rows.groups.of_row)
    others = sorted({*used, *rows.groups.inputs} - {along})
    if not others:
        return by_group
    _, series_of_row = np.unique(rows.inputs[others], axis=1, return_inverse=True)
    count = int(series_of_row.max(initial=0)) + 1
    if rows.groups.are_named and count == np.count_nonzero(rows.groups.sizes):
        return by_group  # the other inputs are the same within each group
    if count > min(_MOST_SERIES, rows.row_count / _FEWEST_ROWS_A_SERIES):
        return by_group._replace(along=None)
    return _Arrangement(along, others, series_of_row.ravel())


def _value_in_words(rows: Problem, inputs: list[int], point: Floats) -> str:
    """Say what a point has in one column of the table, from which these inputs come."""
    marked = max(inputs, key=lambda index: point[index])  # of several indicators, the one that is 1
    coding = rows.coding(marked)
    if coding is None or coding.kind == "time":
        return f"{point[marked]:g}"
    if coding.kind == "group" or point[marked]:
        return coding.text(point[marked])
    with_indicator = {other.label for other in map(rows.coding, inputs) if other}
    rest = [label for label in coding.labels if label not in with_indicator]
    return " or ".join(rest) if len(rest) <= _MOST_JOINED_LABELS else "other"


class Curves:
    """This is a model's rows and predictions, arranged for plotting."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.rows, self.outliers = _shown_rows(model)
        rows = self.rows
        self.fitted = model.program.predict(rows.inputs)
        self.along, sorting_inputs, series_of_row = _arrange(rows, model.program.used)

        inputs_of_title: dict[str, list[int]] = {}
        for index in sorting_inputs:
            inputs_of_title.setdefault(rows.titles[index], []).append(index)
        self.titles = list(inputs_of_title)  # of the columns that tell the series apart
        self.series = []
        for number in np.unique(series_of_row).tolist():
            members = np.flatnonzero(series_of_row == number)
            point = rows.inputs[:, members[0]]
            words = [_value_in_words(rows, inputs, point) for inputs in inputs_of_title.values()]
            self.series.append(Series(", ".join(words), members))

        is_relative = rows.measure.noise.is_relative
        self.log_y = calls_for_log(
            rows.targets, _LOG_SPAN_IF_RELATIVE if is_relative else _LOG_SPAN
        )
        self.zero = 0.0  # the place at which a logarithmic axis shows an x of 0, or 0 if none
        if self.along is None:
            self.x = self.fitted
            self.x_label = f"predicted {rows.title}"
            self.log_x = self.log_y
            return
        self.x = rows.inputs[self.along]
        self.x_label = rows.axis(self.along)
        self.log_x = calls_for_log(self.x[self.x != 0])
        if self.log_x and not self.x.all():
            self.zero = float(self.x[self.x > 0].min()) / _ZERO_GAP
            self.x = np.maximum(self.x, self.zero)

    def span(self, x: Floats, beyond: bool = False) -> tuple[float, float]:
        """Give the ends of an axis for these values, with room on each side if `beyond`.

        That room stops at 0 if no value is negative.
        """
        low = float(x.min())
        high = float(x.max())
        if not beyond:
            return low, high
        if self.log_x:
            factor = min((high / low) ** _BEYOND, _MOST_FACTOR_BEYOND)
            return max(low / factor, self.zero), high * factor
        margin = _BEYOND * (high - low)
        least = 0.0 if low >= 0 else -np.inf
        return max(low - margin, least), high + margin

    def _values_at(self, x: Floats) -> Floats:
        """Turn places on the axis into values of the input.

        They differ only on a logarithmic axis that shows a 0. If the least positive input is 1, the
        places from 0.1 to 1 stand for the values from 0 to 1.
        """
        if not self.zero:
            return x
        stretched = (x - self.zero) / (1 - 1 / _ZERO_GAP)
        return np.where(x < _ZERO_GAP * self.zero, stretched, x)

    def curve(self, series: Series, points: int, beyond: bool = False) -> Curve:
        """Give a series' curve at a number of points, over its own rows or `beyond` all rows."""
        assert self.along is not None
        model = self.model
        spaced = np.geomspace if self.log_x else np.linspace
        x = spaced(*self.span(self.x if beyond else self.x[series.rows], beyond), points)
        if len(self.series) == 1 and model.spikes:  # an even grid would miss a narrow spike
            x = np.union1d(x, model.scan.x)
        inputs = np.repeat(self.rows.inputs[:, series.rows[:1]], len(x), axis=1)
        inputs[self.along] = self._values_at(x)
        band = None
        if model.fit:
            bands = model.fit.uncertainty.bands(inputs, LEVEL)
            band = np.array([bands.low, bands.high])
        return Curve(x, model.program.predict(inputs), band)

    @cached_property
    @np.errstate(all="ignore")
    def residuals(self) -> PlottedResiduals:
        """Give the residuals on the scale on which they should be even, and that scale's name."""
        rows = self.rows
        if rows.sigmas is not None:
            return PlottedResiduals((rows.targets - self.fitted) / rows.sigmas, "residual / σ")
        noise = rows.measure.noise
        residuals = noise.residual(rows.targets, self.fitted)
        values, label = noise.for_plotting(residuals, self.model.error)
        if not np.ptp(rows.weights):
            return PlottedResiduals(values, label)
        relative_weights = (
            rows.shares * rows.row_count
        )  # The shares add up to 1, so these average 1.
        return PlottedResiduals(values * np.sqrt(relative_weights), f"weighted {label}")
