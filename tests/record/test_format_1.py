"""Records of format 1, which release 0.1 wrote, still open and resume."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from mwm.core import api
from mwm.core.driver import sessions
from mwm.core.search.formulas.search import FitSearch
from mwm.core.search.linear.search import LinearSearch
from tests.support import stored
from tests.support.paths import RELEASED_RECORDS
from tests.support.records import edited, events

OPENABLE = ["papers", "study", "table", "soft-fit", "killed"]
RELEASED_LOG_COLUMNS = 15


def released(name):
    """Return the path of a copy of a record, and what its release gave for it."""
    path = Path(shutil.copy(RELEASED_RECORDS / f"format-1-{name}.mwm", f"{name}.mwm"))
    answers = RELEASED_RECORDS / f"format-1-{name.removesuffix('-unfinished')}.json"
    return path, json.loads(answers.read_text("utf-8"))


def still_right(report):
    """Drop what release 0.1 had wrong: a fit's caption, the p for spread, and A12's interval."""
    kept = [text for text in report if not text.startswith("fit: error")]
    return [re.sub(r" \(\S+ to \S+\)( \| \S+ \| )\S+ \| $", r"\1", text) for text in kept]


def as_released(log):
    """Return a log's lines without the columns that have been added at the end since."""
    lines = log.splitlines() if isinstance(log, str) else log
    return [",".join(line.split(",")[:RELEASED_LOG_COLUMNS]) for line in lines]


def assert_whole(path, expected):
    """Check that a record gives the log, the report and the programs that its release gave."""
    outputs = stored.outputs(path)
    assert as_released(outputs["log"]) == expected["log"]
    lost = set(still_right(expected["report"])) - set(still_right(outputs["report"]))
    # That release compared the arms of this record after unequal evaluations.
    unequal = {text for text in lost if path.stem == "papers" and text.count(" | ") == 4}
    assert lost == unequal
    for name, program in expected["programs"].items():
        predictions = pytest.approx(program["predictions"], rel=1e-12)
        assert outputs["programs"][name] == program | {"predictions": predictions}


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
    assert as_released(mwm.log(path)) == expected["log"]
    assert as_released(mwm.log(mwm.json("replay", path)["record"])) == expected["log"]
    mwm("resume", path, "--headless", "--generations", 9 if name == "papers" else 4)
    assert as_released(mwm.log(path)) == expected["log"] + expected["resumed"]


def version_of(path):
    with closing(sqlite3.connect(path)) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
    return version


@pytest.mark.parametrize("changed", ["revision", "behaviour"])
@pytest.mark.parametrize("name", ["table", "soft-fit", "killed"])
def test_a_fit_whose_search_has_changed_goes_on_from_its_front(mwm, monkeypatch, name, changed):
    path, expected = released(name)
    earlier = api.Result(path)
    front = earlier.front()
    last = earlier.summary["generation"]
    if changed == "behaviour":  # as on another processor: only the history shows it
        edited(path, "DELETE FROM arrays WHERE owner = 'checkpoint'")
    else:
        monkeypatch.setattr(FitSearch, "revision", FitSearch.revision + 1)
    monkeypatch.setattr(
        "mwm.core.experiment.arm.streams", lambda seed, arm, runs: np.arange(len(runs))
    )
    for total in (last + 1, last + 3):
        assert mwm.json("resume", path, "--generations", total)["generation"] == total
    assert as_released(mwm.log(path))[: len(expected["log"])] == expected["log"]
    assert sum("restarted from its front" in event for event in events(path)) == 1
    now = api.Result(path)
    best = now.best()
    earlier_errors = [old.error for old in front if old.operations <= best.operations]
    assert best.error <= 1.1 * min(earlier_errors)
    evaluations_of_first_run = now.log()["evaluations"][:: now.settings.runs]
    assert np.all(np.diff(evaluations_of_first_run) > 0)
    assert "cannot be replayed" in mwm.refusal("replay", path)


def test_resuming_a_finished_record_leaves_it_alone(mwm):
    path, _ = released("table")
    before = path.read_bytes()
    assert mwm.json("resume", path)["ending"] == "last generation reached"
    assert path.read_bytes() == before


def test_a_papers_search_of_another_revision_is_worked_out_from_its_seed(mwm, monkeypatch):
    path, expected = released("papers")
    edited(path, "DELETE FROM arrays WHERE owner = 'checkpoint' AND name = '0 genomes'")
    monkeypatch.setattr(LinearSearch, "revision", 2)
    mwm("resume", path, "--headless", "--generations", 9)
    assert as_released(mwm.log(path)) == expected["log"] + expected["resumed"]


KILLED_HALFWAY = """
import os, sys
from mwm.core import api
from mwm.core.record import migration

def halfway(database, in_file, step=migration._STEPS[1]):
    step(database, in_file)
    if in_file:  # so much that SQLite has to write to the file before it commits
        database.execute("INSERT INTO arrays VALUES ('', '', 0, zeroblob(9000000))")
        os.kill(os.getpid(), 9)

migration._STEPS[1] = halfway
api.resume(sys.argv[1], generations=9)
"""


def test_a_migration_that_is_killed_halfway_loses_nothing(mwm):
    path, expected = released("papers")
    before = path.read_bytes()
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY, path]).returncode == -9
    assert path.read_bytes() != before
    assert_whole(path, expected)
    assert version_of(path) == 1
    sessions.resume(path).recorder.close(cleanly=True)
    assert_whole(path, expected)
    assert version_of(path) == 2
