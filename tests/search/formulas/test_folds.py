"""Folds cross-validate the whole formula search."""

import numpy as np
import pytest

from mwm.core import api
from tests.support.groups import MODEL


def test_folds_cross_validate_the_whole_search(mwm, random):
    x = random.uniform(0, 1, (40, 3))
    y = 2 * x[:, 0] + random.normal(0, 0.3, 40)
    model = api.fit(x, y, generations=8, seed=1, folds=4)
    predictions = np.empty(40)
    for fold in range(1, 5):
        own = model.result.best(f"fit fold {fold}")
        unseen = ~np.isin(y, own.problem.targets)
        assert unseen.sum() == 10
        predictions[unseen] = own.predict(x[unseen])
    assert model.held_out_error == pytest.approx(np.sqrt(np.mean((predictions - y) ** 2)))
    assert model.formula == api.fit(x, y, generations=8, seed=1).formula
    result = mwm.fit({"x": x[:, 0], "y": y}, "--folds=2", generations=3)
    assert result["held_out_error"] > 0 and len(result["arms"]) == 1


def test_folds_spare_only_the_named_outliers(random):
    x = np.r_[1.0, random.uniform(1.5, 10, 29)]
    y = np.log(x - 0.999) + random.normal(0, 0.01, 30)
    y[12] += 5
    model = api.fit(x[:, None], y, folds=4, generations=15, seed=1, start_from="log(x1 - 0.999)")
    assert model.outliers == [12] and model.error < 0.02
    # No search can foresee the first row without having seen it.
    assert model.held_out_error > 0.1


def test_with_folds_seconds_are_for_each_search_on_resuming_too(random):
    x = random.uniform(1, 2, (40, 1))
    y = x[:, 0] + random.normal(0, 0.1, 40)
    api.fit(x, y, folds=3, seconds=0.1, seed=1, out="a.mwm")
    assert api.resume("a.mwm", seconds=0.3).summary["seconds"] >= 1.2
    with pytest.raises(api.UserError, match="4 rows are too few for 2 folds"):
        api.fit(x[:4], y[:4], folds=2, generations=1)


def test_groups_are_cross_validated(mwm, grouped_table):
    result = mwm.fit(grouped_table, "--by=state", "--model", MODEL, "--folds=3", generations=2)
    assert result["error"] < result["models"][0]["held_out_error"] < 2 * result["error"]
