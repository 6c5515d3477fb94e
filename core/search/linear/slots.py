"""Run several linear programs at once, an instruction of each in turn."""

import numpy as np

from mwm.core.arrays import Array, Row
from mwm.core.machine.evaluator import fill, quick_step, step, swap
from mwm.core.machine.instructions import address_of
from mwm.core.machine.jit import call_rows, copy, element, helper, inlined, pointer
from mwm.core.machine.operators import PDIV
from mwm.core.search.linear.genes import BLENDED, NEEDED, R1, SWAP
from mwm.core.search.linear.layout import SLOTS, Code, Scratch

# The paper's 21 points, padded. The inner loop is compiled a second time for just this width.
PAPER_WIDTH = 24


@helper
def _call(table: Row, first: int, last: int, file: Row, width: int) -> None:
    for i in range(first, last):
        ins = element(table, i)
        if ins.op <= PDIV and width == PAPER_WIDTH:
            quick_step(ins, file, PAPER_WIDTH, PAPER_WIDTH)
        else:
            step(ins, file, width)


@inlined
def _gene(table: Row, gene: int, file: Row, width: int, stride: int) -> None:
    ins = element(table, gene)
    if ins.op <= PDIV:
        quick_step(ins, file, width, stride)
    elif ins.op == BLENDED:
        quick_step(element(table, ins.a), file, width, width)
        ins = element(table, ins.a + 1)
        own = pointer(file, ins.dst * width)
        call_rows(address_of(ins), own, pointer(file, ins.a * width), own, width)
    elif ins.op == SWAP:
        one, other = pointer(file, ins.dst * stride), pointer(file, ins.a * stride)
        swap(one, other, width, (ins.gamma, ins.number))
    else:
        _call(table, ins.a, ins.b, file, width)


@helper
def _together(table: Row, tapes: Row, files: Row, steps: int) -> None:
    for i in range(steps):
        _gene(table, tapes[0][i], files[0], PAPER_WIDTH, 1)
        _gene(table, tapes[1][i], files[1], PAPER_WIDTH, 1)
        _gene(table, tapes[2][i], files[2], PAPER_WIDTH, 1)
        _gene(table, tapes[3][i], files[3], PAPER_WIDTH, 1)


@helper
def _alone(table: Row, tape: Row, file: Row, steps: int, width: int) -> None:
    for i in range(steps):
        _gene(table, tape[i], file, width, 1 if width == PAPER_WIDTH else width)


@inlined
def load(slot: int, genes: Row, length: int, hard: bool, code: Code, scratch: Scratch) -> int:
    """Set a program up in a slot. Gives its reach: how many of its last genes can matter."""
    state, tape = scratch.slots[slot], pointer(scratch.tapes[slot], 0)
    first, reach = 0, length + 1
    if hard:  # nine in ten hard instructions are dead, and almost no soft ones
        first, live = length, np.uint64(1)
        for i in range(length - 1, -1, -1):
            entry = np.uint64(pointer(code.live_sets, genes[i] * NEEDED)[live])
            tape[first - 1] = genes[i]
            first -= 1 if entry >= NEEDED else 0
            live = entry & np.uint64(NEEDED - 1)
            if live == 0:
                reach = length - i
                break
    else:
        copy(tape, genes, length)
    state.next, state.end = first, length
    registers, width = scratch.files.shape[1:]
    file = pointer(scratch.files[slot], 0)
    fill(pointer(file, R1 * width), (registers - R1) * width, (0.0,))
    _call(pointer(code.start, 0), 0, len(code.start), file, width)
    return reach


@inlined
def _tape(scratch: Scratch, slot: int) -> Row:
    return pointer(scratch.tapes[slot], scratch.slots[slot].next)


@inlined
def advance(table: Array, scratch: Scratch, together: bool) -> int:
    """Run until a program ends, and give its slot. `together` needs every slot to be loaded."""
    slots, files, width = scratch.slots, scratch.files, scratch.files.shape[2]
    done, steps = 0, 1 << 30
    for slot in range(SLOTS):
        left = slots[slot].end - slots[slot].next if slots[slot].member >= 0 else steps
        done, steps = slot if left < steps else done, min(steps, left)
    if together and width == PAPER_WIDTH:
        tapes = _tape(scratch, 0), _tape(scratch, 1), _tape(scratch, 2), _tape(scratch, 3)
        rows = (
            pointer(files[0], 0),
            pointer(files[1], 0),
            pointer(files[2], 0),
            pointer(files[3], 0),
        )
        _together(pointer(table, 0), tapes, rows, steps)
        for slot in range(SLOTS):
            slots[slot].next += steps
    else:
        _alone(pointer(table, 0), _tape(scratch, done), pointer(files[done], 0), steps, width)
    return done
