"""The edits that the moves on terms are made of.

A new term is written from left to right in postfix order. There a subexpression is a stretch of
nodes that ends with its root. Most edits act on the subexpression that was written last, which
these docstrings call u.

A *move* is a random change of a term. A *leaf* is a monomial: a number times whole powers of
inputs, such as 2·x/z². Its number is *free* if it may be tuned, and is otherwise fixed.

No edit fails. A term that grows beyond MAX_NODES has *overflowed*. Its `length` keeps counting
nodes that are not stored, and it is thrown away at the end. So moves need not check each edit.
"""

from mwm.core.arrays import Struct
from mwm.core.machine.jit import copy, helper, pointer
from mwm.core.machine.operators import ADD, DIV, MUL
from mwm.core.search.formulas.kernels.layout import ARITY, LEAF, MAX_NODES, Workspace

# These say whether a new constant may be tuned.
FREE = True
FIXED = False


@helper
def subexpression_start(term: Struct, root: int) -> int:
    """Return the place of the first node of the subexpression that ends at `root`."""
    first = root
    missing_operands = ARITY[term.nodes[root].op]
    while missing_operands:
        first -= 1
        missing_operands += ARITY[term.nodes[first].op] - 1
    return first


@helper
def append_nodes(term: Struct, source: Struct, first: int, end: int) -> None:
    """Append `source.nodes[first:end]` to a term."""
    count = end - first
    if term.length + count <= MAX_NODES:
        copy(pointer(term.nodes, term.length), pointer(source.nodes, first), count)
    term.length += count


@helper
def _append_node(term: Struct, op: int, value: float, free: bool) -> None:
    if term.length < MAX_NODES:
        node = term.nodes[term.length]
        node.op = op
        node.value = value
        node.free = free
        node.count = 0
    term.length += 1


@helper
def append_number(term: Struct, value: float, free: bool) -> None:
    """Append a leaf that has no inputs yet."""
    _append_node(term, LEAF, value, free)


@helper
def append_operator(work: Workspace, term: Struct, op: int) -> None:
    """Append an operation. One that is not allowed overflows the term, to have it thrown away."""
    _append_node(term, op, 0.0, FIXED)
    if not work.rules.allowed[op]:
        term.length += MAX_NODES


@helper
def scale(work: Workspace, term: Struct, factor: float) -> None:
    """Turn u into factor·u, with a free factor. A leaf takes the factor into its own number."""
    root = term.length - 1
    if root < MAX_NODES and term.nodes[root].op == LEAF:
        term.nodes[root].value *= factor
        term.nodes[root].free = FREE
    else:
        append_number(term, factor, FREE)
        append_operator(work, term, MUL)


@helper
def shift(work: Workspace, term: Struct, amount: float, free: bool) -> None:
    """Turn u into u + amount."""
    append_number(term, amount, free)
    append_operator(work, term, ADD)


@helper
def invert(work: Workspace, term: Struct, first: int) -> None:
    """Turn u, which is `nodes[first:]`, into 1/u."""
    length = term.length
    if length < MAX_NODES:
        # The 1 must come before u, so u moves up a place and the 1 is written into the gap.
        copy(pointer(term.nodes, first + 1), pointer(term.nodes, first), length - first)
        term.length = first
        append_number(term, 1.0, FIXED)
        term.length = length + 1
    append_operator(work, term, DIV)
