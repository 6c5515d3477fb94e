"""Search for one form that suits all groups.

An *explorer* is a set of runs with a judge, and knows nothing of groups. Each gets a *part* of the
problem, in which the groups do not show. The `GroupJudge` takes the formulas that the explorers
find, and fits each to every group.

A judge keeps its best formulas in a *pool*. Its `evidence` assesses formulas on all rows, and
`working` does so on a sample if the table is large. A formula's *misfit* is the part of its
description length that the residuals take. Judging is rationed in counted *work*, whose unit is
about a microsecond.
"""

import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.fitting.fit import fit
from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.groups import fit_apart
from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.formula.algebra import NO_VALUE_ERRORS
from mwm.core.formula.expression import Node, apply, constant, free_number
from mwm.core.formula.form import Form
from mwm.core.formula.writing import with_free_offsets, with_saturations
from mwm.core.machine.operators import ADD, CONSTANT, DIV, MUL, SUB
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.formulas.judge import REFIT_ROUNDS, REFIT_TOLERANCE, Judge

# This many of the largest groups are searched alone, if they have enough rows.
_LONE_GROUPS = 2
_FEWEST_ROWS_ALONE = 6
# The other two parts are all rows levelled, and all rows as they are.
MOST_PARTS = 2 + _LONE_GROUPS
# Groups are levelled by a factor only if less than this share of the targets has the other sign.
_MOST_OF_OTHER_SIGN = 0.1
# Unused work is saved up for at most this many generations.
_MOST_SAVED_ALLOWANCES = 3
# A form is expected to pay at least this many nats for each group's values.
_LEAST_COST_A_GROUP = 0.5


class Part(NamedTuple):
    problem: Problem
    group: int | None = None  # if the part is one group alone


def _without_groups(problem: Problem) -> Problem:
    """Blank the inputs that carry the groups. They stay, so that no column changes its number."""
    inputs = problem.inputs.copy()
    inputs[list(problem.groups.inputs)] = 0.0
    codings = {name: coding for name, coding in problem.codings.items() if coding.kind != "group"}
    return replace(problem, inputs=inputs, codings=codings)


def _levelled_targets(rows: Problem) -> Floats:
    """Bring all groups to one mean: by a factor if the targets keep one sign, else by a shift."""
    targets = rows.targets
    groups = rows.groups
    group_means = np.bincount(groups.of_row, targets, groups.count) / np.maximum(groups.sizes, 1)
    means = group_means[groups.of_row]
    mean = targets.mean()
    if (means * mean > 0).all() and (targets * mean < 0).mean() < _MOST_OF_OTHER_SIGN:
        return np.asarray(targets * mean / means)
    centred = targets - means
    return np.asarray(centred + 2 * np.ptp(centred) * np.sign(mean))  # well clear of 0


def _levelled(rows: Problem) -> Problem:
    """Level the groups. An input that only tells them apart then has nothing left to explain."""
    _, first_rows, places = np.unique(rows.groups.of_row, return_index=True, return_inverse=True)
    at_first_row_of_group = rows.inputs[:, first_rows[places]]
    is_fixed_in_groups = (rows.inputs == at_first_row_of_group).all(axis=1)
    inputs = np.where(is_fixed_in_groups[:, None], 0.0, rows.inputs)
    return replace(rows, inputs=inputs, targets=_levelled_targets(rows))


def parts_of(problem: Problem) -> list[Part]:
    """Give the problems that the explorers search.

    All rows together show a form if the groups hardly differ, or once they are levelled. One group
    alone shows it however they differ.
    """
    if not problem.groups.are_named:
        return [Part(problem)]
    rows = problem.sample(FITTED_ROWS)
    sizes = problem.groups.sizes
    largest = np.argsort(-sizes, kind="stable")[:_LONE_GROUPS].tolist()
    alone = [Part(problem.in_group(g), g) for g in largest if sizes[g] >= _FEWEST_ROWS_ALONE]
    parts = [Part(_levelled(rows)), *alone, Part(rows)]
    return [Part(_without_groups(part.problem), part.group) for part in parts]


def _divided(node: Node, factor: Node) -> Node:
    """Divide a sum by `factor`, one of its own coefficients. So 2·x + 6 becomes x + 3."""
    if node is factor:
        return constant(1)
    if node.op == CONSTANT:
        return free_number(node.value / factor.value)
    if node.op in (ADD, SUB):
        return Node(node.op, tuple(_divided(term, factor) for term in node.operands))
    if node.op in (MUL, DIV):
        left, right = node.operands
        return apply(node.op, _divided(left, factor), right)
    return Node(MUL, (free_number(1 / factor.value), node))


def _variants(formula: Node) -> Iterator[Node]:
    """Yield the formula, and versions with an offset or a factor for groups to differ in.

    So exp(k·x) also gives exp(k·x) + c and c·exp(k·x), and a·x + b also gives a·(x + c).
    """
    yield formula
    if formula.op == CONSTANT:
        return
    first_term = formula
    later_terms = []
    while first_term.op in (ADD, SUB):
        first_term, term = first_term.operands
        later_terms.append(term)
    if all(term.op != CONSTANT for term in (first_term, *later_terms)):
        yield Node(ADD, (formula, free_number(0)))
    first_factor = first_term
    while first_factor.op in (MUL, DIV):
        first_factor = first_factor.operands[0]
    if not first_factor.is_free or first_factor.value == 0:  # There is none to take out.
        yield Node(MUL, (free_number(1), formula))
    elif later_terms:
        yield Node(MUL, (free_number(first_factor.value), _divided(formula, first_factor)))


def _compiling_work(form: Form) -> int:
    """Estimate the work of compiling a form's derivatives by its parameters."""
    parameters = len(form.names)
    return 100 * parameters * (10 + parameters)


class GroupJudge(Judge):
    """This judge's pool holds forms that are fitted to every group."""

    def __init__(self, problem: Problem, allowed: set[int], most_operations: int) -> None:
        super().__init__(problem, allowed, most_operations)
        self.tried: set[int] = set()  # a checksum of each shape of formula that it has seen
        self.credit = 0.0  # the work that it may still do

    def begin(self) -> None:
        """Start the pool with a constant."""
        self._take(free_number(self.evidence.problem.targets.mean()))

    def refitted(
        self,
        formula: Assessed,
        loss: str,
        rounds: int = REFIT_ROUNDS,
        tolerance: float = REFIT_TOLERANCE,
    ) -> Assessed:
        """Return a form with its values refined on all rows, under this loss."""
        assert formula.form
        fitter = Fitter(formula.form)
        rows = self.evidence.problem.without_gaps_in(formula.form.used).under(loss)
        refined = fitter.refine(formula.form, rows, rounds, tolerance)
        self.evidence.work += fitter.work
        return self.evidence.assess_form(refined.form, loss)

    def _at_its_closest(self, form: Form) -> Assessed:
        """Fit every parameter to each group, which gives the form's least possible misfit."""
        working = self.working
        fitter = Fitter(form)
        rows = working.problem.without_gaps_in(form.used)
        # The usual loss is tried first. Its fit converges most surely, and the best formula may
        # have another loss only because that formula fits badly.
        usual_loss = working.losses[0]
        apart = fit_apart(fitter, form, rows.under(usual_loss)).form
        trials = [working.assess_form(apart, usual_loss)]
        if self.best.loss != usual_loss:
            refined = fitter.refine(apart, rows.under(self.best.loss))
            trials.append(working.assess_form(refined.form, self.best.loss))
        self.evidence.work += fitter.work
        return min(trials, key=lambda trial: trial.misfit)

    def _is_hopeful(self, closest: Assessed) -> bool:
        """Tell whether a form could reach the front. Sharing saves parameters, but no misfit."""
        count = self.evidence.count
        misfit = closest.misfit * count / self.working.count
        least_cost = self.evidence.cost_in_groups(closest.tree)
        least_cost += _LEAST_COST_A_GROUP * self.evidence.problem.groups.count
        # This is 0 unless the misfit comes from a sample.
        doubt_of_sample = 2 * (count / self.working.count**0.5 - count**0.5)
        if misfit + least_cost < self.best.length + RIVALRY + doubt_of_sample:
            return True
        no_larger = [rival.misfit for rival in self.pool if rival.size <= closest.size]
        return closest.size < self.best.size and misfit < min(no_larger, default=math.inf)

    def _take(self, formula: Node) -> None:
        """Fit a formula to every group and offer it to the pool, unless it is hopeless."""
        working = self.working
        form = Form.of_formula(with_free_offsets(formula), working.problem.variables)
        self.evidence.work += _compiling_work(form)
        likely_loss = None
        if self.pool:
            closest = self._at_its_closest(form)
            if not self._is_hopeful(closest):
                return
            likely_loss = closest.loss
        result = fit(form, working.problem, likelihood=working, likely_loss=likely_loss)
        self.admit(self._on_all_rows(working.assess_form(result.form, result.loss)))

    def _take_variants(self, formula: Node) -> None:
        for variant in _variants(with_saturations(formula)):
            with suppress(*NO_VALUE_ERRORS):
                self._take(variant)

    def look_through(self, pool: list[Assessed], allowance: float) -> None:
        """Take the new formulas of an explorer's pool. `allowance` is this generation's work."""
        self.credit = min(self.credit + allowance, _MOST_SAVED_ALLOWANCES * allowance)
        for formula in pool:
            checksum = zlib.crc32(repr(formula.tree.shape).encode())
            if self.credit > 0 and checksum not in self.tried:
                self.tried.add(checksum)
                work_before = self.work
                self._take_variants(formula.tree.formula())
                self.credit -= self.work - work_before
