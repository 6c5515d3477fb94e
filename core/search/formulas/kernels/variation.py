"""The two ways to make a new term: inventing one, and mutating a known one.

Both choose among *moves*, the random edits in `leaves.py`, `wrapping.py` and `combining.py`. A
*chain* is one course of simulated annealing, which changes a sum of terms step by step. A *view* is
the problem as one run sees it: a sample of the rows, with a transformed target. `run` holds the
random stream, `work` is the workspace of the run's view, and `term_sum` is the chain's present sum.

A *leaf* is a number times whole powers of inputs. A *logged* term is log|u|, where u is what its
nodes compute. Only a view of the target's logarithm has such terms, and every sum there has the
inputs' own logarithms already, as *fixed columns*.

A term is stored in postfix order, so a subexpression is a stretch of nodes that ends with its root,
and a move appends nodes to the term. A term has *overflowed* if its `length` exceeds MAX_NODES. Its
further nodes are then counted but not stored, and it is thrown away when it is finished.

Names that end in BELOW or ABOVE are cumulative thresholds on one draw from [0, 1). The first choice
whose threshold the draw meets is made.
"""

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper, inlined
from mwm.core.machine.operators import ADD, DIV, MUL, SUB
from mwm.core.search.formulas.kernels.combining import append_operand, combine
from mwm.core.search.formulas.kernels.draws import draw, draw_index, draw_operator
from mwm.core.search.formulas.kernels.editing import (
    append_nodes,
    append_operator,
    scale,
    subexpression_start,
)
from mwm.core.search.formulas.kernels.layout import ARITY, LEAF, Workspace, as_int
from mwm.core.search.formulas.kernels.leaves import append_monomial, change_leaf
from mwm.core.search.formulas.kernels.wrapping import wrap

# In a view of the target's logarithm, a logged term is a factor of the formula, to a free power.
# There a term that is invented or wrapped whole is logged this often.
_LOGGED_CHANCE = 0.65
# A mutant in such a view changes between logged and plain this often.
_FLIP_LOGGED_CHANCE = 0.05

# An invented term that is a single leaf gains each further factor this often.
_FACTOR_CHANCE = 0.6
# Any other invented term grows by each further move this often.
_GROW_CHANCE = 0.4
# That move combines the term with a new operand this often, and otherwise wraps it in a function.
_GROW_BY_COMBINING_CHANCE = 0.55

# A mutation acts on the whole term this often, and otherwise on the subexpression at a random node.
_WHOLE_TERM_CHANCE = 0.25
# If that is a leaf, its number or its inputs are changed this often.
_CHANGE_LEAF_CHANCE = 0.55
# Otherwise the mutation is the first of these that the draw meets and that the subexpression
# permits. Above the last threshold, another term of the sum is added to it before it is wrapped.
_REPLACE_BELOW = 0.1
_HOIST_BELOW = 0.22
_CHANGE_OPERATOR_BELOW = 0.28
_COMBINE_BELOW = 0.58
_WRAP_BELOW = 0.95

_ARITHMETIC = (ADD, SUB, MUL, DIV)


@inlined
def invent(run: Struct, work: Workspace, term: Struct, term_sum: Struct) -> None:
    """Write a random new term to `term`."""
    term.length = 0
    term.logged = work.rules.logs and draw(run) < _LOGGED_CHANCE
    if draw(run) < work.rules.leaf_share and not term.logged:
        append_monomial(run, work, term, _FACTOR_CHANCE)
        return
    append_operand(run, work, term, term_sum)
    # A logged leaf must grow, since the inputs' logarithms are among the fixed columns already.
    while draw(run) < _GROW_CHANCE or (term.logged and term.length == 1):
        if draw(run) < _GROW_BY_COMBINING_CHANCE:
            combine(run, work, term, 0, term_sum)
        else:
            wrap(run, work, term, 0)


@helper
def _draw_other_operator(run: Struct, work: Workspace, op: int) -> int:
    """Return an operator to replace `op`, or `op` itself if the one drawn has another arity."""
    if ARITY[op] == 2:
        return _ARITHMETIC[draw_index(run, len(_ARITHMETIC))]
    function = draw_operator(run, work)
    return function if ARITY[function] == 1 else op


@helper
def mutate(run: Struct, work: Workspace, term: Struct, parent: Struct, term_sum: Struct) -> None:
    """Write `parent` to `term` with one subexpression changed."""
    rules = work.rules

    # Choose the subexpression, which is `parent.nodes[first:end]`.
    root = parent.length - 1 if draw(run) < _WHOLE_TERM_CHANCE else draw_index(run, parent.length)
    must_change_leaf = draw(run) < rules.leaf_share
    while must_change_leaf and parent.nodes[root].op != LEAF:
        root -= 1
    first = subexpression_start(parent, root)
    end = root + 1
    op = as_int(parent.nodes[root].op)

    # Copy the nodes before it, write what takes its place, and copy the nodes after it.
    term.length = 0
    term.logged = parent.logged
    append_nodes(term, parent, 0, first)
    choice = draw(run)
    if op == LEAF and (must_change_leaf or draw(run) < _CHANGE_LEAF_CHANCE):
        append_nodes(term, parent, first, end)
        change_leaf(run, work, term, term_sum)
    elif choice < _REPLACE_BELOW:
        append_operand(run, work, term, term_sum)
    elif choice < _HOIST_BELOW and op != LEAF:
        # A part of the subexpression stands in for all of it.
        part_root = first + draw_index(run, root - first)
        append_nodes(term, parent, subexpression_start(parent, part_root), part_root + 1)
    elif choice < _CHANGE_OPERATOR_BELOW and op != LEAF:
        append_nodes(term, parent, first, root)
        append_operator(work, term, _draw_other_operator(run, work, op))
    elif choice < _COMBINE_BELOW:
        append_nodes(term, parent, first, end)
        combine(run, work, term, first, term_sum)
    elif choice < _WRAP_BELOW or term_sum.count < 2:
        append_nodes(term, parent, first, end)
        wrap(run, work, term, first)
        is_whole_term = end == parent.length  # In postfix order, the last node is the root.
        if is_whole_term and rules.logs and draw(run) < _LOGGED_CHANCE:
            term.logged = True
    else:
        # Two terms may belong inside one function. They keep the ratio of their coefficients.
        other = term_sum.terms[draw_index(run, term_sum.count)]
        append_nodes(term, parent, first, end)
        append_nodes(term, other, 0, other.length)
        scale(work, term, other.coefficient / parent.coefficient)
        append_operator(work, term, ADD)
        wrap(run, work, term, first)
    append_nodes(term, parent, end, parent.length)

    if rules.logs and draw(run) < _FLIP_LOGGED_CHANCE:
        term.logged = not term.logged
