"""The board is the widget that holds every pane. It lays out those that are shown, and paints them.

To paint is to turn a scene into a picture, which is a pane's lines of text. That happens on another
thread, so that a slow pane never holds up a key.
"""

import asyncio
import gc
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from mwm.core.search.settings import ArmSettings
from mwm.tui import pages
from mwm.tui.panes.catalogue import DIGITS, PANES
from mwm.tui.panes.pane import Pane, Picture, wrapped
from mwm.tui.scene import Scene
from mwm.tui.theme import Palette
from mwm.tui.view import View

# A pane that is narrower than this many columns is not painted.
LEAST_PANE_WIDTH = 9
# The cost of a frame is a moving average, in which the newest frame has this weight.
NEWEST_COST_WEIGHT = 0.3
# No frame counts as more seconds than this, so that one slow frame does not hold back the next.
MOST_COUNTED_COST = 0.1
# When the layout changes, this pane gets the focus if it is there, since its listings scroll.
PREFERRED_FOCUS = "programs"


@cache  # Only the first call does anything.
def _freeze_heap() -> None:
    """Keep the garbage collector from walking the libraries' objects, which would stall keys."""
    gc.freeze()


class _Look(NamedTuple):
    """All that a picture depends on and that the user can change."""

    view: View
    palette: Palette
    size: Size


class _Painting(NamedTuple):
    """When a pane was last painted, and how."""

    moment: float
    look: _Look


class _Painter:
    """It paints panes off the app's thread, and skips costly ones that were painted just now."""

    def __init__(self) -> None:
        self.has_painted = False
        self.seconds = 0.0  # the processor time of the last call of `paint`
        self._last: dict[Pane, _Painting] = {}

    def paint(self, scene: Scene, sizes: dict[Pane, Size]) -> dict[Pane, Picture]:
        started = time.thread_time()
        now = time.monotonic()
        pictures = {}
        for pane, size in sizes.items():
            look = _Look(scene.view, scene.palette, size)
            if scene.frame.state == "running" and self._is_fresh(pane, look, now):
                continue
            pictures[pane] = _picture(pane, scene, size)
            self._last[pane] = _Painting(now, look)
            self.has_painted = True
        self.seconds = time.thread_time() - started
        return pictures

    def _is_fresh(self, pane: Pane, look: _Look, now: float) -> bool:
        """Tell whether the pane was painted with the same look within its `repaint_seconds`."""
        last = self._last.get(pane)
        return last is not None and now <= last.moment + pane.repaint_seconds and last.look == look


def _picture(pane: Pane, scene: Scene, size: Size) -> Picture:
    """Paint one pane. Bad values mean damage in an opened file, but a bug in a live experiment."""
    try:
        return pane.picture_of(scene, size.width, size.height)
    except (LookupError, ValueError):
        if scene.frame.state not in ("record", "following"):
            raise
        lines = wrapped("The record is damaged here.", size.width, scene.palette.warning)
        return Picture(pane.heading, lines)


class Board(Container):
    """The board calls `current_scene` whenever it is ready to paint.

    Panes are named by their `key`, such as "fitness", which is not a key of the keyboard.
    """

    def __init__(self, current_scene: Callable[[], Scene | None]) -> None:
        super().__init__()
        self.panes = {kind.key: kind(DIGITS.get(kind)) for kind in PANES}

        # These decide the layout, together with the board's size.
        self.page = pages.OVERVIEW
        self.overview_panes: Sequence[str] = ()
        self.maximised: str | None = None
        self._selected_arm: ArmSettings | None = None

        self.shown: tuple[str, ...] = ()  # the panes of the present layout
        # A frame has lately cost this many seconds of processor time, on both threads together.
        self.frame_cost = 0.0
        self.up_to_date = asyncio.Event()  # It is set while the panes show the newest scene.

        self._current_scene = current_scene
        self._painter = _Painter()
        self._needs_painting = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield from self.panes.values()

    def on_mount(self) -> None:
        self.run_worker(self._keep_painting())

    def on_resize(self, event: events.Resize) -> None:
        self.arrange_panes()

    def on_pane_resized(self) -> None:
        self.repaint()

    def shown_panes(self) -> list[Pane]:
        return [self.panes[key] for key in self.shown]

    def maximise(self, key: str | None) -> None:
        """Give one pane the whole board, or with None show the page again."""
        self.maximised = key
        self.arrange_panes()

    def arrange_for(self, selected_arm: ArmSettings) -> None:
        """Lay the panes out again, if the page or the selected arm now calls for other ones."""
        self._selected_arm = selected_arm
        if tuple(self._wanted_layout()) != self.shown:
            self.arrange_panes()

    def arrange_panes(self) -> None:
        """Show and place the panes of the wanted layout, and hide all others."""
        layout = self._wanted_layout()
        staying = [self.panes[key] for key in layout if self.panes[key].display]
        for key, pane in self.panes.items():
            pane.display = key in layout
        for key, box in layout.items():
            self._place(self.panes[key], box)
        self.shown = tuple(layout)
        if layout and not any(pane.has_focus for pane in staying):
            key = PREFERRED_FOCUS if PREFERRED_FOCUS in layout else self.shown[0]
            # Unlike `pane.focus`, this acts at once, and the next key may be for that pane.
            self.screen.set_focus(self.panes[key])
        self.repaint()

    def _wanted_layout(self) -> pages.Layout:
        if self.maximised:
            return {self.maximised: pages.Box()}
        if self.page == pages.OVERVIEW or self._selected_arm is None:
            return pages.overview_layout(self.overview_panes, self.size)
        return pages.page_layout(self.page, self._selected_arm, self.size)

    def _place(self, pane: Pane, box: pages.Box) -> None:
        left = int(self.size.width * box.left)
        right = int(self.size.width * box.right)
        top = round(self.size.height * box.top)
        bottom = round(self.size.height * box.bottom)
        pane.styles.offset = (left, top)
        pane.styles.width = right - left
        pane.styles.height = bottom - top

    def repaint(self) -> None:
        """Have the panes painted soon. Several calls meanwhile lead to one painting."""
        self.up_to_date.clear()
        self._needs_painting.set()

    async def _keep_painting(self) -> None:
        """Paint whenever asked. Only the newest scene is painted, so the screen cannot lag."""
        counted_until = time.thread_time()
        while True:
            await self._needs_painting.wait()
            self._needs_painting.clear()
            if scene := self._current_scene():
                await self._paint(scene)
                # All that the app's thread has done since the last frame counts as drawing.
                now = time.thread_time()
                self._count_cost(self._painter.seconds + now - counted_until)
                counted_until = now
            if not self._needs_painting.is_set():
                self.up_to_date.set()

    async def _paint(self, scene: Scene) -> None:
        pictures = await asyncio.to_thread(self._painter.paint, scene, self._picture_sizes())
        if self._painter.has_painted:  # The libraries are loaded by now.
            _freeze_heap()
        for pane, picture in pictures.items():
            pane.present(picture)

    def _picture_sizes(self) -> dict[Pane, Size]:
        """Return the room for the picture of each pane that is shown, and is large enough."""
        sizes = {}
        for pane in self.panes.values():
            if not pane.display:
                continue
            width, height = pane.size
            if width >= LEAST_PANE_WIDTH and height > 0:
                scroll_bar = 1 if pane.scrolls else 0
                sizes[pane] = Size(width - scroll_bar, height)
        return sizes

    def _count_cost(self, seconds: float) -> None:
        counted = min(seconds, MOST_COUNTED_COST)
        self.frame_cost += NEWEST_COST_WEIGHT * (counted - self.frame_cost)
