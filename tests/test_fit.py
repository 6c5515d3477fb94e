import csv
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import write_table

from mwm.core import api


def test_an_exact_law_is_found_written_plainly_and_ends_the_search(mwm, random):
    x, y = random.uniform(0.5, 3, (2, 80))
    result = mwm.fit({"x": x, "y": y, "z": 3 * x - 2 * x * y - x**2}, generations=2000)
    assert sorted(result["formula"].split(" - ")) == ["2*x*y", "3*x", "x**2"]
    assert (result["operations"], result["ending"]) == (6, "every run is solved")


def test_inner_constants_are_tuned(mwm, random):
    t = random.uniform(0, 800, 40)
    result = mwm.fit({"t": t, "v": 240 * (1 - np.exp(-0.0055 * t))}, generations=2000)
    assert result["formula"] == "240 - 240*exp(-0.0055*t)"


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


def test_no_formula_of_the_front_has_a_pole_in_range(mwm, random):
    x = np.r_[random.uniform(-2, -0.2, 30), random.uniform(0.2, 2, 30)]
    result = api.Result(mwm.fit({"x": x, "y": 1 / x}, generations=20)["record"])
    dense = np.r_[0.0, np.linspace(x.min(), x.max(), 20_001)]
    assert all(np.isfinite(result.best(size=size).predict(dense)).all() for size in range(51))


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

    assert slip(mwm.fit(table, generations=10)) > 1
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
        {"a": x[0], "b": x[1], "y": np.sin(x[0]) * x[1]}, "--gamma", 0.7, generations=15
    )
    assert result["r2"] > 0.9 and result["arms"][0]["best"]["gamma"] == 0.7
    counts = [len(re.findall(r" [-+] |\*\*|[*/]|[a-z]\(", e["formula"])) for e in result["front"]]
    assert [entry["operations"] for entry in result["front"]] == counts
    assert any("0.30000000000000004*" in entry["formula"] for entry in result["front"])


def test_a_seed_starts_the_search(mwm, random):
    x, y = random.uniform(1, 2, (2, 60))
    table = {"x": x, "y": y, "z": 3 * np.sin(x**2.5 / (y + 2)) * np.log(x + y * y)}
    seed = "--set=start_from=sin(x^2.5/(y + 1.9))*log(x + y^2)"
    assert (
        mwm.fit(table, seed, generations=2)["error"]
        < 1e-10
        < mwm.fit(table, generations=2)["error"]
    )


@pytest.mark.parametrize("seed", ["1/(x - 0.3)", "a = x; " + "a = a*a + a; " * 60, "x^63.5^2"])
def test_a_seed_that_cannot_be_kept_is_refused(mwm, seed):
    said = mwm.refusal("run", "--preset=nguyen-1", f"--set=start_from={seed}")
    assert "pole" in said or "at most" in said


def test_a_large_table_is_sampled_and_scored_whole(random):
    x = random.uniform(-2, 2, (60_000, 3))
    y = x[:, 0] * x[:, 1] + random.normal(0, 0.1, len(x))
    model = api.fit(x, y, generations=70, seed=1, runs=1)
    assert model.error == pytest.approx(np.sqrt(np.mean((model.predict(x) - y) ** 2)))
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
    assert "'=b" in rows[0]
    write_table("short.csv", {"flow rate": [1, 2], "c": [1, 2]})
    assert "'=b'" in mwm.refusal("predict", record, "short.csv")
