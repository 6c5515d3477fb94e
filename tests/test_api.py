"""The Python interface runs, resumes and fits as the command line does."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mwm.core import api


def test_run_and_resume_match_the_command_line(mwm):
    result = api.run("degree13", runs=2, generations=3, seed=4, population=40, out="a.mwm")
    result = api.resume(result.path, generations=5)
    mwm(
        "run",
        "--preset=degree13",
        "--runs=2",
        "--generations=5",
        "--seed=4",
        "--set=population=40",
        "--out=b.mwm",
    )
    mwm("export", "b.mwm", "b.csv")
    expected = pd.read_csv("b.csv")
    pd.testing.assert_frame_equal(pd.DataFrame(result.log()).astype(expected.dtypes), expected)
    assert result.summary["evaluations"] == 2 * 2 * 40 * 5


def test_fit_takes_a_data_frame_and_writes_nothing(random):
    frame = pd.DataFrame(random.uniform(1, 2, (40, 2)), columns=["mass kg", "v"])
    model = api.fit(frame, 0.5 * frame["mass kg"] * frame["v"] ** 2, seed=1, generations=200)
    assert model.formula == "0.5*mass_kg*v**2"
    assert model.predict(pd.DataFrame({"v": [4], "mass kg": [3]})) == pytest.approx([24])
    assert not list(Path().iterdir())


def test_a_fit_has_a_front_and_saves_as_the_record_that_it_would_have_written(mwm, random):
    x = random.uniform(1, 2, (60, 2))
    y = x[:, 0] / x[:, 1] + random.normal(0, 0.02, 60)
    model = api.fit(x, y, seed=1, generations=8)
    assert model.result.path is None and not list(Path().iterdir())
    sizes = [each.operations for each in model.front]
    assert sizes == sorted(set(sizes)) and model.formula in [each.formula for each in model.front]
    assert repr(model)  # which fills caches
    pickle.loads(pickle.dumps(model)).save("saved.mwm")  # noqa: S301 (as joblib does)
    with pytest.raises(api.UserError, match="exists already"):
        model.save("saved.mwm")
    assert api.Result("saved.mwm").summary == model.result.summary | {
        "record": str(Path("saved.mwm").absolute())
    }
    whole = api.fit(x, y, seed=1, generations=12, out="whole.mwm")
    mwm("resume", "saved.mwm", "--headless", "--generations", 12)
    assert mwm.log("saved.mwm") == mwm.log("whole.mwm")
    Path("whole.mwm").unlink()
    assert whole.result.summary["formula"] == whole.formula


def test_an_interrupted_search_keeps_its_history(random):
    def interrupt(progress):
        if progress.done == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        api.fit(*random.random((2, 30)), generations=9, progress=interrupt, out="a.mwm")
    assert api.Result("a.mwm").summary["generation"] == 4


def test_progress_is_reported_and_can_stop_a_search(random):
    x, seen = random.uniform(1, 2, 40), []

    def progress(step):
        seen.append((step.done, step.total, step.unit, step.best().formula))
        return step.done == 3

    model = api.fit(x, x + random.normal(0, 0.1, 40), generations=9, progress=progress)
    assert [each[:3] for each in seen] == [(n, 9, "generations") for n in (1, 2, 3)]
    assert seen[-1][3] == model.formula


def test_results_show_themselves_in_a_notebook(random):
    x = random.uniform(1, 2, 40)
    model = api.fit({"<b>x": x}, 2 * x + random.normal(0, 0.01, 40), generations=5, seed=1)
    page = model._repr_html_()
    assert repr(model) == model.readable and model.readable in page and "<img" in page
    assert "<style" not in page and "<b>" not in page
    assert "<td>hard</td>" in api.run("degree13", runs=2, generations=1)._repr_html_()


@pytest.mark.parametrize("y", [[1, 2], [1, 2, np.nan], ["a", "b", "c"]])
def test_fit_refuses_bad_arrays(y):
    with pytest.raises(api.UserError):
        api.fit([[1], [2], [3]], y)


def test_numpy_values_are_settings(random):
    x = random.uniform(1, 2, 30)
    settings = {
        "seed": np.int64(1),
        "seconds": np.float32(9),
        "functions": np.array(["add", "mul"]),
    }
    result = api.fit(x, 2 * x, generations=np.int32(2), **settings).result
    assert result.settings.arms[0].functions == ("add", "mul")
    swept = api.run("degree5", runs=1, generations=1, **{"sweep.gamma": np.linspace(0.5, 1, 3)})
    assert len(api.resume(swept.path, generations=np.int64(2)).summary["arms"]) == 6


def test_series_and_frames_of_every_kind(random):
    frame = pd.DataFrame(random.uniform(1, 2, (40, 3)), columns=["m", "v", "noise"])
    energy, quick = (3 * frame["m"]).rename("energy"), {"seed": 1, "generations": 30}
    for target in (energy, energy.to_frame()):
        assert repr(model := api.fit(frame["m"], target, **quick)) == "energy = 3*m"
    assert model.predict(pd.Series([2.0])) == pytest.approx([6])
    model = api.fit(frame.to_numpy(), energy, names=frame.columns, **quick)
    assert model.predict(frame[["m"]]) == pytest.approx(energy)
    assert model.predict(frame.iloc[0]) == pytest.approx(energy[:1])
    unnamed = pd.DataFrame(frame.to_numpy())
    assert api.fit(unnamed, energy, **quick).predict(unnamed) == pytest.approx(energy)
    assert model.predict(unnamed[[2, 0, 1]]) == pytest.approx(energy)
