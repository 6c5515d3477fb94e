"""A fit names its outliers and leaves them out, but keeps rows that are only unusual."""

import numpy as np
import pytest

from mwm.core import api


def test_two_bad_readings_at_the_end_are_outliers(random):
    x = np.linspace(1, 10, 60)
    y = np.r_[2 * x[:-2] + 1, 0, 0] + random.normal(0, 0.1, 60)
    model = api.fit(x, y, generations=20, seed=1)
    assert model.outliers == [58, 59] and model.predict([12]) == pytest.approx(25, abs=0.3)


def test_outliers_are_named_and_left_out(mwm, random):
    x = random.uniform(0, 5, 60)
    y = 2 * x + 3 + random.normal(0, 0.05, 60)
    y[[4, 30]] += 9, -14
    result = mwm.fit({"x": x, "y": y}, generations=20)
    assert (result["loss"], result["outliers"], result["operations"]) == ("robust", [6, 32], 2)
    assert result["error"] < 0.07 and "outliers: lines 6, 32" in mwm(
        "resume", result["record"], "--headless"
    )
    assert mwm.fit({"x": x, "y": y}, "--set=loss=squared", generations=5)["error"] > 1


def test_a_narrow_peak_is_no_set_of_outliers(random):
    x = np.linspace(0, 100, 200)
    y = 1 + 9 * np.exp(-((x - 40) ** 2) / 3) + random.normal(0, 0.05, 200)
    model = api.fit(x, y, generations=40, seed=1)
    assert model.loss == "squared" and model.predict([40])[0] == pytest.approx(10, abs=0.2)


def test_outliers_are_not_fitted_with_spikes(random):
    x = random.uniform(0, 5, 100)
    y = 6 * x + 40 * (random.random(100) < 0.1) + random.normal(0, 0.1, 100)
    assert (
        np.median([api.fit(x, y, generations=15, seed=seed).operations for seed in range(7)]) <= 4
    )


@pytest.mark.parametrize("rows", [20, 50])
@pytest.mark.parametrize("place", [0, 11, -1])
def test_one_outlier_on_a_grid_is_named_and_gets_no_spike(rows, place, random):
    x = np.arange(1.0, rows + 1)
    y = 2 * x + random.normal(0, 0.1, rows)
    y[place] += 60
    model = api.fit(x[:, None], y, generations=30, seed=1)
    assert model.outliers == [place % rows]
    between = np.linspace(0.5, rows + 0.5, 5000)
    np.testing.assert_allclose(model.predict(between[:, None]), 2 * between, atol=0.5)


def test_a_rare_value_is_no_outlier(random):
    x = random.uniform(1, 2, 100)
    for y in (1.0 + (np.arange(100) % 13 == 0), x * (np.arange(100) % 11 == 0)):
        model = api.fit(x[:, None], y, generations=5, seed=1)
        assert not model.outliers and model.error > 0
