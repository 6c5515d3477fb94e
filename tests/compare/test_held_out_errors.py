"""A run's test error is that of its exported program."""

import shutil

import numpy as np
import pytest

from mwm.core import api
from tests.support import reference
from tests.support.exports import MIDPOINTS, exported_predict
from tests.support.paths import RELEASED_RECORDS
from tests.support.presets import CARTESIAN, FIT, LINEAR


@pytest.mark.parametrize(
    ("options", "truth", "points"),
    [
        (LINEAR, reference.degree13, 21),
        ([*LINEAR, "--set=division=smooth"], reference.degree13, 21),
        ([*LINEAR, "--preset=gamma-adaptive"], reference.degree13, 21),
        ([*LINEAR, "--preset=gamma-evolved"], reference.degree13, 21),
        ([*LINEAR, "--preset=blend-average"], reference.degree13, 21),
        ([*LINEAR, "--preset=noisy-target"], reference.degree13, 21),
        ([*CARTESIAN, "--gamma=0.8"], lambda x: x**7 - 2 * x**5 + x**3, 50),
        ([*CARTESIAN, "--set=division=smooth"], lambda x: x**7 - 2 * x**5 + x**3, 50),
    ],
)
def test_each_runs_test_error_is_that_of_its_exported_program(mwm, options, truth, points):
    result = mwm.json("run", *options, "--generations", 12)
    arm, record = result["arms"][0], result["record"]
    rows = [r for r in mwm.rows(record) if (r["arm"], r["generation"]) == (arm["name"], "12")]
    for row in rows:
        predict = exported_predict(mwm, record, "--arm", arm["name"], "--run", row["run"])
        error = np.abs(predict(MIDPOINTS) - truth(MIDPOINTS)).mean() * points
        assert float(row["test"]) == pytest.approx(error, rel=1e-9)
        model = api.Result(record).best(arm["name"], run=int(row["run"]))
        assert (model.error, model.test_error) == (float(row["best"]), float(row["test"]))
    assert arm["median_test"] == np.median([float(row["test"]) for row in rows])


@pytest.mark.parametrize("preset", ["moving-target", "gamma-rising", "degree13"])
def test_the_log_has_the_test_error_of_each_generation(mwm, preset):
    whole = mwm.rows(mwm.json("run", *LINEAR, "--preset", preset, "--generations", 14)["record"])
    for last in (1, 11):
        short = api.Result(
            mwm.json("run", *LINEAR, "--preset", preset, "--generations", last)["record"]
        )
        for row in (row for row in whole if row["generation"] == str(last)):
            assert float(row["test"]) == short.best(row["arm"], run=int(row["run"])).test_error


def test_a_fit_is_tested_too(mwm):
    result = mwm.json("run", *FIT, "--generations", 5)
    x = np.linspace(0.05, 10.05, 201)
    truth = x**3 * np.exp(-x) * np.cos(x) * np.sin(x) * (np.sin(x) ** 2 * np.cos(x) - 1)
    error = np.sqrt(np.mean((exported_predict(mwm, result["record"])(x) - truth) ** 2))
    logged = float(mwm.rows(result["record"])[-1]["test"])
    assert (
        result["test_error"] == result["arms"][0]["median_test"] == logged == pytest.approx(error)
    )
    exact = mwm.json("run", "--preset=nguyen-1", "--seed=1", "--generations=40")["arms"][0]
    assert exact["solved_on_test"] == exact["solved"] == exact["runs"]


def test_a_released_record_gets_test_errors(mwm):
    shutil.copy(RELEASED_RECORDS / "format-1-study.mwm", "old.mwm")
    row = mwm.rows("old.mwm")[-1]
    predict = exported_predict(mwm, "old.mwm", "--arm", row["arm"], "--run", row["run"])
    error = np.abs(predict(MIDPOINTS) - reference.degree13(MIDPOINTS)).mean() * 21
    assert float(row["test"]) == pytest.approx(error)
