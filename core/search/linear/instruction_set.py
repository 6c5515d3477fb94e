"""What every instruction set does: it turns genes into programs, and listings into genes.

A listing is a linear program as people read and type it, such as `R2 := X; R1 := R1 * R2`. Each of
its lines is one gene. The two kinds of set are `PaperSet` and `GeneralSet`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.machine.evaluator import Programs
from mwm.core.machine.program import Line, Program, assemble
from mwm.core.search.interface import Gene
from mwm.core.search.linear.registers import LEVELS, Registers
from mwm.core.search.linear.settings import LinearSettings

# Linear scaling ends a listing with a line such as `R1 := 2.5*R1 + 0.1`.
_SCALING_LINE = re.compile(r"(\w+) *:= *\S+\*\1 \+ \S+")
# If γ evolves, each line ends in its own, such as `(γ 0.35)`.
_GAMMA_SUFFIX = re.compile(r"\(γ *(?P<gamma>[01]\.?\d*)\)$")
_CACHED_LINES = 1 << 16


def is_listing(text: str) -> bool:
    """Tell whether a typed program is a listing, and not a formula."""
    return ":=" in text or text.lower().lstrip().startswith("swap ")


def _split_listing(text: str) -> list[str]:
    """Return a listing's instructions, without comments and blank lines."""
    without_comments = re.sub(r"#.*", "", text)
    lines = [line.strip() for line in re.split(r"[;\n]", without_comments)]
    return [line for line in lines if line]


class InstructionSet(ABC):
    """An instruction set gives each gene of an arm its meaning.

    A gene is its instruction's number, plus `size` times its level. The level says what the gene's
    own γ is if γ evolves, and is otherwise 0.
    """

    registers: Registers
    inputs: int  # how many variables a program reads
    names: tuple[str, ...]  # what listings call each register
    size: int  # every instruction's number is below this
    gene_type: np.dtype[np.integer]
    fields: list[Gene]  # the parts of a gene, for each of which the UMDA has a distribution
    start: Line  # the hidden line that sets the registers up

    def __init__(self, settings: LinearSettings) -> None:
        self.settings = settings
        self.levels = LEVELS if settings.blend == "evolved" else 1
        self.line = lru_cache(_CACHED_LINES)(self._build_line)

    @abstractmethod
    def _build_line(self, gene: int, arm_gamma: float) -> Line:
        """Return a gene's text and its register code. `line` is this with a cache."""

    @abstractmethod
    def parse_instruction(self, text: str) -> int:
        """Return the number of one typed instruction, from which any γ has been removed."""

    def genes(self, genome: bytes) -> Array:
        """Read the bytes of a genome as an array of genes."""
        return np.frombuffer(genome, self.gene_type)

    def program(self, genes: Array, gamma: float) -> Program:
        """Return the program that these genes make at the arm's γ."""
        lines = [self.line(gene, gamma) for gene in genes.tolist()]
        return Program((self.start, *lines), self.inputs, self.registers.r1, self.names)

    def vocabulary(self, genes: Array) -> tuple[list[int], Array]:
        """Return a list of distinct genes that has all of these, and the index of each in it."""
        distinct, indices = np.unique(genes, return_inverse=True)
        return distinct.tolist(), indices

    def programs(self, genomes: Sequence[bytes], gamma: float) -> Programs:
        """Return the code of many programs. This is quick, since no line is assembled twice."""
        vocabulary, indices = self.vocabulary(self.genes(b"".join(genomes)))
        lines = [self.line(gene, gamma) for gene in vocabulary]
        start_index = len(lines)
        lines.append(self.start)
        line_code = assemble([write for line in lines for write in line.writes])
        line_sizes = np.array([len(line.writes) for line in lines])

        # The sequence has the index of each line of each program, with a start line before each.
        lengths = np.array([len(genome) for genome in genomes]) // self.gene_type.itemsize
        first_genes = lengths.cumsum() - lengths
        sequence = np.insert(indices.astype(int), first_genes, start_index)
        sizes = line_sizes[sequence]
        ends = sizes.cumsum()
        last_lines = (lengths + 1).cumsum() - 1

        # All instructions of a line lie equally far from their originals in `line_code`.
        distances = line_sizes.cumsum()[sequence] - ends
        originals = np.repeat(distances, sizes) + np.arange(ends[-1])
        # A start line gets the number −1, so that it does not count towards a program's size.
        line_numbers = np.where(sequence == start_index, -1, np.arange(len(sequence)))
        return Programs(
            code=line_code.take(originals),
            ends=ends[last_lines],
            outputs=np.full(len(genomes), self.registers.r1),
            registers=self.registers.total,
            lines=np.repeat(line_numbers, sizes),
        )

    def parse(self, text: str) -> Array:
        """Return the genes of a listing, whose instructions end at line breaks or semicolons."""
        lines = _split_listing(text)
        if self.settings.linear_scaling and lines and _SCALING_LINE.fullmatch(lines[-1]):
            lines.pop()  # The scaling is no gene, and is worked out anew.
        genes = [self._parse_gene(line) for line in lines]
        max_length = self.settings.max_length
        if not 1 <= len(genes) <= max_length:
            raise UserError(f"A listing has 1 to {max_length} lines, not {len(genes)}.")
        return np.array(genes, self.gene_type)

    def _parse_gene(self, line: str) -> int:
        """Return the gene of a line. An evolved γ goes to the nearest level, and is 1 if absent."""
        level = self.levels - 1
        suffix = _GAMMA_SUFFIX.search(line)
        if self.levels > 1 and suffix:
            steps = round(float(suffix["gamma"]) * LEVELS)
            level = min(max(steps, 1), LEVELS) - 1
            line = line[: suffix.start()].strip()
        return self.parse_instruction(line) + self.size * level
