"""Measure the monitor in a pseudo-terminal of 140×45: python benchmarks/monitor.py

It prints tables of how soon the screen comes up, how quickly keys are answered, what watching costs
an experiment, and how long each pane takes to paint.
"""

import os
import re
import sys
import time
from pathlib import Path
from statistics import median

import pexpect
import psutil
from common import COMMAND, friedman, heading, machine, measured, row, run, save_table, scratch

from mwm.tui.feeds.recorded import RecordFeed
from mwm.tui.model_cache import forget_models
from mwm.tui.panes.catalogue import DIGITS
from mwm.tui.scene import Scene
from mwm.tui.theme import DARK
from mwm.tui.view import View

# No Textual app can come up sooner than this one.
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("starting")
Empty().run()
"""
# This experiment is small enough to run for 100,000 generations.
TINY = ["--preset=degree13", "--runs=1", "--set=population=8", "--set=max_length=50", "--seed=1"]
# This is a pane's heading, so the panes are up once it has been drawn.
PANES_ARE_UP = "Improving"
STARTS = 5
KEY_ROUNDS = 10
RESTING_SECONDS = 3
PANE_WIDTH = 70
PANE_HEIGHT = 20


class Terminal:
    """A command in a pseudo-terminal, with a stopwatch that its start and each key reset."""

    def __init__(self, folder, command, *arguments):
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.since = time.perf_counter()
        self.child = pexpect.spawn(
            command,
            [str(argument) for argument in arguments],
            cwd=folder,
            env=environment,
            dimensions=(45, 140),
            maxread=1 << 16,
        )
        self.child.delaybeforesend = None
        self.process = psutil.Process(self.child.pid)

    def seconds_until(self, text):
        """Wait until a text is drawn, and read the stopwatch."""
        self.child.expect_exact(text.encode(), timeout=300)
        return time.perf_counter() - self.since

    def press(self, keys, text):
        """Send keys, and return the seconds until a text is drawn."""
        self.since = time.perf_counter()
        self.child.send(keys)
        return self.seconds_until(text)

    def idle(self, seconds):
        """Let time pass, and keep reading so that the command never waits to write."""
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            remaining = max(end - time.perf_counter(), 0)
            self.child.expect_exact([b"\0never", pexpect.TIMEOUT], remaining, searchwindowsize=16)

    def processor_seconds(self):
        times = self.process.cpu_times()
        return times.user + times.system

    def peak_megabytes(self):
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        kilobytes = re.search(r"VmHWM:\s*(\d+)", status).group(1)
        return int(kilobytes) / 1024

    def close(self):
        self.child.send("q\x11")  # q ends the monitor, and Ctrl-Q the empty app.
        self.child.expect(pexpect.EOF, timeout=60)


def seconds_to_draw(text, folder, *command):
    """Return the median time from a command's start until it draws a text."""
    times = []
    for _ in range(STARTS):
        terminal = Terminal(folder, *command)
        times.append(terminal.seconds_until(text))
        terminal.close()
    return median(times)


def median_and_worst(delays):
    return f"{median(delays) * 1e3:.0f} ms, {max(delays) * 1e3:.0f} ms"


def report_start(folder):
    heading("First frame", "Empty Textual app", "Panes appear")
    monitor = [COMMAND, "--preset=degree13"]
    times = (
        seconds_to_draw("starting", folder, *monitor),
        seconds_to_draw("starting", folder, sys.executable, "-c", EMPTY_APP),
        seconds_to_draw(PANES_ARE_UP, folder, *monitor),
    )
    row(*(f"{seconds:.2f} s" for seconds in times))


def report_unpaced(folder):
    heading("Unpaced", "Of headless speed", "Key: median, worst", "CPU when paused", "Peak memory")
    for preset in ("degree13", "clegg-sextic"):
        report_one_unpaced(folder, preset, "--preset", preset)
    table = Path(folder, "large.csv")
    save_table(table, *friedman(1_000_000, seed=0))
    report_one_unpaced(folder, "1,000,000 × 10 table", "--data", table, "--target=y", "--seconds=8")


def report_one_unpaced(folder, name, *options):
    command = [COMMAND, *options, "--seed=1", "--set=pace=0"]

    # Both ways are timed from the first generation to the last, with their recording.
    terminal = Terminal(folder, *command)
    started = terminal.seconds_until("running")
    watched = terminal.seconds_until("finished") - started
    memory = terminal.peak_megabytes()
    terminal.close()
    speed = ""  # A fit of a table ends at a time limit, so its duration says nothing.
    if "--data" not in options:
        headless = run(*options, "--seed=1")["wall"] - run(*options, "--generations=1")["wall"]
        speed = f"{headless / watched:.0%}"

    terminal = Terminal(folder, *command)
    terminal.seconds_until("running")
    delays = pause_key_delays(terminal)
    resting = load_when_paused(terminal)
    terminal.close()
    row(name, speed, median_and_worst(delays), f"{resting:.1%}", f"{memory:.0f} MB")


def pause_key_delays(terminal):
    """Pause and resume again and again, and return how long each key took to show."""
    delays = []
    for _ in range(KEY_ROUNDS):
        terminal.idle(0.13)
        delays.append(terminal.press(" ", "paused"))
        terminal.idle(0.02)
        delays.append(terminal.press(" ", "running"))
    return delays


def load_when_paused(terminal):
    """Pause, let the last work finish, and return the share of a core that is still used."""
    terminal.press(" ", "paused")
    terminal.idle(2)
    before = terminal.processor_seconds()
    terminal.idle(RESTING_SECONDS)
    return (terminal.processor_seconds() - before) / RESTING_SECONDS


def report_populations(folder):
    """Measure how long a run's population takes to appear, and a key that is pressed meanwhile."""
    path = Path(folder, "inside.mwm")
    runs = 10
    measured("run", "--preset=degree13", f"--runs={runs}", "--out", path, cwd=folder)
    terminal = Terminal(folder, COMMAND, "open", path)
    terminal.seconds_until(PANES_ARE_UP)
    terminal.idle(1)
    terminal.press("]w", "run 1 · gen 200")
    waits = [terminal.press("]", f"run {number} · gen 200") for number in range(2, runs + 1)]
    delays = []
    for _ in range(KEY_ROUNDS):
        terminal.child.send("]")
        terminal.idle(0.1)
        delays.append(terminal.press("w", "Is it bloating"))
        terminal.idle(0.1)
        delays.append(terminal.press("W", "Why is this run stuck"))
    terminal.close()
    heading("A population at generation 200: median, worst", "A key meanwhile: median, worst")
    row(f"{median(waits):.2f} s, {max(waits):.2f} s", median_and_worst(delays))


def report_long_records(folder):
    """Measure a short and a very long experiment, and return their records by name."""
    heading("Generations", "Peak memory of the run", "Record", "`open` until panes appear")
    records = {}
    for generations in (1000, 100_000):
        path = Path(folder, f"{generations}.mwm")
        records[f"{generations:,} generations"] = path
        _output, _seconds, memory = measured(
            "run", *TINY, "--generations", generations, "--out", path, cwd=folder
        )
        size = path.stat().st_size / 1e6
        opening = seconds_to_draw(PANES_ARE_UP, folder, COMMAND, "open", path)
        row(f"{generations:,}", f"{memory:.0f} MB", f"{size:.0f} MB", f"{opening:.2f} s")
    return records


def report_painting(folder, long_records):
    heading("Milliseconds to paint", *(pane.key for pane in DIGITS))
    for name, path in long_records.items():
        row(name, *paint_times(path))
    studies = (("degree13", 50), ("degree13", 500), ("clegg-sextic", 1000), ("keijzer-4", 4))
    for preset, runs in studies:
        path = Path(folder, f"{preset}-{runs}.mwm")
        options = ["--preset", preset, "--runs", runs, "--generations=40"]
        measured("run", *options, "--out", path, cwd=folder)
        row(f"{preset}, {runs} runs", *paint_times(path))


def paint_times(path):
    """Return the milliseconds that each pane takes, with nothing cached but the kernels."""
    feed = RecordFeed(print, path)
    feed.on_frame = feed.controls.stop
    feed.serve()
    scene = Scene(feed.frame, View(), DARK)
    times = []
    for kind in DIGITS:
        pane = object.__new__(kind)  # Painting needs no widget, and so no app.
        pane.picture_of(scene, PANE_WIDTH, PANE_HEIGHT)  # The first call loads the libraries.
        forget_models()
        started = time.perf_counter()
        pane.picture_of(scene, PANE_WIDTH, PANE_HEIGHT)
        times.append(f"{(time.perf_counter() - started) * 1e3:.1f}")
    return times


def main(folder):
    machine()
    run(*TINY, "--generations=1")  # This compiles the kernels, so that no measurement waits.
    report_start(folder)
    report_unpaced(folder)
    report_populations(folder)
    long_records = report_long_records(folder)
    report_painting(folder, long_records)


if __name__ == "__main__":
    with scratch() as scratch_folder:
        main(scratch_folder)
