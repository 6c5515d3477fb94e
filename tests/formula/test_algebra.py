"""Simplifying or rewriting a formula keeps its values."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from mwm.core.formula.algebra import normal_form
from mwm.core.formula.parser import parse
from mwm.core.formula.rewrites import rewritten
from mwm.core.formula.writing import as_expression, with_saturations
from tests.support.formulas import NAMES, POINTS, text, values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
formulas = st.recursive(
    st.sampled_from(["x", "z", "1", "2", "0.7", "(-1.3)"]),
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from("+-*/"), inner).map(lambda each: f"({' '.join(each)})"),
        st.tuples(inner, st.sampled_from(["2", "3", "0.5", "1.5", "(-1)", "x"])).map(
            lambda each: f"({'^'.join(each)})"
        ),
        st.tuples(st.sampled_from(["exp", "log", "sin", "cos", "tanh", "abs", "atan"]), inner).map(
            lambda each: "{}({})".format(*each)
        ),
        st.tuples(inner, inner).map(lambda each: "max({}, {})".format(*each)),
    ),
    max_leaves=9,
)


@settings(max_examples=700)
@given(formulas)
def test_every_form_of_a_formula_has_its_values(formula):
    expected = values(formula)
    nudged = values(formula, POINTS * (1 + 1e-11))
    assume(np.isfinite(expected).all() and np.allclose(nudged, expected, 1e-7, 1e-9))
    try:
        form = normal_form(parse(formula, NAMES), [True, False])
    except (ArithmeticError, ValueError):
        assume(False)  # such as 1/(1/0)
    for each in (form, *rewritten(form)):
        np.testing.assert_allclose(
            values(with_saturations(as_expression(each))), expected, 1e-6, 1e-7
        )


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ("x*z/x + 2*z", "3*z"),
        ("exp(0.73*log(x) + 1)", "2.718*x**0.73"),
        ("exp(-2*x^2 + 20*x - 50)", "exp(-2*(x - 5)**2)"),
        ("3*sin(pi/2 - z)", "3*cos(z)"),
        ("6/(2 + 4*exp(-x))", "3/(1 + exp(-(x - 0.6931)))"),
        ("5 - 5*exp(-z)", "5*(1 - exp(-z))"),
        ("sqrt(x^2)*sqrt(z^2)", "x*abs(z)"),
        ("7/(1 + 2/x)", "7*x/(x + 2)"),
    ],
)
def test_the_normal_form_is_plain(given, plain):
    assert (
        text(with_saturations(as_expression(normal_form(parse(given, NAMES), [True, False]))))
        == plain
    )
