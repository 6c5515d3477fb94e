"""The rows of a problem can be divided into groups by their labels."""

import runpy

import numpy as np
import pytest

from mwm.core import api
from tests.support.tables import write_table


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--by=rate"], "only one of the target"),
        (["--by=state", "--preset=linear-vs-cartesian"], "Only a fit takes --by"),
        (["--model=a*state"], "holds labels"),
        (["--by=state", "--model=a*conc + state"], "makes the groups"),
        (["--by=state", "--model=a*conc", "--set=shared=b"], "Unknown constant 'b'"),
    ],
)
def test_misused_groups_are_refused(mwm, grouped_table, options, words):
    write_table("t.csv", grouped_table)
    assert words in mwm.refusal("run", "--data=t.csv", "--target=rate", *options)


@pytest.mark.parametrize(
    "labels", [["007", "1.1", "1.10"], ["aabb", "AaBb", "AABB"], ["5%", "1E1", "20240101123456001"]]
)
def test_groups_keep_their_labels_as_they_are_written(mwm, labels):
    x = np.tile(np.arange(1.0, 7), 3)
    table = {"g": np.repeat(labels, 6), "x": x, "y": np.repeat([2, 3, 5], 6) * x}
    result = mwm.fit(table, "--by=g", "--model=a*x", generations=1)
    slopes = {each["group"]: each["value"] for each in result["constants"]}
    assert slopes == pytest.approx(dict(zip(labels, [2, 3, 5], strict=True)))
    mwm("export", result["record"], "fit.py")
    assert runpy.run_path("fit.py")["predict"](x, table["g"]) == pytest.approx(table["y"])


def test_the_array_that_was_fitted_can_be_predicted():
    rows = np.c_[np.repeat([1, 2, 3], 6), np.tile(np.arange(1.0, 7), 3)]
    y = 10 * rows.prod(axis=1)
    fit = api.fit(rows, y, names=["g", "x"], by="g", model="a*x", generations=1)
    assert fit.predict(rows) == pytest.approx(y)
