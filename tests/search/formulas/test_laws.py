"""The formula search finds the law behind a table and writes it plainly."""

import math
import re

import numpy as np
import pytest
from scipy import optimize

from mwm.core import api
from mwm.core.model.lookup import typed_model
from tests.support.models import own_predictions


def test_an_exact_law_is_found_written_plainly_and_ends_the_search(mwm, random):
    x, y = random.uniform(0.5, 3, (2, 80))
    result = mwm.fit({"x": x, "y": y, "z": 3 * x - 2 * x * y - x**2}, generations=2000)
    assert result["formula"] in ("x*(3 - x - 2*y)", "3*x - x**2 - 2*x*y")
    assert result["ending"] == "every run is solved"
    assert result["remarks"] == ["The formula is exact."]


def test_inner_constants_are_tuned(mwm, random):
    t = random.uniform(0, 800, 40)
    result = mwm.fit({"t": t, "v": 240 * (1 - np.exp(-0.0055 * t))}, generations=2000)
    assert result["formula"] == "240*(1 - exp(-0.0055*t))"


N = r"[\d.e+-]+"
LAWS = {
    "power": (lambda x: 3.4 * x**0.73, "relative", rf"{N}\*x\*\*0\.7\d+"),
    "saturation": (lambda x: 7.3 * x / (x + 2.2), "relative", rf"{N}\*x/\(x \+ 2\.\d+\)"),
    "peak": (
        lambda x: 5 * np.exp(-((x - 9) ** 2) / 2),
        "squared",
        rf"{N}\*exp\({N}\*\(x - (8.9|9)\d*\.?\d*\)\*\*2\)",
    ),
    "kink": (lambda x: 2 * np.maximum(x - 8, 0), "squared", rf"{N}\*max\(x - {N}, 0\)"),
}


@pytest.mark.parametrize("name", LAWS)
def test_noisy_laws_are_written_as_scientists_do_with_the_constants_of_curve_fit(name, random):
    law, loss, form = LAWS[name]
    x, noise = random.uniform(0.2, 20, 150), random.normal(0, 0.03, 150)
    y = law(x) * np.exp(noise) if loss == "relative" else law(x) + noise
    model = api.fit({"x": x}, y, generations=80, seed=1)
    assert re.fullmatch(form, model.formula) and model.loss == loss and model.held_out_error is None
    numbers = re.findall(r"\d+\.\d+(?:e-?\d+)?", model.formula)

    def misses(values):
        text = model.formula
        for number, value in zip(numbers, values.tolist(), strict=True):
            text = text.replace(number, repr(value))
        found = own_predictions(typed_model(text, None, model.problem))
        return np.log(found / y) if loss == "relative" else found - y

    start = np.array(numbers, float)
    assert optimize.least_squares(misses, 1.01 * start, x_scale=start).x == pytest.approx(
        start, 1e-4
    )
    assert not [o for o in model.front if o.operations < model.operations and o.error < model.error]


def test_a_pole_is_kept_where_the_rows_demand_it(random):
    x = random.uniform(0.2, 2, 60) * random.choice([-1, 1], 60)
    assert api.fit({"x": x}, 2 / x, generations=50, seed=1).formula == "2/x"


def test_formulas_that_few_rows_cannot_tell_apart_are_shown(mwm, random):
    x = random.uniform(1, 2, 15)
    result = mwm.fit({"x": x, "y": 4 * x**1.3 + random.normal(0, 0.4, 15)}, generations=30)
    said = mwm("resume", result["record"], "--headless")
    assert result["rivals"] and all(each["readable"] in said for each in result["rivals"])
    assert "cannot tell the recommended formula from" in said and re.search(r"\n\* +\d+ ", said)


def test_a_small_wide_table_gets_a_shrunken_plane(random):
    x, weights = random.normal(size=(1030, 14)), random.normal(size=14)
    y = x @ weights + random.normal(0, 2, 1030)
    model = api.fit(x[:30], y[:30], generations=20, seed=1)
    plain = np.linalg.lstsq(np.c_[x[:30], np.ones(30)], y[:30])[0]
    assert model.candidate.shrunk
    assert np.std(model.predict(x[30:]) - y[30:]) < np.std(x[30:] @ plain[:-1] - y[30:])


def test_small_noisy_tables_get_small_formulas(random):
    sizes = []
    for _ in range(7):
        x = random.uniform(0, 2, (30, 2))
        sizes.append(
            api.fit(x, 450 * x[:, 0] + random.normal(0, 120, 30), generations=25, seed=1).operations
        )
    assert np.median(sizes) <= 2 and max(sizes) <= 6


def test_noise_gets_no_formula_that_is_wild_near_the_rows(random):
    for seed in range(5):
        x = random.uniform(1, 2, (25, 2))
        y = x[:, 0] + random.standard_t(4, 25) * 0.3
        near = api.fit(x, y, generations=25, seed=seed).predict(random.uniform(0.9, 2.1, (5000, 2)))
        assert y.min() - np.ptp(y) < near.min() and near.max() < y.max() + np.ptp(y)


@pytest.mark.parametrize("scale", [1e200, 1e-30])
def test_extreme_targets(mwm, random, scale):
    x = random.uniform(1, 2, 60)
    result = mwm.fit({"x": x, "y": scale * (x**2 + random.normal(0, 0.01, 60))}, generations=15)
    assert result["r2"] > 0.999 and result["arms"][0]["solved"] == 0
    assert 0.005 < result["error"] / scale < 0.02


def test_a_timestamp_and_a_huge_input(mwm, random):
    t, n = 1.7e9 + np.arange(50.0), random.uniform(1e150, 2e150, 50)
    assert (
        mwm.fit({"t": t, "n": n, "y": 2 * (t - 1.7e9) + n / 1e149}, generations=15)["r2"] > 1 - 1e-9
    )


def test_a_constant_target(mwm):
    result = mwm.fit({"x": np.arange(12), "y": [4.2] * 12})
    assert (result["formula"], result["r2"], result["ending"]) == (
        "4.2",
        None,
        "every run is solved",
    )
    assert "R² undefined" in mwm("resume", result["record"], "--headless")


def test_a_large_table_is_sampled_and_scored_whole(random):
    x = random.uniform(-2, 2, (60_000, 3))
    y = x[:, 0] * x[:, 1] + random.normal(0, 0.1, len(x))
    model = api.fit(x, y, generations=70, seed=1, runs=1)
    assert model.error == pytest.approx(np.sqrt(np.mean((model.predict(x) - y) ** 2)))
    assert model.held_out_error == pytest.approx(0.1, abs=0.003)  # on rows outside the sample
    assert model.error < 0.101 and model.operations <= 4


def test_a_kink_and_growth_over_calendar_years_are_written_plainly(random):
    x = random.uniform(0, 10, 100)
    kink = 3 * np.abs(x - 6) + 2 + random.normal(0, 0.1, 100)
    assert re.search(
        r"abs\(x1 - [56]\.", api.fit(x[:, None], kink, generations=40, seed=1).readable
    )
    growth = 5 * np.exp(0.3 * x + random.normal(0, 0.01, 100))
    model = api.fit(1990 + 3 * x[:, None], growth, generations=40, seed=1)
    assert re.fullmatch(r"y = exp\(0\.\d+\*\(x1 - 197[\d.]+\)\)", model.readable)


def test_a_series_that_matches_every_row_does_not_end_the_search(random):
    x = random.uniform(-0.5, 0.5, (200, 1))
    series = " + ".join(f"{0.3 / math.factorial(k)!r}*x1^{k}" for k in range(11))
    settings = {"generations": 45, "seed": 1, "start_from": series, "functions": ["add", "mul"]}
    model = api.fit(x, 0.3 * np.exp(x[:, 0]), **settings)
    assert model.error < 1e-11 and model.result.summary["generation"] == 45
