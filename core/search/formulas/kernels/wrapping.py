"""Moves that wrap a subexpression u in a function, mostly with the constants that it usually has.

A *move* is a random edit of a term, and `run` holds its random stream. A term is stored in postfix
order, and u is its last subexpression, so appending an operator applies it to u. A constant is FREE
if it may be tuned.

The constants are drawn to suit a *sample* of u's values at a few data points. So a new peak, step
or kink lies among the data, and a new exponential neither overflows nor is flat. The sample's
`value` is that at the point where the present sum of terms fits worst. Its *span* is `high` −
`low`. A division by zero raises nothing in a kernel. It gives a constant that is not finite, and a
term without finite values is rejected later.

Names that end in BELOW or ABOVE are cumulative thresholds on one draw from [0, 1). The first choice
whose threshold the draw meets is made. A function here that takes a `choice` divides that draw
among its variants. `LogRange(a, b)` holds the magnitudes from e to the power a to e to the power b.
"""

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper, inlined
from mwm.core.machine.operators import ABS, ADD, DIV, EXP, LOG, MAX, MUL, POW, SQRT, SQUARE
from mwm.core.search.formulas.kernels.draws import (
    LogRange,
    Sample,
    draw,
    draw_operator,
    draw_sample,
    draw_signed,
)
from mwm.core.search.formulas.kernels.editing import (
    FIXED,
    FREE,
    append_number,
    append_operator,
    invert,
    scale,
    shift,
)
from mwm.core.search.formulas.kernels.layout import ARITY, PERIODIC, Workspace

# An operator is drawn to wrap u in. If it is +, ÷ or ×, it stands for one of these moves instead.
_OFFSET = ADD
_RECIPROCAL_OF_OFFSET = DIV
_PEAK_OR_STEP = MUL
# A *rate* is the k of f(k·u). These functions need none, since a factor can move out of them.
_FUNCTIONS_WITHOUT_RATE = (ABS, SQUARE, SQRT, LOG)

# An offset is u + 1, u − 1, 1 + c·u, u − c with c near the sampled value, or else u − c with c
# just outside the sample.
_PLUS_ONE_BELOW = 0.11
_MINUS_ONE_BELOW = 0.25
_ONE_PLUS_MULTIPLE_BELOW = 0.7
_NEAR_VALUE_BELOW = 0.8
_MULTIPLES = LogRange(-3.0, 2.0)  # the magnitude of c·u
_NEAR_VALUE_SHARE = 0.1  # the most by which c exceeds the sampled value, as a share of it
_DISTANCES = LogRange(-3.0, 1.5)  # how far c lies outside the sample, in spans

# A centre is the sampled value times this, which leaves u − c just off 0 at that point.
_OFF_CENTRE = 1.0 + 1e-6

# A peak or a step is a Gaussian, a Lorentzian, or else a logistic curve.
_GAUSSIAN_BELOW = 0.45
_LORENTZIAN_BELOW = 0.7
# The span is this many times the width of the peak or the step.
_STEEPNESSES = LogRange(0.5, 3.5)

# A free exponent starts between −2 and 3.
_LEAST_EXPONENT = -2.0
_EXPONENT_SPREAD = 5.0

# The argument of an absolute value is shifted this often.
_SHIFT_ABS_CHANCE = 0.6
# The argument of a square, a root or a logarithm gets an offset this often.
_OFFSET_ARGUMENT_CHANCE = 0.45

# For a function with a rate, one draw says both whether u is centred and how it is then scaled.
_CENTRE_BELOW = 0.3
# A wave gets a random frequency, a frequency of 2, one of ½, or else none.
_RANDOM_FREQUENCY_BELOW = 0.45
_DOUBLE_FREQUENCY_BELOW = 0.52
_HALF_FREQUENCY_BELOW = 0.6
# The other functions get a rate that suits the span, one that suits the value, or else none.
_RATE_BY_SPAN_BELOW = 0.5
_RATE_BY_VALUE_BELOW = 0.8
_RATES = LogRange(-1.5, 2.0)
# exp(u) becomes exp(u) ± 1 this often.
_SHIFT_EXP_CHANCE = 0.35
# The sign is then a plus this often.
_EXP_PLUS_ONE_CHANCE = 0.35


@helper
def _add_offset(run: Struct, work: Workspace, term: Struct, sample: Sample) -> None:
    """Turn u into u ± 1, 1 + c·u or u + c."""
    choice = draw(run)
    if choice < _PLUS_ONE_BELOW:
        amount = 1.0
    elif choice < _MINUS_ONE_BELOW:
        amount = -1.0
    elif choice < _ONE_PLUS_MULTIPLE_BELOW:
        scale(work, term, draw_signed(run, _MULTIPLES) / abs(sample.value))
        amount = 1.0
    elif choice < _NEAR_VALUE_BELOW:
        amount = -sample.value * (1.0 + _NEAR_VALUE_SHARE * draw(run))
    else:
        # The zero goes just past one end of the values, where a logarithm or a divisor bends most.
        distance = (sample.high - sample.low) * draw_signed(run, _DISTANCES)
        end = sample.low if distance > 0.0 else sample.high
        amount = distance - end
    is_free = choice >= _ONE_PLUS_MULTIPLE_BELOW  # A 1 is part of the form.
    shift(work, term, amount, is_free)


@inlined
def _make_peak_or_step(
    run: Struct, work: Workspace, term: Struct, first: int, sample: Sample, choice: float
) -> None:
    """Turn u, which is `nodes[first:]`, into a peak or a step at c, where the residual is largest.

    The Gaussian is exp(−k²·(u − c)²), the Lorentzian is 1/(k²·(u − c)² + 1), and the logistic
    curve is 1/(exp(−k·(u − c)) + 1).
    """
    is_gaussian = choice < _GAUSSIAN_BELOW
    is_logistic = choice >= _LORENTZIAN_BELOW
    shift(work, term, -sample.value * _OFF_CENTRE, FREE)
    rate = abs(draw_signed(run, _STEEPNESSES)) / (sample.high - sample.low)
    if not is_logistic:
        append_operator(work, term, SQUARE)
        rate *= rate
    if is_gaussian or is_logistic:
        scale(work, term, -rate)
        append_operator(work, term, EXP)
    else:
        scale(work, term, rate)
    if not is_gaussian:
        shift(work, term, 1.0, FIXED)
        invert(work, term, first)


@inlined
def _apply_without_rate(
    run: Struct, work: Workspace, term: Struct, op: int, sample: Sample, choice: float
) -> None:
    """Turn u into f(u) or f(u − c). A binary operator gets a number as its second operand."""
    # A zero of u − c within the sample puts the function's kink or vertex among the data.
    has_inner_zero = (
        op == MAX
        or (op == ABS and choice < _SHIFT_ABS_CHANCE)
        or (op == SQUARE and choice < _OFFSET_ARGUMENT_CHANCE)
    )
    if has_inner_zero:
        zero = sample.low + (sample.high - sample.low) * draw(run)
        shift(work, term, -zero, FREE)
    elif op in (SQRT, LOG) and choice < _OFFSET_ARGUMENT_CHANCE:
        _add_offset(run, work, term, sample)

    if op == MAX:
        append_number(term, 0.0, FIXED)
    elif op == POW:
        append_number(term, _LEAST_EXPONENT + _EXPONENT_SPREAD * draw(run), FREE)
    elif ARITY[op] == 2:
        append_number(term, sample.value, FREE)
    append_operator(work, term, op)


@inlined
def _apply_with_rate(
    run: Struct, work: Workspace, term: Struct, op: int, sample: Sample, choice: float
) -> None:
    """Turn u into f(u), f(k·u) or f(k·(u − c)), for a function such as exp, sin or tanh."""
    span = sample.high - sample.low
    if choice < _CENTRE_BELOW:
        # Centring keeps the effects of k and c apart. Inside exp, tuning c would only do what the
        # term's coefficient does.
        is_free = op != EXP
        shift(work, term, -sample.value * _OFF_CENTRE, is_free)

    if PERIODIC[op]:
        if choice < _RANDOM_FREQUENCY_BELOW:
            # `max_phase` is the most radians across the data that its points can still show.
            phase_across_span = work.rules.max_phase ** draw(run)
            scale(work, term, phase_across_span / span)
        elif choice < _HALF_FREQUENCY_BELOW:
            scale(work, term, 2.0 if choice < _DOUBLE_FREQUENCY_BELOW else 0.5)
    elif choice < _RATE_BY_VALUE_BELOW:
        unit = span if choice < _RATE_BY_SPAN_BELOW else abs(sample.value)
        scale(work, term, draw_signed(run, _RATES) / unit)
    append_operator(work, term, op)

    if op == EXP and draw(run) < _SHIFT_EXP_CHANCE:
        amount = 1.0 if draw(run) < _EXP_PLUS_ONE_CHANCE else -1.0
        shift(work, term, amount, FIXED)


@helper
def wrap(run: Struct, work: Workspace, term: Struct, first: int) -> None:
    """Apply a random function to u, which is `nodes[first:]`."""
    sample = draw_sample(run, work, term, first, term.length)
    op = draw_operator(run, work)
    choice = draw(run)
    if op == _OFFSET:
        _add_offset(run, work, term, sample)
    elif op == _RECIPROCAL_OF_OFFSET:
        _add_offset(run, work, term, sample)
        invert(work, term, first)
    elif op == _PEAK_OR_STEP:
        _make_peak_or_step(run, work, term, first, sample, choice)
    elif ARITY[op] == 2 or op in _FUNCTIONS_WITHOUT_RATE:
        _apply_without_rate(run, work, term, op, sample, choice)
    else:
        _apply_with_rate(run, work, term, op, sample, choice)
