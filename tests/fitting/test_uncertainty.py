"""Standard errors and intervals agree with SciPy and with simulation."""

import math
import re

import numpy as np
import pytest
from scipy import optimize, stats

from tests.support.models import SATURATION, X, column, run_fit, saturation, stated


@pytest.mark.parametrize("growth", [0, 1])
def test_intervals_cover_the_truth(growth, random):
    y, hits = 5 * np.exp(-0.4 * X), []
    for _ in range(150):
        seen, new = y + 0.05 * y**growth * random.normal(size=(2, 30))
        model = stated("A*exp(-k*x)", seen)
        (low, high), band = (np.array(column(model, e)) for e in ("low", "high")), model.interval(X)
        hits.append(
            [
                np.mean((low < [5, 0.4]) & (high > [5, 0.4])),
                np.mean((band["low"] < y) & (y < band["high"])),
                np.mean((band["new_low"] < new) & (new < band["new_high"])),
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.035)


def test_intervals_allow_for_noise_that_grows_a_little():
    x = np.linspace(1, 4, 400)
    y = x**2 * np.exp(0.03 * np.random.default_rng(1).normal(size=400))
    y = y[x < 2]
    model = stated("a*x^2", y, x[x < 2])
    (found,), slopes = model.constants, x[x < 2] ** 2
    assert model.loss == "squared" and found.value == pytest.approx(slopes @ y / (slopes @ slopes))
    sandwich = np.log(y / slopes).std(ddof=1) * math.sqrt(np.sum(slopes**4)) / (slopes @ slopes)
    assert found.high - found.value == pytest.approx(1.978 * sandwich, 0.01)
    assert found.standard_error < 0.9 * sandwich


def test_constants_that_cannot_be_separated_are_named(mwm, random):
    y = 2 * X + 1 + random.normal(0, 0.3, 30)
    product, limit = run_fit(mwm, y, "--model=a*b*x + c", "--model=Vm*x/(K + x) + c")["models"]
    assert any("cannot separate a and b:" in each for each in product["remarks"])
    assert any("cannot separate Vm and K:" in each for each in limit["remarks"])
    expected = stats.linregress(X, y).intercept_stderr
    assert [c["standard_error"] for c in product["constants"]] == [
        None,
        None,
        pytest.approx(expected),
    ]


def test_sigma_is_absolute_and_weights_are_relative(mwm, random):
    sigma = random.uniform(0.05, 0.3, 30)
    y = saturation(X) + sigma * random.normal(size=30)
    columns = {"x": X, "s": sigma, "small": sigma / 5, "w": 7 / sigma**2, "y": y}
    for option, absolute in (
        ("--sigma=s", True),
        ("--set=weights=w", False),
        ("--sigma=small", False),
    ):
        given = [option, "--set=loss=squared", "--model", SATURATION]
        (model,) = mwm.fit(columns, *given, generations=1)["models"]
        values, covariance = optimize.curve_fit(saturation, X, y, [1, 1], sigma, absolute)
        errors = [each["standard_error"] for each in model["constants"]]
        assert errors == pytest.approx(np.sqrt(covariance.diagonal()), 1e-3)
        assert ("widened" in " ".join(model["remarks"])) == (option == "--sigma=small")
        if absolute:
            expected = np.sum(((y - saturation(X, *values)) / sigma) ** 2)
            assert list(model["chi_squared"].values()) == pytest.approx(
                [expected, 28, stats.chi2.sf(expected, 28)]
            )


def test_intervals_cover_counts_that_reach_zero(random):
    x, hits = np.linspace(0, 50, 100), []
    for _ in range(60):
        first = stated(
            "A*exp(-x/tau) + b", random.poisson(500 * np.exp(-x / 6) + 0.5), x
        ).constants[0]
        hits.append(first.low < 500 < first.high)
    assert np.mean(hits) > 0.85


def test_an_intercept_near_one_is_still_a_fitted_constant(mwm, random):
    result = run_fit(mwm, 2.37 * X + 1.02 + random.normal(0, 0.3, 30), generations=10)
    assert re.search(r"\b1\b(?!\.)", result["readable"])
    assert [each["standard_error"] > 0.01 for each in result["constants"]] == [True, True]


def test_there_is_no_prediction_where_the_rows_leave_the_curve_open(random):
    x = np.repeat([1.0, 5.0], 5)
    model = stated("a*x^2 + b*x + c", x + random.normal(0, 0.1, 10), x)
    assert np.isnan(model.predict([1, 3, 5])).tolist() == [False, True, False]
    assert np.isnan(model.interval([1, 3, 5])["low"]).tolist() == [False, True, False]
    assert np.isfinite(stated("a*b*x", model.problem.targets, x).interval([3])["low"])


def test_an_outlier_hardly_widens_the_errors_of_least_absolute_deviations(random):
    y = 2 * X + random.normal(0, 0.05, 30)
    (usual,), y[7] = stated("a*x", y).constants, 20
    (found,) = stated("a*x", y, loss="absolute").constants
    assert 0.7 < found.standard_error / usual.standard_error < 2
