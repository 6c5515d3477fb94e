"""The judge takes what the chains find, refits and prunes it, and keeps the front."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.formula.expression import Node, free_number
from mwm.core.machine.operators import (
    ADD,
    CONSTANT,
    COPY,
    EXP,
    LOG,
    MUL,
    OPCODES,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from mwm.core.noise.losses import loss_named
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.planes import planes
from mwm.core.search.formulas.pruning import NO_VALUE, cruder, pruned, simplified
from mwm.core.search.formulas.tree import Tree


def allowed_operators(functions: Iterable[str]) -> set[int]:
    """With those that the named ones can stand for. The sum of weighted terms is always there."""
    ops = {OPCODES[name] for name in functions}
    ops |= {SQUARE} if MUL in ops else set()
    return ops | {ADD, SUB, CONSTANT, COPY} | ({POW} if {EXP, LOG} <= ops else set())


class Judge:
    def __init__(self, problem: Problem, allowed: set[int], most_operations: int) -> None:
        self.allowed, self.most_operations = allowed, most_operations
        self.evidence = Evidence(problem.sample(FITTED_ROWS))
        large = len(problem.targets) > tuning.WORKING_ROWS
        self.working = Evidence(problem.sample(tuning.WORKING_ROWS)) if large else self.evidence
        # The formula of each size with the shortest description, and the rivals of the shortest.
        self.pool: list[Assessed] = []

    @property
    def best(self) -> Assessed:
        return self.pool[0]

    @property
    def work(self) -> float:
        return self.evidence.work + (self.working.work if self.working is not self.evidence else 0)

    def begin(self) -> None:
        y, evidence = self.evidence.problem.targets, self.evidence
        for loss in evidence.losses:
            self.admit(
                evidence.assess(
                    Tree(free_number(float(np.median(y)) or 1e-9 * float(y.mean()))), loss
                )
            )
        self.admit(pruned(self.best, evidence))
        for logs in (False, True) if LOG in self.allowed else (False,):
            for plane in planes(evidence, self.most_operations, logs):
                self.admit(plane)

    def _permits(self, tree: Tree) -> bool:
        for op, a, b, *_ in tree.rows:
            if (
                op == POW
                and tree.ops[int(b)] == CONSTANT
                and (power := tree.rows[int(b)][4]) % 0.5 == 0
            ):
                op = SQUARE if power % 1 == 0 else SQRT if POW not in self.allowed else POW
            if op not in self.allowed and not (
                op == MUL and CONSTANT in (tree.ops[int(a)], tree.ops[int(b)])
            ):
                return False
        return True

    def _rival(self, size: int) -> float:
        """The error that a formula of this size has to beat to be on the front."""
        return min((each.error for each in self.pool if each.size <= size), default=math.inf)

    def refitted(
        self, found: Assessed, loss: str, rounds: int = 6, tolerance: float = 1e-5
    ) -> Assessed:
        return self.evidence.assess(Tree(found.tree.formula()), loss, rounds, tolerance)

    def _on_all_rows(self, found: Assessed) -> Assessed:
        return found if self.working is self.evidence else self.refitted(found, found.loss)

    def consider(self, formula: Node, loss: str, own: bool = False) -> bool:
        """Whether it became the best. The user's `own` may have any function."""
        before, working = self.best, self.working
        self.evidence.bar = before.length + RIVALRY
        with suppress(*NO_VALUE):
            found = working.assess(simplified(formula, working), loss)
            if (other := working.best_loss(found)) != found.loss:
                trial = working.assess(Tree(found.tree.formula()), other)
                found = min(found, trial, key=lambda each: each.length)
            whole = self._on_all_rows(found)
            # Pruning can shorten only the formula, and not its residuals.
            hopeful = (
                whole.misfit + 0.4 * min(whole.length - whole.misfit, before.length - before.misfit)
                < before.length + RIVALRY
            )
            useful = found.loss == before.loss and whole.error < self._rival(found.size - 3)
            versions = [whole]
            if hopeful or useful:
                short = pruned(found, working)
                if short is not found:
                    sampled = (
                        working is not self.evidence
                    )  # so the pruning may not hold on all rows
                    versions = [self._on_all_rows(short), *([whole] if sampled else [])]
            for crude in cruder(short, working) if hopeful else ():
                if crude.error < 0.3 * short.error or crude.length < short.length + 10:
                    crude = pruned(crude, working)
                versions.append(self._on_all_rows(crude))
            for each in versions:
                if own or self._permits(each.tree):
                    self.admit(each)
        return self.best is not before

    def try_outliers(self) -> None:
        """What the best formula has beyond a small one may only be there to reach an outlier."""
        best, working = self.best, self.working
        small = [each for each in self.pool if 0 < each.size < min(best.size, tuning.SMALL)]
        for loss in (n for n in working.losses if loss_named(n).trimmed and n != best.loss):
            for each in () if best.exact else small:
                with suppress(*NO_VALUE):
                    found = working.assess(Tree(each.tree.formula()), loss)
                    if self._on_all_rows(found).length < best.length + RIVALRY:
                        self.consider(found.tree.formula(), loss)

    def refine(self) -> None:
        """Prune the best formula thoroughly."""
        self.evidence.bar = self.best.length + RIVALRY
        self.try_outliers()
        best = self.best
        if not best.shrunk:
            with suppress(*NO_VALUE):
                start = self.working.assess(Tree(best.tree.formula()), best.loss)
                short = pruned(start, self.working, thorough=True)
                if short is not start and self._permits(short.tree):
                    self.admit(self._on_all_rows(short))

    def admit(self, found: Assessed) -> None:
        if found.size > self.most_operations or not found.length < math.inf:
            return
        evidence, pool = self.evidence, self.pool
        if not pool or found.length < self.best.length - 1e-3:
            if found.exact and found.loss != evidence.losses[0]:
                found = self.refitted(found, evidence.losses[0], 0)
            elif not (found.shrunk or found.exact):  # to the last digit that matters
                found = min(
                    self.refitted(found, found.loss, 60, 1e-12),
                    found,
                    key=lambda each: each.length - 1e-3 * (each is not found),
                )
            if pool and found.loss != self.best.loss:  # a front has one measure of error
                pool = [self.refitted(each, found.loss) for each in pool]
        elif found.loss != self.best.loss:
            if not found.shrunk:
                self.admit(self.refitted(found, self.best.loss))
            return
        elif found.length < self.best.length:
            return  # the same again
        self.pool = _kept([*pool, found])

    def is_final(self, found: Assessed) -> bool:
        """Exact, and no mere series: with enough constants, one matches any smooth function."""
        constants, evidence = len(found.tree.free), self.evidence
        scale = loss_named(found.loss).unit(evidence.unit)
        most = evidence.distinct // 4 if found.error < tuning.ROUNDING * scale else 0
        few = max(3, most, min(evidence.distinct // 4, tuning.FEW_CONSTANTS))
        return found.exact and constants <= few

    def front(self) -> list[Assessed]:
        """The recommended formula first. None of the others is both smaller and more accurate."""
        chosen = self.best
        for each in self.pool:
            if each.length < self.best.length + RIVALRY and _dominates(each, chosen):
                chosen = each
        limit = (
            chosen.length + tuning.SHOWN_EXCESS + tuning.SHOWN_EXCESS_A_ROW * self.evidence.count
        )
        others = [each for each in self.pool if each.size <= chosen.size or each.length < limit]
        return [chosen, *(o for o in others if o is not chosen and not _dominates(o, chosen))]


def _dominates(a: Assessed, b: Assessed) -> bool:
    return a.size < b.size and a.error < b.error * (1 - 1e-7) and not b.exact


def _kept(formulas: list[Assessed]) -> list[Assessed]:
    ordered = sorted(
        (each for each in formulas if each.length < math.inf), key=lambda each: each.length
    )
    kept: list[Assessed] = []
    for each in ordered:
        # The same function may come in several forms.
        if any(
            o.size <= each.size + 2
            and (math.isclose(o.error, each.error, rel_tol=1e-5) or (o.exact and each.exact))
            for o in kept
        ):
            continue
        rival = len(kept) <= tuning.MOST_RIVALS and each.length < ordered[0].length + RIVALRY
        beaten = any(
            o.size == each.size or (o.size < each.size and (o.error <= each.error or o.exact))
            for o in kept
        )
        if rival or not beaten:
            kept.append(each)
    return kept
