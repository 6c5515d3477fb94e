"""After a fit to a data frame, a plain array is read rightly or refused."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mwm.core import api
from mwm.core.errors import UserError
from mwm.core.problems.frames import from_frame
from mwm.core.problems.held_out import from_test_frame
from mwm.core.problems.points import inputs_for
from mwm.core.problems.settings import ProblemSettings
from mwm.core.report.exports.predictions import write_predictions
from tests.support.tables import read

SETTINGS = ProblemSettings()
X = np.linspace(1, 4, 12)
Y = 2 * X
NUMBERS = np.arange(12) % 3 + 1


def all_inputs(problem, rows):
    return inputs_for(problem, range(len(problem.variables)), rows)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize(
    ("columns", "by"),
    [
        ({"g": NUMBERS, "x": X}, "g"),
        ({"g": list("abc") * 4, "x": X}, "g"),
        ({"id": range(12), "g": NUMBERS, "x": X}, "g"),
        ({"yerr": X / 9, "x": X}, None),
        ({"Subject": [1, 2] * 6, "x": X}, None),
        ({"batch": NUMBERS, "c": 1, "yerr": X / 9, "x": X}, None),
        ({"sex": ["f", "m"] * 6, "x": X}, None),
    ],
)
def test_the_array_of_a_fitted_frame_is_read_as_that_frame(columns, by, wrap):
    frame = pd.DataFrame(columns)
    problem = from_frame(frame, Y, SETTINGS, by=by)
    np.testing.assert_array_equal(all_inputs(problem, wrap(frame.to_numpy())), problem.inputs)


def test_an_array_of_the_variables_is_still_read():
    problem = from_frame({"id": range(12), "sex": ["f", "m"] * 6, "x": X}, Y, SETTINGS)
    np.testing.assert_array_equal(all_inputs(problem, problem.inputs.T), problem.inputs)


@pytest.mark.parametrize("row", [[1, 2], [7, 2]])
def test_an_array_that_could_have_either_order_is_refused(row):
    problem = from_frame({"g": NUMBERS, "x": X}, Y, SETTINGS, by="g")
    with pytest.raises(UserError, match="give the columns by name"):
        all_inputs(problem, [row])


def test_a_saved_fit_knows_the_order_of_its_frame():
    frame = pd.DataFrame({"g": NUMBERS, "x": X})
    api.fit(frame, NUMBERS * X, by="g", model="a*x", seconds=0, out="fit.mwm")
    predictions = api.Result("fit.mwm").best().predict(frame.to_numpy())
    np.testing.assert_allclose(predictions, NUMBERS * X)


@pytest.mark.parametrize("line", [",,", "#3,5,9"])
def test_empty_rows_and_rows_that_are_commented_out_are_skipped_as_in_the_file(line):
    expected = read(f"x,z,y\n1,4,2\n2,1,4\n{line}\n4,2,8\n5,7,9\n")
    problem = from_frame(pd.read_csv("table.csv"), "y", SETTINGS)
    np.testing.assert_array_equal(problem.inputs, expected.inputs)
    assert problem.notes[1:] == tuple(n.replace("line 4", "row 2") for n in expected.notes[1:])


def test_weights_that_are_made_from_a_column_are_not_mistaken_for_it():
    frame = pd.DataFrame({"x": X, "n": NUMBERS, "y": Y})
    for weights in (1 / frame["y"], 1 / frame["n"]):
        problem = from_frame(frame, "y", SETTINGS, weights=weights)
        np.testing.assert_array_equal(problem.weights, weights)
        split = from_test_frame(problem, (frame + 1, "y"), SETTINGS)
        assert np.all(split.test.weights == 1)


def test_predict_refuses_a_table_in_which_every_row_is_skipped():
    fit = api.fit({"x": X}, Y, model="a*x", seconds=0)
    Path("new.csv").write_text("x,a,b\nsoon,1,NA\nm,kg,1\n2,NA,cold\n")
    with pytest.raises(UserError, match="no rows to predict for"):
        write_predictions(fit, Path("new.csv"), io.BytesIO())
