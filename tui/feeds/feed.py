"""A feed stands between the engine and the screen. It is a thread that makes frames.

A `LiveFeed` runs an experiment, and a `RecordFeed` follows a file. Panes cannot tell them apart.
The screen never calls the engine or reads a record. It passes a request to `ask`, the feed's thread
carries that out between two generations, and a new frame follows.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from typing import Literal

from mwm.core.driver.controls import Controls
from mwm.core.errors import UserError
from mwm.tui.feeds.frame import Frame
from mwm.tui.feeds.time_cursor import TimeCursor, stride_of

# A running experiment gets a frame at most this often, which is about 14 times a second.
FRAME_SECONDS = 0.07

# A feed says what it is doing until it has its first frame.
Stage = Literal["starting", "compiling kernels"]
# A feed calls such a function, on its own thread, with the reason why it refused a request.
OnRefusal = Callable[[str], None]


class Feed:
    """This base class has the thread, the requests and the time cursor of both kinds of feed."""

    def __init__(self, on_refusal: OnRefusal) -> None:
        self.controls = Controls()
        self.done: Future[None] = Future()  # It holds the error, if one ended the thread.
        self.stage: Stage = "starting"
        self.path: Path | None = None  # the record's, once there is one
        self.frame: Frame | None = None  # the newest

        # The screen sets these two. It asks for fewer frames when they take long to draw.
        self.on_frame: Callable[[], object] = lambda: None
        self.frame_seconds = FRAME_SECONDS

        self._on_refusal = on_refusal
        self._cursor = TimeCursor()
        self._selected_arm = 0
        self._frame_is_owed = True  # A request gets a frame at once, whatever the pace of frames.

    def launch(self, libraries: Sequence[str] = ()) -> Future[None]:
        """Start the thread, and return `done`.

        The thread first imports `libraries`, since loading one later would hold up keys.
        """

        def work() -> None:
            try:
                for name in libraries:
                    import_module(name)
                self.serve()
            except BaseException as error:
                self.done.set_exception(error)
            else:
                self.done.set_result(None)

        # A future that is running cannot be cancelled by a task that has stopped waiting for it.
        self.done.set_running_or_notify_cancel()
        # It is a daemon, so that quitting need not wait for the compiler.
        threading.Thread(target=work, name="feed", daemon=True).start()
        return self.done

    def serve(self) -> None:
        """Make frames and answer requests, until `controls` say to stop."""
        raise NotImplementedError

    def ask(self, request: Callable[[], object] = lambda: None) -> None:
        """Have the feed's thread call `request`, and then make a frame. Any thread may ask."""

        def answer() -> None:
            self._frame_is_owed = True
            try:
                request()
            except UserError as error:
                self._on_refusal(str(error))

        self.controls.ask(answer)

    def flush(self) -> None:
        """Wait until the record on disk has all that the screen has shown."""

    # The methods below run on the feed's thread. Other threads pass them to `ask`.

    def select_arm(self, index: int) -> None:
        """Fill the coming frames for this arm and the ones that are shown with it."""
        self._selected_arm = index

    def move_cursor(self, steps: int, in_strides: bool) -> None:
        """Show another generation. A step is one generation, or a stride of several."""
        if self.frame is None:
            return
        step = stride_of(self.frame.window) if in_strides else 1
        self._cursor.move(steps * step, self.frame.newest)

    def follow_newest(self) -> None:
        self._cursor.follow_newest()

    def zoom(self, levels: int) -> None:
        if self.frame:
            self._cursor.zoom(levels, self.frame.newest)

    def _publish(self, frame: Frame) -> None:
        """Hand a frame to the screen."""
        if frame.state != "running" and not frame.test_errors.complete:
            # Test errors are worked out only while a frame is made. No new generation is coming to
            # cause another frame, so the feed asks itself for one.
            self.ask()
        self._frame_is_owed = False
        self.frame = frame
        self.on_frame()
