"""Mutation and crossover of terms. A subexpression is a run of nodes that ends at its root."""

import math

from mwm.core.arrays import Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV, LOG, MUL, SQRT, SQUARE, SUB
from mwm.core.search.fit.layout import ARITY, MAX_NODES, Bench
from mwm.core.search.fit.terms import bound
from mwm.core.search.runs import below, uniform


@helper
def _push(term: Struct, op: int, value: float) -> None:
    """A term that grows too long keeps counting, and is thrown away at the end."""
    if term.length < MAX_NODES:
        term.nodes[term.length].op, term.nodes[term.length].value = op, value
    term.length += 1


@helper
def _append(term: Struct, source: Struct, first: int, last: int) -> None:
    if term.length + last - first <= MAX_NODES:
        copy(pointer(term.nodes, term.length), pointer(source.nodes, first), last - first)
    term.length += last - first


@helper
def _start(term: Struct, root: int) -> int:
    missing = ARITY[term.nodes[root].op]
    while missing:
        root -= 1
        missing += ARITY[term.nodes[root].op] - 1
    return root


@helper
def _with_constant(run: Struct, bench: Bench, term: Struct, first: int, op: int) -> None:
    """Multiply `nodes[first:]` by a constant, or add one, of a size that suits its range."""
    if term.length > MAX_NODES or not bench.space.allowed[op]:
        return
    low, high = bound(bench, term, first, term.length, 1.0)
    sign = 1.0 if uniform(run) < 0.5 else -1.0
    if op == MUL:
        value = sign * math.exp(4.0 * uniform(run) - 1.0) / (high - low)
    elif uniform(run) < 0.2:
        value = sign * (1 + below(run, 2))
    elif uniform(run) < 0.4:
        value = -(low + (high - low) * uniform(run))
    else:  # just past one end, where a logarithm or a divisor bends most
        value = sign * (high - low) * math.exp(1.0 - 4.0 * uniform(run)) - (
            low if sign > 0 else high
        )
    _push(term, CONSTANT, value)
    _push(term, op, 0.0)


@helper
def _wrap(run: Struct, bench: Bench, term: Struct, first: int) -> None:
    """Apply a function to `nodes[first:]`, often with a constant inside."""
    space = bench.space
    if space.unaries == 0:
        return
    op, chance = space.unary[below(run, space.unaries)], uniform(run)
    wave = op != SQUARE and op != SQRT and op != LOG  # a factor inside those can move outside
    if wave and chance < 0.6:
        _with_constant(run, bench, term, first, MUL)
    if chance < (0.15 if wave else 0.4):
        _with_constant(run, bench, term, first, ADD)
    _push(term, op, 0.0)


@helper
def _operand(run: Struct, bench: Bench, term: Struct, model: Struct) -> None:
    """Add something small: an input or a part of one of the model's terms, perhaps altered."""
    first = term.length
    if model.count and uniform(run) < 0.3:
        donor = model.terms[below(run, model.count)]
        root = donor.length - 1 if uniform(run) < 0.4 else below(run, donor.length)
        _append(term, donor, _start(donor, root), root + 1)
    else:
        _push(term, COPY, float(below(run, bench.space.inputs)))
    chance = uniform(run)
    if chance < 0.25:
        _wrap(run, bench, term, first)
    elif chance < 0.4:
        _with_constant(run, bench, term, first, ADD)


@helper
def _combine(run: Struct, bench: Bench, term: Struct, first: int, model: Struct) -> None:
    """Join `nodes[first:]` to a new operand, on either side."""
    space, second = bench.space, term.length
    if space.binaries == 0:
        return
    op = (
        MUL
        if space.allowed[MUL] and uniform(run) < 0.35
        else space.binary[below(run, space.binaries)]
    )
    summing = op in (ADD, SUB) and second < MAX_NODES
    inverse = summing and space.allowed[DIV] and uniform(run) < 0.2
    if inverse:
        _push(term, CONSTANT, 1.0)
    _operand(run, bench, term, model)
    if inverse:
        _push(term, DIV, 0.0)
    elif summing and space.allowed[MUL] and uniform(run) < 0.5:
        _push(term, CONSTANT, 1.0)
        _push(term, MUL, 0.0)
    else:
        summing = False
    if summing and term.length <= MAX_NODES:  # weigh the operand as a correction to what is there
        low, high = bound(bench, term, first, second, 1.0)
        least, most = bound(bench, term, second, term.length, 1.0)
        factor = (high - low) / (most - least) * math.exp(1.0 - 5.0 * uniform(run))
        factor *= 1.0 if uniform(run) < 0.5 else -1.0
        term.nodes[second if inverse else term.length - 2].value = factor
    if op in (SUB, DIV) and uniform(run) < 0.35 and term.length <= MAX_NODES:
        piece, last = space.piece, term.length
        piece.length, term.length = 0, first
        _append(piece, term, first, last)
        _append(term, piece, second - first, last - first)
        _append(term, piece, 0, second - first)
    _push(term, op, 0.0)


@inlined
def invent(run: Struct, bench: Bench, term: Struct, model: Struct) -> None:
    term.length = 0
    _operand(run, bench, term, model)
    while uniform(run) < 0.55:
        if uniform(run) < 0.7:
            _combine(run, bench, term, 0, model)
        else:
            _wrap(run, bench, term, 0)


@helper
def mutate(run: Struct, bench: Bench, term: Struct, parent: Struct, model: Struct) -> None:
    """Write `parent` to `term` with one subexpression changed. Crossover draws on `model`."""
    space = bench.space
    root = parent.length - 1 if uniform(run) < 0.3 else below(run, parent.length)
    first, node, chance = _start(parent, root), parent.nodes[root], uniform(run)
    arity, term.length = ARITY[node.op], 0
    _append(term, parent, 0, first)
    if chance < 0.15:
        _operand(run, bench, term, model)
    elif chance < 0.27 and arity:  # a part stands in for the whole
        part = first + below(run, root - first)
        _append(term, parent, _start(parent, part), part + 1)
    elif chance < 0.37 or node.op == CONSTANT:
        _append(term, parent, first, root)
        if node.op == CONSTANT:
            factor = math.exp(2.0 * uniform(run) - 1.0) * (1 if uniform(run) < 0.8 else -1)
            _push(term, CONSTANT, node.value * factor)
        elif arity == 0:
            _push(term, COPY, float(below(run, space.inputs)))
        elif arity == 1 and space.unaries:
            _push(term, space.unary[below(run, space.unaries)], 0.0)
        elif arity == 2 and space.binaries:
            _push(term, space.binary[below(run, space.binaries)], 0.0)
        else:  # a seed may use operators that the search does not
            _push(term, node.op, 0.0)
    elif chance < 0.4 and first:
        _push(term, CONSTANT, 1.0 + below(run, 2))
    else:
        _append(term, parent, first, root + 1)
        if chance < 0.72:
            _combine(run, bench, term, first, model)
        elif chance < 0.87:
            _wrap(run, bench, term, first)
        elif root < parent.length - 1:
            _with_constant(run, bench, term, first, ADD if chance < 0.94 else MUL)
        elif space.allowed[DIV]:  # the readout scales and shifts a whole term, but cannot invert it
            term.length = 0
            _push(term, CONSTANT, 1.0)
            _append(term, parent, 0, root + 1)
            _with_constant(run, bench, term, 1, ADD)
            _push(term, DIV, 0.0)
    _append(term, parent, root + 1, parent.length)
