"""The formula search finds one form for all groups."""

import numpy as np
import pytest

from mwm.core import api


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


def test_a_fit_of_groups_resumes_as_if_it_had_never_stopped(mwm, grouped_table):
    whole = mwm.fit(grouped_table, "--by=state", "--model=a*conc^b", generations=14)
    part = mwm.fit(grouped_table, "--by=state", "--model=a*conc^b", generations=5)
    resumed = mwm.json("resume", part["record"], "--generations=14")
    assert all(resumed[key] == whole[key] for key in ("front", "models", "constants"))
