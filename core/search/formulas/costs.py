"""What it costs to write a formula down: its operations, its inputs and its numbers.

Costs are in nats, so a formula that costs one more is taken to be e times less likely beforehand.
`evidence.py` adds this cost to that of the residuals. `benchmarks/laws.py` measures how well the
prices here serve.

In a tree, a node with the op COPY is an input, and one with CONSTANT is a number. A number is
*free* if a fit may move it, and is otherwise fixed, like the 1 in 1 + u. A tree's *constants* are
its free numbers.
"""

import math

import numpy as np

from mwm.core.fitting.likelihood import parameter_cost
from mwm.core.machine.operators import (
    ABS,
    ADD,
    CONSTANT,
    COPY,
    COS,
    DIV,
    EXP,
    LOG,
    MAX,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
)
from mwm.core.search.formulas.tree import Tree, TreeNode

_OPERATOR_COSTS = {
    ADD: 1.5,
    SUB: 1.5,
    MUL: 1.5,
    DIV: 1.9,
    SQUARE: 1.8,
    SQRT: 2.0,
    POW: 2.0,
    EXP: 2.5,
    LOG: 2.5,
    ABS: 3.5,
    SIN: 4.5,
    COS: 4.5,
    TANH: 4.5,
    MAX: 4.5,
}
_OTHER_OPERATOR_COST = 6.0
# These three take the place of the operator's cost, in c·u, in 1 ± u and in u^v respectively.
_COEFFICIENT_COST = 0.6
_UNIT_SHIFT_COST = 0.6
_VARIABLE_EXPONENT_COST = 5.5
# An exponent pays a nat for each unit beyond this.
_USUAL_EXPONENT = 3

# Each use of an input costs this, and the logarithm of how many inputs there are to choose from.
_INPUT_COST = 1.0
_FIXED_NUMBER_COST = 0.4
# x + 1, exp(x) and a term without a coefficient are right only in lucky units, and cost this more.
_COINCIDENCE_COST = 1.5
# These make sense of an operand in any unit.
_SCALE_FREE_OPERATORS = (ADD, SUB, MUL, DIV, SQUARE, SQRT, LOG, ABS, MAX)

# A choice of units explains this many powers of ten in a constant. Each further one has a cost.
_USUAL_DECADES = 25
_DECADE_COST = 0.1
# A constant of an exact formula pays by its digits, so 0.5 is cheaper than 0.4973.
_EXACT_CONSTANT_COST = 0.6
_DIGIT_COST = 0.5
_MOST_PAID_DIGITS = 8


def _has_units(node: TreeNode) -> bool:
    """Tell whether a part is an input, or a power or a reciprocal of one, with no free number."""
    if node.op == COPY:
        return True
    if node.op not in (MUL, DIV, SQUARE, SQRT, POW):
        return False
    if any(operand.is_free for operand in node.operands):
        return False
    varying = [operand for operand in node.operands if operand.op != CONSTANT]
    return len(varying) == 1 and _has_units(varying[0])


def _is_scalable(node: TreeNode) -> bool:
    """Tell whether the free numbers of a part can take up a change of its unit."""
    if node.op in (MUL, DIV, SQUARE, SQRT):
        return any(map(_is_scalable, node.operands))
    if node.op in (ADD, SUB):
        return all(map(_is_scalable, node.operands))
    if node.op == EXP:
        return _has_free_centre(node)
    return node.is_free


def _has_free_centre(exponential: TreeNode) -> bool:
    """Tell whether an exponential is exp(k·(u − c)) with c free. Moving c then scales it."""
    (argument,) = exponential.operands
    if argument.op != MUL:
        return False
    _, bracket = argument.operands
    if bracket.op not in (ADD, SUB):
        return False
    _, centre = bracket.operands
    return centre.is_free


def _operation_cost(tree: Tree, node: TreeNode) -> float:
    op = node.op
    usual = _OPERATOR_COSTS.get(op, _OTHER_OPERATOR_COST)
    numbers = [tree.start_value(operand) for operand in node.operands if operand.op == CONSTANT]
    if op == MUL and numbers:
        return _COEFFICIENT_COST
    if op in (ADD, SUB) and numbers == [1]:
        if any(map(_has_units, node.operands)):
            return usual + _COINCIDENCE_COST
        return _UNIT_SHIFT_COST
    if op == POW:
        _, exponent = node.operands
        if exponent.op != CONSTANT:
            return _VARIABLE_EXPONENT_COST
        return usual + max(abs(tree.start_value(exponent)) - _USUAL_EXPONENT, 0)
    if op not in _SCALE_FREE_OPERATORS and _has_units(node.operands[0]):
        return usual + _COINCIDENCE_COST
    return usual


def _exact_constant_cost(value: float) -> float:
    mantissa, _ = f"{abs(value):.14e}".split("e")
    digits = len(mantissa.rstrip("0")) - len(".")
    return _EXACT_CONSTANT_COST + _DIGIT_COST * min(digits, _MOST_PAID_DIGITS)


def _cost_of_extreme_constants(tree: Tree) -> float:
    decades = np.abs(np.log10(np.abs(tree.constants) + 1e-320))
    return _DECADE_COST * float(np.maximum(decades - _USUAL_DECADES, 0).sum())


def tree_cost(tree: Tree, rows: int, inputs: int, exact: bool = False) -> float:
    """Return the nats of a formula, for a table with this many rows and inputs.

    A formula is `exact` if it matches every row but for rounding.
    """
    ops = [node.op for node in tree.nodes]
    nats = ops.count(COPY) * (_INPUT_COST + math.log(inputs))
    for node in tree.nodes:
        if node.operands:
            nats += _operation_cost(tree, node)
    if not exact and not _is_scalable(tree.root):
        nats += _COINCIDENCE_COST
    fixed_numbers = ops.count(CONSTANT) - len(tree.free)
    nats += _FIXED_NUMBER_COST * fixed_numbers
    if exact:
        return nats + sum(map(_exact_constant_cost, tree.constants.tolist()))
    nats += _cost_of_extreme_constants(tree)
    return nats + parameter_cost(rows) * len(tree.free)
