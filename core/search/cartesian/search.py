"""The runs of a Cartesian arm."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.machine.evaluator import Programs, register_file
from mwm.core.machine.instructions import FIRST_INPUT, INSTRUCTION, ONE
from mwm.core.machine.operators import COPY, operator_of
from mwm.core.machine.program import Program, Write, address, assemble, describe, register_names
from mwm.core.problems.problem import Problem
from mwm.core.search.cartesian.decoding import BLOCK, MOST_LADDERED, offsets_of
from mwm.core.search.cartesian.kernels import evolve
from mwm.core.search.cartesian.layout import Memory, Populations, Rules, Scratch, Wiring
from mwm.core.search.cartesian.settings import CartesianSettings
from mwm.core.search.interface import Gene, Search
from mwm.core.search.results import BIRTH, SURVIVOR, Members
from mwm.core.search.scaling import all_scaled, scaled
from mwm.core.search.selection import lexicase_room, points_for
from mwm.core.search.umda import mean_probabilities

CHOICE = np.dtype("<u2")
# The probabilities of all genes grow with the square of the nodes, so snapshots have the first.
MOST_SHOWN_NODES = 30


@lru_cache(64)
def _wiring(settings: CartesianSettings, inputs: int) -> Wiring:
    ops, first, reach = (
        settings.opcodes,
        FIRST_INPUT + inputs,
        settings.levels_back or settings.nodes,
    )
    sources = [*range(FIRST_INPUT, first), ONE, *range(first, first + settings.nodes)]
    earlier = (inputs + 1 + min(node, reach) for node in range(settings.nodes))
    choices = [*(k for count in earlier for k in (len(ops), count, count)), len(sources)]
    choices += [1] * (-len(choices) % 16)
    return Wiring(
        np.array(ops, np.uint16),
        np.array([operator_of(op).arity == 2 for op in ops], np.uint16),
        np.array(list(map(address, ops)), np.int64),
        np.array(sources, np.uint16),
        np.array(choices, np.uint16),
        inputs + 1,
        reach,
        offsets_of(np.array(choices)),
    )


def _tallied(wiring: Wiring) -> tuple[int, int]:
    """A run's rows of counts and its number of tallies, one of which is 0."""
    most = int(wiring.choices.max())
    return (most, 0) if most <= MOST_LADDERED else (0, int(wiring.offsets[-1]))


def _shown(settings: CartesianSettings) -> int:
    return 3 * settings.nodes + 1 if settings.nodes <= MOST_SHOWN_NODES else 3 * MOST_SHOWN_NODES


def _sources(wiring: Wiring, choices: Any, nodes: Any) -> Array:
    """The registers that these choices of these nodes' inputs stand for."""
    skipped = np.maximum(nodes - wiring.levels_back, 0) * (choices >= wiring.given)
    return np.asarray(wiring.sources[choices + skipped])


def _writes(
    settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
) -> Floats:
    """`[genome, line]` has the fields of a Write. The last line copies the output."""
    wiring, nodes = _wiring(settings, len(problem.inputs)), np.arange(settings.nodes)
    genes = np.frombuffer(b"".join(genomes), CHOICE).reshape(len(genomes), -1)
    functions, own = genes[:, :-1:3], FIRST_INPUT + len(problem.inputs) + nodes
    writes = np.empty((len(genes), settings.nodes + 1, len(Write._fields)))
    writes[:, -1] = Write(COPY, own[-1] + 1)
    writes[:, -1, 2] = wiring.sources[genes[:, -1]]
    a, b = (_sources(wiring, genes[:, n::3], nodes) for n in (1, 2))
    b = b * wiring.binary[functions]  # ZERO is 0
    fields: Any = wiring.ops[functions], own, a, b, [FIRST_INPUT, *own[:-1]], gamma
    for place, field in enumerate(fields):
        writes[:, :-1, place] = field
    return writes


class CartesianSearch(Search[CartesianSettings]):
    stops_when_solved, revision = True, 2
    operators = ("mutation", "crossover", "UMDA sample")

    def __init__(self, settings: CartesianSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.wiring = wiring = _wiring(settings, len(problem.inputs))
        count, genes, (rows, tallies) = len(streams), len(wiring.choices), _tallied(wiring)
        self.length = 3 * settings.nodes + 1
        self.members = Populations(
            reals=aligned((count, settings.population, genes), np.float32),
            decoded=aligned((count, settings.population, genes), CHOICE),
            errors=aligned((count, settings.population)),
            sizes=aligned((count, settings.population), np.int16),
        )
        self.memory = Memory(
            champions=aligned((count, genes), CHOICE),
            counts=aligned((count, rows, genes)),
            tallies=aligned((count, tallies), np.uint32),
            totals=aligned((count,)),
            rates=aligned((count,)),
            misses=aligned((count, points_for(settings, problem), settings.population)),
        )
        self.state |= self.members._asdict() | self.memory._asdict()
        self.offspring = np.zeros((0, genes), CHOICE)

    def _scratch(self) -> Scratch:
        s, shape = self.settings, self.memory.counts.shape[1:]
        registers, genes = FIRST_INPUT + len(self.problem.inputs) + s.nodes, shape[1]
        return Scratch(
            file=register_file(registers, self.problem.inputs),
            code=aligned((s.nodes,), INSTRUCTION),
            wanted=aligned((registers // 64 + 1,), np.uint64),
            ladder=aligned(shape, np.float32),
            rungs=aligned((genes,)),
            passed=aligned((genes,), np.int32),
            parents=aligned((s.population,), np.int64),
            votes=aligned((s.population,), np.int64),
            reals=aligned((s.population + s.elites, genes), np.float32),
            decoded=aligned((s.elites, genes), CHOICE),
            spare=aligned((s.population,)),
            lexicase=lexicase_room(points_for(s, self.problem), s.population),
            births=self.observed,
            offspring=self.offspring,
        )

    def observe(self) -> None:
        self.observed = np.zeros(self.settings.rounds * self.settings.population, BIRTH)
        self.offspring = np.zeros((len(self.observed), len(self.wiring.choices)), CHOICE)

    def births(self) -> tuple[Array, list[bytes]]:
        births = self.observed[self.observed["member"] >= 0]  # a solution ends the rounds
        rounds = np.arange(len(births)) - births["member"]
        births["parent_error"] = births["parent_error"][rounds + births["parent"]]
        if self.settings.umda == "alone":
            births["operator"][births["operator"] != SURVIVOR] = self.operators.index("UMDA sample")
        return births, [genome.tobytes() for genome in self.offspring[: len(births), : self.length]]

    def population(self) -> Members:
        members = self.members
        genomes = [genome.tobytes() for genome in members.decoded[0, :, : self.length]]
        return Members(genomes, members.errors[0].copy(), members.sizes[0].astype(int))

    def prepare(self, generation: int) -> Callable[[Array], None]:
        s, runs, goal = self.settings, self.runs, self.problem.goal
        # Sampling from the UMDA is redrawing every real, and then decoding by its probabilities.
        rates = (0.0, 1.0) if s.umda == "alone" else (s.crossover_rate, s.mutation_rate)
        rules = Rules(
            s.elites,
            0 if s.offspring else s.tournament,
            *rates,
            0.0 if s.umda == "observe" else s.umda_rate,
            s.rounds * self.breeding,
            self.budget or 2**62,
            s.parsimony,
            s.linear_scaling,
        )
        if generation:
            runs["improved"] = runs["new_champion"] = False
        self.observed["member"] = -1
        active = np.flatnonzero(runs["stale"] | (~runs["solved"] & self.breeding))
        state = (runs, active, rules, self.wiring, self.members, self.memory, goal)
        return lambda queue: evolve(queue, *state, self.scratch(self._scratch))

    def champion(self, run: int) -> bytes:
        return self.memory.champions[run, : self.length].tobytes()

    def probabilities(self) -> Floats:
        (_, counts, tallies, totals, *_), shown = self.memory, _shown(self.settings)
        choices = self.wiring.choices
        if tallies.size:
            choices = choices[:shown]
            first, rows = (
                self.wiring.offsets[:shown] - (-choices.astype(int) // BLOCK),
                np.c_[: choices.max()],
            )
            counts = tallies[:, first + rows % choices] * np.where(rows < choices, 1.0, 0.0)
        return mean_probabilities(counts, totals, choices, self.settings.umda_rate)[:shown]

    @classmethod
    def footprint(cls, settings: CartesianSettings, problem: Problem) -> int:
        settings.check(problem)
        wiring = _wiring(settings, len(problem.inputs))
        (rows, tallies), genes = _tallied(wiring), len(wiring.choices)
        member = 6 * genes + 8 * points_for(settings, problem)
        return settings.population * member + 8 * rows * genes + 4 * tallies + 2048

    @classmethod
    def program(
        cls, settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        names = [*register_names(problem.variables, "n", settings.nodes), "output"]
        (rows,) = _writes(settings, problem, [genome], gamma).tolist()
        lines = (describe(Write._make([*map(int, row[:5]), row[5]]), names) for row in rows)
        program = Program(tuple(lines), len(problem.inputs), len(names) - 1, tuple(names))
        return scaled(program, problem) if settings.linear_scaling else program

    @classmethod
    def programs(
        cls, settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        writes = _writes(settings, problem, genomes, gamma)
        output = FIRST_INPUT + len(problem.inputs) + settings.nodes
        ends = np.arange(1, len(writes) + 1) * writes.shape[1]
        nodes = np.tile(np.r_[: settings.nodes, -1], len(ends))
        programs = Programs(assemble(writes), ends, np.full(len(ends), output), output + 1, nodes)
        return all_scaled(programs, problem) if settings.linear_scaling else programs

    @classmethod
    def genes(cls, settings: CartesianSettings, problem: Problem, numbers: int) -> list[Gene]:
        wiring, count = _wiring(settings, len(problem.inputs)), 3 * settings.nodes + 1
        names = register_names(problem.variables, "n", settings.nodes)
        signs = tuple(operator_of(op).sign or operator_of(op).name for op in wiring.ops.tolist())
        whole = numbers == count * int(wiring.choices.max())  # as release 0.1 always stored them
        genes = []
        for node in range((count if whole else _shown(settings)) // 3):
            sources = _sources(wiring, np.arange(wiring.choices[3 * node + 1]), node).tolist()
            name, earlier = names[node - settings.nodes], tuple(names[each] for each in sources)
            genes += [Gene(f"{name} function", signs)]
            genes += [Gene(f"{name} input {number}", earlier) for number in (1, 2)]
        return genes + [Gene("output", tuple(names[each] for each in wiring.sources))] * whole

    @classmethod
    def choices(
        cls, settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
    ) -> dict[int, int]:
        decoded = np.frombuffer(genome, CHOICE).tolist()
        code, live = cls.program(settings, problem, genome, gamma).live_code()
        return {
            gene: decoded[gene]
            for node, op in zip(live.tolist(), code["op"].tolist(), strict=True)
            for gene in range(3 * node, min(3 * node + 1 + operator_of(op).arity, len(decoded)))
        }
