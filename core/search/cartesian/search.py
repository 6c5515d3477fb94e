"""The search of a Cartesian arm, which connects the Cartesian kernels to the rest of the program.

It owns the arrays that hold the runs' populations and UMDAs, packs the arguments of each
generation's kernel, and describes the genes for the UMDA's pane.

A gene is a real number that is decoded to a choice. If genes have few choices, they are decoded by
a ladder of thresholds, which comes from the UMDA's `counts`. Otherwise each is decoded when it is
needed, from `tallies`, which count both single choices and blocks of them. A miss is a member's
error at one point. A run is stale if its members must be scored again.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.machine.evaluator import Programs, register_file
from mwm.core.machine.instructions import FIRST_INPUT, INSTRUCTION
from mwm.core.machine.operators import operator_of
from mwm.core.machine.program import Program, register_names
from mwm.core.problems.problem import Problem
from mwm.core.search.cartesian.active_nodes import WORD_BITS
from mwm.core.search.cartesian.breeding import OPERATORS, UMDA_SAMPLE
from mwm.core.search.cartesian.kernels import evolve
from mwm.core.search.cartesian.layout import (
    Distributions,
    Elites,
    Ladder,
    Machine,
    Parents,
    Populations,
    Rules,
    Scratch,
)
from mwm.core.search.cartesian.programs import program_of, programs_of
from mwm.core.search.cartesian.settings import CartesianSettings
from mwm.core.search.cartesian.wiring import (
    CHOICE,
    FIRST_INPUT_GENE,
    GENES_PER_NODE,
    Wiring,
    count_blocks,
    genome_length,
    source_registers,
    wiring_of,
)
from mwm.core.search.interface import Gene, Search
from mwm.core.search.results import BIRTH, SURVIVOR, Members
from mwm.core.search.scaling import all_with_scaling, with_scaling
from mwm.core.search.selection import lexicase_points, lexicase_scratch
from mwm.core.search.umda import mean_probabilities

# Genes are decoded by a ladder if none has more choices than this, and otherwise lazily.
MOST_LADDERED = 32
# The probabilities of all genes grow with the square of the nodes, so snapshots have the first few.
MOST_SHOWN_NODES = 30
_NO_BUDGET = 2**62
# A birth has this in place of a member until a kernel fills it in.
_UNBORN = -1
# These estimate a run's memory. A gene is held as a real and as a choice.
_BYTES_PER_GENE = 4 + 2
_BYTES_PER_MISS = 8
_BYTES_PER_COUNT = 8
_BYTES_PER_TALLY = 4
_BYTES_PER_RUN = 2048


class _CountSizes(NamedTuple):
    """These are the sizes of the two forms of a run's counts. The unused form has size 0."""

    ladder_choices: int
    tallies: int


def _count_sizes(wiring: Wiring) -> _CountSizes:
    most_choices = int(wiring.choices.max())
    if most_choices <= MOST_LADDERED:
        return _CountSizes(ladder_choices=most_choices, tallies=0)
    return _CountSizes(ladder_choices=0, tallies=int(wiring.tally_starts[-1]))


def _shown_genes(settings: CartesianSettings) -> int:
    """Return how many genes, from the first, have their probabilities in a snapshot."""
    if settings.nodes <= MOST_SHOWN_NODES:
        return genome_length(settings)
    return GENES_PER_NODE * MOST_SHOWN_NODES


def _counts_from_tallies(tallies: Array, wiring: Wiring, genes: int) -> Floats:
    """Return the counts of the first genes as `[run, choice, gene]`, from `tallies[run, tally]`."""
    choices = wiring.choices[:genes]
    first_choice_tallies = wiring.tally_starts[:genes] + count_blocks(choices)
    choice_numbers = np.arange(choices.max())[:, None]
    choice_exists = choice_numbers < choices
    places = first_choice_tallies + np.where(choice_exists, choice_numbers, 0)
    return np.where(choice_exists, tallies[:, places], 0.0)


class CartesianSearch(Search[CartesianSettings]):
    """This holds and advances the runs of a Cartesian arm. `Search` explains the public methods."""

    stops_when_solved = True  # A run that is solved breeds no further.
    revision = 2  # This numbers the layout of the arrays in a checkpoint.
    operators = OPERATORS  # These are the names of the genetic operators.

    def __init__(self, settings: CartesianSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.wiring = wiring_of(settings, len(problem.inputs))
        runs = len(streams)
        members = settings.population
        genes = len(self.wiring.choices)
        count_sizes = _count_sizes(self.wiring)
        self.populations = Populations(
            reals=aligned((runs, members, genes), np.float32),
            decoded=aligned((runs, members, genes), CHOICE),
            errors=aligned((runs, members)),
            sizes=aligned((runs, members), np.int16),
            champions=aligned((runs, genes), CHOICE),
            misses=aligned((runs, lexicase_points(settings, problem), members)),
        )
        self.distributions = Distributions(
            counts=aligned((runs, count_sizes.ladder_choices, genes)),
            tallies=aligned((runs, count_sizes.tallies), np.uint32),
            totals=aligned((runs,)),
            rates=aligned((runs,)),
        )
        self.state |= self.populations._asdict() | self.distributions._asdict()
        self.birth_genomes = np.zeros((0, genes), CHOICE)

    def _allocate_scratch(self) -> Scratch:
        """Return one thread's working memory."""
        settings = self.settings
        members = settings.population
        registers = FIRST_INPUT + len(self.problem.inputs) + settings.nodes
        _runs, ladder_choices, genes = self.distributions.counts.shape
        return Scratch(
            machine=Machine(
                file=register_file(registers, self.problem.inputs),
                code=aligned((settings.nodes,), INSTRUCTION),
                wanted=aligned((registers // WORD_BITS + 1,), np.uint64),
            ),
            ladder=Ladder(
                rungs=aligned((ladder_choices, genes), np.float32),
                cumulative=aligned((genes,)),
                passed=aligned((genes,), np.int32),
            ),
            parents=Parents(
                of_child=aligned((members,), np.int64),
                votes=aligned((members,), np.int64),
                reals=aligned((members, genes), np.float32),
            ),
            elites=Elites(
                reals=aligned((settings.elites, genes), np.float32),
                decoded=aligned((settings.elites, genes), CHOICE),
                errors=aligned((settings.elites,)),
                sizes=aligned((settings.elites,), np.int16),
            ),
            lexicase=lexicase_scratch(lexicase_points(settings, self.problem), members),
            spare=aligned((members,)),
            births=self.observed,
            birth_genomes=self.birth_genomes,
        )

    def _rules(self) -> Rules:
        """Pack the settings as they are now, since the user can steer them between generations."""
        settings = self.settings
        # To sample from the UMDA is to draw every real anew, and to decode by its probabilities.
        is_sampling = settings.umda == "alone"
        return Rules(
            elites=settings.elites,
            tournament=0 if settings.offspring else settings.tournament,
            crossover_rate=0.0 if is_sampling else settings.crossover_rate,
            mutation_rate=1.0 if is_sampling else settings.mutation_rate,
            umda_rate=0.0 if settings.umda == "observe" else settings.umda_rate,
            rounds=settings.rounds if self.breeding else 0,
            budget=self.budget or _NO_BUDGET,
            parsimony=settings.parsimony,
            linear_scaling=settings.linear_scaling,
        )

    def prepare(self, generation: int) -> Callable[[Array], None]:
        runs = self.runs
        rules = self._rules()
        goal = self.problem.goal
        if generation:  # The kernel skips solved runs, so it would leave their flags standing.
            runs["improved"] = False
            runs["new_champion"] = False
        self.observed["member"] = _UNBORN
        will_breed = ~runs["solved"] & self.breeding
        due_runs = np.flatnonzero(runs["stale"] | will_breed)

        def job(queue: Array) -> None:
            scratch = self.scratch(self._allocate_scratch)
            evolve(
                queue,
                runs,
                due_runs,
                rules,
                self.populations,
                self.wiring,
                self.distributions,
                goal,
                scratch,
            )

        return job

    def _genomes(self, decoded: Array) -> list[bytes]:
        """Return the genome of each row of `decoded[member, gene]`, without the padding."""
        return [genes.tobytes() for genes in decoded[:, : genome_length(self.settings)]]

    def observe(self) -> None:
        births = self.settings.rounds * self.settings.population
        self.observed = np.zeros(births, BIRTH)
        self.birth_genomes = np.zeros((births, len(self.wiring.choices)), CHOICE)

    def births(self) -> tuple[Array, list[bytes]]:
        # A solution ends the rounds early, and leaves the later births unused.
        births = self.observed[self.observed["member"] != _UNBORN]
        # Each birth has the earlier error of the member whose place it took. Find its parent's.
        round_starts = np.arange(len(births)) - births["member"]
        births["parent_error"] = births["parent_error"][round_starts + births["parent"]]
        if self.settings.umda == "alone":
            is_offspring = births["operator"] != SURVIVOR
            births["operator"][is_offspring] = UMDA_SAMPLE
        return births, self._genomes(self.birth_genomes[: len(births)])

    def population(self) -> Members:
        """Return the members of the first run, which is the only one of an observed search."""
        populations = self.populations
        genomes = self._genomes(populations.decoded[0])
        return Members(genomes, populations.errors[0].copy(), populations.sizes[0].astype(int))

    def champion(self, run: int) -> bytes:
        return self.populations.champions[run, : genome_length(self.settings)].tobytes()

    def probabilities(self) -> Floats:
        distributions = self.distributions
        shown = _shown_genes(self.settings)
        if distributions.tallies.size:
            counts = _counts_from_tallies(distributions.tallies, self.wiring, shown)
            choices = self.wiring.choices[:shown]
        else:
            counts = distributions.counts
            choices = self.wiring.choices
        means = mean_probabilities(counts, distributions.totals, choices, self.settings.umda_rate)
        return means[:shown]

    @classmethod
    def footprint(cls, settings: CartesianSettings, problem: Problem) -> int:
        settings.check(problem)
        wiring = wiring_of(settings, len(problem.inputs))
        genes = len(wiring.choices)
        sizes = _count_sizes(wiring)
        miss_bytes = _BYTES_PER_MISS * lexicase_points(settings, problem)
        population_bytes = settings.population * (_BYTES_PER_GENE * genes + miss_bytes)
        count_bytes = _BYTES_PER_COUNT * sizes.ladder_choices * genes
        tally_bytes = _BYTES_PER_TALLY * sizes.tallies
        return population_bytes + count_bytes + tally_bytes + _BYTES_PER_RUN

    @classmethod
    def program(
        cls, settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        program = program_of(settings, problem, genome, gamma)
        return with_scaling(program, problem) if settings.linear_scaling else program

    @classmethod
    def programs(
        cls, settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        programs = programs_of(settings, problem, genomes, gamma)
        return all_with_scaling(programs, problem) if settings.linear_scaling else programs

    @classmethod
    def genes(cls, settings: CartesianSettings, problem: Problem, numbers: int) -> list[Gene]:
        """Name the genes and the choices of a snapshot that holds `numbers` probabilities."""
        wiring = wiring_of(settings, len(problem.inputs))
        names = register_names(problem.variables, "n", settings.nodes)
        node_names = names[-settings.nodes :]
        operators = [operator_of(op) for op in wiring.ops.tolist()]
        function_names = tuple(operator.sign or operator.name for operator in operators)
        # A snapshot of a large genome holds only the first nodes' genes, unless release 0.1 wrote
        # it. Its size tells whether it has every gene.
        has_every_gene = numbers == genome_length(settings) * int(wiring.choices.max())
        nodes = settings.nodes if has_every_gene else _shown_genes(settings) // GENES_PER_NODE

        genes = []
        for node, name in enumerate(node_names[:nodes]):
            input_choices = np.arange(wiring.choices[GENES_PER_NODE * node + FIRST_INPUT_GENE])
            registers = source_registers(wiring, input_choices, node).tolist()
            source_names = tuple(names[register] for register in registers)
            genes.append(Gene(f"{name} function", function_names))
            genes.append(Gene(f"{name} input 1", source_names))
            genes.append(Gene(f"{name} input 2", source_names))
        if has_every_gene:
            genes.append(Gene("output", tuple(names[register] for register in wiring.sources)))
        return genes

    @classmethod
    def choices(
        cls, settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
    ) -> dict[int, int]:
        """Return the choice of each gene that affects the program, by the gene's number."""
        decoded = np.frombuffer(genome, CHOICE).tolist()
        code, active_lines = cls.program(settings, problem, genome, gamma).live_code()
        choices = {}
        for line, op in zip(active_lines.tolist(), code["op"].tolist(), strict=True):
            # A node uses its function gene, and an input gene for each operand. The genome ends
            # after the one gene of the output's line, and so has none for the lines of scaling.
            start = GENES_PER_NODE * line
            stop = min(start + 1 + operator_of(op).arity, len(decoded))
            for gene in range(start, stop):
                choices[gene] = decoded[gene]
        return choices
