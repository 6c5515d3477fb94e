"""A fit chooses or is given a loss that suits the noise in its rows."""

import numpy as np
import pytest

from mwm.core import api


def test_counts_get_the_noise_of_counts(mwm, random):
    t = np.linspace(0, 12, 200)
    result = mwm.fit({"t": t, "y": random.poisson(9000 * np.exp(-0.7 * t) + 25)})
    assert result["loss"] == "counting" and result["error"] == pytest.approx(1, abs=0.15)
    assert "like that of counts" in result["remarks"][0]
    found = api.Result(result["record"]).best().predict([0, 6, 20])
    assert found == pytest.approx(9000 * np.exp(-0.7 * np.array([0, 6, 20])) + 25, rel=0.06)


def test_absolute_error_and_weights_resist_outliers(mwm, random):
    x = random.uniform(0, 5, 100)
    wild = np.arange(100) % 10 == 0
    table = {"x": x, "y": 2 * x + 40 * wild + random.normal(0, 0.01, 100)}

    def slip(result):
        return abs(api.Result(result["record"]).best().predict([2.5])[0] - 5)

    assert slip(mwm.fit(table, "--set=loss=squared", generations=10)) > 1
    assert slip(mwm.fit(table, "--set=loss=absolute", generations=10)) < 0.05
    assert (
        slip(mwm.fit({"w": np.where(wild, 1e-9, 1), **table}, "--set=weights=w", generations=10))
        < 0.05
    )
