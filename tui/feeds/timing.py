"""These small clocks share a feed's thread between the engine and the screen.

All times are seconds of `time.monotonic`.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

# Frames are at least this many times as far apart as one takes to make, which leaves most of the
# thread's time to the engine.
FRAME_INTERVAL_PER_COST = 6
# The rate of generations is an average over this many frames, which steadies it.
RATE_FRAMES = 9
# While an experiment runs, test errors get this share of its time.
TESTING_SHARE = 0.03
# No frame waits for test errors much longer than this.
TESTING_SECONDS = 0.04


class FrameSchedule:
    """It says when a running experiment's next frame is due."""

    def __init__(self) -> None:
        self._due = 0.0

    def is_due_by(self, moment: float) -> bool:
        return moment >= self._due

    def plan_next(self, started: float, cost: float, least_interval: float) -> None:
        """Plan the frame after one that was begun at `started`, and took `cost` seconds."""
        interval = max(least_interval, FRAME_INTERVAL_PER_COST * cost)
        # A frame can be made early, as for a key. It then counts as made when it was due, so that
        # the pace holds. It counts as at most one interval early, or else a burst of keys would
        # put the next frame far off.
        counts_as_made = max(started, min(self._due, started + interval))
        self._due = counts_as_made + interval


class _Reading(NamedTuple):
    moment: float
    generation: int


class RateMeter:
    """It measures the generations a second over the last few frames."""

    def __init__(self) -> None:
        self._readings: deque[_Reading] = deque(maxlen=RATE_FRAMES)

    def measure(self, now: float, generation: int, wait: float) -> float:
        """Return the rate, or 0 if it is not known yet.

        The next generation is `wait` seconds away, which is infinite during a pause.
        """
        rate = 0.0
        if self._readings:
            oldest = self._readings[0]
            if now > oldest.moment:
                rate = (generation - oldest.generation) / (now - oldest.moment)
        if wait == math.inf:
            self._readings.clear()  # The length of a pause must not count.
        else:
            self._readings.append(_Reading(now, generation))
        return rate


class TestingAllowance:
    """Time for test errors is earned while the experiment runs, and spent when a frame is made."""

    def __init__(self) -> None:
        self._balance = TESTING_SECONDS
        self._earning_since = time.monotonic()

    @contextmanager
    def spend(self, experiment_is_running: bool) -> Iterator[float]:
        """Give the seconds that may be spent now, and charge the time that the block takes."""
        started = time.monotonic()
        allowed = TESTING_SECONDS
        if experiment_is_running:
            earned = TESTING_SHARE * (started - self._earning_since)
            allowed = min(self._balance + earned, TESTING_SECONDS)
        yield allowed
        ended = time.monotonic()
        # A step of work cannot be cut short, so the balance may become a debt, up to a limit.
        self._balance = max(allowed - (ended - started), -TESTING_SECONDS)
        self._earning_since = ended
