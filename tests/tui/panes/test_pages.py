"""The monitor's pages look inside a run. UPDATE_SCREENS=1 rewrites the stored screens."""

import os
from pathlib import Path

import pytest

from mwm.core import api
from tests.support.monitor import monitor
from tests.support.paths import SCREENS


@pytest.mark.parametrize("preset", ["degree13", "clegg-sextic"])
async def test_the_pages(preset):
    async with monitor(preset, generations=20, runs=3) as screen:
        await screen.shows("finished")
        pages = []
        for _ in range(4):
            await screen.press("w")
            await screen.settle()
            pages.append(screen.text)
    path = SCREENS / f"{preset}-pages.txt"
    if os.environ.get("UPDATE_SCREENS"):
        path.write_text("\n".join(pages), "utf-8")
    assert "\n".join(pages) == path.read_text("utf-8")


async def test_the_pages_show_the_run_and_the_generation_that_are_chosen(mwm):
    async with monitor("degree13", (140, 45), generations=20, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        await screen.press("]", "]", "w", "left", "left", "down", "down")
        await screen.shows("Population · soft · run 2 · gen 18")
        await screen.press("0", "w", "pageup", "down", "down")
        population = api.Result("a.mwm").population("soft", 2, 18)
        await screen.shows(f"{population.behaviours} behaviours among 200")
        third_error = population.table()["error"][2]
        await screen.shows(f"(?s)rank 3 .*error {third_error:.3g} ")
        await screen.press("w", "w")
        await screen.shows(f"step {len(population.ancestry(3))} of")
        await screen.press("w", "k")
        (prediction,) = population.model(3).predict([0.6])
        await screen.shows(rf"(?s)x = 0.6 .*R1 {prediction:.4g} ")
        await screen.press("down")
        await screen.shows("R1 after line 1 ")
        await screen.press("?")
        help_on_panes = await screen.shows("(?s)Stepper.*So far.*Run")
        assert "UMDA" not in help_on_panes.group()
        await screen.press("escape", "0", "w")
        await screen.settle()
        await screen.pilot.click("#population", offset=(80, 4))
        title = await screen.shows(r"Individual · rank (?P<rank>\d{3})")
        assert int(title["rank"]) > 100


async def test_looking_inside_changes_no_history(mwm):
    async with monitor(
        "degree13", generations=40, changes=["pace=20"], out=Path("a.mwm")
    ) as screen:
        await screen.shows("running")
        for _ in range(12):
            await screen.press("w", "down", "]", "a")
        await screen.shows("finished")
    options = ["--runs=8", "--seed=5", "--generations=40", "--set=population=200"]
    unwatched = mwm.json("run", "--preset=degree13", *options)["record"]
    assert mwm.log("a.mwm") == mwm.log(unwatched)


@pytest.mark.parametrize("preset", ["linear-vs-cartesian", "nguyen-9", "moving-target"])
async def test_every_page_draws_at_any_size(preset):
    async with monitor(preset, generations=2, runs=1, changes=["population=4"]) as screen:
        await screen.shows("finished")
        for width, height in ((200, 60), (60, 20), (24, 8), (9, 3)):
            await screen.pilot.resize_terminal(width, height)
            await screen.press("a", "y", "b")
            for _ in range(6):
                await screen.press("w", "up")
                await screen.painted()
        await screen.pilot.resize_terminal(80, 24)
        await screen.press("0", "w")
        page = await screen.shows("(?s)╭─ [PS].*")
        # The preset nguyen-9 is a fit, which has no population.
        first_pane = "Stepper" if preset == "nguyen-9" else "Population"
        assert first_pane in page.group()
