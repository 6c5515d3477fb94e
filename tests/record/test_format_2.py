"""Records of format 2, which release 0.2 wrote, still open and resume.

Beside each record, a JSON file holds what that release gave for it.
"""

import json
import shutil
from pathlib import Path

import pytest

from mwm.core import api
from tests.support import stored
from tests.support.paths import RELEASED_RECORDS

EVOLUTIONS = ["general", "lambda", "fork"]
FITS = ["groups", "labels"]


def released(name):
    """Return the path of a copy of a record, and what its release gave for it."""
    path = Path(shutil.copy(RELEASED_RECORDS / f"format-2-{name}.mwm", f"{name}.mwm"))
    answers = RELEASED_RECORDS / f"format-2-{name}.json"
    return path, json.loads(answers.read_text("utf-8"))


def approximately(value):
    """Return a nested value whose floats equal any that differ from them only by rounding."""
    if isinstance(value, dict):
        return {key: approximately(item) for key, item in value.items()}
    if isinstance(value, list):
        return [approximately(item) for item in value]
    if isinstance(value, float):
        return pytest.approx(value, rel=1e-9, nan_ok=True)
    return value


def log_lines(mwm, record):
    return mwm.log(record).splitlines()


@pytest.mark.parametrize("name", [*EVOLUTIONS, *FITS, "logged"])
def test_a_record_opens_whole_and_is_unchanged_by_reading(name):
    path, expected = released(name)
    before = path.read_bytes()
    outputs = stored.outputs(path)
    assert outputs["log"] == expected["log"]
    assert [text for text in expected["report"] if text not in outputs["report"]] == []
    assert outputs["programs"] == approximately(expected["programs"])
    summary = json.loads(json.dumps(api.Result(path).summary))
    assert {key: summary[key] for key in expected["summary"]} == approximately(expected["summary"])
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", FITS)
def test_a_fit_predicts_what_its_release_did(mwm, name):
    path, expected = released(name)
    Path("table.csv").write_text("\n".join(expected["table"]) + "\n")
    predicted = mwm("predict", path, "table.csv", "--interval", 0.95)
    assert [cells(line) for line in predicted.splitlines()] == approximately(
        [cells(line) for line in expected["predicted"]]
    )


def cells(line):
    """Return the cells of a line of CSV, with its numbers as floats."""
    values = []
    for cell in line.split(","):
        try:
            values.append(float(cell))
        except ValueError:
            values.append(cell)
    return values


@pytest.mark.parametrize("name", EVOLUTIONS)
def test_an_evolution_resumes_and_replays_to_the_same_history(mwm, name):
    path, expected = released(name)
    assert log_lines(mwm, mwm.json("replay", path)["record"]) == expected["log"]
    mwm("resume", path, "--headless", "--generations", 9)
    assert log_lines(mwm, path) == expected["log"] + expected["resumed"]


@pytest.mark.parametrize("name", FITS)
def test_a_fit_resumes_with_its_log_its_stated_model_and_no_worse_an_error(mwm, name):
    path, expected = released(name)
    earlier = api.Result(path)
    earlier_error = earlier.best().error
    earlier_models = [model.readable for model in earlier.models()]
    assert len(earlier_models) == (1 if name == "groups" else 0)

    assert mwm.json("resume", path, "--generations", 9)["generation"] == 9
    assert log_lines(mwm, path)[: len(expected["log"])] == expected["log"]
    resumed = api.Result(path)
    assert [model.readable for model in resumed.models()] == earlier_models
    assert resumed.best().error <= earlier_error * (1 + 1e-9)


def test_a_logged_record_refuses_to_resume(mwm):
    path, expected = released("logged")
    assert "logged" in mwm.refusal("resume", path, "--headless", "--generations", 9)
    assert log_lines(mwm, path) == expected["log"]
