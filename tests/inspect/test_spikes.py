"""The scan finds poles and spikes between the training points."""

import csv
from pathlib import Path

import numpy as np
import pytest

from mwm.core import api
from mwm.core.model.lookup import typed_model
from mwm.core.problems.problem import Problem
from tests.support.tables import write_table


def typed(formula, *columns):
    inputs = np.array(columns)
    names = ("x", "z")[: len(inputs)]
    problem = Problem("", names, "y", inputs, inputs[0] ** 2, np.ones(inputs.shape[1]), "squared")
    return typed_model(formula, None, problem)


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
    line = typed_model("R2 := X; R1 := R1 % R2", smooth.settings.arms[1], smooth.best().problem)
    assert line.predict([0.5, 3]) == pytest.approx([0.5 / 1.25**0.5, 3 / 10**0.5])
