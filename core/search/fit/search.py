"""The runs of a fit arm. Each anneals in one view after another, and a judge keeps the front."""

import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
from msgspec import Struct, msgpack

from mwm.core.arrays import Array, aligned
from mwm.core.errors import UserError
from mwm.core.machine.expression import Node, in_order, to_program
from mwm.core.machine.formula import ONE_LINE, written_out
from mwm.core.machine.operators import DIV, MAX, MUL, OPERATORS
from mwm.core.machine.parser import parse
from mwm.core.machine.program import Program
from mwm.core.problems.problem import EXACT, Problem
from mwm.core.search.fit import planning, tuning
from mwm.core.search.fit.evidence import Assessed
from mwm.core.search.fit.genome import formula_of, genome_of
from mwm.core.search.fit.judge import Judge, allowed_operators
from mwm.core.search.fit.kernels.annealing import anneal
from mwm.core.search.fit.kernels.layout import CHAIN, INPUTS, MODEL, RULES
from mwm.core.search.fit.pruning import NO_VALUE
from mwm.core.search.fit.settings import FitSettings
from mwm.core.search.fit.tree import Tree
from mwm.core.search.fit.views import Plan, View
from mwm.core.search.fit.writing import with_saturations
from mwm.core.search.interface import FEWEST_ROWS, Candidate, Search

# The merit of a view's best model, if it is about as good as the best formula so far.
_LIKELY = 1000


class _Stored(Struct, array_like=True):
    genome: bytes
    loss: str
    lengths: tuple[float, float, float]  # after its error
    exact: bool
    shrunk: bool


class _Notes(Struct):
    """What a checkpoint keeps besides the chains."""

    memory: planning.Memory
    plans: list[Plan | None]
    pool: list[_Stored] = []
    judged: set[int] = set()
    credit: float = 0.0  # the work that judging may still do
    refined: bool = False
    since: int = 0  # the generation of the best formula


class FitSearch(Search[FitSettings]):
    stops_when_solved = True
    revision = 4

    def __init__(self, settings: FitSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.chains = aligned((len(streams), settings.population), CHAIN)
        self.archives = aligned((len(streams), settings.max_operations + 1), MODEL)
        self.state |= {"chains": self.chains, "archives": self.archives}
        self.rules = aligned((len(streams),), RULES)
        self.notes = _Notes(planning.Memory(), [None] * len(streams))
        self.views: dict[int, View] = {}
        self.candidates: dict[Assessed, Candidate] = {}
        self.generation = 0
        with np.errstate(all="ignore"):
            self.judge = Judge(
                problem, allowed_operators(settings.functions), settings.max_operations
            )
            self.judge.begin()

    def dump(self) -> bytes:
        self.notes.pool = [
            _Stored(
                genome_of(f.tree.formula()),
                f.loss,
                (f.error, f.misfit, f.length),
                f.exact,
                f.shrunk,
            )
            for f in self.judge.pool
        ]
        return msgpack.encode(self.notes)

    def restore(self, notes: bytes) -> None:
        self.notes = msgpack.decode(notes, type=_Notes)
        self.judge.pool = [
            Assessed(
                Tree(formula_of(each.genome)), each.loss, *each.lengths, each.exact, each.shrunk
            )
            for each in self.notes.pool
        ]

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

    def prepare(self, generation: int) -> Callable[[Array], None]:
        self.generation, runs, settings = generation, self.runs, self.settings
        if not self.breeding:
            return lambda queue: None
        if runs["stale"].any():
            runs["solved"], self.notes.since = False, generation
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

    def warm_up(self) -> None:
        """One generation of a search of its own reaches every kernel."""
        if anneal.signatures:  # type: ignore[attr-defined]
            return
        x = np.arange(1.0, 9.0)
        problem = Problem("", ("x",), "y", x[None], x + x % 3, np.ones(8), "squared")
        search = FitSearch(FitSettings(name="warm-up", brood=1, population=1), problem, np.ones(1))
        search.runs["gamma"] = 1.0
        search.prepare(1)(x)
        search.conclude()
        problem.error(to_program(parse("x", "x"), "x").predict(problem.inputs))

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

    def _judge_finds(self) -> None:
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
                    products[min(len(products), 1) :] = [genome_of(formula)]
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

    def _candidate(self, found: Assessed) -> Candidate:
        formula, error, held_out = with_saturations(found.tree.formula()), found.error, None
        if found.exact:  # at this size, errors depend on who works them out
            error = self._error_of(formula, self.judge.evidence.problem.under(found.loss))
        if len(self.judge.unseen):
            held_out = self._error_of(
                formula, self.problem.rows(self.judge.unseen).under(found.loss)
            )
        return Candidate(
            genome_of(formula),
            self.settings.gamma,
            error,
            0,
            Tree(formula).size,
            held_out,
            found.loss,
            found.length,
            found.shrunk,
        )

    @staticmethod
    def _error_of(formula: Node, problem: Problem) -> float:
        program = to_program(formula, problem.variables)
        problem = problem.having(program.used)
        return problem.error(program.predict(problem.inputs)) if len(problem.targets) else math.inf

    def _good_enough(self, front: list[Assessed]) -> Assessed | None:
        """The smallest formula that meets a threshold for solved, other than being exact."""
        below, within, evidence = (
            self.problem.solved_below,
            self.problem.solved_within,
            self.judge.evidence,
        )
        if not below and within <= EXACT * self.problem.unit:
            return None
        for each in sorted(front, key=lambda each: each.size):
            misses = (each.tree.values(evidence.inputs, evidence.file) - evidence.targets)[
                : evidence.count
            ]
            if each.error < below or np.abs(misses[evidence.present(each.tree)]).max() < within:
                return each
        return None

    def conclude(self) -> tuple[Candidate, tuple[Candidate, ...]]:
        runs, before = self.runs, self.judge.best.length
        with np.errstate(all="ignore"):
            if self.breeding and not runs["solved"].all():
                self._judge_finds()
            front = self.judge.front()
            good = self._good_enough(front)
            self.candidates = {f: self.candidates.get(f) or self._candidate(f) for f in front}
        self.chosen = self.candidates[good or front[0]]
        # An exact formula ends the search, after a look for a shorter one.
        since = self.notes.since
        looked = self.generation >= since + min(40, 2 + since // 2 + self.chosen.size // 2)
        runs["solved"] |= bool(good) or (looked and self.judge.is_final(front[0]))
        runs["improved"], runs["new_champion"] = (
            self.judge.best.length < before and self.generation > 1,
            True,
        )
        runs["best"], runs["best_length"] = self.chosen.error, self.chosen.size
        runs["median"] = np.median([each.error for each in self.candidates.values()])
        runs["mean_length"] = self.chains["model"]["size"].mean(axis=1)
        return self.chosen, tuple(sorted(self.candidates.values(), key=lambda each: each.size))

    def champion(self, run: int) -> bytes:
        return self.chosen.genome

    def start_from(self, front: tuple[Candidate, ...]) -> None:
        with np.errstate(all="ignore"):
            for each in front:
                with suppress(*NO_VALUE):
                    formula = formula_of(each.genome, each.gamma)
                    loss = each.loss or self.judge.best.loss
                    self.judge.admit(self.judge.evidence.assess(Tree(formula), loss))
                    self.judge.consider(formula, loss, own=True)

    def inject(self, text: str) -> None:
        formula, evidence = parse(text, self.problem.variables), self.judge.evidence
        most = min(self.settings.max_operations, ONE_LINE)
        if written_out(list(in_order(formula))) > most:
            raise UserError(f"A seed has at most max_operations, which is {most}.")
        with np.errstate(all="ignore"):
            tree = Tree(formula)
            values = tree.values(evidence.inputs, evidence.file)[: evidence.count]
            if not np.isfinite(values[evidence.present(tree)]).all():
                raise UserError(
                    "The search cannot start from a formula that has no value at some row."
                )
            self.judge.consider(formula, self.judge.best.loss, own=True)
        self.notes.memory.seeds.append(genome_of(formula))
        self.notes.refined, self.runs["stale"] = False, True

    @classmethod
    def footprint(cls, settings: FitSettings, problem: Problem) -> int:
        if len(problem.targets) < FEWEST_ROWS:
            raise UserError(
                f"A fit needs {FEWEST_ROWS} rows, and there are {len(problem.targets)}."
            )
        rows = min(len(problem.targets), tuning.MOST_ROWS)
        view = 8 * rows * (INPUTS + 2 * tuning.MOST_INPUTS + len(problem.inputs))
        return (
            (settings.population + settings.max_operations + 1) * CHAIN.itemsize
            + RULES.itemsize
            + view
        )

    @classmethod
    def program(
        cls, settings: FitSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        return to_program(formula_of(genome, gamma), problem.variables)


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
