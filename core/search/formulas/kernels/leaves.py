"""Moves that make or change a leaf of a term.

A *leaf* is a monomial: a number times whole powers of inputs, such as 2·x/z². Its number is *free*
if it may be tuned, and is otherwise fixed. Its `value` is that number, and it uses the first
`count` of its `inputs` and `powers`.

A *move* is a random edit of a term. A *chain* is one course of simulated annealing, which changes a
sum of terms step by step. `term_sum` is the chain's present sum, from which a move may borrow a
leaf, and `run` holds the random stream.

A term is stored in postfix order, so a subexpression is a stretch of nodes that ends with its root,
and a move appends nodes to the term. A term has *overflowed* if its `length` exceeds MAX_NODES. Its
further nodes are then counted but not stored, and it is thrown away when it is finished.

Names that end in BELOW or ABOVE are cumulative thresholds on one draw from [0, 1). The first choice
whose threshold the draw meets is made.
"""

import math

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper
from mwm.core.search.formulas.kernels.crossover import append_borrowed
from mwm.core.search.formulas.kernels.draws import (
    LogRange,
    draw,
    draw_index,
    draw_sample,
    draw_signed,
)
from mwm.core.search.formulas.kernels.editing import FIXED, FREE, append_number
from mwm.core.search.formulas.kernels.layout import (
    MAX_FACTORS,
    MAX_NODES,
    MAX_POWER,
    Workspace,
    as_int,
)

# A new factor is x (45% of the time), 1/x (35%), x² (12%), or else 1/x².
_PLAIN_FACTOR_BELOW = 0.45
_RECIPROCAL_BELOW = 0.8
_SQUARE_BELOW = 0.92

# A leaf gets the first of these changes that the draw meets and that the leaf permits. If there is
# none, it gets a new factor, or two for a draw above the last threshold.
_REDRAW_NUMBER_BELOW = 0.12
_FIX_NUMBER_BELOW = 0.2
_REPLACE_INPUT_BELOW = 0.35
_BORROW_LEAF_BELOW = 0.47
_TWO_FACTORS_ABOVE = 0.8

# A number is redrawn by multiplying it by a factor of either sign, between e⁻¹ and e¹ in size.
_REDRAW_FACTORS = LogRange(-1.0, 1.0)
# A leaf is multiplied by a borrowed leaf this often, and is otherwise divided by it.
_MULTIPLY_CHANCE = 0.6
# A fixed number is freed this often when its leaf's inputs change.
_FREE_NUMBER_CHANCE = 0.15


@helper
def _multiply_by_input(leaf: Struct, input_number: int, power: int) -> None:
    """Multiply a leaf by a power of an input. A leaf that is full takes no further input."""
    for j in range(leaf.count):
        if leaf.inputs[j] == input_number:
            leaf.powers[j] = min(max(leaf.powers[j] + power, -MAX_POWER), MAX_POWER)
            if leaf.powers[j] == 0:  # The input has cancelled, and the last one takes its place.
                leaf.count -= 1
                leaf.inputs[j] = leaf.inputs[leaf.count]
                leaf.powers[j] = leaf.powers[leaf.count]
            return
    if leaf.count < MAX_FACTORS and power:
        leaf.inputs[leaf.count] = input_number
        leaf.powers[leaf.count] = power
        leaf.count += 1


@helper
def _add_factor(run: Struct, work: Workspace, leaf: Struct) -> None:
    """Multiply a leaf by a small power of a random input.

    Where a leaf may be only one input, the new input replaces the old one.
    """
    choice = draw(run)
    if not work.rules.monomials:
        leaf.count = 0
        power = 1
    elif choice < _PLAIN_FACTOR_BELOW:
        power = 1
    elif choice < _RECIPROCAL_BELOW:
        power = -1
    elif choice < _SQUARE_BELOW:
        power = 2
    else:
        power = -2
    _multiply_by_input(leaf, draw_index(run, work.rules.inputs), power)


@helper
def append_monomial(run: Struct, work: Workspace, term: Struct, factor_chance: float) -> None:
    """Append a leaf of a random input, which gains each further factor with the given chance."""
    append_number(term, 1.0, FIXED)
    if term.length <= MAX_NODES:  # Otherwise the term has overflowed, and the leaf is not stored.
        leaf = term.nodes[term.length - 1]
        _multiply_by_input(leaf, draw_index(run, work.rules.inputs), 1)
        while draw(run) < factor_chance:
            _add_factor(run, work, leaf)


@helper
def change_leaf(run: Struct, work: Workspace, term: Struct, term_sum: Struct) -> None:
    """Change the number or the inputs of the leaf that a term ends with.

    When the inputs change, a free number is rescaled so that the leaf keeps its magnitude.
    """
    rules = work.rules
    place = term.length - 1
    leaf = term.nodes[place]
    choice = draw(run)
    # A sample's `value` is the leaf's value at one random data point.
    stream_of_sample = run.stream
    before = draw_sample(run, work, term, place, place + 1)

    if choice < _REDRAW_NUMBER_BELOW and (leaf.free or leaf.count == 0):
        leaf.value *= draw_signed(run, _REDRAW_FACTORS)
        leaf.free = FREE
        return
    if choice < _FIX_NUMBER_BELOW and leaf.free:
        leaf.value = math.copysign(1.0, leaf.value)
        leaf.free = FIXED
        return

    may_borrow = choice < _BORROW_LEAF_BELOW and rules.monomials
    if choice < _REPLACE_INPUT_BELOW and leaf.count:
        # A node's fields are bytes. Passing one on as it is would make Numba compile the callee
        # again for that type, so it is widened. Arithmetic and `range` widen it by themselves.
        j = draw_index(run, as_int(leaf.count))
        power = as_int(leaf.powers[j])
        _multiply_by_input(leaf, as_int(leaf.inputs[j]), -power)
        _multiply_by_input(leaf, draw_index(run, rules.inputs), power)
    elif may_borrow and append_borrowed(run, work, term, term_sum):
        # The borrowed part is used only if it is a single leaf, and is then taken off again.
        borrowed_nodes = term.length - (place + 1)
        if borrowed_nodes == 1 and term.length <= MAX_NODES:
            borrowed = term.nodes[place + 1]
            sign = 1 if draw(run) < _MULTIPLY_CHANCE else -1
            for j in range(borrowed.count):
                _multiply_by_input(leaf, as_int(borrowed.inputs[j]), sign * borrowed.powers[j])
        term.length = place + 1
    else:
        _add_factor(run, work, leaf)
        if choice > _TWO_FACTORS_ABOVE:
            _add_factor(run, work, leaf)

    if leaf.free or draw(run) < _FREE_NUMBER_CHANCE:
        # The random stream is wound back for a moment, so that the same points are sampled.
        present_stream = run.stream
        run.stream = stream_of_sample
        after = draw_sample(run, work, term, place, place + 1)
        run.stream = present_stream
        # Dividing by 0 raises nothing here. The term then has no value, and is rejected later.
        leaf.value *= abs(before.value / after.value)
        leaf.free = FREE
