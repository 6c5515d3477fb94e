"""The app, driven by keys. UPDATE_SCREENS=1 rewrites the screens that it is compared with."""

import asyncio
import os
import re
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from conftest import ROOT, write_table

from mwm.core import api
from mwm.core.record.reader import Record
from mwm.tui.app import Monitor
from mwm.tui.cli.options import Options
from mwm.tui.launch import Launcher

SMALL = {"degree13": ("population=200",), "clegg-sextic": (), "gamma-evolved": ("population=100",)}


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.press = app, pilot, pilot.press

    @property
    def text(self):
        strips = self.app.screen._compositor.render_strips()
        # The last column is the scroll bar, whose thumb Textual moves in its own time.
        return "".join(re.sub("[▁-▇]│$", " │", strip.text.rstrip()) + "\n" for strip in strips)

    async def shows(self, pattern):
        for _ in range(3000):
            if (found := re.search(pattern, self.text)) or self.app.failure:
                break
            await asyncio.sleep(0.02)
        assert found, f"{pattern} is not in\n{self.text}{self.app.failure}"
        return found

    async def settle(self):
        for _ in range(3):
            await self.pilot.pause()
            while not (self.app.frame.tests.complete and self.app.observing.insight.complete):
                await asyncio.sleep(0.02)
            await self.app.board.settled.wait()

    async def enter(self, key, text):
        await self.press(key, *text, "enter")


@asynccontextmanager
async def monitor(preset=None, size=(80, 24), launch=None, changes=(), **options):
    changes = (*SMALL.get(preset, ()), "pace=0", *changes)
    launcher = Launcher(Options(changes=changes, **{"seed": 5, "runs": 8} | options))
    first = launch(launcher) if launch else launcher.preset(preset) if preset else None
    app = Monitor(first, launcher)
    try:
        async with app.run_test(size=size, notifications=False) as pilot:
            yield Screen(app, pilot)
    finally:
        for feed in app.feeds:
            feed.controls.stop()
            feed.done.result()


@pytest.mark.parametrize("size", [(80, 24), (140, 45)], ids=["80x24", "140x45"])
@pytest.mark.parametrize("preset", SMALL)
async def test_screens(preset, size):
    async with monitor(preset, size, generations=45) as screen:
        await screen.shows("finished")
        await screen.settle()
        path = ROOT / "tests" / "screens" / f"{preset}-{size[0]}x{size[1]}.txt"
        if os.environ.get("UPDATE_SCREENS"):
            path.write_text(screen.text, "utf-8")
        assert screen.text == path.read_text("utf-8")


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


async def test_steering_is_shown_recorded_and_replayed(mwm):
    async with monitor("degree13", generations=6, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        await screen.press("+", "=", "-")
        await screen.shows("γ 0.75")
        await screen.enter("g", "7")
        await screen.shows("gamma = 7")
        await screen.press("escape", "a", "u", ")")
        await screen.shows("guiding · rate 0.01")
        await screen.enter("f", "0.4")
        await screen.shows(r"● hard-2\* γ 0.4")  # the fork is selected
        await screen.press("s", "down", "down", "down", "down", "down", "5", "enter")
        await screen.press("t", *"R2 := X")
        await screen.shows("errors 25.7958")
        await screen.press("enter", "c")
        await screen.shows("finished +gen 12/12")
        await screen.press("1")
        await screen.shows(r"\n│ +(\d+ +)+seed ")  # on the axis, at generation 6
        await screen.press("7")
        await screen.shows(
            "(?s)soft: γ 0.8.*umda guide.*forked from hard with γ 0.4.*hard-2: tournament 5.*seeded"
        )
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")


async def test_a_record_looks_as_the_live_experiment_did(mwm):
    async def picture(screen):
        await screen.settle()
        return [line[40:] for line in screen.text.splitlines()[1:-1]]

    async with monitor("degree13", generations=20, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        then = await picture(screen)
    async with monitor(launch=lambda launcher: launcher.record(Path("a.mwm"))) as screen:
        await screen.shows("record +gen 20/20")
        await asyncio.to_thread(api.resume, "a.mwm", generations=40)
        await screen.shows("following +gen 40/40")
        assert await picture(screen) != then
        await screen.press(*",,,,,", *["right"] * 5, "+")
        await screen.shows("looking at gen 20/40")
        assert await picture(screen) == then
        await screen.press("z", "z")
        await screen.shows(r"\n│ +15 +▲20 +25│")
        await screen.press("home")
        await screen.shows("gen 1/40")


async def test_listings_scroll_and_any_run_can_be_chosen():
    async with monitor("degree13", generations=30) as screen:
        await screen.shows("finished")
        await screen.press("3", "[")
        await screen.shows(r"soft · run 8")
        await screen.press(*["pageup"] * 27)
        await screen.shows(r" 1 (soft|HARD|dead) ")
        await screen.press("?", *["pagedown"] * 9)
        await screen.shows("9 Formula")


async def test_the_picker_and_restart():
    async with monitor(generations=2, runs=1) as screen:
        await screen.shows("Pick a preset")
        await screen.press("enter")
        await screen.shows("finished +gen 2/2")
        await screen.press("r")
        await screen.shows("Start again")
        await screen.press("escape")
        assert len(screen.app.feeds) == 1
        await screen.press("r", "y")
        while len(list(Path("mwm-runs").glob("*.mwm"))) < 2:
            await asyncio.sleep(0.02)
        await screen.shows("finished +gen 2/2")
    for path in Path("mwm-runs").iterdir():
        with Record(path) as record:
            assert record.last == 2


async def test_a_table_in_the_monitor(random):
    x, z = random.uniform(1, 2, (2, 50))
    write_table("t.csv", {"[b]x": x, "z": z, "note": ["[red]"] * 50, "y": x * z + x**3})
    async with monitor(
        "fit", (140, 45), data="t.csv", target="y", runs=2, out=Path("a.mwm")
    ) as screen:
        await screen.shows("finished")
        await screen.shows(r"y = b_x\*\(b_x\*\*2 \+ z\)")
        assert (
            "('[b]x')" in screen.text and "note (constant)" in screen.text and "▶★" in screen.text
        )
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
                await screen.app.board.settled.wait()
        await screen.pilot.resize_terminal(60, 20)
        await screen.shows("(?s)╭─ [19] .*╭─ [35] ")
