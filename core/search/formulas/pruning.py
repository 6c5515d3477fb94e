"""Shorten a formula's description, by changes that the rows hardly notice.

Pruning repeats these steps for as long as one of them helps:

1. *Snap* the constants that the rows cannot tell from a simpler value, such as 0, 1 or a whole
   exponent. That fixes them at the simpler value.
2. Rewrite the formula in another form, such as factored, and snap that.
3. If the pruning is thorough, take away each part of the formula in turn.

The `evidence` refits and assesses every change, and a change is kept only if the description gets
shorter. The evidence also counts the *work* that this takes. A formula is *exact* if it matches
every row but for rounding. A tree's *shape* is all of it but the values of its constants.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.formula.algebra import NO_VALUE_ERRORS
from mwm.core.formula.expression import Node
from mwm.core.machine.operators import CONSTANT
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.snapping import Snap, snap_constants
from mwm.core.search.formulas.tree import Shape, Tree

# Pruning one formula may take this much work, in about microseconds.
_QUICK_WORK = 15_000
_THOROUGH_WORK = 45_000
_REWRITING_WORK_A_NODE = 130
# A formula with more operations is rewritten only if it is exact, or in a thorough pruning.
_LARGEST_QUICKLY_REWRITTEN = 16
# Another form or a smaller formula must save this many nats to take a formula's place.
_LEAST_SAVING = 0.01
# Costs that differ by less are equal but for rounding.
_COST_ROUNDING = 1e-6
_MOST_FAILED_SNAPS = 3
_ROUNDS_WITHOUT_A_PART = 8
# `cruder_versions` imagines noise that is this many times as large.
_NOISE_FACTORS = (6, 60, 1000)
# An exact formula's constants are rounded to seven digits, where that moves them by under one of
# these shares. The boldest is tried first.
_ROUNDING_TOLERANCES = (1e-8, 1e-11, 1e-14)
# A typical value is multiplied by this, because the simplifier would take exactly ±1 as fixed.
_NUDGE = 1 + 1e-9


def _with_constants(tree: Tree, constants: Floats, evidence: Evidence) -> Tree:
    """Return a tree with other constants, simplified, so that those at 0 or ±1 disappear."""
    return Tree.simplified(tree.formula(constants), evidence.never_negative)


def _refitted_after_snaps(
    formula: Assessed, constants: Floats, evidence: Evidence
) -> Assessed | None:
    """Assess a formula with snapped constants. Give None if none has gone, or it has no value."""
    with suppress(*NO_VALUE_ERRORS):
        tree = _with_constants(formula.tree, constants, evidence)
        if len(tree.free) < len(formula.tree.free):
            return evidence.assess(tree, formula.loss)
    return None


def _snapped(formula: Assessed, evidence: Evidence) -> Assessed:
    """Take all promising snaps at once. If that fails, take half as many, and then one by one."""
    barred: set[Snap] = set()  # the snaps that have failed by themselves
    most = len(formula.tree.free)
    failures = 0
    while failures < _MOST_FAILED_SNAPS:
        constants, snaps = snap_constants(formula, evidence.count, most, barred)
        if not snaps:
            break
        trial = _refitted_after_snaps(formula, constants, evidence)
        if trial and trial.length < formula.length:
            formula = trial
            barred.clear()
            continue
        failures += 1
        if len(snaps) == 1:
            barred.update(snaps)
        most = max(len(snaps) // 2, 1) if failures == 1 else 1
    return formula


def cruder_versions(formula: Assessed, evidence: Evidence) -> Iterator[Assessed]:
    """Yield the formula as it would be snapped on noisier rows. Small terms may hide a law."""
    for factor in _NOISE_FACTORS:
        variance = formula.variance * factor**2
        if variance > 1:  # Such noise would be larger than the targets.
            return
        noisier = replace(formula, variance=variance)
        constants, snaps = snap_constants(noisier, evidence.count, most=len(formula.tree.free))
        if snaps and (cruder := _refitted_after_snaps(formula, constants, evidence)):
            yield cruder


def _rounded(value: float, tolerance: float) -> float:
    short = float(f"{value:.6e}")
    return short if math.isclose(value, short, rel_tol=tolerance) else value


def _with_round_numbers(formula: Assessed, evidence: Evidence) -> Assessed:
    """Round the constants of an exact formula as far as leaves it exact. Return others as given."""
    if not formula.exact:
        return formula
    values = formula.tree.constants.tolist()
    for tolerance in _ROUNDING_TOLERANCES:
        constants = np.array([_rounded(value, tolerance) for value in values])
        with suppress(*NO_VALUE_ERRORS):
            tree = _with_constants(formula.tree, constants, evidence)
            trial = evidence.assess(tree, formula.loss, rounds=0)
            if trial.exact and trial.length < formula.length:
                return trial
    return formula


def _other_forms(tree: Tree, evidence: Evidence) -> list[Tree]:
    """Return the other ways to write a tree, cheapest first."""
    forms: dict[Shape, Tree] = {}
    for form in tree.equivalents(evidence.never_negative):
        forms.setdefault(form.shape, form)
    forms.pop(tree.shape, None)
    evidence.work += _REWRITING_WORK_A_NODE * len(tree.nodes)
    return sorted(forms.values(), key=evidence.cost)


def _forms_to_try(formula: Assessed, evidence: Evidence, thorough: bool) -> list[Tree]:
    """A quick pruning tries only the cheapest form, and only if that is cheaper as it stands."""
    if thorough:
        return _other_forms(formula.tree, evidence)
    if formula.size > _LARGEST_QUICKLY_REWRITTEN and not formula.exact:
        return []
    forms = _other_forms(formula.tree, evidence)
    if forms and evidence.cost(forms[0]) < evidence.cost(formula.tree) - _COST_ROUNDING:
        return forms[:1]
    return []


def _formulas_without_a_part(tree: Tree, evidence: Evidence) -> Iterator[Node]:
    """Yield the formula with each part replaced by its typical value, and by each operand."""
    for part in tree.nodes:
        if part.op == CONSTANT:
            continue
        typical = float(np.median(evidence.values(tree, part)))
        yield tree.formula_with_number(part, typical * _NUDGE)
        for place in {operand.place for operand in part.operands}:
            operand = tree.nodes[place]
            if operand.op != CONSTANT:
                yield tree.formula_with_operand(part, operand)


def _without_a_part(formula: Assessed, evidence: Evidence) -> Assessed:
    """Return the best formula that lacks one part of this one, or this one if none is better."""
    trees: dict[Shape, Tree] = {}
    for smaller in _formulas_without_a_part(formula.tree, evidence):
        with suppress(*NO_VALUE_ERRORS):
            tree = Tree.simplified(smaller, evidence.never_negative)
            trees[tree.shape] = tree
    best = formula
    length_to_beat = formula.length
    for tree in trees.values():
        trial = evidence.assess(tree, formula.loss, _ROUNDS_WITHOUT_A_PART)
        if trial.length + _LEAST_SAVING < length_to_beat:
            best = trial
            length_to_beat = trial.length + _LEAST_SAVING
    return best


def pruned(formula: Assessed, evidence: Evidence, thorough: bool = False) -> Assessed:
    """Return a formula with a shorter description, or the very same object if none is found.

    A `thorough` pruning also tries forms that are longer at first, and every smaller formula.
    """
    work_limit = evidence.work + (_THOROUGH_WORK if thorough else _QUICK_WORK)
    while evidence.work < work_limit:
        snapped = _snapped(formula, evidence)
        formula = snapped
        for form in _forms_to_try(snapped, evidence, thorough):
            trial = _snapped(evidence.assess(form, formula.loss), evidence)
            trial = _with_round_numbers(trial, evidence)
            if trial.length < formula.length - _LEAST_SAVING:
                formula = trial
            if evidence.work > work_limit:
                break
        if thorough and formula is snapped and not formula.exact:
            formula = _without_a_part(formula, evidence)
        if formula is snapped:
            break
    return _with_round_numbers(formula, evidence)
