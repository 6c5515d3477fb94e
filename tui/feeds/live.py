"""The feed that runs an experiment, and takes the user's changes to it."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TYPE_CHECKING

from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import Receiver
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Command, Event, Seed
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.feeds.feed import Feed

if TYPE_CHECKING:
    from mwm.core.driver.sessions import Session
    from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot

# If the next generation is more seconds away than this, a change is scored at once.
SOON = 0.3
# Making frames takes at most one part in this many of the engine's time.
FRAMING_SHARE = 6


class LiveFeed(Feed, Receiver):
    session: Session

    def __init__(
        self, notify: Callable[[str, bool], None], open_session: Callable[[Controls], Session]
    ) -> None:
        super().__init__(notify)
        self.open_session, self._next_frame = open_session, 0.0
        # Whether there are commands since the newest generation, and how it looks after them.
        self._steered = True
        self._rescored: Snapshot | None = None
        self._recent: list[tuple[float, int]] = []  # times and generations, for the rate

    def apply(self, command: Command) -> None:
        self.session.driver.apply(command)

    def seed(self, command: Seed) -> None:
        """A model is fitted in the next generation, so a fit that rests gets one."""
        driver = self.session.driver
        self.apply(command)
        if driver.snapshot and driver.snapshot.arm(command.arm).has(Trait.FRONT):
            if driver.ending:
                driver.go_on()
            if self.controls.paused:
                self.controls.step_once()

    def command(self, event: Event) -> None:
        self.cursor, self._steered, self._rescored = None, True, None

    def generation(self, snapshot: Snapshot) -> None:
        self._steered, self._rescored = False, None

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        self._recalled = self._rescored = None

    def change(self, index: int, changes: Callable[[ArmSettings], dict[str, object]]) -> None:
        """The changes are worked out here, since keys may come faster than frames."""
        self.session.driver.refuse_while_forking()
        settings = self.session.driver.experiment.arms[index].state.settings
        wanted = {k: v for k, v in changes(settings).items() if getattr(settings, k, None) != v}
        if wanted:
            self.apply(Change(settings.name, wanted))

    def go_on(self) -> None:
        if not self.session.driver.ending:
            raise UserError("It has not reached its end yet. Space pauses and resumes.")
        self.session.driver.go_on()
        self.controls.pause(False)

    def flush(self) -> None:
        committed: Future[None] = Future()

        def commit() -> None:
            try:
                self.session.recorder.flush()
            finally:
                committed.set_result(None)

        self.ask(commit)
        wait([committed, self.done], return_when=FIRST_COMPLETED)

    def serve(self) -> None:
        from mwm.core.machine.jit import when_compiling

        def compiling() -> None:
            self.stage = "compiling kernels"
            self.on_frame()

        with when_compiling(compiling):
            self.session = self.open_session(self.controls)
        with self.session.driver as driver:
            self.path = self.session.record.path
            self.controls.set_pace(driver.experiment.setup.settings.monitor.pace)
            driver.receivers.append(self)
            driver.run(stay=True)

    def between(self, wait: float) -> None:
        """A frame is made now if it would be due before the next generation is."""
        driver, frame, now = self.session.driver, self.frame, time.monotonic()
        ending, newest = driver.ending, driver.snapshot
        state = "finished" if ending else "paused" if self.controls.paused else "running"
        fork, self._horizon, self._note = driver.fork, math.inf, ""
        if fork:
            self._horizon = max(fork.generation, fork.at)
            doing = "catches up" if fork.generation > fork.at else "repeats its past"
            self._note = f"{fork.name} {doing}: gen {fork.generation}"
        now_shown = state, driver.generation, self._note
        changed = frame is None or (frame.state, frame.newest, frame.note) != now_shown
        if newest is None or not (self._asked or (changed and now + wait >= self._next_frame)):
            return
        since, first = self._recent[0] if self._recent else (now, 0)
        rate = (newest.generation - first) / (now - since) if now > since else 0.0
        self._recent = [] if wait == math.inf else [*self._recent[-8:], (now, newest.generation)]
        if self._steered and wait > SOON:
            newest = self._rescored = self._rescored or driver.experiment.rescored(newest)
        joining = fork.driver.experiment.arms if fork and fork.generation > fork.at else []
        arms = tuple(arm.state.settings for arm in (*driver.experiment.arms, *joining))
        self._publish(self.session.record, state, ending, newest, arms, rate)
        pause = max(self.frame_seconds, FRAMING_SHARE * (time.monotonic() - now))
        self._next_frame = max(now, min(self._next_frame, now + pause)) + pause
