"""Arms are compared only on equal terms."""

from pathlib import Path

import numpy as np
from scipy import stats

from mwm.core import api
from tests.support.exports import results_table
from tests.support.presets import LINEAR, MIXED


def test_arms_are_compared_after_equal_evaluations(mwm):
    assert "from 1,010 to 4,200 evaluations" in mwm(
        "run", *MIXED, "--generations", 21, "--out=a.mwm"
    )
    mwm("report", "a.mwm", "--figures", "out")
    rows = mwm.rows("a.mwm")

    def errors(arm, generation):
        return [float(r["test"]) for r in rows if (r["arm"], r["generation"]) == (arm, generation)]

    linear, cartesian, *_ = results_table("out")
    first, second = errors("linear", "5"), errors("cartesian", "21")
    assert (linear["evaluations"], cartesian["evaluations"]) == ("1000", "1010")
    assert float(linear["median_test"]) == np.median(first)
    assert float(cartesian["a12"]) == stats.mannwhitneyu(first, second).statistic / 16
    assert "linear is taken at generation 5." in Path("a.html").read_text("utf-8")
    assert api.Result("a.mwm").table()["median_test"][1] == np.median(second)

    mwm("run", *MIXED, "--generations", 2, "--out=early.mwm")
    mwm("report", "early.mwm")
    assert "for no generation within the evaluations: linear and linear-soft." in Path(
        "early.html"
    ).read_text("utf-8")


def test_no_p_is_given_between_different_draws_of_the_points(mwm):
    for name, seed in (("a", 1), ("b", 2), ("c", 1)):
        options = ["--target=keijzer-4" if name == "c" else "--target=nguyen-7", "--seed", seed]
        mwm("run", *LINEAR, *options, "--generations=2", f"--out={name}.mwm")
    mwm("report", "a.mwm", "b.mwm", "c.mwm", "--figures", "out")
    assert [bool(row["p"]) for row in results_table("out")] == [
        False,
        True,
        False,
        False,
        False,
        True,
    ]
    caption = Path("out/results.tex").read_text("utf-8")
    assert "On nguyen-7 the seeds drew different" in caption and "keijzer-4 (200 of 201)" in caption


def test_a_sweep_over_targets_has_no_best_arm(mwm):
    mwm("run", *LINEAR, "--set=sweep.target=degree5,degree15", "--generations=2", "--out=a.mwm")
    assert "--arm" in mwm.refusal("export", "a.mwm", "a.py")
    mwm("export", "a.mwm", "a.py", "--arm=soft degree15")
    assert "degree15" in Path("a.py").read_text()
