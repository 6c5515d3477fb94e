"""Equal budgets, and the figures and tables that compare arms."""

import csv
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import FIT, LINEAR
from scipy import stats

from mwm.core import api
from mwm.core.compare import statistics
from mwm.core.driver import runner, study

MIXED = ["--preset=linear-vs-cartesian", "--runs=4", "--seed=1", "--set=target=septic"]
MIXED += ["--set=linear.population=200", "--set=linear-soft.population=200"]


def table(folder):
    return list(csv.DictReader(Path(folder, "results.csv").read_text("utf-8").splitlines()))


def last_rows(rows):
    return {(row["arm"], row["run"]): row for row in rows}


def test_a_budget_ends_each_run(mwm):
    result = mwm.json("run", *MIXED, "--evaluations", 1000)
    assert result["ending"] == "the evaluations are spent" and result["generation"] == 20
    assert [arm["evaluations"] for arm in result["arms"]] == [1000, 962, 1000, 962]
    rows, free = (
        mwm.rows(result["record"]),
        mwm.rows(mwm.json("run", *MIXED, "--generations", 5)["record"]),
    )
    assert rows[: len(free)] == free
    for key, row in last_rows(rows).items():
        if key[0].startswith("linear"):
            assert row == last_rows(free)[key] | {"generation": "20", "improved": "0"}
    assert "takes 200 evaluations" in mwm.refusal("run", *MIXED, "--evaluations", 100)


@pytest.mark.parametrize("how", ["checkpoint", "history", "batches"])
def test_a_larger_budget_gives_the_same_runs_as_if_it_had_been_the_first(mwm, monkeypatch, how):
    whole = mwm.json("run", *MIXED, "--evaluations", 2000)
    if how == "batches":
        monkeypatch.setattr(runner, "IN_MEMORY", 0)
        monkeypatch.setattr(study, "BATCH_BYTES", 250_000)
    mwm("run", *MIXED, "--evaluations", 600, "--out", "a.mwm")
    assert mwm.json("resume", "a.mwm")["arms"][0]["evaluations"] == 600
    assert "is the total" in mwm.refusal("resume", "a.mwm", "--headless", "--evaluations", 400)
    mwm("resume", "a.mwm", "--headless", "--evaluations", 1200)
    if how == "history":
        with closing(sqlite3.connect("a.mwm")) as database, database:
            database.execute("DELETE FROM arrays WHERE owner = 'checkpoint'")
    assert mwm.json("resume", "a.mwm", "--evaluations", 2000)["arms"] == whole["arms"]
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")


def test_a_fit_stops_when_it_has_had_its_evaluations(mwm):
    rows = mwm.rows(mwm.json("run", *FIT, "--evaluations", 20_000)["record"])
    spent = np.array([int(row["evaluations"]) for row in rows]).reshape(-1, 2).max(axis=1)
    assert spent[-2] < 20_000 <= spent[-1]


def test_arms_are_compared_after_equal_evaluations(mwm):
    assert "from 1,010 to 4,200 evaluations" in mwm(
        "run", *MIXED, "--generations", 21, "--out=a.mwm"
    )
    mwm("report", "a.mwm", "--figures", "out")
    rows = mwm.rows("a.mwm")

    def errors(arm, generation):
        return [float(r["test"]) for r in rows if (r["arm"], r["generation"]) == (arm, generation)]

    linear, cartesian, *_ = table("out")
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


def test_a_sweep_has_every_arm_in_a_panel_for_each_target(mwm):
    sweep = ["gamma=0.3,0.5,0.7,0.9,1", "tournament=2,4", "target=degree5,signed9,koza-2"]
    options = [*LINEAR, "--preset=degree13-gammas", "--generations=3"]
    mwm("run", *options, *(f"--set=sweep.{each}" for each in sweep), "--out=a.mwm")
    mwm("report", "a.mwm", "--figures", "out")
    for name in ("fitness", "test", "final-errors", "length"):
        texts = re.findall("<!-- (.*) -->", Path(f"out/{name}.svg").read_text("utf-8"))
        assert {"degree5", "signed9", "koza-2", "gamma=1 tournament=4"} <= set(texts)
    assert Path("out/fitness.svg").read_text().count("stroke-width: 1.3") == 3 * 10 + 10
    rows, shown = table("out"), Path("out/heat-map.svg").read_text()
    assert len(rows) == 30 and all(f"<!-- {float(r['median_test']):.3g} -->" in shown for r in rows)
    medians = np.array([float(row["median_test"]) for row in rows]).reshape(3, 10)
    p = stats.friedmanchisquare(*medians.T).pvalue
    assert f"By Friedman's test, p = {p:.2g}." in Path("out/captions.txt").read_text("utf-8")
    assert all(f"tournament={row['tournament']} " in row["arm"] for row in mwm.rows("a.mwm"))


def test_the_critical_differences_of_demsar():
    """His example has 4 methods on 14 data sets, and a critical difference of 1.25."""
    errors = np.random.default_rng(0).random((14, 4))
    assert statistics.ranking(errors).critical_difference == pytest.approx(1.25, abs=0.005)
    assert statistics.ranking(np.array([[1.0, 2], [10, 30], [5, 6], [1, 9], [2, 3]])).p == 1 / 16
    assert statistics.ranking(np.ones((3, 3))).p == 1


def test_no_p_is_given_between_different_draws_of_the_points(mwm):
    for name, seed in (("a", 1), ("b", 2), ("c", 1)):
        options = ["--target=keijzer-4" if name == "c" else "--target=nguyen-7", "--seed", seed]
        mwm("run", *LINEAR, *options, "--generations=2", f"--out={name}.mwm")
    mwm("report", "a.mwm", "b.mwm", "c.mwm", "--figures", "out")
    assert [bool(row["p"]) for row in table("out")] == [False, True, False, False, False, True]
    caption = Path("out/results.tex").read_text("utf-8")
    assert "On nguyen-7 the seeds drew different" in caption and "keijzer-4 (200 of 201)" in caption


def test_a_report_on_several_records(mwm):
    mwm("run", *LINEAR, "--generations=6", "--out=long.mwm")
    mwm(
        "run", *LINEAR, "--generations=4", "--seed=6", "--set=hard.name==$x_\\γ&", "--out=short.mwm"
    )
    mwm("run", *LINEAR, "--generations=2", "--set=noise=0.1", "--out=noisy.mwm")
    mwm("run", *FIT, "--generations=2", "--out=fit.mwm")
    mwm("report", "long.mwm", "short.mwm", "noisy.mwm", "fit.mwm", "--figures", "out")
    assert [(row["target"], row["arm"], row["evaluations"]) for row in table("out")] == [
        ("degree13", "long: soft", "240"),
        ("degree13", "hard", "240"),
        ("degree13", "short: soft", "240"),
        ("degree13", "'=$x_\\γ&", "240"),
        ("degree13 (2)", "noisy: soft", "120"),
        ("degree13 (2)", "hard", "120"),
    ]
    assert r"=\$x\_\textbackslash{}$\gamma$\& &" in Path("out/results.tex").read_text("utf-8")
    assert "fit: Formula for keijzer-4" in Path("report.html").read_text("utf-8")
    assert "named twice" in mwm.refusal("report", "long.mwm", "long.mwm")
    assert "exists already" in mwm.refusal("report", "long.mwm", "--figures", "out")
    assert not Path("long.html").exists()
