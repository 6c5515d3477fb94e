"""Stated models, and forms with constants for each group, fitted and given a description length."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.starts import some
from mwm.core.formula.form import Equation
from mwm.core.machine.evaluator import pad
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.wildness import wildness

_MOST_PROBED = 12


def usual_group(equation: Equation) -> int:
    """The one whose constants are nearest to the middle."""
    ranks = equation.values.argsort(axis=0).argsort(axis=0)
    return int(np.abs(ranks - (len(ranks) - 1) / 2).sum(axis=1).argmin())


def usual_tree(equation: Equation) -> Tree:
    return Tree(equation.in_group(usual_group(equation)))


def assessed(evidence: Evidence, equation: Equation, loss: str) -> Assessed:
    """A stated model was not chosen among many, so it pays only for its constants."""
    problem, groups, tree = evidence.problem, len(equation.values), usual_tree(equation)
    program = equation.program([""] * (equation.inputs + len(equation.names)))
    predictions, rows = pad(program.predict(problem.inputs)), evidence.present(tree)
    error, misfit, exact = evidence.rated(predictions, loss, rows, equation.count)
    each = 0.5 * math.log(evidence.count) + tuning.CONSTANT_COST
    cost = (equation.count - len(equation.names)) * (each - 0.5 * math.log(groups))
    if equation.text:
        cost += 0.0 if exact else each * len(equation.names)
    else:
        cost += tree.cost(evidence.count, len(problem.inputs) - 1)
    cost *= 1 if exact else evidence.crowding(rows, equation.count, not equation.text)
    if not equation.text and misfit < math.inf:
        probed = range(0, groups, -(-groups // _MOST_PROBED))
        cost += np.mean([wildness(evidence, Tree(equation.in_group(g)), misfit) for g in probed])
        evidence.work += 150 * len(probed)
    evidence.work += 500 + evidence.count / 15
    length = float(misfit + cost) if misfit + cost < math.inf else math.inf
    return Assessed(tree, loss, float(error), float(misfit), length, exact, equation=equation)


def under_each_loss(
    evidence: Evidence, fitter: Fitter, start: Equation, rows: Problem
) -> dict[str, Assessed]:
    return {
        loss: assessed(evidence, fitter.settled(start, rows.under(loss))[0], loss)
        for loss in evidence.losses
    }


def noise_of(options: dict[str, Assessed], fitter: Fitter, rows: Problem) -> str:
    """Whoever states a model expects least squares, as every other program has it."""
    usual, *others = options.values()
    assert usual.equation
    if not others or usual.exact or len(rows.targets) - usual.equation.count < 3:
        return usual.loss
    base, gains = fitter.precision(usual.equation, rows.under(usual.loss)), {usual.loss: 0.0}
    for each in others:
        gain = usual.misfit - each.misfit
        if fitter.form.text:
            gain += tuning.NOISE_COSTS[each.loss]
            gain -= max(tuning.DECISIVE, tuning.MATERIAL * len(rows.targets))
            gain *= each.loss != "counting" or not np.any(rows.targets % 1)
        if gain > 0 and each.equation:
            more = fitter.precision(each.equation, rows.under(each.loss)) - base
            gains[each.loss] = gain - max(more, 0.0)
    return max(gains, key=gains.__getitem__)


def fit_stated(
    form: Equation, problem: Problem, evidence: Evidence, shared: Sequence[str] | None
) -> Assessed:
    """On all rows. Its length is that under the noise which suits it best, as a rival's is."""
    fitter, every = Fitter(form), problem.having(form.used)
    rows = some(every, fitter.slopes, FITTED_ROWS)

    def from_nothing(loss: str) -> tuple[Equation, Equation]:
        pooled = fitter.pooled(rows.under(loss))
        if not rows.groups.are_named:
            return pooled, pooled
        apart = fitter.apart(pooled, rows.under(loss), search=True)[0]
        if shared is None:
            return pooled, apart
        return pooled, fitter.varied(apart, rows.under(loss), ~np.isin(form.names, shared))[0]

    pooled, start = from_nothing(evidence.losses[0])
    options, sizes = under_each_loss(evidence, fitter, start, rows), np.abs(rows.targets)
    if "relative" in evidence.losses[1:] and sizes.max() > 30 * sizes.min():
        # Least squares has hardly looked at the small values.
        others = under_each_loss(evidence, fitter, from_nothing("relative")[1], rows)
        options = {
            loss: others[loss] if others[loss].length < each.length - 0.01 else each
            for loss, each in options.items()
        }
    loss = noise_of(options, fitter, rows)
    equation = options[loss].equation or start
    if rows.groups.are_named and shared is None:
        equation = fitter.sharing(pooled, equation, rows.under(loss))
        options = under_each_loss(evidence, fitter, equation, rows)
    equation = fitter.settled(equation, every.under(loss), 200, 1e-14)[0]
    found = assessed(evidence, equation, loss)
    return replace(found, length=min(each.length for each in (found, *options.values())))
