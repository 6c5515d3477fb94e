"""Run the monitor in a terminal, and see that every experiment is saved when it ends."""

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
from mwm.core.search.settings import Trait
from mwm.tui.app import Monitor
from mwm.tui.cli.options import Options
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.launch import Launch, Launcher
from mwm.tui.text import SIGNALS


def _save(app: Monitor) -> None:
    """A feed without a path is still reading or compiling, and has nothing to save."""
    for feed in app.feeds:
        feed.controls.stop()
    wait([feed.done for feed in app.feeds if feed.path])


async def _watch(app: Monitor, received: list[int]) -> None:
    def on_signal(number: int) -> None:
        received.append(number)
        if number == signal.SIGHUP:  # the terminal is gone, and drawing on it could hang
            _save(app)
            os._exit(128 + number)
        if received.count(signal.SIGINT) > 1:  # the user will not wait for a reader's lock
            os._exit(128 + number)
        app.exit()

    with suppress(NotImplementedError):  # Windows
        for number in SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    try:
        await app.run_async()
    finally:
        await asyncio.to_thread(_save, app)


def _print_formula(path: Path) -> None:
    from mwm.core.record.reader import Record
    from mwm.core.report.summary import summary
    from mwm.tui.cli.headless import formula_lines

    with Record(path) as record:
        result = summary(record)
    if "formula" in result:
        click.echo("\n".join([*result["notes"], *formula_lines(result, front=False)]))


def _run(launch: Launch | None, launcher: Launcher) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(
            "The monitor needs a terminal. `mwm-tui run` and `resume --headless` do not."
        )
    # Engine threads need the interpreter for moments between kernels, and must not wait 5 ms each.
    sys.setswitchinterval(0.0005)
    app = Monitor(launch, launcher)
    received: list[int] = []
    asyncio.run(_watch(app, received))
    for feed in app.feeds:
        if feed.path and feed.frame:
            if not feed.done.exception() and feed.frame.arms[0].has(Trait.FRONT):
                _print_formula(feed.path)
            if feed.frame.note and isinstance(feed, LiveFeed):
                click.echo("The fork from the past had not caught up, and is not kept.")
            click.echo(f"Record: {feed.path}")
    if failure := app.failure or next(
        (e for f in app.feeds if f.frame and (e := f.done.exception())), None
    ):
        raise failure
    status = 128 + received[0] if received else app.return_code or 0
    if not all(feed.done.done() for feed in app.feeds):
        os._exit(status)  # the compiler cannot be interrupted, and would crash as Python shuts down
    sys.exit(status)


def start(options: Options) -> None:
    if options.out and os.path.lexists(options.out):
        raise UserError(f"{options.out} exists already. `mwm-tui resume` goes on with a record.")
    launcher = Launcher(options)
    _run(launcher.preset(options.preset) if options.names_an_experiment else None, launcher)


def look(*paths: Path) -> None:
    from mwm.core.record.reader import Record

    for path in paths:
        with Record(path):  # so that a wrong file is refused before the screen opens
            pass
    launcher = Launcher(Options())
    _run(launcher.record(*paths), launcher)


def go_on(path: Path, limits: tuple[Any, ...], threads: int | None) -> None:
    launcher = Launcher(Options(threads=threads))
    _run(launcher.resumed(path, limits), launcher)
