"""The paper's instruction sets F1 to F4, and the register code that each of their genes stands for.

The paper is McPhee and Poli (2008). A gene is the number of one instruction. If γ evolves, the
set's size times the gene's level is added, where the level is the number of the gene's own γ.

These programs have one input X and six registers, of which only R1 and R2 do arithmetic. An
instruction that ends in (H) is hard whatever γ is. Each set is the one before it with more
instructions, so all four are beginnings of the one list INSTRUCTIONS.
"""

from functools import cache, lru_cache

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import unknown
from mwm.core.machine.instructions import FIRST_INPUT, MINUS_ONE, ONE, ZERO, effective
from mwm.core.machine.operators import ADD, COPY, DIVISIONS, MUL, SUB
from mwm.core.machine.program import Line, Write, assemble
from mwm.core.search.interface import Gene
from mwm.core.search.linear.gene_table import build_gene_table
from mwm.core.search.linear.instruction_set import InstructionSet
from mwm.core.search.linear.registers import SOFT_GAMMA, SWAPPED_VALUE, Registers
from mwm.core.search.linear.settings import PAPER_REGISTERS, LinearSettings

# These are the machine's numbers for the input and for the first register.
X = FIRST_INPUT
R1 = X + 1
_OWN_REGISTERS = {f"R{number + 1}": R1 + number for number in range(PAPER_REGISTERS)}
_REGISTER_OF = {"X": X, "0": ZERO, "1": ONE, "-1": MINUS_ONE} | _OWN_REGISTERS
_STORAGE = ("R3", "R4", "R5", "R6")
_HARD_SUFFIX = " (H)"
_CACHED_TABLES = 256


def _to_r1_and_r2(*values: str) -> list[str]:
    """Return two instructions for each value, such as `R1 := X` and `R2 := X`."""
    return [f"{register} := {value}" for value in values for register in ("R1", "R2")]


# A gene is a position in this list, so its order is part of the record format.
INSTRUCTIONS = (
    # Group A of the paper's Table 2 is the set F1.
    *_to_r1_and_r2("X", "R1 + R2", "R1 * R2"),
    "Swap R1 R2",
    # Group B makes it F2.
    *_to_r1_and_r2("0", "1", "R1 - R2", "R1 % R2", *_STORAGE),
    "R1 := R2",
    "R2 := R1",
    *(f"{store} := {register}" for register in ("R1", "R2") for store in _STORAGE),
    "Swap R1 R3",
    "Swap R2 R3",
    # Group C makes it F3.
    *_to_r1_and_r2("X (H)", "0 (H)", "1 (H)"),
    # Group D makes it F4.
    *_to_r1_and_r2("-X", "-X (H)", "-1", "-1 (H)"),
)
SET_SIZES = {"F1": 7, "F2": 35, "F3": 41, "F4": 49}


def _without_case_and_spaces(text: str) -> str:
    return "".join(text.lower().split())


class PaperSet(InstructionSet):
    """This is one of the sets F1 to F4, under an arm's blend and its kind of division."""

    inputs = 1
    names = ("0", "1", "-1", "", "X", *_OWN_REGISTERS)

    def __init__(self, settings: LinearSettings) -> None:
        super().__init__(settings)
        self.registers = Registers(settings, R1, PAPER_REGISTERS)
        self.size = SET_SIZES[settings.instructions]
        self.instructions = INSTRUCTIONS[: self.size]
        self.gene_type = np.dtype("<u2" if self.levels > 1 else "u1")
        self.fields = [Gene("", self.instructions)]
        self.start = Line("", tuple(self.registers.start_writes(range(X, X + 1))))
        self.gene_table = lru_cache(_CACHED_TABLES)(self._build_gene_table)

    def parse_instruction(self, text: str) -> int:
        typed = _without_case_and_spaces(text)
        for number, instruction in enumerate(self.instructions):
            if _without_case_and_spaces(instruction) == typed:
                return number
        raise unknown(f"{self.settings.instructions} instruction", text, self.instructions)

    def vocabulary(self, genes: Array) -> tuple[list[int], Array]:
        """List every gene of the set. They are so few that this is quicker than sorting."""
        return list(range(self.size * self.levels)), genes

    def _build_line(self, gene: int, arm_gamma: float) -> Line:
        registers = self.registers
        level, number = divmod(gene, self.size)
        if level >= self.levels:
            raise ValueError("a gene is outside its set")
        text = INSTRUCTIONS[number]
        gamma = registers.gamma_at(level, arm_gamma)
        if text.startswith("Swap"):
            return registers.line(text, self._swap_writes(text, gamma), gamma)
        write = self._assignment_write(text.removesuffix(_HARD_SUFFIX))
        if text.endswith(_HARD_SUFFIX):
            return Line(text, tuple(registers.overwrite(write)))
        return registers.line(text, registers.assign(write, gamma), gamma)

    def _swap_writes(self, text: str, gamma: float) -> list[Write]:
        """Return the code of a soft swap, which blends both registers from their old values."""
        _swap, first_name, second_name = text.split()
        first = _REGISTER_OF[first_name]
        second = _REGISTER_OF[second_name]
        saved = self.registers.helper(SWAPPED_VALUE)
        return [
            Write(COPY, saved, first),
            *self.registers.assign(Write(COPY, first, second), gamma),
            *self.registers.assign(Write(COPY, second, saved), gamma),
        ]

    def _assignment_write(self, text: str) -> Write:
        """Return what an instruction such as `R1 := R1 + R2` computes, before any blending."""
        name, value = text.split(" := ")
        register = _REGISTER_OF[name]
        if value in _REGISTER_OF:
            return Write(COPY, register, _REGISTER_OF[value])
        if value == "-X":
            return Write(SUB, register, ZERO, X)
        left, sign, right = value.split()
        op_of_sign = {"+": ADD, "-": SUB, "*": MUL, "%": DIVISIONS[self.settings.division]}
        return Write(op_of_sign[sign], register, _REGISTER_OF[left], _REGISTER_OF[right])

    def _build_gene_table(self, gamma: float, stride: int) -> Array:
        """Return the table that kernels run this set's genes from. `gene_table` caches it."""
        lines = [self.line(gene, gamma) for gene in range(self.size * self.levels)]
        most_writes = max(len(self.line(gene, SOFT_GAMMA).writes) for gene in range(self.size))
        swap_register = self.registers.helper(SWAPPED_VALUE)
        return build_gene_table(lines, most_writes, swap_register, gamma, stride)


# A live set has a bit for each register that the output depends on, from R1 in the lowest bit.
LIVE_SETS = 1 << PAPER_REGISTERS
ONLY_R1_LIVE = 1
# In the table of live sets, the bit above the registers' bits says that the gene is not dead.
NEEDED = LIVE_SETS


@cache
def live_sets() -> Array:
    """Tabulate the search for dead code in hard programs, so that it takes one look-up a gene.

    `table[gene, live set after the gene]` is the live set before the gene, plus NEEDED unless the
    gene is dead.
    """
    largest_set = PaperSet(LinearSettings(name="hard", instructions="F4"))
    own_registers = slice(R1, R1 + PAPER_REGISTERS)
    bits = 1 << np.arange(PAPER_REGISTERS)
    table = np.zeros((largest_set.size, LIVE_SETS), np.uint8)
    for gene in range(largest_set.size):
        code = assemble(largest_set.line(gene, 1.0).writes)
        # Each row flags the registers of one live set. `effective` turns it into the set before.
        live = np.zeros((LIVE_SETS, largest_set.registers.total), np.uint8)
        live[:, own_registers] = (np.arange(LIVE_SETS)[:, None] & bits) > 0
        needed_bits = [NEEDED if len(effective(code, flags)) else 0 for flags in live]
        table[gene] = live[:, own_registers] @ bits + needed_bits
    return table
