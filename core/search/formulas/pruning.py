"""Shorten a formula's description.

Constants that the rows cannot tell from 0, from ±1, from a whole exponent or from each other are
fixed there, and the rest is written in its cheapest form.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.fitting.likelihood import parameter_cost
from mwm.core.formula.algebra import Sum, normal_form
from mwm.core.formula.expression import Node
from mwm.core.formula.rewrites import rewritten
from mwm.core.formula.writing import written
from mwm.core.machine.operators import CONSTANT, COPY, MUL
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.evidence import Assessed, Evidence, digit_costs
from mwm.core.search.formulas.tree import Tree

# What the algebra raises for a formula that overflows or has no value.
NO_VALUE = (ArithmeticError, ValueError)
# A constant to set, its new value or else the constant that it is to equal in size, and the saving.
_Move = tuple[int, float, int, float]


def simplified(formula: Node, evidence: Evidence) -> Tree:
    return Tree(written(normal_form(formula, evidence.positive)))


def _moves(tree: Tree, constants: Floats, savings: list[float]) -> list[_Move]:
    moves: list[_Move] = []
    values, places = constants.tolist(), tree.free.tolist()
    exponents = [tree.is_exponent(place) for place in places]
    for i, (place, value) in enumerate(zip(places, values, strict=True)):
        saving = savings[i]
        if exponents[i]:
            moves += [(i, float(round(value)), -1, saving + (2.5 if abs(value) < 1.5 else 0))]
            moves += [(i, math.floor(value) + 0.5, -1, saving - 0.5)]
        else:
            moves += [(i, 0.0, -1, saving + 3)] if tree.is_addend(place) else []
            moves += [(i, math.copysign(1, value), -1, saving)] if 0.7 < abs(value) < 1.4 else []
        for j in range(i):
            if tree.may_share(place, places[j]) and math.isclose(
                abs(value), abs(values[j]), rel_tol=0.2
            ):
                moves.append((i, math.copysign(1, value * values[j]), j, saving - 1))
    return moves


def _snapped(
    found: Assessed, rows: int, barred: set[_Move], most: int
) -> tuple[Floats, list[_Move]]:
    """Takes the moves that pay, one after another, on a Gaussian view of the constants."""
    tree, constants = found.tree, found.tree.constants
    if found.normal is None or not len(constants) or not np.isfinite(found.normal).all():
        return constants, []
    norms = np.sqrt(found.normal.diagonal()) + 1e-150
    inverse = np.linalg.inv(found.normal / np.outer(norms, norms) + 1e-13 * np.eye(len(norms)))
    # Everything is in units of each constant's own size.
    covariance, units = inverse / np.outer(norms, norms) * found.variance, np.abs(constants)
    costs = (parameter_cost(rows) + digit_costs(found.normal, found.variance, rows)).tolist()
    moves = [each for each in _moves(tree, constants, costs) if each not in barred]
    if not moves:
        return constants, []
    contrasts, goals = np.zeros((len(moves), len(units))), np.zeros(len(moves))
    for k, (i, value, other, _) in enumerate(moves):
        contrasts[k, i] = 1.0
        if other < 0:
            goals[k] = value / units[i]
        else:
            contrasts[k, other] = -value * units[other] / units[i]
    # An exponent comes first: until it is settled, its coefficient is all but unknown.
    savings = np.array([each[3] for each in moves])
    priority = np.array([100.0 * tree.is_exponent(tree.free[each[0]]) for each in moves])
    scaled, taken, open_ = np.sign(constants), list[_Move](), np.ones(len(moves), bool)
    while open_.any() and len(taken) < most:
        spreads = contrasts @ covariance
        variances, gaps = (spreads * contrasts).sum(axis=1), contrasts @ scaled - goals
        gains = np.where(open_ & (variances > 0), savings - gaps**2 / variances / 2, -np.inf)
        k = int(
            np.argmax(np.where(gains > 0, priority - gaps**2 / variances / 2 + savings, -np.inf))
        )
        if not gains[k] > 0:
            break
        scaled = scaled - spreads[k] * gaps[k] / variances[k]
        covariance = covariance - np.outer(spreads[k], spreads[k]) / variances[k]
        taken.append(moves[k])
        open_ &= [each[0] != moves[k][0] for each in moves]
    result = scaled * units
    if any(priority[moves.index(each)] for each in taken):  # c·x^p is a straight valley in log c
        factors = [
            tree.parent(place) >= 0 and tree.ops[tree.parent(place)] == MUL for place in tree.free
        ]
        result = np.where(
            factors, constants * np.exp(np.clip(result / constants - 1, -200, 200)), result
        )
    for i, value, other, _ in sorted(taken, key=lambda each: (each[2] >= 0, each[0])):
        result[i] = value if other < 0 else value * result[other]
    return result, taken


def _snap(found: Assessed, evidence: Evidence) -> Assessed:
    """All moves at once, and if that fails, fewer."""
    barred: set[_Move] = set()
    most, failures = len(found.tree.free), 0
    while failures < 3:
        constants, taken = _snapped(found, evidence.count, barred, most)
        if not taken:
            break
        with suppress(*NO_VALUE):
            tree = simplified(found.tree.formula(constants), evidence)
            if len(tree.free) < len(found.tree.free):
                trial = evidence.assess(tree, found.loss)
                if trial.length < found.length:
                    found, barred = trial, set()
                    continue
        failures += 1
        barred.update(taken if len(taken) == 1 else ())
        most = max(len(taken) // 2, 1) if failures == 1 else 1
    return found


def cruder(found: Assessed, evidence: Evidence) -> Iterator[Assessed]:
    """The formula as it would be pruned on noisier rows. A law often hides under small extras."""
    for factor in tuning.CRUDER:
        if found.variance * factor**2 > 1:
            return
        noisier = replace(found, variance=found.variance * factor**2)
        constants, taken = _snapped(noisier, evidence.count, set(), len(found.tree.free))
        with suppress(*NO_VALUE):
            tree = simplified(found.tree.formula(constants), evidence) if taken else found.tree
            if len(tree.free) < len(found.tree.free):
                yield evidence.assess(tree, found.loss)


def _forms(found: Assessed, evidence: Evidence) -> list[Tree]:
    """Its other forms, cheapest first."""
    trees: dict[tuple[float, ...], Tree] = {}
    with suppress(*NO_VALUE):
        own = normal_form(found.tree.formula(), evidence.positive)
        forms: dict[Sum, None] = dict.fromkeys([own, *rewritten(own)])
        for form in forms:
            with suppress(*NO_VALUE):
                tree = Tree(written(form))
                trees.setdefault(tree.shape, tree)
    evidence.work += 130 * len(found.tree.ops)
    trees.pop(found.tree.shape, None)
    return sorted(trees.values(), key=lambda tree: tree.cost(evidence.count, len(evidence.levels)))


def _rounded(found: Assessed, evidence: Evidence) -> Assessed:
    """An exact formula with its numbers as short as leaves it exact."""
    for tolerance in (1e-8, 1e-11, 1e-14):
        constants = found.tree.constants
        for i, value in enumerate(constants.tolist()):
            if math.isclose(value, short := float(f"{value:.6e}"), rel_tol=tolerance):
                constants[i] = short
        with suppress(*NO_VALUE):
            trial = evidence.assess(
                simplified(found.tree.formula(constants), evidence), found.loss, 0
            )
            if trial.exact and trial.length < found.length:
                return trial
    return found


def _without_a_part(found: Assessed, evidence: Evidence) -> Iterator[Tree]:
    """With a function or an operand taken away, or an input as a number."""
    tree = found.tree
    for place, (op, a, b, *_) in enumerate(tree.rows):
        if op == CONSTANT:
            continue
        typical = float(np.median(tree.values(evidence.inputs, evidence.file, place))) * (1 + 1e-9)
        others = [int(each) for each in {a, b} if op != COPY and tree.ops[int(each)] != CONSTANT]
        for other in (typical, *others):
            with suppress(*NO_VALUE):
                yield simplified(tree.formula(changes={place: other}), evidence)


def pruned(found: Assessed, evidence: Evidence, thorough: bool = False) -> Assessed:
    """A `thorough` pruning also tries forms that are longer at first, and every smaller formula."""
    sizes = evidence.count, len(evidence.levels)
    limit = evidence.work + tuning.PRUNING_WORK * (3 if thorough else 1)
    while evidence.work < limit:
        start = found = _snap(found, evidence)
        worthwhile = thorough or found.exact or found.size <= tuning.MOST_REWRITTEN
        forms = _forms(found, evidence) if worthwhile else []
        if not thorough:
            forms = [
                each for each in forms[:1] if each.cost(*sizes) < found.tree.cost(*sizes) - 1e-6
            ]
        for tree in forms:
            trial = _snap(evidence.assess(tree, found.loss), evidence)
            trial = _rounded(trial, evidence) if trial.exact else trial
            found = trial if trial.length < found.length - 0.01 else found
            if evidence.work > limit:
                break
        if thorough and found is start and not found.exact:
            smaller = {tree.shape: tree for tree in _without_a_part(found, evidence)}.values()
            trials = [evidence.assess(tree, found.loss, 8) for tree in smaller]
            found = min([found, *trials], key=lambda each: each.length + 0.01 * (each is not start))
        if found is start:
            break
    return _rounded(found, evidence) if found.exact else found
