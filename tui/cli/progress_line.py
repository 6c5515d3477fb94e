"""Show on standard error how far an experiment is, while it runs without the monitor."""

import sys
import time
from contextlib import suppress
from typing import NamedTuple

from mwm.core.driver.runner import SECONDS_UNIT, Progress
from mwm.core.experiment.snapshot import Snapshot
from mwm.core.search.settings import Trait
from mwm.tui.cli.terminal import say
from mwm.tui.text import compact, duration

BAR_WIDTH = 16
BAR_REFRESH_SECONDS = 0.1
# Plain lines pile up in a log, so they grow rarer. The gap between two of them starts at the
# shortest, and grows by a share of the time that has passed, up to the longest.
SHORTEST_GAP_SECONDS = 2
GAP_GROWTH = 0.1
LONGEST_GAP_SECONDS = 60


class _Start(NamedTuple):
    """This is the first progress that was seen, from which the speed is measured."""

    time: float
    done: float


class _Bar:
    """A bar is redrawn in place on a terminal, and vanishes when it is closed."""

    def __init__(self) -> None:
        import rich.progress  # Rich is slow to load, and only a terminal needs it.
        from rich.console import Console

        self._display = rich.progress.Progress(
            rich.progress.BarColumn(BAR_WIDTH),
            rich.progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
        )
        self._task = self._display.add_task("")

    def draw(self, progress: Progress, text: str) -> None:
        with suppress(OSError):  # The terminal may be gone.
            self._display.start()
            self._display.update(
                self._task,
                description=text,
                completed=progress.done,
                total=progress.total,
                refresh=True,
            )

    def close(self) -> None:
        with suppress(OSError):
            self._display.stop()


class ProgressLine:
    """The progress line is a bar on a terminal, and a plain line now and then anywhere else."""

    def __init__(self) -> None:
        self._bar = _Bar() if sys.stderr.isatty() else None
        self._start: _Start | None = None
        self._next_time = 0.0

    def update(self, progress: Progress) -> None:
        """Show this progress, unless the last was shown too recently."""
        now = time.monotonic()
        if self._start is None:
            self._start = _Start(now, progress.done)
        if now < self._next_time:
            return
        elapsed = now - self._start.time
        text = _describe(progress, elapsed, advanced=progress.done - self._start.done)
        if self._bar:
            self._next_time = now + BAR_REFRESH_SECONDS
            self._bar.draw(progress, text)
        else:
            gap = min(SHORTEST_GAP_SECONDS + GAP_GROWTH * elapsed, LONGEST_GAP_SECONDS)
            self._next_time = now + gap
            say(text)

    def close(self) -> None:
        if self._bar:
            self._bar.close()


def _describe(progress: Progress, elapsed: float, advanced: float) -> str:
    """Describe an experiment that has got `advanced` units further in `elapsed` seconds."""
    counts_seconds = progress.unit == SECONDS_UNIT
    decimals = 1 if counts_seconds else 0
    parts = [f"{progress.done:,.{decimals}f}/{progress.total:,.{decimals}f} {progress.unit}"]
    if progress.snapshot:
        parts.append(f"{compact(progress.snapshot.evaluations)} evaluations")
        parts.append(_describe_least_error(progress.snapshot))
    if advanced and not counts_seconds:
        seconds_left = elapsed * (progress.total - progress.done) / advanced
        parts.append(f"{duration(seconds_left)} left")
    return ", ".join(parts)


def _describe_least_error(snapshot: Snapshot) -> str:
    arm = min(snapshot.arms, key=lambda arm: float(arm.summary["least"]))
    # Runs that share one result have one error, and no best among them.
    label = "best" if arm.has(Trait.INDEPENDENT_RUNS) else "error"
    return f"{label} {arm.summary['least']:.4g}"
