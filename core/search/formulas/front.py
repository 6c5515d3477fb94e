"""What a fit reports after each generation: its front of formulas, and the one that it recommends.

Here a formula leaves the search. It becomes a `Form`, which says which of its numbers were fitted,
and goes into a `Candidate` with its loss and its description length. Nobody works those out again.

A formula's *misfit* is the part of its description length that the residuals take. A formula is
*exact* if it matches every row but for rounding. The user may set a *threshold* for solved, on the
error or on the worst miss.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.fitting.result import plain_names
from mwm.core.formula.form import Form
from mwm.core.formula.printer import write
from mwm.core.formula.writing import with_free_offsets, with_saturations
from mwm.core.machine.program import Program
from mwm.core.problems.problem import EXACT, FITTED_ROWS, Problem
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.results import Candidate

# Two formulas whose misfits differ by fewer nats are taken to be the same curve.
_SAME_MISFIT = 0.01


class Front(NamedTuple):
    recommended: Candidate
    candidates: tuple[Candidate, ...]  # by size
    is_good_enough: bool  # whether the recommended one meets the user's threshold for solved


def _repeats(found: Assessed, model: Assessed) -> bool:
    """Tell whether the search has only found the user's model again."""
    is_exact_too = found.exact and model.exact and found.size >= model.size
    return is_exact_too or math.isclose(found.misfit, model.misfit, abs_tol=_SAME_MISFIT)


def join_with_models(found: Sequence[Assessed], models: Sequence[Assessed]) -> list[Assessed]:
    """Join the search's formulas, best first, and the user's models. The recommended one leads.

    The recommended formula is the best model, unless the search has found something clearly better.
    """
    if not models:
        return list(found)
    new = [formula for formula in found if not any(_repeats(formula, model) for model in models)]
    best = min(models, key=lambda model: model.length)
    has_new_leader = bool(new) and new[0] is found[0]
    if has_new_leader and new[0].length + RIVALRY <= best.length:
        best = new[0]
    return [best, *(formula for formula in (*models, *new) if formula is not best)]


def _error_of(program: Program, problem: Problem) -> float:
    rows = problem.without_gaps_in(program.used)
    return rows.error(program.predict(rows.inputs)) if rows.row_count else math.inf


class FrontWriter:
    """This turns assessed formulas into candidates, each only once while it stays on the front."""

    def __init__(self, problem: Problem, fitted_rows: Problem) -> None:
        self._problem = problem
        self._fitted_rows = fitted_rows  # the sample that the search fits, if the table is large
        # These are the last generation's candidates, by formula and by the loss of their error.
        self._written: dict[tuple[Assessed, str], Candidate] = {}

    def _form(self, formula: Assessed) -> Form:
        if formula.form:
            return formula.form
        as_shown = with_free_offsets(with_saturations(formula.tree.formula()))
        return Form.of_formula(as_shown, self._problem.variables)

    def _program(self, form: Form) -> Program:
        return form.program(plain_names(form, self._problem))

    def _candidate(
        self, formula: Assessed, front_loss: str, gamma: float, stated: int
    ) -> Candidate:
        """Make a candidate. `stated` numbers the user's models from 1, and is 0 for any other."""
        form = self._form(formula)
        program = self._program(form)
        error = formula.error
        # An exact formula's error is all rounding, so it must be that of the program as stored.
        if formula.exact or formula.loss != front_loss:
            error = _error_of(program, self._fitted_rows.under(front_loss))
        held_out = None  # Only a table with more than FITTED_ROWS rows has any that are unseen.
        unseen = self._problem.order[FITTED_ROWS : 2 * FITTED_ROWS]
        if len(unseen) and not stated:  # a stated model is fitted to all rows
            held_out = _error_of(program, self._problem.rows(unseen).under(formula.loss))
        return Candidate(
            form.encode(),
            gamma,
            error,
            run=0,
            size=write(program, self._problem.variables).operations,
            held_out=held_out,
            loss=formula.loss,
            length=formula.length,
            shrunk=formula.shrunk,
            stated=stated,
        )

    def _meets_threshold(self, formula: Assessed) -> bool:
        if formula.error < self._problem.solved_below:
            return True
        program = self._program(self._form(formula))
        rows = self._fitted_rows.without_gaps_in(program.used)
        worst_miss = np.abs(program.predict(rows.inputs) - rows.targets).max()
        return bool(worst_miss < self._problem.solved_within)

    def _smallest_good_enough(self, formulas: list[Assessed]) -> Assessed | None:
        """Find the smallest formula that meets the user's own threshold for solved, if any."""
        problem = self._problem
        has_threshold = problem.solved_below or problem.solved_within > EXACT * problem.unit
        if not has_threshold:
            return None
        by_size = sorted(formulas, key=lambda formula: formula.size)
        return next(filter(self._meets_threshold, by_size), None)

    def write(self, formulas: list[Assessed], models: list[Assessed], gamma: float) -> Front:
        """Make the front from `formulas`, which include the user's `models`.

        The first is recommended, unless some meet the threshold for solved. All errors are measured
        in the recommended formula's loss.
        """
        good_enough = self._smallest_good_enough(formulas)
        recommended = good_enough or formulas[0]
        loss = recommended.loss
        earlier = self._written
        self._written = {}
        for formula in formulas:
            stated = models.index(formula) + 1 if formula in models else 0
            candidate = earlier.get((formula, loss)) or self._candidate(
                formula, loss, gamma, stated
            )
            self._written[formula, loss] = candidate
        by_size = sorted(self._written.values(), key=lambda candidate: candidate.size)
        return Front(self._written[recommended, loss], tuple(by_size), good_enough is not None)
