"""Run the monitor in a terminal, and see that every experiment is saved when it ends.

`start`, `look` and `go_on` serve the bare command, `open` and `resume`. None of them returns. Each
prints where the records are once the screen has closed, and then ends the process.

Each experiment or record on the screen has a feed, which works on a thread of its own. A feed's
`done` is a future that is finished once that thread has ended.
"""

import asyncio
import os
import signal
import sys
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from mwm.core.errors import UserError
from mwm.tui.app import Monitor
from mwm.tui.feeds.feed import Feed
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.launch import Launch, Launcher
from mwm.tui.options import Options
from mwm.tui.text import SIGNALS

# Engine threads need the interpreter for moments between kernels. At Python's usual interval
# between threads they would wait 5 ms each time.
THREAD_SWITCH_SECONDS = 0.0005
# By the shells' convention, a process that a signal ends has this status plus the signal's number.
SIGNAL_STATUS = 128


def start(options: Options) -> None:
    """Run the experiment that the options name, or offer the presets if they name none."""
    if options.out and os.path.lexists(options.out):
        raise UserError(f"{options.out} exists already. `mwm-tui resume` goes on with a record.")
    launcher = Launcher(options)
    launch = launcher.preset(options.preset) if options.names_an_experiment else None
    _run_monitor(launch, launcher)


def look(*paths: Path) -> None:
    """Show one record, or several side by side."""
    from mwm.core.record.reader import Record

    for path in paths:
        with Record(path):  # A wrong file is refused here, before the screen opens.
            pass
    launcher = Launcher(Options())
    _run_monitor(launcher.record(*paths), launcher)


def go_on(path: Path, limits: tuple[Any, ...], threads: int | None) -> None:
    """Resume a record's experiment, up to new limits if any are given."""
    launcher = Launcher(Options(threads=threads))
    _run_monitor(launcher.resumed(path, limits), launcher)


def _run_monitor(launch: Launch | None, launcher: Launcher) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(
            "The monitor needs a terminal. `mwm-tui run` and `resume --headless` do not."
        )
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    app = Monitor(launch, launcher)
    signals = asyncio.run(_run_and_save(app))

    feeds = app.experiments.feeds
    for feed in feeds:
        _print_outcome(feed)
    _raise_any_failure(app)

    status = app.return_code or 0
    if signals:
        status = SIGNAL_STATUS + signals[0]
    if not all(feed.done.done() for feed in feeds):
        # The compiler cannot be interrupted, and would crash as Python shuts down.
        os._exit(status)
    sys.exit(status)


async def _run_and_save(app: Monitor) -> list[int]:
    """Run the app until it ends, save its experiments, and return the signals that came."""
    signals: list[int] = []

    def on_signal(number: int) -> None:
        signals.append(number)
        if number == signal.SIGHUP:  # The terminal is gone, and drawing on it could hang.
            _save(app.experiments.feeds)
            os._exit(SIGNAL_STATUS + number)
        if signals.count(signal.SIGINT) > 1:  # The user will not wait for a reader's lock.
            os._exit(SIGNAL_STATUS + number)
        app.exit()

    with suppress(NotImplementedError):  # Windows has no such handlers.
        for number in SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    try:
        await app.run_async()
    finally:
        await asyncio.to_thread(_save, app.experiments.feeds)
    return signals


def _save(feeds: list[Feed]) -> None:
    """Stop the feeds, and wait until they have closed their records."""
    for feed in feeds:
        feed.controls.stop()
    # A feed without a path is still reading or compiling, and has nothing to save.
    wait([feed.done for feed in feeds if feed.path])


def _print_outcome(feed: Feed) -> None:
    """Print a feed's formula if it has one, and its record's name, if it got as far as a frame."""
    frame = feed.frame
    if feed.path is None or frame is None:
        return
    first_arm = frame.snapshot.arms[0]
    if first_arm.front and not feed.done.exception():
        _print_formula(feed.path)
    # A running experiment's frame has a note only while a fork from the past is catching up.
    if isinstance(feed, LiveFeed) and frame.note:
        click.echo("The fork from the past had not caught up, and is not kept.")
    click.echo(f"Record: {feed.path}")


def _print_formula(path: Path) -> None:
    from mwm.core.record.reader import Record
    from mwm.core.report.fit_report import leading_report
    from mwm.tui.cli.fit_text import summary_lines

    with Record(path) as record:
        report = leading_report(record.setup, record.snapshot())
    if report:  # There is none if the arms have different targets.
        notes = report.recommended.model.problem.notes
        click.echo("\n".join([*notes, *summary_lines(report)]))


def _raise_any_failure(app: Monitor) -> None:
    """Raise the error that ended the app, or else one that ended an experiment under way."""
    if app.experiments.failure:
        raise app.experiments.failure
    for feed in app.experiments.feeds:
        if feed.frame is None:
            continue
        if error := feed.done.exception():
            raise error
