"""Register code: its layout, how an instruction is written, and which instructions are dead."""

import numpy as np

from mwm.core.arrays import Array, Struct
from mwm.core.machine.jit import inlined, kernel
from mwm.core.machine.operators import ADD, CONSTANT, COPY, FIRST_DEFINED, MUL, SUB

# The fixed registers. A problem's inputs follow them, and then a program's own registers.
ZERO, ONE, MINUS_ONE, SPARE, FIRST_INPUT = range(5)

# dst := γ·op(a, b) + (1−γ)·old. Copy, add, subtract and multiply are also given as p·q + r, which
# the evaluator runs without a branch. A defined operator has the address of its code in p, q and r.
INSTRUCTION = np.dtype(
    [(field, "u2") for field in ("op", "dst", "a", "b", "old", "p", "q", "r")]
    + [("gamma", "f8"), ("number", "f8")],  # 1−γ, or the value of a constant
    align=True,
)


@inlined
def encode(ins: Struct, op: int, dst: int, a: int, b: int, old: int, gamma: float) -> None:
    """Operands that `op` lacks must be ZERO."""
    if gamma == 0.0:  # a write of weight 0 must not read the new value
        op, a, b, gamma = COPY, old, ZERO, 1.0
    ins.op, ins.dst, ins.a, ins.b = op, dst, a, b
    ins.gamma, ins.number = gamma, 1.0 - gamma
    # A hard write must not read the old value: 0·∞ is NaN.
    ins.old = ZERO if gamma == 1.0 else old
    ins.p = b
    ins.q = a * (op == MUL) + MINUS_ONE * (op == SUB) + ONE * (op == ADD)  # ZERO is 0
    ins.r = a * (op != MUL)


@inlined
def set_address(ins: Struct, address: int) -> None:
    if ins.op >= FIRST_DEFINED:
        ins.p, ins.q, ins.r = address & 0xFFFF, address >> 16 & 0xFFFF, address >> 32


@inlined
def address_of(ins: Struct) -> int:
    return np.int64(ins.p) | np.int64(ins.q) << 16 | np.int64(ins.r) << 32  # type: ignore[return-value]


@inlined
def encode_constant(ins: Struct, dst: int, value: float) -> None:
    encode(ins, CONSTANT, dst, ZERO, ZERO, ZERO, 1.0)
    ins.number = value


@kernel
def encode_all(code: Array, fields: Array, gammas: Array) -> None:
    for i in range(len(code)):
        op, dst, a, b, old = fields[i, 0], fields[i, 1], fields[i, 2], fields[i, 3], fields[i, 4]
        if op == CONSTANT:
            encode_constant(code[i], dst, gammas[i])
        else:
            encode(code[i], op, dst, a, b, old, gammas[i])
            set_address(code[i], fields[i, 5])


@inlined
def sweep(code: Array, live: Array, kept: Array) -> int:
    """Find the instructions that the `live` registers depend on.

    Their indices end up in `kept[result:]`, in order, and `live` becomes the registers needed at
    the start. There is no branch, since liveness is unpredictable.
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
def _sweep(code: Array, live: Array, kept: Array) -> int:
    return sweep(code, live, kept)


def effective(code: Array, live: Array) -> Array:
    """The indices of the instructions that are not dead. See `sweep`."""
    kept = np.empty(len(code), np.int64)
    return kept[_sweep(code, live, kept) :]
