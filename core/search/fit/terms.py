"""A term's values, and the proof that it has no pole."""

import math
from collections.abc import Callable

from mwm.core.arrays import Row, Struct
from mwm.core.machine.evaluator import step
from mwm.core.machine.instructions import FIRST_INPUT, ZERO, encode, encode_constant
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.machine.operators import CONSTANT, COPY, OPERATORS, Bounds
from mwm.core.search.fit.layout import ARITY, PERIODIC, STACK, Bench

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
def bound(bench: Bench, term: Struct, first: int, last: int, gamma: float) -> tuple[float, float]:
    """By interval arithmetic, the range of `nodes[first:last]` over the inputs' ranges, or NaN."""
    lows, highs, top = bench.space.lows, bench.space.highs, -1
    for i in range(first, last):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        if node.op == CONSTANT:
            low, high = node.value, node.value
        elif node.op == COPY:
            low, high = bench.ranges[2 * int(node.value)], bench.ranges[2 * int(node.value) + 1]
        else:
            if PERIODIC[node.op] and highs[top] - lows[top] > bench.space.max_phase:
                return math.nan, math.nan
            other = top + arity - 1
            low, high = _bounds(node.op, lows[top], highs[top], lows[other], highs[other])
            if gamma < 1.0:
                low = gamma * low + (1.0 - gamma) * lows[top]
                high = gamma * high + (1.0 - gamma) * highs[top]
            if not low < high:  # a pole, or a part that is only a constant
                return math.nan, math.nan
        if not high - low < 1e305:
            return math.nan, math.nan
        lows[top], highs[top] = low, high
    return lows[0], highs[0]


@helper
def check(bench: Bench, term: Struct, gamma: float) -> bool:
    """Whether a term varies, and is finite all over the data's range. Fills in its figures."""
    low, high = bound(bench, term, 0, term.length, gamma)
    term.size, term.constants, term.scale = 2, 0, 1.0 / max(high, -low)
    term.span = high - low
    sizes, top = bench.space.sources, -1
    for i in range(term.length):
        op = term.nodes[i].op
        top += 1 - ARITY[op]
        first = sizes[top] if ARITY[op] else 0
        sizes[top] = first + (sizes[top + 1] if ARITY[op] == 2 else 0) + (ARITY[op] > 0)
        if ARITY[op] and gamma < 1.0:  # a blend writes its first operand out again
            sizes[top] += 3 + first
        term.constants += op == CONSTANT
    term.size += sizes[0]
    return bool(low < high and term.scale < 1e305)


@helper
def values(bench: Bench, term: Struct, gamma: float) -> Row:
    """Run a term on the machine. The row that it gives lasts until the next call."""
    space, top = bench.space, -1
    sources, ins = space.sources, space.instruction
    for i in range(term.length):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        if node.op == COPY:
            sources[top] = FIRST_INPUT + int(node.value)
            continue
        dst = FIRST_INPUT + space.inputs + STACK + top
        if node.op == CONSTANT:
            encode_constant(ins, dst, node.value)
        else:
            b = sources[top + 1] if arity == 2 else ZERO
            encode(ins, node.op, dst, sources[top], b, sources[top], gamma)
        step(ins, bench.file, bench.width)
        sources[top] = dst
    return pointer(bench.file, sources[0] * bench.width)
