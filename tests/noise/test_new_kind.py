"""A kind of noise that is added in one file works in every part of a fit.

The noise is `RECIPROCAL` in tests/support/extended.py.
"""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats

from tests.support.extended import command, commands
from tests.support.marks import OWN_KERNELS
from tests.support.tables import write_table

pytestmark = OWN_KERNELS

ROWS = 200
FIT = ["run", "--data=table.csv", "--target=y", "--seed=1", "--json"]


def law(x, a, b):
    return a * x**b


def test_a_new_kind_of_noise_works_everywhere(extended, random):
    x = np.geomspace(1, 10, ROWS)
    y = 1 / (1 / law(x, 0.5, 1.3) + random.normal(0, 0.01, ROWS))
    write_table("table.csv", {"x": x, "y": y})
    values, covariance = optimize.curve_fit(lambda *given: 1 / law(*given), x, 1 / y, [1, 1])

    found = json.loads(command(*FIT, "--generations=10"))
    assert (found["loss"], found["named"]) == ("reciprocal", "c1*x**c2")
    assert [constant["value"] for constant in found["constants"]] == pytest.approx(values, 1e-5)

    stated = json.loads(command(*FIT, "--model=a*x^b", "--seconds=0", "--out=a.mwm"))
    assert stated["loss"] == "reciprocal"
    assert [constant["value"] for constant in stated["constants"]] == pytest.approx(values, 1e-6)
    errors = [constant["standard_error"] for constant in stated["constants"]]
    assert errors == pytest.approx(np.sqrt(covariance.diagonal()), 1e-4)

    # A band is even around the reciprocal, and as wide as SciPy's covariance says.
    last = list(
        csv.DictReader(command("predict", "a.mwm", "table.csv", "--interval=0.95").split())
    )[-1]
    curve = law(x[-1], *values)
    slopes = np.array([1 / values[0], np.log(x[-1])]) / curve
    half_width = stats.t.ppf(0.975, ROWS - 2) * np.sqrt(slopes @ covariance @ slopes)
    assert 1 / float(last["low"]) - 1 / curve == pytest.approx(half_width, 1e-3)
    assert 1 / curve - 1 / float(last["high"]) == pytest.approx(half_width, 1e-3)

    commands(["export", "a.mwm", "figure.svg"], ["export", "a.mwm", "report.html"])
    assert "miss of the reciprocal" in Path("figure.svg").read_text("utf-8")
    report = Path("report.html").read_text("utf-8")
    assert "RMS error of the reciprocal" in report
    assert "is even in the reciprocal" in report
