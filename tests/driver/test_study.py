"""A study in batches gives the log that it would give in one piece."""

import shutil
from pathlib import Path

import pytest

from mwm.core.driver import runner, study
from mwm.core.experiment.setup import Setup
from mwm.tui.options import Options
from tests.support.paths import RELEASED_RECORDS
from tests.support.presets import CARTESIAN, SWEEP
from tests.support.records import finished_batches

EASY = [*CARTESIAN, "--set=formula=x*x*x+x", "--set=variables={x='E[-1,1,0.1]'}"]


@pytest.fixture
def in_batches(monkeypatch):
    def switch():
        monkeypatch.setattr(runner, "IN_MEMORY", 0)
        monkeypatch.setattr(study, "BATCH_BYTES", 70_000)

    return switch


@pytest.mark.parametrize("options", [SWEEP, EASY], ids=["linear", "cartesian"])
def test_batches_give_the_same_log_and_results(mwm, in_batches, options):
    whole = mwm.json("run", *options)
    in_batches()
    batched = mwm.json("run", *options)
    assert finished_batches(batched["record"]) > len(batched["arms"])
    assert mwm.log(batched["record"]) == mwm.log(whole["record"])
    assert (batched["arms"], batched["evaluations"]) == (whole["arms"], whole["evaluations"])


def test_a_study_resumes_where_it_stopped_and_past_its_end(mwm, in_batches):
    short, long = (mwm.log(mwm.json("run", *SWEEP, "--generations", n)["record"]) for n in (6, 9))
    in_batches()
    options = Options(
        "degree13-gammas",
        runs=7,
        generations=6,
        seed=5,
        changes=("population=60", "sweep.target=degree5,signed9"),
    )
    settings = options.settings()
    stopping = runner.Runner(1, watch=lambda step: step.done and stopping.controls.stop())
    assert stopping.start(Setup.prepare(settings), Path("a.mwm")).ending == "interrupted"
    assert finished_batches("a.mwm") > 0 and "resume" in mwm.refusal("export", "a.mwm", "a.csv")
    mwm("resume", "a.mwm", "--headless")
    assert mwm.log("a.mwm") == short
    mwm("resume", "a.mwm", "--headless", "--generations", 9)
    assert mwm.log("a.mwm") == long


def test_a_half_finished_study_can_be_given_fewer_generations(mwm):
    shutil.copy(RELEASED_RECORDS / "format-1-study-unfinished.mwm", "a.mwm")
    shorter = mwm.json("resume", "a.mwm", "--generations", 2)
    whole = mwm.rows(RELEASED_RECORDS / "format-1-study.mwm")
    assert shorter["generation"] == 2
    assert mwm.rows("a.mwm") == [row for row in whole if row["generation"] != "3"]
