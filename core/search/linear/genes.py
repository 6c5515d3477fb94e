"""The instruction sets F1 to F4, and the register code that each gene stands for."""

from functools import cache, lru_cache

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import unknown
from mwm.core.machine.instructions import FIRST_INPUT, INSTRUCTION, MINUS_ONE, ONE, ZERO, effective
from mwm.core.machine.operators import ADD, COPY, DIVISIONS, FIRST_DEFINED, MUL, PDIV, SUB
from mwm.core.machine.program import Line, Write, assemble
from mwm.core.search.interface import Gene
from mwm.core.search.linear.blends import OTHER, Registers
from mwm.core.search.linear.sets import InstructionSet
from mwm.core.search.linear.settings import LinearSettings

X = FIRST_INPUT
REGISTERS = 6
R1 = X + 1
# Three operators that only the table of genes has.
BLENDED, SWAP, CALL = 253, 254, 255
# In the table of live sets: this gene is not dead.
NEEDED = 1 << REGISTERS


def _both(*values: str) -> list[str]:
    return [f"{register} := {value}" for value in values for register in ("R1", "R2")]


_STORES = ("R3", "R4", "R5", "R6")
# Table 2's groups A to D. A gene is a position in this list, so the order is part of the format.
INSTRUCTIONS = (
    *_both("X", "R1 + R2", "R1 * R2"),
    "Swap R1 R2",
    *_both("0", "1", "R1 - R2", "R1 % R2", *_STORES),
    "R1 := R2",
    "R2 := R1",
    *(f"{store} := {register}" for register in ("R1", "R2") for store in _STORES),
    "Swap R1 R3",
    "Swap R2 R3",
    *_both("X (H)", "0 (H)", "1 (H)"),
    *_both("-X", "-X (H)", "-1", "-1 (H)"),
)
SET_SIZES = {"F1": 7, "F2": 35, "F3": 41, "F4": 49}
_OPERANDS = {"X": X, "0": ZERO, "1": ONE, "-1": MINUS_ONE} | {
    f"R{number + 1}": R1 + number for number in range(REGISTERS)
}


def _key(text: str) -> str:
    return "".join(text.lower().split())


class PaperSet(InstructionSet):
    inputs = 1
    names = ("0", "1", "-1", "", "X", *(f"R{number + 1}" for number in range(REGISTERS)))

    def __init__(self, settings: LinearSettings) -> None:
        super().__init__()
        self.registers, self.size = (
            Registers(settings, R1, REGISTERS),
            SET_SIZES[settings.instructions],
        )
        self.gene_type = np.dtype("<u2" if self.levels > 1 else "u1")
        self.fields = [Gene("", INSTRUCTIONS[: self.size])]
        self.start = Line("", tuple(self.registers.start(range(X, R1))))
        self.table = lru_cache(256)(self._table)

    def gene(self, text: str) -> int:
        known = {_key(each): gene for gene, each in enumerate(INSTRUCTIONS[: self.size])}
        if _key(text) not in known:
            kind = f"{self.registers.settings.instructions} instruction"
            raise unknown(kind, text, INSTRUCTIONS[: self.size])
        return known[_key(text)]

    def distinct(self, genes: Array) -> tuple[list[int], Array]:
        return list(range(self.size * self.levels)), genes

    def _line(self, gene: int, gamma: float) -> Line:
        registers, (level, number) = self.registers, divmod(gene, self.size)
        if level >= self.levels:
            raise ValueError("a gene is outside its set")
        text, gamma = INSTRUCTIONS[number], registers.gamma_at(level, gamma)
        words = text.removesuffix(" (H)").split()
        if words[0] == "Swap":
            first, second, other = _OPERANDS[words[1]], _OPERANDS[words[2]], registers.helper(OTHER)
            writes = [
                Write(COPY, other, first),
                *registers.assign(Write(COPY, first, second), gamma),
                *registers.assign(Write(COPY, second, other), gamma),
            ]
            return registers.line(text, writes, gamma)
        dst = _OPERANDS[words[0]]
        if len(words) == 5:
            op = {"+": ADD, "-": SUB, "*": MUL, "%": DIVISIONS[registers.settings.division]}[
                words[3]
            ]
            write = Write(op, dst, R1, R1 + 1)
        elif words[2] == "-X":
            write = Write(SUB, dst, ZERO, X)
        else:
            write = Write(COPY, dst, _OPERANDS[words[2]])
        if text.endswith("(H)"):
            return Line(text, tuple(registers.overwrite(write)))
        return registers.line(text, registers.assign(write, gamma), gamma)

    def _table(self, gamma: float, stride: int) -> Array:
        """`table[gene]` is the gene's instruction, or a SWAP, or BLENDED or a CALL of `table[a:b]`.

        A gene's own instruction has its registers multiplied by `stride`, once and for all.
        """
        lines = [self.line(gene, gamma) for gene in range(self.size * self.levels)]
        code = assemble([write for line in lines for write in line.writes])
        depth = max(len(self.line(gene, 0.5).writes) for gene in range(self.size))
        table = np.zeros(len(lines) * (1 + depth), INSTRUCTION)  # one size for every γ
        table[len(lines) : len(lines) + len(code)] = code
        first, other = len(lines), self.registers.helper(OTHER)
        for gene, (_, writes, *_) in enumerate(lines):
            last, quick = first + len(writes), table["op"][first] <= PDIV
            if len(writes) == 1 and quick:
                table[gene] = table[first]
            elif len(writes) == 3 and writes[0].dst == other and gamma > 0:
                table[gene], table["op"][gene] = table[first + 1], SWAP
            else:
                blended = len(writes) == 2 and quick and writes[1].op >= FIRST_DEFINED
                table[["op", "a", "b"]][gene] = BLENDED if blended else CALL, first, last
            for field in ("dst", "a", "b", "old", "p", "q", "r"):
                table[field][gene] *= 1 if table["op"][gene] in (BLENDED, CALL) else stride
            first = last
        return table


@cache
def live_sets() -> Array:
    """The dead-code pass on hard genes, tabulated: `[gene, live after]` gives the set before."""
    hard = PaperSet(LinearSettings(name="hard", instructions="F4"))
    table, own = np.zeros((hard.size, NEEDED), np.uint8), slice(R1, R1 + REGISTERS)
    places = 1 << np.arange(REGISTERS)
    for gene in range(hard.size):
        code, live = (
            assemble(hard.line(gene, 1.0).writes),
            np.zeros((NEEDED, hard.registers.total), np.uint8),
        )
        live[:, own] = (np.arange(NEEDED)[:, None] & places) > 0
        needed = [NEEDED if len(effective(code, after)) else 0 for after in live]
        table[gene] = live[:, own] @ places + needed
    return table
