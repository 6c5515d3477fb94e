"""Test rows are scored and kept, and the search never sees them."""

from pathlib import Path

import numpy as np
import pytest

from mwm.core import api
from mwm.core.experiment.setup import Setup
from mwm.core.problems.catalogue import TARGETS
from mwm.core.settings.load import load
from tests.support.exports import MIDPOINTS, exported_predict
from tests.support.presets import LINEAR
from tests.support.tables import write_table


def test_the_standard_test_sets():
    setup = Setup.prepare(load("fit", {"sweep.target": list(TARGETS)}))
    tests = {arm.target: setup.test(arm) for arm in setup.settings.arms}
    sizes = {"keijzer-1": 2001, "keijzer-12": 601**2, "vladislavleva-4": 5000, "nguyen-7": 1000}
    assert {name: len(tests[name].targets) for name in sizes} == sizes
    assert tests["sextic"].inputs[0] == pytest.approx(MIDPOINTS)
    assert tests["keijzer-6"].targets == pytest.approx(np.cumsum(1 / np.arange(1, 121)))
    assert not np.isin(tests["nguyen-7"].inputs, setup.problems["nguyen-7"].inputs).any()


@pytest.mark.parametrize("preset", [[], LINEAR], ids=["fit", "linear"])
def test_a_test_table_is_scored_kept_and_never_searched(mwm, random, preset):
    x, new = random.uniform(1, 2, 40), random.uniform(1, 3, 9)
    write_table("t.csv", {"flow rate": x, "y": x**2 + random.normal(0, 0.1, 40)})
    lines = [f"{y};a;{x}".replace(".", ",") for x, y in zip(new, new**2, strict=True)]
    Path("new.csv").write_text("\n".join(["Y;note;Flow Rate", *lines, ";b;2"]))
    options = ["run", *preset, "--data=t.csv", "--target=y", "--generations=6", "--seed=1"]
    plain, tested = mwm.json(*options, "--set=test_share=0"), mwm.json(*options, "--test=new.csv")
    Path("new.csv").unlink()
    before, after = (mwm.rows(each["record"]) for each in (plain, tested))
    assert [row | {"test": ""} for row in after] == before
    assert plain["held_out_error"] is plain["arms"][0]["median_test"] is None
    error = np.sqrt(np.mean((exported_predict(mwm, tested["record"])(new) - new**2) ** 2))
    assert tested["held_out_error"] == tested["test_error"] == pytest.approx(error)
    assert "In new.csv: Left out line 11: no target or weight." in tested["notes"]


def test_a_comparison_splits_a_table_and_a_fit_does_not(mwm, random):
    x = random.uniform(1, 2, 40)
    write_table("t.csv", {"x": x, "y": x**2})
    options = ["--data=t.csv", "--target=y", "--generations=3"]
    linear, fit = mwm.json("run", *LINEAR, *options), mwm.json("run", *options)
    assert (linear["rows"], fit["rows"], fit["test_error"]) == (30, 40, None)
    model = api.Result(linear["record"]).best()
    assert sorted([*model.problem.inputs[0], *model.test.inputs[0]]) == sorted(x)
    assert mwm.json("run", *options, "--set=test_share=0.5")["rows"] == 20


def test_bad_test_rows_are_refused(mwm, random):
    x = random.uniform(1, 2, 20)
    write_table("t.csv", {"x": x, "z": x[::-1], "y": x})
    write_table("lacking.csv", {"x": x + 1, "y": x})
    options = ["run", "--data=t.csv", "--target=y"]
    assert "'z'" in mwm.refusal(*options, "--test=lacking.csv")
    assert "test nothing" in mwm.refusal(*options, "--test=t.csv")
    assert "several targets" in mwm.refusal("run", "--preset=soft-vs-hard", "--test=t.csv")
    assert "There is no run 4" in mwm.refusal(
        "export", mwm.json("run", *LINEAR, "--generations=1")["record"], "a.py", "--run=4"
    )


def test_arrays_to_test_a_fit_on(random):
    x, new = random.uniform(1, 2, (2, 30))
    model = api.fit({"x": x}, 3 * x, test=({"x": new}, 3 * new + 1), generations=3)
    model.save("a.mwm")
    assert model.test_error == api.Result("a.mwm").best().test_error == pytest.approx(1)


def test_test_rows_that_cannot_be_scored_are_counted(random):
    x = random.uniform(1, 2, 30)
    model = api.fit(
        x, 3 * x, test=([1, np.nan, 2, 3], [3, 1, 0, 9]), loss="relative", generations=3
    )
    assert "2 of the 4 test rows are not scored" in model.result.summary["remarks"][-1]
