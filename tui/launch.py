"""A launch is something for the monitor to show: a new experiment, a resumed one, or records.

Making a launch is quick. The slow work, such as reading a table or compiling, waits until its feed
runs on a thread, so that the screen can come up first.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import structs

from mwm.core.driver.controls import Controls
from mwm.core.errors import unknown
from mwm.core.experiment.setup import Setup
from mwm.tui.feeds.feed import Feed, OnRefusal
from mwm.tui.feeds.frame import Frame
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.feeds.recorded import RecordFeed
from mwm.tui.options import Options
from mwm.tui.panes.catalogue import PANES

if TYPE_CHECKING:
    from mwm.core.driver.sessions import Session

# A seed that is drawn for a restart is below this.
SEED_LIMIT = 10**9


class Launch(NamedTuple):
    title: str  # It stands in the header until there is a frame.
    make_feed: Callable[[OnRefusal], Feed]


@dataclass
class Launcher:
    """It makes launches from the command line's options.

    The options hold for the first preset that is launched. Only the threads and the seed also hold
    for later ones, which the user picks in the monitor.
    """

    options: Options

    def preset(self, preset: str | None, data: str = "", target: str = "") -> Launch:
        """Launch a preset. `data` and `target`, if given, take the place of those options."""
        options = self.options
        settings = replace(
            options, preset=preset, data=data or options.data, target=target or options.target
        ).settings()
        _check_panes(settings.monitor.panes)
        self.options = Options(threads=options.threads, seed=options.seed)
        return self.new_experiment(settings.name, lambda: Setup.prepare(settings), options.out)

    def again(self, frame: Frame) -> Launch:
        """Launch a frame's experiment anew, with a new seed unless the user chose one."""
        seed = self.options.seed
        if seed is None:
            seed = secrets.randbelow(SEED_LIMIT)
        setup = frame.setup
        settings = structs.replace(setup.settings, seed=seed)
        # Built-in problems have names. The user's own has the name "", and comes from a formula or
        # else from a table.
        is_from_table = "" in setup.problems and not settings.problem.formula
        if is_from_table:
            # The table's file may be gone, so the rows that were read from it are used again.
            return self.new_experiment(settings.name, lambda: replace(setup, settings=settings))
        return self.new_experiment(settings.name, lambda: Setup.prepare(settings))

    def new_experiment(
        self, title: str, prepare: Callable[[], Setup], out: Path | None = None
    ) -> Launch:
        """Launch the setup that `prepare` returns. Without `out`, its record gets a new name."""

        def open_session(controls: Controls) -> Session:
            from mwm.core.driver import sessions

            return sessions.start(prepare(), out, self.options.threads, controls)

        return Launch(title, lambda on_refusal: LiveFeed(on_refusal, open_session))

    def resumed(self, path: Path, limits: tuple[Any, ...]) -> Launch:
        """Launch the rest of a recorded experiment. `limits` are those of `sessions.Limits`."""

        def open_session(controls: Controls) -> Session:
            from mwm.core.driver import sessions

            plan = sessions.new_plan(path, sessions.Limits(*limits))
            return sessions.resume(path, plan, self.options.threads, controls)

        return Launch(path.name, lambda on_refusal: LiveFeed(on_refusal, open_session))

    def record(self, *paths: Path) -> Launch:
        """Launch a look at one record, or at several side by side."""
        title = ", ".join(path.name for path in paths)
        return Launch(title, lambda on_refusal: RecordFeed(on_refusal, *paths))


def _check_panes(keys: tuple[str, ...]) -> None:
    """Refuse a pane that does not exist. The core, which checks all other settings, knows none."""
    known = [pane.key for pane in PANES]
    for key in keys:
        if key not in known:
            raise unknown("pane", key, known)
