"""The group judge tries a formula with an offset or a factor for groups to differ in."""

import numpy as np

from mwm.core.formula.expression import Node, free_number, variable
from mwm.core.machine.operators import ADD, MUL
from mwm.core.search.formulas.groups import _variants
from tests.support.formulas import values


def test_a_first_coefficient_of_zero_is_not_taken_out():
    formula = Node(ADD, (Node(MUL, (free_number(0), variable(0))), free_number(2)))
    variants = list(_variants(formula))
    assert len(variants) == 2
    for variant in variants:
        np.testing.assert_array_equal(values(variant), 2)
