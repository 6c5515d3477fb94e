"""Steering and dialogs, with keys as fast and as aimless as people's. KEYS=50000 runs longer."""

import asyncio
import os
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import LINEAR, write_table
from test_monitor import monitor
from test_terminal import Terminal
from textual import events

from mwm.core import api
from mwm.core.record.reader import Record
from mwm.tui.panes.chart import Plot, draw
from mwm.tui.theme import DARK

KEYS = [
    *"n<>c+-=gu()sftaA[],.zZ0123456789vyxmdlbe?p",
    *("space", "left", "right", "up", "down", "home", "end", "tab", "pageup", "backspace"),
    *["enter", "escape"] * 5,
]
PASTES = [
    "0.4",
    "x^2 + 1",
    "R2 := X\nR1 := R1 * R2",
    "~nobody.csv",
    "a" * 300 + ".py",
    "[b]",
    "\0",
    "1e999",
]
SIZES = [(80, 24), (140, 45), (30, 10), (8, 3), (200, 12)]


def send(screen, *keys):
    """All at once, as over a slow link, where a pilot would wait for each to be dealt with."""
    for key in keys:
        screen.app.post_message(events.Key(key, key if len(key) == 1 else None))


@pytest.mark.timeout(0 if "KEYS" in os.environ else 300)
@pytest.mark.parametrize("preset", ["degree13", "clegg-sextic", "keijzer-4"])
async def test_random_keys(preset, monkeypatch):
    from textual.keys import _character_to_key

    # Other presets would be picked at their full size.
    monkeypatch.setattr("mwm.tui.launch.Launcher.preset", lambda self, *_, **__: first)
    random = np.random.default_rng([int(os.environ.get("KEY_SEED", 0)), *preset.encode()])

    def launch(launcher):
        nonlocal first
        small = {"runs": 2, "generations": 30, "population": 4, "pace": 20}
        first = launcher._live(preset, lambda: api.Setup.prepare(api.load(preset, small)))
        return first

    first, left = None, int(os.environ.get("KEYS", 500))
    async with monitor(launch=launch) as screen:
        while left > 0:
            left -= (count := int(random.integers(1, 9)))
            for key in random.choice([*KEYS, "r"], count).tolist():
                name = _character_to_key(key) if len(key) == 1 else key
                screen.app.post_message(events.Key(name, key if len(key) == 1 else None))
            if (chance := random.random()) < 0.1:
                screen.app.post_message(events.Paste(str(random.choice(PASTES))))
            elif chance < 0.13:
                await screen.pilot.resize_terminal(*SIZES[random.integers(len(SIZES))])
            await screen.pilot.pause(0.002)
            assert screen.app.is_running and not screen.app.failure and not screen.app._exception
        await screen.pilot.resize_terminal(80, 24)
        await screen.press("escape", "escape", "escape")
        await screen.shows(r"gen \d+")


@pytest.mark.parametrize("keys", ["g", "s", "f", "t", "e", "v", "?", "r"])
@pytest.mark.parametrize("second", ["enter", "escape"])
async def test_a_second_key_to_a_closing_dialog_does_nothing(keys, second):
    async with monitor("degree13", generations=2, runs=1) as screen:
        await screen.shows("finished")
        await screen.press(keys, *("x" if keys == "t" else ""))
        send(screen, "escape" if keys == "?" else "enter", second)
        await screen.settle()
        await screen.shows("finished")
        assert len(screen.app.screen_stack) == 1


async def test_odd_names_for_an_export_get_a_message():
    async with monitor("degree13", generations=2, runs=1) as screen:
        await screen.shows("finished")
        told = []
        screen.app._tell = lambda text, refusal: told.append(text)
        for name in ("~log.csv", "x" * 300 + ".csv"):
            await screen.press("e")
            screen.app.screen.inputs["File"].value = name
            await screen.press("enter")
        while len(told) < 2:
            await asyncio.sleep(0.02)
    assert Path("~log.csv").exists() and any("too long" in text for text in told)


async def test_a_change_is_scored_at_once_and_the_figures_agree(mwm):
    async with monitor(
        "degree13", (140, 45), generations=30, changes=["population=500"], out=Path("a.mwm")
    ) as screen:
        await screen.shows("finished")
        await screen.shows(r"soft γ 0.7 .* solved [1-8]/8")
        await screen.enter("f", "1")
        await screen.shows(r"soft-2\* γ 1 .* solved 0/8")
        await screen.press("a")
        await screen.enter("g", "0.1")
        await screen.shows(r"soft\* γ 0.1 .* solved 0/8")
        await screen.press("c")
        await screen.shows(r"finished +gen 60/60")
        await screen.shows(r"soft +0% \(0–32\) +0% +–")
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")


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


async def test_a_linear_arm_only_scores_a_formula():
    async with monitor("degree13", generations=1) as screen:
        await screen.shows("finished")
        await screen.press("t", *"x^2")
        await screen.shows("(?s)listing, Enter seeds.*Scored only")


async def test_a_fit_offers_its_own_keys_and_gives_one_error(mwm, random):
    x = random.uniform(1, 2, 40)
    write_table("t.csv", {"x": x, "y": x**2 + random.normal(0, 0.3, 40)})
    async with monitor("fit", data="t.csv", target="y", generations=5, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        await screen.shows(r"space pause  t try")
        await screen.settle()
        errors = set(re.findall(r"\d operations?(?: ·| ) error (\d[\d.]*)", screen.text))
        await screen.press("?")
        await screen.shows("t scores a formula")
        assert not re.search("γ|UMDA|next arm", screen.text)
    result = api.Result("a.mwm").summary
    assert errors == {f"{result['error']:.3g}"}
    assert result["arms"][0]["median_best"] == result["arms"][0]["best"]["error"]


def test_an_axis_never_repeats_a_label():
    rows = draw(Plot((1e6, 1e6 + 4), (7.8901, 7.8949)), 60, 12, DARK)
    labels = [row.text.partition("┤")[0] for row in rows if "┤" in row.text] + rows[-1].text.split()
    assert len(labels) == len(set(labels)) > 5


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
