"""What the monitor can be asked to show: a new experiment, a resumed one, or a record."""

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
from mwm.tui.cli.options import Options
from mwm.tui.feeds.feed import Feed, Frame, RecordFeed
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.panes.catalogue import PANES

if TYPE_CHECKING:
    from mwm.core.driver.sessions import Session


class Launch(NamedTuple):
    title: str
    feed: Callable[[Callable[[str, bool], None]], Feed]


@dataclass
class Launcher:
    """The command line's options hold for the first experiment, and `threads` for all."""

    options: Options

    def _live(self, title: str, setup: Callable[[], Setup], out: Path | None = None) -> Launch:
        def open_session(controls: Controls) -> Session:
            from mwm.core.driver import sessions

            return sessions.start(setup(), out, self.options.threads, controls)

        return Launch(title, lambda tell: LiveFeed(tell, open_session))

    def preset(self, preset: str | None, data: str = "", target: str = "") -> Launch:
        given = self.options
        chosen = replace(
            given, preset=preset, data=data or given.data, target=target or given.target
        )
        settings = chosen.settings()
        for key in settings.monitor.panes:
            if key not in (known := [pane.key for pane in PANES]):
                raise unknown("pane", key, known)
        self.options = Options(threads=given.threads, seed=given.seed)
        return self._live(settings.name, lambda: Setup.prepare(settings), given.out)

    def again(self, frame: Frame) -> Launch:
        """A new record of the same experiment, with a new seed unless the user chose one."""
        setup, seed = frame.setup, self.options.seed
        settings = structs.replace(
            setup.settings, seed=secrets.randbelow(10**9) if seed is None else seed
        )
        if "" in setup.problems and not settings.problem.formula:  # its table may be gone
            return self._live(settings.name, lambda: replace(setup, settings=settings))
        return self._live(settings.name, lambda: Setup.prepare(settings))

    def resumed(self, path: Path, limits: tuple[Any, ...]) -> Launch:
        def open_session(controls: Controls) -> Session:
            from mwm.core.driver import sessions

            plan = sessions.new_plan(path, sessions.Limits(*limits))
            return sessions.resume(path, plan, self.options.threads, controls)

        return Launch(path.name, lambda tell: LiveFeed(tell, open_session))

    def record(self, *paths: Path) -> Launch:
        return Launch(", ".join(path.name for path in paths), lambda tell: RecordFeed(tell, *paths))
