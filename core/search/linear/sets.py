"""An instruction set turns genes into lines and programs, and listings into genes."""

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
from mwm.core.search.linear.blends import LEVELS, Registers

_SCALING = re.compile(r"(\w+) *:= *\S+\*\1 \+ \S+")


def is_listing(text: str) -> bool:
    return ":=" in text or text.lower().lstrip().startswith("swap ")


class InstructionSet(ABC):
    """With evolved γ, a gene is its instruction's number plus `size` times its level."""

    registers: Registers
    inputs: int
    names: tuple[str, ...]
    size: int
    gene_type: np.dtype[np.integer]
    fields: list[Gene]  # the UMDA's distributions
    start: Line

    def __init__(self) -> None:
        self.line = lru_cache(1 << 16)(self._line)

    @property
    def levels(self) -> int:
        return LEVELS if self.registers.settings.blend == "evolved" else 1

    @abstractmethod
    def _line(self, gene: int, gamma: float) -> Line: ...

    @abstractmethod
    def gene(self, text: str) -> int:
        """Of an instruction without its γ."""

    def genes(self, genome: bytes) -> Array:
        return np.frombuffer(genome, self.gene_type)

    def program(self, genes: Array, gamma: float) -> Program:
        lines = (self.line(gene, gamma) for gene in genes.tolist())
        return Program((self.start, *lines), self.inputs, self.registers.first, self.names)

    def distinct(self, genes: Array) -> tuple[list[int], Array]:
        """Genes that include all of these, and the place of each among them."""
        found, places = np.unique(genes, return_inverse=True)
        return found.tolist(), places

    def programs(self, genomes: Sequence[bytes], gamma: float) -> Programs:
        distinct, places = self.distinct(self.genes(b"".join(genomes)))
        lines = [*(self.line(gene, gamma) for gene in distinct), self.start]
        code, sizes = (
            assemble([w for line in lines for w in line.writes]),
            np.array([len(line.writes) for line in lines]),
        )
        lengths = np.array([len(genome) for genome in genomes]) // self.gene_type.itemsize
        order = np.insert(places.astype(int), lengths.cumsum() - lengths, len(distinct))
        ends = np.cumsum(counts := sizes[order])
        picked = np.repeat(sizes.cumsum()[order] - ends, counts) + np.arange(ends[-1])
        numbers = np.repeat(np.where(order == len(distinct), -1, np.arange(len(order))), counts)
        outputs, registers = np.full(len(genomes), self.registers.first), self.registers.total
        return Programs(
            code.take(picked), ends[(lengths + 1).cumsum() - 1], outputs, registers, numbers
        )

    def parse(self, text: str) -> Array:
        """The genes of a listing, with one instruction to a line or semicolons between them."""
        settings, genes = self.registers.settings, []
        lines = list(filter(None, map(str.strip, re.split(r"[;\n]", re.sub(r"#.*", "", text)))))
        if settings.linear_scaling and lines and _SCALING.fullmatch(lines[-1]):
            lines.pop()  # it is worked out anew
        for line in lines:
            level = self.levels - 1
            if self.levels > 1 and (own := re.search(r"\(γ *([01]\.?\d*)\)$", line)):
                line, level = (
                    line[: own.start()],
                    min(max(round(float(own[1]) * LEVELS), 1), LEVELS) - 1,
                )
            genes.append(self.gene(line.strip()) + self.size * level)
        if not 1 <= len(genes) <= settings.max_length:
            raise UserError(f"A listing has 1 to {settings.max_length} lines, not {len(genes)}.")
        return np.array(genes, self.gene_type)
