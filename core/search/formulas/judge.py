"""The judge refits and prunes the formulas that are proposed to it, and keeps the best in a pool.

It ranks formulas by their description length, which `evidence.py` works out. That length is the
*misfit*, which the residuals take, plus the *cost* of the formula itself. The *pool* holds the best
formula, its rivals, and the best of each other size. A *rival* is within RIVALRY nats of the best,
so the rows cannot decide between them.

To *prune* a formula is to drop or round what the rows do not support. A *cruder* version is pruned
as if the rows were noisier. A formula is *exact* if it matches every row but for rounding, and
*shrunk* if its coefficients come from ridge regression.

On a large table, fitting and pruning are done on a sample, the *working* rows, and only the outcome
is refitted on all rows. NO_VALUE_ERRORS names the exceptions for a formula that overflows or has no
value.
Such a formula is passed over.
"""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.formula.algebra import NO_VALUE_ERRORS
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
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.planes import planes
from mwm.core.search.formulas.pool import front_of, pool_of
from mwm.core.search.formulas.pruning import cruder_versions, pruned
from mwm.core.search.formulas.tree import Tree, TreeNode

# A table with more rows than this is sampled for fitting and pruning.
WORKING_ROWS = 2048
# The first formula is a constant, which starts at the targets' median. If the median is 0, it
# starts at this share of their mean.
_SHARE_OF_MEAN = 1e-9

# A formula that is fitted already is refitted in this many rounds, to this tolerance.
REFIT_ROUNDS = 6
REFIT_TOLERANCE = 1e-5
# A new best formula is polished to the last digit that matters.
_POLISH_ROUNDS = 60
_POLISH_TOLERANCE = 1e-12
# Descriptions that differ by fewer nats are taken to be equally long.
_SAME_LENGTH = 1e-3

# Pruning is hoped to leave this share of a formula's cost, and to take away this many operations.
_HOPED_COST_SHARE = 0.4
_HOPED_FEWER_OPERATIONS = 3
# A cruder version is pruned too if its error is under this share of the original's.
_PROMISING_ERROR_SHARE = 0.3
# It is also pruned if its description is longer than the original's by fewer nats than this.
_PROMISING_EXCESS = 10
# Formulas with fewer operations than this are tried again with outliers left out.
_SMALL_SIZE = 8

# A long series can match any smooth curve exactly, so an exact formula is taken as the law only if
# it has few constants. This many always count as few.
_ALWAYS_FEW = 3
# This many count as few if there are `_ROWS_A_CONSTANT` distinct rows for each. With that many
# rows, any number does if the relative error is under `_ROUNDING_ERROR`.
_FEW = 5
_ROWS_A_CONSTANT = 4
_ROUNDING_ERROR = 5e-15


def allowed_operators(functions: Iterable[str]) -> set[int]:
    """Return the named operators, those that they can stand for, and those that any sum needs."""
    allowed = {OPCODES[name] for name in functions}
    if MUL in allowed:
        allowed.add(SQUARE)
    if EXP in allowed and LOG in allowed:
        allowed.add(POW)
    return allowed | {ADD, SUB, CONSTANT, COPY}  # The last two are a number and an input.


class Judge:
    """A judge keeps the pool of one problem. `begin` must be called first, to start that pool."""

    def __init__(self, problem: Problem, allowed: set[int], most_operations: int) -> None:
        self.allowed = allowed
        self.most_operations = most_operations
        self.evidence = Evidence(problem.sample(FITTED_ROWS))
        self.working = self.evidence
        if problem.row_count > WORKING_ROWS:
            self.working = Evidence(problem.sample(WORKING_ROWS))
        self.pool: list[Assessed] = []

    @property
    def best(self) -> Assessed:
        """Return the formula with the shortest description."""
        return self.pool[0]

    @property
    def _works_on_sample(self) -> bool:
        return self.working is not self.evidence

    @property
    def work(self) -> float:
        """Return the work done so far, in about microseconds. It is counted, and never timed."""
        if self._works_on_sample:
            return self.evidence.work + self.working.work
        return self.evidence.work

    def front(self) -> list[Assessed]:
        """Return the formulas to show, with the recommended one first."""
        return front_of(self.pool, self.evidence.count)

    def begin(self) -> None:
        """Start the pool with the formulas that need no search: a constant, and linear ones."""
        evidence = self.evidence
        targets = evidence.problem.targets
        level = float(np.median(targets)) or _SHARE_OF_MEAN * float(targets.mean())
        for loss in evidence.losses:
            self.admit(evidence.assess(Tree(free_number(level)), loss))
        self.admit(pruned(self.best, evidence))
        for plane in planes(evidence, self.most_operations, with_logs=False):
            self.admit(plane)
        if LOG in self.allowed:
            for plane in planes(evidence, self.most_operations, with_logs=True):
                self.admit(plane)

    def simplified(self, formula: Node) -> Tree:
        """Return a formula as the tree that `consider` takes, or raise one of NO_VALUE_ERRORS."""
        return Tree.simplified(formula, self.working.never_negative)

    def consider(self, tree: Tree, loss: str, any_function: bool = False) -> bool:
        """Fit and prune a simplified tree, and tell whether that gave a new best formula."""
        best_before = self.best
        self._look_closely_at_rivals()
        with suppress(*NO_VALUE_ERRORS):
            for version in self._versions(self._fitted(tree, loss)):
                if any_function or self._permits(version.tree):
                    self.admit(version)
        return self.best is not best_before

    def consider_users_formula(self, formula: Node, loss: str) -> None:
        """Consider a formula that the user gave. It may have functions that the search may not."""
        with suppress(*NO_VALUE_ERRORS):
            self.consider(self.simplified(formula), loss, any_function=True)

    def _look_closely_at_rivals(self) -> None:
        """Have each formula that could rival the best checked for a spike at a single row."""
        self.evidence.close_look_below = self.best.length + RIVALRY

    def _fitted(self, tree: Tree, loss: str) -> Assessed:
        """Fit a tree on the working rows, under this loss or one that suits its residuals more."""
        formula = self.working.assess(tree, loss)
        suited_loss = self.working.best_loss(formula)
        if suited_loss == loss:
            return formula
        trial = self.working.assess(tree.copy(), suited_loss)
        return trial if trial.length < formula.length else formula

    def _could_rival_best(self, formula: Assessed) -> bool:
        """Tell whether pruning might make a formula a rival. Pruning cuts cost, not misfit."""
        best = self.best
        cost = min(formula.length - formula.misfit, best.length - best.misfit)
        return formula.misfit + _HOPED_COST_SHARE * cost < best.length + RIVALRY

    def _could_join_front(self, formula: Assessed) -> bool:
        """Tell whether pruning might make a formula the most accurate of its size."""
        if formula.loss != self.best.loss:
            return False
        hoped_size = formula.size - _HOPED_FEWER_OPERATIONS
        errors = [other.error for other in self.pool if other.size <= hoped_size]
        return formula.error < min(errors, default=math.inf)

    def _versions(self, formula: Assessed) -> list[Assessed]:
        """Return what to offer the pool for a formula that is fitted on the working rows.

        Pruning takes much work, so it is spent only on a formula with prospects.
        """
        unpruned = self._on_all_rows(formula)
        could_rival_best = self._could_rival_best(unpruned)
        if not (could_rival_best or self._could_join_front(unpruned)):
            return [unpruned]
        shorter = pruned(formula, self.working)
        versions = []
        if shorter is not formula:
            versions.append(self._on_all_rows(shorter))
        if shorter is formula or self._works_on_sample:  # The pruning may not hold on all rows.
            versions.append(unpruned)
        if could_rival_best:
            versions += self._cruder_versions(shorter)
        return versions

    def _cruder_versions(self, formula: Assessed) -> list[Assessed]:
        versions = []
        for cruder in cruder_versions(formula, self.working):
            is_more_accurate = cruder.error < _PROMISING_ERROR_SHARE * formula.error
            is_nearly_as_short = cruder.length < formula.length + _PROMISING_EXCESS
            if is_more_accurate or is_nearly_as_short:
                versions.append(self._on_all_rows(pruned(cruder, self.working)))
            else:
                versions.append(self._on_all_rows(cruder))
        return versions

    def _permits(self, tree: Tree) -> bool:
        """Tell whether a tree can be written with the functions that the user allows."""
        return all(self._permits_node(tree, node) for node in tree.nodes)

    def _permits_node(self, tree: Tree, node: TreeNode) -> bool:
        if node.op == MUL and any(operand.op == CONSTANT for operand in node.operands):
            return True  # Every term may have a coefficient.
        if node.op == POW:
            _, exponent = node.operands
            if exponent.op == CONSTANT:  # x³ needs only products, and x^1.5 a square root too.
                fraction = tree.start_value(exponent) % 1
                if fraction == 0:
                    return SQUARE in self.allowed
                if fraction == 0.5 and SQRT in self.allowed:
                    return True
        return node.op in self.allowed

    def refitted(
        self,
        formula: Assessed,
        loss: str,
        rounds: int = REFIT_ROUNDS,
        tolerance: float = REFIT_TOLERANCE,
    ) -> Assessed:
        """Return a copy of a formula that is fitted on all rows, under this loss."""
        return self.evidence.assess(formula.tree.copy(), loss, rounds, tolerance)

    def _on_all_rows(self, formula: Assessed) -> Assessed:
        return self.refitted(formula, formula.loss) if self._works_on_sample else formula

    def try_outliers(self) -> None:
        """Try the small formulas again under each loss that leaves outliers out.

        What the best formula has beyond a small one may only be there to reach an outlier.
        """
        best = self.best
        if best.exact:
            return
        size_limit = min(best.size, _SMALL_SIZE)
        small_formulas = [formula for formula in self.pool if 0 < formula.size < size_limit]
        for loss in self.working.losses:
            if loss == best.loss or not loss_named(loss).trimmed:
                continue
            for formula in small_formulas:
                with suppress(*NO_VALUE_ERRORS):
                    trial = self.working.assess(formula.tree.copy(), loss)
                    if self._on_all_rows(trial).length < best.length + RIVALRY:
                        self.consider(self.simplified(trial.tree.formula()), loss)

    def refine(self) -> None:
        """Look for outliers, and then prune the best formula thoroughly."""
        self._look_closely_at_rivals()
        self.try_outliers()
        if self.best.shrunk:
            return
        with suppress(*NO_VALUE_ERRORS):
            formula = self.working.assess(self.best.tree.copy(), self.best.loss)
            shorter = pruned(formula, self.working, thorough=True)
            if shorter is not formula and self._permits(shorter.tree):
                self.admit(self._on_all_rows(shorter))

    def admit(self, formula: Assessed) -> None:
        """Offer the pool a formula that is fitted on all rows."""
        if formula.size > self.most_operations or not formula.length < math.inf:
            return
        if not self.pool or formula.length < self.best.length - _SAME_LENGTH:
            self._admit_as_best(self._polished(formula))
        elif formula.loss != self.best.loss:
            if not formula.shrunk:  # A refit would undo the shrinking.
                self.admit(self.refitted(formula, self.best.loss))
        elif formula.length >= self.best.length:  # Otherwise it is only the best one again.
            self.pool = pool_of([*self.pool, formula])

    def _admit_as_best(self, formula: Assessed) -> None:
        """Admit a new best formula. All in a pool have one loss, so the others take on its loss."""
        others = self.pool
        if others and formula.loss != self.best.loss:
            others = [self.refitted(other, formula.loss) for other in others]
        self.pool = pool_of([*others, formula])

    def _polished(self, formula: Assessed) -> Assessed:
        """Fit a formula to its last digits. An exact one has no noise, and gets the usual loss."""
        usual_loss = self.evidence.losses[0]
        if formula.exact and formula.loss != usual_loss:
            return self.refitted(formula, usual_loss, rounds=0)
        if formula.exact or formula.shrunk:
            return formula
        polished = self.refitted(formula, formula.loss, _POLISH_ROUNDS, _POLISH_TOLERANCE)
        return formula if formula.length < polished.length - _SAME_LENGTH else polished

    def is_final(self, formula: Assessed) -> bool:
        """Tell whether a formula is exact and no mere series, which can match any smooth curve."""
        if not formula.exact:
            return False
        constants = len(formula.tree.free)
        if constants <= _ALWAYS_FEW:
            return True
        if constants > self.evidence.distinct // _ROWS_A_CONSTANT:
            return False
        unit = loss_named(formula.loss).unit(self.evidence.unit)
        return constants <= _FEW or formula.error < _ROUNDING_ERROR * unit
