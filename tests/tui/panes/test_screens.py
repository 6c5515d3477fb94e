"""The monitor's panes draw what they should. UPDATE_SCREENS=1 rewrites the stored screens."""

import asyncio
import os
import re
from pathlib import Path

import pytest

from tests.support.monitor import SMALL, monitor
from tests.support.paths import SCREENS
from tests.support.tables import write_table


@pytest.mark.parametrize("size", [(80, 24), (140, 45)], ids=["80x24", "140x45"])
@pytest.mark.parametrize("preset", SMALL)
async def test_screens(preset, size):
    async with monitor(preset, size, generations=45) as screen:
        await screen.shows("finished")
        await screen.settle()
        width, height = size
        path = SCREENS / f"{preset}-{width}x{height}.txt"
        if os.environ.get("UPDATE_SCREENS"):
            path.write_text(screen.text, "utf-8")
        assert screen.text == path.read_text("utf-8")


async def test_listings_scroll_and_any_run_can_be_chosen():
    async with monitor("degree13", generations=30) as screen:
        await screen.shows("finished")
        await screen.press("3", "[")
        await screen.shows(r"soft · run 8")
        await screen.press(*["pageup"] * 27)
        await screen.shows(r" 1 (soft|HARD|dead) ")
        await screen.press("?", *["pagedown"] * 9)
        await screen.shows("9 Formula")


async def test_a_table_in_the_monitor(random):
    x, z = random.uniform(1, 2, (2, 50))
    write_table("t.csv", {"[b]x": x, "z": z, "note": ["[red]"] * 50, "y": x * z + x**3})
    async with monitor(
        "fit", (140, 45), data="t.csv", target="y", runs=2, out=Path("a.mwm")
    ) as screen:
        await screen.shows("finished")
        await screen.shows(r"y = b_x\*\(b_x\*\*2 \+ z\)")
        assert "('[b]x')" in screen.text
        assert "note (constant)" in screen.text
        assert "▶★" in screen.text
        await screen.press(*"[" * 9)
        await screen.shows("(?s)picked.*0 operations")
        await screen.enter("e", "")
        while not Path("a.py").exists():
            await asyncio.sleep(0.02)
    assert re.search(r"\+ \([\d.]+\)\n$", Path("a.py").read_text())


@pytest.mark.parametrize("preset", ["linear-vs-cartesian", "nguyen-9", "moving-target"])
async def test_every_pane_draws_at_any_size(preset):
    async with monitor(preset, generations=1, runs=1, changes=["population=4"]) as screen:
        await screen.shows("finished")
        for width, height in ((200, 60), (60, 20), (24, 8), (9, 3)):
            await screen.pilot.resize_terminal(width, height)
            for keys in ("1", "2x", "3a", "4d", "5b", "6", "7m", "8y", "9c", "0"):
                await screen.press(*keys)
                await screen.painted()
        await screen.pilot.resize_terminal(60, 20)
        await screen.shows("(?s)╭─ [19] .*╭─ [35] ")


async def test_c_in_mid_run_changes_nothing_and_the_marks_are_explained():
    async with monitor("degree13", (140, 45), generations=50, changes=["pace=0.01"]) as screen:
        await screen.shows(r"\(pace 0.01\)")
        await screen.press("space", "c", "u", *"n" * 9)
        await screen.shows("paused +gen 10/50")
        await screen.shows("UMDA guide")
        await screen.press(*">" * 10, "space")
        await screen.shows("(?s)finished +gen 50/50.*40 paper ends")


async def test_every_cartesian_listing_is_in_sight_at_80_by_24():
    async with monitor("clegg-sextic", generations=3, changes=["gamma=0.7"]) as screen:
        await screen.shows("finished")
        await screen.shows(r"output ?:=.*│.*output ?:=")
