"""The monitor shows records, also side by side or before they are complete."""

import asyncio
import shutil
from pathlib import Path

from mwm.core import api
from tests.support.monitor import monitor
from tests.support.paths import RELEASED_RECORDS
from tests.support.presets import FIT, LINEAR
from tests.support.records import log_line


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


async def test_the_monitor_follows_a_logger_beside_other_records(mwm, monkeypatch):
    monkeypatch.setattr("mwm.core.logger.COMMIT_SECONDS", 0)
    mwm("run", *LINEAR, "--generations=6", "--out=a.mwm")
    mwm("run", *LINEAR, "--generations=3", "--preset=moving-target", "--out=b.mwm")
    mwm("run", *FIT, "--generations=2", "--out=c.mwm")
    paths = map(Path, ("mine.mwm", "a.mwm", "b.mwm", "c.mwm"))
    with api.Logger("mine.mwm", "degree13", "mine", seed=5) as logger:
        async with monitor(
            size=(160, 45), launch=lambda launcher: launcher.record(*paths)
        ) as screen:
            await screen.shows("(?s)a: soft.*b: hard")
            for run, slope in ((1, 0), (1, 1), (2, 3), (2, 2)):
                log_line(logger, run, slope)
            await screen.shows(r"(?s)mine .* solved 0/2.*y = x ")
            await screen.press("a", "a", "a", "w")
            await screen.shows("Population · soft · run . · gen 3")
            for _ in range(6):
                await screen.press("a", "w", "]")
                await screen.settle()


async def test_a_study_in_batches_opens_before_it_is_complete(mwm):
    path = Path(shutil.copy(RELEASED_RECORDS / "format-1-study-unfinished.mwm", "a.mwm"))
    async with monitor(launch=lambda launcher: launcher.record(path)) as screen:
        await screen.shows(r"(?s)only 32 of 52 runs: gen 3/3.*soft γ 0.7 .*0/26.*hard γ 1 .*0/6")
        await screen.press("w")
        await screen.shows("behaviours among 800")
        await asyncio.to_thread(api.resume, path)
        await screen.shows("hard γ 1 .*0/26")
