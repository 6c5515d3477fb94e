"""Exported code is run, and compared with the engine."""

import ast
import ctypes
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import CARTESIAN, FIT, LINEAR
from matplotlib.mathtext import MathTextParser

from mwm.core import api
from mwm.core.report.exports import code, latex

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
EXPERIMENTS = {
    "soft": [*LINEAR, "--generations=15"],
    "average": [*LINEAR, "--generations=10", "--set=blend=average", "--set=division=literal"],
    "saturating": [*LINEAR, "--generations=10", "--set=blend=saturating"],
    "cartesian": [*CARTESIAN, "--generations=30", "--gamma=0.9"],
    "fit": [*FIT, "--generations=15"],
    "soft fit": [*FIT, "--generations=10", "--gamma=0.8"],
}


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
    long = api.Model.typed(
        LONG, api.Result(next(Path("mwm-runs").iterdir())).settings.arms[0], model.problem
    )
    Path("long.py").write_text(code.python(long))
    np.testing.assert_array_equal(
        runpy.run_path("long.py")["predict"](long.problem.inputs[0]), long.fitted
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


def test_operations_are_counted_as_exported_and_latex_is_well_formed(mwm):
    result = mwm.json("run", *EXPERIMENTS["fit"])
    for entry in result["front"]:
        nodes = list(ast.walk(ast.parse(entry["formula"])))
        negations = [
            n
            for n in nodes
            if isinstance(n, ast.UnaryOp) and not isinstance(n.operand, ast.Constant)
        ]
        assert entry["operations"] == len(negations) + sum(
            isinstance(n, ast.BinOp | ast.Call) for n in nodes
        )
    mwm("export", result["record"], "model.tex")
    lines = [line for line in Path("model.tex").read_text().splitlines() if "&" in line]
    equation = "".join(line.removesuffix("\\\\").replace("&", "") for line in lines)
    assert MathTextParser("path").parse(f"${equation}$").width > 100


@pytest.mark.parametrize("name", ["soft", "fit"])
def test_a_listing_reads_back_with_its_error(mwm, name):
    result = api.Result(mwm.json("run", *EXPERIMENTS[name])["record"])
    result.export("model.txt", name)
    model = result.best(name)
    again = api.Model.typed(Path("model.txt").read_text(), result.settings.arms[0], model.problem)
    assert again.error == model.error


def test_an_export_replaces_a_file_only_when_asked(mwm):
    record = mwm.json("run", *LINEAR, "--generations=2")["record"]
    Path("mine.csv").write_text("precious")
    assert "exists already" in mwm.refusal("export", record, "mine.csv")
    assert ".jsonl" in mwm.refusal("export", record, "out.json")
    assert Path("mine.csv").read_text() == "precious"
    mwm("export", record, "mine.csv", "--force")
    assert Path("mine.csv").read_text().startswith("arm,run,generation,")
