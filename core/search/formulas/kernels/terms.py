"""A term's values, its size, and the proof that it has no pole."""

import math
from collections.abc import Callable

from mwm.core.arrays import Row, Struct
from mwm.core.machine import elementary
from mwm.core.machine.evaluator import blend, fill, operate
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.machine.lanes import Lanes, rowwise
from mwm.core.machine.operators import DIV, MUL, OPERATORS, POW, SQUARE, Bounds
from mwm.core.search.formulas.kernels.layout import (
    ARITY,
    INPUTS,
    PERIODIC,
    SPARE,
    STACK,
    Workspace,
    row,
)

times = rowwise(lambda a, b: a * b)
_log_size = rowwise(lambda a: elementary.log(abs(a)))


def _fast_power(a: Lanes, b: Lanes) -> Lanes:
    """Ten times as fast as the machine's, and a few digits less precise."""
    size, half = elementary.exp(b * elementary.log(abs(a))), b * 0.5
    signed = (half > half.call("floor")).pick(0 - size, size)
    return (a < 0).pick((b > b.call("floor")).pick(math.nan, signed), size)


_power = rowwise(_fast_power)
_Dispatch = Callable[[int, float, float, float, float], tuple[float, float]]


def _dispatch(choices: list[tuple[int, Bounds]]) -> _Dispatch:
    """Compile the operator table's bounds into one function that takes the operator's number."""
    if len(choices) == 1:
        only = inlined(choices[0][1])
        return inlined(lambda op, a, b, c, d: only(a, b, c, d))
    half = len(choices) // 2
    middle, low, high = choices[half][0], _dispatch(choices[:half]), _dispatch(choices[half:])
    return inlined(
        lambda op, a, b, c, d: low(op, a, b, c, d) if op < middle else high(op, a, b, c, d)
    )


_bounds = _dispatch([(op, each.bounds) for op, each in enumerate(OPERATORS) if each.bounds])


@helper
def compute(op: int, out: Row, width: int, a: Row, b: Row) -> None:
    if op == POW:
        _power(out, width, (a, b))
    else:
        operate(op, out, width, (a, b))


@helper
def _bound(op: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return _bounds(op, a, b, c, d)


@inlined
def _is_bounded(work: Workspace, term: Struct) -> bool:
    """By interval arithmetic over the inputs' ranges."""
    rules, top = work.rules, -1
    lows, highs = rules.lows, rules.highs
    for i in range(term.length):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        if arity:
            if PERIODIC[node.op] and highs[top] - lows[top] > rules.max_phase:
                return False
            other = top + arity - 1
            low, high = _bound(node.op + 0, lows[top], highs[top], lows[other], highs[other])
            low = rules.gamma * low + (1.0 - rules.gamma) * lows[top]
            high = rules.gamma * high + (1.0 - rules.gamma) * highs[top]
        else:
            low, high = node.value, node.value
            for j in range(node.count):
                least, most = work.ranges[2 * node.inputs[j]], work.ranges[2 * node.inputs[j] + 1]
                power = abs(node.powers[j] + 0)
                if power % 2 == 0:
                    least, most = _bound(SQUARE, least, most, 0.0, 0.0)
                    power //= 2
                for _ in range(power):
                    low, high = _bound(MUL if node.powers[j] > 0 else DIV, low, high, least, most)
        if not high - low < 1e305:
            return False
        lows[top], highs[top] = low, high
    return bool(not term.logged or lows[0] * highs[0] > 0.0)


@helper
def check(work: Workspace, term: Struct) -> bool:
    """Whether the search may use a term. Fills in its size."""
    sizes, top, soft = work.rules.sources, -1, work.rules.gamma < 1.0
    term.constants = 0
    for i in range(term.length):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        if arity:
            first = sizes[top]
            sizes[top] += 1 + (sizes[top + 1] if arity == 2 else 0)
            sizes[top] += 3 + first if soft else 0  # a blend writes its first operand out again
            continue
        sizes[top] = node.count - 1 + node.free if node.count else 0
        for j in range(node.count):
            sizes[top] += abs(node.powers[j] + 0) > 1
        term.constants += node.free
    term.size = 2 + sizes[0]
    return not work.rules.guarded or _is_bounded(work, term)


@helper
def values(work: Workspace, term: Struct, first: int, last: int, start: int, width: int) -> Row:
    """Of `nodes[first:last]`, on `width` rows from `start`. They last until the next call."""
    rules, top, stride = work.rules, -1, work.width
    sources, file = rules.sources, pointer(work.file, start)
    for i in range(first, last):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        out = pointer(file, (STACK + top) * stride)
        if arity:
            a, b = (
                pointer(file, sources[top] * stride),
                pointer(file, sources[top + arity - 1] * stride),
            )
            new = out if rules.gamma == 1.0 else pointer(file, SPARE * stride)
            compute(node.op + 0, new, width, a, b)
            if rules.gamma < 1.0:
                blend(out, width, (new, a, rules.gamma, 1.0 - rules.gamma))
        elif node.count == 1 and node.powers[0] == 1 and node.value == 1.0:
            sources[top] = INPUTS + node.inputs[0]
            continue
        else:
            fill(out, width, (node.value,))
            for j in range(node.count):
                source = INPUTS + node.inputs[j] + (rules.inputs if node.powers[j] < 0 else 0)
                for _ in range(abs(node.powers[j] + 0)):
                    times(out, width, (out, pointer(file, source * stride)))
        sources[top] = STACK + top
    return pointer(file, sources[0] * stride)


@helper
def column(work: Workspace, term: Struct) -> Row:
    """The term on all rows."""
    raw = values(work, term, 0, term.length, 0, work.width)
    if not term.logged:
        return raw
    _log_size(row(work, STACK), work.width, (raw,))
    return row(work, STACK)
