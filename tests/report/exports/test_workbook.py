"""An exported spreadsheet holds live formulas and the right groups."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mwm.core import api
from tests.support.exports import calculated
from tests.support.presets import LINEAR


def test_a_long_program_is_live_in_a_spreadsheet(mwm):
    record = mwm.json("run", *LINEAR, "--generations=25")["record"]
    mwm("export", record, "long.xlsx", "--arm=soft")
    book, model = openpyxl.load_workbook("long.xlsx"), api.Result(record).best("soft")
    assert book["Rows"].max_column > 8
    book["Rows"]["A2"] = 0.123
    assert calculated(book, "C2") == pytest.approx(model.predict([0.123])[0])


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([0.1, 2.0, 30.0], ["0.1", "2", "30"]),
        (np.array([0.1, 1 / 3, 7], np.float32), ["0.100000001490116", "0.333333343267441", "7"]),
        (pd.date_range("2026-01-01", periods=3), ["2026-01-01", "2026-01-02", "2026-01-03"]),
    ],
)
def test_a_spreadsheets_groups_are_those_of_its_data_frame(mwm, labels, names):
    frame = pd.DataFrame({"g": np.repeat(labels, 6), "x": np.tile(np.arange(1.0, 7), 3)})
    frame["y"] = np.repeat([2, 3, 5], 6) * frame["x"]
    frame.to_excel("t.xlsx", index=False)
    given = ["--data=t.xlsx", "--target=y", "--by=g", "--model=a*x", "--generations=1"]
    result = mwm.json("run", *given)
    assert [each["group"] for each in result["constants"]] == names
    assert api.Result(result["record"]).best().predict(frame) == pytest.approx(frame["y"])
