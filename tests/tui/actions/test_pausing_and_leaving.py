"""Pausing, looking around and leaving do not change an experiment."""

import asyncio
from pathlib import Path

import pytest

from mwm.core import api
from mwm.core.record.reader import Record
from tests.support.monitor import SMALL, monitor
from tests.support.presets import LINEAR
from tests.support.terminal import Terminal


@pytest.mark.parametrize("preset", ["degree13", "clegg-sextic"])
async def test_pausing_and_looking_around_leave_the_log_as_headless(mwm, preset):
    async with monitor(
        preset, generations=30, changes=["pace=0.01"], out=Path("live.mwm")
    ) as screen:
        await screen.shows("gen 1/")
        await screen.press("space")
        generation = int((await screen.shows(r"paused +gen (\d+)/"))[1])
        await screen.press("n")
        await screen.shows(f"paused +gen {generation + 1}/")
        await screen.press(*"a]y3md3l", *">" * 10, "space")
        await screen.shows("finished +gen 30/30")
        await screen.enter("e", "")
        while not Path("live.csv").exists():
            await asyncio.sleep(0.02)
        await screen.enter("e", "")
        await screen.shows("exists already")
    small = [f"--set={change}" for change in SMALL[preset]]
    headless = mwm.json(
        "run", "--preset", preset, "--runs=8", "--seed=5", "--generations=30", *small
    )
    assert Path("live.csv").read_text() == mwm.log(headless["record"])


def test_leaving_from_the_past_prints_the_recommended_formula():
    terminal = Terminal("--preset=keijzer-4", "--generations=20", "--seed=1", "--out=a.mwm")
    terminal.shows("finished")
    terminal.child.send("\x1b[H")
    terminal.shows("looking at gen 1/")
    terminal.child.send("q")
    assert terminal.finish() == 0
    assert api.Result("a.mwm").best().readable in terminal.raw.rpartition("\x1b[?1049l")[2]


def test_n_while_starting_pauses():
    terminal = Terminal(*LINEAR, "--set=pace=0", "--out=a.mwm")
    terminal.shows("starting|compiling")
    terminal.child.send("n")
    terminal.shows("paused +gen 1/")
    terminal.child.send("q")
    assert terminal.finish() == 0
    with Record("a.mwm") as record:
        assert record.last == 1
