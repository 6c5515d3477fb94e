"""The monitor: it starts a feed, and turns its frames and the user's choices into scenes."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Footer, Static

from mwm.core.errors import UserError
from mwm.tui import keys
from mwm.tui.actions.selection import Looking
from mwm.tui.actions.steering import Steering
from mwm.tui.board import Board
from mwm.tui.dialogs.dialog import Dialog
from mwm.tui.dialogs.form import Form
from mwm.tui.dialogs.question import Question
from mwm.tui.feeds.feed import FRAME_SECONDS, Feed, Frame
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.feeds.reruns import RerunWorker
from mwm.tui.header import header
from mwm.tui.launch import Launch, Launcher
from mwm.tui.pages import OVERVIEW, ROOMY_WIDTH, opening
from mwm.tui.scene import Scene
from mwm.tui.theme import THEMES, theme
from mwm.tui.view import View

WAITING = {
    "starting": "Starting…",
    "compiling kernels": (
        "Compiling kernels for this processor.\nOnly the first start has to, and it takes "
        "10 to 20 seconds."
    ),
}
# While the engine runs flat out, drawing gets about one part in this many of a core.
DRAWING_SHARE = 12


class _Toasts(logging.Handler):
    """Shows the engine's warnings, which would otherwise be printed over the screen."""

    def __init__(self, app: Steering) -> None:
        super().__init__()
        self.app = app

    def emit(self, record: logging.LogRecord) -> None:
        self.app.notify(record.getMessage(), severity="warning", timeout=15, markup=False)


class Monitor(Looking):
    CSS_PATH = "monitor.tcss"
    TITLE = "mwm-tui"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    class Fed(Message):
        pass

    class Observed(Message):
        pass

    def __init__(self, launch: Launch | None, launcher: Launcher) -> None:
        super().__init__()
        self.launch, self.launcher = launch, launcher
        self.feeds: list[Feed] = []
        self.failure: UserError | None = None
        self.frame: Frame | None = None
        self.view, self.gammas = View(), {}
        self._offered: list[bool] = []
        self._toasts = _Toasts(self)
        self.heading = Static(id="header", markup=False)
        self.waiting = Static(id="waiting", markup=False)
        self.board = Board(self.scene)
        self.observing = RerunWorker(lambda: self.post_message(self.Observed()))
        for name, palette in THEMES.items():
            self.register_theme(theme(name, palette))
        self.theme = "mwm-dark"

    def compose(self) -> ComposeResult:
        yield from (self.heading, self.waiting, self.board, Footer(compact=True))

    def on_unmount(self) -> None:
        self.observing.close()
        logging.getLogger("mwm").removeHandler(self._toasts)

    def on_mount(self) -> None:
        logging.getLogger("mwm").addHandler(self._toasts)
        self.set_class(self.console.color_system not in ("truecolor", "256"), "few-colours")
        if self.launch:
            self.start(self.launch, essential=True)
        else:
            self.action_pick()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """In a dialog the keys are the dialog's."""
        if action == "footer" and not keys.FOOTER[str(parameters[0])].in_footer(self.scene()):
            return False
        return len(self.screen_stack) == 1 or action in ("quit", "focus_next", "focus_previous")

    async def on_event(self, event: events.Event) -> None:
        """Over a slow link `g0.4` arrives at once, so a form must be ready before the next key."""
        if isinstance(event, events.Key):
            self.observing.give_way()
        await super().on_event(event)
        if isinstance(event, events.Key) and self.screen_stack and isinstance(self.screen, Dialog):
            await self.screen.ready.wait()

    async def action_footer(self, shown: str) -> None:
        await self.run_action(next(iter(keys.FOOTER[shown].actions.values())))

    def action_leave(self) -> None:
        self.exit()

    def _show_waiting(self, title: str, stage: str) -> None:
        self.heading.update(f" {title} · {stage}")
        self.waiting.update(WAITING[stage])
        self.waiting.display, self.board.display = True, False

    def start(self, launch: Launch, essential: bool = False) -> None:
        """If an `essential` experiment cannot start, the app ends with its message."""
        earlier, self.launch = self.feed, launch
        self.frame, self.gammas = None, {}
        self.feed = launch.feed(self._tell)
        self.feed.on_frame = lambda: self.post_message(self.Fed())
        self._show_waiting(launch.title, "starting")
        self.run_worker(self._serve(self.feed, earlier, essential))

    async def _serve(self, feed: Feed, earlier: Feed | None, essential: bool) -> None:
        """The engine's worker. The feed's thread computes, mostly without the interpreter lock."""
        # The engine's imports hold the interpreter, so the screen goes first.
        drawn = asyncio.Event()
        self.call_after_refresh(drawn.set)
        with suppress(TimeoutError):  # a dialog that closes takes its callbacks with it
            await asyncio.wait_for(drawn.wait(), 0.5)
        if earlier:
            earlier.controls.stop()
            await asyncio.wait([asyncio.wrap_future(earlier.done)])
        self.feeds.append(feed)
        try:
            # SciPy, for the statistics that a large terminal shows.
            libraries = ["mwm.core.compare.comparison"] * (self.size.width >= ROOMY_WIDTH)
            await asyncio.wrap_future(feed.launch(libraries))
        except UserError as error:
            if essential or feed.frame:
                self.failure = error
                self.exit()
            else:
                self.feed = None
                self.action_pick(str(error))

    def _tell(self, text: str, refusal: bool) -> None:
        if refusal:
            self.gammas = {}
        self.notify(text, severity="error" if refusal else "information", markup=False)

    def on_monitor_fed(self) -> None:
        feed, before = self.feed, self.frame
        if feed is None or self.launch is None:
            return
        if (frame := feed.frame) is None:
            self._show_waiting(self.launch.title, feed.stage)
            return
        self.frame = frame
        self.gammas = {i: gamma for i, gamma in self.gammas.items() if frame.arms[i].gamma != gamma}
        feed.frame_seconds = max(FRAME_SECONDS, DRAWING_SHARE * self.board.cost)
        if before is None:
            self._open_view(frame)
        elif isinstance(feed, LiveFeed) and len(frame.arms) > len(before.arms):
            self.action_arm(len(frame.arms) - 1 - self.view.arm)  # the next key is for the fork
        if frame.ending and not (before and before.ending):
            more = "" if frame.ending.endswith("solved") else " c continues."
            self.notify(f"Finished: {frame.ending}.{more} e exports.", timeout=4)
        self.redraw()

    def _open_view(self, frame: Frame) -> None:
        wanted, names = frame.setup.settings.monitor, [arm.name for arm in frame.arms]
        self.view = View(
            log_axis=wanted.log_axis,
            # A generation is no fair unit if arms spend different amounts on one.
            x_axis="evaluations"
            if len({arm.spending for arm in frame.arms}) > 1
            else wanted.x_axis,
            statistic=wanted.statistic,
            umda_view=wanted.umda_view,
            braille=self.view.braille,
        )
        self.action_arm(names.index(wanted.arm) if wanted.arm in names else 0)
        self.board.page = OVERVIEW
        self.board.keys = opening(wanted.panes, frame.arms)
        self.waiting.display, self.board.display = False, True
        self.board.arrange_panes()

    def scene(self) -> Scene | None:
        shades = not (self.has_class("few-colours") or self.no_color)
        palette = replace(THEMES[self.theme], shades=shades, coloured=not self.no_color)
        shown = self.board.page, self.board.shown
        if self.frame is None:
            return None
        return Scene(self.frame, self.view, palette, self.observing.insight, *shown)

    def on_monitor_observed(self) -> None:
        if self.observing.failure:
            raise self.observing.failure
        self.board.repaint()

    def redraw(self) -> None:
        self.observing.want(self.follow(before) if (before := self.scene()) else None)
        if scene := self.scene():
            state, pace = scene.frame.state, None
            if isinstance(self.feed, LiveFeed):
                asked = "paused" if self.feed.controls.paused else "running"
                state, pace = state if scene.frame.ending else asked, self.feed.controls.pace
            text = header(scene, state, pace, self.gammas, self.size.width)
            self.heading.update(text, layout=text.plain.count("\n") + 1 != self.heading.size.height)
            self.board.repaint()
            if (offered := [row.in_footer(scene) for row in keys.FOOTER.values()]) != self._offered:
                self._offered = offered
                self.refresh_bindings()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def action_help(self) -> None:
        from mwm.tui.dialogs.help import Help

        self.push_screen(Help(THEMES[self.theme].arms[0], self.scene()))

    def action_restart(self) -> None:
        def answered(yes: bool | None) -> None:
            if yes and self.frame:
                self.start(self.launcher.again(self.frame))

        if self.frame:
            text = f"Start again from generation 1? This experiment stays in {self.frame.path}."
            self.push_screen(Question(text), answered)

    def action_pick(self, problem: str = "") -> None:
        from mwm.core.settings.presets import descriptions, needs_a_table
        from mwm.tui.dialogs.picker import Picker

        def begin(preset: str, given: dict[str, str]) -> None:
            self.start(self.launcher.preset(preset, **given))

        def picked(preset: str | None) -> None:
            if preset and needs_a_table(preset):
                hint = "A CSV, text or spreadsheet file, and the column to predict."
                self.push_screen(
                    Form("Find a formula", hint, {"data": "", "target": ""}, partial(begin, preset))
                )
            elif preset:
                try:
                    begin(preset, {})
                except UserError as error:
                    self.action_pick(str(error))

        if not self.feed:
            self.heading.update(" mwm-tui")
            self.waiting.update("p picks a preset, and q quits.")
        presets = {k: text for k, text in descriptions().items() if not k.startswith("study-")}
        self.push_screen(Picker("Pick a preset", presets, problem, q_quits=True), picked)

    def action_export(self) -> None:
        from mwm.tui.dialogs.export import export_form

        if (scene := self.scene()) and (feed := self.feed):

            def begin(path: Path, write: Callable[[], None]) -> None:
                self.run_worker(self._export(feed, path, write))

            self.push_screen(export_form(scene, begin))

    async def _export(self, feed: Feed, path: Path, write: Callable[[], None]) -> None:
        def work() -> None:
            feed.flush()
            write()

        try:
            await asyncio.to_thread(work)
        except (UserError, OSError) as error:
            self._tell(str(error), True)
        else:
            self._tell(f"Wrote {path}", False)
