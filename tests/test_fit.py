import csv
import math
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import write_table
from scipy import optimize

from mwm.core import api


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
        found = api.Model.typed(text, None, model.problem).fitted
        return np.log(found / y) if loss == "relative" else found - y

    start = np.array(numbers, float)
    assert optimize.least_squares(misses, 1.01 * start, x_scale=start).x == pytest.approx(
        start, 1e-4
    )
    assert not [o for o in model.front if o.operations < model.operations and o.error < model.error]


def test_counts_get_the_noise_of_counts(mwm, random):
    t = np.linspace(0, 12, 200)
    result = mwm.fit({"t": t, "y": random.poisson(9000 * np.exp(-0.7 * t) + 25)})
    assert result["loss"] == "counting" and result["error"] == pytest.approx(1, abs=0.15)
    assert "like that of counts" in result["remarks"][0]
    found = api.Result(result["record"]).best().predict([0, 6, 20])
    assert found == pytest.approx(9000 * np.exp(-0.7 * np.array([0, 6, 20])) + 25, rel=0.06)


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


def test_a_pole_is_kept_where_the_rows_demand_it(random):
    x = random.uniform(0.2, 2, 60) * random.choice([-1, 1], 60)
    assert api.fit({"x": x}, 2 / x, generations=50, seed=1).formula == "2/x"


def test_formulas_that_few_rows_cannot_tell_apart_are_shown(mwm, random):
    x = random.uniform(1, 2, 15)
    result = mwm.fit({"x": x, "y": 4 * x**1.3 + random.normal(0, 0.4, 15)}, generations=30)
    said = mwm("resume", result["record"], "--headless")
    assert result["rivals"] and all(each["readable"] in said for each in result["rivals"])
    assert "cannot tell it from" in said and re.search(r"\n\* +\d+ ", said)


def test_folds_cross_validate_the_whole_search(mwm, random):
    x = random.uniform(0, 1, (40, 3))
    y = 2 * x[:, 0] + random.normal(0, 0.3, 40)
    model = api.fit(x, y, generations=8, seed=1, folds=4)
    predictions = np.empty(40)
    for fold in range(1, 5):
        own = model.result.best(f"fit fold {fold}")
        unseen = ~np.isin(y, own.problem.targets)
        assert unseen.sum() == 10
        predictions[unseen] = own.predict(x[unseen])
    assert model.held_out_error == pytest.approx(np.sqrt(np.mean((predictions - y) ** 2)))
    assert model.formula == api.fit(x, y, generations=8, seed=1).formula
    result = mwm.fit({"x": x[:, 0], "y": y}, "--folds=2", generations=3)
    assert result["held_out_error"] > 0 and len(result["arms"]) == 1


def test_a_small_wide_table_gets_a_shrunken_plane(random):
    x, weights = random.normal(size=(1030, 14)), random.normal(size=14)
    y = x @ weights + random.normal(0, 2, 1030)
    model = api.fit(x[:30], y[:30], generations=20, seed=1)
    plain = np.linalg.lstsq(np.c_[x[:30], np.ones(30)], y[:30])[0]
    assert model.found.shrunk
    assert np.std(model.predict(x[30:]) - y[30:]) < np.std(x[30:] @ plain[:-1] - y[30:])


def test_small_noisy_tables_get_small_formulas(random):
    sizes = []
    for _ in range(7):
        x = random.uniform(0, 2, (30, 2))
        sizes.append(
            api.fit(x, 450 * x[:, 0] + random.normal(0, 120, 30), generations=25, seed=1).operations
        )
    assert np.median(sizes) <= 2 and max(sizes) <= 6


def test_outliers_are_not_fitted_with_spikes(random):
    x = random.uniform(0, 5, 100)
    y = 6 * x + 40 * (random.random(100) < 0.1) + random.normal(0, 0.1, 100)
    assert (
        np.median([api.fit(x, y, generations=15, seed=seed).operations for seed in range(7)]) <= 4
    )


def test_noise_gets_no_formula_that_is_wild_near_the_rows(random):
    for seed in range(5):
        x = random.uniform(1, 2, (25, 2))
        y = x[:, 0] + random.standard_t(4, 25) * 0.3
        near = api.fit(x, y, generations=25, seed=seed).predict(random.uniform(0.9, 2.1, (5000, 2)))
        assert y.min() - np.ptp(y) < near.min() and near.max() < y.max() + np.ptp(y)


def test_constants_are_rounded_only_where_it_does_no_harm(mwm, random):
    x = random.uniform(1, 2, 60)
    z = x + random.uniform(0, 1e-4, 60)
    result = mwm.fit({"x": x, "z": z, "y": 1000.004 * x - 1000 * z})
    for formula in (result["formula"], result["readable"]):
        found = api.Model.typed(formula, None, api.Result(result["record"]).best().problem)
        assert found.error < 1e-10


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
    assert "R2 undefined" in mwm("resume", result["record"], "--headless")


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


def test_the_functions_and_the_size_are_the_users_to_choose(mwm, random):
    x = random.uniform(0, 3, 80)
    result = mwm.fit(
        {"x": x, "y": np.sin(2 * x)},
        "--set=functions=add,mul",
        "--set=max_operations=12",
        generations=15,
    )
    assert result["r2"] > 0.9
    for entry in result["front"]:
        assert entry["operations"] <= 12 and not re.search("[/a-df-w]", entry["formula"])


def test_soft_fits_count_their_blends(mwm, random):
    x = random.uniform(0, 3, (2, 200))
    result = mwm.fit(
        {
            "a": x[0],
            "b": x[1],
            "y": np.sin(2 * x[0]) * np.exp(x[1] / (x[0] + 1)) + random.normal(0, 0.1, 200),
        },
        "--gamma",
        0.7,
        generations=15,
    )
    assert result["r2"] > 0.9 and result["arms"][0]["best"]["gamma"] == 0.7
    counts = [
        len(re.findall(r" [-+] |-(?=[a-z(])|\*\*|[*/]|[a-z]\(", e["formula"]))
        for e in result["front"]
    ]
    assert [entry["operations"] for entry in result["front"]] == counts
    assert max(counts) > 5


def test_a_seed_starts_the_search(mwm, random):
    x, y = random.uniform(1, 2, (2, 60))
    table = {"x": x, "y": y, "z": 3 * np.sin(x**2.5 / (y + 2)) * np.log(x + y * y)}
    seed = "--set=start_from=sin(x^2.5/(y + 1.9))*log(x + y^2)"
    assert (
        mwm.fit(table, seed, generations=2)["error"]
        < 1e-10
        < mwm.fit(table, generations=2)["error"]
    )


@pytest.mark.parametrize("seed", ["log(x)", "a = x; " + "a = a*a + a; " * 60])
def test_a_seed_that_cannot_be_kept_is_refused(mwm, seed):
    said = mwm.refusal("run", "--preset=nguyen-1", f"--set=start_from={seed}")
    assert "no value" in said or "at most" in said


def test_a_large_table_is_sampled_and_scored_whole(random):
    x = random.uniform(-2, 2, (60_000, 3))
    y = x[:, 0] * x[:, 1] + random.normal(0, 0.1, len(x))
    model = api.fit(x, y, generations=70, seed=1, runs=1)
    assert model.error == pytest.approx(np.sqrt(np.mean((model.predict(x) - y) ** 2)))
    assert model.held_out_error == pytest.approx(0.1, abs=0.003)  # on rows outside the sample
    assert model.error < 0.101 and model.operations <= 4


def test_predict_matches_columns_by_name_without_the_first_table(mwm, random):
    a, b = random.uniform(1, 2, (2, 30))
    record = mwm.fit({"flow rate": a, "=b": b, "y": a / b})["record"]
    Path("table.csv").unlink()
    write_table("new.csv", {"note": ["p", "q", "r"], "=b": [2, "", 0], "Flow Rate": [3, 1, 1]})
    rows = list(csv.DictReader(mwm("predict", record, "new.csv").splitlines()))
    assert [(row["line"], row["prediction"]) for row in rows] == [
        ("2", "1.5"),
        ("3", ""),
        ("4", ""),
    ]
    assert "'=b" in rows[0] and [row["outside"] for row in rows] == ["1", "1", "1"]
    write_table("in.csv", {"flow rate": [1.5], "=b": [1.5]})
    assert mwm("predict", record, "in.csv").splitlines()[1] == "2,1.5,1.5,0,1.0"
    write_table("short.csv", {"flow rate": [1, 2], "c": [1, 2]})
    assert "'=b'" in mwm.refusal("predict", record, "short.csv")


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


def test_folds_spare_only_the_named_outliers(random):
    x = np.r_[1.0, random.uniform(1.5, 10, 29)]
    y = np.log(x - 0.999) + random.normal(0, 0.01, 30)
    y[12] += 5
    model = api.fit(x[:, None], y, folds=4, generations=15, seed=1, start_from="log(x1 - 0.999)")
    assert model.outliers == [12] and model.error < 0.02
    # No search can foresee the first row without having seen it.
    assert model.held_out_error > 0.1


def test_a_rare_value_is_no_outlier(random):
    x = random.uniform(1, 2, 100)
    for y in (1.0 + (np.arange(100) % 13 == 0), x * (np.arange(100) % 11 == 0)):
        model = api.fit(x[:, None], y, generations=5, seed=1)
        assert not model.outliers and model.error > 0


def test_a_kink_and_growth_over_calendar_years_are_written_plainly(random):
    x = random.uniform(0, 10, 100)
    kink = 3 * np.abs(x - 6) + 2 + random.normal(0, 0.1, 100)
    assert re.search(
        r"abs\(x1 - [56]\.", api.fit(x[:, None], kink, generations=40, seed=1).readable
    )
    growth = 5 * np.exp(0.3 * x + random.normal(0, 0.01, 100))
    model = api.fit(1990 + 3 * x[:, None], growth, generations=40, seed=1)
    assert re.fullmatch(r"y = exp\(0\.\d+\*\(x1 - 197[\d.]+\)\)", model.readable)


def test_with_folds_seconds_are_for_each_search_on_resuming_too(random):
    x = random.uniform(1, 2, (40, 1))
    y = x[:, 0] + random.normal(0, 0.1, 40)
    api.fit(x, y, folds=3, seconds=0.1, seed=1, out="a.mwm")
    assert api.resume("a.mwm", seconds=0.3).summary["seconds"] >= 1.2
    with pytest.raises(api.UserError, match="4 rows are too few for 2 folds"):
        api.fit(x[:4], y[:4], folds=2, generations=1)


def test_a_series_that_matches_every_row_does_not_end_the_search(random):
    x = random.uniform(-0.5, 0.5, (200, 1))
    series = " + ".join(f"{0.3 / math.factorial(k)!r}*x1^{k}" for k in range(11))
    settings = {"generations": 45, "seed": 1, "start_from": series, "functions": ["add", "mul"]}
    model = api.fit(x, 0.3 * np.exp(x[:, 0]), **settings)
    assert model.error < 1e-11 and model.result.summary["generation"] == 45
