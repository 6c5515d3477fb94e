"""A plot says what a chart shows, in the data's own units. `drawing.py` turns it into text.

It consists of traces, which are series of points; bands, which are shaded areas; and rules, which
are straight lines across the whole chart.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.tui.panes.charts.axes import Formatter, Interval

# A character cell holds several dots. A trace is drawn in one of these ways:
#   line    joins the points, which must be in the order of x.
#   dashes  is a line with gaps.
#   dots    is a dot for each point, in place of what the cell held.
#   points  is a dot for each point, added to the cell's dots, so that a curve under it stays whole.
#   signs   is a whole character for each point. A point that is off the scale becomes ▲ or ▼.
TraceKind = Literal["line", "dashes", "dots", "points", "signs"]

# A curve is worked out at this many points for each column, which is two for each braille dot.
SAMPLES_PER_COLUMN = 4
# A chart of data leaves this share of their range free above and below them.
MARGIN = 0.05


class Trace(NamedTuple):
    """A trace is a series of points in one colour."""

    x: Floats
    y: Floats
    colour: str
    kind: TraceKind = "line"
    name: str = ""  # It is written at the trace's end if the terminal has no colours.
    sign: str = "×"  # the character for the kind "signs"


class Band(NamedTuple):
    """A band is the area between two curves, which is shaded behind the traces."""

    x: Floats
    low: Floats
    high: Floats
    colour: str


class Rule(NamedTuple):
    """A rule is a straight line across the chart, at one value of x or of y."""

    at: float
    label: str
    colour: str
    sign: str = "┊"  # the character that it is made of


@dataclass
class Plot:
    """A plot is all that one chart shows. Later traces are drawn over earlier ones."""

    x_range: Interval
    y_range: Interval
    log_x: bool = False
    log_y: bool = False
    whole_x: bool = False  # whether x is a count, so that its ticks are whole numbers
    y_formatter: Formatter | None = None
    traces: list[Trace] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)
    vertical_rules: list[Rule] = field(default_factory=list)
    horizontal_rules: list[Rule] = field(default_factory=list)


def off_scale_arrows(x: Floats, y: Floats, plot: Plot, width: int, colour: str) -> Trace:
    """Return a trace that puts ▲ or ▼ wherever the points leave the plot's range of y.

    Signs are drawn one by one, so it keeps only one point for each half column and direction.
    """
    left, right = plot.x_range
    low, high = plot.y_range
    is_off_scale = (y < low) | (y > high)
    x = x[is_off_scale]
    y = y[is_off_scale]
    half_columns = np.rint((x - left) / (right - left) * 2 * width)
    # Each half column has two slots: an even one for ▼, and an odd one for ▲.
    slots = 2 * half_columns + np.where(y > high, 1, 0)
    _, first_in_slot = np.unique(slots, return_index=True)
    return Trace(x[first_in_slot], y[first_in_slot], colour, "signs")
