"""These helpers drive the monitor by keys and read its screen, without a terminal."""

import asyncio
import re
from contextlib import asynccontextmanager

from mwm.tui.app import Monitor
from mwm.tui.cli.options import Options
from mwm.tui.launch import Launcher

SMALL = {"degree13": ("population=200",), "clegg-sextic": (), "gamma-evolved": ("population=100",)}


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.press = app, pilot, pilot.press

    @property
    def text(self):
        strips = self.app.screen._compositor.render_strips()
        # The last column is the scroll bar, whose thumb Textual moves in its own time.
        return "".join(re.sub("[▁-▇]│$", " │", strip.text.rstrip()) + "\n" for strip in strips)

    async def shows(self, pattern):
        for _ in range(3000):
            if (found := re.search(pattern, self.text)) or self.app.failure:
                break
            await asyncio.sleep(0.02)
        assert found, f"{pattern} is not in\n{self.text}{self.app.failure}"
        return found

    async def settle(self):
        for _ in range(3):
            await self.pilot.pause()
            while not (self.app.frame.tests.complete and self.app.observing.insight.complete):
                await asyncio.sleep(0.02)
            await self.app.board.settled.wait()

    async def enter(self, key, text):
        await self.press(key, *text, "enter")


@asynccontextmanager
async def monitor(preset=None, size=(80, 24), launch=None, changes=(), **options):
    changes = (*SMALL.get(preset, ()), "pace=0", *changes)
    launcher = Launcher(Options(changes=changes, **{"seed": 5, "runs": 8} | options))
    first = launch(launcher) if launch else launcher.preset(preset) if preset else None
    app = Monitor(first, launcher)
    try:
        async with app.run_test(size=size, notifications=False) as pilot:
            yield Screen(app, pilot)
    finally:
        for feed in app.feeds:
            feed.controls.stop()
            feed.done.result()
