"""Random values for a formula's constants, of the sizes that their places in it call for.

An exponential should vary over the rows and not overflow, the parts of a sum should be of like
size, and what is taken from an input should lie in its range.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.expression import Node, in_order, inputs_in, to_program
from mwm.core.machine.operators import ADD, COPY, DIV, EXP, MUL, POW, SQRT, SQUARE, SUB, operator_of
from mwm.core.machine.program import Program
from mwm.core.problems.problem import Problem

# People write their models so that most constants come out positive.
_NEGATIVE = 0.25


def _most_angle(x: Floats) -> float:
    """A period spans two steps between close points. Uneven ones resolve more than their number."""
    gaps = np.diff(np.unique(x))
    return (
        math.pi * min(gaps.sum() / np.quantile(gaps, 0.1), 20 * len(gaps))
        if len(gaps)
        else math.tau
    )


class Guesses:
    def __init__(
        self, slopes: Slopes, rows: Problem, sample: Problem, random: np.random.Generator
    ) -> None:
        self.slopes, self.random, self.first = slopes, random, len(slopes.used)
        self.inputs, self.targets = sample.inputs[slopes.used], sample.targets
        self.below = {node: inputs_in(node) for node in in_order(slopes.graph)}
        waving = rows.inputs[slopes.used if slopes.periodic else []]
        self.most_angle = max(map(_most_angle, waving), default=math.tau)
        angles = (node.operands[0] for node in self.below if operator_of(node.op).periodic)
        self.angles = [each for each in angles if max(self.below[each], default=0) >= self.first]
        self._programs: dict[Node, Program] = {}

    def __call__(self, count: int) -> Floats:
        """A row for each guess. Each looks at two rows, to learn how large its parts are there."""
        rows = self.random.integers(len(self.targets), size=2 * count)
        self.points = np.vstack([self.inputs[:, rows], np.ones((self.slopes.count, 2 * count))])
        self.count, self.open = count, set(range(self.first, len(self.points)))
        self._draw(self.slopes.graph, np.abs(self.targets[rows[:count]]))
        return np.array(self.points[self.first :, :count].T)

    def aliased(self, values: Floats) -> Array:
        """For each set of constants: whether it has a wave too fast to show, and not asked for."""
        found = np.zeros(len(values), bool)
        bounded = {*(self.first + np.flatnonzero(np.isfinite(self.slopes.bounds).all(axis=0)))}
        if angles := [each for each in self.angles if not self.below[each] & bounded]:
            ends = np.r_[0, self.inputs.argmin(axis=1), self.inputs.argmax(axis=1)]
            inputs = np.repeat(self.inputs[:, ends], len(values), axis=1)
            self.points = np.vstack([inputs, np.tile(values.T, len(ends))])
            for angle in angles:
                found |= (
                    np.ptp(self._values(angle).reshape(len(ends), -1), axis=0) > self.most_angle
                )
        return found

    def _between(self, low: float, high: float) -> Floats:
        return np.exp(self.random.uniform(math.log(low), math.log(high), self.count))

    def _either(self, share: float, one: Floats | float, other: Floats | float) -> Floats:
        return np.where(self.random.random(self.count) < share, one, other)

    def _values(self, node: Node) -> Floats:
        if node not in self._programs:
            self._programs[node] = to_program(node, [""] * len(self.points))
        return self._programs[node].predict(self.points)

    def _size(self, node: Node) -> Floats:
        """At a row, or of the change between two."""
        one, other = self._values(node).reshape(2, -1)
        change = np.where(one == other, one, one - other)
        return np.abs(self._either(0.5, np.where(one == 0, other, one), change))

    def _set(self, node: Node, values: Floats) -> None:
        low, high = self.slopes.bounds[:, int(node.value) - self.first]
        values = np.where(np.isfinite(values) & (values != 0), values, self._between(0.01, 100))
        values = np.where((values < low) | (values > high), -values, values)
        inside = low + (high - low) * self.random.random(self.count)
        if not math.isfinite(high - low):
            inside = low + np.abs(values) if math.isfinite(low) else high - np.abs(values)
        values = np.where((values < low) | (values > high), inside, values)
        self.points[int(node.value)] = np.tile(values, 2)
        self.open.remove(int(node.value))

    def _draw(self, node: Node, size: Floats) -> None:
        """The open constants of a part that should be of about this size."""
        if not self.below[node] & self.open:
            return
        if node.op == COPY:
            self._set(node, size * self._between(0.5, 2) * self._either(_NEGATIVE, -1, 1))
        elif node.op in (ADD, SUB, MUL, DIV):
            self._draw_pair(node, size)
        elif node.op in (SQUARE, SQRT):
            self._draw(node.operands[0], size ** (0.5 if node.op == SQUARE else 2))
        elif node.op == POW:
            self._draw(node.operands[0], self._between(0.3, 3))
            self._draw(node.operands[1], self._between(0.2, 6))
        elif operator_of(node.op).periodic:
            self._draw(node.operands[0], self._between(0.5, self.most_angle / 2))
        elif len(node.operands) == 2:
            self._draw_pair(node, size)
        else:
            self._draw(node.operands[0], self._between(0.1, 60 if node.op == EXP else 10))

    def _draw_pair(self, node: Node, size: Floats) -> None:
        """The part that is known goes first, or else the one with an input."""

        def lateness(part: Node) -> tuple[bool, bool]:
            below = self.below[part]
            return bool(below & self.open), min(below, default=self.first) >= self.first

        first, second = sorted(node.operands, key=lateness)
        product = node.op in (MUL, DIV)
        self._draw(first, self._between(0.3, 3) if product else size)
        if not self.below[second] & self.open:
            return
        known = self._size(first)
        if product:
            above = second is node.operands[0]
            self._draw(
                second, size / known if node.op == MUL else size * known if above else known / size
            )
        elif second.op != COPY:
            self._draw(second, known * self._between(0.02, 20))
        else:
            one, other = self._values(first).reshape(2, -1)
            place = (one + (other - one) * self._between(0.001, 0.5)) * (
                -1 if node.op == ADD else 1
            )
            scale = known * self._between(0.03, 30) * self._either(_NEGATIVE / 2, -1, 1)
            self._set(second, self._either(0.3 if node.op == ADD else 0.75, place, scale))
