"""Exported code is run, and compared with the engine."""

import csv
import ctypes
import io
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from mwm.core import api
from mwm.core.model.lookup import typed_model
from mwm.core.report.exports import code, latex
from tests.support.exports import EXPERIMENTS, calculated
from tests.support.groups import MODEL
from tests.support.models import own_predictions
from tests.support.paths import RELEASED_RECORDS
from tests.support.records import edited
from tests.support.tables import write_table

AWKWARD = [
    "N",
    "E",
    "I",
    "lambda",
    "flow rate",
    "flow_rate",
    "RH %",
    "[b]x",
    "=1+1",
    "int",
    "t1",
    "Δ°C",
    '*/"""\\',
]
LONG = ";".join(["R2 := X", "R1 := R1 % R2", "Swap R1 R2", "R2 := R1 * R2", "R1 := R1 + R2"] * 100)


def run_exports(mwm, record, points, arm=()):
    for name in ("model.py", "model.c"):
        mwm("export", record, name, *arm)
    yield runpy.run_path("model.py")["predict"](*points.T)
    if compiler := shutil.which("cc"):
        flags = ["-shared", "-fPIC", "-ffp-contract=off", "-Werror"]
        subprocess.run([compiler, *flags, "model.c", "-o", "model.so", "-lm"], check=True)
        predict = ctypes.CDLL(str(Path("model.so").resolve())).predict
        predict.restype = ctypes.c_double
        yield [predict(*map(ctypes.c_double, point)) for point in points]


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_exported_code_predicts_what_the_engine_does(mwm, name):
    result = mwm.json("run", *EXPERIMENTS[name])
    arm = result["arms"][0]["name"]
    model, points = api.Result(result["record"]).best(arm), np.linspace(0, 1, 21)[:, None]
    if "fit" in name:
        points += 1
    for predictions in run_exports(mwm, result["record"], points, ["--arm", arm]):
        np.testing.assert_allclose(predictions, model.predict(points), 1e-9 if "fit" in name else 0)
    assert model.error == result["arms"][0]["best"]["error"]


def test_a_long_soft_program_that_divides_by_zero(mwm):
    model = api.run("degree13", runs=1, generations=1, population=2).best("soft")
    long = typed_model(
        LONG, api.Result(next(Path("mwm-runs").iterdir())).settings.arms[0], model.problem
    )
    Path("long.py").write_text(code.python(long))
    np.testing.assert_array_equal(
        runpy.run_path("long.py")["predict"](long.problem.inputs[0]), own_predictions(long)
    )
    assert 0.0 in long.problem.inputs and long.operations < 2500 and "pdiv" in latex.latex(long)


def test_awkward_headings_become_plain_distinct_variables(mwm, random):
    points = random.uniform(1, 2, (120, len(AWKWARD)))
    weights = np.arange(2, 2 + len(AWKWARD))
    result = mwm.fit(
        dict(zip(AWKWARD, points.T, strict=True)) | {"y": points @ weights}, generations=300
    )
    assert list(result["variables"].values()) == AWKWARD
    assert all(name.isidentifier() and name.isascii() for name in result["variables"])
    assert result["variables"]["flow_rate"] == "flow_rate"
    for predictions in run_exports(mwm, result["record"], points):
        np.testing.assert_allclose(predictions, points @ weights)


@pytest.mark.parametrize("name", ["soft", "fit"])
def test_a_listing_reads_back_with_its_error(mwm, name):
    result = api.Result(mwm.json("run", *EXPERIMENTS[name])["record"])
    result.export("model.txt", name)
    model = result.best(name)
    again = typed_model(Path("model.txt").read_text(), result.settings.arms[0], model.problem)
    assert again.error == model.error


def test_every_export_computes_the_same_for_each_group(mwm, grouped_table):
    record = mwm.fit(grouped_table, "--by=state", "--model", MODEL, generations=2)["record"]
    model = api.Result(record).best()
    expected = model.predict(grouped_table)
    rows = list(csv.DictReader(io.StringIO(mwm("predict", record, "table.csv", "--interval=.95"))))
    assert [float(row["prediction"]) for row in rows] == expected.tolist()
    assert [row["state"].lstrip("'") for row in rows] == grouped_table["state"].tolist()
    for kind in ("py", "c", "xlsx", "svg", "tex"):
        mwm("export", record, f"fit.{kind}")
    predict = runpy.run_path("fit.py")["predict"]
    np.testing.assert_array_equal(predict(grouped_table["conc"], grouped_table["state"]), expected)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", "fit.so", "fit.c"], check=True
    )
    function = ctypes.CDLL(Path("fit.so").absolute()).predict
    function.restype, function.argtypes = ctypes.c_double, [ctypes.c_double] * 2
    group = model.problem.groups.labels.index(grouped_table["state"][0])
    assert function(grouped_table["conc"][0], group) == pytest.approx(expected[0])
    assert np.isnan(function(1, 3))
    at = model.sympy(group=grouped_table["state"][0]).subs("conc", grouped_table["conc"][0])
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


@pytest.mark.parametrize("name", ['"target":"y"', '"flow_rate"'])
def test_a_stored_name_never_becomes_code(mwm, name):
    shutil.copy(RELEASED_RECORDS / "format-1-table.mwm", "a.mwm")
    change = "UPDATE meta SET value = replace(value, ?, ?) WHERE key = 'problems'"
    edited("a.mwm", change, name, name[:-1] + r'\nprint(1)\n#"')
    assert "not a plain word" in mwm.refusal("export", "a.mwm", "a.py")


def test_a_tables_name_and_columns_stay_text_in_code(mwm, random):
    names = ["M_PI_2", "M_LN10", "FP_ZERO", "x_1", "k_2", "k2"]
    x = random.uniform(1, 2, (6, 40))
    write_table("encoding=2.csv", dict(zip(names, x, strict=True)) | {"y": np.arange(2, 8) @ x})
    mwm("run", "--data=encoding=2.csv", "--target=y", "--generations=60", "--seed=1", "--out=a.mwm")
    for name in ("a.py", "a.c", "a.tex"):
        mwm("export", "a.mwm", name)
    assert runpy.run_path("a.py")["predict"](*[1] * 6) == pytest.approx(27)
    subprocess.run(["cc", "-c", "-Werror", "a.c"], check=True)
    assert all(name in Path("a.tex").read_text() for name in (" x_{1}", " k_{2}", r"\mathit{k\_2}"))
