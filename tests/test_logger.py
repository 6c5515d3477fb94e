"""The logger writes the runs of another engine into a record."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from mwm.core import api
from tests.support.presets import LINEAR
from tests.support.records import log_line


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
