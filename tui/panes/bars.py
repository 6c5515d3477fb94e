"""Horizontal bars are written in block characters. A bar's length is a share of its full width."""

import math
from typing import NamedTuple

from mwm.tui.panes.charts.axes import HUGE, TINY

# A bar beside text has this share of the arm's colour, so that the text stands out.
BAR_TINT = 0.6
# These fill from 0 to 7 eighths of a cell, from the left.
_EIGHTHS = " ▏▎▍▌▋▊▉"
# A scale spans at least this, so that equal errors cause no division by 0.
_LEAST_LOG_SPAN = 1e-9


def bar(share: float, width: int) -> str:
    """Return a bar that is padded to the width, and exact to an eighth of a cell."""
    share = min(max(share, 0.0), 1.0)
    full_cells, eighths = divmod(round(share * width * 8), 8)
    text = "█" * full_cells + _EIGHTHS[eighths]
    return text.ljust(width)[:width]


def signed_bar(share: float, width: int) -> str:
    """Return a bar that goes left from a central rule for a negative share, and else right."""
    side_width = (width - 1) // 2
    # The left side is exact only to half a cell, since ▐ is its one partial block.
    full_cells, halves = divmod(round(max(-share, 0) * side_width * 2), 2)
    left_side = ("▐" * halves + "█" * full_cells).rjust(side_width)
    right_side = bar(share, side_width)
    return f"{left_side}│{right_side}".ljust(width)


class ErrorScale(NamedTuple):
    """An error scale draws errors as bars on a logarithmic scale."""

    least: float  # This error gets the shortest bar.
    greatest: float  # This error and any greater one fill the width.
    shortest_share: float  # It is above 0, so that even the least error has a bar to see.

    def bar(self, error: float, width: int) -> str:
        low = _finite_log(self.least)
        span = max(_finite_log(self.greatest) - low, _LEAST_LOG_SPAN)
        position = (_finite_log(error) - low) / span
        return bar(self.shortest_share + (1 - self.shortest_share) * position, width)


def _finite_log(error: float) -> float:
    return math.log(min(max(error, TINY), HUGE))
