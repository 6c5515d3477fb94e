"""Random values for a form's parameters, of the sizes that their places in the formula call for.

An exponential should vary over the rows and not overflow, the parts of a sum should be of like
size, and what is subtracted from an input should lie in its range. So a guess walks down the
formula from its result, whose size is that of a target, and tells each part how large it should be.

Many guesses are drawn at once: every array here has an entry for each. A *part* is a node of the
formula's graph, and a leaf with the op COPY is an input or a parameter. A *wave* is a periodic
function such as sin, and its *angle* is its argument.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.expression import Node, in_order, inputs_in
from mwm.core.machine.operators import ADD, COPY, DIV, EXP, MUL, POW, SQRT, SQUARE, SUB, operator_of
from mwm.core.machine.program import Program
from mwm.core.problems.problem import Problem


class _Range(NamedTuple):
    """Numbers are drawn from a range evenly in their logarithm."""

    low: float
    high: float


# These are the sizes of parts whose size does not follow from the result's.
_BASE = _Range(0.3, 3)
_EXPONENT = _Range(0.2, 6)
_FIRST_FACTOR = _Range(0.3, 3)
_ARGUMENT_OF_EXP = _Range(0.1, 60)
_OTHER_ARGUMENT = _Range(0.1, 10)
_ANY_SIZE = _Range(0.01, 100)
_LEAST_ANGLE = 0.5
# A parameter is drawn at this multiple of the size that is wanted of it.
_AROUND_WANTED = _Range(0.5, 2)
# A sum's second term is drawn at this multiple of its first. An offset is a bare parameter there.
_SECOND_TERM = _Range(0.02, 20)
_OFFSET = _Range(0.03, 30)
# A centre, as in x − c, lies this share of the way from one row's value to another's.
_TOWARDS_OTHER_ROW = _Range(0.001, 0.5)
# This is how often a parameter that is added or subtracted is such a centre.
_CENTRE_SHARE = {ADD: 0.3, SUB: 0.75}
# People write their models so that most parameters come out positive.
_NEGATIVE_SHARE = 0.25
# However close some points are, they resolve at most this many half periods for each gap.
_MOST_HALF_PERIODS_A_GAP = 20
# The gap between close points is taken as this quantile of all gaps between neighbours.
_CLOSE_QUANTILE = 0.1


def _widest_angle(x: Floats) -> float:
    """Give the most that a wave's angle can change over these points, and still be seen.

    A period needs two steps between close points, so uneven points resolve more than even ones.
    """
    gaps = np.diff(np.unique(x))
    if not len(gaps):
        return math.tau
    half_periods = gaps.sum() / np.quantile(gaps, _CLOSE_QUANTILE)
    return math.pi * float(min(half_periods, _MOST_HALF_PERIODS_A_GAP * len(gaps)))


class Guesses:
    """This draws guesses that suit the `sample`. All `rows` tell which waves can be seen."""

    def __init__(
        self, slopes: Slopes, rows: Problem, sample: Problem, random: np.random.Generator
    ) -> None:
        self._slopes = slopes
        self._random = random
        self._inputs = sample.inputs[slopes.used]
        self._targets = sample.targets
        self._parameters = set(slopes.parameter_rows)
        self._variables_in = {node: inputs_in(node) for node in in_order(slopes.graph)}
        self._programs: dict[Node, Program] = {}
        self._widest_angle = math.tau
        if slopes.has_wave and slopes.used:
            self._widest_angle = max(_widest_angle(x) for x in rows.inputs[slopes.used])
        waves = (node for node in self._variables_in if operator_of(node.op).periodic)
        angles = (wave.operands[0] for wave in waves)
        # These are the angles that have a parameter in them.
        self.fitted_angles = [a for a in angles if self._variables_in[a] & self._parameters]
        self._count = 0  # of the guesses that are being drawn
        # The points have a row for each used input and each parameter. In `draw`, guess i has the
        # columns i and count + i, which hold two rows of the table.
        self._points = np.empty((0, 0))
        self._undrawn: set[int] = set()  # the rows of the parameters that have no value yet

    def draw(self, count: int) -> Floats:
        """Give `count` guesses, as [guess, parameter].

        Each guess looks at two random rows, to learn how large the formula's parts are there.
        """
        rows = self._random.integers(len(self._targets), size=2 * count)
        self._count = count
        self._points = np.vstack([self._inputs[:, rows], np.ones((self._slopes.count, 2 * count))])
        self._undrawn = set(self._parameters)
        self._draw_part(self._slopes.graph, np.abs(self._targets[rows[:count]]))
        return np.array(self._points[self._slopes.parameter_rows.start :, :count].T)

    def are_aliased(self, values: Floats) -> Array:
        """Mark the sets of values with a wave that is too fast for the rows to show.

        The user may ask for such a wave, by giving one of its parameters both bounds.
        """
        low, high = self._slopes.bounds
        is_bounded = np.isfinite(low) & np.isfinite(high)
        bounded = set(np.array(self._slopes.parameter_rows)[is_bounded].tolist())
        angles = [angle for angle in self.fitted_angles if not self._variables_in[angle] & bounded]
        aliased = np.zeros(len(values), bool)
        if not angles:
            return aliased
        extreme_rows = np.r_[0, self._inputs.argmin(axis=1), self._inputs.argmax(axis=1)]
        inputs = np.repeat(self._inputs[:, extreme_rows], len(values), axis=1)
        self._points = np.vstack([inputs, np.tile(values.T, len(extreme_rows))])
        for angle in angles:
            at_extremes = self._values(angle).reshape(len(extreme_rows), -1)
            aliased |= np.ptp(at_extremes, axis=0) > self._widest_angle
        return aliased

    def _within(self, sizes: _Range) -> Floats:
        """Draw a number from the range for each guess."""
        return np.exp(self._random.uniform(math.log(sizes.low), math.log(sizes.high), self._count))

    def _either(self, share: float, one: Floats | float, other: Floats | float) -> Floats:
        """Take `one` for this share of the guesses, and `other` for the rest."""
        return np.where(self._random.random(self._count) < share, one, other)

    def _values(self, part: Node) -> Floats:
        if part not in self._programs:
            self._programs[part] = self._slopes.program_of(part)
        return self._programs[part].predict(self._points)

    def _size(self, part: Node) -> Floats:
        """Measure a part by its value at one row, or by its change between the two."""
        at_first, at_second = self._values(part).reshape(2, -1)
        value = np.where(at_first == 0, at_second, at_first)
        change = np.where(at_first == at_second, at_first, at_first - at_second)
        return np.abs(self._either(0.5, value, change))

    def _has_undrawn(self, part: Node) -> bool:
        return bool(self._variables_in[part] & self._undrawn)

    def _set(self, parameter: Node, values: Floats) -> None:
        """Give a parameter these values, or where they break its bounds, others that do not."""
        row = int(parameter.value)
        index = row - self._slopes.parameter_rows.start
        low = self._slopes.bounds.low[index]
        high = self._slopes.bounds.high[index]
        is_usable = np.isfinite(values) & (values != 0)
        values = np.where(is_usable, values, self._within(_ANY_SIZE))
        values = np.where((values < low) | (values > high), -values, values)
        shares = self._random.random(self._count)
        if math.isfinite(high - low):
            inside = low + (high - low) * shares
        elif math.isfinite(low):
            inside = low + np.abs(values)
        else:
            inside = high - np.abs(values)
        values = np.where((values < low) | (values > high), inside, values)
        self._points[row] = np.tile(values, 2)
        self._undrawn.remove(row)

    def _draw_part(self, part: Node, size: Floats) -> None:
        """Draw the parameters that are left in a part which should be of about this size."""
        if not self._has_undrawn(part):
            return
        if part.op == COPY:
            magnitude = size * self._within(_AROUND_WANTED)
            self._set(part, magnitude * self._either(_NEGATIVE_SHARE, -1, 1))
        elif part.op == SQUARE:
            self._draw_part(part.operands[0], size**0.5)
        elif part.op == SQRT:
            self._draw_part(part.operands[0], size**2)
        elif part.op == POW:
            base, exponent = part.operands
            self._draw_part(base, self._within(_BASE))
            self._draw_part(exponent, self._within(_EXPONENT))
        elif part.op in (MUL, DIV):
            self._draw_product(part, size)
        elif len(part.operands) == 2:  # a sum, a difference, or a function such as max
            self._draw_sum(part, size)
        else:
            self._draw_part(part.operands[0], self._within(self._argument_sizes(part.op)))

    def _argument_sizes(self, op: int) -> _Range:
        if operator_of(op).periodic:
            return _Range(_LEAST_ANGLE, self._widest_angle / 2)
        return _ARGUMENT_OF_EXP if op == EXP else _OTHER_ARGUMENT

    def _in_drawing_order(self, part: Node) -> list[Node]:
        """Put first the operand that is known already, or else the one that has an input."""

        def lateness(operand: Node) -> tuple[bool, bool]:
            has_only_parameters = self._variables_in[operand] <= self._parameters
            return self._has_undrawn(operand), has_only_parameters

        return sorted(part.operands, key=lateness)

    def _draw_product(self, product: Node, size: Floats) -> None:
        """Draw one factor freely, and the other so that the product or quotient has its size."""
        first, second = self._in_drawing_order(product)
        self._draw_part(first, self._within(_FIRST_FACTOR))
        if not self._has_undrawn(second):
            return
        first_size = self._size(first)
        if product.op == MUL:
            self._draw_part(second, size / first_size)
        elif second is product.operands[0]:  # the numerator
            self._draw_part(second, size * first_size)
        else:
            self._draw_part(second, first_size / size)

    def _draw_sum(self, total: Node, size: Floats) -> None:
        """Draw one term at the size of the whole, and the other at about the size of the first."""
        first, second = self._in_drawing_order(total)
        self._draw_part(first, size)
        if not self._has_undrawn(second):
            return
        first_size = self._size(first)
        if second.op != COPY:
            self._draw_part(second, first_size * self._within(_SECOND_TERM))
            return
        at_first, at_second = self._values(first).reshape(2, -1)
        centre = at_first + (at_second - at_first) * self._within(_TOWARDS_OTHER_ROW)
        if total.op == ADD:
            centre = -centre
        offset = first_size * self._within(_OFFSET) * self._either(_NEGATIVE_SHARE / 2, -1, 1)
        centre_share = _CENTRE_SHARE.get(total.op, _CENTRE_SHARE[SUB])
        self._set(second, self._either(centre_share, centre, offset))
