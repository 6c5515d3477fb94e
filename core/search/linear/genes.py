"""The instruction sets F1 to F4, and the register code that each gene stands for."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError, unknown
from mwm.core.machine.evaluator import Programs
from mwm.core.machine.instructions import (
    FIRST_INPUT,
    INSTRUCTION,
    MINUS_ONE,
    ONE,
    ZERO,
    effective,
)
from mwm.core.machine.operators import (
    ADD,
    CONSTANT,
    COPY,
    DIV,
    DIVISIONS,
    MUL,
    OPCODES,
    PDIV,
    SUB,
)
from mwm.core.machine.program import Line, Program, Write, assemble
from mwm.core.search.linear.settings import LinearSettings

X = FIRST_INPUT
REGISTERS = 6
R1 = X + 1
NEW, OTHER, CHANGE, DAMPING, WINDOW, HISTORY = range(R1 + REGISTERS, R1 + REGISTERS + 6)
# An evolved γ is one of 0.05, 0.10, ... 1.
LEVELS = 20
# Two operators that only the table of genes has.
SWAP, CALL = 254, 255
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


_NAMES = ("0", "1", "-1", "", "X", *(f"R{number + 1}" for number in range(REGISTERS)))


def gene_type(settings: LinearSettings) -> np.dtype[np.unsignedinteger]:
    return np.dtype("<u2" if settings.blend == "evolved" else "u1")


def _history(register: int, settings: LinearSettings) -> range:
    """The registers that hold the earlier writes to `register`, newest first."""
    depth = settings.window - 1 if settings.blend == "average" else 0
    return range(HISTORY + (register - R1) * depth, HISTORY + (register - R1 + 1) * depth)


def register_count(settings: LinearSettings) -> int:
    return _history(R1 + REGISTERS - 1, settings).stop


def _overwrite(write: Write, settings: LinearSettings) -> list[Write]:
    return [
        write._replace(old=write.dst),
        *(Write(COPY, past, write.dst) for past in _history(write.dst, settings)),
    ]


def _assign(write: Write, settings: LinearSettings, gamma: float) -> list[Write]:
    """A soft assignment of what `write` computes."""
    dst, steps = write.dst, [write._replace(dst=NEW)]
    if settings.blend == "average":
        past = _history(dst, settings)
        steps += [Write(ADD, CHANGE, CHANGE if i else NEW, older) for i, older in enumerate(past)]
        steps += [Write(COPY, older, older - 1) for older in reversed(past[1:])]
        return [*steps, Write(COPY, past[0], NEW), Write(DIV, dst, CHANGE, WINDOW, dst, gamma)]
    if settings.blend == "saturating" and gamma < 1:
        # old + γ·d / (1 + (1−γ)·|d|), with d = new − old: the larger a jump, the softer.
        return [
            *steps,
            Write(SUB, CHANGE, NEW, dst),
            Write(OPCODES["abs"], DAMPING, CHANGE),
            Write(COPY, DAMPING, ZERO, ZERO, DAMPING, gamma),
            Write(ADD, DAMPING, DAMPING, ONE),
            Write(DIV, CHANGE, CHANGE, DAMPING),
            Write(ADD, dst, dst, CHANGE, dst, gamma),
        ]
    return [write._replace(old=dst, gamma=gamma)]


def _line(text: str, settings: LinearSettings, gamma: float) -> Line:
    words = text.removesuffix(" (H)").split()
    if words[0] == "Swap":
        first, second = _OPERANDS[words[1]], _OPERANDS[words[2]]
        writes = [
            Write(COPY, OTHER, first),
            *_assign(Write(COPY, first, second), settings, gamma),
            *_assign(Write(COPY, second, OTHER), settings, gamma),
        ]
    else:
        dst = _OPERANDS[words[0]]
        if len(words) == 5:
            op = {"+": ADD, "-": SUB, "*": MUL, "%": DIVISIONS[settings.division]}[words[3]]
            write = Write(op, dst, R1, R1 + 1)
        elif words[2] == "-X":
            write = Write(SUB, dst, ZERO, X)
        else:
            write = Write(COPY, dst, _OPERANDS[words[2]])
        if text.endswith("(H)"):
            return Line(text, tuple(_overwrite(write, settings)))
        writes = _assign(write, settings, gamma)
    if settings.blend == "evolved":
        text += f" (γ {gamma:.2f})"
    return Line(text, tuple(writes), gamma, gamma < 1 or settings.blend == "average")


@lru_cache(256)
def gene_lines(settings: LinearSettings, gamma: float) -> tuple[Line, ...]:
    """The line of each gene. With evolved γ the set is repeated for each level."""
    evolved = settings.blend == "evolved"
    gammas = [(level + 1) / LEVELS for level in range(LEVELS)] if evolved else [gamma]
    texts = INSTRUCTIONS[: SET_SIZES[settings.instructions]]
    return tuple(_line(text, settings, each) for each in gammas for text in texts)


def start(settings: LinearSettings) -> Line:
    """What runs before every program, on registers that are all 0."""
    writes = _overwrite(Write(COPY, R1, X), settings)
    if settings.register_start:
        for register in range(R1 + 1, R1 + REGISTERS):
            writes += _overwrite(Write(CONSTANT, register, gamma=settings.register_start), settings)
    if settings.blend == "average":
        writes.append(Write(CONSTANT, WINDOW, gamma=settings.window))
    return Line("", tuple(writes))


def program(settings: LinearSettings, genes: Array, gamma: float) -> Program:
    lines = gene_lines(settings, gamma)
    return Program((start(settings), *(lines[gene] for gene in genes.tolist())), 1, R1, _NAMES)


def programs(settings: LinearSettings, genomes: Sequence[bytes], gamma: float) -> Programs:
    code, ends = _assembled(settings, gamma)
    kind = gene_type(settings)
    opening = np.array(len(ends) - 1, kind).tobytes()
    genes = np.frombuffer(b"".join(opening + genome for genome in genomes), kind)
    sizes = np.diff(ends, prepend=0)[genes]
    places = np.cumsum(sizes)
    picked = np.repeat(ends[genes] - places, sizes) + np.arange(places[-1])
    lines = np.repeat(np.where(genes == len(ends) - 1, -1, np.arange(len(genes))), sizes)
    last = np.cumsum([1 + len(genome) // kind.itemsize for genome in genomes]) - 1
    return Programs(
        code.take(picked), places[last], np.full(len(last), R1), register_count(settings), lines
    )


@lru_cache(256)
def _assembled(settings: LinearSettings, gamma: float) -> tuple[Array, Array]:
    """The code of every gene and then of `start`, and where each ends."""
    lines = *gene_lines(settings, gamma), start(settings)
    code = assemble([write for line in lines for write in line.writes])
    return code, np.cumsum([len(line.writes) for line in lines])


@lru_cache(256)
def gene_code(settings: LinearSettings, gamma: float, stride: int) -> Array:
    """`code[gene]` is the gene's instruction, or a SWAP, or a CALL of `code[a:b]`.

    A gene's own instruction has its registers multiplied by `stride`, to save doing so each time.
    """
    lines, (code, ends) = gene_lines(settings, gamma), _assembled(settings, gamma)
    code = code[: ends[-2]]
    depth = max(len(line.writes) for line in gene_lines(settings, 0.5))
    table = np.zeros(len(lines) * (1 + depth), INSTRUCTION)  # one size for every γ
    table[len(lines) : len(lines) + len(code)] = code
    first = len(lines)
    for gene, line in enumerate(lines):
        last = first + len(line.writes)
        if len(line.writes) == 1 and table["op"][first] <= PDIV:
            table[gene] = table[first]
        elif len(line.writes) == 3 and line.writes[0].dst == OTHER and gamma > 0:
            table[gene], table["op"][gene] = table[first + 1], SWAP
        else:
            table["op"][gene], table["a"][gene], table["b"][gene] = CALL, first, last
        for field in () if table["op"][gene] == CALL else ("dst", "a", "b", "old", "p", "q", "r"):
            table[field][gene] *= stride
        first = last
    return table


@cache
def live_sets() -> Array:
    """The dead-code pass on hard genes, tabulated: `[gene, live after]` gives the set before."""
    lines = gene_lines(LinearSettings(name="hard", instructions="F4"), 1.0)
    table = np.zeros((len(lines), NEEDED), np.uint8)
    places = 1 << np.arange(REGISTERS)
    for gene, line in enumerate(lines):
        code, live = assemble(line.writes), np.zeros((NEEDED, HISTORY), np.uint8)
        live[:, R1:NEW] = (np.arange(NEEDED)[:, None] & places) > 0
        needed = [NEEDED if len(effective(code, after)) else 0 for after in live]
        table[gene] = live[:, R1:NEW] @ places + needed
    return table


def is_listing(text: str) -> bool:
    return ":=" in text or text.lower().lstrip().startswith("swap ")


def parse(text: str, settings: LinearSettings) -> Array:
    """The genes of a listing, with one instruction to a line or semicolons between them."""

    def key(line: str) -> str:
        return "".join(line.lower().split())

    lines = [line.text for line in gene_lines(settings, 1.0)]
    known = {key(line): gene for gene, line in enumerate(lines)}
    genes = []
    for line in re.split(r"[;\n]", re.sub(r"#.*", "", text)):
        if key(line) in known:
            genes.append(known[key(line)])
        elif line.strip():
            raise unknown(f"{settings.instructions} instruction", line.strip(), lines)
    if not 1 <= len(genes) <= settings.max_length:
        raise UserError(f"A listing has 1 to {settings.max_length} lines, not {len(genes)}.")
    return np.array(genes, gene_type(settings))
