"""The formula search's least squares, simplifier and choice, each against a plain reference."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from mwm.core.formula.algebra import normal_form
from mwm.core.formula.expression import to_program
from mwm.core.formula.parser import parse
from mwm.core.formula.printer import Notation, write_graph
from mwm.core.formula.rewrites import rewritten
from mwm.core.formula.writing import with_saturations, written
from mwm.core.problems.problem import Problem
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.evidence import Evidence
from mwm.core.search.formulas.judge import Judge, allowed_operators
from mwm.core.search.formulas.models import formula_of_term
from mwm.core.search.formulas.pruning import pruned
from mwm.core.search.formulas.search import FitSearch
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.wildness import wildness

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NAMES = ("x", "z")  # x is positive, and z has both signs
POINTS = np.random.default_rng(0).uniform([[0.5], [-2]], 2, (2, 200))


def values(formula, points=POINTS):
    return to_program(
        parse(formula, NAMES) if isinstance(formula, str) else formula, NAMES
    ).predict(points)


def text(node):
    return write_graph(node, NAMES, Notation(4)).text()


def problem(y, loss="auto", weights=None):
    return Problem("", NAMES, "y", POINTS, y, np.ones(len(y)) if weights is None else weights, loss)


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
        np.testing.assert_allclose(values(with_saturations(written(each))), expected, 1e-6, 1e-7)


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
    assert text(with_saturations(written(normal_form(parse(given, NAMES), [True, False])))) == plain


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
        Tree(parse(form.format(*start), NAMES)), loss, 60, 1e-12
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
            columns = [np.ones(len(view.rows)), *np.log(np.abs(inputs[view.powered]))]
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


def test_lengths_differ_as_plain_likelihoods_do(random):
    y = values("3*x + 5") * np.exp(random.normal(0, 0.1, 200))
    evidence = Evidence(problem(y))
    additive, relative = (
        evidence.assess(Tree(parse("3*x + 5", NAMES)), each) for each in ("squared", "relative")
    )
    plain = [
        -stats.norm.logpdf(y, values(additive.tree.formula()), additive.error).sum(),
        -stats.lognorm.logpdf(y, relative.error, scale=values(relative.tree.formula())).sum(),
    ]
    expected = plain[1] - plain[0] + tuning.NOISE_COSTS["relative"]
    assert relative.misfit - additive.misfit == pytest.approx(expected)


@pytest.mark.parametrize(("strength", "kept"), [(0.0, False), (0.01, False), (0.2, True)])
def test_an_extra_term_is_kept_only_if_an_f_test_finds_it(random, strength, kept):
    y = values(f"3*x + 5 + {strength}*sin(2.5*z)") + random.normal(0, 0.1, 200)
    judge = Judge(problem(y), allowed_operators(FitSettings(name="fit").functions), 50)
    judge.begin()
    for formula in ("3*x + 5", "3*x + 5 + 0.1*sin(2.5*z)"):
        judge.consider(parse(formula, NAMES), "squared")
    line = np.linalg.lstsq(np.c_[np.ones(200), POINTS[0]], y)[1][0]
    wavy = np.linalg.lstsq(np.c_[np.ones(200), POINTS[0], np.sin(2.5 * POINTS[1])], y)[1][0]
    assert (stats.f.sf((line - wavy) / wavy * 197, 1, 197) < 1e-4) == kept
    assert ("sin" in text(judge.front()[0].tree.formula())) == kept


def test_pruning_leaves_no_vanishing_term_and_no_needless_exponent(random):
    evidence = Evidence(problem(values("2.5*x^2/(z + 3)") * np.exp(random.normal(0, 0.01, 200))))
    found = evidence.assess(Tree(parse("2.4*x^2.1*(z + 3.2)^-0.9 + 0.01*z", NAMES)), "relative")
    assert text(pruned(found, evidence).tree.formula()).count("**") == 1
    assert len(pruned(found, evidence).tree.free) == 2


@pytest.mark.parametrize("divisor", ["z - 0.3", "(z - 0.3)^2", "x*abs(z - 0.3)"])
def test_a_pole_between_the_rows_is_paid_for_however_it_is_written(divisor):
    evidence = Evidence(problem(values("x + z")))
    tame, wild = (
        wildness(evidence, Tree(parse(f"x + z + 1e-12/({each})", NAMES)), 0.0)
        for each in ("z^2 + 0.3", divisor)
    )
    assert wild > tame + tuning.WILD_COST
