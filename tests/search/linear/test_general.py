"""General linear programs compute what their listings say."""

import ctypes
import math
import re
import runpy
import subprocess
from pathlib import Path

import pytest

from mwm.core import api
from mwm.core.model.lookup import typed_model
from tests.support import reference
from tests.support.models import own_predictions
from tests.support.populations import assert_agrees_with_the_log
from tests.support.presets import CARTESIAN, LINEAR

GENERAL = [*LINEAR, "--target=nguyen-10", "--set=max_length=60"]
DEFINED = [
    "--set=define.soft_div=a/sqrt(1 + b^2)",
    "--set=define.sinh=(exp(a) - 1)/2 + soft_div(a, 2)",
]
DEFINED += ["--set=functions=add,mul,soft_div,sinh"]
FUNCTIONS = {
    "sin": math.sin,
    "soft_div": lambda a, b: a / math.sqrt(1 + b * b),
    "sinh": lambda a: (math.exp(a) - 1) / 2 + a / 5**0.5,
}


def run_general(listing, point, gamma, blend):
    held = dict.fromkeys((f"R{n}" for n in range(1, 7)), 0.0) | point
    held |= {f"R{n}": value for n, value in enumerate(point.values(), 1)}
    for line in listing:
        line, _, own = line.partition(" (γ ")
        name, *words = re.split(r"[ (),]+", line.replace(" :=", "").rstrip(")"))
        function = words.pop(0 if "(" in line else 1)
        values = [held[word] if word in held else float(word) for word in words]
        try:
            new = (
                FUNCTIONS[function](*values)
                if "(" in line
                else reference.operate(function, *values)
            )
        except (OverflowError, ValueError):
            new = math.inf
        held[name] = blend(new, held[name], float(own[:-1]) if own else gamma)
    return held["R1"]


def plain(new, old, gamma):
    return new if gamma == 1 else gamma * new + (1 - gamma) * old


@pytest.mark.parametrize(
    ("options", "blend"),
    [
        (["--gamma=1"], plain),
        (["--set=functions=add,sub,mul,pdiv,sin", "--set=umda=guide", "--set=umda_rate=1"], plain),
        (["--gamma=1", "--set=blend=evolved"], plain),
        (["--set=blend=saturating"], lambda n, o, g: o + g * (n - o) / (1 + (1 - g) * abs(n - o))),
        (
            [*DEFINED, "--set=blend=old + gamma*tanh(new - old)"],
            lambda n, o, g: o + g * math.tanh(n - o),
        ),
    ],
)
def test_a_general_program_computes_what_its_listing_says(mwm, options, blend):
    result = mwm.json("run", *GENERAL, *options, "--generations", 8)
    model, record = api.Result(result["record"]).best("soft"), api.Result(result["record"])
    assert record.settings.arms[0].instructions == "general"
    points = [dict(zip("xy", each, strict=True)) for each in model.problem.inputs.T.tolist()]
    values = [run_general(model.program.listing, point, model.gamma, blend) for point in points]
    assert own_predictions(model) == pytest.approx(values, rel=1e-9)
    assert model.error == min(
        float(row["best"]) for row in mwm.rows(result["record"]) if row["arm"] == "soft"
    )
    typed = typed_model("\n".join(model.program.listing), record.settings.arms[0], model.problem)
    assert typed.error == model.error


@pytest.mark.parametrize(
    "options",
    [
        [*GENERAL, "--set=blend=average", "--set=register_start=1"],
        [*GENERAL, *DEFINED, "--set=selection=lexicase", "--set=linear_scaling=true"],
        [*GENERAL, "--target=vladislavleva-4", "--set=registers=3", "--set=constants=[]"],
        [*LINEAR, "--set=blend=old + gamma*tanh(new - old)", "--set=parsimony=0.01"],
        [
            *LINEAR,
            "--preset=moving-target",
            "--set=linear_scaling=true",
            "--set=selection=lexicase",
        ],
        [*CARTESIAN, *DEFINED, "--gamma=0.8", "--set=selection=lexicase"],
        [
            *CARTESIAN,
            "--set=offspring=4",
            "--set=rounds=5",
            "--set=nodes=80",
            "--set=levels_back=6",
        ],
        [*CARTESIAN, "--set=linear_scaling=true", "--set=nodes=40", "--set=umda_rate=0.01"],
    ],
)
def test_the_search_its_exports_its_populations_and_a_resume_agree(mwm, options):
    whole = mwm.json("run", *options, "--runs=2", "--generations", 12, "--threads=2")
    mwm("run", *options, "--runs=2", "--generations", 5, "--out=a.mwm", "--threads=1")
    mwm("resume", "a.mwm", "--headless", "--generations", 12)
    assert mwm.log("a.mwm") == mwm.log(whole["record"])
    assert_agrees_with_the_log(mwm, "a.mwm", 2)
    row = next(row for row in mwm.rows("a.mwm") if (row["run"], row["generation"]) == ("2", "12"))
    model = api.Result("a.mwm").best(row["arm"], run=2)
    assert (model.error, model.test_error) == (float(row["best"]), float(row["test"]))
    for name in ("a.py", "a.c", "a.tex", "a.dot"):
        mwm("export", "a.mwm", name, "--arm", row["arm"], "--run=2")
    subprocess.run(
        ["cc", "-Werror", "-ffp-contract=off", "-shared", "-fPIC", "-o", "a.so", "a.c", "-lm"],
        check=True,
    )
    (compiled := ctypes.CDLL(str(Path("a.so").absolute())).predict).restype = ctypes.c_double
    inputs = model.problem.inputs
    assert runpy.run_path("a.py")["predict"](*inputs) == pytest.approx(
        own_predictions(model), rel=1e-6
    )
    assert compiled(*map(ctypes.c_double, inputs[:, 3])) == pytest.approx(
        own_predictions(model)[3], rel=1e-6
    )
