"""Dates and times in a table become elapsed time."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from mwm.core import api
from tests.support.tables import write_table


@pytest.mark.parametrize(
    ("style", "step", "unit"),
    [("%Y-%m-%d", "3D", "days"), ("%d.%m.%Y %H:%M", "2h", "hours"), ("%m/%d/%Y", "3D", "days")],
)
def test_times_become_elapsed_time(mwm, style, step, unit):
    moments = pd.date_range("2026-01-20", periods=20, freq=step)
    y = 5 + 2 * (moments - moments[0]) / pd.Timedelta(1, unit)
    result = mwm.fit({"when": moments.strftime(style), "y": y}, "--model=a + b*when", generations=1)
    assert f"when is the {unit} since 2026-01-20" in result["notes"][0]
    assert [each["value"] for each in result["constants"]] == pytest.approx([5, 2])
    frame = pd.DataFrame({"when": moments})
    assert api.Result(result["record"]).best().predict(frame[5:]) == pytest.approx(y[5:])
    assert api.fit(frame, y, model="a + b*when", generations=1).predict(frame) == pytest.approx(y)


MOMENTS = pd.date_range("2026-01-30 21:00", periods=40, freq="50min")


@pytest.mark.parametrize(
    ("columns", "unit"),
    [
        ({"date": MOMENTS.strftime("%d.%m.%Y"), "t": MOMENTS.strftime("%H:%M")}, "hours"),
        ({"t": MOMENTS[:12].strftime("%H:%M").tolist() * 2}, "hours"),
        ({"t": pd.date_range("2026-01-30", periods=40, freq="50D").strftime("%Y%m%d")}, "days"),
    ],
)
def test_times_as_loggers_write_them(mwm, columns, unit):
    steps = np.arange(len(columns["t"])) % (12 if len(columns["t"]) == 24 else 40)
    y = steps * (50 / 60 if unit == "hours" else 50)
    result = mwm.fit(columns | {"y": y}, "--model=a*t", generations=1)
    assert f"t is the {unit} since" in result["notes"][0]
    assert result["constants"][0]["value"] == pytest.approx(1)
    rows = csv.DictReader(io.StringIO(mwm("predict", result["record"], "table.csv")))
    assert [float(row["prediction"]) for row in rows] == pytest.approx(y)
    frame = pd.read_csv("table.csv")
    assert api.Result(result["record"]).best().predict(frame) == pytest.approx(y)
    again = api.fit(frame.drop(columns="y"), y, model="a*t", generations=1)
    assert again.constants[0].value == pytest.approx(1)


def test_hours_since_a_dose_do_not_wrap_and_days_without_a_year_are_asked_about(mwm):
    hours = np.tile([0, 1, 2, 4, 8, 22], 3)
    table = {
        "g": np.repeat(list("abc"), 6),
        "t": [f"{h}:00" for h in hours],
        "y": 2 * hours + 1,
    }
    result = mwm.fit(table, "--by=g", "--model=a*t + b", generations=1)
    assert [each["value"] for each in result["constants"]] == pytest.approx([2, 1])
    write_table("t.csv", {"t": [f"Jan-{day:02}" for day in range(1, 28, 3)], "y": range(9)})
    assert "may lack its year" in mwm.refusal("run", "--data=t.csv", "--target=y")
