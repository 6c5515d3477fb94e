"""A program is register code together with the names and the lines that people read it by.

A program's listing is its lines as text. The registers are numbered: first come a few fixed
ones, then from FIRST_INPUT on the inputs, and then the program's own.

A write is one assignment to a register. A line is what a reader sees as one step, and may take
several writes, as a swap does. `assemble` turns writes into the instructions that the evaluator
runs, one for each.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine import evaluator
from mwm.core.machine.instructions import (
    FIRST_INPUT,
    INSTRUCTION,
    ZERO,
    effective,
    encode,
    encode_constant,
    set_address,
)
from mwm.core.machine.jit import kernel, native
from mwm.core.machine.lanes import row_function
from mwm.core.machine.operators import CONSTANT, COPY, FIRST_DEFINED, operator_of

# These name the registers before FIRST_INPUT. The spare one is never shown, so it has no name.
_FIXED_REGISTER_NAMES = ("0", "1", "-1", "")
# This is the line number of a write that the listing does not show.
NOT_LISTED = -1


class Write(NamedTuple):
    """A write is the assignment dst := γ·op(a, b) + (1−γ)·old, on registers given by number.

    The write of a constant is always hard and needs no γ, so its field `gamma` carries the
    constant's value instead. `Write.constant` and `value` keep that out of sight.
    """

    op: int
    dst: int
    a: int = ZERO
    b: int = ZERO
    old: int = ZERO
    gamma: float = 1.0

    @classmethod
    def constant(cls, dst: int, value: float) -> "Write":
        """Make the write dst := value."""
        return cls(CONSTANT, dst, gamma=value)

    @property
    def value(self) -> float:
        """Return the number that the write of a constant assigns."""
        return self.gamma


class Line(NamedTuple):
    """A line of a program is its text in the listing, and the writes that carry it out."""

    text: str  # empty for a line that only sets registers up, which the listing leaves out
    writes: tuple[Write, ...]
    gamma: float = 1.0
    soft: bool = False  # whether it blends the new value with earlier ones


@cache
def address(op: int) -> int:
    """Compile a defined operator, and return its machine code's address. A built-in one has 0."""
    if op < FIRST_DEFINED:
        return 0
    function_name = "rows"
    module = row_function(operator_of(op).compute, function_name)
    return native(module, function_name)


# This gives the fields' names to a Write that is stored as a row of floats.
_WRITE_AS_FLOATS = np.dtype([(field, np.float64) for field in Write._fields])


@kernel
def _encode_writes(writes: Array, addresses: Array, code: Array) -> None:
    for i in range(len(code)):
        write = writes[i]
        op = int(write.op)
        dst = int(write.dst)
        if op == CONSTANT:  # Its value is in the field `gamma`.
            encode_constant(code[i], dst, write.gamma)
        else:
            encode(code[i], op, dst, int(write.a), int(write.b), int(write.old), write.gamma)
            set_address(code[i], addresses[i])


def assemble(writes: Sequence[Write] | Floats) -> Array:
    """Turn writes into instructions. They may be an array whose last axis has a Write's fields."""
    table = np.asarray(writes, np.float64).ravel().view(_WRITE_AS_FLOATS)
    ops = table["op"]
    addresses = np.zeros(len(table), np.int64)
    for defined_op in set(ops[ops >= FIRST_DEFINED].tolist()):
        addresses[ops == defined_op] = address(int(defined_op))
    code = np.zeros(len(table), INSTRUCTION)
    _encode_writes(table, addresses, code)
    return code


def free_prefix(prefix: str, taken: Sequence[str]) -> str:
    """Add underscores to a prefix until no name that is taken looks like it with a number.

    For example, if a variable is called R1, the prefix R becomes R_.
    """
    while any(re.fullmatch(rf"{prefix}\d+", name) for name in taken):
        prefix += "_"
    return prefix


def register_names(inputs: Sequence[str], prefix: str, count: int) -> list[str]:
    """Name the fixed registers, the inputs, and `count` more, such as R1 and R2 for prefix R."""
    prefix = free_prefix(prefix, inputs)
    numbered = [f"{prefix}{number}" for number in range(1, count + 1)]
    return [*_FIXED_REGISTER_NAMES, *inputs, *numbered]


def describe(write: Write, names: Sequence[str]) -> Line:
    """Make the line for a single write, such as `R1 := R1 + x`, as McPhee and Poli write it."""
    target = names[write.dst]
    if write.op == CONSTANT:
        return Line(f"{target} := {write.value!r}", (write,))
    operator = operator_of(write.op)
    a = names[write.a]
    b = names[write.b]
    if write.op == COPY:
        expression = a
    elif operator.sign:
        expression = f"{a} {operator.sign} {b}"
    elif operator.arity == 1:
        expression = f"{operator.name}({a})"
    else:
        expression = f"{operator.name}({a}, {b})"
    return Line(f"{target} := {expression}", (write,), write.gamma, soft=write.gamma < 1)


@dataclass(frozen=True, eq=False)
class Lookup:
    """A lookup holds the constants of a model that was fitted to several groups of rows.

    The program reads these constants as further inputs, after those of the problem. At each point
    they have the values of that point's group.
    """

    group_input: int  # the input that holds the number of a point's group
    table: Floats  # a row for each constant, and a column for each group

    def constants_at(self, inputs: Floats) -> Floats:
        """Return each constant's value at each point, or NaN where the group is unknown."""
        groups = inputs[self.group_input]
        is_known = np.isin(groups, np.arange(self.table.shape[1]))
        columns = np.where(is_known, groups, 0).astype(int)
        return np.where(is_known, self.table[:, columns], np.nan)


class LiveCode(NamedTuple):
    """The live code of a program is the instructions that its output depends on."""

    code: Array
    positions: Array  # each instruction's index in the program's `writes`


@dataclass(frozen=True)
class Program:
    """A program runs its lines in order, and its result is what the register `output` then holds.

    The registers that follow the inputs hold 0 at the start.
    """

    lines: tuple[Line, ...]
    inputs: int  # how many there are, including the constants of `lookup`
    output: int
    names: tuple[str, ...] = ()  # the names of the first registers; any others are only helpers
    lookup: Lookup | None = None

    @property
    def writes(self) -> list[Write]:
        return [write for line in self.lines for write in line.writes]

    @property
    def listing(self) -> list[str]:
        """Return the text of each line that is shown."""
        return [line.text for line in self.lines if line.text]

    @property
    def line_numbers(self) -> Array:
        """Return for each of `writes` the index of its line in `listing`, or −1 if it has none."""
        is_listed = np.array([bool(line.text) for line in self.lines])
        numbers = np.where(is_listed, np.cumsum(is_listed) - 1, NOT_LISTED)
        writes_per_line = [len(line.writes) for line in self.lines]
        return np.repeat(numbers, writes_per_line)

    def name(self, register: int) -> str:
        """Return a register's name, which is empty for a helper."""
        return self.names[register] if register < len(self.names) else ""

    @property
    def registers(self) -> int:
        """Count the registers that it takes to run the program."""
        last_input = FIRST_INPUT + self.inputs - 1
        in_writes = [max(write.dst, write.a, write.b, write.old) for write in self.writes]
        return max(last_input, self.output, *in_writes) + 1

    def _mark_output(self) -> Array:
        """Return the live registers at the program's end, in the form that `effective` takes."""
        live = np.zeros(self.registers, np.uint8)
        live[self.output] = 1
        return live

    def live_code(self) -> LiveCode:
        """Assemble the program, and leave out its dead instructions."""
        code = assemble(self.writes)
        positions = effective(code, self._mark_output())
        return LiveCode(code[positions], positions)

    @cached_property
    def used(self) -> list[int]:
        """Return the indices of the problem's inputs that the output depends on."""
        live = self._mark_output()
        effective(assemble(self.writes), live)  # now `live` marks what is needed at the start
        is_used = live[FIRST_INPUT : FIRST_INPUT + self.inputs]
        if self.lookup:
            problem_inputs = self.inputs - len(self.lookup.table)
            is_used = is_used[:problem_inputs]
            is_used[self.lookup.group_input] = 1
        return np.flatnonzero(is_used).tolist()

    def with_constants(self, inputs: Floats) -> Floats:
        """Return all that the program reads: the problem's inputs, and any looked-up constants."""
        if not self.lookup:
            return inputs
        return np.vstack([inputs, self.lookup.constants_at(inputs)])

    def predict(self, inputs: Floats) -> Floats:
        """Return the output at each point. `inputs` has a row for each variable."""
        (outputs,) = evaluator.run(self.as_batch, self.with_constants(inputs))
        return np.asarray(outputs)

    @cached_property
    def as_batch(self) -> evaluator.Programs:
        """Return a batch for the evaluator that holds only this program."""
        return batch_of([self])


def batch_of(programs: Sequence[Program]) -> evaluator.Programs:
    """Assemble programs into a batch, which the evaluator runs in one call."""
    codes = [assemble(program.writes) for program in programs]
    return evaluator.Programs(
        code=np.concatenate(codes),
        ends=np.cumsum([len(code) for code in codes]),
        outputs=np.array([program.output for program in programs]),
        registers=max(program.registers for program in programs),
        lines=np.concatenate([program.line_numbers for program in programs]),
    )
