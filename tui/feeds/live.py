"""The feed that runs an experiment, and takes the user's changes to it.

The driver runs on this feed's thread. The feed is one of the driver's receivers, so it is called
between every two generations, and makes a frame then if one is due.

A fork from the past first repeats its source's generations up to the one that it forks at. It then
catches up with the newest generation under its own settings.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from time import monotonic
from typing import TYPE_CHECKING, Any

from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import Driver, Receiver
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Command, Event, Seed
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.feeds.feed import Feed, OnRefusal
from mwm.tui.feeds.frame import State
from mwm.tui.feeds.timing import FrameSchedule, RateMeter

if TYPE_CHECKING:
    from mwm.core.driver.sessions import Session
    from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
    from mwm.tui.feeds.frame_maker import FrameMaker

# After a change the population is scored again at once, so that the user sees the effect. That is
# not worth doing if the next generation, which shows it anyway, is at most this many seconds away.
SOON_SECONDS = 0.3

# Such a function gets an arm's present settings, and returns new values for some of them.
Changes = Callable[[ArmSettings], dict[str, Any]]


class LiveFeed(Feed, Receiver):
    """`open_session` starts or resumes the experiment. It is slow, so `serve` calls it."""

    # These exist once `serve` has opened the session, which is before any request is answered.
    _session: Session
    _frame_maker: FrameMaker

    def __init__(self, on_refusal: OnRefusal, open_session: Callable[[Controls], Session]) -> None:
        super().__init__(on_refusal)
        self._open_session = open_session
        self._schedule = FrameSchedule()
        self._rate_meter = RateMeter()
        # This says whether commands may have come since the newest generation. It starts as true,
        # because a resumed record may end with commands.
        self._is_steered = True
        self._rescored: Snapshot | None = None  # the newest generation under those commands

    @property
    def _driver(self) -> Driver:
        return self._session.driver

    def serve(self) -> None:
        from mwm.core.machine.jit import when_compiling

        with when_compiling(self._announce_compiling):
            self._session = self._open_session(self.controls)
            # After stated models, a search is compiled only for generation 2. That is done now,
            # while the screen can still say what it is waiting for.
            if self._driver.plan.seconds != 0:
                self._driver.experiment.get_ready(generation=2)
        with self._driver as driver:
            from mwm.tui.feeds.frame_maker import FrameMaker

            self.path = self._session.record.path
            self._frame_maker = FrameMaker(self._session.record)
            self.controls.set_pace(driver.experiment.setup.settings.monitor.pace)
            driver.receivers.append(self)
            driver.run(stay=True)

    def _announce_compiling(self) -> None:
        self.stage = "compiling kernels"
        self.on_frame()

    def flush(self) -> None:
        committed: Future[None] = Future()

        def commit() -> None:
            try:
                self._session.recorder.flush()
            finally:
                committed.set_result(None)

        self.ask(commit)
        # A feed that has ended answers no request, but has saved its record.
        wait([committed, self.done], return_when=FIRST_COMPLETED)

    # The screen passes the next four methods to `ask`.

    def apply(self, command: Command) -> None:
        self._driver.apply(command)

    def change(self, index: int, changes: Changes) -> None:
        """Change an arm's settings.

        Keys may come faster than frames, so the screen's copy of the settings can be out of date.
        That is why the new values are worked out here.
        """
        self._driver.refuse_while_forking()
        settings = self._driver.experiment.arms[index].state.settings
        new_values = {
            key: value
            for key, value in changes(settings).items()
            if getattr(settings, key, None) != value
        }
        if new_values:
            self.apply(Change(settings.name, new_values))

    def seed(self, command: Seed) -> None:
        """Give an arm a program that the user has typed."""
        driver = self._driver
        self.apply(command)
        if driver.snapshot and driver.snapshot.arm(command.arm).has(Trait.MODELS):
            # A model is fitted in the next generation, so a finished or paused experiment must
            # be made to run one.
            if driver.ending:
                driver.go_on()
            if self.controls.paused:
                self.controls.step_once()

    def go_on(self) -> None:
        """Continue past the planned end."""
        if not self._driver.ending:
            raise UserError("It has not reached its end yet. Space pauses and resumes.")
        self._driver.go_on()
        self.controls.pause(False)

    # The driver calls the next four methods, as it does those of every receiver.

    def command(self, event: Event) -> None:
        self._cursor.follow_newest()
        self._is_steered = True
        self._rescored = None

    def generation(self, snapshot: Snapshot) -> None:
        self._is_steered = False
        self._rescored = None

    def catching_up(self, arm: ArmSnapshot, done: bool) -> None:
        self._frame_maker.forget_snapshot()
        self._rescored = None

    def between(self, wait: float) -> None:
        """Make a frame if a request awaits one, or if there is news and a frame is nearly due.

        The next generation starts in `wait` seconds, which is infinite during a pause.
        """
        now = monotonic()
        fork = self._driver.fork
        self._cursor.horizon = max(fork.generation, fork.at) if fork else None
        newest = self._driver.snapshot
        if newest is None:
            return
        state = self._state()
        is_due = self._has_news(state) and self._schedule.is_due_by(now + wait)
        if not (self._frame_is_owed or is_due):
            return

        from mwm.tui.feeds.frame_maker import Progress

        if self._is_steered and wait > SOON_SECONDS:
            self._rescored = self._rescored or self._driver.experiment.rescored(newest)
            newest = self._rescored
        progress = Progress(
            state=state,
            ending=self._driver.ending,
            newest=newest,
            arms=self._arm_settings(),
            rate=self._rate_meter.measure(now, newest.generation, wait),
            note=self._fork_note(),
        )
        self._publish(self._frame_maker.make(progress, self._cursor, self._selected_arm))
        self._schedule.plan_next(now, monotonic() - now, self.frame_seconds)

    def _state(self) -> State:
        if self._driver.ending:
            return "finished"
        return "paused" if self.controls.paused else "running"

    def _has_news(self, state: State) -> bool:
        """Tell whether the experiment has moved on since the last frame."""
        frame = self.frame
        return (
            frame is None
            or frame.state != state
            or frame.newest != self._driver.generation
            or frame.note != self._fork_note()
        )

    def _fork_note(self) -> str:
        """Say how far a fork from the past has come, if there is one."""
        fork = self._driver.fork
        if not fork:
            return ""
        activity = "catches up" if fork.generation > fork.at else "repeats its past"
        return f"{fork.name} {activity}: gen {fork.generation}"

    def _arm_settings(self) -> tuple[ArmSettings, ...]:
        """Return all arms' settings. A fork from the past counts once it has left its source."""
        arms = list(self._driver.experiment.arms)
        fork = self._driver.fork
        if fork and fork.generation > fork.at:
            arms += fork.driver.experiment.arms
        return tuple(arm.state.settings for arm in arms)
