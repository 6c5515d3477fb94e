from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from mwm.core import api
from mwm.core.regressor import FormulaRegressor


def test_run_and_resume_match_the_command_line(mwm):
    result = api.run("degree13", runs=2, generations=3, seed=4, population=40, out="a.mwm")
    result = api.resume(result.path, generations=5)
    mwm(
        "run",
        "--preset=degree13",
        "--runs=2",
        "--generations=5",
        "--seed=4",
        "--set=population=40",
        "--out=b.mwm",
    )
    mwm("export", "b.mwm", "b.csv")
    expected = pd.read_csv("b.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(result.log()).astype(expected.dtypes), expected)
    assert result.summary["evaluations"] == 2 * 2 * 40 * 5


def test_fit_takes_a_data_frame_and_writes_nothing(random):
    frame = pd.DataFrame(random.uniform(1, 2, (40, 2)), columns=["mass kg", "v"])
    model = api.fit(frame, 0.5 * frame["mass kg"] * frame["v"] ** 2, seed=1, generations=200)
    assert model.formula == "0.5*mass_kg*v**2"
    assert model.predict(pd.DataFrame({"v": [4], "mass kg": [3]})) == pytest.approx([24])
    assert not list(Path().iterdir())


@pytest.mark.parametrize("y", [[1, 2], [1, 2, np.nan], ["a", "b", "c"]])
def test_fit_refuses_bad_arrays(y):
    with pytest.raises(api.UserError):
        api.fit([[1], [2], [3]], y)


@parametrize_with_checks([FormulaRegressor(generations=2)])
def test_scikit_learn_estimator(estimator, check):
    check(estimator)
