"""The presenter keeps the screen up to date with the newest frame and the user's view.

It holds the state that the controllers in `actions/` share: the feed, its last frame and the view.
Whenever one of these changes, `redraw` makes a scene of them for the header, the panes and the
footer. The board is the widget that holds the panes, and the rerun worker is the thread that works
out the populations that some of them show.

The presenter lives on the app's thread. Other threads reach it by posting one of the messages
below.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from textual.app import App
from textual.message import Message
from textual.widgets import Static

from mwm.tui import keys
from mwm.tui.board import Board
from mwm.tui.feeds.feed import FRAME_SECONDS, Feed, Stage
from mwm.tui.feeds.frame import Frame
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.feeds.rerun_worker import RerunWorker
from mwm.tui.header import header_text
from mwm.tui.inner_runs import rerun_request, runs_to_hold
from mwm.tui.pages import OVERVIEW, overview_panes
from mwm.tui.scene import Scene
from mwm.tui.theme import THEMES, Palette
from mwm.tui.view import View

WAITING_TEXTS: dict[Stage, str] = {
    "starting": "Starting…",
    "compiling kernels": (
        "Compiling kernels for this processor.\nOnly the first start has to, and it takes "
        "10 to 20 seconds."
    ),
}
# Frames are at least this many times as far apart as one takes to draw, which leaves most of a core
# to the engine.
FRAME_INTERVAL_PER_COST = 12
# The notice that an experiment has finished covers a pane, so it stays only this long.
FINISHED_NOTICE_SECONDS = 4
# The app has this CSS class on a terminal with fewer than 256 colours.
FEW_COLOURS = "few-colours"


class FrameMade(Message):
    """The feed has a new frame, or has reached a new stage of starting."""


class RerunsAdvanced(Message):
    """The rerun worker has new results or a new status."""


class Presenter:
    """It owns the widgets above the footer, and all that they show."""

    def __init__(self, app: App[None]) -> None:
        self.feed: Feed | None = None
        self.frame: Frame | None = None
        self.view = View()
        # A generation can take longer than a key should. So the header shows the γ that the user
        # asked for, by the arm's index, until a frame confirms it.
        self.asked_gammas: dict[int, float] = {}

        self.header = Static(id="header", markup=False)
        self.waiting = Static(id="waiting", markup=False)  # It stands in for the board at first.
        self.board = Board(self.scene)
        self.rerun_worker = RerunWorker(lambda: app.post_message(RerunsAdvanced()))

        self._app = app
        self._title = ""
        self._footer_entries: list[str] | None = None

    def scene(self) -> Scene | None:
        """Return what there is to show now, or None before the first frame."""
        if self.frame is None:
            return None
        return Scene(
            frame=self.frame,
            view=self.view,
            palette=self._palette(),
            reruns=self.rerun_worker.reruns,
            page=self.board.page,
            panes=self.board.shown,
        )

    def _palette(self) -> Palette:
        app = self._app
        has_shades = not (app.has_class(FEW_COLOURS) or app.no_color)
        return replace(THEMES[app.theme], shades=has_shades, coloured=not app.no_color)

    def change_view(self, **changes: Any) -> None:
        """Set some fields of the view, and redraw."""
        self.view = replace(self.view, **changes)
        self.redraw()

    def select_arm(self, index: int) -> None:
        self.ask_feed(lambda feed: feed.select_arm(index))
        self.change_view(arm=index, member=None, ancestor=None, line=None)

    def ask_feed(self, request: Callable[[Feed], object]) -> None:
        """Have the feed, if there is one, carry out a request on its own thread."""
        if feed := self.feed:
            feed.ask(lambda: request(feed))

    def show_refusal(self, reason: str) -> None:
        """Tell the user why a request was refused. Any thread may call this."""
        self.asked_gammas = {}  # The refused request may have been one of these.
        self._app.notify(reason, severity="error", markup=False)

    def show_no_experiment(self) -> None:
        self.header.update(" mwm-tui")
        self.waiting.update("p picks a preset, and q quits.")

    def switch_to(self, feed: Feed, title: str) -> None:
        """Show this feed from now on. The title stands in the header until its first frame."""
        self.feed = feed
        self.frame = None
        self.asked_gammas = {}
        self._title = title
        feed.on_frame = lambda: self._app.post_message(FrameMade())
        self._show_waiting(feed.stage)

    def _show_waiting(self, stage: Stage) -> None:
        self.header.update(f" {self._title} · {stage}")
        self.waiting.update(WAITING_TEXTS[stage])
        self.waiting.display = True
        self.board.display = False

    def take_frame(self) -> None:
        """Show the feed's newest frame. Older ones that were never shown are skipped."""
        feed = self.feed
        if feed is None:
            return
        frame = feed.frame
        if frame is None:
            self._show_waiting(feed.stage)
            return
        previous = self.frame
        self.frame = frame
        self.asked_gammas = {
            index: gamma
            for index, gamma in self.asked_gammas.items()
            if frame.arms[index].gamma != gamma
        }
        feed.frame_seconds = max(FRAME_SECONDS, FRAME_INTERVAL_PER_COST * self.board.frame_cost)

        if previous is None:
            self._open_overview(frame)
        elif isinstance(feed, LiveFeed) and len(frame.arms) > len(previous.arms):
            self.select_arm(len(frame.arms) - 1)  # It is a new fork, which the next key is for.
        had_finished = previous is not None and previous.ending
        if frame.ending and not had_finished:
            self._announce_ending(frame.ending)
        self.redraw()

    def _open_overview(self, frame: Frame) -> None:
        """Set the screen up for a new experiment, as its preset asks."""
        wanted = frame.setup.settings.monitor
        # Generations are no fair x axis if the arms spend different numbers of evaluations on each.
        spending_differs = len({arm.spending for arm in frame.arms}) > 1
        self.view = View(
            log_axis=wanted.log_axis,
            x_axis="evaluations" if spending_differs else wanted.x_axis,
            statistic=wanted.statistic,
            umda_view=wanted.umda_view,
            braille=self.view.braille,
        )
        names = [arm.name for arm in frame.arms]
        self.select_arm(names.index(wanted.arm) if wanted.arm in names else 0)
        self.board.page = OVERVIEW
        self.board.overview_panes = overview_panes(wanted.panes, frame.arms)
        self.waiting.display = False
        self.board.display = True
        self.board.arrange_panes()

    def _announce_ending(self, ending: str) -> None:
        next_keys = "e exports." if ending.endswith("solved") else "c continues. e exports."
        self._app.notify(f"Finished: {ending}. {next_keys}", timeout=FINISHED_NOTICE_SECONDS)

    def take_reruns(self) -> None:
        """Show the rerun worker's newest results."""
        if self.rerun_worker.failure:
            raise self.rerun_worker.failure
        self.board.repaint()

    def redraw(self) -> None:
        """Bring the layout, the header, the panes and the footer up to date."""
        scene = self.scene()
        if scene is None:
            self.rerun_worker.ask_for(None)
            return
        self.board.arrange_for(scene.arm.settings)
        panes = self.board.shown_panes()
        self.view = replace(self.view, held_runs=runs_to_hold(scene, panes))
        scene = replace(scene, view=self.view, panes=self.board.shown)
        self.rerun_worker.ask_for(rerun_request(scene, panes))
        self._redraw_header(scene)
        self.board.repaint()
        self._redraw_footer(scene)

    def _redraw_header(self, scene: Scene) -> None:
        state = scene.frame.state
        pace = None
        if isinstance(self.feed, LiveFeed):
            # The controls know of a pause before the frames do.
            controls = self.feed.controls
            pace = controls.pace
            if not scene.frame.ending:
                state = "paused" if controls.paused else "running"
        text = header_text(scene, state, pace, self.asked_gammas, self._app.size.width)
        height = text.plain.count("\n") + 1
        # Laying the screen out is slow, and is needed only if the header's height changes.
        self.header.update(text, layout=height != self.header.size.height)

    def _redraw_footer(self, scene: Scene) -> None:
        entries = [label for label, row in keys.FOOTER.items() if row.is_in_footer(scene)]
        if entries != self._footer_entries:
            self._footer_entries = entries
            self._app.refresh_bindings()
