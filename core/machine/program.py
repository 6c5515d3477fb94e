"""A program: register code with the names and lines that people read it by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine import evaluator
from mwm.core.machine.instructions import FIRST_INPUT, INSTRUCTION, ZERO, effective, encode_all
from mwm.core.machine.jit import native
from mwm.core.machine.lanes import row_function
from mwm.core.machine.operators import CONSTANT, COPY, FIRST_DEFINED, operator_of


class Write(NamedTuple):
    """dst := γ·op(a, b) + (1−γ)·old. A constant's value stands in place of γ."""

    op: int
    dst: int
    a: int = ZERO
    b: int = ZERO
    old: int = ZERO
    gamma: float = 1.0


class Line(NamedTuple):
    """A line of a listing. One without text sets registers up and is not shown."""

    text: str
    writes: tuple[Write, ...]
    gamma: float = 1.0
    soft: bool = False


@cache
def address(op: int) -> int:
    """Of a defined operator's machine code. Other operators have none."""
    return (
        native(row_function(operator_of(op).compute, "rows"), "rows") if op >= FIRST_DEFINED else 0
    )


def assemble(writes: Sequence[Write] | Floats) -> Array:
    table = np.asarray(writes, np.float64).reshape(-1, len(Write._fields))
    code = np.zeros(len(table), INSTRUCTION)
    fields = np.zeros(table.shape, np.int64)
    fields[:, :5] = table[:, :5]
    for op in set(fields[fields[:, 0] >= FIRST_DEFINED, 0].tolist()):
        fields[fields[:, 0] == op, 5] = address(op)
    encode_all(code, fields, table[:, 5].copy())
    return code


def free_prefix(prefix: str, taken: Sequence[str]) -> str:
    """A prefix for numbered names that no variable uses."""
    while any(re.fullmatch(rf"{prefix}\d+", name) for name in taken):
        prefix += "_"
    return prefix


def register_names(inputs: Sequence[str], prefix: str, own: int) -> list[str]:
    prefix = free_prefix(prefix, inputs)
    return ["0", "1", "-1", "", *inputs, *(f"{prefix}{number + 1}" for number in range(own))]


def describe(write: Write, names: Sequence[str]) -> Line:
    """The line for a single write, in the notation of McPhee and Poli."""
    operator, a = operator_of(write.op), names[write.a]
    if write.op == CONSTANT:
        return Line(f"{names[write.dst]} := {write.gamma!r}", (write,))
    if operator.sign:
        value = f"{a} {operator.sign} {names[write.b]}"
    else:
        arguments = ", ".join([a, names[write.b]][: operator.arity])
        value = a if write.op == COPY else f"{operator.name}({arguments})"
    return Line(f"{names[write.dst]} := {value}", (write,), write.gamma, write.gamma < 1)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A program's last inputs are constants, whose values depend on the group of a row."""

    by: int  # the input that numbers the groups
    table: Floats  # a row for each constant


@dataclass(frozen=True)
class Program:
    """Its own registers start at 0."""

    lines: tuple[Line, ...]
    inputs: int
    output: int
    names: tuple[str, ...] = ()  # of the first registers. One without a name is only a helper.
    lookup: Lookup | None = None

    @property
    def writes(self) -> list[Write]:
        return [write for line in self.lines for write in line.writes]

    @property
    def line_numbers(self) -> Array:
        """For each of `writes` its place in `listing`, or −1."""
        shown = np.array([bool(line.text) for line in self.lines])
        numbers = np.where(shown, np.cumsum(shown) - 1, -1)
        return np.repeat(numbers, [len(line.writes) for line in self.lines])

    def name(self, register: int) -> str:
        return self.names[register] if register < len(self.names) else ""

    @property
    def listing(self) -> list[str]:
        return [line.text for line in self.lines if line.text]

    @property
    def registers(self) -> int:
        used = (max(write[1:5]) for write in self.writes)
        return max(FIRST_INPUT + self.inputs, self.output + 1, max(used, default=0) + 1)

    def live_code(self) -> tuple[Array, Array]:
        """The instructions that reach the output, and their positions among `writes`."""
        code, live = assemble(self.writes), np.zeros(self.registers, np.uint8)
        live[self.output] = 1
        kept = effective(code, live)
        return code[kept], kept

    @cached_property
    def used(self) -> list[int]:
        """The inputs that reach the output."""
        live = np.zeros(self.registers, np.uint8)
        live[self.output] = 1
        effective(assemble(self.writes), live)
        given = self.inputs - (len(self.lookup.table) if self.lookup else 0)
        used = np.flatnonzero(live[FIRST_INPUT : FIRST_INPUT + given]).tolist()
        return sorted({*used, self.lookup.by}) if self.lookup else used

    def fed(self, inputs: Floats) -> Floats:
        """With the constants that are looked up. A group that is not known has NaN."""
        if not self.lookup:
            return inputs
        table, groups = self.lookup.table, inputs[self.lookup.by]
        known = np.isin(groups, np.arange(table.shape[1]))
        return np.vstack(
            [inputs, np.where(known, table[:, np.where(known, groups, 0).astype(int)], np.nan)]
        )

    def predict(self, inputs: Floats) -> Floats:
        """`inputs` has a row for each variable."""
        return np.asarray(evaluator.run(self.alone, self.fed(inputs))[0])

    @cached_property
    def alone(self) -> evaluator.Programs:
        return together([self])


def together(programs: Sequence[Program]) -> evaluator.Programs:
    codes = [assemble(each.writes) for each in programs]
    return evaluator.Programs(
        np.concatenate(codes),
        np.cumsum([len(code) for code in codes]),
        np.array([each.output for each in programs]),
        max(each.registers for each in programs),
        np.concatenate([each.line_numbers for each in programs]),
    )
