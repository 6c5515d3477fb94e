"""The formula search keeps to the functions, size, seed and threshold that it is given."""

import re

import numpy as np
import pytest

from tests.support.presets import FIT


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


def test_a_soft_fit_keeps_to_max_operations(mwm):
    result = mwm.json("run", *FIT, "--gamma=0.7", "--set=max_operations=30", "--generations=40")
    assert 15 < max(entry["operations"] for entry in result["front"]) <= 30


@pytest.mark.parametrize("rule", ["solved_below=0.1", "solved_within=0.3"])
def test_a_fit_stops_at_the_users_threshold(mwm, random, rule):
    x = random.uniform(0, 3, 50)
    result = mwm.fit({"x": x, "y": x**2 + random.normal(0, 0.03, 50)}, f"--set={rule}")
    assert result["ending"] == "every run is solved" and result["generation"] < 10
    assert result["error"] < float(rule.partition("=")[2])


@pytest.mark.parametrize(
    ("option", "stop"), [("--set=start_from=pi*sin(x^2.5) - 2", 1), ("--model=a*sin(x^b) - 2", 2)]
)
def test_a_plan_that_holds_the_users_formula_survives_a_checkpoint(mwm, random, option, stop):
    x = random.uniform(1, 2, 40)
    table = {"x": x, "y": 3 * np.sin(x**2.4) + random.normal(0, 0.1, 40)}
    whole = mwm.fit(table, option, generations=4)
    part = mwm.fit(table, option, generations=stop)
    assert mwm.json("resume", part["record"], "--generations=4")["front"] == whole["front"]
