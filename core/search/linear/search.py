"""The runs of a linear arm."""

from collections.abc import Callable, Sequence

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.errors import UserError
from mwm.core.machine.evaluator import Programs, register_file
from mwm.core.machine.program import Program, assemble
from mwm.core.problems.problem import Problem
from mwm.core.search.interface import BIRTH, Gene, Members, Search, check_rows
from mwm.core.search.linear import genes
from mwm.core.search.linear.breeding import OPERATORS
from mwm.core.search.linear.kernels import evolve
from mwm.core.search.linear.layout import SLOT, SLOTS, Code, Populations, Rules, Scratch
from mwm.core.search.linear.settings import LinearSettings
from mwm.core.search.linear.slots import PAPER_WIDTH
from mwm.core.search.umda import mean_probabilities


def _cut(genomes: Array, lengths: Array) -> list[bytes]:
    data, stride, size = genomes.tobytes(), genomes.strides[0], genomes.itemsize
    return [data[i * stride : i * stride + n * size] for i, n in enumerate(lengths.tolist())]


class LinearSearch(Search[LinearSettings]):
    operators, steady_state = OPERATORS, True

    def __init__(self, settings: LinearSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        count, self.gene = len(streams), genes.gene_type(settings)
        self.set_size = genes.SET_SIZES[settings.instructions]
        self.populations = Populations(
            genomes=aligned((count, settings.population, settings.max_length), self.gene),
            lengths=aligned((count, settings.population), np.int16),
            reaches=aligned((count, settings.population), np.int16),
            errors=aligned((count, settings.population)),
            champions=aligned((count, settings.max_length), self.gene),
            counts=aligned((count, self.set_size, 1)),
            totals=aligned((count,)),
        )
        self.state |= self.populations._asdict()
        self.offspring = np.zeros((0, settings.max_length), self.gene)
        self.start = assemble(genes.start(settings).writes)

    def prepare(self, generation: int) -> Callable[[Array], None]:
        s, goal = self.settings, self.problem.goal
        if not (self.breeding or self.runs["stale"].any()):
            return lambda queue: None
        levels = genes.LEVELS if s.blend == "evolved" else 1
        rules = Rules(
            self.set_size,
            levels,
            s.initial_length,
            s.mutation_length,
            s.crossover_rate,
            s.homologous_share,
            s.point_share,
            s.point_mutations,
            s.tournament,
            s.replacement_tournament,
            s.umda == "guide",
            s.umda_rate,
            max(1, round(s.umda_share * s.population)),
            s.blend in ("linear", "saturating"),
            self.breeding,
        )
        gammas, table_of_run = np.unique(self.runs["gamma"], return_inverse=True)
        stride = PAPER_WIDTH if len(goal.targets) == PAPER_WIDTH else 1
        tables = np.array([genes.gene_code(s, gamma, stride) for gamma in gammas.tolist()])
        code = Code(self.start, tables, table_of_run, genes.live_sets())
        state = (self.runs, rules, self.populations, code, goal)
        return lambda queue: evolve(queue, *state, self.scratch(self._scratch))

    def _scratch(self) -> Scratch:
        s = self.settings
        file = register_file(genes.register_count(s), self.problem.inputs)
        files = aligned((SLOTS, *file.shape))
        files[:] = file
        return Scratch(
            files=files,
            tapes=aligned((SLOTS, s.max_length), self.gene),
            slots=np.full(SLOTS, -1, SLOT),
            child=aligned((s.max_length,), self.gene),
            spare=aligned((s.population,)),
            ladder=aligned((self.set_size,)),
            tally=aligned((self.set_size * genes.LEVELS,), np.int32),
            births=self.observed,
            offspring=self.offspring,
        )

    def observe(self) -> None:
        self.observed = np.zeros(self.settings.population, BIRTH)
        self.offspring = np.zeros_like(self.populations.genomes[0])

    def births(self) -> tuple[Array, list[bytes]]:
        return self.observed.copy(), _cut(self.offspring, self.observed["length"])

    def population(self) -> Members:
        runs = self.populations
        lengths = runs.lengths[0].astype(int)
        return Members(_cut(runs.genomes[0], lengths), runs.errors[0].copy(), lengths)

    def champion(self, run: int) -> bytes:
        return self.populations.champions[run, : self.runs["best_length"][run]].tobytes()

    def probabilities(self) -> Floats:
        counts, totals = self.populations.counts, self.populations.totals
        return mean_probabilities(
            counts, totals, np.array([self.set_size]), self.settings.umda_rate
        )

    def inject(self, text: str) -> None:
        if not genes.is_listing(text):
            example = self.settings.example
            raise UserError(f"A linear arm is seeded with a listing, such as: {example}")
        genome, runs = genes.parse(text, self.settings), np.arange(len(self.runs))
        worst = self.populations.errors.argmax(axis=1)  # before generation 1, the first member
        self.populations.genomes[runs, worst, : len(genome)] = genome
        self.populations.lengths[runs, worst] = len(genome)
        self.populations.errors[runs, worst] = -np.inf  # so that a second seed takes another place
        self.runs["stale"] = True

    @classmethod
    def footprint(cls, settings: LinearSettings, problem: Problem) -> int:
        if len(problem.inputs) != 1:
            raise UserError(
                f"Linear GP reads one input, and this problem has {len(problem.inputs)}. "
                "Use the fit preset, or leave columns out with --ignore."
            )
        check_rows(problem)
        member = settings.max_length * genes.gene_type(settings).itemsize + 12
        return (settings.population + 2) * member + 1024

    @classmethod
    def program(
        cls, settings: LinearSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        return genes.program(settings, np.frombuffer(genome, genes.gene_type(settings)), gamma)

    @classmethod
    def programs(
        cls, settings: LinearSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        return genes.programs(settings, genomes, gamma)

    @classmethod
    def takes_as_seed(cls, text: str) -> bool:
        return genes.is_listing(text)

    @classmethod
    def typed(cls, settings: LinearSettings, problem: Problem, text: str) -> Program:
        """A listing is read in the arm's instruction set, and at its γ."""
        if not genes.is_listing(text):
            return super().typed(settings, problem, text)
        return genes.program(settings, genes.parse(text, settings), settings.gamma)

    @classmethod
    def genes(cls, settings: LinearSettings, problem: Problem) -> list[Gene]:
        return [Gene("", genes.INSTRUCTIONS[: genes.SET_SIZES[settings.instructions]])]
