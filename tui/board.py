"""Lays the panes out for the terminal's size, and keeps them painted."""

import asyncio
import gc
import time
from collections.abc import Callable, Sequence

from textual import events
from textual.app import ComposeResult
from textual.containers import Container

from mwm.core.search.settings import ArmSettings
from mwm.tui import pages
from mwm.tui.panes.catalogue import DIGITS, PANES
from mwm.tui.panes.pane import Pane, Picture, wrapped
from mwm.tui.scene import Scene


class Board(Container):
    def __init__(self, scene: Callable[[], Scene | None]) -> None:
        super().__init__()
        self.scene = scene
        self.panes = {kind.key: kind(DIGITS.get(kind)) for kind in PANES}
        self.keys: Sequence[str] = ()
        self.maximised: str | None = None
        self.page, self.shown = pages.OVERVIEW, tuple[str, ...]()
        self.arm: ArmSettings | None = None  # the selected one, which a page's layout may depend on
        # The processor time that a frame has lately cost this thread and the painter.
        self.cost = 0.0
        self._stale = asyncio.Event()
        self.settled = asyncio.Event()
        self._painted: dict[Pane, tuple[float, object]] = {}

    def compose(self) -> ComposeResult:
        yield from self.panes.values()

    def on_mount(self) -> None:
        self.run_worker(self._keep_painting())

    def on_resize(self, event: events.Resize) -> None:
        self.arrange_panes()

    def on_pane_resized(self) -> None:
        self.repaint()

    def maximise(self, key: str | None) -> None:
        self.maximised = key
        self.arrange_panes()

    def arrange_panes(self) -> None:
        (width, height), layout = self.size, self.plan()
        before = {key for key, pane in self.panes.items() if pane.display}
        for key, pane in self.panes.items():
            pane.display = key in layout
        for key, (left, top, right, bottom) in layout.items():
            x, y, styles = int(width * left), round(height * top), self.panes[key].styles
            styles.offset = x, y
            styles.width, styles.height = int(width * right) - x, round(height * bottom) - y
        if layout and not any(self.panes[key].has_focus for key in layout if key in before):
            # At once, since the next key may be for it.
            self.screen.set_focus(
                self.panes["programs" if "programs" in layout else next(iter(layout))]
            )
        self.shown = tuple(layout)
        self.repaint()

    def plan(self) -> pages.Layout:
        if self.maximised:
            return {self.maximised: (0, 0, 1, 1)}
        if self.page == pages.OVERVIEW or self.arm is None:
            return pages.overview(self.keys, *self.size)
        return pages.layout_of(self.page, self.arm, *self.size)

    def repaint(self) -> None:
        self.settled.clear()
        self._stale.set()

    def _paint(
        self, scene: Scene, sizes: dict[Pane, tuple[int, int]]
    ) -> tuple[dict[Pane, Picture], float]:
        pictures, now, started = {}, time.monotonic(), time.thread_time()
        for pane, size in sizes.items():
            when, looks = self._painted.get(pane, (0.0, None))
            same = (scene.view, scene.palette, size)
            if scene.frame.state != "running" or now > when + pane.period or looks != same:
                try:
                    pictures[pane] = pane.picture_of(scene, *size)
                except (LookupError, ValueError):
                    if scene.frame.state not in ("record", "following"):
                        raise
                    damage = wrapped("The record is damaged here.", size[0], scene.palette.warning)
                    pictures[pane] = Picture(pane.heading, damage)
                self._painted[pane] = now, same
        return pictures, time.thread_time() - started

    async def _keep_painting(self) -> None:
        """Only the newest scene is ever painted, so the screen cannot fall behind."""
        clock = time.thread_time()
        while True:
            await self._stale.wait()
            self._stale.clear()
            sizes = {
                pane: (pane.size.width - pane.scrolls, pane.size.height)
                for pane in self.panes.values()
                if pane.display and pane.size.width > 8 and pane.size.height
            }
            if scene := self.scene():
                pictures, spent = await asyncio.to_thread(self._paint, scene, sizes)
                if self._painted and not gc.get_freeze_count():
                    # The libraries are in, and a collection that walked them would stall keys.
                    gc.freeze()
                for pane, picture in pictures.items():
                    pane.present(picture)
                spent, clock = spent + time.thread_time() - clock, time.thread_time()
                self.cost += 0.3 * (min(spent, 0.1) - self.cost)
            if not self._stale.is_set():
                self.settled.set()
