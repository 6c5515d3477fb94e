"""Linear scaling gives each program its best slope and intercept."""

import numpy as np
import pytest

from mwm.core import api
from mwm.core.model.lookup import typed_model
from tests.support.models import own_predictions
from tests.support.tables import write_table


def test_linear_scaling_is_least_squares_with_the_rows_weights(mwm, random):
    x, weights = random.uniform(1, 2, (2, 30))
    y = 1e6 * x**2 + 5e7 + random.normal(0, 1e4, 30)
    write_table("t.csv", {"x": x, "w": weights, "y": y})
    result = api.run(
        "degree13",
        data="t.csv",
        target="y",
        weights="w",
        test_share=0,
        runs=1,
        generations=1,
        linear_scaling=True,
    )
    model = typed_model("R2 := X; R1 := R1 * R2", result.settings.arms[1], result.best().problem)
    assert own_predictions(model) == pytest.approx(
        np.polyval(np.polyfit(x**2, y, 1, w=weights**0.5), x**2)
    )
    level = typed_model("R1 := 1", result.settings.arms[1], model.problem)
    assert own_predictions(level) == pytest.approx(np.average(y, weights=weights))
