"""The formula search pays for terms and poles, and prunes what the rows do not support."""

import numpy as np
import pytest
from scipy import stats

from mwm.core.formula.parser import parse
from mwm.core.noise.kinds import PROPORTIONAL
from mwm.core.search.formulas.evidence import Evidence
from mwm.core.search.formulas.judge import Judge, allowed_operators
from mwm.core.search.formulas.pruning import pruned
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.wildness import SEVERITY_COST
from tests.support.formulas import NAMES, POINTS, free_tree, problem, text, values

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_lengths_differ_as_plain_likelihoods_do(random):
    y = values("3*x + 5") * np.exp(random.normal(0, 0.1, 200))
    evidence = Evidence(problem(y))
    additive, relative = (
        evidence.assess(free_tree("3*x + 5"), each) for each in ("squared", "relative")
    )
    plain = [
        -stats.norm.logpdf(y, values(additive.tree.formula()), additive.error).sum(),
        -stats.lognorm.logpdf(y, relative.error, scale=values(relative.tree.formula())).sum(),
    ]
    expected = plain[1] - plain[0] + PROPORTIONAL.cost
    assert relative.misfit - additive.misfit == pytest.approx(expected)


@pytest.mark.parametrize(("strength", "kept"), [(0.0, False), (0.01, False), (0.2, True)])
def test_an_extra_term_is_kept_only_if_an_f_test_finds_it(random, strength, kept):
    y = values(f"3*x + 5 + {strength}*sin(2.5*z)") + random.normal(0, 0.1, 200)
    judge = Judge(problem(y), allowed_operators(FitSettings(name="fit").functions), 50)
    judge.begin()
    for formula in ("3*x + 5", "3*x + 5 + 0.1*sin(2.5*z)"):
        judge.consider(judge.simplified(parse(formula, NAMES)), "squared")
    line = np.linalg.lstsq(np.c_[np.ones(200), POINTS[0]], y)[1][0]
    wavy = np.linalg.lstsq(np.c_[np.ones(200), POINTS[0], np.sin(2.5 * POINTS[1])], y)[1][0]
    assert (stats.f.sf((line - wavy) / wavy * 197, 1, 197) < 1e-4) == kept
    assert ("sin" in text(judge.front()[0].tree.formula())) == kept


def test_pruning_leaves_no_vanishing_term_and_no_needless_exponent(random):
    evidence = Evidence(problem(values("2.5*x^2/(z + 3)") * np.exp(random.normal(0, 0.01, 200))))
    found = evidence.assess(free_tree("2.4*x^2.1*(z + 3.2)^-0.9 + 0.01*z"), "relative")
    assert text(pruned(found, evidence).tree.formula()).count("**") == 1
    assert len(pruned(found, evidence).tree.free) == 2


@pytest.mark.parametrize("divisor", ["z - 0.3", "(z - 0.3)^2", "x*abs(z - 0.3)"])
def test_a_pole_between_the_rows_is_paid_for_however_it_is_written(divisor):
    evidence = Evidence(problem(values("x + z")))
    tame, wild = (
        evidence.wildness(Tree(parse(f"x + z + 1e-12/({each})", NAMES)), 0.0)
        for each in ("z^2 + 0.3", divisor)
    )
    assert wild > tame + SEVERITY_COST
