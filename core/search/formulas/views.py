"""A view: a transform of the target, over a factor, that chains fit with a sum of terms.

Its weights make least squares in the view agree, to first order, with the loss on the target.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array, Floats, aligned, padded
from mwm.core.formula.algebra import (
    Call,
    Factors,
    Input,
    Sum,
    call,
    normal_form,
    raised,
    split,
)
from mwm.core.formula.expression import Node, apply, constant, decode, variable
from mwm.core.machine.evaluator import pad
from mwm.core.machine.operators import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    COS,
    DIV,
    EXP,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
)
from mwm.core.noise.losses import loss_named
from mwm.core.search.formulas.evidence import Evidence
from mwm.core.search.formulas.kernels import layout
from mwm.core.search.formulas.kernels.annealing import term_values
from mwm.core.search.formulas.models import fill_model, formula_of_term
from mwm.core.search.formulas.tree import Tree


class Transform(NamedTuple):
    forward: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    back: Callable[[Node], Node]
    of_form: Callable[[Sum], Sum]
    needs: tuple[int, ...] = ()
    signless: bool = False  # it loses the sign, which the target must then keep throughout


def _power(exponent: float, *needs: int) -> Transform:
    signless = exponent % 2 != 1

    def forward(v: Floats) -> Floats:
        return np.asarray((np.abs(v) if signless else v) ** exponent)

    def back(inside: Node) -> Node:
        return Node(POW, (inside, constant(1 / exponent)))

    def slope(v: Floats) -> Floats:
        return np.asarray(exponent * forward(v) / v) if exponent != 1 else np.ones(len(v))

    return Transform(forward, slope, back, lambda form: raised(form, exponent), needs, signless)


def _inverse_of(
    op: int, inverse: int, forward: Callable[[Floats], Floats], slope: Callable[[Floats], Floats]
) -> Transform:
    def of_form(form: Sum) -> Sum:
        match split(form):
            case _, ((Call(_, outer, (inside,)), 1),) if outer == inverse:
                return inside
        return call(op, form)

    return Transform(forward, slope, lambda inside: Node(inverse, (inside,)), of_form, (inverse,))


TRANSFORMS = {
    "identity": _power(1),
    "reciprocal": _power(-1, DIV),
    "square": _power(2, SQRT),
    "reciprocal square": _power(-2, SQRT, DIV),
    "root": _power(0.5, SQUARE),
    "sine": _inverse_of(SIN, ASIN, np.sin, np.cos),
    "cosine": _inverse_of(COS, ACOS, np.cos, lambda v: -np.sin(v)),
    "log": Transform(
        lambda v: np.log(np.abs(v)),
        np.reciprocal,
        lambda inside: Node(EXP, (inside,)),
        lambda form: form,
        (MUL, DIV),
    ),
}


class Plan(Struct, frozen=True):
    """All that a view is made from, so that a checkpoint can keep it."""

    transform: str
    variety: str  # guarded, factor, or neither
    palette: str
    loss: str
    rows: int
    seed: int
    columns: tuple[int, ...]
    factor: bytes  # a genome, or empty
    reference: bytes  # the best formula at the time
    donor: bytes
    seeded: float
    cap: int
    until: int  # its last generation


class View:
    """Raises ValueError if too few rows are of use."""

    def __init__(self, plan: Plan, evidence: Evidence) -> None:
        self.plan, self.evidence, self.transform = plan, evidence, TRANSFORMS[plan.transform]
        self.logs, count = plan.transform == "log", evidence.count
        self.factor = decode(plan.factor) if plan.factor else constant(1)
        reference = Tree(decode(plan.reference))
        predictions = reference.values(evidence.inputs, evidence.file)
        weights = evidence.weights(reference, plan.loss, predictions)[:count]
        if evidence.problem.gaps:
            weights = np.where(
                evidence.problem.present(reference.used), weights, np.median(weights[weights > 0])
            )
            weights *= evidence.problem.present(plan.columns)
        order = np.random.default_rng(plan.seed).permutation(np.flatnonzero(weights))
        self.rows = order[: plan.rows]
        self._aim(weights[self.rows], predictions[self.rows])
        self.inputs = pad(evidence.inputs[:, self.rows])
        self._fill()

    def _aim(self, weights: Floats, predictions: Floats) -> None:
        evidence, plan = self.evidence, self.plan
        y = around = evidence.targets[self.rows]
        noise_kind = loss_named(plan.loss).noise
        if not noise_kind.is_additive:
            crossing = y.min() <= 0 <= y.max()
            weights = weights / noise_kind.spread(
                np.abs(y) + (0.1 * np.median(np.abs(y)) if crossing else 0.0)
            )
        elif plan.transform != "identity" and plan.seed % 2:
            # Where noise swamps the target, the transform is taken about the best formula instead.
            noise = 8 * np.median(np.abs(y - predictions))
            around = np.where(
                (np.abs(y) < noise) & (np.abs(predictions) > 1e-4 * noise), predictions, y
            )
        factors = Tree(self.factor).values(pad(evidence.inputs[:, self.rows]), evidence.file)[
            : len(y)
        ]
        ratios = around / factors
        self.unit = (
            float(np.median(np.abs(ratios))) if plan.transform not in ("sine", "cosine") else 1.0
        )
        self.unit = self.unit if 0 < self.unit < math.inf else evidence.unit
        self.unit *= -1 if self.transform.signless and np.median(ratios) < 0 else 1
        ratios, factors = ratios / self.unit, factors * self.unit
        slopes = self.transform.slope(ratios) / factors
        targets = self.transform.forward(ratios) + slopes * (y - around)
        own = weights / np.abs(slopes)
        usable = np.isfinite(targets) & np.isfinite(own) & (own > 0)
        usable &= ratios > 0 if self.transform.signless else True
        if np.count_nonzero(usable) < max(0.7 * len(y), 2):
            raise ValueError("too few rows")
        # A loss of 1 is that of predicting 0.
        scale = np.abs(y * weights)[usable].max() + 1e-300
        scale *= math.sqrt(float(np.sum((y * weights / scale)[usable] ** 2))) or 1.0
        self.rows, self.targets = self.rows[usable], targets[usable]
        self.weights, self.plain_weights = own[usable] / scale, weights[usable] / scale

    def _fill(self) -> None:
        count, columns = len(self.rows), list(self.plan.columns)
        self.file = file = aligned((layout.INPUTS + 2 * len(columns), padded(count)))
        inputs = file[layout.INPUTS : layout.INPUTS + len(columns)] = self.inputs[columns]
        file[layout.INPUTS + len(columns) :] = 1 / inputs
        file[layout.WEIGHT, :count] = self.weights
        self.ranges = self.evidence.ranges[columns]
        # A power law in all inputs costs a view of logarithms nothing.
        logs = np.log(np.abs(inputs[:, :count]))
        varied = np.isfinite(logs).all(axis=1) & (np.ptp(logs, axis=1) > 1e-6) & self.logs
        some = np.flatnonzero(varied)[: min(layout.MAX_FIXED - 1, count // 3)]
        self.powered = [columns[i] for i in some]
        self.centres = logs[some].mean(axis=1)
        fixed = np.vstack([np.ones(count), logs[some] - self.centres[:, None]]) * self.weights
        basis, strengths, axes = np.linalg.svd(fixed.T, full_matrices=False)
        kept = strengths > 1e-9 * strengths[0]
        self.fixed, basis = int(kept.sum()), basis[:, kept]
        self.solver = axes[kept].T / strengths[kept] @ basis.T
        target = self.targets * self.weights
        for _ in range(2):
            target = target - basis @ (basis.T @ target)
        file[layout.BASIS : layout.BASIS + self.fixed, :count] = basis.T
        file[layout.TARGET, :count] = target
        if not np.isfinite(target).all():
            raise ValueError("the target overflows")

    def loss_of(self, tree: Tree) -> float:
        """Of any formula, on the scale of the chains' losses."""
        values = tree.values(self.inputs, self.evidence.file)[: len(self.rows)]
        misses = (values - self.evidence.targets[self.rows]) * self.plain_weights
        return float(np.nan_to_num(misses @ misses, nan=math.inf))

    def fill_donor(self, donor: Array) -> None:
        """With the terms that the donor formula has in this view."""
        positive = self.evidence.positive
        terms: list[tuple[Factors, bool]] = []
        try:
            form = normal_form(Node(DIV, (decode(self.plan.donor), self.factor)), positive)
            if not self.logs:
                terms = [(factors, False) for factors, _ in self.transform.of_form(form).terms]
            for base, _ in split(form)[1] if self.logs else ():
                if isinstance(base, Call) and base.op == EXP:
                    terms += [(factors, False) for factors, _ in base.arguments[0].terms]
                elif not isinstance(base, Input):
                    terms.append((((base, 1.0),), True))
        except (ArithmeticError, ValueError):
            terms = []
        fill_model(donor, terms, self.plan.columns)

    def formula(self, models: Array, rules: Array) -> Node:
        """What `models[0]` says of the target."""
        model, count = models[0], len(self.rows)
        terms, values = (
            model["terms"][: model["count"]],
            np.empty((model["count"], self.file.shape[1])),
        )
        term_values(models, self.file, self.ranges, rules, values)
        coefficients = terms["coefficient"]
        rest = self.targets - coefficients @ (values[:, :count] - terms["offset"][:, None])
        intercept, *powers = (self.solver @ (rest * self.weights)).tolist()
        inside = constant(0 if self.logs else intercept - coefficients @ terms["offset"])
        factors = [
            (variable(column), power) for column, power in zip(self.powered, powers, strict=True)
        ]
        for term, coefficient in zip(terms, coefficients.tolist(), strict=True):
            node = formula_of_term(term, self.plan.columns, float(rules["gamma"][0]))
            if term["logged"]:
                factors.append((node, coefficient))
            else:
                inside = Node(ADD, (inside, Node(MUL, (constant(coefficient), node))))
        if not self.logs:
            return Node(
                MUL, (apply(MUL, constant(self.unit), self.factor), self.transform.back(inside))
            )
        return self._product(
            factors,
            inside,
            float(np.mean(coefficients[terms["logged"] == 0] @ values[terms["logged"] == 0])),
        )

    def _product(self, factors: list[tuple[Node, float]], exponent: Node, middle: float) -> Node:
        """A factor that changes its sign can have only a whole power, or none at all."""
        result = Node(EXP, (Node(ADD, (exponent, constant(-middle))),))
        for node, power in factors:
            values = Tree(node).values(self.evidence.inputs, self.evidence.file)
            if abs(power - round(power)) < 1e-9 or (
                values.min() < 0 < values.max() and abs(power - round(power)) < 0.3
            ):
                power = round(power)
            elif values.min() < 0:
                node = Node(ABS, (node,)) if values.max() > 0 else Node(MUL, (constant(-1), node))
            typical = float(np.median(np.abs(values))) or 1.0
            result = Node(
                MUL, (result, Node(POW, (Node(DIV, (node, constant(typical))), constant(power))))
            )
        ratios = (
            self.evidence.targets[self.rows]
            / Tree(result).values(self.inputs, self.evidence.file)[: len(self.rows)]
        )
        order = np.argsort(ratios)
        middle_row = order[
            np.searchsorted(np.cumsum(self.weights[order] ** 2), self.weights @ self.weights / 2)
        ]
        return Node(MUL, (constant(ratios[middle_row]), result))
