"""Groups, labels and times, from the table to every export."""

import csv
import ctypes
import io
import re
import runpy
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from conftest import LINEAR, write_table
from matplotlib import rc_context
from matplotlib.figure import Figure
from scipy import optimize
from test_monitor import monitor

from mwm.core import api
from mwm.core.report.pages.fit_figure import fit_chart

TOPS = {"control": 160.0, "=treated*": 210.0, 'a "b", c': 120.0}
MODEL = "Vm*conc/(K + conc)"


@pytest.fixture
def table(random):
    conc, state = np.tile(np.geomspace(0.02, 1.5, 12), 3), np.repeat(list(TOPS), 12)
    rate = np.repeat(list(TOPS.values()), 12) * conc / (0.06 + conc) + random.normal(0, 2, 36)
    order = random.permutation(36)
    return {"conc": conc[order], "state": state[order], "rate": rate[order]}


def test_groups_share_what_they_do_not_differ_in(mwm, table):
    places = [list(TOPS).index(each) for each in table["state"]]
    values, covariance = optimize.curve_fit(
        lambda x, *p: np.take(p, places) * x / (p[3] + x),
        table["conc"],
        table["rate"],
        [99, 99, 99, 0.1],
    )
    result = mwm.fit(table, "--by=state", "--model", MODEL, generations=1)
    found = {(each["name"], each["group"]): each for each in result["constants"]}
    keys = [*(("Vm", label) for label in TOPS), ("K", None)]
    assert found.keys() == set(keys)
    assert [found[key]["value"] for key in keys] == pytest.approx(values, 1e-5)
    errors = [found[key]["standard_error"] for key in keys]
    assert errors == pytest.approx(np.sqrt(covariance.diagonal()), 1e-3)
    for shared, count in (("", 6), ("Vm,K", 2)):
        more = ["--by=state", "--model", MODEL, f"--set=shared={shared}"]
        assert len(mwm.fit(table, *more, generations=1)["models"][0]["constants"]) == count


def test_the_search_finds_one_form_for_all_groups(random):
    t, flask = np.tile(np.linspace(0, 5, 25), 6), np.repeat(np.arange(6), 25)
    truth = random.uniform(5, 50, 6)[flask] * np.exp(-random.uniform(0.3, 1.5, 6)[flask] * t)
    y = truth + random.normal(0, 0.1, 150)
    fit = api.fit({"t": t, "flask": flask}, y, by="flask", generations=60, seed=1)
    assert fit.named == "c1*exp(c2*t)" and len(fit.constants) == 12
    assert np.abs(fit.predict({"t": t, "flask": flask}) - truth).max() < 0.25
    assert np.isnan(fit.predict({"t": [1.0], "flask": [7]}))


def test_each_group_finds_its_own_peak(random):
    x, run, centres = (
        np.tile(np.linspace(0, 100, 80), 8),
        np.repeat(range(8), 80),
        np.linspace(8, 92, 8),
    )
    y = 5 * np.exp(-(((x - centres[run]) / 3) ** 2)) + random.normal(0, 0.05, 640)
    fit = api.fit({"x": x}, y, by=run, model="A*exp(-((x - m)/w)^2)", generations=1)
    assert [each.value for each in fit.models[0].constants] == pytest.approx(
        [5, *centres, 3], abs=0.1
    )


@cache
def calculated(book, cell, sheet="Rows"):
    """A cell's value, for the few functions that these formulas have."""
    value = book[sheet][cell].value
    if book[sheet][cell].data_type != "f":
        return value

    def cells(found):
        rows = range(int(found[3]), int(found[4] or found[3]) + 1)
        return f"array({[calculated(book, f'{found[2]}{n}', found[1] or sheet) for n in rows]})"

    text = re.sub(r"(?:(\w+)!)?\$?([A-Z]+)\$?(\d+)(?::\$[A-Z]+\$(\d+))?", cells, value[1:])
    functions = {"array": np.array, "SUMPRODUCT": np.sum, "EXACT": np.equal, "POWER": np.power}
    functions |= {"IF": np.where, "ABS": abs}
    return eval(text, functions).item()  # noqa: S307 (the product's own arithmetic)


def test_every_export_computes_the_same_for_each_group(mwm, table):
    record = mwm.fit(table, "--by=state", "--model", MODEL, generations=2)["record"]
    model = api.Result(record).best()
    expected = model.predict(table)
    rows = list(csv.DictReader(io.StringIO(mwm("predict", record, "table.csv", "--interval=.95"))))
    assert [float(row["prediction"]) for row in rows] == expected.tolist()
    assert [row["state"].lstrip("'") for row in rows] == table["state"].tolist()
    for kind in ("py", "c", "xlsx", "svg", "tex"):
        mwm("export", record, f"fit.{kind}")
    predict = runpy.run_path("fit.py")["predict"]
    np.testing.assert_array_equal(predict(table["conc"], table["state"]), expected)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", "fit.so", "fit.c"], check=True
    )
    function = ctypes.CDLL(Path("fit.so").absolute()).predict
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * 2
    group = model.problem.groups.labels.index(table["state"][0])
    assert function(table["conc"][0], group) == pytest.approx(expected[0])
    assert np.isnan(function(1, 3))
    at = model.sympy(group=table["state"][0]).subs("conc", table["conc"][0])
    assert float(at) == pytest.approx(expected[0])
    book = openpyxl.load_workbook("fit.xlsx")
    assert [calculated(book, f"D{n + 2}") for n in range(36)] == pytest.approx(expected)
    assert {cell.data_type for cell in book["Rows"]["B"]} == {"s"}
    book["Constants"]["B9"] = 0.0  # K, which leaves Vm
    calculated.cache_clear()
    assert calculated(book, "D2") == pytest.approx(model.constants[group].value)
    texts = re.findall("<!-- (.*?) -->", Path("fit.svg").read_text())
    assert {"conc", "rate", "residual", "state"} <= set(texts)
    assert any(text.strip().startswith("=treated*: Vm = 2") for text in texts)
    assert any(r"\dfrac{\mathit{Vm}" in text for text in texts)


def test_the_report_of_a_fit_is_about_the_fit(mwm, table):
    record = mwm.fit(table, "--by=state", "--model", MODEL, generations=2)["record"]
    mwm("report", record, "--out=r.html", "--figures=paper")
    titles = re.findall("<h2>(.*)</h2>", Path("r.html").read_text())
    assert titles == ["Your model of table.csv", "Other formulas", "Data", "The search"]
    rows = list(csv.DictReader(Path("paper/constants.csv").read_text().splitlines()))
    assert [float(row["value"]) for row in rows] == [
        c.value for c in api.Result(record).best().constants
    ]
    assert Path("paper/fit.svg").exists() and "tabular" in Path("paper/constants.tex").read_text()


def test_a_fit_of_groups_resumes_as_if_it_had_never_stopped(mwm, table):
    whole = mwm.fit(table, "--by=state", "--model=a*conc^b", generations=14)
    part = mwm.fit(table, "--by=state", "--model=a*conc^b", generations=5)
    resumed = mwm.json("resume", part["record"], "--generations=14")
    assert all(resumed[key] == whole[key] for key in ("front", "models", "constants"))


def test_groups_are_cross_validated(mwm, table):
    result = mwm.fit(table, "--by=state", "--model", MODEL, "--folds=3", generations=2)
    assert result["error"] < result["models"][0]["held_out_error"] < 2 * result["error"]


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
def test_misused_groups_are_refused(mwm, table, options, words):
    write_table("t.csv", table)
    assert words in mwm.refusal("run", "--data=t.csv", "--target=rate", *options)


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


async def test_a_model_is_typed_into_a_fit_that_has_finished(table):
    write_table("t.csv", table)
    given = {"data": "t.csv", "target": "rate", "by": "state", "generations": 3, "runs": 1}
    async with monitor("fit", (140, 45), **given) as screen:
        await screen.shows("finished")
        await screen.enter("t", MODEL)
        await screen.shows(r"(?s)yours · recommended.*Vm +control +160\.\d+ +0\.\d\d .*◆ Vm\*conc")
        await screen.shows("(?s)state ━ .*━ control.*residual against conc")
        await screen.press("o")
        await screen.shows("past the ends")
        await screen.press("w")
        await screen.shows("R1 := Vm")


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


def test_a_count_of_trials_is_a_quantity_if_the_target_follows_it(mwm, random):
    trial, run = np.tile(np.arange(1, 11), 6), np.repeat(np.arange(6), 10)
    y = 500 / trial + np.take([3, -2, 5, 0, -4, 2], run)
    result = mwm.fit({"trial": trial, "run": run, "y": y}, generations=1)
    assert list(result["variables"]) == ["trial", *(f"run_{n}" for n in range(6))]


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


def arranged(model):
    """The figure, laid out."""
    figure = Figure(layout="constrained")
    with rc_context():
        fit_chart(model).draw.arrange(figure)
        figure.draw_without_rendering()
    return figure


def test_a_figure_has_every_group_of_a_long_table_and_room_for_its_formula():
    t, group = np.repeat(np.arange(1.0, 1001), 4), np.tile(list("abcd"), 1000)
    y = np.tile([1, 2, 3, 4], 1000) * t / (90 + t)
    fit = api.fit({"t": t}, y, by=group, model="a/(1 + (K/t)^n)", generations=1)
    figure = arranged(fit)
    data, (heading,) = figure.axes[0], figure.texts
    assert [text.get_text()[1] for text in data.get_legend().get_texts()] == list("abcd")
    assert sorted(len(line.get_xdata()) for line in data.lines) == [300] * 4 + [500] * 4
    box = heading.get_window_extent()
    assert data.get_window_extent().y1 < box.y0 and box.y1 <= figure.bbox.y1


@pytest.mark.parametrize(
    ("x", "scale", "first"),
    [(np.linspace(0, 100, 30), "linear", None), (np.r_[0, np.geomspace(1e-3, 99, 29)], "log", "0")],
)
def test_an_axis_is_logarithmic_where_the_data_call_for_it(x, scale, first):
    fit = api.fit({"x": x}, 5 + 90 / (1 + x / 0.3), model="b + a/(1 + x/K)", generations=1)
    residuals = arranged(fit).axes[1]
    assert residuals.get_xscale() == scale
    assert first in (None, residuals.get_xticklabels()[0].get_text())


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


def test_hours_since_a_dose_do_not_wrap_and_days_without_a_year_are_asked_about(mwm):
    hours = np.tile([0, 1, 2, 4, 8, 22], 3)
    table = {"g": np.repeat(list("abc"), 6), "t": [f"{h}:00" for h in hours], "y": 2 * hours + 1}
    result = mwm.fit(table, "--by=g", "--model=a*t + b", generations=1)
    assert [each["value"] for each in result["constants"]] == pytest.approx([2, 1])
    write_table("t.csv", {"t": [f"Jan-{day:02}" for day in range(1, 28, 3)], "y": range(9)})
    assert "may lack its year" in mwm.refusal("run", "--data=t.csv", "--target=y")
