"""Each column of a table becomes a quantity or a label, or is no input."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from tests.support.tables import read


def test_labels_become_inputs_and_are_no_quantities(mwm, random):
    x, subject, sex = (
        random.uniform(1, 2, 60),
        np.repeat([3, 1, 2], 20),
        random.choice(["f", "m"], 60),
    )
    result = mwm.fit({"x": x, "Subject": subject, "sex": sex, "y": x + 2 * (sex == "m")})
    assert list(result["variables"]) == ["x", "Subject_1", "Subject_2", "Subject_3", "sex_m"]
    Path("new.csv").write_text("x,sex\n1,m\n1,f\n1,other\n")
    rows = csv.DictReader(io.StringIO(mwm("predict", result["record"], "new.csv")))
    assert [row["prediction"] for row in rows] == ["3.0", "1.0", ""]


def test_a_count_of_trials_is_a_quantity_if_the_target_follows_it(mwm, random):
    trial, run = np.tile(np.arange(1, 11), 6), np.repeat(np.arange(6), 10)
    y = 500 / trial + np.take([3, -2, 5, 0, -4, 2], run)
    result = mwm.fit({"trial": trial, "run": run, "y": y}, generations=1)
    assert list(result["variables"]) == ["trial", *(f"run_{n}" for n in range(6))]


@pytest.mark.parametrize("title", ["yerr", "y_err", "sigma_y", "Y error (m)", "SD", "dy"])
def test_the_targets_error_is_no_input(title):
    problem = read(f"a,y,{title}\n1,5,1\n2,10,2\n3,20,4\n")
    assert problem.variables == ("a",) and "the error of y" in problem.notes[1]


def test_wells_are_labels():
    assert "well (labels)" in read("well,a,y\n1E1,1,2\n2E2,2,3\n3D1,3,5\n").notes[1]
    assert "labels" in read("well,a,y\n1E1,1,2\n2E2,2,3\n3E1,3,5\n").notes[1]
