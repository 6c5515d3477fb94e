"""Mutation and crossover of terms. A subexpression is a run of nodes that ends at its root.

New constants are drawn to suit the values of what they act on, at a few of the rows.
"""

import math

from mwm.core.arrays import LANES, Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.machine.operators import ABS, ADD, DIV, EXP, LOG, MAX, MUL, POW, SQRT, SQUARE, SUB
from mwm.core.search.formulas.kernels import odds
from mwm.core.search.formulas.kernels.layout import (
    ARITY,
    LEAF,
    MAX_FACTORS,
    MAX_NODES,
    PERIODIC,
    RESIDUAL,
    Workspace,
    row,
)
from mwm.core.search.formulas.kernels.terms import values
from mwm.core.search.runs import below, uniform


@helper
def _chance(run: Struct) -> float:
    return uniform(run)


@helper
def _pick(run: Struct, count: int) -> int:
    return below(run, count)


@helper
def _around(run: Struct, low: float, high: float) -> float:
    """Between e^low and e^high, with either sign."""
    return math.exp(low + (high - low) * _chance(run)) * (1.0 if _chance(run) < 0.5 else -1.0)


@helper
def _push(term: Struct, op: int, value: float, free: bool) -> None:
    """A term that grows too long keeps counting, and is thrown away at the end."""
    if term.length < MAX_NODES:
        node = term.nodes[term.length]
        node.op, node.value, node.free, node.count = op, value, free, 0
    term.length += 1


@helper
def _apply(work: Workspace, term: Struct, op: int) -> None:
    _push(term, op, 0.0, False)
    term.length += 0 if work.rules.allowed[op] else MAX_NODES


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
def _sample(
    run: Struct, work: Workspace, term: Struct, first: int, last: int
) -> tuple[float, float, float]:
    """Of `nodes[first:last]` at a few rows: the value where the model is worst, and the range."""
    if last > MAX_NODES:
        return 1.0, 0.0, 1.0
    start = LANES * _pick(run, work.width // LANES)
    some, residuals = (
        values(work, term, first, last, start, LANES),
        pointer(row(work, RESIDUAL), start),
    )
    worst, low, high = 0, some[0], some[0]
    for i in range(LANES):
        worst = i if abs(residuals[i]) > abs(residuals[worst]) else worst
        low, high = min(low, some[i]), max(high, some[i])
    return some[worst], low, high


@helper
def _scale(work: Workspace, term: Struct, factor: float) -> None:
    """Multiply the last subexpression by a free constant."""
    if term.length <= MAX_NODES and term.nodes[term.length - 1].op == LEAF:
        term.nodes[term.length - 1].value *= factor
        term.nodes[term.length - 1].free = True
    else:
        _push(term, LEAF, factor, True)
        _apply(work, term, MUL)


@helper
def _shift(work: Workspace, term: Struct, amount: float, free: bool) -> None:
    _push(term, LEAF, amount, free)
    _apply(work, term, ADD)


@helper
def _raise(leaf: Struct, which: int, power: int) -> None:
    """Multiply a monomial by a power of an input."""
    for j in range(leaf.count):
        if leaf.inputs[j] == which:
            leaf.powers[j] = min(max(leaf.powers[j] + power, -12), 12)
            if leaf.powers[j] == 0:
                leaf.count -= 1
                leaf.inputs[j], leaf.powers[j] = leaf.inputs[leaf.count], leaf.powers[leaf.count]
            return
    if leaf.count < MAX_FACTORS and power:
        leaf.inputs[leaf.count], leaf.powers[leaf.count] = which, power
        leaf.count += 1


@helper
def _grow(run: Struct, work: Workspace, leaf: Struct) -> None:
    chance = _chance(run)
    power = 1 if chance < 0.45 else -1 if chance < 0.8 else 2 if chance < 0.92 else -2
    if not work.rules.monomials:
        leaf.count, power = 0, 1
    _raise(leaf, _pick(run, work.rules.inputs), power)


@helper
def _borrowed(run: Struct, work: Workspace, term: Struct, model: Struct) -> bool:
    """Add a part of a term of the model or of the donor, if they have any."""
    source = work.rules.donor if model.count == 0 or _chance(run) < 0.3 else model
    if source.count == 0:
        return False
    donor = source.terms[_pick(run, source.count)]
    root = donor.length - 1 if _chance(run) < 0.35 else _pick(run, donor.length)
    _append(term, donor, _start(donor, root), root + 1)
    return True


@helper
def _change_leaf(run: Struct, work: Workspace, term: Struct, model: Struct) -> None:
    """Change the last node's monomial. A free factor makes up for its change of size."""
    last, chance = term.length - 1, _chance(run)
    leaf, stream = term.nodes[last], run.stream
    before = _sample(run, work, term, last, last + 1)[0]
    if chance < 0.12 and (leaf.free or leaf.count == 0):
        leaf.value, leaf.free = leaf.value * _around(run, -1.0, 1.0), True
        return
    if chance < 0.2 and leaf.free:
        leaf.value, leaf.free = math.copysign(1.0, leaf.value), False
        return
    if chance < 0.35 and leaf.count:  # another input in the place of one
        which = _pick(run, leaf.count + 0)
        power = leaf.powers[which] + 0
        _raise(leaf, leaf.inputs[which] + 0, -power)
        _raise(leaf, _pick(run, work.rules.inputs), power)
    elif chance < 0.47 and work.rules.monomials and _borrowed(run, work, term, model):
        if term.length == last + 2 <= MAX_NODES:
            sign, other = 1 if _chance(run) < 0.6 else -1, term.nodes[last + 1]
            for j in range(other.count):
                _raise(leaf, other.inputs[j] + 0, sign * other.powers[j])
        term.length = last + 1
    else:
        _grow(run, work, leaf)
        if chance > 0.8:
            _grow(run, work, leaf)
    if leaf.free or _chance(run) < 0.15:
        onwards, run.stream = run.stream, stream  # so that the same rows are drawn
        after = _sample(run, work, term, last, last + 1)[0]
        leaf.value, leaf.free, run.stream = leaf.value * abs(before / after), True, onwards


@helper
def _invert(work: Workspace, term: Struct, first: int) -> None:
    if term.length < MAX_NODES:
        copy(pointer(term.nodes, first + 1), pointer(term.nodes, first), term.length - first)
        length, term.length = term.length, first
        _push(term, LEAF, 1.0, False)
        term.length = length + 1
    _apply(work, term, DIV)


@helper
def _offset(
    run: Struct, work: Workspace, term: Struct, value: float, low: float, high: float
) -> None:
    """Turn u into u ± 1, 1 + c·u or u + c."""
    chance = _chance(run)
    if chance < 0.25:
        _shift(work, term, 1.0 if chance < 0.11 else -1.0, False)
    elif chance < 0.7:
        _scale(work, term, _around(run, -3.0, 2.0) / abs(value))
        _shift(work, term, 1.0, False)
    elif chance < 0.8:
        _shift(work, term, -value * (1.0 + 0.1 * _chance(run)), True)
    else:  # just past one end, where a logarithm or a divisor bends most
        step = (high - low) * _around(run, -3.0, 1.5)
        _shift(work, term, step - (low if step > 0.0 else high), True)


@helper
def _function(run: Struct, work: Workspace) -> int:
    chance, op = _chance(run), 0
    while op + 1 < len(work.rules.ladder) and work.rules.ladder[op] <= chance:
        op += 1
    return op


@helper
def _wrap(run: Struct, work: Workspace, term: Struct, first: int) -> None:
    """Apply a function to `nodes[first:]`, mostly with the constants that it usually has."""
    value, low, high = _sample(run, work, term, first, term.length)
    op, chance, span = _function(run, work), _chance(run), high - low
    if op == ADD:
        _offset(run, work, term, value, low, high)
    elif op == DIV:
        _offset(run, work, term, value, low, high)
        _invert(work, term, first)
    elif op == MUL:  # a peak, or a step, where the model is worst
        _shift(work, term, -value * (1.0 + 1e-6), True)
        steepness = abs(_around(run, 0.5, 3.5)) / span
        if chance < 0.7:
            _apply(work, term, SQUARE)
        _scale(
            work,
            term,
            steepness * (steepness * (-1.0 if chance < 0.45 else 1.0) if chance < 0.7 else -1.0),
        )
        if not 0.45 <= chance < 0.7:
            _apply(work, term, EXP)
        if chance >= 0.45:
            _shift(work, term, 1.0, False)
            _invert(work, term, first)
    elif op == POW:
        _push(term, LEAF, 5.0 * _chance(run) - 2.0, True)
        _apply(work, term, POW)
    elif op in (MAX, ABS):
        if op == MAX or chance < 0.6:
            _shift(work, term, -(low + span * _chance(run)), True)
        if op == MAX:
            _push(term, LEAF, 0.0, False)
        _apply(work, term, op)
    elif ARITY[op] == 2:
        _push(term, LEAF, value, True)
        _apply(work, term, op)
    elif op in (SQUARE, SQRT, LOG):  # a factor inside these can move outside
        if chance < 0.45 and op == SQUARE:
            _shift(work, term, -(low + span * _chance(run)), True)
        elif chance < 0.45:
            _offset(run, work, term, value, low, high)
        _apply(work, term, op)
    else:
        if chance < 0.3:  # centred, which keeps its two constants apart
            _shift(work, term, -value * (1.0 + 1e-6), op != EXP)
        if PERIODIC[op] and chance < 0.45:
            _scale(work, term, work.rules.max_phase ** _chance(run) / span)
        elif PERIODIC[op] and chance < 0.6:
            _scale(work, term, 2.0 if chance < 0.52 else 0.5)
        elif not PERIODIC[op] and chance < 0.8:
            _scale(work, term, _around(run, -1.5, 2.0) / (span if chance < 0.5 else abs(value)))
        _apply(work, term, op)
        if op == EXP and _chance(run) < 0.35:
            _shift(work, term, 1.0 if _chance(run) < 0.35 else -1.0, False)


@helper
def _monomial(run: Struct, work: Workspace, term: Struct, more: float) -> None:
    _push(term, LEAF, 1.0, False)
    if term.length <= MAX_NODES:
        leaf = term.nodes[term.length - 1]
        _raise(leaf, _pick(run, work.rules.inputs), 1)
        while _chance(run) < more:
            _grow(run, work, leaf)


@helper
def _operand(run: Struct, work: Workspace, term: Struct, model: Struct) -> None:
    """Add something small: a monomial, a difference or a part of a term, perhaps in a function."""
    first, chance, several = term.length, _chance(run), work.rules.inputs > 1
    if chance > 0.88 and several:
        _monomial(run, work, term, 0.0)
        _monomial(run, work, term, 0.0)
        _apply(work, term, SUB if chance > 0.91 else ADD)
    elif not (chance < 0.3 and _borrowed(run, work, term, model)):
        _monomial(run, work, term, 0.4 if several else 0.2)
    if _chance(run) < 0.35:
        _wrap(run, work, term, first)


@helper
def _combine(run: Struct, work: Workspace, term: Struct, first: int, model: Struct) -> None:
    """Join `nodes[first:]` to a new operand, on either side."""
    second, chance = term.length, _chance(run)
    op = MUL if chance < 0.33 else DIV if chance < 0.48 else ADD if chance < 0.72 else SUB
    other = _function(run, work)
    op = other if chance > 0.9 and ARITY[other] == 2 else op
    _operand(run, work, term, model)
    if op in (ADD, SUB) and _chance(run) < 0.55:  # weighed as a correction to what is there
        ours = _sample(run, work, term, first, second)[0]
        theirs = _sample(run, work, term, second, term.length)[0]
        _scale(work, term, _around(run, -3.0, 1.0) * abs(ours / theirs))
    if op not in (ADD, MUL) and _chance(run) < 0.35 and term.length <= MAX_NODES:
        piece, last = work.rules.piece, term.length
        piece.length, term.length = 0, first
        _append(piece, term, first, last)
        _append(term, piece, second - first, last - first)
        _append(term, piece, 0, second - first)
    _apply(work, term, op)


@inlined
def invent(run: Struct, work: Workspace, term: Struct, model: Struct) -> None:
    term.length, term.logged = 0, work.rules.logs and _chance(run) < odds.LOGGED
    if _chance(run) < work.rules.leafy and not term.logged:
        _monomial(run, work, term, 0.6)
        return
    _operand(run, work, term, model)
    # The logarithm of a monomial is among the fixed columns already.
    while _chance(run) < 0.4 or (term.logged and term.length == 1):
        if _chance(run) < 0.55:
            _combine(run, work, term, 0, model)
        else:
            _wrap(run, work, term, 0)


@helper
def mutate(run: Struct, work: Workspace, term: Struct, parent: Struct, model: Struct) -> None:
    """Write `parent` to `term` with one subexpression changed. Crossover draws on `model`."""
    root = parent.length - 1 if _chance(run) < 0.25 else _pick(run, parent.length)
    leafy = _chance(run) < work.rules.leafy
    while leafy and parent.nodes[root].op != LEAF:
        root -= 1
    first, node, chance = _start(parent, root), parent.nodes[root], _chance(run)
    arity, whole = ARITY[node.op], root == parent.length - 1
    term.length, term.logged = 0, parent.logged
    _append(term, parent, 0, first)
    if arity == 0 and (leafy or _chance(run) < odds.CHANGE_LEAF):
        _append(term, parent, root, root + 1)
        _change_leaf(run, work, term, model)
    elif chance < odds.REPLACE:
        _operand(run, work, term, model)
    elif chance < odds.HOIST and arity:  # a part stands in for the whole
        part = first + _pick(run, root - first)
        _append(term, parent, _start(parent, part), part + 1)
    elif chance < odds.SWAP_OPERATOR and arity:
        _append(term, parent, first, root)
        op = _function(run, work) if arity == 1 else (ADD, SUB, MUL, DIV)[_pick(run, 4)]
        _apply(work, term, op if ARITY[op] == arity else node.op + 0)
    else:
        _append(term, parent, first, root + 1)
        if chance < odds.COMBINE:
            _combine(run, work, term, first, model)
        elif chance < odds.WRAP or model.count < 2:
            _wrap(run, work, term, first)
            term.logged |= whole and work.rules.logs and _chance(run) < odds.LOGGED
        else:  # a function of the sum of two terms
            other = model.terms[_pick(run, model.count)]
            _append(term, other, 0, other.length)
            _scale(work, term, other.coefficient / parent.coefficient)
            _apply(work, term, ADD)
            _wrap(run, work, term, first)
    _append(term, parent, root + 1, parent.length)
    if work.rules.logs and _chance(run) < odds.FLIP_LOGGED:
        term.logged = not term.logged
