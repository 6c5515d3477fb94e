"""Refining under a loss solves no more often than it must."""

import numpy as np
import pytest

from mwm.core import api
from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.least_squares import Blocks
from mwm.core.fitting.statement import stated


def test_a_robust_fit_stops_once_its_outliers_stay_the_same(monkeypatch):
    x = np.linspace(1, 10, 40)
    y = 2 * x + 0.01 * np.sin(37 * x)
    y[7] += 5
    rows = api.fit({"x": x}, y, model="a*x", loss="robust", seconds=0).problem
    fitter = Fitter(stated("a*x; a ~ 2", rows))
    solves = []
    minimise = Blocks.minimise

    def counted(blocks, *arguments):
        solves.append(blocks)
        return minimise(blocks, *arguments)

    monkeypatch.setattr(Blocks, "minimise", counted)
    refined = fitter.refine(fitter.form, rows)
    assert refined.form.values.item() == pytest.approx(2, abs=1e-3)
    assert len(solves) == 1
