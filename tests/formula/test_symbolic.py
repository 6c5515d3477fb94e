"""A formula keeps its meaning when it is handed to SymPy."""

import numpy as np
import sympy

from mwm.core import api
from tests.support.models import stated


def test_sympy_takes_any_names_for_symbols(random):
    table = dict(zip("EINS", random.uniform(1, 2, (4, 40)), strict=True))
    y = 2.5 * table["E"] * table["I"] / table["N"] + table["S"]
    fit = api.fit(table, y, model="gamma*E*I/N + beta*S", generations=20, seed=1)
    symbols = [sympy.Symbol(name) for name in table]
    for model in fit.front:
        function = sympy.lambdify(symbols, model.sympy())
        np.testing.assert_allclose(function(*table.values()), model.predict(table), rtol=1e-13)
    assert {each.name for each in fit.sympy(named=True).free_symbols} == {*table, "gamma", "beta"}


def test_sympy_keeps_a_large_shift_inside_its_exponential():
    years = np.arange(1990.0, 2020)
    model = stated("A/(1 + exp(m - k*x))", 80 / (1 + np.exp(0.5 * (2005 - years))), years)
    np.testing.assert_allclose(sympy.lambdify("x", model.sympy())(years), model.predict(years))
