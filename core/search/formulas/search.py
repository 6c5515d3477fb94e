"""A fit arm: the user's own models, the explorers that propose formulas, and their joint front.

An *explorer* searches one problem. Its runs propose formulas by annealing, in courses that are
called *chains*, and its judge keeps the best formulas in a *pool*. A problem without groups has one
explorer. With groups there are several, each with its own *part* of the problem, and a group judge
fits what they find to every group.

If the user states models, the first generation does nothing but fit them. So they can be shown at
once, and `--seconds 0` never compiles the search. Each model then *seeds* the explorers, which
means that some chains start from it.

A run is *stale* if it is new, or if its γ or the user's formulas have changed. `breeding` is false
once the budget of evaluations is spent.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from msgspec import Struct, msgpack

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.fitting.fit import fit
from mwm.core.fitting.result import FitResult, plain_names
from mwm.core.fitting.statement import stated
from mwm.core.formula.algebra import NO_VALUE_ERRORS
from mwm.core.formula.form import Form
from mwm.core.formula.printer import MOST_INLINE_OPERATIONS
from mwm.core.machine.program import Program
from mwm.core.noise.kinds import ADDITIVE
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.problems.settings import MOST_MODELS
from mwm.core.search.formulas.checkpoint import Notes, StoredFormula
from mwm.core.search.formulas.columns import MOST_INPUTS
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.formulas.explorer import JUDGING_WORK, Explorer
from mwm.core.search.formulas.front import Front, FrontWriter, join_with_models
from mwm.core.search.formulas.groups import MOST_PARTS, GroupJudge, parts_of
from mwm.core.search.formulas.judge import WORKING_ROWS
from mwm.core.search.formulas.kernels.annealing import anneal
from mwm.core.search.formulas.kernels.layout import CHAIN, INPUTS, RULES
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.interface import Search
from mwm.core.search.results import Candidate
from mwm.core.search.settings import FEWEST_ROWS

# An exact formula ends the search, after this range of generations of looking for a shorter one.
_SHORTEST_LOOK = 2
_LONGEST_LOOK = 40
# The group judge may do this many times the work of an explorer's judge.
_GROUP_WORK_FACTOR = 2


class _GroupNotes(Struct):
    """This is what a checkpoint keeps of the group judge."""

    pool: list[StoredFormula]
    tried: set[int]
    credit: float


class _Checkpoint(Struct):
    """This is what a checkpoint keeps besides the chains."""

    explorers: list[Notes]
    groups: _GroupNotes | None
    models: list[bytes]
    fitted_models: list[StoredFormula]
    seeded_models: int
    generations_without_search: int
    best_since: int


def _tiny_problem() -> Problem:
    x = np.arange(1.0, 9.0)
    return Problem("", ("x",), "y", x[None], x + x % 3, np.ones(len(x)), ADDITIVE.name)


class FitSearch(Search[FitSettings]):
    """This searches for a formula. Its runs share one result, which is the front."""

    stops_when_solved = True
    revision = 6  # of what a checkpoint keeps. A checkpoint of another revision is not loaded.

    @np.errstate(all="ignore")
    def __init__(self, settings: FitSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.parts = parts_of(problem)
        self.explorers = [Explorer(settings, part.problem, self.runs) for part in self.parts]
        for number, explorer in enumerate(self.explorers):
            self.state[f"chains {number}"] = explorer.chains
            self.state[f"archives {number}"] = explorer.archives
        self.explorer = self.explorers[0]  # the one whose turn it is
        # `judge` supplies the front. It is the group judge, or else the only explorer's judge.
        self.group_judge: GroupJudge | None = None
        if problem.groups.are_named:
            allowed = self.explorer.judge.allowed
            self.group_judge = GroupJudge(problem, allowed, settings.max_operations)
        self.judge = self.group_judge or self.explorer.judge
        self._front_writer = FrontWriter(problem, self.judge.evidence.problem)
        self._front: Front | None = None

        self.models: list[Form] = []  # as the user stated them
        self._shared: Sequence[str] | None = None  # the constants that groups must share
        self._fitted_models: list[Assessed] = []
        self._seeded_models = 0  # how many of the fitted models have seeded the explorers
        self.generation = 0
        self._generations_without_search = 0  # It is 1 if the first only fitted models.
        self._best_since = 0  # the generation of the judge's best formula

    def dump(self) -> bytes:
        variables = self.problem.variables
        group_notes = None
        if judge := self.group_judge:
            pool = [StoredFormula.of(found, variables) for found in judge.pool]
            group_notes = _GroupNotes(pool, judge.tried, judge.credit)
        checkpoint = _Checkpoint(
            [explorer.dump() for explorer in self.explorers],
            group_notes,
            [model.encode() for model in self.models],
            [StoredFormula.of(model, variables) for model in self._fitted_models],
            self._seeded_models,
            self._generations_without_search,
            self._best_since,
        )
        return msgpack.encode(checkpoint)

    def restore(self, notes: bytes) -> None:
        saved = msgpack.decode(notes, type=_Checkpoint)
        for explorer, explorer_notes in zip(self.explorers, saved.explorers, strict=True):
            explorer.restore(explorer_notes)
        if self.group_judge and saved.groups:
            self.group_judge.pool = [stored.assessed() for stored in saved.groups.pool]
            self.group_judge.tried = saved.groups.tried
            self.group_judge.credit = saved.groups.credit
        self.models = [Form.decode(model) for model in saved.models]
        self._fitted_models = [stored.assessed() for stored in saved.fitted_models]
        self._seeded_models = saved.seeded_models
        self._generations_without_search = saved.generations_without_search
        self._best_since = saved.best_since

    def _only_fits_models(self, generation: int) -> bool:
        return generation == 1 and bool(self.models)

    def warm_up(self) -> None:
        """Compile the kernels that the first generation needs, by solving a tiny problem."""
        problem = _tiny_problem()
        result = fit(stated("a*x", problem), problem)
        problem.error(result.program.predict(problem.inputs))
        if not self.models:
            self._compile_search()

    def get_ready(self, generation: int) -> None:
        """Fit any new models and compile the search. Neither counts against the time limit."""
        self._fit_new_models()
        if not self._only_fits_models(generation):
            self._compile_search()

    @staticmethod
    def _compile_search() -> None:
        """Compile the search's kernels by running a tiny search, unless they are loaded already."""
        if anneal.signatures:  # type: ignore[attr-defined]
            return
        settings = FitSettings(name="warm-up", brood=1, population=1)
        search = FitSearch(settings, _tiny_problem(), streams=np.ones(1))
        search.runs["gamma"] = 1.0
        job = search.prepare(generation=1)
        job(np.zeros(1, np.int64))
        search.conclude()

    def _begin_judging(self) -> None:
        """Give each judge that has nothing yet its first formulas."""
        for judge in (*(explorer.judge for explorer in self.explorers), self.judge):
            if not judge.pool:
                judge.begin()

    def _seed_with_models(self) -> None:
        """Seed the explorers with each new model, at the values that suit their parts."""
        for model in self._fitted_models[self._seeded_models :]:
            assert model.form
            if model.size > self.settings.max_operations:
                continue
            for explorer, part in zip(self.explorers, self.parts, strict=True):
                group = model.form.usual_group if part.group is None else part.group
                explorer.seed(model.form.in_group(group))
        self._seeded_models = len(self._fitted_models)

    @np.errstate(all="ignore")
    def prepare(self, generation: int) -> Callable[[Array], None]:
        """Return this generation's job. The explorers take turns, each with all the runs."""
        self.generation = generation
        if self._only_fits_models(generation):
            self._generations_without_search = 1
            return lambda queue: None
        self._begin_judging()
        self._seed_with_models()
        if not self.breeding:
            return lambda queue: None
        earlier_generations = generation - 1 - self._generations_without_search
        earlier_turns, whose_turn = divmod(earlier_generations, len(self.explorers))
        self.explorer = self.explorers[whose_turn]
        if self.runs["stale"].any():  # something has changed, so it is worth looking again
            self.runs["solved"] = False
            self._best_since = generation
            self.explorer.notes.best_since = earlier_turns + 1
        return self.explorer.prepare(earlier_turns + 1, self.settings)

    @np.errstate(all="ignore")
    def _fit_new_models(self) -> None:
        evidence = self.judge.evidence
        for model in self.models[len(self._fitted_models) :]:
            result = fit(model, self.problem, self._shared, evidence)
            assessed = evidence.assess_form(result.form, result.loss)
            assessed.length = result.length
            self._fitted_models.append(assessed)

    def _judge_finds(self) -> bool:
        """Judge what the runs have found, and tell whether there is a new best formula."""
        if not self.breeding or self.runs["solved"].all():
            return False
        length_before = self.judge.best.length
        self.explorer.judge_finds()
        if self.group_judge:
            allowance = _GROUP_WORK_FACTOR * JUDGING_WORK * len(self.runs)
            self.group_judge.look_through(self.explorer.judge.pool, allowance)
        return self.judge.best.length < length_before

    def _has_looked_for_shorter(self, size: int) -> bool:
        """Tell whether the best formula has stood for long enough to end the search.

        The look is longer for a formula that is large, or that took long to find.
        """
        since = self._best_since
        if not self.group_judge:
            # The explorer counts only its runs' finds, and not what pruning makes of them later.
            since = self.explorer.notes.best_since + self._generations_without_search
        look = min(_SHORTEST_LOOK + since // 2 + size // 2, _LONGEST_LOOK)
        return self.generation >= since + look

    @np.errstate(all="ignore")
    def conclude(self) -> tuple[Candidate, tuple[Candidate, ...]]:
        """Judge the runs' finds, and return the recommended formula and the whole front."""
        has_searched = not self._only_fits_models(self.generation)
        improved = has_searched and self._judge_finds()
        if improved:
            self._best_since = self.generation
        found = self.judge.front() if has_searched else []
        formulas = join_with_models(found, self._fitted_models)
        front = self._front_writer.write(formulas, self._fitted_models, self.settings.gamma)
        self._front = front

        best = front.recommended
        is_final = self._has_looked_for_shorter(best.size) and self.judge.is_final(formulas[0])
        runs = self.runs
        runs["solved"] |= front.is_good_enough or is_final
        runs["improved"] = improved and self.generation > 1
        runs["new_champion"] = True
        runs["best"] = best.error
        runs["best_length"] = best.size
        runs["median"] = np.median([candidate.error for candidate in front.candidates])
        runs["mean_length"] = self.explorer.chains["term_sum"]["size"].mean(axis=1)
        return best, front.candidates

    def champion(self, run: int) -> bytes:
        """Return the recommended formula, which all runs share."""
        assert self._front
        return self._front.recommended.genome

    def take_models(self, models: Sequence[Form], shared: Sequence[str] | None) -> None:
        self._shared = shared
        for model in models:
            if all(model.text != earlier.text for earlier in self.models):
                self.models.append(model)

    @np.errstate(all="ignore")
    def start_from(self, front: tuple[Candidate, ...]) -> None:
        """Take up an earlier search's front. A formula that has no value now is passed over.

        A candidate's `stated` numbers the user's models from 1, so sorting keeps their order.
        """
        self._begin_judging()
        judge = self.judge
        for candidate in sorted(front, key=lambda candidate: candidate.stated):
            form = Form.decode(candidate.genome)
            loss = candidate.loss or judge.best.loss
            with suppress(*NO_VALUE_ERRORS):
                if candidate.stated:
                    self.take_models([stated(form.text, self.problem)], self._shared)
                elif self.group_judge:
                    judge.admit(judge.evidence.assess_form(form, loss))
                else:
                    judge.admit(judge.evidence.assess(Tree(form.in_group()), loss))
                    judge.consider_users_formula(form.in_group(), loss)

    @np.errstate(all="ignore")
    def inject(self, text: str) -> None:
        """Take a typed formula: `a*x` has a name to fit and is a model, and `2*x` is a seed."""
        form = stated(text, self.problem)
        if form.names:
            if len(self.models) == MOST_MODELS:
                raise UserError(f"A fit takes at most {MOST_MODELS} models.")
            self.take_models([form], self._shared)
        else:
            most = min(self.settings.max_operations, MOST_INLINE_OPERATIONS)
            if Tree(form.graph).size > most:
                raise UserError(f"A seed has at most max_operations, which is {most}.")
            self._begin_judging()
            for explorer in self.explorers:
                explorer.seed(form.graph)
        self.runs["stale"] = True

    @classmethod
    def footprint(cls, settings: FitSettings, problem: Problem) -> int:
        if problem.row_count < FEWEST_ROWS:
            raise UserError(f"A fit needs {FEWEST_ROWS} rows, and there are {problem.row_count}.")
        rows = min(problem.row_count, FITTED_ROWS)
        # A run has working vectors, some inputs with their reciprocals, and a copy of all inputs.
        vectors = INPUTS + 2 * MOST_INPUTS + len(problem.inputs)
        view_bytes = vectors * rows * np.dtype(float).itemsize
        archive_places = settings.max_operations + 1
        chain_bytes = (settings.population + archive_places) * CHAIN.itemsize
        explorers = MOST_PARTS if problem.groups.are_named else 1
        return explorers * (chain_bytes + RULES.itemsize + view_bytes)

    @classmethod
    def program(
        cls, settings: FitSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        form = Form.decode(genome)
        return form.program(plain_names(form, problem))

    @classmethod
    def fit_result(cls, problem: Problem, candidate: Candidate) -> FitResult | None:
        if candidate.loss is None or candidate.length is None:
            return None
        return FitResult(Form.decode(candidate.genome), problem, candidate.loss, candidate.length)

    @classmethod
    def typed(cls, settings: FitSettings, problem: Problem, text: str) -> Program:
        """Fit the typed model's constants, on so few rows that the answer keeps up with typing."""
        return fit(stated(text, problem), problem.sample(WORKING_ROWS)).program
