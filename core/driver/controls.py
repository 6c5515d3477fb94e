"""The controls through which other threads pace, pause and stop an experiment.

One working thread advances an experiment. Other threads, such as the monitor's, never touch the
experiment. They set a flag here, or queue a request, which the working thread carries out between
two generations. The controls exist before the experiment does, so no early key press is lost.
"""

import math
import queue
import time
from collections.abc import Callable

# A held key must not leave a long queue of generations behind.
MOST_SINGLE_STEPS = 10
# A paced experiment makes up for lost time, but for no more seconds than this.
CATCH_UP_SECONDS = 0.05


def _do_nothing() -> None:
    """Serve as a request whose only purpose is to wake the working thread."""


class Controls:
    """The pace, the pause and the stop of one experiment, and the requests that wait for it.

    Any thread may call `ask`, `pause`, `step_once`, `set_pace` and `stop`. Only the working thread
    calls the other methods.
    """

    def __init__(self) -> None:
        self.paused = False
        self.stopping = False
        self.pace = 0.0  # generations a second; 0 is as fast as possible
        # The generations that may run despite the pause. Only the working thread changes this.
        self._single_steps = 0
        self._last_step_time = -math.inf
        self._requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def ask(self, request: Callable[[], object] = _do_nothing) -> None:
        """Have the working thread wake up and call `request`, between two generations."""
        self._requests.put(request)

    def pause(self, paused: bool) -> None:
        """Pause or resume the experiment, and drop any single steps that are waiting."""
        self.paused = paused
        self.ask(self._drop_single_steps)

    def step_once(self) -> None:
        """Let a paused experiment run one generation. A running experiment only pauses."""
        if self.paused:
            self.ask(self._add_single_step)
        else:
            self.paused = True
            self.ask()

    def set_pace(self, pace: float) -> None:
        """Limit the experiment to `pace` generations a second, or lift the limit with 0."""
        self.pace = pace
        self.ask()

    def stop(self) -> None:
        """Have the experiment stop after the current generation."""
        self.stopping = True
        self.ask()

    def answer(self, patience: float) -> None:
        """Carry out all requests, after waiting at most `patience` seconds for the first."""
        if patience:
            timeout = None if patience == math.inf else patience
            try:
                first_request = self._requests.get(timeout=timeout)
            except queue.Empty:
                return
            first_request()
        while not self._requests.empty():
            request = self._requests.get()
            request()

    def seconds_to_next_step(self) -> float:
        """Return how long the next generation must wait. During a pause that is for ever."""
        if self._single_steps:
            return 0.0
        if self.paused:
            return math.inf
        return max(self._next_step_time() - time.monotonic(), 0.0)

    def note_step(self) -> None:
        """Note that a generation starts now."""
        now = time.monotonic()
        # The step counts from when it was due, so that small delays do not slow the pace.
        due = max(self._next_step_time(), now - CATCH_UP_SECONDS)
        self._last_step_time = min(due, now)
        self._single_steps = max(self._single_steps - 1, 0)

    def _next_step_time(self) -> float:
        pace = self.pace  # It is read once, because another thread may set it to 0.
        interval = 1 / pace if pace else 0.0
        return self._last_step_time + interval

    def _add_single_step(self) -> None:
        self._single_steps = min(self._single_steps + 1, MOST_SINGLE_STEPS)

    def _drop_single_steps(self) -> None:
        self._single_steps = 0
