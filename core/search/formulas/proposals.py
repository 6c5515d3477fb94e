"""Turn a sum of terms that a run has found in its view back into a formula for the target.

A *view* is the problem as one run sees it. It has a sample of the rows, whose target is divided by
a unit and by a formula, its *factor*, and is then transformed. Its *fixed columns* are the
intercept and, in a view of the logarithm, the inputs' logarithms. A *logged* term there is log|u|.

A sum holds only its terms and their coefficients. `formula_of_sum` adds the fixed columns, undoes
the transform, and multiplies by the unit and the factor. The result is correct but untidy, and is
simplified before it is judged.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.formula.expression import Node, apply, constant, variable
from mwm.core.machine.operators import ABS, ADD, DIV, MUL, POW
from mwm.core.search.formulas.conversions import formula_of_term
from mwm.core.search.formulas.kernels.annealing import term_values
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.views import View

# An exponent that is this near to a whole number is rounded to it.
_WHOLE_TOLERANCE = 1e-9
# If its base changes sign, it may be this far off, because only a whole exponent keeps the sign.
_SIGNED_WHOLE_TOLERANCE = 0.3


class _Power(NamedTuple):
    base: Node
    exponent: float


def formula_of_sum(view: View, term_sums: Array, rules: Array) -> Node:
    """Return what a sum says of the target.

    `term_sums` and `rules` are arrays of one item each, because the kernels take them so.
    """
    (term_sum,) = term_sums
    terms = term_sum["terms"][: term_sum["count"]]
    coefficients = terms["coefficient"]
    values = np.empty((len(terms), view.file.shape[1]))
    term_values(term_sums, view.file, view.ranges, rules, values)
    explained = coefficients @ (values[:, : len(view.rows)] - terms["offset"][:, None])
    remainder = (view.targets - explained) * view.weights
    intercept, *exponents = (view.fixed_solver @ remainder).tolist()

    # In a view of the logarithm, the fixed columns and the logged terms are powers in a product.
    powers = [
        _Power(variable(column), exponent)
        for column, exponent in zip(view.power_law_columns, exponents, strict=True)
    ]
    total = constant(0 if view.is_logarithmic else intercept - coefficients @ terms["offset"])
    gamma = rules["gamma"].item()
    for term, coefficient in zip(terms, coefficients.tolist(), strict=True):
        formula = formula_of_term(term, view.plan.columns, gamma)
        if term["logged"]:
            powers.append(_Power(formula, coefficient))
        else:
            total = Node(ADD, (total, Node(MUL, (constant(coefficient), formula))))

    if not view.is_logarithmic:
        multiplier = apply(MUL, constant(view.unit), view.factor)
        return Node(MUL, (multiplier, view.transform.inverse(total)))
    is_in_total = terms["logged"] == 0
    mean_total = float(np.mean(coefficients[is_in_total] @ values[is_in_total]))
    return _product(view, powers, Node(ADD, (total, constant(-mean_total))))


def _product(view: View, powers: list[_Power], centred_total: Node) -> Node:
    """Return c·exp(total) times the powers. Every part is kept near 1, and c is fitted last."""
    product = view.transform.inverse(centred_total)
    for power in powers:
        product = Node(MUL, (product, _power_near_one(view, power)))
    ratios = view.evidence.targets[view.rows] / view.predictions(Tree(product))
    return Node(MUL, (constant(_weighted_median(ratios, view.weights)), product))


def _power_near_one(view: View, power: _Power) -> Node:
    """Return a power with its base divided by its typical size.

    The view saw only the base's magnitude. So a base that is negative somewhere gets a whole
    exponent, or else loses its sign.
    """
    base, exponent = power
    values = view.evidence.values(Tree(base))
    changes_sign = values.min() < 0 < values.max()
    tolerance = _SIGNED_WHOLE_TOLERANCE if changes_sign else _WHOLE_TOLERANCE
    if abs(exponent - round(exponent)) < tolerance:
        exponent = round(exponent)
    elif changes_sign:
        base = Node(ABS, (base,))
    elif values.min() < 0:
        base = Node(MUL, (constant(-1), base))
    typical = float(np.median(np.abs(values))) or 1.0
    return Node(POW, (Node(DIV, (base, constant(typical))), constant(exponent)))


def _weighted_median(values: Floats, root_weights: Floats) -> float:
    order = np.argsort(values)
    weight_up_to = np.cumsum(root_weights[order] ** 2)
    middle = np.searchsorted(weight_up_to, root_weights @ root_weights / 2)
    return float(values[order[middle]])
