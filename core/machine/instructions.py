"""The layout of register code, how an instruction is filled in, and which instructions are dead.

Code is an array of instructions. Each one computes

    dst := γ·op(a, b) + (1−γ)·old

where `op` is the code of an operator, and `dst`, `a`, `b` and `old` are the numbers of registers.
An instruction is hard if γ is 1, and soft if it blends its new value with the old one. It is dead
if the program's result does not depend on it.

The functions that are marked `inlined` can only be called by kernels, the compiled functions.
"""

import numpy as np

from mwm.core.arrays import Array, Struct
from mwm.core.machine.jit import inlined, kernel
from mwm.core.machine.operators import ADD, CONSTANT, COPY, FIRST_DEFINED, MUL, SUB

# Every program has these registers. The first three always hold the numbers that they are named
# after.
ZERO = 0
ONE = 1
MINUS_ONE = 2
SPARE = 3  # holds a soft instruction's new value until that is blended
FIRST_INPUT = 4  # the problem's inputs start here, and the program's own registers follow them

INSTRUCTION = np.dtype(
    [
        ("op", "u2"),
        ("dst", "u2"),
        ("a", "u2"),
        ("b", "u2"),
        ("old", "u2"),
        # Copy, add, subtract and multiply are given a second time, as the registers of p·q + r.
        # The evaluator can then run all four without a branch. An operator that a user has defined
        # keeps the address of its machine code in these three fields instead.
        ("p", "u2"),
        ("q", "u2"),
        ("r", "u2"),
        ("gamma", "f8"),
        # This is 1−γ, or for the operator CONSTANT the value that it writes.
        ("number", "f8"),
    ],
    align=True,
)

# An address has 48 bits, which are spread over three fields of this size.
_FIELD_BITS = 16
_FIELD_MASK = (1 << _FIELD_BITS) - 1


@inlined
def encode(ins: Struct, op: int, dst: int, a: int, b: int, old: int, gamma: float) -> None:
    """Fill in the instruction `ins`. An operand that `op` does not have must be given as ZERO."""
    # A value whose weight is 0 must not be read at all, because 0·∞ is NaN. So γ = 0 becomes a
    # hard copy of the old value, and a hard instruction has ZERO for its old value.
    if gamma == 0.0:
        op = COPY
        a = old
        b = ZERO
        gamma = 1.0
    ins.op = op
    ins.dst = dst
    ins.a = a
    ins.b = b
    ins.gamma = gamma
    ins.number = 1.0 - gamma
    ins.old = ZERO if gamma == 1.0 else old
    _set_multiply_add(ins, op, a, b)


@inlined
def _set_multiply_add(ins: Struct, op: int, a: int, b: int) -> None:
    """Choose the registers p, q and r so that p·q + r is op(a, b).

                   p   q           r
        copy       b   ZERO        a
        add        b   ONE         a
        subtract   b   MINUS_ONE   a
        multiply   b   a           ZERO

    Operators come in no predictable order, so the choice is made without a branch: a register's
    number times a false condition is 0, which is the register ZERO.
    """
    ins.p = b
    ins.q = a * (op == MUL) + MINUS_ONE * (op == SUB) + ONE * (op == ADD)
    ins.r = a * (op != MUL)


@inlined
def encode_constant(ins: Struct, dst: int, value: float) -> None:
    """Fill in `ins` so that it writes a number to the register `dst`."""
    encode(ins, CONSTANT, dst, ZERO, ZERO, ZERO, 1.0)
    ins.number = value


@inlined
def set_address(ins: Struct, address: int) -> None:
    """Tell an encoded instruction where its operator's machine code is, if a user defined that."""
    if ins.op >= FIRST_DEFINED:
        ins.p = address & _FIELD_MASK
        ins.q = (address >> _FIELD_BITS) & _FIELD_MASK
        ins.r = address >> (2 * _FIELD_BITS)


@inlined
def address_of(ins: Struct) -> int:
    """Return the address that `set_address` has stored."""
    low = np.int64(ins.p)
    middle = np.int64(ins.q) << _FIELD_BITS
    high = np.int64(ins.r) << (2 * _FIELD_BITS)
    return low | middle | high  # type: ignore[return-value]


@inlined
def sweep(code: Array, live: Array, kept: Array) -> int:
    """Find the instructions that some registers depend on, by going through the code backwards.

    `live` has a 1 for each register that is needed at the end, and a 0 for the others. Afterwards
    it marks the registers that are needed at the start. The indices of the needed instructions
    end up in `kept[first:]`, in order, and `first` is returned.

    There is no branch, since liveness is unpredictable: every index is written to `kept`, and a
    dead one is overwritten by the next. Unsigned indices spare Numba's check for negative ones.
    """
    first = len(code)
    for i in range(len(code) - 1, -1, -1):
        ins = code[np.uint64(i)]
        needed = live[ins.dst]
        live[ins.dst] = 0
        live[ins.a] |= needed
        live[ins.b] |= needed
        live[ins.old] |= needed
        kept[np.uint64(first - 1)] = i
        first -= needed
    return first


@kernel
def _sweep_from_python(code: Array, live: Array, kept: Array) -> int:
    return sweep(code, live, kept)


def effective(code: Array, live: Array) -> Array:
    """Return the indices of the instructions that are not dead. `live` changes as in `sweep`."""
    kept = np.empty(len(code), np.int64)
    first = _sweep_from_python(code, live, kept)
    return kept[first:]
