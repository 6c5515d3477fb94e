"""A budget of evaluations ends each run."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from mwm.core.driver import runner, study
from tests.support.presets import FIT, MIXED


def last_rows(rows):
    return {(row["arm"], row["run"]): row for row in rows}


def test_a_budget_ends_each_run(mwm):
    result = mwm.json("run", *MIXED, "--evaluations", 1000)
    assert result["ending"] == "the evaluations are spent" and result["generation"] == 20
    assert [arm["evaluations"] for arm in result["arms"]] == [1000, 962, 1000, 962]
    rows, free = (
        mwm.rows(result["record"]),
        mwm.rows(mwm.json("run", *MIXED, "--generations", 5)["record"]),
    )
    assert rows[: len(free)] == free
    for key, row in last_rows(rows).items():
        if key[0].startswith("linear"):
            assert row == last_rows(free)[key] | {"generation": "20", "improved": "0"}
    assert "takes 200 evaluations" in mwm.refusal("run", *MIXED, "--evaluations", 100)


@pytest.mark.parametrize("how", ["checkpoint", "history", "batches"])
def test_a_larger_budget_gives_the_same_runs_as_if_it_had_been_the_first(mwm, monkeypatch, how):
    whole = mwm.json("run", *MIXED, "--evaluations", 2000)
    if how == "batches":
        monkeypatch.setattr(runner, "IN_MEMORY", 0)
        monkeypatch.setattr(study, "BATCH_BYTES", 250_000)
    mwm("run", *MIXED, "--evaluations", 600, "--out", "a.mwm")
    assert mwm.json("resume", "a.mwm")["arms"][0]["evaluations"] == 600
    assert "is the total" in mwm.refusal("resume", "a.mwm", "--headless", "--evaluations", 400)
    mwm("resume", "a.mwm", "--headless", "--evaluations", 1200)
    if how == "history":
        with closing(sqlite3.connect("a.mwm")) as database, database:
            database.execute("DELETE FROM arrays WHERE owner = 'checkpoint'")
    assert mwm.json("resume", "a.mwm", "--evaluations", 2000)["arms"] == whole["arms"]
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")


def test_a_fit_stops_when_it_has_had_its_evaluations(mwm):
    rows = mwm.rows(mwm.json("run", *FIT, "--evaluations", 20_000)["record"])
    spent = np.array([int(row["evaluations"]) for row in rows]).reshape(-1, 2).max(axis=1)
    assert spent[-2] < 20_000 <= spent[-1]
