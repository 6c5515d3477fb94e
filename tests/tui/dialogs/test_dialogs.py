"""The monitor's dialogs take hasty keys and odd answers."""

import asyncio
from pathlib import Path

import pytest

from mwm.core.record.reader import Record
from tests.support.monitor import monitor


async def test_the_picker_and_restart():
    async with monitor(generations=2, runs=1) as screen:
        await screen.shows("Pick a preset")
        await screen.press("enter")
        await screen.shows("finished +gen 2/2")
        await screen.press("r")
        await screen.shows("Start again")
        await screen.press("escape")
        assert len(screen.app.experiments.feeds) == 1
        await screen.press("r", "y")
        while len(list(Path("mwm-runs").glob("*.mwm"))) < 2:
            await asyncio.sleep(0.02)
        await screen.shows("finished +gen 2/2")
    for path in Path("mwm-runs").iterdir():
        with Record(path) as record:
            assert record.last == 2


@pytest.mark.parametrize("key", ["g", "s", "f", "t", "e", "v", "?", "r"])
@pytest.mark.parametrize("second", ["enter", "escape"])
async def test_a_second_key_to_a_closing_dialog_does_nothing(key, second):
    async with monitor("degree13", generations=2, runs=1) as screen:
        await screen.shows("finished")
        await screen.press(key)
        if key == "t":
            await screen.press("x")
        screen.send("escape" if key == "?" else "enter", second)
        await screen.settle()
        await screen.shows("finished")
        assert len(screen.app.screen_stack) == 1


async def test_odd_names_for_an_export_get_a_message():
    async with monitor("degree13", generations=2, runs=1) as screen:
        await screen.shows("finished")
        told = []
        screen.app.notify = lambda text, **_options: told.append(text)
        for name in ("~log.csv", "x" * 300 + ".csv"):
            await screen.press("e")
            screen.app.screen.inputs["File"].value = name
            await screen.press("enter")
        while len(told) < 2:
            await asyncio.sleep(0.02)
    assert Path("~log.csv").exists() and any("too long" in text for text in told)
