"""The runs of a linear arm."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.errors import UserError
from mwm.core.machine.evaluator import Programs, register_file
from mwm.core.machine.instructions import INSTRUCTION
from mwm.core.machine.program import Program, assemble
from mwm.core.problems.problem import Problem
from mwm.core.search.interface import Gene, Search
from mwm.core.search.linear.breeding import OPERATORS
from mwm.core.search.linear.general import Expansion, GeneralSet
from mwm.core.search.linear.genes import PaperSet, live_sets
from mwm.core.search.linear.kernels import evolve
from mwm.core.search.linear.layout import SLOT, SLOTS, Code, Populations, Rules, Scratch
from mwm.core.search.linear.sets import InstructionSet, is_listing
from mwm.core.search.linear.settings import LinearSettings
from mwm.core.search.linear.slots import PAPER_WIDTH
from mwm.core.search.results import BIRTH, Members
from mwm.core.search.scaling import all_scaled, scaled
from mwm.core.search.selection import lexicase_room, points_for
from mwm.core.search.umda import mean_probabilities


@lru_cache(256)
def set_of(settings: LinearSettings, variables: tuple[str, ...]) -> InstructionSet:
    return (
        GeneralSet(settings, variables)
        if settings.instructions == "general"
        else PaperSet(settings)
    )


def _cut(genomes: Array, lengths: Array) -> list[bytes]:
    data, stride, size = genomes.tobytes(), genomes.strides[0], genomes.itemsize
    return [data[i * stride : i * stride + n * size] for i, n in enumerate(lengths.tolist())]


class LinearSearch(Search[LinearSettings]):
    operators, steady_state = OPERATORS, True

    def __init__(self, settings: LinearSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.set = set_of(settings, problem.variables)
        self.widths = np.array([len(field.choices) for field in self.set.fields])
        count, members, gene = len(streams), settings.population, self.set.gene_type
        self.populations = Populations(
            genomes=aligned((count, members, settings.max_length), gene),
            lengths=aligned((count, members), np.int16),
            reaches=aligned((count, members), np.int16),
            errors=aligned((count, members)),
            champions=aligned((count, settings.max_length), gene),
            counts=aligned((count, int(self.widths.max()), len(self.widths))),
            totals=aligned((count,)),
            misses=aligned((count, points_for(settings, problem), members)),
        )
        self.state |= self.populations._asdict()
        self.offspring = np.zeros((0, settings.max_length), gene)
        self.start = assemble(self.set.start.writes)

    def prepare(self, generation: int) -> Callable[[Array], None]:
        s, goal, templates = self.settings, self.problem.goal, None
        if not (self.breeding or self.runs["stale"].any()):
            return lambda queue: None
        rules = Rules(
            self.set.size,
            self.set.levels,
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
            s.parsimony,
            s.linear_scaling,
            self.set.registers.first,
        )
        gammas, table_of_run = np.unique(self.runs["gamma"], return_inverse=True)
        if isinstance(self.set, PaperSet):
            stride = PAPER_WIDTH if len(goal.targets) == PAPER_WIDTH else 1
            tables = np.array([self.set.table(gamma, stride) for gamma in gammas.tolist()])
        elif isinstance(self.set, GeneralSet):
            tables = np.zeros((len(gammas), 1), INSTRUCTION)
            templates = self.set.templates(gammas.tolist())
        code = Code(self.start, tables, table_of_run, live_sets(), self.widths)

        def job(queue: Array) -> None:
            scratch, expansion = self.scratch(self._scratch)
            evolve(
                queue, self.runs, rules, self.populations, code, goal, scratch, templates, expansion
            )

        return job

    def _scratch(self) -> tuple[Scratch, Expansion | None]:
        s, registers, gene = self.settings, self.set.registers, self.set.gene_type
        file, expansion = register_file(registers.total, self.problem.inputs), None
        points = points_for(s, self.problem)
        if isinstance(self.set, GeneralSet):
            file[registers.first - len(s.constants) : registers.first] = np.c_[list(s.constants)]
            expansion = self.set.expansion()
        # Lexicase selection has to know every member, and a general program runs whole.
        interleaved = not (points or expansion)
        files = aligned((SLOTS if interleaved else 1, *file.shape))
        files[:] = file
        scratch = Scratch(
            files=files,
            tapes=aligned((SLOTS, s.max_length), gene),
            slots=np.full(SLOTS, -1, SLOT),
            child=aligned((s.max_length,), gene),
            spare=aligned((s.population,)),
            ladder=aligned((len(self.widths), int(self.widths.max()))),
            lexicase=lexicase_room(points, s.population),
            tally=aligned((int(self.widths[0]) * self.set.levels,), np.int32),
            births=self.observed,
            offspring=self.offspring,
        )
        return scratch, expansion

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
        return mean_probabilities(counts, totals, self.widths, self.settings.umda_rate)

    def inject(self, text: str) -> None:
        if not is_listing(text):
            example = self.settings.example.replace("VARIABLE", self.problem.variables[0])
            raise UserError(f"A linear arm is seeded with a listing, such as: {example}")
        genome, runs = self.set.parse(text), np.arange(len(self.runs))
        worst = self.populations.errors.argmax(axis=1)  # before generation 1, the first member
        self.populations.genomes[runs, worst, : len(genome)] = genome
        self.populations.lengths[runs, worst] = len(genome)
        self.populations.errors[runs, worst] = -np.inf  # so that a second seed takes another place
        self.runs["stale"] = True

    @classmethod
    def footprint(cls, settings: LinearSettings, problem: Problem) -> int:
        settings.check(problem)
        genes = settings.max_length * set_of(settings, problem.variables).gene_type.itemsize
        return (settings.population + 2) * (genes + 12 + 8 * points_for(settings, problem)) + 1024

    @classmethod
    def program(
        cls, settings: LinearSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        instructions = set_of(settings, problem.variables)
        program = instructions.program(instructions.genes(genome), gamma)
        return scaled(program, problem) if settings.linear_scaling else program

    @classmethod
    def programs(
        cls, settings: LinearSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        programs = set_of(settings, problem.variables).programs(genomes, gamma)
        return all_scaled(programs, problem) if settings.linear_scaling else programs

    @classmethod
    def takes_as_seed(cls, text: str) -> bool:
        return is_listing(text)

    @classmethod
    def typed(cls, settings: LinearSettings, problem: Problem, text: str) -> Program:
        """A listing is read in the arm's instruction set, and at its γ."""
        if not is_listing(text):
            return super().typed(settings, problem, text)
        genome = set_of(settings, problem.variables).parse(text).tobytes()
        return cls.program(settings, problem, genome, settings.gamma)

    @classmethod
    def genes(cls, settings: LinearSettings, problem: Problem, numbers: int) -> list[Gene]:
        return set_of(settings, problem.variables).fields
