"""The files in records/ stand for what users have stored. They must never be made again."""

import json
import shutil
from pathlib import Path

import pytest
import stored
from conftest import ROOT

FIXTURES = ROOT / "tests" / "records"
OPENABLE = ["papers", "study", "table", "soft-fit", "killed"]


def released(name):
    """A copy of a record, and what its release gave for it."""
    path = Path(shutil.copy(FIXTURES / f"format-1-{name}.mwm", f"{name}.mwm"))
    answers = FIXTURES / f"format-1-{name.removesuffix('-unfinished')}.json"
    return path, json.loads(answers.read_text("utf-8"))


def assert_whole(path, expected):
    found = stored.outputs(path)
    assert (found["log"], found["report"]) == (expected["log"], expected["report"])
    for name, program in expected["programs"].items():
        predictions = pytest.approx(program["predictions"], rel=1e-12)
        assert found["programs"][name] == program | {"predictions": predictions}


@pytest.mark.parametrize("name", OPENABLE)
def test_it_opens_whole_and_reading_leaves_it_alone(name):
    path, expected = released(name)
    before = path.read_bytes()
    assert_whole(path, expected)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["papers", "study", "study-unfinished"])
def test_the_papers_records_resume_and_replay_to_the_same_history(mwm, name):
    path, expected = released(name)
    mwm("resume", path, "--headless")
    assert mwm.log(path).splitlines() == expected["log"]
    assert mwm.log(mwm.json("replay", path)["record"]).splitlines() == expected["log"]
    mwm("resume", path, "--headless", "--generations", 9 if name == "papers" else 4)
    assert mwm.log(path).splitlines() == expected["log"] + expected["resumed"]
