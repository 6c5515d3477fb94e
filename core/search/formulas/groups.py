"""One form for all groups. Forms are found on parts of the rows, and then fitted to every group."""

import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.formula.expression import Node, apply, constant
from mwm.core.formula.form import Equation
from mwm.core.formula.writing import with_saturations
from mwm.core.machine.operators import ADD, CONSTANT, DIV, MUL, SUB
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.equations import assessed, noise_of, under_each_loss
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.formulas.judge import Judge
from mwm.core.search.formulas.pruning import NO_VALUE


def parts_of(problem: Problem) -> list[tuple[Problem, int | None]]:
    """Problems without groups, each with the group that it is, if it is one.

    All rows show a form if the groups hardly differ, or once they are brought to one level. One
    group alone shows it however they differ.
    """
    if not problem.groups.are_named:
        return [(problem, None)]
    counts, rows = np.bincount(problem.groups.of_row), problem.sample(FITTED_ROWS)
    groups, y = rows.groups.of_row, rows.targets

    def without_groups(part: Problem) -> Problem:
        inputs = part.inputs.copy()
        inputs[problem.by] = 0.0
        return replace(
            part,
            inputs=inputs,
            codings={n: c for n, c in part.codings.items() if c.kind != "group"},
        )

    means = (np.bincount(groups, y) / np.maximum(np.bincount(groups), 1))[groups]
    if (means * y.mean() > 0).all() and (y * y.mean() < 0).mean() < 0.1:
        level = replace(rows, targets=y * y.mean() / means)
    else:
        level = replace(rows, targets=y - means + 2 * np.ptp(y - means) * np.sign(y.mean()))
    # What only tells the groups apart has nothing left to explain there.
    firsts = rows.inputs[:, np.unique(groups, return_index=True)[1]]
    alike = (rows.inputs == firsts[:, np.searchsorted(np.unique(groups), groups)]).all(axis=1)
    level = replace(level, inputs=np.where(alike[:, None], 0.0, rows.inputs))
    largest = np.argsort(-counts, kind="stable")[: tuning.LONE_GROUPS].tolist()
    alone = [
        (problem.rows(problem.groups.of_row == g), g)
        for g in largest
        if counts[g] >= tuning.FEWEST_ALONE
    ]
    return [(without_groups(part), g) for part, g in ((level, None), *alone, (rows, None))]


def _variants(formula: Node, size: float) -> Iterator[Node]:
    """Groups may differ by an offset or a factor that the formula has no constant for."""
    yield formula
    if formula.op == CONSTANT:
        return
    terms, first = list[Node](), formula
    while first.op in (ADD, SUB):
        first, term = first.operands
        terms.append(term)
    if all(each.op != CONSTANT for each in (first, *terms)):
        yield Node(ADD, (formula, constant(1e-3 * size)))
    while first.op in (MUL, DIV):
        first = first.operands[0]
    if first.op != CONSTANT or first.value in (0, 1, -1):
        yield Node(MUL, (constant(1.001), formula))
    elif terms:
        yield Node(MUL, (constant(first.value), _over(formula, first.value)))


def _over(node: Node, factor: float) -> Node:
    if node.op == CONSTANT:
        return constant(node.value / factor)
    if node.op in (ADD, SUB):
        return Node(node.op, tuple(_over(each, factor) for each in node.operands))
    if node.op in (MUL, DIV):
        return apply(node.op, _over(node.operands[0], factor), node.operands[1])
    return Node(MUL, (constant(1 / factor), node))


class GroupJudge(Judge):
    def begin(self) -> None:
        self.tried: set[int] = set()
        self.credit = 0.0  # the work that it may still do
        self._take(constant(float(self.evidence.problem.targets.mean()) * 1.001 or 0.5))

    def refitted(
        self, found: Assessed, loss: str, rounds: int = 6, tolerance: float = 1e-5
    ) -> Assessed:
        assert found.equation
        fitter, rows = Fitter(found.equation), self.evidence.problem.having(found.equation.used)
        equation = fitter.settled(found.equation, rows.under(loss), rounds, tolerance)[0]
        self.evidence.work += fitter.work
        return assessed(self.evidence, equation, loss)

    def _hopeful(self, apart: Assessed) -> bool:
        """Sharing can shorten only the constants, and not the residuals."""
        problem, best, count = self.evidence.problem, self.best, self.evidence.count
        cost = apart.tree.cost(count, len(problem.inputs) - 1) + len(problem.groups.labels) / 2
        misfit = apart.misfit * count / self.working.count
        doubt = 2 * (count / self.working.count**0.5 - count**0.5)  # that a sample leaves
        rival = min((e.misfit for e in self.pool if e.size <= apart.size), default=math.inf)
        return bool(
            misfit + cost < best.length + RIVALRY + doubt
            or (apart.size < best.size and misfit < rival)
        )

    def _take(self, formula: Node) -> None:
        working, usual = self.working, self.evidence.losses[0]
        form = Equation.freed(formula, working.problem.variables)
        fitter, rows = Fitter(form), working.problem.having(form.used)
        start = fitter.for_groups(rows, form.values, form.varying)
        # Least squares is the surest way in, and the best formula's noise may be only its misfit.
        fits = {usual: fitter.apart(start, rows.under(usual))[0]}
        if self.pool and (loss := self.best.loss) != usual:
            fits[loss] = fitter.settled(fits[usual], rows.under(loss))[0]
        best = min((assessed(working, e, n) for n, e in fits.items()), key=lambda e: e.misfit)
        if not self.pool or self._hopeful(best):
            equation = fitter.sharing(start, fits[best.loss], rows.under(best.loss))
            options = under_each_loss(working, fitter, equation, rows)
            found = options[noise_of(options, fitter, rows)]
            if found.loss != best.loss and found.equation:  # what groups share depends on the noise
                apart = fitter.apart(found.equation, rows.under(found.loss))[0]
                equation = fitter.sharing(start, apart, rows.under(found.loss))
                found = assessed(working, equation, found.loss)
            self.admit(found if working is self.evidence else self.refitted(found, found.loss))
        self.evidence.work += fitter.work + 100 * len(form.names) * (10 + len(form.names))

    def consider(self, formula: Node, loss: str, own: bool = False) -> bool:
        before = self.best
        for each in _variants(with_saturations(formula), self.evidence.unit):
            with suppress(*NO_VALUE):
                self._take(each)
        return self.best is not before

    def look_through(self, pool: list[Assessed], allowance: float) -> None:
        """The forms that it has not seen, as far as the work allows."""
        self.credit = min(self.credit + allowance, 3 * allowance)
        for each in pool:
            key, before = zlib.crc32(repr(each.tree.shape).encode()), self.work
            if self.credit > 0 and key not in self.tried:
                self.tried.add(key)
                self.consider(each.tree.formula(), each.loss)
                self.credit -= self.work - before
