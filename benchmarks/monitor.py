"""The monitor in a pseudo-terminal of 140×45: python benchmarks/monitor.py"""

import os
import re
import sys
import time
from pathlib import Path
from statistics import median

import pexpect
import psutil
from common import COMMAND, friedman, heading, machine, measured, row, run, save_table, scratch

from mwm.tui import model_cache
from mwm.tui.feeds.feed import RecordFeed
from mwm.tui.panes.catalogue import DIGITS
from mwm.tui.scene import Scene
from mwm.tui.theme import DARK
from mwm.tui.view import View

EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self):
        yield Static("starting")
Empty().run()
"""
TINY = ["--preset=degree13", "--runs=1", "--set=population=8", "--set=max_length=50", "--seed=1"]


class Terminal:
    def __init__(self, folder, *command):
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.since = time.perf_counter()
        self.child = pexpect.spawn(
            command[0],
            list(map(str, command[1:])),
            cwd=folder,
            env=environment,
            dimensions=(45, 140),
            maxread=1 << 16,
        )
        self.child.delaybeforesend = None
        self.process = psutil.Process(self.child.pid)

    def until(self, text):
        """Seconds from the start, or from the last key, until a text is drawn."""
        self.child.expect_exact(text.encode(), 300)
        return time.perf_counter() - self.since

    def idle(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self.child.expect_exact([b"\0never", pexpect.TIMEOUT], left, searchwindowsize=16)

    def press(self, key, text):
        self.since = time.perf_counter()
        self.child.send(key)
        return self.until(text)

    def close(self):
        """Gives the peak memory in MB."""
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.child.pid}/status").read_text())
        self.child.send("q\x11")
        self.child.expect(pexpect.EOF, 60)
        return int(peak[1]) / 1024


def first_frame(folder, *command, text="starting"):
    times = []
    for _ in range(5):
        terminal = Terminal(folder, *command)
        times.append(terminal.until(text))
        terminal.close()
    return median(times)


def unpaced(folder, name, *options):
    """Both are timed from the first generation to the last, with their recording."""
    terminal = Terminal(folder, COMMAND, *options, "--seed=1", "--set=pace=0")
    started = terminal.until("running")
    watched = terminal.until("finished") - started
    memory = terminal.close()
    headless = run(*options, "--seed=1")["wall"] - run(*options, "--generations=1")["wall"]

    terminal = Terminal(folder, COMMAND, *options, "--seed=1", "--set=pace=0")
    terminal.until("running")
    delays = []
    for _ in range(10):
        for text in ("paused", "running"):
            terminal.idle(0.02 if text == "running" else 0.13)
            delays.append(terminal.press(" ", text))
    terminal.press(" ", "paused")
    terminal.idle(2)
    before = sum(terminal.process.cpu_times()[:2])
    terminal.idle(3)
    resting = (sum(terminal.process.cpu_times()[:2]) - before) / 3
    terminal.close()
    keys = f"{median(delays) * 1e3:.0f} ms, {max(delays) * 1e3:.0f} ms"
    row(
        name,
        f"{headless / watched:.0%}" if "--data" not in options else "",
        keys,
        f"{resting:.1%}",
        f"{memory:.0f} MB",
    )


def paint_times(path):
    """Milliseconds for each pane at 70×20, with nothing cached but the kernels."""
    feed = RecordFeed(print, path)
    feed.on_frame = feed.controls.stop
    feed.serve()
    scene, times = Scene(feed.frame, View(), DARK), []
    for kind in DIGITS:
        pane = object.__new__(kind)
        for _ in range(2):
            model_cache._model.cache_clear()
            started = time.perf_counter()
            pane.picture_of(scene, 70, 20)
        times.append(f"{(time.perf_counter() - started) * 1e3:.1f}")
    return times


def inside(folder):
    """How long a run's population takes to appear, and a key meanwhile."""
    path = Path(folder, "inside.mwm")
    measured("run", "--preset=degree13", "--runs=10", "--out", path, cwd=folder)
    terminal = Terminal(folder, COMMAND, "open", path)
    terminal.until("Improving")
    terminal.idle(1)
    terminal.press("]w", "run 1 · gen 200")
    waits, delays = [terminal.press("]", f"run {n} · gen 200") for n in range(2, 11)], []
    for _ in range(10):
        terminal.child.send("]")
        terminal.idle(0.1)
        delays.append(terminal.press("w", "Is it bloating"))
        terminal.idle(0.1)
        delays.append(terminal.press("W", "Why is this run stuck"))
    terminal.close()
    heading("A population at generation 200: median, worst", "A key meanwhile: median, worst")
    row(
        f"{median(waits):.2f} s, {max(waits):.2f} s",
        f"{median(delays) * 1e3:.0f} ms, {max(delays) * 1e3:.0f} ms",
    )


def main(folder):
    machine()
    run(*TINY, "--generations=1")
    heading("First frame", "Empty Textual app", "Panes appear")
    ours = [COMMAND, "--preset=degree13"]
    times = (
        first_frame(folder, *ours),
        first_frame(folder, sys.executable, "-c", EMPTY_APP),
        first_frame(folder, *ours, text="Improving"),
    )
    row(*(f"{each:.2f} s" for each in times))

    heading("Unpaced", "Of headless speed", "Key: median, worst", "CPU when paused", "Peak memory")
    for preset in ("degree13", "clegg-sextic"):
        unpaced(folder, preset, "--preset", preset)
    save_table(Path(folder, "large.csv"), *friedman(1_000_000, 0))
    unpaced(
        folder,
        "1,000,000 × 10 table",
        "--data",
        Path(folder, "large.csv"),
        "--target=y",
        "--seconds=8",
    )

    inside(folder)
    heading("Generations", "Peak memory of the run", "Record", "`open` until panes appear")
    for generations in (1000, 100_000):
        path = Path(folder, f"{generations}.mwm")
        memory = measured("run", *TINY, "--generations", generations, "--out", path, cwd=folder)[2]
        opened = first_frame(folder, COMMAND, "open", path, text="Improving")
        row(
            f"{generations:,}",
            f"{memory:.0f} MB",
            f"{path.stat().st_size / 1e6:.0f} MB",
            f"{opened:.2f} s",
        )

    heading("Milliseconds to paint", *(pane.key for pane in DIGITS))
    for generations in (1000, 100_000):
        row(f"{generations:,} generations", *paint_times(Path(folder, f"{generations}.mwm")))
    for name, runs in (
        ("degree13", 50),
        ("degree13", 500),
        ("clegg-sextic", 1000),
        ("keijzer-4", 4),
    ):
        path = Path(folder, f"{name}-{runs}.mwm")
        measured(
            "run", "--preset", name, "--runs", runs, "--generations=40", "--out", path, cwd=folder
        )
        row(f"{name}, {runs} runs", *paint_times(path))


if __name__ == "__main__":
    with scratch() as place:
        main(place)
