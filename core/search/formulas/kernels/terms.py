"""A term's size, and its values at the view's data points.

Both go through the term's nodes in postfix order with a stack. A node takes its operands off the
stack and puts its result on it, so the top moves by 1 minus the node's arity.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. A
*guarded* view allows only terms that are proved free of poles. A *leaf* is a monomial: a number
times whole powers of inputs, such as 2·x/z². Its number is *free* if it may be tuned, and is
otherwise fixed. A *logged* term is log|u|, where u is what its nodes compute. The *file* is the
view's matrix of inputs and working memory, with a row for each vector of values.
"""

import math

from mwm.core.arrays import Row, Struct
from mwm.core.machine import elementary
from mwm.core.machine.evaluator import blend, fill, operate
from mwm.core.machine.jit import helper, pointer
from mwm.core.machine.lanes import Lanes, rowwise
from mwm.core.machine.operators import POW
from mwm.core.search.formulas.kernels.layout import (
    ARITY,
    INPUTS,
    SPARE,
    STACK,
    Workspace,
    as_int,
    row,
)
from mwm.core.search.formulas.kernels.poles import is_bounded

# In a formula, a term brings a multiplication by its coefficient and a plus sign.
SMALLEST_TERM = 2
# Writing γ·new + (1 − γ)·old takes two multiplications and an addition.
_BLEND_OPERATIONS = 3


def _fast_power(base: Lanes, exponent: Lanes) -> Lanes:
    """Return a power, ten times as fast as the machine does and a few digits less precisely."""
    magnitude = elementary.exp(exponent * elementary.log(abs(base)))
    half = exponent * 0.5
    is_odd = half > half.call("floor")
    signed = is_odd.pick(0 - magnitude, magnitude)
    is_negative = base < 0
    is_fraction = exponent > exponent.call("floor")
    return is_negative.pick(is_fraction.pick(math.nan, signed), magnitude)


# Each of these is called as f(out, width, (operands...)), and writes its result to the row `out`.
multiply_rows = rowwise(lambda a, b: a * b)
_log_magnitude = rowwise(lambda a: elementary.log(abs(a)))
_power = rowwise(_fast_power)


@helper
def compute(op: int, out: Row, width: int, a: Row, b: Row) -> None:
    """Write an operator's results on the rows `a` and `b` to `out`. A function ignores `b`."""
    if op == POW:
        _power(out, width, (a, b))
    else:
        operate(op, out, width, (a, b))


@helper
def measure_and_check(work: Workspace, term: Struct) -> bool:
    """Fill in a term's `size` and `constants`, and return whether the view allows the term."""
    sizes = work.rules.stack
    is_soft = work.rules.gamma < 1.0
    term.constants = 0
    top = -1
    for i in range(term.length):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        if arity:
            size = 1 + sizes[top]
            if arity == 2:
                size += sizes[top + 1]
            if is_soft:  # A blend writes its first operand out again.
                size += _BLEND_OPERATIONS + sizes[top]
        else:
            # A leaf has a multiplication between any two factors, and an operation for each power.
            factors = as_int(node.count)
            if node.free:
                factors += 1
                term.constants += 1
            size = max(factors - 1, 0)
            for j in range(node.count):
                if abs(as_int(node.powers[j])) > 1:
                    size += 1
        sizes[top] = size
    term.size = SMALLEST_TERM + sizes[0]
    return not work.rules.guarded or is_bounded(work, term)


@helper
def evaluate_nodes(
    work: Workspace, term: Struct, first: int, end: int, first_point: int, points: int
) -> Row:
    """Return the values of the subexpression `nodes[first:end]` at some consecutive data points.

    The next call overwrites them.
    """
    rules = work.rules
    stride = work.width
    file = pointer(work.file, first_point)
    # The stack holds the numbers of rows of the file, so that a bare input needs no copy.
    stack = rules.stack
    top = -1
    for i in range(first, end):
        node = term.nodes[i]
        arity = ARITY[node.op]
        top += 1 - arity
        out = pointer(file, (STACK + top) * stride)
        if arity:
            a = pointer(file, stack[top] * stride)
            b = pointer(file, stack[top + arity - 1] * stride)
            result = out if rules.gamma == 1.0 else pointer(file, SPARE * stride)
            compute(as_int(node.op), result, points, a, b)
            if rules.gamma < 1.0:
                blend(out, points, (result, a, rules.gamma, 1.0 - rules.gamma))
            stack[top] = STACK + top
        elif node.count == 1 and node.powers[0] == 1 and node.value == 1.0:
            stack[top] = INPUTS + node.inputs[0]
        else:
            fill(out, points, (node.value,))
            for j in range(node.count):
                factor = INPUTS + node.inputs[j]
                if node.powers[j] < 0:
                    factor += rules.inputs  # This is the row of the input's reciprocal.
                for _ in range(abs(as_int(node.powers[j]))):
                    multiply_rows(out, points, (out, pointer(file, factor * stride)))
            stack[top] = STACK + top
    return pointer(file, stack[0] * stride)


@helper
def evaluate_term(work: Workspace, term: Struct) -> Row:
    """Return a term's values at all data points, without its coefficient.

    The next call overwrites them.
    """
    values = evaluate_nodes(work, term, 0, term.length, 0, work.width)
    if not term.logged:
        return values
    _log_magnitude(row(work, STACK), work.width, (values,))
    return row(work, STACK)
