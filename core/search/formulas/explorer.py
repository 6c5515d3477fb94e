"""Runs that anneal in one view of a problem after another, and hand their finds to a judge."""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array, aligned
from mwm.core.formula.expression import Node, encode
from mwm.core.formula.form import Form
from mwm.core.machine.operators import DIV, MAX, MUL, OPERATORS
from mwm.core.problems.problem import Problem
from mwm.core.search.formulas import planning, tuning
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.formulas.judge import Judge, allowed_operators
from mwm.core.search.formulas.kernels.annealing import anneal
from mwm.core.search.formulas.kernels.layout import CHAIN, MODEL, RULES
from mwm.core.search.formulas.pruning import NO_VALUE
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.views import Plan, View

# The merit of a view's best model, if it is about as good as the best formula so far.
_LIKELY = 1000


class Stored(Struct, array_like=True):
    """This is an assessed formula, as a checkpoint keeps it."""

    form: bytes
    loss: str
    error: float
    misfit: float
    length: float
    exact: bool
    shrunk: bool

    @classmethod
    def of(cls, found: Assessed, variables: tuple[str, ...]) -> "Stored":
        form = found.form or Form.of_formula(found.tree.formula(), variables)
        figures = (found.error, found.misfit, found.length)
        return cls(form.encode(), found.loss, *figures, found.exact, found.shrunk)

    def assessed(self) -> Assessed:
        form = Form.decode(self.form)
        tree = Tree(form.in_group(form.usual_group))
        figures = (self.error, self.misfit, self.length)
        found = Assessed(tree, self.loss, *figures, self.exact, self.shrunk)
        if form.is_stated or form.group_input is not None:
            found.form = form
        return found


class Notes(Struct):
    """What a checkpoint keeps besides the chains."""

    memory: planning.Memory
    plans: list[Plan | None]
    pool: list[Stored] = []
    judged: set[int] = set()
    credit: float = 0.0  # the work that judging may still do
    refined: bool = False
    since: int = 0  # the generation of the best formula


class Explorer:
    def __init__(self, settings: FitSettings, problem: Problem, runs: Array) -> None:
        self.settings, self.runs = settings, runs
        self.chains = aligned((len(runs), settings.population), CHAIN)
        self.archives = aligned((len(runs), settings.max_operations + 1), MODEL)
        self.rules = aligned((len(runs),), RULES)
        self.notes = Notes(planning.Memory(), [None] * len(runs))
        self.views: dict[int, View] = {}
        self.generation = 0
        self.judge = Judge(problem, allowed_operators(settings.functions), settings.max_operations)

    def dump(self) -> Notes:
        self.notes.pool = [
            Stored.of(found, self.judge.evidence.problem.variables) for found in self.judge.pool
        ]
        return self.notes

    def restore(self, notes: Notes) -> None:
        self.notes, self.judge.pool = notes, [each.assessed() for each in notes.pool]

    def seed(self, formula: Node) -> None:
        """One that lacks a value at some row is passed over."""
        tree, evidence = Tree(formula), self.judge.evidence
        values = tree.values(evidence.inputs, evidence.file)[: evidence.count]
        if not np.isfinite(values[evidence.rows_with(tree.used)]).all():
            return
        self.judge.consider(formula, self.judge.best.loss, own=True)
        self.notes.memory.seeds.append(encode(formula))
        self.notes.refined = False

    def _set_up(self, run: int, plan: Plan) -> None:
        view, rules, judge = View(plan, self.judge.evidence), self.rules[run], self.judge
        rows = len(view.rows)
        rules["inputs"], rules["fixed"], rules["logs"] = len(plan.columns), view.fixed, view.logs
        rules["guarded"], rules["cap"], rules["seeded"] = (
            plan.variety == "guarded",
            plan.cap,
            plan.seeded,
        )
        rules["steps"] = max(2, tuning.CHAIN_WORK // (rows + 100))
        rules["max_parameters"] = max(1, 2 * min(rows, judge.evidence.distinct) // 3 - view.fixed)
        rules["least_parsimony"] = 3 / rows
        rules["max_phase"] = (
            math.tau
            * min(max(judge.evidence.levels), judge.evidence.count)
            / tuning.POINTS_A_PERIOD
        )
        rules["allowed"] = [op in judge.allowed for op in range(len(OPERATORS))]
        odds = [
            tuning.FUNCTION_ODDS.get(op, tuning.OTHER_FUNCTION_ODDS * (op > MAX))
            for op in range(len(OPERATORS))
        ]
        palette = tuning.PALETTES[plan.palette]
        rules["leafy"], rules["max_constants"] = palette.leafy, palette.max_constants
        odds = [each * (op in (palette.functions or [op])) for op, each in enumerate(odds)]
        rules["ladder"] = np.cumsum(odds * rules["allowed"]) / (odds @ rules["allowed"])
        view.fill_donor(rules["donor"])
        self.views[run] = view

    def _next_view(self, run: int, generation: int) -> None:
        notes = self.notes
        random = np.random.default_rng([self.runs["stream"][run], generation])
        notes.plans[run] = None
        self.views.pop(run, None)
        for _ in range(8):  # the transform may not suit the target
            with suppress(*NO_VALUE):
                plan = planning.plan(self.judge, self.settings, notes.memory, generation, random)
                self._set_up(run, plan)
                notes.plans[run], self.chains[run]["life"] = plan, 0
                self.archives[run]["loss"], self.archives[run]["fresh"] = math.inf, 0
                return

    def prepare(self, generation: int, settings: FitSettings) -> Callable[[Array], None]:
        self.generation, self.settings, runs = generation, settings, self.runs
        active = range(0 if runs["solved"].all() else len(runs))
        with np.errstate(all="ignore"):
            for run in active:
                plan = self.notes.plans[run]
                if plan is None or plan.until < generation or runs["stale"][run]:
                    self._next_view(run, generation)
                elif run not in self.views:
                    self._set_up(run, plan)
        self.rules["gamma"], self.rules["brood"] = runs["gamma"], settings.brood
        self.rules["monomials"] = (runs["gamma"] == 1) & ({MUL, DIV} <= self.judge.allowed)
        self.rules["patience"] = 4.0 + 0.5 * math.sqrt(generation)
        runs["stale"], waiting = False, iter([run for run in active if run in self.views])

        def job(_: Array) -> None:
            for run in waiting:
                view, own = self.views[run], slice(run, run + 1)
                anneal(
                    runs[own],
                    self.chains[run],
                    self.archives[run],
                    view.file,
                    view.ranges,
                    self.rules[own],
                )

        return job

    def _finds(self, run: int) -> Iterator[tuple[float, int, int]]:
        """A run's new models that are worth judging: how much, the run, and the size."""
        view, archive, judge = self.views[run], self.archives[run], self.judge
        losses, rows = archive["loss"], len(view.rows)
        fresh = (
            (archive["fresh"] > 0) & (losses < math.inf) & (losses <= np.minimum.accumulate(losses))
        )
        if not fresh.any():
            return
        sizes = np.arange(len(archive))
        parameters = np.minimum(archive["parameters"] + view.fixed + sizes / 3, 0.9 * rows)
        lengths = (
            rows / 2 * np.log(losses) + 2.0 * sizes + 0.5 * math.log(rows) * archive["parameters"]
        )
        # On a sample, a model's loss is better than it will be on the other rows.
        expected = losses * (
            1 + 2 * parameters / (rows - parameters) * (1 - rows / judge.evidence.count)
        )
        own = [(each.size, view.loss_of(each.tree)) for each in judge.pool]
        extra = len(view.powered) + Tree(view.factor).size - 2 * (len(view.powered) > 0)
        for size in np.flatnonzero(fresh).tolist():
            rival = min(
                (loss for other, loss in own if other <= size + max(extra, 0)), default=math.inf
            )
            gain = math.log(rival + 1e-300) - math.log(expected[size])
            saving = rows / 2 * (math.log(own[0][1] + 1e-300) - math.log(expected[size])) + 2.5 * (
                own[0][0] - size - extra
            )
            if size == lengths.argmin() and saving > -10:
                yield _LIKELY + min(saving, 500), run, size
            elif saving > -3:
                yield 100 + min(saving, 500) / 10 - size, run, size
            elif gain > 0.02:
                yield min(gain, 10), run, size

    def judge_finds(self) -> None:
        notes, judge = self.notes, self.judge
        allowance = tuning.JUDGING_WORK * len(self.runs)
        notes.credit = min(notes.credit + allowance, 3 * allowance) + 3 * allowance * (
            self.generation < 3
        )
        finds = sorted(
            (find for run in sorted(self.views) for find in self._finds(run)), reverse=True
        )
        for merit, run, size in finds:
            view, found = self.views[run], self.archives[run, size : size + 1]
            last_chance = merit > _LIKELY - 10 and view.plan.until <= self.generation
            if notes.credit < (-8 * allowance if last_chance or merit > _LIKELY + 10 else 0):
                continue
            found["fresh"], key = 0, _key(view.plan, found[0], judge.best.loss)
            if key in notes.judged:
                continue
            notes.judged.add(key)
            before = judge.work
            with suppress(*NO_VALUE):
                formula = view.formula(found, self.rules[run : run + 1])
                products = notes.memory.products
                if view.logs and (merit > _LIKELY or not products):
                    products[min(len(products), 1) :] = [encode(formula)]
                if judge.consider(formula, view.plan.loss):
                    notes.memory.lucky, notes.since, notes.refined = (
                        view.plan,
                        self.generation,
                        False,
                    )
            notes.credit -= judge.work - before + 300
        if self.generation.bit_count() == 1:  # a best formula that keeps changing is never refined
            judge.try_outliers()
        age = self.generation - notes.since - judge.best.size // 4
        settled = judge.best.exact or age > (0 if notes.credit > -allowance else 6)
        if settled and not notes.refined:
            before, notes.refined = judge.work, True
            judge.refine()
            notes.credit -= judge.work - before
        if len(notes.judged) > 20_000:
            notes.judged.clear()


def _key(plan: Plan, model: Array, loss: str) -> int:
    """The same for a model that is found again, with its constants within about a third."""
    terms = []
    for term in model["terms"][: model["count"]]:
        nodes = term["nodes"][: term["length"]].tolist()
        shape = [
            (
                op,
                round(3 * math.log(abs(value) + 1e-300)) if math.isfinite(value) else 0,
                value < 0,
                sorted(zip(inputs[:count].tolist(), powers[:count].tolist(), strict=True)),
            )
            for value, op, _, count, inputs, powers in nodes
        ]
        terms.append(repr((int(term["logged"]), shape)))
    return zlib.crc32(
        repr((plan.transform, plan.factor, plan.columns, plan.loss, loss, sorted(terms))).encode()
    )
