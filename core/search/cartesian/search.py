"""The runs of a Cartesian arm."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.machine.evaluator import Programs, register_file
from mwm.core.machine.instructions import FIRST_INPUT, INSTRUCTION, ONE
from mwm.core.machine.operators import COPY, DIVISIONS, OPCODES, OPERATORS
from mwm.core.machine.program import Program, Write, assemble, describe, register_names
from mwm.core.problems.problem import Problem
from mwm.core.search.cartesian.kernels import Memory, Populations, Rules, Scratch, Wiring, evolve
from mwm.core.search.cartesian.settings import CartesianSettings
from mwm.core.search.interface import BIRTH, SURVIVOR, Gene, Members, Search, check_rows
from mwm.core.search.umda import mean_probabilities

CHOICE = np.dtype("<u2")


def _wiring(settings: CartesianSettings, problem: Problem) -> Wiring:
    codes = OPCODES | {"pdiv": DIVISIONS[settings.division]}
    ops = [codes[name] for name in settings.functions]
    first = FIRST_INPUT + len(problem.inputs)
    sources = [*range(FIRST_INPUT, first), ONE, *range(first, first + settings.nodes)]
    earlier = range(len(problem.inputs) + 1, len(sources))
    choices = [*(k for count in earlier for k in (len(ops), count, count)), len(sources)]
    choices += [1] * (-len(choices) % 16)
    binary = [OPERATORS[op].arity == 2 for op in ops]
    return Wiring(*(np.array(row, np.uint16) for row in (ops, binary, sources, choices)))


def _writes(
    settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
) -> Floats:
    """`[genome, line]` has the fields of a Write. The last line copies the output."""
    ops, binary, sources, _ = _wiring(settings, problem)
    genes = np.frombuffer(b"".join(genomes), CHOICE).reshape(len(genomes), -1)
    functions, first = genes[:, :-1:3], FIRST_INPUT + len(problem.inputs)
    writes = np.empty((len(genes), settings.nodes + 1, len(Write._fields)))
    writes[:, -1] = Write(COPY, first + settings.nodes)
    writes[:, -1, 2] = sources[genes[:, -1]]
    nodes = np.arange(first, first + settings.nodes)
    seconds = sources[genes[:, 2::3]] * binary[functions]  # ZERO is 0
    fields: Any = (
        ops[functions],
        nodes,
        sources[genes[:, 1::3]],
        seconds,
        [FIRST_INPUT, *nodes[:-1]],
    )
    for place, field in enumerate((*fields, gamma)):
        writes[:, :-1, place] = field
    return writes


class CartesianSearch(Search[CartesianSettings]):
    stops_when_solved = True
    operators = ("mutation", "crossover", "UMDA sample")

    def __init__(self, settings: CartesianSettings, problem: Problem, streams: Array) -> None:
        super().__init__(settings, problem, streams)
        self.wiring = _wiring(settings, problem)
        count, genes = len(streams), len(self.wiring.choices)
        self.length = 3 * settings.nodes + 1
        self.members = Populations(
            reals=aligned((count, settings.population, genes), np.float32),
            decoded=aligned((count, settings.population, genes), CHOICE),
            errors=aligned((count, settings.population)),
            sizes=aligned((count, settings.population), np.int16),
        )
        self.memory = Memory(
            champions=aligned((count, genes), CHOICE),
            counts=aligned((count, int(self.wiring.choices.max()), genes)),
            totals=aligned((count,)),
        )
        self.state |= self.members._asdict() | self.memory._asdict()

    def _scratch(self) -> Scratch:
        s, shape = self.settings, self.memory.counts.shape[1:]
        registers, genes = FIRST_INPUT + len(self.problem.inputs) + s.nodes, shape[1]
        return Scratch(
            file=register_file(registers, self.problem.inputs),
            code=aligned((s.nodes,), INSTRUCTION),
            live=aligned((registers,), np.uint8),
            kept=aligned((s.nodes,), np.uint16),
            ladder=aligned(shape, np.float32),
            rungs=aligned((genes,)),
            passed=aligned((genes,), np.int32),
            parents=aligned((s.population,), np.int64),
            votes=aligned((s.population,), np.int64),
            reals=aligned((s.population + s.elites, genes), np.float32),
            decoded=aligned((s.elites, genes), CHOICE),
            spare=aligned((s.population,)),
            births=self.observed,
        )

    def observe(self) -> None:
        self.observed = np.zeros(self.settings.population, BIRTH)

    def births(self) -> tuple[Array, list[bytes]]:
        births, members = self.observed.copy(), self.population()
        births["member"], births["error"] = np.arange(len(births)), members.errors
        births["parent_error"] = self.observed["parent_error"][births["parent"]]
        if self.settings.umda == "alone":
            births["operator"][births["operator"] != SURVIVOR] = self.operators.index("UMDA sample")
        return births, members.genomes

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
            s.tournament,
            *rates,
            s.umda != "observe",
            s.umda_rate,
            self.breeding,
            self.budget or 2**62,
        )
        if generation:
            runs["improved"] = runs["new_champion"] = False
        active = np.flatnonzero(runs["stale"] | (~runs["solved"] & self.breeding))

        state = (runs, active, rules, self.wiring, self.members, self.memory, goal)
        return lambda queue: evolve(queue, *state, self.scratch(self._scratch))

    def champion(self, run: int) -> bytes:
        return self.memory.champions[run, : self.length].tobytes()

    def probabilities(self) -> Floats:
        counts, totals, rate = self.memory.counts, self.memory.totals, self.settings.umda_rate
        return mean_probabilities(counts, totals, self.wiring.choices, rate)[: self.length]

    @classmethod
    def footprint(cls, settings: CartesianSettings, problem: Problem) -> int:
        check_rows(problem)
        choices = _wiring(settings, problem).choices
        return len(choices) * (6 * settings.population + 8 * int(choices.max())) + 2048

    @classmethod
    def program(
        cls, settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        names = [*register_names(problem.variables, "n", settings.nodes), "output"]
        (rows,) = _writes(settings, problem, [genome], gamma).tolist()
        lines = (describe(Write(*map(int, row[:5]), row[5]), names) for row in rows)  # type: ignore[call-arg]
        return Program(tuple(lines), len(problem.inputs), len(names) - 1, tuple(names))

    @classmethod
    def programs(
        cls, settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        writes, output = (
            _writes(settings, problem, genomes, gamma),
            FIRST_INPUT + len(problem.inputs) + settings.nodes,
        )
        ends = np.arange(1, len(writes) + 1) * writes.shape[1]
        nodes = np.tile([*range(settings.nodes), -1], len(ends))
        return Programs(assemble(writes), ends, np.full(len(ends), output), output + 1, nodes)

    @classmethod
    def genes(cls, settings: CartesianSettings, problem: Problem) -> list[Gene]:
        wiring = _wiring(settings, problem)
        names = register_names(problem.variables, "n", settings.nodes)
        sources = tuple(names[register] for register in wiring.sources)
        signs = tuple(OPERATORS[op].sign or OPERATORS[op].name for op in wiring.ops)
        genes = []
        for known in range(len(problem.inputs) + 1, len(sources)):
            node, earlier = sources[known], sources[:known]
            genes += [Gene(f"{node} function", signs)]
            genes += [Gene(f"{node} input {number}", earlier) for number in (1, 2)]
        return [*genes, Gene("output", sources)]

    @classmethod
    def choices(
        cls, settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
    ) -> dict[int, int]:
        decoded = np.frombuffer(genome, CHOICE).tolist()
        code, live = cls.program(settings, problem, genome, gamma).live_code()
        return {
            gene: decoded[gene]
            for node, op in zip(live.tolist(), code["op"].tolist(), strict=True)
            for gene in range(3 * node, min(3 * node + 1 + OPERATORS[op].arity, len(decoded)))
        }
