"""The runs of a fit arm: islands of annealing chains that share one error-size front."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.errors import UserError
from mwm.core.machine.expression import Node, constant, in_order, to_program
from mwm.core.machine.formula import ONE_LINE, Notation, write_graph, written_out
from mwm.core.machine.losses import LOSS_CODES
from mwm.core.machine.operators import CONSTANT, COPY, OPCODES, OPERATORS
from mwm.core.machine.parser import parse
from mwm.core.machine.program import Program
from mwm.core.problems.problem import EXACT, Problem
from mwm.core.search.fit import models, rows
from mwm.core.search.fit.choice import STANDING, recommend
from mwm.core.search.fit.kernels import Rules, evolve, judge, usable
from mwm.core.search.fit.layout import MODEL, SPACE, WALKER
from mwm.core.search.fit.settings import FitSettings
from mwm.core.search.interface import FEWEST_ROWS, Candidate, Search

# The search starts on a sample this large, and doubles it each time the generation quadruples.
FIRST_SAMPLE, FIRST_DOUBLING = 1024, 64
# In a table with gaps, one choice of columns lasts this many generations.
TURN = 3


def _measured(models: Array) -> Floats:
    """The loss on the rows, without the handicap for risk."""
    return np.asarray(models["loss"] / models["risk"])


class FitSearch(Search[FitSettings]):
    stops_when_solved = True
    revision = 2

    def __init__(self, settings: FitSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        sizes = settings.max_operations + 1
        self.walkers = aligned((len(streams), settings.population), WALKER)
        self.archives = aligned((len(streams), sizes), MODEL)
        # The front is fitted to the training rows. Its finished forms are refitted to all rows.
        self.front, self.finished = aligned((sizes,), MODEL), aligned((sizes,), MODEL)
        self.archives["loss"] = self.front["loss"] = math.inf
        self.archives["risk"] = 1.0
        self.exact_since = np.zeros(2, np.int64)  # size and generation
        self.state |= {
            "walkers": self.walkers,
            "archives": self.archives,
            "front": self.front,
            "finished": self.finished,
            "exact_since": self.exact_since,
        }
        self.generation = 0
        self.candidates: dict[int, Candidate] = {}

        self.training, self.held_out = rows.split(problem)
        both = self.both = np.concatenate([self.training, self.held_out])
        trains = np.arange(len(both)) < len(self.training)
        self.shares = np.array(
            [rows.shares(problem, both, each) for each in (trains, ~trains, True)]
        )
        self.ranges = rows.ranges(problem)
        y = problem.targets[both] / problem.unit
        self.floor = float(1e-11 * y.std() + 1e-15 * np.abs(y).max()) ** 2 + 1e-60
        self.court = (
            self.shares,
            len(both),
            rows.file_for(problem, both),
            self.ranges,
            self._space(len(self.training)),
        )

    def _space(self, training: int) -> Array:
        space = aligned((1,), SPACE)
        space["inputs"], space["floor"] = len(self.problem.inputs), self.floor
        loss = self.problem.measure
        space["loss"], space["reweighted"] = LOSS_CODES[loss.name], not loss.is_least_squares
        space["exponent"], space["unit"] = 2 / loss.power, self.problem.unit
        space["with_intercept"] = 1
        space["max_parameters"] = max(2, 2 * training // 3)
        space["max_phase"] = math.tau * (1 + training / 5)
        space["target_span"] = np.ptp(self.problem.targets / self.problem.unit) + 1e-300
        ops = sorted({OPCODES[name] for name in self.settings.functions})
        space["allowed"][0, ops] = 1
        for arity, kind, count in ((1, "unary", "unaries"), (2, "binary", "binaries")):
            chosen = [op for op in ops if OPERATORS[op].arity == arity]
            space[kind][0, : len(chosen)], space[count] = chosen, len(chosen)
        return space

    def _sample(self, generation: int) -> int:
        doublings = (max(generation, 0) // FIRST_DOUBLING * 2).bit_length() // 2
        return min(len(self.training), FIRST_SAMPLE << doublings)

    def prepare(self, generation: int) -> Callable[[Array], None]:
        self.generation, sample = generation, self._sample(generation)
        if self.runs["stale"].any():
            self.runs["solved"], self.exact_since[:] = False, 0
        resting = bool(generation and self.runs["solved"].all())
        size, since = self.exact_since.tolist()
        rules = Rules(
            steps=max(2, 25_000 // (sample + 100)),
            brood=self.settings.brood,
            # Once a formula is exact, only a smaller one can be better.
            cap=max(size - 1, 2) if since else self.settings.max_operations,
            patience=6.0 + 0.1 * math.sqrt(generation * 100),
            rescore=sample != self._sample(generation - 1),
        )
        self.before = np.where(self.runs["stale"] | rules.rescore, -math.inf, self.runs["best"])
        training, ranges = self.training, self.ranges.copy()
        if self.problem.gaps:
            used = self._used(self.front[self.front["loss"].argmin()])
            columns = rows.columns_in_turn(self.problem, generation // TURN, used)
            training = training[self.problem.present(columns)[training]]
            ranges[list(self.problem.gaps.keys() - columns)] = np.nan
            rules = rules._replace(rescore=True)
        key = training[:sample].tobytes() + ranges.tobytes()

        def job(queue: Array) -> None:
            if resting:
                return
            benches: dict[bytes, tuple[Floats, Floats, Array]] = self.scratch(dict)
            if key not in benches:
                benches.clear()
                file = rows.file_for(self.problem, training[:sample])
                benches[key] = file, ranges, self._space(len(training))
            state = (self.walkers, self.archives, self.front)
            evolve(queue, self.runs, rules, *state, *benches[key])

        return job

    @staticmethod
    def _used(model: Array) -> set[int]:
        nodes = [term["nodes"][: term["length"]] for term in model["terms"][: model["count"]]]
        return {int(value) for each in nodes for op, value in each.tolist() if op == COPY}

    def _judge(self, found: Array) -> bool:
        """On the rows that have its inputs."""
        shares = self.shares
        if self.problem.gaps:
            shares = shares.copy()
            shares[:, : len(self.both)] *= self.problem.present(self._used(found[0]))[self.both]
            if not shares.any(axis=1).all():
                return False
            shares /= shares.sum(axis=1, keepdims=True)
        return judge(found, self.front, self.finished, shares, *self.court[1:])

    def warm_up(self) -> None:
        super().warm_up()
        judge(np.zeros(1, MODEL), self.front[:1].copy(), self.finished[:1].copy(), *self.court)
        self._error_of(constant(0))

    def _error(self, loss: Floats) -> Floats:
        """The kernels' loss in the problem's own units."""
        measure = self.problem.measure
        rows_counted = self.problem.weights.sum() ** (1 / measure.power) if measure.summed else 1
        return np.asarray(np.sqrt(loss) * self.problem.unit * rows_counted)

    def _candidate(self, slot: int) -> Candidate:
        model = self.front[slot]
        terms, gamma = models.sum_of(self.finished[slot], self.problem.unit), float(model["gamma"])
        error, held_out = self._error(np.array([_measured(model), model["held_out"]])).tolist()
        formula = models.graph_of(terms, gamma)
        if model["loss"] <= self.floor:
            formula = self._plainest(terms, gamma, float(self._error(model["loss"])))
            if model["held_out"] <= self.floor:  # the kernels do not tell such errors apart
                error = held_out = self._error_of(formula)
        return Candidate(models.genome_of(formula), gamma, error, 0, self._size(formula), held_out)

    def _size(self, formula: Node) -> int:
        return write_graph(formula, self.problem.variables, Notation()).operations

    def _error_of(self, formula: Node) -> float:
        program = to_program(formula, self.problem.variables)
        problem = self.problem.having(program.used)
        return problem.error(program.predict(problem.inputs))

    def _plainest(self, terms: bytes, gamma: float, error: float) -> Node:
        """An exact model may read 2.25 − (x − 1.4999999999)². Take a plainer one that is exact."""
        given = models.graph_of(terms, gamma)
        limit = min(self.settings.max_operations, 2 * self._size(given) + 2)
        for form in [models.expanded(terms), terms] if gamma == 1 else [terms]:
            for tolerance in (1e-8, 1e-11, 1e-14, 0):
                plain = models.graph_of(models.rounded(form, tolerance), gamma)
                if self._size(plain) <= limit and self._error_of(plain) <= error:
                    return plain
        return given

    def conclude(self) -> tuple[Candidate, tuple[Candidate, ...]]:
        runs, losses = self.runs, self.archives["loss"]
        best, chains = self._error(_measured(self.archives).min(axis=1)), self.walkers["model"]
        runs["new_champion"] = best != self.before
        runs["improved"], runs["best"] = best < self.before * (1 - 1e-9), best
        runs["best_length"] = _measured(self.archives).argmin(axis=1)
        runs["median"] = np.median(self._error(_measured(chains)), axis=1)
        runs["mean_length"] = chains["size"].mean(axis=1)

        fresh = np.where(self.archives["fresh"] > 0, losses, math.inf)
        self.archives["fresh"] = 0
        leading = fresh.min(axis=0) <= np.minimum.accumulate(losses.min(axis=0))
        for slot in np.flatnonzero(leading).tolist():
            if fresh[:, slot].min() < math.inf:
                found = self.archives[fresh[:, slot].argmin(), slot : slot + 1]
                if self._judge(found):
                    self.candidates.pop(slot, None)

        losses = self.front["loss"]
        slots = np.flatnonzero(
            losses < np.minimum.accumulate(np.r_[math.inf, losses[:-1]])
        ).tolist()
        for slot in set(slots) - set(self.candidates):
            self.candidates[slot] = self._candidate(slot)
        figures = self.front[list(STANDING.names or ())][slots].tolist()
        entries = list(zip(figures, (self.candidates[slot] for slot in slots), strict=True))
        entries += [(self._standing(each), each) for each in self._unbeaten(slots)]
        entries.sort(key=lambda entry: entry[0][2])
        standings = np.array([standing for standing, _ in entries], STANDING)
        chosen = recommend(standings, len(self.training), len(self.held_out))
        self._stop_if_exact(*standings[chosen].tolist()[:3])
        front = tuple(candidate for _, candidate in entries)
        if good := self._good_enough(front):
            runs["solved"] = True
        return good or front[chosen], front

    def _good_enough(self, front: tuple[Candidate, ...]) -> Candidate | None:
        """The smallest formula that meets a threshold for solved, other than being exact."""
        below, within = self.problem.solved_below, self.problem.solved_within
        if not below and within <= EXACT * self.problem.unit:
            return None
        for each in front:
            if each.error < 2 * max(below, within * len(self.problem.targets)):
                program = self.program(self.settings, self.problem, each.genome, each.gamma)
                problem = self.problem.having(program.used)
                misses = np.abs((values := program.predict(problem.inputs)) - problem.targets)
                if problem.error(values) < below or misses.max() < within:
                    return each
        return None

    def _unbeaten(self, slots: list[int]) -> list[Candidate]:
        own = [self.candidates[slot] for slot in slots]
        return [
            each
            for each in self.inherited
            if not any(o.size <= each.size and o.error <= each.error for o in own)
        ]

    def _standing(self, candidate: Candidate) -> tuple[float, float, int, int]:
        """What the choice needs to know of an inherited formula."""
        errors = np.array([candidate.error, candidate.held_out]) / self._error(np.ones(1))
        nodes = in_order(models.formula_of(candidate.genome, candidate.gamma))
        loss, held_out = np.maximum(errors**2, self.floor).tolist()
        return loss, held_out, candidate.size, sum(node.op == CONSTANT for node in nodes)

    def start_from_inherited(self) -> None:
        for candidate in self.inherited:
            with suppress(UserError):  # it stays on the front, though nothing is bred from it
                found = self._model(models.formula_of(candidate.genome, candidate.gamma))
                found["gamma"] = self.settings.gamma
                self._judge(found)

    def _stop_if_exact(self, loss: float, held_out: float, slot: int) -> None:
        """An exact formula ends the search, after a look for a shorter one."""
        size, since = self.exact_since.tolist()
        if loss > self.floor or held_out > 100 * self.floor:
            self.exact_since[:] = 0
        elif not since or slot != size:
            self.exact_since[:] = slot, self.generation
        elif self.generation >= since + min(80, since + slot):
            self.runs["solved"] = True

    def champion(self, run: int) -> bytes:
        model = self.archives[run, self.runs["best_length"][run]]
        terms = models.sum_of(model, self.problem.unit)
        return models.genome_of(models.graph_of(terms, float(model["gamma"])))

    def _model(self, graph: Node) -> Array:
        if written_out(list(in_order(graph))) > ONE_LINE:
            raise UserError(f"A seed has at most {ONE_LINE} operations.")
        seed = models.model_of(graph)
        if not usable(seed, self.settings.gamma, self.settings.max_operations, *self.court[2:]):
            raise UserError(
                "The search cannot start from that formula. It may have a pole in the data's "
                "range, a wave that is too fast for the rows, or more than max_operations."
            )
        return seed

    def inject(self, text: str) -> None:
        seed, first = self._model(parse(text, self.problem.variables)), self.walkers[:, 0]
        first["model"], first["cap"] = seed[0], self.settings.max_operations
        first["age"], first["life"] = 0, 1000
        first["temperature"] = first["parsimony"] = 1e-3
        self.runs["stale"] = True

    @classmethod
    def footprint(cls, settings: FitSettings, problem: Problem) -> int:
        if len(problem.targets) < FEWEST_ROWS:
            raise UserError(
                f"A fit needs {FEWEST_ROWS} rows, and there are {len(problem.targets)}."
            )
        return (settings.population + settings.max_operations + 1) * WALKER.itemsize

    @classmethod
    def program(
        cls, settings: FitSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        return to_program(models.formula_of(genome, gamma), problem.variables)
