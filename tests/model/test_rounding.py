"""The constants of a formula are rounded only where that does no harm."""

from mwm.core import api
from mwm.core.model.lookup import typed_model
from tests.support.models import X, run_fit


def test_constants_are_rounded_only_where_it_does_no_harm(mwm, random):
    x = random.uniform(1, 2, 60)
    z = x + random.uniform(0, 1e-4, 60)
    result = mwm.fit({"x": x, "z": z, "y": 1000.004 * x - 1000 * z})
    for formula in (result["formula"], result["readable"]):
        found = typed_model(formula, None, api.Result(result["record"]).best().problem)
        assert found.error < 1e-10


def test_a_found_formula_has_the_digits_that_it_deserves(mwm, random):
    result = run_fit(mwm, 3.14159 * X + random.normal(0, 1, 30), generations=20)
    (slope,) = result["constants"]
    assert result["named"] == "c1*x" and 0.01 < slope["standard_error"] < 0.1
    assert result["readable"] == f"y = {round(slope['value'], 2)}*x"
