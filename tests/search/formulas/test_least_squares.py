"""The formula search's least squares agree with a plain reference."""

import math

import numpy as np
import pytest
from scipy import optimize

from mwm.core.search.formulas.conversions import formula_of_term
from mwm.core.search.formulas.evidence import Evidence
from mwm.core.search.formulas.search import FitSearch
from mwm.core.search.formulas.settings import FitSettings
from tests.support.formulas import free_tree, problem, values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("loss", ["squared", "relative", "counting"])
def test_a_refit_agrees_with_scipy(loss, random):
    form, weights = "{}*x^{}*exp({}*z) + {}", random.uniform(0.2, 3, 200)
    y = values(form.format(3, 1.7, -0.4, 2)) + random.normal(0, 0.1, 200)

    def misses(constants):
        found = values(form.format(*(f"({each!r})" for each in constants.tolist())))
        scale = {"squared": np.array, "relative": np.log, "counting": lambda v: 2 * np.sqrt(v)}[
            loss
        ]
        return (scale(found) - scale(y)) * np.sqrt(weights)

    start = [2.1, 1.2, -0.2, 1.3]
    expected = optimize.least_squares(misses, np.array(start), xtol=1e-14, ftol=1e-14)
    found = Evidence(problem(y, loss, weights)).assess(
        free_tree(form.format(*start)), loss, 60, 1e-12
    )
    assert found.tree.constants == pytest.approx(expected.x, 1e-5)
    assert found.error == pytest.approx(math.sqrt(2 * expected.cost / weights.sum()))


def test_the_chains_losses_are_those_of_least_squares(random):
    y = values("x^2/(1 + z^2) + 3") * np.exp(random.normal(0, 0.02, 200))
    search, checked = FitSearch(FitSettings(name="fit"), problem(y), np.arange(1, 14)), 0
    search.runs["gamma"] = 1
    search.prepare(1)(None)
    for run, view in search.explorer.views.items():
        inputs = view.inputs[:, : len(view.rows)]
        for model in search.explorer.archives[run, search.explorer.archives[run]["loss"] < np.inf][
            :6
        ]:
            columns = [np.ones(len(view.rows)), *np.log(np.abs(inputs[view.power_law_columns]))]
            for term in model["terms"][: model["count"]]:
                column = values(formula_of_term(term, view.plan.columns, 1.0), inputs)
                columns.append(np.log(np.abs(column)) if term["logged"] else column)
            design = np.array(columns).T * view.weights[:, None]
            basis, target = (
                np.linalg.qr(design / np.linalg.norm(design, axis=0))[0],
                view.targets * view.weights,
            )
            assert model["loss"] == pytest.approx(
                np.sum((target - basis @ (basis.T @ target)) ** 2), 1e-4
            )
            checked += 1
    assert checked > 30
