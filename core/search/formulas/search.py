"""A fit arm: its explorers, the user's own models, and the front that they make together."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from msgspec import Struct, msgpack

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.fitting.least_squares import triangles
from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.fitting.statement import plain_names, stated
from mwm.core.formula.expression import to_program
from mwm.core.formula.form import Equation
from mwm.core.formula.parser import parse
from mwm.core.formula.printer import ONE_LINE, write
from mwm.core.formula.writing import with_saturations
from mwm.core.machine.program import Program
from mwm.core.problems.problem import EXACT, FITTED_ROWS, Problem
from mwm.core.problems.settings import MOST_MODELS
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.equations import assessed, fit_stated, usual_group
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.explorer import Explorer, Notes, Stored
from mwm.core.search.formulas.genome import equation_of, formula_of, genome_of
from mwm.core.search.formulas.groups import GroupJudge, parts_of
from mwm.core.search.formulas.kernels.annealing import anneal
from mwm.core.search.formulas.kernels.layout import CHAIN, INPUTS, RULES
from mwm.core.search.formulas.pruning import NO_VALUE
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.interface import Search
from mwm.core.search.results import Candidate
from mwm.core.search.settings import FEWEST_ROWS


class _Checkpoint(Struct):
    """What it keeps besides the chains."""

    explorers: list[Notes]
    models: list[str]
    pinned: list[Stored]
    since: int
    groups: tuple[list[Stored], set[int], float] | None


class FitSearch(Search[FitSettings]):
    stops_when_solved = True
    revision = 5

    @np.errstate(all="ignore")
    def __init__(self, settings: FitSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        parts, self.groups = zip(*parts_of(problem), strict=True)
        self.explorers = [Explorer(settings, part, self.runs) for part in parts]
        for number, each in enumerate(self.explorers):
            self.state |= {f"chains {number}": each.chains, f"archives {number}": each.archives}
        self.explorer, self.judge = self.explorers[0], self.explorers[0].judge
        if problem.groups.are_named:
            self.judge = GroupJudge(problem, self.judge.allowed, settings.max_operations)
            self.judge.begin()
        # The user's own models as they were stated, and those of them that have been fitted.
        self.models: list[str] = []
        self.pinned: list[Assessed] = []
        self.shared: Sequence[str] | None = None
        self.candidates: dict[tuple[Assessed, str], Candidate] = {}
        self.generation = self.since = 0  # the latter is that of the groups' best formula

    def dump(self) -> bytes:
        judge, groups = self.judge, None
        if isinstance(judge, GroupJudge):
            groups = list(map(Stored.of, judge.pool)), judge.tried, judge.credit
        notes, pinned = [each.dump() for each in self.explorers], list(map(Stored.of, self.pinned))
        return msgpack.encode(_Checkpoint(notes, self.models, pinned, self.since, groups))

    def restore(self, notes: bytes) -> None:
        saved = msgpack.decode(notes, type=_Checkpoint)
        for explorer, own in zip(self.explorers, saved.explorers, strict=True):
            explorer.restore(own)
        self.models, self.since = saved.models, saved.since
        self.pinned = [each.assessed() for each in saved.pinned]
        if saved.groups and isinstance(self.judge, GroupJudge):
            pool, self.judge.tried, self.judge.credit = saved.groups
            self.judge.pool = [each.assessed() for each in pool]

    def prepare(self, generation: int) -> Callable[[Array], None]:
        """The explorers take turns with all the runs."""
        self.generation, runs = generation, self.runs
        if not self.breeding:
            return lambda queue: None
        earlier, turn = divmod(generation - 1, len(self.explorers))
        self.explorer = self.explorers[turn]
        if runs["stale"].any():
            runs["solved"], self.since, self.explorer.notes.since = False, generation, earlier + 1
        return self.explorer.prepare(earlier + 1, self.settings)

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
        triangles(np.ones((1, 1)), np.ones(1, np.int64))
        problem.error(to_program(parse("x", "x"), "x").predict(problem.inputs))

    def _program(self, found: Assessed) -> tuple[bytes, Program]:
        genome = genome_of(found.equation or with_saturations(found.tree.formula()))
        return genome, self.program(self.settings, self.problem, genome, 1.0)

    def _candidate(self, found: Assessed, measure: str) -> Candidate:
        (genome, program), error, held_out = self._program(found), found.error, None
        number = self.pinned.index(found) + 1 if found in self.pinned else 0
        if found.exact or found.loss != measure:  # so small, errors depend on who works them out
            error = _error_of(program, self.judge.evidence.problem.under(measure))
        if len(unseen := self.problem.order[FITTED_ROWS : 2 * FITTED_ROWS]) and not number:
            held_out = _error_of(program, self.problem.rows(unseen).under(found.loss))
        size = write(program, self.problem.variables).operations
        figures = error, 0, size, held_out, found.loss, found.length, found.shrunk, number
        return Candidate(genome, self.settings.gamma, *figures)

    def _good_enough(self, front: list[Assessed]) -> Assessed | None:
        """The smallest formula that meets a threshold for solved, other than being exact."""
        below, within = self.problem.solved_below, self.problem.solved_within
        if not below and within <= EXACT * self.problem.unit:
            return None
        for each in sorted(front, key=lambda each: each.size):
            program = self._program(each)[1]
            rows = self.judge.evidence.problem.having(program.used)
            if (
                each.error < below
                or np.abs(program.predict(rows.inputs) - rows.targets).max() < within
            ):
                return each
        return None

    def _fit_models(self) -> None:
        """Those that are new. Each then seeds the search."""
        for text in self.models[len(self.pinned) :]:
            found = fit_stated(
                stated(text, self.problem), self.problem, self.judge.evidence, self.shared
            )
            self.pinned.append(found)
            assert found.equation
            for explorer, group in zip(self.explorers, self.groups, strict=True):
                if found.size <= self.settings.max_operations:
                    explorer.seed(
                        found.equation.in_group(
                            usual_group(found.equation) if group is None else group
                        )
                    )

    def _front(self) -> list[Assessed]:
        """The recommended formula first. It is a stated model unless another is clearly better."""
        found = self.judge.front()
        if not self.pinned:
            return found
        own = min(self.pinned, key=lambda each: each.length)
        best = own if own.length < found[0].length + RIVALRY else found[0]

        def is_stated(each: Assessed) -> bool:
            return any(
                (each.exact and p.exact and each.size >= p.size)
                or math.isclose(each.misfit, p.misfit, abs_tol=0.01)
                for p in self.pinned
            )

        others = [*self.pinned, *(each for each in found if not is_stated(each))]
        best = own if is_stated(best) else best
        return [best, *(each for each in others if each is not best)]

    @np.errstate(all="ignore")
    def conclude(self) -> tuple[Candidate, tuple[Candidate, ...]]:
        runs, judge, before = self.runs, self.judge, self.judge.best.length
        self._fit_models()
        if self.breeding and not runs["solved"].all():
            self.explorer.judge_finds()
            if isinstance(judge, GroupJudge):
                judge.look_through(self.explorer.judge.pool, 2 * tuning.JUDGING_WORK * len(runs))
        front = self._front()
        good = self._good_enough(front)
        measure = (good or front[0]).loss
        keys = [(each, measure) for each in front]
        self.candidates = {key: self.candidates.get(key) or self._candidate(*key) for key in keys}
        self.chosen = self.candidates[good or front[0], measure]
        improved = judge.best.length < before
        self.since = self.generation if improved else self.since
        # An exact formula ends the search, after a look for a shorter one.
        since = self.since if isinstance(judge, GroupJudge) else self.explorer.notes.since
        looked = self.generation >= since + min(40, 2 + since // 2 + self.chosen.size // 2)
        runs["solved"] |= bool(good) or (looked and judge.is_final(front[0]))
        runs["improved"], runs["new_champion"] = improved and self.generation > 1, True
        runs["best"], runs["best_length"] = self.chosen.error, self.chosen.size
        runs["median"] = np.median([each.error for each in self.candidates.values()])
        runs["mean_length"] = self.explorer.chains["model"]["size"].mean(axis=1)
        return self.chosen, tuple(sorted(self.candidates.values(), key=lambda each: each.size))

    def champion(self, run: int) -> bytes:
        return self.chosen.genome

    def pin(self, models: Sequence[str], shared: Sequence[str] | None) -> None:
        texts = (stated(text, self.problem).text for text in models)
        self.models, self.shared = list(dict.fromkeys([*self.models, *texts])), shared

    @np.errstate(all="ignore")
    def start_from(self, front: tuple[Candidate, ...]) -> None:
        judge = self.judge
        for each in sorted(front, key=lambda each: each.stated):
            equation, loss = equation_of(each.genome), each.loss or judge.best.loss
            with suppress(*NO_VALUE):
                if equation and each.stated:
                    self.pin([equation.text], self.shared)
                elif equation:
                    judge.admit(assessed(judge.evidence, equation, loss))
                else:
                    formula = formula_of(each.genome, each.gamma)
                    judge.admit(judge.evidence.assess(Tree(formula), loss))
                    judge.consider(formula, loss, own=True)

    @np.errstate(all="ignore")
    def inject(self, text: str) -> None:
        """A formula with constants to fit is pinned as a model."""
        equation = stated(text, self.problem)
        most = min(self.settings.max_operations, ONE_LINE)
        if equation.names and len(self.models) == MOST_MODELS:
            raise UserError(f"A fit takes at most {MOST_MODELS} models.")
        if equation.names:
            self.pin([text], self.shared)
        elif Tree(equation.graph).size > most:
            raise UserError(f"A seed has at most max_operations, which is {most}.")
        else:
            for explorer in self.explorers:
                explorer.seed(equation.graph)
        self.runs["stale"] = True

    @classmethod
    def footprint(cls, settings: FitSettings, problem: Problem) -> int:
        if len(problem.targets) < FEWEST_ROWS:
            raise UserError(
                f"A fit needs {FEWEST_ROWS} rows, and there are {len(problem.targets)}."
            )
        rows = min(len(problem.targets), FITTED_ROWS)
        view = 8 * rows * (INPUTS + 2 * tuning.MOST_INPUTS + len(problem.inputs))
        explorers = 1 if not problem.groups.are_named else 2 + tuning.LONE_GROUPS
        return explorers * (
            (settings.population + settings.max_operations + 1) * CHAIN.itemsize
            + RULES.itemsize
            + view
        )

    @classmethod
    def program(
        cls, settings: FitSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        if equation := equation_of(genome):
            return equation.program(plain_names(equation, problem))
        return to_program(formula_of(genome, gamma), problem.variables)

    @classmethod
    def equation(cls, problem: Problem, genome: bytes) -> Equation:
        if equation := equation_of(genome):
            return equation
        return Equation.freed(formula_of(genome), problem.variables)

    @classmethod
    @np.errstate(all="ignore")
    def typed(cls, settings: FitSettings, problem: Problem, text: str) -> Program:
        """With its constants fitted."""
        rows = problem.sample(tuning.WORKING_ROWS)
        equation = fit_stated(stated(text, problem), rows, Evidence(rows), None).equation
        assert equation
        return equation.program(plain_names(equation, problem))


def _error_of(program: Program, problem: Problem) -> float:
    problem = problem.having(program.used)
    return problem.error(program.predict(problem.inputs)) if len(problem.targets) else math.inf
