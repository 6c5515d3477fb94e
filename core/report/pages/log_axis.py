"""A logarithmic axis of errors, whose range shows the ordinary values.

Errors span hundreds of orders of magnitude. An exact solution has only rounding error, and a
*spike*, which is a sudden jump in a curve, can be astronomically large. An axis that took in either
would squeeze all else into a line.
"""

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from mwm.core.arrays import Floats
from mwm.core.report.pages.chart import power_of_ten

# A value of this size is as good as infinite.
LARGEST_DRAWN = 1e100
# A value is taken for rounding error if it is under this share of the 90th percentile.
_ROUNDING_SHARE = 1e-10
_ROUNDING_QUANTILE = 0.9
# A value is taken for a spike if it is this many times the median and the start of every curve.
_SPIKE_FACTOR = 30
# The axis goes at most this factor beyond the ordinary values. It goes further below them if a
# curve drops to rounding error, which is then seen to leave the panel.
_ROOM = 3
_ROOM_FOR_A_DROP = 10

# Between these limits the ticks are plain numbers, and otherwise they are powers of ten.
_LEAST_PLAIN_TICK = 1e-4
_GREATEST_PLAIN_TICK = 1e5
# An axis whose ends differ by less than these factors has too few powers of ten for its ticks.
_SPAN_FOR_EVEN_TICKS = 3
_SPAN_FOR_TICKS_AT_1_2_5 = 200


def make_logarithmic(axes: Axes, limits: tuple[float, float] | None = None) -> None:
    """Make the y axis of a drawn panel logarithmic, unless it has no positive value to show.

    Without `limits`, the range follows from the lines that have been drawn.
    """
    # A vertical line has no y values of its own, since it is placed by the x axis alone.
    vertical = axes.get_xaxis_transform()
    curves = [np.ravel(line.get_ydata()) for line in axes.lines if line.get_transform() != vertical]
    values = np.concatenate(curves)
    values = values[(values > 0) & (values < LARGEST_DRAWN)]
    if not len(values):
        return

    axes.set_yscale("log", nonpositive="clip")
    automatic_low, automatic_high = axes.get_ylim()
    if limits is None:
        limits = (
            max(automatic_low, _lowest_limit(values)),
            min(automatic_high, _highest_limit(values, curves)),
        )
    low, high = axes.set_ylim(*limits)
    _set_ticks(axes, low, high)


def _lowest_limit(values: Floats) -> float:
    is_ordinary = values > _ROUNDING_SHARE * np.quantile(values, _ROUNDING_QUANTILE)
    room = _ROOM if is_ordinary.all() else _ROOM_FOR_A_DROP
    return float(values[is_ordinary].min() / room)


def _highest_limit(values: Floats, curves: list[Floats]) -> float:
    starts = [curve[0] for curve in curves if len(curve) and curve[0] < LARGEST_DRAWN]
    least_spike = _SPIKE_FACTOR * max([np.median(values), *starts])
    return float(_ROOM * min(values.max(), least_spike))


def _set_ticks(axes: Axes, low: float, high: float) -> None:
    axis = axes.yaxis
    if low > _LEAST_PLAIN_TICK and high < _GREATEST_PLAIN_TICK:
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _position: f"{value:g}"))
    else:
        axis.set_major_formatter(ticker.FuncFormatter(power_of_ten))
    axis.set_minor_formatter(ticker.NullFormatter())

    if high < _SPAN_FOR_EVEN_TICKS * low:
        axis.set_major_locator(ticker.MaxNLocator(nbins=5))
        axis.set_minor_locator(ticker.NullLocator())
    elif high < _SPAN_FOR_TICKS_AT_1_2_5 * low:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5), numticks=20))
