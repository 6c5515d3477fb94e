"""Moves that make a small new operand, and join it to a subexpression with a binary operator.

`draws.py` explains the names of the probabilities, and `editing.py` how a term is written.
"""

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper
from mwm.core.machine.operators import ADD, DIV, MUL, SUB
from mwm.core.search.formulas.kernels.crossover import append_borrowed
from mwm.core.search.formulas.kernels.draws import (
    LogRange,
    draw,
    draw_operator,
    draw_sample,
    draw_signed,
)
from mwm.core.search.formulas.kernels.editing import append_nodes, append_operator, scale
from mwm.core.search.formulas.kernels.layout import ARITY, MAX_NODES, Workspace
from mwm.core.search.formulas.kernels.leaves import append_monomial
from mwm.core.search.formulas.kernels.wrapping import wrap

# A new operand is a difference of two inputs, a sum of two, a borrowed part, or else a monomial.
_DIFFERENCE_ABOVE = 0.91
_PAIR_OF_INPUTS_ABOVE = 0.88
_BORROW_BELOW = 0.3
# Such a monomial gains each further factor this often, in a view of several inputs or of one.
_FACTOR_CHANCE = 0.4
_LONE_INPUT_FACTOR_CHANCE = 0.2
# The operand is then wrapped in a function this often.
_WRAP_OPERAND_CHANCE = 0.35

# The joining operator is ×, ÷, +, or else −. Above the last bound, it is any that the view draws,
# if that one is binary.
_MULTIPLY_BELOW = 0.33
_DIVIDE_BELOW = 0.48
_ADD_BELOW = 0.72
_ANY_OPERATOR_ABOVE = 0.9
# An operand that is added or subtracted is scaled this often, so that it is a correction whose
# magnitude is the given multiple of what it corrects.
_CORRECTION_CHANCE = 0.55
_CORRECTIONS = LogRange(-3.0, 1.0)
# Where the order of the operands matters, the new one comes first this often.
_SWAP_OPERANDS_CHANCE = 0.35


@helper
def append_operand(run: Struct, work: Workspace, term: Struct, model: Struct) -> None:
    """Append a small random operand, which is sometimes wrapped in a function."""
    first = term.length
    has_several_inputs = work.rules.inputs > 1
    choice = draw(run)
    if choice > _PAIR_OF_INPUTS_ABOVE and has_several_inputs:
        append_monomial(run, work, term, 0.0)
        append_monomial(run, work, term, 0.0)
        append_operator(work, term, SUB if choice > _DIFFERENCE_ABOVE else ADD)
    else:
        has_borrowed = choice < _BORROW_BELOW and append_borrowed(run, work, term, model)
        if not has_borrowed:
            factor_chance = _FACTOR_CHANCE if has_several_inputs else _LONE_INPUT_FACTOR_CHANCE
            append_monomial(run, work, term, factor_chance)
    if draw(run) < _WRAP_OPERAND_CHANCE:
        wrap(run, work, term, first)


@helper
def _draw_binary_operator(run: Struct, work: Workspace) -> int:
    """Return the code of the operator that joins a new operand to a subexpression."""
    choice = draw(run)
    any_operator = draw_operator(run, work)
    if choice < _MULTIPLY_BELOW:
        return MUL
    if choice < _DIVIDE_BELOW:
        return DIV
    if choice < _ADD_BELOW:
        return ADD
    if choice > _ANY_OPERATOR_ABOVE and ARITY[any_operator] == 2:
        return any_operator
    return SUB


@helper
def _swap_operands(work: Workspace, term: Struct, first: int, second: int) -> None:
    """Exchange the subexpressions `nodes[first:second]` and `nodes[second:]`."""
    both = work.rules.spare_term
    both.length = 0
    append_nodes(both, term, first, term.length)
    boundary = second - first
    term.length = first
    append_nodes(term, both, boundary, both.length)
    append_nodes(term, both, 0, boundary)


@helper
def combine(run: Struct, work: Workspace, term: Struct, first: int, model: Struct) -> None:
    """Join the subexpression `nodes[first:]` to a new operand, on either side of it."""
    op = _draw_binary_operator(run, work)
    second = term.length
    append_operand(run, work, term, model)
    if op in (ADD, SUB) and draw(run) < _CORRECTION_CHANCE:
        old = draw_sample(run, work, term, first, second)
        new = draw_sample(run, work, term, second, term.length)
        scale(work, term, draw_signed(run, _CORRECTIONS) * abs(old.value / new.value))
    order_matters = op not in (ADD, MUL)
    if order_matters and draw(run) < _SWAP_OPERANDS_CHANCE and term.length <= MAX_NODES:
        _swap_operands(work, term, first, second)
    append_operator(work, term, op)
