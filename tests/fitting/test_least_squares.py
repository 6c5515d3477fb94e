"""The constants of a stated model are those that SciPy finds from the truth."""

import math

import numpy as np
import pytest
import sympy
from scipy import optimize

from mwm.core.fitting.triangles import triangles
from tests.support.models import SATURATION, X, column, run_fit, saturation, stated


def test_each_block_gets_the_triangle_of_its_qr(random):
    columns, ends = random.normal(size=(4, 60)), np.array([7, 7, 30, 60])
    found = triangles(columns.copy(), ends).transpose(1, 2, 0)
    assert not found[1].any()
    for block, rows in ((0, slice(7)), (2, slice(7, 30)), (3, slice(30, 60))):
        expected = np.linalg.qr(columns[:, rows].T, "r")
        np.testing.assert_allclose(found[block], expected * np.sign(expected.diagonal())[:, None])


HARD = {
    "A*sin(w*x + phi)*exp(-x/tau) + c": ([3, 7.3, 1, 4, 10], np.linspace(0, 10, 200)),
    "A*sin(2*pi*f*x + phi)": ([2, 50, 0.7], np.linspace(0, 1, 600)),
    "A*exp(-Ea/(8.314*x))": ([1e13, 9e4], np.linspace(280, 380, 15)),
    "d + (a - d)/(1 + (x/c)**b)": ([2, 0.1, 3e-8, 1.3], np.r_[0, np.geomspace(1e-10, 1e-5, 23)]),
    "a*exp(-(x - m)**2/s**2) + c": ([50, 6563, 2, 30], np.linspace(4000, 8000, 6000)),
    "A*(Tc - x)**b": ([2, 301, 0.33], np.linspace(250, 300.5, 400)),
    "a*exp(-k1*x) + b*exp(-k2*x)": ([1, 0.3, 4, 3], np.linspace(0, 8, 40)),
    "D*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))": ([9, 1.5, 0.1], np.linspace(0, 24, 20)),
}


@pytest.mark.parametrize("text", HARD)
def test_with_no_start_it_gives_what_scipy_does_from_the_truth(text, random):
    truth, x = HARD[text]
    names = column(stated(text, x, x), "name")
    function = sympy.lambdify(
        ["x", *names], sympy.sympify(text, {n: sympy.Symbol(n) for n in names})
    )
    y = function(x, *truth)
    y += 0.005 * np.ptp(y) * random.normal(size=len(x))
    scaled, covariance = optimize.curve_fit(
        lambda x, *p: function(x, *np.multiply(p, truth)), x, y, np.ones(len(truth)), xtol=1e-13
    )
    model, errors = stated(text, y, x), np.sqrt(covariance.diagonal()) * truth
    assert np.abs((column(model, "value") - scaled * truth) / errors).max() < 0.02
    np.testing.assert_allclose(column(model, "standard_error"), errors, rtol=0.01)


def test_a_polynomial_in_years_keeps_its_digits(random):
    x = np.arange(1990.0, 2021)
    y = 1e-4 * (x - 2000) ** 4 + random.normal(0, 0.1, len(x))
    model = stated("a + b*x + c*x^2 + d*x^3 + f*x^4", y, x, loss="squared")
    np.testing.assert_allclose(
        model.predict(x), np.polynomial.Polynomial.fit(x, y, 4)(x), atol=1e-4
    )


def test_starts_choose_among_equals_and_bounds_hold(mwm, random):
    y = saturation(X) + random.normal(0, 0.05, 30)
    assert column(stated("a^2*x/(K + x); a ~ -1", y), "value")[0] == pytest.approx(-(7**0.5), 0.01)
    result = run_fit(mwm, y, "--model", f"{SATURATION}; 0 < K <= 1.5, Vm > 0")
    top, half = result["models"][0]["constants"]
    slopes = saturation(X, 1, 1.5)
    assert (half["value"], half["high"]) == (1.5, 1.5)
    assert top["value"] == pytest.approx(slopes @ y / (slopes @ slopes))
    assert any("At a bound: K" in each for each in result["models"][0]["remarks"])


def test_a_wave_is_found_between_uneven_points(random):
    x = np.sort(random.uniform(0, 600, 60))
    y = 50 * np.sin(math.tau * x / 4.23 + 1) + random.normal(0, 5, 60)
    values = column(stated("K*sin(2*pi*x/P + phi); 4 < P < 5", y, x), "value")
    assert values == pytest.approx([50, 4.23, 1], 0.1) and abs(values[1] - 4.23) < 0.002
