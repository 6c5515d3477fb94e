"""How long a description of the rows is, given a formula: the one principle by which a fit chooses.

The length, in nats, is that of the formula, of the kind of noise, and of the residuals under that
noise. A formula that is wild just beyond the rows pays for that too.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.likelihood import EXACT_ERROR
from mwm.core.formula.form import Equation
from mwm.core.machine.evaluator import pad, sizes
from mwm.core.noise.losses import LOSS_CODES, LOSSES
from mwm.core.noise.outliers import FAR, outlying
from mwm.core.problems.problem import EXACT, Problem
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.kernels.refit import refit
from mwm.core.search.formulas.tree import Tree, scratch_file
from mwm.core.search.formulas.wildness import probes, ranges, wildness

# Each row of an exact formula saves this many nats, which is more than any residuals could.
_EXACT_GAIN = 80.0
_PARTS = 6


@dataclass(eq=False)
class Assessed:
    """A formula with its constants fitted under one loss."""

    tree: Tree
    loss: str
    error: float
    misfit: float  # the length of the noise and the residuals
    length: float
    exact: bool
    shrunk: bool = False  # its constants are deliberately not those of least squares
    predictions: Floats | None = None
    # Of the free constants, each in units of its own size.
    normal: Floats | None = None
    variance: float = 0.0
    # If it is a stated model, or has groups. The tree is then that of a usual group.
    equation: Equation | None = None

    @property
    def size(self) -> int:
        return self.tree.size


def constant_costs(normal: Floats, variance: float, rows: int) -> Floats:
    """In nats. One that needs many digits, as in a difference of large terms, costs more."""
    digits = 0.5 * np.log(np.fmax(normal.diagonal() / variance / 3 / rows, 1))
    return np.asarray(
        0.5 * math.log(rows)
        + tuning.CONSTANT_COST
        + tuning.PRECISION_SHARE * np.minimum(digits, 40)
    )


def _rounding(y: Floats) -> Floats | None:
    """The standard deviation of each target's rounding, if all have a few significant digits."""
    decades = 10.0 ** np.floor(np.log10(np.abs(y)))
    for digits in range(2, 10) if y.all() and len(y) > 10 else ():
        places = y / decades * 10.0 ** (digits - 1)
        if np.abs(places - np.round(places)).max() < 1e-5:
            return np.asarray(decades / 10.0 ** (digits - 1) / math.sqrt(12))
    return None


class Evidence:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.count = problem, len(problem.targets)
        inputs = problem.inputs.copy()
        for column, gaps in problem.gaps.items():  # such a row has no weight where it matters
            inputs[column, gaps] = np.median(inputs[column, ~gaps]) if not gaps.all() else 1.0
        self.inputs, self.targets = pad(inputs), pad(problem.targets)
        self.roots = np.sqrt(problem.shares * self.count)
        self.positive: list[bool] = (inputs.min(axis=1) >= 0).tolist()
        self.levels = [len(np.unique(column)) for column in inputs]
        self.distinct = (
            np.unique(inputs, axis=1).shape[1] if max(self.levels) < self.count else self.count
        )
        self.ranges = ranges(inputs)
        self.probes, self.file = pad(probes(inputs, self.ranges)), scratch_file()
        self._parts: Array | None = None  # for each input, the sixth of its range that a row is in
        # A formula that is shorter than this matters, and is looked at more closely.
        self.bar = -math.inf
        self.work = 0.0  # done so far, in about microseconds

        y, self.unit = problem.targets, problem.unit
        size = np.abs(y) / self.unit
        self.scales = size + max(
            float(np.quantile(size, 0.25)), 1e-300 if size.all() else 1e-3 * size.max() + 1e-300
        )
        self.log_sizes = np.log(np.maximum(size, 1e-300))
        steps = np.diff(np.unique(y / self.unit))
        # Ties show that the target is rounded. Noise under that step cannot be seen.
        self.resolution = float(steps.min()) / 2 if 0 < len(steps) < 0.8 * self.count else 0.0
        self.rounding = _rounding(y) if problem.loss == "auto" else None
        if problem.loss != "auto":
            self.losses = [problem.loss]
        else:
            allowed = {0.0: True, 0.5: y.min() > 0, 1.0: y.all()}  # a root is no help near 0
            self.losses = [n for n in tuning.NOISE_COSTS if allowed[LOSSES[LOSS_CODES[n]].growth]]
        # What a row costs without a formula, as one does that has a gap in the formula's inputs.
        self.null_rate, every = 0.0, np.ones(self.count, bool)
        level = np.full(len(self.targets), float(np.sum(problem.shares * y)))
        rates = [self._misfit(level, self.losses[0], every)[1] / self.count]
        if "relative" in self.losses:
            rates.append(
                math.log(self.log_sizes.std() + 1e-12)
                + self.log_sizes.mean()
                + math.log(2) * (y.min() < 0 < y.max())
            )
        self.null_rate = min(rates)

    def present(self, tree: Tree) -> Array | slice:
        return self.problem.present(tree.used) if self.problem.gaps else slice(None)

    def misses(self, predictions: Floats, loss: str) -> Floats:
        """Each row's weighted miss, without a unit."""
        found = sizes(LOSS_CODES[loss], predictions, self.targets)[: self.count]
        measure = LOSSES[LOSS_CODES[loss]]
        return found * (self.roots ** (2 / measure.power) / measure.unit(self.unit))

    def _misfit(self, predictions: Floats, loss: str, rows: Array | slice) -> tuple[float, float]:
        """The error, and the length of the noise and the residuals."""
        measure = LOSSES[LOSS_CODES[loss]]
        misses, roots = self.misses(predictions, loss)[rows], self.roots[rows]
        count, floor = len(misses), 1e-12 if measure.growth else 1e-15
        if not count or not misses.max() < 1e150:
            return math.inf, math.inf
        nats = (self.count - count) * self.null_rate + tuning.NOISE_COSTS.get(loss, 0.0)
        nats += measure.growth * float(self.log_sizes[rows].sum()) if measure.growth else 0.0
        if measure.trimmed and (out := outlying(misses, EXACT)).any():
            far, misses, roots = misses[out], misses[~out], roots[~out]
            numbers = np.arange(self.count)[rows]
            if len(self.losses) > 1 and not (
                _stand_apart(far, misses)
                and self._scattered(numbers[out])
                and np.ptp(self.targets[numbers[~out]])  # or they would be all that there is to see
            ):
                nats = math.inf
            # Which rows they are, and then their own spread.
            nats += len(far) * (
                1 + math.log(count / len(far)) + 0.5 * math.log(far @ far / len(far))
            )
            floor = floor if measure.is_relative else max(floor, self.resolution)
        added = float(misses @ misses if measure.power == 2 else misses.sum())
        spread = (added / len(misses)) ** (1 / measure.power)
        nats += len(misses) * math.log(max(spread, floor))
        weight = 1 / self.problem.weights.mean() if measure.summed else float(roots @ roots)
        return (added / weight) ** (1 / measure.power) * measure.unit(self.unit), nats

    def unexplained(self, misfit: float) -> float:
        """The share of the target's deviation that is left in the residuals."""
        return math.exp(min(misfit / self.count - self.null_rate, 0))

    def _scattered(self, rows: Array) -> bool:
        """Rows that gather in one part of an input's range are a feature, and no mishap."""
        if self._parts is None:
            inputs = self.inputs[:, : self.count]
            edges = np.quantile(inputs, np.linspace(0, 1, _PARTS + 1)[1:-1], axis=1)
            self._parts = (inputs > edges[..., None]).sum(axis=0)
        for parts in self._parts:
            found = np.bincount(parts[rows], minlength=_PARTS)
            expected = np.bincount(parts, minlength=_PARTS) * len(rows) / self.count
            if found @ np.log((found + 1e-9) / (expected + 1e-9)) > 9 + math.log(len(self._parts)):
                return False
        return True

    def _rounding_misfit(self, predictions: Floats, loss: str, rounding: Floats) -> float:
        """If the residuals are no more than the targets' rounding, there is nothing left to fit."""
        ratios = (predictions - self.targets)[: self.count] / rounding
        if LOSSES[LOSS_CODES[loss]].trimmed or not ratios @ ratios < 1.5 * self.count:
            return math.inf
        return float(np.log(rounding / self.unit).sum()) - 0.18 * self.count  # it is uniform

    def best_loss(self, found: Assessed) -> str:
        """The noise that suits a formula's residuals as they are."""
        if found.predictions is None or found.exact or len(self.losses) == 1:
            return self.losses[0] if found.exact else found.loss
        predictions, rows = found.predictions, self.present(found.tree)
        return min(
            self.losses,
            key=lambda loss: (
                found.misfit if loss == found.loss else self._misfit(predictions, loss, rows)[1]
            ),
        )

    def _spared(self, tree: Tree, loss: str, predictions: Floats) -> Array:
        """The numbers of the rows that the loss leaves out."""
        if not LOSSES[LOSS_CODES[loss]].trimmed:
            return np.arange(0)
        rows = np.arange(self.count)[self.present(tree)]
        return np.asarray(
            rows[outlying(np.nan_to_num(self.misses(predictions, loss)[rows]), EXACT)]
        )

    def weights(
        self, tree: Tree, loss: str, predictions: Floats | None, smoothing: float
    ) -> Floats:
        """The roots of the weights with which least squares comes nearer to the least loss."""
        measure, rows = LOSSES[LOSS_CODES[loss]], self.present(tree)
        roots = np.zeros(len(self.targets))
        own = roots[: self.count]
        own[rows] = self.roots[rows]
        if predictions is not None and measure.trimmed:
            own[self._spared(tree, loss, predictions)] = 0.0
        elif predictions is not None and not measure.is_least_squares:
            residuals = np.nan_to_num(self.targets - predictions)
            least = smoothing * np.abs(residuals[: self.count][rows]).mean() + 1e-15 * self.unit
            residuals += np.where(residuals < 0, -least, least)
            size = sizes(LOSS_CODES[loss], self.targets - residuals, self.targets) / self.unit
            roots *= size ** (measure.power / 2) / np.abs(residuals / self.unit)
        return roots / measure.unit(self.unit)

    def rated(
        self, predictions: Floats, loss: str, rows: Array | slice, constants: int
    ) -> tuple[float, float, bool]:
        """The error, the length of the noise and the residuals, and whether they are exact."""
        error, misfit = self._misfit(predictions, loss, rows)
        relative = ((predictions - self.targets)[: self.count] / self.unit / self.scales)[rows]
        seen = min(len(relative), self.distinct)
        exact = constants <= max(seen // 2, min(2, seen - 1), 1) and bool(
            relative @ relative < len(relative) * EXACT_ERROR**2
        )
        if exact:
            misfit = self.count * self.null_rate - _EXACT_GAIN * len(relative)
        elif self.rounding is not None and not self.problem.gaps:
            misfit = min(misfit, self._rounding_misfit(predictions, loss, self.rounding))
        return error, misfit, exact

    def crowding(self, rows: Array | slice, constants: int, limited: bool = True) -> float:
        """With few rows to spare, a fit follows their noise more than the likelihood knows."""
        count = len(self.roots[rows])
        if limited and constants > max(2, 2 * min(count, self.distinct) // 3):
            return math.inf
        return count / max(count - constants - 0.5, 0.5)

    def assess(self, tree: Tree, loss: str, rounds: int = 12, tolerance: float = 1e-5) -> Assessed:
        """Fits the tree's constants in place, in at most so many rounds."""
        measure, count = LOSSES[LOSS_CODES[loss]], len(tree.free)
        matrices, predictions = np.zeros((3, max(count, 1), count + 1)), None
        plain = not measure.trimmed and measure.is_least_squares
        turns = 1 if plain else 3 if measure.trimmed else 5 if tolerance > 1e-8 else 25
        for turn in range(turns if count and rounds else 0):
            predictions = None if plain else tree.values(self.inputs, self.file)
            weights = self.weights(tree, loss, predictions, 0.3 ** (turn + 1) if turn < 9 else 1e-5)
            data = self.inputs, self.targets, weights, measure.growth
            taken = refit(
                tree.code,
                tree.free,
                *data,
                rounds if plain else -(-rounds // 3),
                tolerance,
                self.file,
                matrices,
            )
            self.work += taken * self.count * (3 * len(tree.ops) + count * (8 + count / 2)) / 3000
        self.work += 250 + 15 * len(tree.ops) + self.count / 15
        predictions, rows = tree.values(self.inputs, self.file), self.present(tree)
        if not np.isfinite(tree.constants).all():  # a constant that no longer matters may run off
            return Assessed(tree, loss, math.inf, math.inf, math.inf, False)
        error, misfit, exact = self.rated(predictions, loss, rows, count)
        cost = tree.cost(self.count, len(self.levels), exact) + tuning.NO_DEPENDENCE_COST * (
            not tree.used and not exact
        )
        scale = measure.unit(self.unit)
        variance = (
            max(error / scale, 1e-10) ** 2
            if error < math.inf and measure.power == 2
            else error / scale
        )
        normal = matrices[0, :count, :count]
        if not exact:
            cost += float(constant_costs(normal, variance, self.count).sum()) - count * (
                0.5 * math.log(self.count) + tuning.CONSTANT_COST
            )
        cost *= 1 if exact else self.crowding(rows, count)
        spared = self._spared(tree, loss, predictions) if len(self.losses) > 1 else ()
        wild = wildness(self, tree, misfit, spared) if misfit < math.inf else 0.0
        # Of two exact forms, one with a removable pole is the worse, even if it is shorter.
        length = misfit + cost + wild * (tuning.EXACT_WILD_FACTOR if exact else 1)
        if (
            length < self.bar
            and not exact
            and 2 <= count <= self.count // 3
            and (spikes := self._unsupported(tree, loss, predictions, variance)).any()
        ):
            level = np.where(spikes, np.median(self.targets), predictions)
            length += max(self._misfit(level, loss, rows)[1] - misfit, 0.0)
        return Assessed(
            tree,
            loss,
            float(error),
            float(misfit),
            float(length),
            exact,
            False,
            predictions,
            normal,
            variance,
        )

    def _unsupported(self, tree: Tree, loss: str, predictions: Floats, variance: float) -> Array:
        """The rows whose prediction no other row bears out, as at the tip of a spike."""
        growth, slopes = LOSSES[LOSS_CODES[loss]].growth, []
        weights = self.weights(tree, loss, predictions, 0.3) / np.abs(predictions) ** growth
        for place in tree.free.tolist():
            value = tree.code["value"][place]
            tree.code["value"][place] = value * (1 + 1e-7)
            slopes.append(tree.values(self.inputs, self.file) - predictions)
            tree.code["value"][place] = value
        scaled = np.nan_to_num(np.array(slopes) * weights, posinf=0, neginf=0)
        scaled /= np.linalg.norm(scaled, axis=1, keepdims=True) + 1e-300
        solved = np.linalg.solve(scaled @ scaled.T + 1e-12 * np.eye(len(scaled)), scaled)
        leverages = (scaled * solved).sum(axis=0)
        doubts = np.sqrt(variance * leverages / np.maximum(1 - leverages, 1e-12))
        heights = weights * np.abs(predictions - np.median(self.targets) * (growth < 1))
        return np.asarray((leverages > 0.9) & (doubts > 0.3 * heights))


def _stand_apart(far: Floats, near: Floats) -> bool:
    """Outliers are few, and no mere tail of the other rows."""
    between = np.count_nonzero(near > 0.62 * FAR * math.sqrt(near @ near / len(near)))
    few = len(far) <= tuning.MOST_OUTLIERS * (len(far) + len(near))
    return bool(few and between <= max(0.012 * len(near), 1) + len(far) / 8)
