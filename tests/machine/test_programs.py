"""Programs compute what the plain reference does, and their operators what NumPy does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mwm.core.experiment.setup import Setup
from mwm.core.formula.expression import to_program
from mwm.core.formula.parser import parse
from mwm.core.inspect.listing import annotate
from mwm.core.machine.operators import OPCODES, OPERATORS, ORDINARY
from mwm.core.model.lookup import typed_model
from mwm.core.search.linear.paper_set import INSTRUCTIONS, SET_SIZES
from mwm.core.settings.load import load
from tests.support import reference
from tests.support.models import own_predictions

KNOWN = (
    "R2 := X; R1 := R1 * R2; Swap R1 R3; R2 := 1 (H); R1 := R1 + R2; R2 := X; R1 := R1 % R2; "
    "R2 := R3; R1 := R1 - R2; R2 := -X (H); R1 := R1 % R2"
)
listings = st.lists(st.sampled_from(INSTRUCTIONS), min_size=1, max_size=60)
gammas = st.sampled_from([0.0, 0.3, 0.7, 1.0])


def linear(listing, gamma, **settings):
    setup = Setup.prepare(load("degree13-mixed", settings, gamma))
    arm = setup.settings.arms[0]
    return typed_model(listing, arm, setup.problem(arm))


def values(formula, *columns):
    names = "xy"[: len(columns)]
    return to_program(parse(formula, names), names).predict(np.array(columns))


@pytest.mark.parametrize(
    ("gamma", "value", "error"),
    [
        (1, -3.5, 336.749308350574),
        (0.7, -0.931086326923, 171.776638662674),
        (0.3, 0.040187926471, 33.983629654186),
        (0, 0.5, 25.795762117266),
    ],
)
def test_known_answers(gamma, value, error):
    model = linear(KNOWN, gamma)
    assert model.predict([0.5])[0] == pytest.approx(value, abs=1e-12)
    assert model.error == pytest.approx(error, abs=1e-11)


def test_the_sets_have_the_papers_sizes_and_no_repeats():
    assert list(SET_SIZES.values()) == [7, 35, 41, 49]
    assert len(set(INSTRUCTIONS)) == 49
    assert not any("(H)" in text or "-X" in text for text in INSTRUCTIONS[:35])


@given(
    listings,
    gammas,
    st.sampled_from(
        [
            {},
            {"blend": "average"},
            {"blend": "saturating"},
            {"division": "literal"},
            {"register_start": 1.0},
        ]
    ),
)
def test_programs_compute_what_the_reference_does(listing, gamma, variant):
    expected = [reference.run_linear(listing, x, gamma, **variant) for x in reference.POINTS]
    np.testing.assert_array_equal(
        own_predictions(linear(";".join(listing), gamma, **variant)), expected
    )


@given(listings, gammas)
def test_a_formula_read_back_computes_the_same(listing, gamma):
    model = linear(";".join(listing), gamma)
    np.testing.assert_array_equal(values(model.formula, reference.POINTS), own_predictions(model))


@given(listings, st.sampled_from([0.7, 1.0]))
def test_each_lines_effect_is_the_change_in_error_without_it(listing, gamma):
    whole = reference.linear_error(listing, gamma)
    model = linear(";".join(listing), gamma)
    for index, line in enumerate(annotate(model.program, model.rows)[:12]):
        without = reference.linear_error(listing[:index] + listing[index + 1 :], gamma)
        assert line.kind != "dead" or without == whole
        assert not np.isfinite(whole) or line.effect == pytest.approx(abs(without - whole))


def test_a_hard_write_forgets_infinity_and_nan_ranks_last():
    overflow = "R1 := 1; R2 := 1; R1 := R1 + R2;" + "R2 := R1; R1 := R1 * R2;" * 12
    assert np.isfinite(linear(overflow + "R1 := X", 1).error)
    assert linear(overflow + "R2 := R1; R1 := R1 - R2", 1).error == np.inf


@pytest.mark.parametrize(
    "name", ["exp", "log", "sin", "cos", "sqrt", "tanh", "asin", "acos", "atan"]
)
def test_functions_agree_with_numpy(name, random):
    special = [0, 1, np.pi, np.pi / 2, 709.7, 745, 5e-324, 1e308, np.inf, np.nan]
    x = np.r_[special, random.uniform(0, 10, 3000), 10 ** random.uniform(-30, 30, 3000)]
    with np.errstate(all="ignore"):
        expected = getattr(np, name.replace("a", "arc", name[0] == "a"))(np.r_[x, -x])
    np.testing.assert_allclose(values(f"{name}(x)", np.r_[x, -x]), expected, 1e-15, 1e-320)


@given(st.sampled_from(ORDINARY), st.lists(st.floats(-20, 20), min_size=4, max_size=4))
def test_bounds_hold_every_value(name, ends):
    (a, b), (c, d), operator = sorted(ends[:2]), sorted(ends[2:]), OPERATORS[OPCODES[name]]
    low, high = operator.bounds(a, b, c, d)
    x, y = (grid.ravel() for grid in np.meshgrid(np.linspace(a, b, 60), np.linspace(c, d, 5)))
    found = values(f"{name}({'x, y' if operator.arity == 2 else 'x'})", x, y)
    slack = 1e-12 * (1 + abs(low) + abs(high))
    assert not np.isfinite(slack) or (low - slack <= found.min() and found.max() <= high + slack)
