"""Records of other engines, and records opened side by side or before they are complete."""

import asyncio
import csv
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import FIT, LINEAR, ROOT
from test_monitor import monitor

from mwm.core import api


def log_line(logger, run, slope):
    error = logger.problem.error(slope * logger.problem.inputs[0])
    logger.add(run, [error + 1, error, float("nan")], [5, 3, 1], f"mul({slope}, x)")
    return error


def test_runs_of_different_lengths_arrive_one_after_another(mwm):
    with api.Logger("a.mwm", "degree13", "mine", seed=1) as logger:
        errors = [
            log_line(logger, run, slope) for run, slope in ((1, 0), (1, 1), (2, 9), (2, 2), (2, 8))
        ]
    rows = [
        (r["run"], r["evaluations"], float(r["best"]), r["improved"]) for r in mwm.rows("a.mwm")
    ]
    assert rows[-2:] == [("1", "6", errors[1], "0"), ("2", "9", errors[3], "0")] and len(rows) == 6
    result = api.Result("a.mwm")
    assert result.best(run=2).readable == "y = 2*x" and result.best(run=2).error == errors[3]
    assert float(mwm.rows("a.mwm")[-1]["test"]) == result.best(run=2).test_error
    for command in (["resume", "a.mwm", "--headless"], ["replay", "a.mwm"]):
        assert "cannot run it" in mwm.refusal(*command)


def test_a_loop_that_fails_keeps_what_it_has_logged(mwm):
    with pytest.raises(KeyboardInterrupt), api.Logger("a.mwm", "degree13", seed=1) as logger:
        for run in (1, 1, 1, 2):
            log_line(logger, run, 1)
        raise KeyboardInterrupt
    assert [row["run"] for row in mwm.rows("a.mwm")] == ["1", "2", "1", "1"]


def test_a_logger_that_is_never_closed_saves_at_exit():
    script = "from mwm.core import api; log = api.Logger('a.mwm', 'degree13', seed=1)\n"
    script += "for run in (1, 1, 2, 2): log.add(run, [1.0], [1], 'x')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert api.Result("a.mwm").log()["run"] == [1, 2, 1, 2]


def test_mistakes_in_a_loop_are_named(caplog):
    with api.Logger("a.mwm", "nguyen-7", seed=1) as logger:
        for arguments, message in [
            ((0, [1], [1], "x"), "Runs count from 1"),
            ((1, [1, 2], [1], "x"), "an error and a length"),
            ((1, [1], [1], "plus(x, x)"), "Unknown function 'plus'"),
        ]:
            with pytest.raises(api.UserError, match=message):
                logger.add(*arguments)
        logger.add(1, [123.0], [1], "x")
    assert "logged as 123" in caplog.text
    with pytest.raises(api.UserError, match="exists already"):
        api.Logger("a.mwm", "nguyen-7", seed=1)


def test_a_logged_arm_is_compared_on_the_same_points(mwm):
    mwm("run", *LINEAR, "--target=nguyen-7", "--generations=4", "--out=a.mwm")
    assert (
        api.problem("nguyen-7", seed=5).inputs == api.Result("a.mwm").best().problem.inputs
    ).all()
    with api.Logger("b.mwm", "nguyen-7", "mine", seed=5) as logger:
        for run in (1, 2, 3):
            for slope in range(40 if run < 3 else 90):
                log_line(logger, run, slope / 20 / run)
    mwm("report", "a.mwm", "b.mwm", "--figures=out")
    *_, row = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    assert (row["arm"], row["evaluations"], row["runs"]) == ("mine", "120", "3") and float(
        row["p"]
    ) > 0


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
    path = Path(shutil.copy(ROOT / "tests" / "records" / "format-1-study-unfinished.mwm", "a.mwm"))
    async with monitor(launch=lambda launcher: launcher.record(path)) as screen:
        await screen.shows(r"(?s)only 32 of 52 runs: gen 3/3.*soft γ 0.7 .*0/26.*hard γ 1 .*0/6")
        await screen.press("w")
        await screen.shows("behaviours among 800")
        await asyncio.to_thread(api.resume, path)
        await screen.shows("hard γ 1 .*0/26")
