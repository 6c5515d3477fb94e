"""A tree's copy is fitted apart from it, and a tree knows the roles of its numbers."""

import numpy as np
import pytest

from mwm.core.search.formulas.evidence import Evidence
from tests.support.formulas import free_tree, problem, values


def test_fitting_a_copy_leaves_the_original_as_it_was():
    tree = free_tree("2*x + 4")
    twin = tree.copy()
    Evidence(problem(values("3*x + 5"))).assess(twin, "squared")
    assert twin.constants == pytest.approx([3, 5])
    assert tree.constants.tolist() == [2, 4]
    assert twin.shape == tree.shape


def test_a_tree_whose_constant_has_run_off_cannot_be_copied():
    tree = free_tree("2*x")
    tree.code["value"][tree.free] = np.inf
    with pytest.raises(ValueError, match="no value"):
        tree.copy()


def test_the_coefficients_of_one_sum_may_be_shared_but_not_one_inside_a_function():
    tree = free_tree("2*x^1.3 + 3*exp(4*z)")
    first, exponent, second, rate = tree.free_nodes
    assert [node for node in tree.free_nodes if tree.is_exponent(node)] == [exponent]
    assert tree.sharing_scope(first) is tree.sharing_scope(second) is tree.root
    assert tree.sharing_scope(rate) is not tree.root
    assert tree.is_addend(second)
    assert not tree.is_addend(rate)
