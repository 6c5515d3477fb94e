"""Test errors, and spikes between the training points."""

import csv
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
from conftest import CARTESIAN, FIT, LINEAR, ROOT, write_table

from mwm.core import api
from mwm.core.experiment.setup import Setup
from mwm.core.problems.catalogue import TARGETS
from mwm.core.problems.problem import Problem
from mwm.core.settings.load import load

MIDPOINTS = -1 + (np.arange(200) + 0.5) / 100


def exported(mwm, record, *choice):
    mwm("export", record, "program.py", "--force", *choice)
    return runpy.run_path("program.py")["predict"]


@pytest.mark.parametrize(
    ("options", "truth", "points"),
    [
        (LINEAR, reference.degree13, 21),
        ([*LINEAR, "--set=division=smooth"], reference.degree13, 21),
        ([*LINEAR, "--preset=gamma-adaptive"], reference.degree13, 21),
        ([*LINEAR, "--preset=gamma-evolved"], reference.degree13, 21),
        ([*LINEAR, "--preset=blend-average"], reference.degree13, 21),
        ([*LINEAR, "--preset=noisy-target"], reference.degree13, 21),
        ([*CARTESIAN, "--gamma=0.8"], lambda x: x**7 - 2 * x**5 + x**3, 50),
        ([*CARTESIAN, "--set=division=smooth"], lambda x: x**7 - 2 * x**5 + x**3, 50),
    ],
)
def test_each_runs_test_error_is_that_of_its_exported_program(mwm, options, truth, points):
    result = mwm.json("run", *options, "--generations", 12)
    arm, record = result["arms"][0], result["record"]
    rows = [r for r in mwm.rows(record) if (r["arm"], r["generation"]) == (arm["name"], "12")]
    for row in rows:
        predict = exported(mwm, record, "--arm", arm["name"], "--run", row["run"])
        error = np.abs(predict(MIDPOINTS) - truth(MIDPOINTS)).mean() * points
        assert float(row["test"]) == pytest.approx(error, rel=1e-9)
        model = api.Result(record).best(arm["name"], run=int(row["run"]))
        assert (model.error, model.test_error) == (float(row["best"]), float(row["test"]))
    assert arm["median_test"] == np.median([float(row["test"]) for row in rows])


@pytest.mark.parametrize("preset", ["moving-target", "gamma-rising", "degree13"])
def test_the_log_has_the_test_error_of_each_generation(mwm, preset):
    whole = mwm.rows(mwm.json("run", *LINEAR, "--preset", preset, "--generations", 14)["record"])
    for last in (1, 11):
        short = api.Result(
            mwm.json("run", *LINEAR, "--preset", preset, "--generations", last)["record"]
        )
        for row in (row for row in whole if row["generation"] == str(last)):
            assert float(row["test"]) == short.best(row["arm"], run=int(row["run"])).test_error


def test_the_standard_test_sets():
    setup = Setup.prepare(load("fit", {"sweep.target": list(TARGETS)}))
    tests = {arm.target: setup.test(arm) for arm in setup.settings.arms}
    sizes = {"keijzer-1": 2001, "keijzer-12": 601**2, "vladislavleva-4": 5000, "nguyen-7": 1000}
    assert {name: len(tests[name].targets) for name in sizes} == sizes
    assert tests["sextic"].inputs[0] == pytest.approx(MIDPOINTS)
    assert tests["keijzer-6"].targets == pytest.approx(np.cumsum(1 / np.arange(1, 121)))
    assert not np.isin(tests["nguyen-7"].inputs, setup.problems["nguyen-7"].inputs).any()


def test_a_fit_is_tested_too(mwm):
    result = mwm.json("run", *FIT, "--generations", 5)
    x = np.linspace(0.05, 10.05, 201)
    truth = x**3 * np.exp(-x) * np.cos(x) * np.sin(x) * (np.sin(x) ** 2 * np.cos(x) - 1)
    error = np.sqrt(np.mean((exported(mwm, result["record"])(x) - truth) ** 2))
    logged = float(mwm.rows(result["record"])[-1]["test"])
    assert (
        result["test_error"] == result["arms"][0]["median_test"] == logged == pytest.approx(error)
    )
    exact = mwm.json("run", "--preset=nguyen-1", "--seed=1", "--generations=40")["arms"][0]
    assert exact["solved_on_test"] == exact["solved"] == exact["runs"]


def test_a_released_record_gets_test_errors(mwm):
    shutil.copy(ROOT / "tests" / "records" / "format-1-study.mwm", "old.mwm")
    row = mwm.rows("old.mwm")[-1]
    predict = exported(mwm, "old.mwm", "--arm", row["arm"], "--run", row["run"])
    error = np.abs(predict(MIDPOINTS) - reference.degree13(MIDPOINTS)).mean() * 21
    assert float(row["test"]) == pytest.approx(error)


@pytest.mark.parametrize("preset", [[], LINEAR], ids=["fit", "linear"])
def test_a_test_table_is_scored_kept_and_never_searched(mwm, random, preset):
    x, new = random.uniform(1, 2, 40), random.uniform(1, 3, 9)
    write_table("t.csv", {"flow rate": x, "y": x**2 + random.normal(0, 0.1, 40)})
    lines = [f"{y};a;{x}".replace(".", ",") for x, y in zip(new, new**2, strict=True)]
    Path("new.csv").write_text("\n".join(["Y;note;Flow Rate", *lines, ";b;2"]))
    options = ["run", *preset, "--data=t.csv", "--target=y", "--generations=6", "--seed=1"]
    plain, tested = mwm.json(*options, "--set=test_share=0"), mwm.json(*options, "--test=new.csv")
    Path("new.csv").unlink()
    before, after = (mwm.rows(each["record"]) for each in (plain, tested))
    assert [row | {"test": ""} for row in after] == before
    assert plain["held_out_error"] is plain["arms"][0]["median_test"] is None
    error = np.sqrt(np.mean((exported(mwm, tested["record"])(new) - new**2) ** 2))
    assert tested["held_out_error"] == tested["test_error"] == pytest.approx(error)
    assert "In new.csv: Left out line 11: no target or weight." in tested["notes"]


def test_a_comparison_splits_a_table_and_a_fit_does_not(mwm, random):
    x = random.uniform(1, 2, 40)
    write_table("t.csv", {"x": x, "y": x**2})
    options = ["--data=t.csv", "--target=y", "--generations=3"]
    linear, fit = mwm.json("run", *LINEAR, *options), mwm.json("run", *options)
    assert (linear["rows"], fit["rows"], fit["test_error"]) == (30, 40, None)
    model = api.Result(linear["record"]).best()
    assert sorted([*model.problem.inputs[0], *model.test.inputs[0]]) == sorted(x)
    assert mwm.json("run", *options, "--set=test_share=0.5")["rows"] == 20


def test_bad_test_rows_are_refused(mwm, random):
    x = random.uniform(1, 2, 20)
    write_table("t.csv", {"x": x, "z": x[::-1], "y": x})
    write_table("lacking.csv", {"x": x + 1, "y": x})
    options = ["run", "--data=t.csv", "--target=y"]
    assert "'z'" in mwm.refusal(*options, "--test=lacking.csv")
    assert "test nothing" in mwm.refusal(*options, "--test=t.csv")
    assert "several targets" in mwm.refusal("run", "--preset=soft-vs-hard", "--test=t.csv")
    assert "There is no run 4" in mwm.refusal(
        "export", mwm.json("run", *LINEAR, "--generations=1")["record"], "a.py", "--run=4"
    )


def test_arrays_to_test_a_fit_on(random):
    x, new = random.uniform(1, 2, (2, 30))
    model = api.fit({"x": x}, 3 * x, test=({"x": new}, 3 * new + 1), generations=3)
    model.save("a.mwm")
    assert model.test_error == api.Result("a.mwm").best().test_error == pytest.approx(1)


def test_test_rows_that_cannot_be_scored_are_counted(random):
    x = random.uniform(1, 2, 30)
    model = api.fit(
        x, 3 * x, test=([1, np.nan, 2, 3], [3, 1, 0, 9]), loss="relative", generations=3
    )
    assert "2 of the 4 test rows are not scored" in model.result.summary["remarks"][-1]


def typed(formula, *columns):
    inputs = np.array(columns)
    names = ("x", "z")[: len(inputs)]
    problem = Problem("", names, "y", inputs, inputs[0] ** 2, np.ones(inputs.shape[1]), "squared")
    return api.Model.typed(formula, None, problem)


def test_the_scan_finds_a_pole_that_no_grid_would(random):
    x = np.linspace(-1, 1, 21)
    for place in random.uniform(-1, 1, 20):
        (spike,) = typed(f"x^2 + 1e-7/(x - {place})", x).spikes
        assert spike.at["x"] == pytest.approx(place, abs=1e-6) and abs(spike.value) > 100
    assert "has no value" in typed("x^2 + sqrt((x - 0.32)*(x - 0.36))", x).warnings[0]
    for smooth in ("x^2", "40*x^13", "sin(9*x)", "abs(x - 0.33)", "3", "x % x"):
        assert not typed(smooth, x).spikes


def test_the_scan_between_rows_of_several_inputs(random):
    x, z = random.uniform(-1, 1, (2, 100))
    worst = typed("x^2 + 1e-4/(x - z - 0.2)", x, z).spikes[0]
    assert worst.at["x"] - worst.at["z"] == pytest.approx(0.2, abs=1e-5)
    assert not typed("x^2 + sin(5*x*z)", x, z).spikes
    assert not typed("x^3*z^3", *10 ** random.uniform(-3, 3, (2, 100))).spikes


def test_a_spike_is_named_wherever_the_program_goes(mwm):
    write_table("t.csv", {"x": (x := np.array([-3, -2, -1, 1, 2, 3.5])), "y": 1 / (x - 0.25)})
    options = [
        "run",
        "--data=t.csv",
        "--target=y",
        "--generations=3",
        "--set=start_from=1/(x-0.25)",
    ]
    said = "Do not trust it near x = 0.25"
    assert said in mwm(*options, "--out=a.mwm")
    assert mwm.json(*options)["arms"][0]["best"]["spikes"][0]["at"]["x"] == pytest.approx(0.25)
    for name in ("a.py", "a.c", "a.tex", "a.txt", "a.html"):
        mwm("export", "a.mwm", name)
        assert said in Path(name).read_text()
    assert said in mwm.attempt("predict", "a.mwm", "t.csv").err


def test_soft_programs_spike_and_smooth_division_has_no_pole(mwm):
    """In the reference, 42% of soft runs are solved on the test points."""
    arms = mwm.json(
        "run", "--preset=degree13", "--runs=40", "--generations=40", "--seed=1", "--out=a.mwm"
    )
    assert abs(arms["arms"][0]["solved_on_test"] / 40 - 0.42) < 3 * (0.42 * 0.58 / 40) ** 0.5
    mwm("report", "a.mwm", "--figures=out")
    soft, hard = csv.DictReader(Path("out/results.csv").read_text().splitlines())
    assert int(soft["spiked"]) > 20 and int(hard["spiked"]) < 8
    smooth = api.run("degree13", runs=1, generations=1, division="smooth")
    line = api.Model.typed("R2 := X; R1 := R1 % R2", smooth.settings.arms[1], smooth.best().problem)
    assert line.predict([0.5, 3]) == pytest.approx([0.5 / 1.25**0.5, 3 / 10**0.5])
