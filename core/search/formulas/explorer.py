"""An explorer is the runs that search one problem, and the judge that they hand their finds to.

- A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. A
  *plan* says how to make one. Its *palette* limits the functions of new terms, and its *donor* is a
  good formula that they may borrow from.
- A *chain* is one course of simulated annealing, which changes a sum of terms step by step. It
  lowers the sum's *energy*, which is the logarithm of the loss plus a price for size.
- A run's *archive* holds the best sum of each size in its view. A *find* is a new sum there that
  promises to improve the judge's *pool* of best formulas.
- A run's *rules* are the settings and the working memory of its kernels.
- A run is *stale* if it is new, or if its γ or the user's formulas have changed.

A generation has two halves. `prepare` gives each run a view, and returns the job that anneals in
them. `judge_finds` then passes the most promising finds to the judge.

Judging is rationed. Each generation adds an *allowance* of work to the explorer's *credit*, and the
judge's counted work is taken from that. A find that there is no credit for waits in its archive.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mwm.core.arrays import Array, aligned
from mwm.core.formula.algebra import NO_VALUE_ERRORS
from mwm.core.formula.expression import Node
from mwm.core.machine.operators import DIV, MUL, OPERATORS
from mwm.core.problems.problem import Problem
from mwm.core.search.formulas.checkpoint import Notes, StoredFormula
from mwm.core.search.formulas.finds import Find, checksum, finds_of
from mwm.core.search.formulas.judge import Judge, allowed_operators
from mwm.core.search.formulas.kernels.annealing import anneal
from mwm.core.search.formulas.kernels.layout import CHAIN, RULES, TERM_SUM
from mwm.core.search.formulas.palettes import PALETTES
from mwm.core.search.formulas.planning import STEP_OVERHEAD_ROWS, Memory, Planner
from mwm.core.search.formulas.proposals import formula_of_sum
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.views import Plan, Variety, View
from mwm.core.search.formulas.wildness import POINTS_A_PERIOD

# A plan's transform may not suit the target. A run tries this many plans before it skips a
# generation.
_MOST_PLANS_TRIED = 8
# This is the work of a chain in a generation, in steps times rows.
_CHAIN_WORK = 20_000
_FEWEST_STEPS = 2
# An operation costs a chain at least this much energy, divided by the view's rows.
_LEAST_PARSIMONY = 3
# Chains live longer as the search goes on. Their patience, which is their life in steps for each
# operation that they may have, grows with the root of the generation.
_FIRST_PATIENCE = 4.0
_PATIENCE_GROWTH = 0.5

# Each run adds this to the allowance, in about microseconds.
JUDGING_WORK = 2000
# Turning a sum into a tree takes this work, which the judge does not count.
_PROPOSING_WORK = 300
# Credit is saved up to this many allowances.
_MOST_SAVED_ALLOWANCES = 3
# The first few generations each get some extra allowances.
_GENEROUS_GENERATIONS = 2
_EXTRA_ALLOWANCES = 3
# A find that cannot wait is judged on a debt of up to this many allowances.
_MOST_OWED_ALLOWANCES = 8
# The best formula is pruned thoroughly once it has stood for as many generations as its size
# divided by this.
_OPERATIONS_A_WAIT = 4
# If judging is in debt, the formula must stand for this many generations more.
_WAIT_IN_DEBT = 6
# With more checksums than this, all are forgotten.
_MOST_CHECKSUMS = 20_000


class Explorer:
    """An explorer has chains, an archive and rules for each run (see `kernels/layout.py`)."""

    def __init__(self, settings: FitSettings, problem: Problem, runs: Array) -> None:
        self.settings = settings
        self.runs = runs
        self.chains = aligned((len(runs), settings.population), CHAIN)
        self.archives = aligned((len(runs), settings.max_operations + 1), TERM_SUM)
        self.rules = aligned((len(runs),), RULES)
        self.notes = Notes(Memory(), plans=[None] * len(runs))
        self.views: dict[int, View] = {}  # by run
        self.generation = 0
        self.judge = Judge(problem, allowed_operators(settings.functions), settings.max_operations)

    def dump(self) -> Notes:
        variables = self.judge.evidence.problem.variables
        self.notes.pool = [StoredFormula.of(formula, variables) for formula in self.judge.pool]
        return self.notes

    def restore(self, notes: Notes) -> None:
        self.notes = notes
        self.judge.pool = [stored.assessed() for stored in notes.pool]

    def seed(self, formula: Node) -> None:
        """Judge the user's formula and start a run from it, unless it lacks a value at some row."""
        evidence = self.judge.evidence
        tree = Tree(formula)
        values = evidence.values(tree)[: evidence.count]
        if not np.isfinite(values[evidence.rows_with(tree.used)]).all():
            return
        self.judge.consider_users_formula(formula, self.judge.best.loss)
        self.notes.memory.seeds.append(formula)
        self.notes.is_best_refined = False

    def prepare(self, generation: int, settings: FitSettings) -> Callable[[Array], None]:
        """Give each run a view, and return the job that anneals. Several threads may call that."""
        self.generation = generation
        self.settings = settings
        runs = self.runs
        active_runs = [] if runs["solved"].all() else list(range(len(runs)))
        with np.errstate(all="ignore"):
            for run in active_runs:
                self._ensure_view(run)
        runs["stale"] = False

        rules = self.rules
        rules["gamma"] = runs["gamma"]
        rules["brood"] = settings.brood
        rules["monomials"] = (runs["gamma"] == 1) & self.judge.allowed.issuperset({MUL, DIV})
        rules["patience"] = _FIRST_PATIENCE + _PATIENCE_GROWTH * math.sqrt(generation)
        # The threads share this iterator, so each run is taken by one of them.
        waiting_runs = iter([run for run in active_runs if run in self.views])

        def job(_: Array) -> None:
            for run in waiting_runs:
                self._anneal(run)

        return job

    def _anneal(self, run: int) -> None:
        view = self.views[run]
        this_run = slice(run, run + 1)
        anneal(
            self.runs[this_run],
            self.chains[run],
            self.archives[run],
            view.file,
            view.ranges,
            self.rules[this_run],
        )

    def _ensure_view(self, run: int) -> None:
        plan = self.notes.plans[run]
        if plan is None or plan.last_generation < self.generation or self.runs["stale"][run]:
            self._start_new_view(run)
        elif run not in self.views:  # The plan has come from a checkpoint.
            self._set_up_view(run, plan)

    def _start_new_view(self, run: int) -> None:
        """Plan and set up a view, in which the run's chains and its archive start afresh."""
        self.notes.plans[run] = None
        self.views.pop(run, None)
        random = np.random.default_rng([self.runs["stream"][run], self.generation])
        for _ in range(_MOST_PLANS_TRIED):
            with suppress(*NO_VALUE_ERRORS):
                planner = Planner(self.judge, self.settings, self.notes.memory, random)
                plan = planner.plan(self.generation)
                self._set_up_view(run, plan)
                self.notes.plans[run] = plan
                self.chains[run]["life"] = 0  # A chain whose life is over starts afresh.
                self.archives[run]["loss"] = math.inf
                self.archives[run]["fresh"] = False
                return

    def _set_up_view(self, run: int, plan: Plan) -> None:
        """Make a plan's view, and write the rules that the run's chains follow in it."""
        evidence = self.judge.evidence
        allowed = self.judge.allowed
        view = View(plan, evidence)
        rows = len(view.rows)
        rules = self.rules[run]
        rules["inputs"] = len(plan.columns)
        rules["fixed"] = view.fixed_count
        rules["logs"] = view.is_logarithmic
        rules["guarded"] = plan.kind.variety is Variety.GUARDED
        rules["cap"] = plan.size_cap
        rules["seeded"] = plan.seeded_share
        rules["steps"] = max(_FEWEST_STEPS, _CHAIN_WORK // (rows + STEP_OVERHEAD_ROWS))
        rules["least_parsimony"] = _LEAST_PARSIMONY / rows
        two_thirds_of_rows = 2 * min(rows, evidence.distinct) // 3
        rules["max_parameters"] = max(1, two_thirds_of_rows - view.fixed_count)
        distinct_points = min(max(evidence.levels), evidence.count)
        rules["max_phase"] = math.tau * distinct_points / POINTS_A_PERIOD

        palette = PALETTES[plan.palette]
        rules["allowed"] = [op in allowed for op in range(len(OPERATORS))]
        rules["cumulative_odds"] = palette.cumulative_odds(allowed)
        rules["leaf_share"] = palette.leaf_share
        rules["max_constants"] = palette.max_constants
        view.fill_donor(rules["donor"])
        self.views[run] = view

    @property
    def _allowance(self) -> int:
        return JUDGING_WORK * len(self.runs)

    def judge_finds(self) -> None:
        """Judge the runs' new sums, the most promising first, as far as the credit goes."""
        notes = self.notes
        notes.credit = min(notes.credit + self._allowance, _MOST_SAVED_ALLOWANCES * self._allowance)
        if self.generation <= _GENEROUS_GENERATIONS:
            notes.credit += _EXTRA_ALLOWANCES * self._allowance

        finds: list[Find] = []
        for run, view in sorted(self.views.items()):
            finds += finds_of(run, self.archives[run], view, self.judge.pool)
        for find in sorted(finds, reverse=True):
            if self._can_afford(find):
                self._judge_if_new(find)

        # A best formula that keeps changing is never refined, so outliers get a turn of their own.
        is_power_of_two = self.generation.bit_count() == 1
        if is_power_of_two:
            self.judge.try_outliers()
        if not notes.is_best_refined and self._has_best_lasted():
            self._refine_best()
        if len(notes.judged) > _MOST_CHECKSUMS:
            notes.judged.clear()

    def _can_afford(self, find: Find) -> bool:
        is_view_ending = self.views[find.run].plan.last_generation <= self.generation
        cannot_wait = find.is_urgent or (find.leads_its_view and is_view_ending)
        most_debt = _MOST_OWED_ALLOWANCES * self._allowance if cannot_wait else 0
        return self.notes.credit >= -most_debt

    def _judge_if_new(self, find: Find) -> None:
        notes = self.notes
        view = self.views[find.run]
        term_sum = self.archives[find.run, find.size]
        term_sum["fresh"] = False
        find_checksum = checksum(term_sum, view, self.judge.best.loss)
        if find_checksum in notes.judged:
            return
        notes.judged.add(find_checksum)
        work_before = self.judge.work
        with suppress(*NO_VALUE_ERRORS):
            is_new_best = self.judge.consider(self._propose(find), view.plan.loss)
            if is_new_best:
                notes.memory.best_kind = view.plan.kind
                notes.best_since = self.generation
                notes.is_best_refined = False
        notes.credit -= self.judge.work - work_before + _PROPOSING_WORK

    def _propose(self, find: Find) -> Tree:
        """Turn a find into a simplified tree. This is the one way from the runs to the judge.

        A view of the logarithm finds a product. That is also remembered as the run found it, so
        that later plans can divide the target by some of its factors.
        """
        view = self.views[find.run]
        term_sums = self.archives[find.run, find.size : find.size + 1]
        rules = self.rules[find.run : find.run + 1]
        formula = formula_of_sum(view, term_sums, rules)
        memory = self.notes.memory
        if view.is_logarithmic and (find.promises_new_best or not memory.products):
            memory.remember_product(formula)
        return self.judge.simplified(formula)

    def _has_best_lasted(self) -> bool:
        """Tell whether the best formula has stood long enough to be worth a thorough pruning."""
        best = self.judge.best
        wait = best.size // _OPERATIONS_A_WAIT
        if self.notes.credit <= -self._allowance:
            wait += _WAIT_IN_DEBT
        return best.exact or self.generation - self.notes.best_since > wait

    def _refine_best(self) -> None:
        self.notes.is_best_refined = True
        work_before = self.judge.work
        self.judge.refine()
        self.notes.credit -= self.judge.work - work_before
