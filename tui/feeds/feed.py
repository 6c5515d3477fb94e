"""What stands between the engine and the screen: a thread that turns requests into frames.

A `LiveFeed` runs an experiment and a `RecordFeed` follows a file. Panes cannot tell them apart.
"""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mwm.core.driver.controls import Controls
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Event, Extend
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.model_cache import model_of

if TYPE_CHECKING:
    from mwm.core.arrays import Array
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
    from mwm.core.record.reader import Record
    from mwm.tui.feeds.held_out_errors import HeldOutErrors, Testing

# Charts and the header take the arms of a large study this many at a time.
PAGE = 8
FRAME_SECONDS = 0.07
# Test errors get this share of a running experiment's time, and otherwise so many seconds a frame.
TESTING_SHARE, TESTING_SECONDS = 0.03, 0.04
# How often a record is looked at, and for how long after it has grown it counts as followed.
POLL_SECONDS, FOLLOWING_SECONDS = 0.25, 5.0


class Origin(NamedTuple):
    """An arm's own record, which with several side by side is not the frame's."""

    path: Path
    setup: Setup
    name: str
    script: list[Event]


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
    errors: dict[int, float]  # of each recommended formula: too slow to work out on screen
    tests: HeldOutErrors
    events: list[Event]
    origins: dict[int, Origin]
    rate: float
    note: str  # on a fork that is catching up, or on a study that is not complete


class Feed:
    """Other threads `ask` for the methods that change anything."""

    def __init__(self, notify: Callable[[str, bool], None]) -> None:
        self.notify = notify
        self.frame: Frame | None = None
        self.path: Path | None = None
        self.stage = "starting"  # until the first frame
        self.cursor: int | None = None
        # While a fork catches up: the last generation that every arm has, and what to say of it.
        self._horizon, self._note = math.inf, ""
        self.zoom, self.page, self.controls = 0, 0, Controls()
        # The screen raises this when frames take long to draw.
        self.frame_seconds = FRAME_SECONDS
        self.on_frame: Callable[[], object] = lambda: None
        self.done: Future[None] = Future()
        self._asked = True
        self._recalled: Snapshot | None = None
        self._testing: Testing | None = None
        self._test_credit, self._tested_at = 0.0, time.monotonic()

    def ask(self, request: Callable[[], object]) -> None:
        def answer() -> None:
            self._asked = True
            try:
                request()
            except UserError as error:
                self.notify(str(error), True)

        self.controls.ask(answer)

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

    def flush(self) -> None:
        """Wait until the record on disk has all that the screen has shown."""

    def serve(self) -> None:
        """Work until stopped."""
        raise NotImplementedError

    def move_cursor(self, steps: int | None, coarse: bool = False) -> None:
        """None goes to the newest generation, and follows it."""
        if self.frame and steps is not None:
            first, last = self.frame.window
            stride = max((last - first) // 20, 5) if coarse else 1
            newest = int(min(self.frame.newest, self._horizon))
            place = max((self.cursor or newest) + steps * stride, 1)
            self.cursor = place if place < newest else None
        else:
            self.cursor = None

    def change_zoom(self, steps: int) -> None:
        if self.frame:
            self.zoom = min(max(self.zoom + steps, 0), (self.frame.newest // 8).bit_length())

    def show_arm(self, index: int) -> None:
        self.page = index // PAGE

    def _test(
        self, record: Record, arms: tuple[ArmSnapshot, ...], series: dict[int, Array], busy: bool
    ) -> HeldOutErrors:
        from mwm.tui.feeds.held_out_errors import Testing

        started, self._testing = time.monotonic(), self._testing or Testing(record)
        self._test_credit += TESTING_SHARE * (started - self._tested_at)
        credit = min(self._test_credit, TESTING_SECONDS) if busy else TESTING_SECONDS
        tests, self._tested_at = self._testing.work(arms, series, credit), time.monotonic()
        self._test_credit = max(credit - (self._tested_at - started), -TESTING_SECONDS)
        if not (tests.complete or busy):
            self.ask(lambda: None)  # for another frame
        return tests

    def _publish(
        self,
        record: Record,
        state: str,
        ending: str | None = None,
        newest: Snapshot | None = None,
        arms: tuple[ArmSettings, ...] = (),
        rate: float = 0.0,
    ) -> None:
        from mwm.core.compare.budgets import last_active
        from mwm.core.record.format import reading

        last = newest.generation if newest else record.last
        wanted = int(min(self.cursor or last, self._horizon))
        if newest is None or wanted != last:
            if self._recalled is None or self._recalled.generation != wanted:
                self._recalled = record.snapshot(wanted)
            newest = self._recalled
        span = max(last >> self.zoom, 2)
        first = max(min(wanted - span // 2, last - span + 1), 1)
        window = first, min(first + span, last)
        arms = arms or tuple(arm for arm, _ in record.arms(last).values())
        shown = range(len(arms))[self.page * PAGE : (self.page + 1) * PAGE]
        page = tuple(arm for arm in newest.arms if arm.index in shown)
        # An arm that has spent its budget keeps its detail, however long the others go on.
        ends = {arm.index: last_active(record, arm) for arm in page if wanted == last}
        series = {
            i: record.series(i, first, max(min(window[1], ends.get(i, last)), first)) for i in shown
        }
        origins, about = (
            {},
            cache(lambda own: (own.script(), {} if own is record else own.arms(own.last))),
        )
        for index, arm in enumerate(arms):
            own, place = record.origin(index)
            script, named = about(own)
            origins[index] = Origin(
                own.path, own.setup, arm.name if own is record else named[place][0].name, script
            )
        with reading(record.path):
            errors = {
                arm.index: model_of(origins[arm.index].setup, arm, arm.best).error
                for arm in page
                if arm.has(Trait.FRONT)
            }
            tests = self._test(record, page, series, state == "running")
        self._asked = False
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
            errors,
            tests,
            record.events(),
            origins,
            rate,
            self._note or (record.lacking and f"{record.lacking}: gen {wanted}"),
        )
        self.on_frame()


class RecordFeed(Feed):
    def __init__(self, notify: Callable[[str, bool], None], *paths: Path) -> None:
        super().__init__(notify)
        self.path, self.sources = paths[0], paths

    def serve(self) -> None:
        from mwm.core.record.views import SideBySide, opened
        from mwm.core.record.writer import has_writer

        with ExitStack() as stack:
            records = [stack.enter_context(opened(path)) for path in self.sources]
            record, seen, grew = SideBySide(records) if records[1:] else records[0], None, -math.inf
            while not self.controls.stopping:
                stamp, now = record.stamp, time.monotonic()
                grew = now if seen and stamp != seen else grew
                state = "following" if now - grew < FOLLOWING_SECONDS else "record"
                for each in records if stamp != seen or not self.frame else ():
                    if not each.last and not has_writer(each.path):
                        each.snapshot()  # which says why there is nothing to show
                if stamp != seen:  # runs may have been added to any generation
                    self._recalled = None
                changed = stamp != seen or (self.frame and self.frame.state != state)
                if (self._asked or changed) and record.last:
                    self._publish(record, state)
                seen = stamp
                self.controls.answer(POLL_SECONDS)
