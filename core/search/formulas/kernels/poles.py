"""The proof that a term has no pole anywhere within the inputs' ranges.

A pole between two data points costs no loss, and ruins predictions there. Interval arithmetic finds
it: each operator turns the ranges of its operands into a range that holds all its results. A
division by a range that includes 0 has no such range, and gives NaN.

A term is stored in postfix order, and a node without operands is a *leaf*: a number times whole
powers of inputs. A *logged* term is log|u|, where u is what its nodes compute, so it has a pole
where u is 0. `work.ranges` has the low and then the high end of each input in turn.
"""

from collections.abc import Callable

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper, inlined
from mwm.core.machine.operators import DIV, MUL, OPERATORS, SQUARE, Bounds
from mwm.core.search.formulas.kernels.layout import ARITY, PERIODIC, Workspace, as_int

# A range this wide is close to overflow, and counts as unbounded.
_WIDEST_RANGE = 1e305

# This takes an operator's code and its operands' ranges, [a, b] and [c, d], and gives a range.
_Dispatch = Callable[[int, float, float, float, float], tuple[float, float]]


def _compile_dispatch(rules: dict[int, Bounds]) -> _Dispatch:
    """Return one compiled function that applies the rule of whichever operator it is given.

    A kernel cannot look a function up in a table, so the lookup is built as a binary search.
    """
    codes = sorted(rules)
    if len(codes) == 1:
        only_rule = inlined(rules[codes[0]])
        return inlined(lambda op, a, b, c, d: only_rule(a, b, c, d))
    middle = codes[len(codes) // 2]
    lower = _compile_dispatch({op: rules[op] for op in codes if op < middle})
    upper = _compile_dispatch({op: rules[op] for op in codes if op >= middle})
    return inlined(
        lambda op, a, b, c, d: lower(op, a, b, c, d) if op < middle else upper(op, a, b, c, d)
    )


_dispatch = _compile_dispatch(
    {op: operator.bounds for op, operator in enumerate(OPERATORS) if operator.bounds}
)


@helper
def _result_range(op: int, a: float, b: float, c: float, d: float) -> tuple[float, float]:
    """Return the range of an operator's results for operands in [a, b] and [c, d].

    The dispatch is inlined here alone, so that its callers share one copy of it.
    """
    return _dispatch(op, a, b, c, d)


@inlined
def is_bounded(work: Workspace, term: Struct) -> bool:
    """Return whether a term is surely finite, and has no wave too fast for the data to show."""
    rules = work.rules
    lows = rules.lows
    highs = rules.highs
    top = -1
    for i in range(term.length):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity  # A node takes its operands off the stack, and puts its result on it.
        if arity:
            if PERIODIC[node.op] and highs[top] - lows[top] > rules.max_phase:
                return False
            last = top + arity - 1
            op = as_int(node.op)
            low, high = _result_range(op, lows[top], highs[top], lows[last], highs[last])
            # A soft operation is blended with its first operand.
            low = rules.gamma * low + (1.0 - rules.gamma) * lows[top]
            high = rules.gamma * high + (1.0 - rules.gamma) * highs[top]
        else:
            low = high = node.value
            for j in range(node.count):
                factor_low = work.ranges[2 * node.inputs[j]]
                factor_high = work.ranges[2 * node.inputs[j] + 1]
                repeats = abs(as_int(node.powers[j]))
                if repeats % 2 == 0:
                    # The range of x² is never negative, where that of x·x would be.
                    factor_low, factor_high = _result_range(
                        SQUARE, factor_low, factor_high, 0.0, 0.0
                    )
                    repeats //= 2
                op = MUL if node.powers[j] > 0 else DIV
                for _ in range(repeats):
                    low, high = _result_range(op, low, high, factor_low, factor_high)
        if not high - low < _WIDEST_RANGE:  # NaN fails this test too.
            return False
        lows[top] = low
        highs[top] = high
    excludes_zero = lows[0] * highs[0] > 0.0
    return bool(excludes_zero or not term.logged)
