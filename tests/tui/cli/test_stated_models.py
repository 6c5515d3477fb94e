"""A stated model is printed before the search, and `--seconds 0` leaves the search out."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

from mwm.core import api
from mwm.core.driver import plans, sessions
from mwm.core.experiment.setup import Setup
from mwm.core.search.algorithms import search_of
from mwm.core.settings.load import load
from mwm.tui.cli.headless import COMPILING_FOR_SEARCH
from tests.support.tables import write_table

TABLE = ["--data", "table.csv", "--target", "y", "--seed", "1"]
MODEL = [*TABLE, "--model", "a*x^b"]
SETTINGS = {"data": "table.csv", "target": "y", "seed": 1, "model": "a*x^b"}


@pytest.fixture(autouse=True)
def columns(random):
    x = np.linspace(1, 4, 30)
    columns = {"x": x, "y": 3 * x**1.5 + random.normal(0, 0.05, len(x))}
    write_table("table.csv", columns)
    return columns


@pytest.mark.parametrize(
    "more", [[], ["--folds", 3], ["--generations", 5], ["--evaluations", 10**6]]
)
def test_no_seconds_end_after_the_fit(mwm, more):
    result = mwm.json("run", *MODEL, "--seconds", 0, *more)
    assert result["generation"] == 1
    assert result["ending"] == plans.ONLY_FITTED
    (model,) = result["models"]
    values = {constant["name"]: constant["value"] for constant in model["constants"]}
    assert values == pytest.approx({"a": 3, "b": 1.5}, rel=0.02)


def test_a_preset_and_python_take_no_seconds(mwm, columns):
    Path("own.toml").write_text(mwm("presets", "fit").replace("seconds = 10", "seconds = 0"))
    from_preset = api.run("own.toml", **SETTINGS)
    from_arrays = api.fit({"x": columns["x"]}, columns["y"], model="a*x^b", seconds=0).result
    for result in (from_preset, from_arrays):
        assert result.settings.seconds == 0
        assert result.summary["generation"] == 1


def test_no_seconds_need_a_model(mwm):
    assert "--model FORMULA" in mwm.refusal("run", *TABLE, "--seconds", 0)
    mwm("run", *TABLE, "--generations", 1, "--out", "a.mwm")
    assert "--model FORMULA" in mwm.refusal("resume", "a.mwm", "--seconds", 0, "--headless")
    assert "at least 0" in mwm.refusal("run", *MODEL, "--seconds", -1)


def test_the_search_follows_on_resuming_with_more_time(mwm):
    mwm("run", *MODEL, "--seconds", 0, "--out", "a.mwm")
    unchanged = mwm.json("resume", "a.mwm")
    assert (unchanged["generation"], unchanged["ending"]) == (1, plans.ONLY_FITTED)
    assert mwm.json("replay", "a.mwm")["generation"] == 1

    searched = mwm.json("resume", "a.mwm", "--seconds", unchanged["seconds"] + 0.05)
    assert searched["generation"] > 1
    assert searched["ending"] == plans.TIME_LIMIT
    mwm("run", *MODEL, "--generations", searched["generation"], "--out", "whole.mwm")
    assert mwm.log("a.mwm") == mwm.log("whole.mwm")


@pytest.mark.parametrize("more", [{}, {"generations": 1}])
def test_the_search_follows_on_continuing(more):
    setup = Setup.prepare(load(None, SETTINGS | {"seconds": 0} | more))
    with sessions.start(setup, Path("a.mwm")).driver as driver:
        assert driver.run() == plans.ONLY_FITTED
        driver.go_on()
        assert driver.ending is None
        assert driver.plan.seconds == driver.snapshot.seconds + plans.USUAL_SEARCH_SECONDS


def test_a_model_is_printed_once_if_no_search_follows(mwm):
    outcome = mwm.attempt("run", *MODEL, "--seconds", 0)
    assert outcome.out.count("Your model:") == 1
    assert "Your model" not in outcome.err


def test_models_are_printed_before_the_search_compiles(mwm, monkeypatch):
    """A slow compiler is simulated, since the real one would take many seconds."""
    search = search_of(load(None, SETTINGS).arms[0])
    get_ready = search.get_ready
    real_clock = time.perf_counter
    compile_seconds = 1000

    def compile_slowly(self, generation):
        if generation == 2:
            with event.trigger_event("numba:compile"):
                monkeypatch.setattr(time, "perf_counter", lambda: real_clock() + compile_seconds)
        get_ready(self, generation)

    monkeypatch.setattr(search, "get_ready", compile_slowly)
    outcome = mwm.attempt("run", *MODEL, "--model", "a + b*x", "--generations", 3, "--json")

    result = json.loads(outcome.out)
    assert result["seconds"] < compile_seconds
    expected = []
    for model in result["models"]:
        expected += [f"Your model {model['model']}:", model["readable"]]
    expected += [COMPILING_FOR_SEARCH, "2/3 generations"]
    places = [outcome.err.index(text) for text in expected]
    assert places == sorted(places)
    assert "1/3 generations" not in outcome.err


FIT_AND_THEN_SEARCH = """
import gc, json, sys
from numba.core.dispatcher import Dispatcher
from mwm.tui.cli.main import cli

def annealing_kernels_in_use():
    kernels = [value for value in gc.get_objects() if type(value) in Dispatcher.__subclasses__()]
    return [
        kernel.__name__
        for kernel in kernels
        if "anneal" in kernel.py_func.__module__ and kernel.signatures
    ]

cli(["run", *sys.argv[1:], "--seconds", "0", "--out", "a.mwm"], standalone_mode=False)
after_fit = annealing_kernels_in_use()
cli(["resume", "a.mwm", "--generations", "2", "--headless"], standalone_mode=False)
print(json.dumps({"after_fit": after_fit, "after_search": annealing_kernels_in_use()}))
"""


def test_no_seconds_neither_compile_nor_load_the_search():
    command = [sys.executable, "-c", FIT_AND_THEN_SEARCH, *MODEL]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    kernels = json.loads(output.splitlines()[-1])
    assert kernels["after_search"]
    assert not kernels["after_fit"]
