"""Pace, pause and stop, and requests from other threads. They exist before the experiment does."""

import math
import queue
import time
from collections.abc import Callable

# A held key must not leave a long queue of generations behind.
MOST_SINGLE_STEPS = 10
# A paced experiment makes up for lost time, but for no more seconds than this.
CATCH_UP = 0.05


class Controls:
    """Any thread may call `ask`, `pause`, `step_once`, `set_pace` and `stop`."""

    def __init__(self) -> None:
        self.paused = self.stopping = False
        self.pace = 0.0  # generations a second; 0 is unpaced
        self._single_steps, self._last_step = 0, -math.inf
        self._requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def ask(self, request: Callable[[], object] = lambda: None) -> None:
        """Have the working thread wake up and call this, between two generations."""
        self._requests.put(request)

    def _allow(self, steps: Callable[[int], int]) -> None:
        self._single_steps = min(steps(self._single_steps), MOST_SINGLE_STEPS)

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.ask(lambda: self._allow(lambda _: 0))

    def step_once(self) -> None:
        """A running experiment only pauses."""
        more, self.paused = self.paused, True
        self.ask(lambda: self._allow(lambda steps: steps + more))

    def set_pace(self, pace: float) -> None:
        self.pace = pace
        self.ask()

    def stop(self) -> None:
        self.stopping = True
        self.ask()

    def answer(self, patience: float) -> None:
        """Carry out all requests, after waiting at most `patience` seconds for the first."""
        while patience or not self._requests.empty():
            try:
                request = self._requests.get(timeout=None if patience == math.inf else patience)
            except queue.Empty:
                return
            request()
            patience = 0.0

    def _due(self) -> float:
        pace = self.pace
        return self._last_step + (1 / pace if pace else 0.0)

    def wait(self) -> float:
        """The seconds until the next generation may start."""
        if self._single_steps:
            return 0.0
        return math.inf if self.paused else max(self._due() - time.monotonic(), 0.0)

    def stepped(self) -> None:
        now = time.monotonic()
        self._last_step = min(max(self._due(), now - CATCH_UP), now)
        self._single_steps = max(self._single_steps - 1, 0)
