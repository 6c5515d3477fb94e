"""The search of a linear arm, which connects the linear kernels to the rest of the program.

It owns the arrays that hold the runs' populations, packs the arguments of each generation's kernel,
and turns genomes into programs. A genome, as records store it, is the bytes of a program's genes.

A run is stale if its members must be scored again. A seed is a program that the user has typed. A
miss is a member's error at one point, and a reach is how many of its last genes can matter.
"""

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
from mwm.core.search.linear.general_kernels import Expansion
from mwm.core.search.linear.general_set import GeneralSet
from mwm.core.search.linear.instruction_set import is_listing
from mwm.core.search.linear.kernels import evolve
from mwm.core.search.linear.layout import (
    FREE,
    SLOT,
    SLOTS,
    Code,
    Populations,
    Rules,
    Sampler,
    Scratch,
    Slots,
)
from mwm.core.search.linear.paper_set import PaperSet, live_sets
from mwm.core.search.linear.settings import LinearSettings
from mwm.core.search.linear.slots import PAPER_WIDTH
from mwm.core.search.results import BIRTH, Members
from mwm.core.search.scaling import all_with_scaling, with_scaling
from mwm.core.search.selection import lexicase_points, lexicase_scratch
from mwm.core.search.umda import mean_probabilities

# The paper's whole study has this many arms, each with an instruction set of its own.
_CACHED_SETS = 256
# These estimate a run's memory. Besides its genes, a member has a length, a reach and an error. A
# run also has a few more genomes, such as its champion, and its figures and counts.
_BYTES_PER_MEMBER = 2 + 2 + 8
_BYTES_PER_MISS = 8
_EXTRA_GENOMES = 2
_BYTES_PER_RUN = 1024


@lru_cache(_CACHED_SETS)
def _instruction_set(settings: LinearSettings, variables: tuple[str, ...]) -> PaperSet | GeneralSet:
    if settings.instructions == "general":
        return GeneralSet(settings, variables)
    return PaperSet(settings)


def _genome_bytes(genomes: Array, lengths: Array) -> list[bytes]:
    """Return the bytes of each row of `genomes[member, position]`, cut to that member's length."""
    _members, max_length = genomes.shape
    # Slicing one copy of all the bytes is quicker than converting each row.
    data = genomes.tobytes()
    starts = range(0, len(data), max_length * genomes.itemsize)
    return [
        data[start : start + length * genomes.itemsize]
        for start, length in zip(starts, lengths.tolist(), strict=True)
    ]


class LinearSearch(Search[LinearSettings]):
    """This holds and advances the runs of one linear arm. `Search` explains the public methods."""

    operators = OPERATORS  # These are the names of the genetic operators.
    steady_state = True  # An offspring can be a parent in the generation of its birth.

    def __init__(self, settings: LinearSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.instruction_set = _instruction_set(settings, problem.variables)
        self.field_choices = np.array([len(field.choices) for field in self.instruction_set.fields])
        self.start_code = assemble(self.instruction_set.start.writes)
        self.populations = self._allocate_populations()
        self.state |= self.populations._asdict()
        self.birth_genomes = np.zeros((0, settings.max_length), self.instruction_set.gene_type)

    def _allocate_populations(self) -> Populations:
        runs = len(self.runs)
        members = self.settings.population
        max_length = self.settings.max_length
        gene_type = self.instruction_set.gene_type
        return Populations(
            genomes=aligned((runs, members, max_length), gene_type),
            lengths=aligned((runs, members), np.int16),
            reaches=aligned((runs, members), np.int16),
            errors=aligned((runs, members)),
            champions=aligned((runs, max_length), gene_type),
            counts=aligned((runs, int(self.field_choices.max()), len(self.field_choices))),
            totals=aligned((runs,)),
            misses=aligned((runs, lexicase_points(self.settings, self.problem), members)),
        )

    def _allocate_scratch(self) -> tuple[Scratch, Expansion | None]:
        """Return one thread's working memory. Only the general set needs an expansion."""
        settings = self.settings
        instruction_set = self.instruction_set
        points = lexicase_points(settings, self.problem)
        file = register_file(instruction_set.registers.total, self.problem.inputs)
        expansion = None
        if isinstance(instruction_set, GeneralSet):
            instruction_set.fill_constants(file)
            expansion = instruction_set.allocate_expansion()

        # Lexicase selection has to know every member's misses, and a general program runs whole.
        can_interleave = points == 0 and expansion is None
        files = aligned((SLOTS if can_interleave else 1, *file.shape))
        files[:] = file
        tapes = aligned((SLOTS, settings.max_length), instruction_set.gene_type)
        most_choices = int(self.field_choices.max())
        ladder = aligned((len(self.field_choices), most_choices))
        scratch = Scratch(
            slots=Slots(states=np.full(SLOTS, FREE, SLOT), files=files, tapes=tapes),
            sampler=Sampler(self.field_choices, ladder),
            lexicase=lexicase_scratch(points, settings.population),
            child=aligned((settings.max_length,), instruction_set.gene_type),
            spare=aligned((settings.population,)),
            tally=aligned((most_choices * instruction_set.levels,), np.int32),
            births=self.observed,
            birth_genomes=self.birth_genomes,
        )
        return scratch, expansion

    def _rules(self) -> Rules:
        """Pack the settings as they are now, since the user can steer them between generations."""
        settings = self.settings
        return Rules(
            set_size=self.instruction_set.size,
            levels=self.instruction_set.levels,
            initial_length=settings.initial_length,
            mutation_length=settings.mutation_length,
            crossover_rate=settings.crossover_rate,
            homologous_share=settings.homologous_share,
            point_share=settings.point_share,
            point_mutations=settings.point_mutations,
            tournament=settings.tournament,
            replacement_tournament=settings.replacement_tournament,
            umda_guides=settings.umda == "guide",
            umda_rate=settings.umda_rate,
            umda_selected=max(1, round(settings.umda_share * settings.population)),
            hard_at_one=settings.blend in ("linear", "saturating"),
            breeding=self.breeding,
            parsimony=settings.parsimony,
            linear_scaling=settings.linear_scaling,
            output_register=self.instruction_set.registers.r1,
        )

    def prepare(self, generation: int) -> Callable[[Array], None]:
        if not self.breeding and not self.runs["stale"].any():
            return lambda queue: None
        rules = self._rules()
        goal = self.problem.goal
        gammas, gamma_of_run = np.unique(self.runs["gamma"], return_inverse=True)
        if isinstance(self.instruction_set, PaperSet):
            # On the paper's number of points, the table holds offsets in place of register numbers.
            stride = PAPER_WIDTH if len(goal.targets) == PAPER_WIDTH else 1
            gene_table = self.instruction_set.gene_table
            gene_tables = np.array([gene_table(gamma, stride) for gamma in gammas.tolist()])
            templates = None
        else:
            gene_tables = np.zeros((len(gammas), 1), INSTRUCTION)  # These are never read.
            templates = self.instruction_set.templates(gammas.tolist())
        code = Code(gamma_of_run, self.start_code, gene_tables, live_sets())

        def job(queue: Array) -> None:
            scratch, expansion = self.scratch(self._allocate_scratch)
            evolve(
                queue, self.runs, rules, self.populations, code, goal, scratch, templates, expansion
            )

        return job

    def observe(self) -> None:
        settings = self.settings
        self.observed = np.zeros(settings.population, BIRTH)
        shape = (settings.population, settings.max_length)
        self.birth_genomes = np.zeros(shape, self.instruction_set.gene_type)

    def births(self) -> tuple[Array, list[bytes]]:
        return self.observed.copy(), _genome_bytes(self.birth_genomes, self.observed["length"])

    def population(self) -> Members:
        """Return the members of the first run, which is the only one of an observed search."""
        lengths = self.populations.lengths[0].astype(int)
        genomes = _genome_bytes(self.populations.genomes[0], lengths)
        return Members(genomes, self.populations.errors[0].copy(), lengths)

    def champion(self, run: int) -> bytes:
        length = self.runs["best_length"][run]
        return self.populations.champions[run, :length].tobytes()

    def probabilities(self) -> Floats:
        counts = self.populations.counts
        totals = self.populations.totals
        return mean_probabilities(counts, totals, self.field_choices, self.settings.umda_rate)

    def inject(self, text: str) -> None:
        """Put a typed listing in place of each run's worst member."""
        if not is_listing(text):
            example = self.settings.example.replace("VARIABLE", self.problem.variables[0])
            raise UserError(f"A linear arm is seeded with a listing, such as: {example}")
        genes = self.instruction_set.parse(text)
        populations = self.populations
        every_run = np.arange(len(self.runs))
        worst = populations.errors.argmax(axis=1)  # Before generation 1 this is the first member.
        populations.genomes[every_run, worst, : len(genes)] = genes
        populations.lengths[every_run, worst] = len(genes)
        # Until it is scored the seed counts as the best, so that a second seed takes another place.
        populations.errors[every_run, worst] = -np.inf
        self.runs["stale"] = True

    @classmethod
    def footprint(cls, settings: LinearSettings, problem: Problem) -> int:
        settings.check(problem)
        gene_type = _instruction_set(settings, problem.variables).gene_type
        genome_bytes = settings.max_length * gene_type.itemsize
        miss_bytes = _BYTES_PER_MISS * lexicase_points(settings, problem)
        member_bytes = genome_bytes + miss_bytes + _BYTES_PER_MEMBER
        return (settings.population + _EXTRA_GENOMES) * member_bytes + _BYTES_PER_RUN

    @classmethod
    def program(
        cls, settings: LinearSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        instruction_set = _instruction_set(settings, problem.variables)
        program = instruction_set.program(instruction_set.genes(genome), gamma)
        return with_scaling(program, problem) if settings.linear_scaling else program

    @classmethod
    def programs(
        cls, settings: LinearSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        programs = _instruction_set(settings, problem.variables).programs(genomes, gamma)
        return all_with_scaling(programs, problem) if settings.linear_scaling else programs

    @classmethod
    def takes_as_seed(cls, text: str) -> bool:
        return is_listing(text)

    @classmethod
    def typed(cls, settings: LinearSettings, problem: Problem, text: str) -> Program:
        """Read a typed program. A listing is read in the arm's instruction set, and at its γ."""
        if not is_listing(text):
            return super().typed(settings, problem, text)
        genes = _instruction_set(settings, problem.variables).parse(text)
        return cls.program(settings, problem, genes.tobytes(), settings.gamma)

    @classmethod
    def genes(cls, settings: LinearSettings, problem: Problem, numbers: int) -> list[Gene]:
        return _instruction_set(settings, problem.variables).fields
