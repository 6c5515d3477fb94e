"""These helpers drive the monitor by keys and read its screen, without a terminal."""

import asyncio
import re
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from mwm.tui.app import Monitor
from mwm.tui.launch import Launcher
from mwm.tui.options import Options

# These changes make each preset small enough for a test.
SMALL = {"degree13": ("population=200",), "clegg-sextic": (), "gamma-evolved": ("population=100",)}
# `shows` looks at the screen this often, and this many times.
POLL_SECONDS = 0.02
MOST_POLLS = 3000


class Screen:
    """A running monitor, as its user has it."""

    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def text(self):
        strips = self.app.screen._compositor.render_strips()
        # The last column is the scroll bar, whose thumb Textual moves in its own time.
        return "".join(re.sub("[▁-▇]│$", " │", strip.text.rstrip()) + "\n" for strip in strips)

    async def shows(self, pattern):
        """Wait until a regular expression is on the screen, and return its match."""
        for _ in range(MOST_POLLS):
            match = re.search(pattern, self.text)
            if match or self.app.experiments.failure:
                break
            await asyncio.sleep(POLL_SECONDS)
        assert match, f"{pattern} is not in\n{self.text}{self.app.experiments.failure}"
        return match

    async def painted(self):
        """Wait until the panes show the newest scene."""
        await self.app.presenter.board.up_to_date.wait()

    async def settle(self):
        """Wait until all work in the background is done and shown."""
        presenter = self.app.presenter
        for _ in range(3):  # Finishing one piece of work can start another.
            await self.pilot.pause()
            while not (
                presenter.frame  # A restarted experiment has none at first.
                and presenter.frame.test_errors.complete
                and presenter.rerun_worker.reruns.complete
            ):
                await asyncio.sleep(POLL_SECONDS)
            await self.painted()

    async def press(self, *keys):
        """Send keys one by one. Textual's own `press` sleeps twice for each, and this only once."""
        for key in keys:
            self.send(key)
            await self.pilot.pause()
            await self.pilot.wait_for_animation()

    async def enter(self, key, text):
        """Open a form with a key, type a text into it, and confirm."""
        await self.press(key, *text, "enter")

    def send(self, *keys):
        """Send keys all at once, as over a slow link. `press` waits for each to be dealt with."""
        for key in keys:
            if len(key) == 1:
                self.app.post_message(events.Key(_character_to_key(key), key))
            else:
                self.app.post_message(events.Key(key, None))


@asynccontextmanager
async def monitor(preset=None, size=(80, 24), launch=None, changes=(), **options):
    """Run the monitor on a preset, or on what `launch` makes of a launcher, or on nothing."""
    changes = (*SMALL.get(preset, ()), "pace=0", *changes)
    options = {"seed": 5, "runs": 8} | options
    launcher = Launcher(Options(changes=changes, **options))
    first_launch = None
    if launch:
        first_launch = launch(launcher)
    elif preset:
        first_launch = launcher.preset(preset)
    app = Monitor(first_launch, launcher)
    try:
        async with app.run_test(size=size, notifications=False) as pilot:
            yield Screen(app, pilot)
    finally:
        for feed in app.experiments.feeds:
            feed.controls.stop()
            feed.done.result()
