"""The time cursor says which generation the screen shows, and how far the charts are zoomed in.

Generations count from 1. The window is the range of generations that the charts show, and its span
is its last generation less its first. A stride is a long step of the cursor.
"""

from mwm.tui.feeds.frame import Window

# About this many strides cross the window, unless a stride would then be under LEAST_STRIDE
# generations.
STRIDES_IN_A_WINDOW = 20
LEAST_STRIDE = 5
# Zooming in stops once the span is under this.
NARROW_SPAN = 8
# Even a very short experiment asks for a window with this span.
LEAST_SPAN = 2


class TimeCursor:
    """Each method takes the newest generation, since that moves while the experiment runs."""

    def __init__(self) -> None:
        self._chosen: int | None = None  # None follows the newest generation.
        self._zoom = 0  # Each level halves the span of the charts.
        # A fork from the past lags behind the other arms until it has caught up. Meanwhile this is
        # the last generation that every arm has reached, and the cursor cannot pass it.
        self.horizon: int | None = None

    def generation(self, newest: int) -> int:
        """Return the generation to show."""
        return self._within_horizon(self._chosen or newest)

    def window(self, newest: int) -> Window:
        """Return the generations for the charts, centred on the cursor as far as they can be.

        Both ends are included, so a window has span + 1 generations. One that reaches the newest
        generation may have only span of them, as 1 to 100 does for a span of 100.
        """
        span = max(newest // 2**self._zoom, LEAST_SPAN)
        centred_first = self.generation(newest) - span // 2
        latest_first = newest - span + 1
        first = max(min(centred_first, latest_first), 1)
        return Window(first, min(first + span, newest))

    def follow_newest(self) -> None:
        self._chosen = None

    def move(self, generations: int, newest: int) -> None:
        """Move forward, or back if negative. On reaching the end, follow the newest generation."""
        end = self._within_horizon(newest)
        generation = max((self._chosen or end) + generations, 1)
        self._chosen = generation if generation < end else None

    def zoom(self, levels: int, newest: int) -> None:
        """Zoom in, or out if `levels` is negative."""
        deepest = 0
        while newest // 2**deepest >= NARROW_SPAN:
            deepest += 1
        self._zoom = min(max(self._zoom + levels, 0), deepest)

    def _within_horizon(self, generation: int) -> int:
        return generation if self.horizon is None else min(generation, self.horizon)


def stride_of(window: Window) -> int:
    """Return how many generations a stride of the cursor covers."""
    return max((window.last - window.first) // STRIDES_IN_A_WINDOW, LEAST_STRIDE)
