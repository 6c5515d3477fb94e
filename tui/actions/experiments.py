"""Start the experiments that the monitor shows, one at a time.

The first comes from the command line. Later ones come from the keys that restart or pick a preset.
Each has a feed and a record of its own, and the one before is stopped and saved first.
"""

import asyncio
from contextlib import suppress
from functools import partial

from textual.app import App

from mwm.core.errors import UserError
from mwm.tui.actions.controller import Controller
from mwm.tui.dialogs.form import Form
from mwm.tui.dialogs.question import Question
from mwm.tui.feeds.feed import Feed
from mwm.tui.launch import Launch, Launcher
from mwm.tui.pages import ROOMY_WIDTH
from mwm.tui.presenter import Presenter

# The engine starts after this long, even without the callback that says that the screen is drawn.
# That callback is lost if it was attached to a dialog that then closes.
DRAWING_PATIENCE_SECONDS = 0.5
# A large terminal opens with the statistics, which need this module and with it SciPy.
STATISTICS_MODULE = "mwm.core.compare.comparison"


class Experiments(Controller):
    """After the app has ended, the command line reads `feeds` and `failure`."""

    def __init__(self, app: App[None], presenter: Presenter, launcher: Launcher) -> None:
        super().__init__(app, presenter)
        self.feeds: list[Feed] = []  # every one whose thread was started
        self.failure: UserError | None = None  # the error that ended the app, if one did
        self._launcher = launcher

    def start(self, launch: Launch, is_essential: bool = False) -> None:
        """Show a new experiment in place of the present one.

        If it cannot start, the list of presets opens and says why. With `is_essential`, as for the
        experiment that the command line asked for, the app ends instead.
        """
        earlier = self.presenter.feed
        feed = launch.make_feed(self.presenter.show_refusal)
        self.presenter.switch_to(feed, launch.title)
        self.app.run_worker(self._run_feed(feed, earlier, is_essential))

    async def _run_feed(self, feed: Feed, earlier: Feed | None, is_essential: bool) -> None:
        """Start a feed's thread, and wait for its end."""
        # The engine's imports hold Python's interpreter lock, so the screen is drawn first.
        await self._wait_until_drawn()
        if earlier:
            earlier.controls.stop()
            await asyncio.wait([asyncio.wrap_future(earlier.done)])
        self.feeds.append(feed)
        libraries = [STATISTICS_MODULE] if self.app.size.width >= ROOMY_WIDTH else []
        try:
            await asyncio.wrap_future(feed.launch(libraries))
        except UserError as error:
            had_started = feed.frame is not None
            if is_essential or had_started:
                self.failure = error
                self.app.exit()
            else:
                self.presenter.feed = None
                self.pick_preset(str(error))

    async def _wait_until_drawn(self) -> None:
        drawn = asyncio.Event()
        self.app.call_after_refresh(drawn.set)
        with suppress(TimeoutError):
            await asyncio.wait_for(drawn.wait(), DRAWING_PATIENCE_SECONDS)

    def restart(self) -> None:
        """Ask whether to run the same experiment again, in a new record."""

        def on_answer(agreed: bool | None) -> None:
            if agreed and self.presenter.frame:
                self.start(self._launcher.again(self.presenter.frame))

        if frame := self.presenter.frame:
            text = f"Start again from generation 1? This experiment stays in {frame.path}."
            self.app.push_screen(Question(text), on_answer)

    def pick_preset(self, complaint: str = "") -> None:
        """Offer the list of presets. `complaint` says why the last choice could not start."""
        from mwm.core.settings.presets import descriptions
        from mwm.tui.dialogs.picker import Picker

        if self.presenter.feed is None:
            self.presenter.show_no_experiment()
        presets = {
            name: description
            for name, description in descriptions().items()
            if not name.startswith("study-")
        }
        picker = Picker("Pick a preset", presets, complaint, q_quits=True)
        self.app.push_screen(picker, self._start_preset)

    def _start_preset(self, preset: str | None) -> None:
        from mwm.core.settings.presets import needs_a_table

        if not preset:
            return
        if needs_a_table(preset):
            hint = "A CSV, text or spreadsheet file, and the column to predict."
            submit = partial(self._start_on_table, preset)
            self.app.push_screen(Form("Find a formula", hint, {"data": "", "target": ""}, submit))
            return
        try:
            self.start(self._launcher.preset(preset))
        except UserError as error:
            self.pick_preset(str(error))

    def _start_on_table(self, preset: str, fields: dict[str, str]) -> None:
        self.start(self._launcher.preset(preset, data=fields["data"], target=fields["target"]))

    def quit(self) -> None:
        """End the app. The command line then stops the feeds, which saves their records."""
        self.app.exit()
