"""The time cursor says which generation the screen shows, and how far the charts are zoomed in."""

from mwm.tui.feeds.frame import Window

# A stride crosses the charts in about this many presses, but is never shorter than the least.
STRIDES_IN_A_WINDOW = 20
LEAST_STRIDE = 5
# Zooming in stops once the charts span fewer generations than this.
NARROW_SPAN = 8


class TimeCursor:
    """Each method takes the newest generation, since that moves while the experiment runs."""

    def __init__(self) -> None:
        self._chosen: int | None = None  # None follows the newest generation.
        self._zoom = 0  # Each level halves the span of the charts.
        # While a fork catches up, this is the last generation that every arm has reached.
        self.horizon: int | None = None

    def generation(self, newest: int) -> int:
        """Return the generation to show."""
        return self._within_horizon(self._chosen or newest)

    def window(self, newest: int) -> Window:
        """Return the generations for the charts, centred on the cursor as far as they can be."""
        span = max(newest >> self._zoom, 2)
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
        deepest = (newest // NARROW_SPAN).bit_length()
        self._zoom = min(max(self._zoom + levels, 0), deepest)

    def _within_horizon(self, generation: int) -> int:
        return generation if self.horizon is None else min(generation, self.horizon)


def stride_of(window: Window) -> int:
    """Return how many generations a stride of the cursor covers."""
    return max((window.last - window.first) // STRIDES_IN_A_WINDOW, LEAST_STRIDE)
