"""Moves that make a small new operand, and join it to a subexpression with a binary operator.

A *chain* is one course of simulated annealing, which changes a sum of terms step by step. A *move*
is a random edit of a term. A *view* is the problem as one run sees it: a sample of the rows, with a
transformed target. `run` holds the random stream, `work` is the workspace of the run's view, and
`term_sum` is the chain's present sum. A *monomial* is a product of whole powers of inputs.

A term is stored in postfix order, so a subexpression is a stretch of nodes that ends with its root,
and a move appends nodes to the term. A term has *overflowed* if its `length` exceeds MAX_NODES. Its
further nodes are then counted but not stored, and it is thrown away when it is finished.

Names that end in BELOW or ABOVE are cumulative thresholds on one draw from [0, 1). The first choice
whose threshold the draw meets is made. A division by zero raises nothing in a kernel. It gives a
constant that is not finite, and a term without finite values is rejected later.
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
# Such a monomial gains each further factor this often, or less often if the view has only one
# input.
_FACTOR_CHANCE = 0.4
_LONE_INPUT_FACTOR_CHANCE = 0.2
# The operand is then wrapped in a function this often.
_WRAP_OPERAND_CHANCE = 0.35

# The joining operator is ×, ÷, +, or else −. Above the last threshold, it is drawn from all the
# view's functions, and is used if it is binary, as `max` is.
_MULTIPLY_BELOW = 0.33
_DIVIDE_BELOW = 0.48
_ADD_BELOW = 0.72
_ANY_OPERATOR_ABOVE = 0.9
# An operand that is added or subtracted is scaled this often, so that it is a correction. Its
# magnitude is then between e⁻³ and e times that of the subexpression that it corrects.
_CORRECTION_CHANCE = 0.55
_CORRECTIONS = LogRange(-3.0, 1.0)
# Where the order of the operands matters, the new one comes first this often.
_SWAP_OPERANDS_CHANCE = 0.35


@helper
def append_operand(run: Struct, work: Workspace, term: Struct, term_sum: Struct) -> None:
    """Append a small random operand, which is sometimes wrapped in a function."""
    first = term.length
    has_several_inputs = work.rules.inputs > 1
    choice = draw(run)
    if choice > _PAIR_OF_INPUTS_ABOVE and has_several_inputs:
        append_monomial(run, work, term, 0.0)
        append_monomial(run, work, term, 0.0)
        append_operator(work, term, SUB if choice > _DIFFERENCE_ABOVE else ADD)
    else:
        has_borrowed = choice < _BORROW_BELOW and append_borrowed(run, work, term, term_sum)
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
def combine(run: Struct, work: Workspace, term: Struct, first: int, term_sum: Struct) -> None:
    """Join the subexpression `nodes[first:]` to a new operand, on either side of it."""
    op = _draw_binary_operator(run, work)
    second = term.length
    append_operand(run, work, term, term_sum)
    if op in (ADD, SUB) and draw(run) < _CORRECTION_CHANCE:
        # Each sample has a typical value of its subexpression.
        old = draw_sample(run, work, term, first, second)
        new = draw_sample(run, work, term, second, term.length)
        scale(work, term, draw_signed(run, _CORRECTIONS) * abs(old.value / new.value))
    order_matters = op not in (ADD, MUL)
    if order_matters and draw(run) < _SWAP_OPERANDS_CHANCE and term.length <= MAX_NODES:
        _swap_operands(work, term, first, second)
    append_operator(work, term, op)
