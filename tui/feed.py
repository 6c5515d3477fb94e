"""What stands between the engine and the screen: a thread that turns requests into frames.

A `LiveFeed` runs an experiment and a `RecordFeed` follows a file. Panes cannot tell them apart.
"""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Command, Event, Extend

if TYPE_CHECKING:
    from mwm.core.arrays import Array
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import Snapshot
    from mwm.core.record.reader import Record
    from mwm.core.record.session import Session
    from mwm.core.search.interface import ArmSettings

# Charts and the header take the arms of a large study this many at a time.
PAGE = 8


@dataclass(frozen=True, eq=False)
class Frame:
    """All that the screen shows of an experiment at one moment."""

    setup: Setup
    path: Path
    state: str
    ending: str | None
    plan: Extend
    newest: int
    snapshot: Snapshot  # the generation under the cursor
    arms: tuple[ArmSettings, ...]  # as they are now, with changes that have yet to take effect
    window: tuple[int, int]
    series: dict[int, Array]
    events: list[Event]
    rate: float


class Feed:
    """Other threads `ask` for the methods that change anything."""

    def __init__(self, notify: Callable[[str, bool], None]) -> None:
        self.notify = notify
        self.frame: Frame | None = None
        self.path: Path | None = None
        self.stage = "starting"  # until the first frame
        self.cursor: int | None = None
        self.zoom, self.page, self.stopping = 0, 0, False
        # The screen raises this when frames take long to draw.
        self.frame_seconds = 0.07
        self.on_frame: Callable[[], object] = lambda: None
        self.done: Future[None] = Future()
        self._requests: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._recalled: Snapshot | None = None

    def ask(self, request: Callable[[], object]) -> None:
        self._requests.put(request)

    def launch(self, libraries: Sequence[str] = ()) -> Future[None]:
        """A daemon thread, so that quitting need not wait for the compiler.

        `libraries` are imported first, since loading one later would hold up keys.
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

        self.done.set_running_or_notify_cancel()
        threading.Thread(target=work, name="feed", daemon=True).start()
        return self.done

    def stop(self) -> None:
        self.stopping = True
        self.ask(lambda: None)

    def flush(self) -> None:
        """Wait until the record on disk has all that the screen has shown."""

    def serve(self) -> None:
        """Work until stopped."""
        raise NotImplementedError

    def _answer(self, patience: float | None) -> bool:
        """Wait for requests, at most `patience` seconds, and say whether there were any."""
        try:
            request = self._requests.get(timeout=patience)
        except queue.Empty:
            return False
        while True:
            try:
                request()
            except UserError as error:
                self.notify(str(error), True)
            if self._requests.empty():
                return True
            request = self._requests.get()

    def move_cursor(self, steps: int | None, coarse: bool = False) -> None:
        """None goes to the newest generation, and follows it."""
        if self.frame and steps is not None:
            first, last = self.frame.window
            stride = max((last - first) // 20, 5) if coarse else 1
            place = max((self.cursor or self.frame.newest) + steps * stride, 1)
            self.cursor = place if place < self.frame.newest else None
        else:
            self.cursor = None

    def change_zoom(self, steps: int) -> None:
        if self.frame:
            self.zoom = min(max(self.zoom + steps, 0), (self.frame.newest // 8).bit_length())

    def show_arm(self, index: int) -> None:
        self.page = index // PAGE

    def _publish(
        self,
        record: Record,
        state: str,
        ending: str | None = None,
        newest: Snapshot | None = None,
        arms: tuple[ArmSettings, ...] = (),
        rate: float = 0.0,
    ) -> None:
        last = newest.generation if newest else record.last
        wanted = self.cursor or last
        if newest is None or wanted != last:
            if self._recalled is None or self._recalled.generation != wanted:
                self._recalled = record.snapshot(wanted)
            newest = self._recalled
        span = max(last >> self.zoom, 2)
        first = max(min(wanted - span // 2, last - span + 1), 1)
        window = first, min(first + span, last)
        arms = arms or tuple(arm for arm, _ in record.arms(last))
        shown = range(len(arms))[self.page * PAGE : (self.page + 1) * PAGE]
        series = {index: record.series(index, *window) for index in shown}
        self.frame = Frame(
            record.setup,
            record.path,
            state,
            ending,
            record.plan(),
            last,
            newest,
            arms,
            window,
            series,
            record.events(),
            rate,
        )
        self.on_frame()


class RecordFeed(Feed):
    def __init__(self, notify: Callable[[str, bool], None], path: Path) -> None:
        super().__init__(notify)
        self.path = self.source = path

    def serve(self) -> None:
        from mwm.core.record.reader import Record

        with Record(self.source) as record:
            asked, seen, grew = True, 0, -1e9
            while not self.stopping:
                last, now = record.last, time.monotonic()
                grew = now if seen and last != seen else grew
                state = "following" if now - grew < 5 else "record"
                if last and (asked or last != seen or (self.frame and self.frame.state != state)):
                    self._publish(record, state)
                seen, asked = last, self._answer(0.25)


class LiveFeed(Feed):
    session: Session

    def __init__(
        self, notify: Callable[[str, bool], None], open_session: Callable[[], Session]
    ) -> None:
        super().__init__(notify)
        self.open_session, self.pace = open_session, 0.0
        self.paused, self.single_steps = False, 0

    def pause(self, paused: bool) -> None:
        self.paused, self.single_steps = paused, 0

    def step_once(self) -> None:
        # A held key must not leave a long queue behind.
        self.single_steps, self.paused = min(self.single_steps + self.paused, 10), True

    def apply(self, command: Command) -> None:
        self.session.apply(command)
        self.cursor = None

    def change(self, index: int, changes: Callable[[ArmSettings], dict[str, object]]) -> None:
        """The changes are worked out here, since keys may come faster than frames."""
        settings = self.session.experiment.arms[index].state.settings
        wanted = {k: v for k, v in changes(settings).items() if getattr(settings, k, None) != v}
        if wanted:
            self.apply(Change(settings.name, wanted))

    def flush(self) -> None:
        committed: Future[None] = Future()

        def commit() -> None:
            try:
                self.session.commit()
            finally:
                committed.set_result(None)

        self.ask(commit)
        wait([committed, self.done], return_when=FIRST_COMPLETED)

    def go_on(self) -> None:
        """Past the end, by as much again as was first planned."""
        experiment = self.session.experiment
        first, progress = experiment.setup.settings, experiment.progress
        if all(arm.stopped for arm in experiment.arms):
            raise UserError("Every run is solved, so there is nothing to continue.")
        generations, seconds = progress.plan.generations, progress.plan.seconds
        if seconds and progress.generation < generations:
            seconds = max(seconds, progress.seconds) + (first.seconds or seconds)
        else:
            generations += first.generations
        self.apply(Extend(generations, seconds))
        self.paused = False

    def serve(self) -> None:
        from mwm.core.machine.jit import when_compiling

        def compiling() -> None:
            self.stage = "compiling kernels"
            self.on_frame()

        with when_compiling(compiling):
            self.session = self.open_session()
        with self.session:
            self.path = self.session.record.path
            self.pace = self.session.experiment.setup.settings.monitor.pace
            self._run(self.session)

    def _run(self, session: Session) -> None:
        experiment = session.experiment
        next_step = next_frame = 0.0
        stale = True
        recent: list[tuple[float, int]] = []  # times and generations, for the rate
        while not self.stopping:
            now, ending = time.monotonic(), experiment.ending
            active = not ending and (
                not self.paused or self.single_steps > 0 or not session.snapshot
            )
            if active and (now >= next_step or self.single_steps):
                next_step = max(next_step, now - 0.05) + 1 / self.pace if self.pace else 0.0
                self.single_steps, stale = max(self.single_steps - 1, 0), True
                session.step()
                if experiment.ending or self.paused:
                    continue
            elif not active:
                recent, self.single_steps = [], 0
            now = time.monotonic()
            if stale and (now >= next_frame or not active) and session.snapshot:
                recent = [*recent[-9:], (now, session.snapshot.generation)]
                rate = (recent[-1][1] - recent[0][1]) / (now - recent[0][0] or 1)
                state = "finished" if ending else "paused" if self.paused else "running"
                arms = tuple(arm.state.settings for arm in experiment.arms)
                self._publish(session.record, state, ending, session.snapshot, arms, rate)
                stale, next_frame = False, now + self.frame_seconds
            if not active:  # at rest, all is safely on disk and the thread sleeps
                session.commit()
            wake = min(next_step, next_frame) if stale else next_step
            if self._answer(max(wake - time.monotonic(), 0) if active else None):
                stale, next_frame, next_step = (
                    True,
                    0.0,
                    min(next_step, now + 1 / (self.pace or 1e9)),
                )
