"""The running of programs in the paper's instruction sets, several at once.

Each instruction of a program has to wait for the one before it. So the processor is given an
instruction of each of several programs in turn. A running program occupies a slot, which has a
register file of its own, and a tape with the genes that are to be run. `gene_table.py` describes
the table in which each gene is looked up.

A register is a row of `width` numbers, one for each training point and a few of padding. A
quick instruction is one whose operator has a code up to PDIV, which `quick_step` can run. A
program's reach is how many of its last genes can affect its output. It is the length plus 1 if the
registers' starting values may matter too.
"""

import numpy as np

from mwm.core.arrays import Row
from mwm.core.machine.evaluator import fill, quick_step, step, swap
from mwm.core.machine.instructions import address_of
from mwm.core.machine.jit import call_rows, copy, element, helper, inlined, pointer
from mwm.core.machine.operators import PDIV
from mwm.core.search.linear.gene_table import BLENDED, SWAP
from mwm.core.search.linear.layout import FREE, SLOTS, Code, Slots
from mwm.core.search.linear.paper_set import LIVE_SETS, NEEDED, ONLY_R1_LIVE, R1

# This is the paper's 21 points, padded. The inner loop is compiled a second time for just this
# width, and only at this width are programs interleaved.
PAPER_WIDTH = 24
# At PAPER_WIDTH the gene table holds register numbers times the width, so their stride is 1.
_PREMULTIPLIED = 1
_LONGER_THAN_ANY_PROGRAM = 1 << 30


@helper
def _run_code(code: Row, start: int, stop: int, file: Row, width: int) -> None:
    """Run the ordinary instructions `code[start:stop]` on a register file."""
    for i in range(start, stop):
        instruction = element(code, i)
        if instruction.op <= PDIV and width == PAPER_WIDTH:
            quick_step(instruction, file, PAPER_WIDTH, PAPER_WIDTH)
        else:
            step(instruction, file, width)


@inlined
def _run_gene(table: Row, gene: int, file: Row, width: int, stride: int) -> None:
    """Run one gene. A register in its entry, times `stride`, is that register's place in `file`."""
    entry = element(table, gene)
    if entry.op <= PDIV:
        quick_step(entry, file, width, stride)
    elif entry.op == BLENDED:
        quick_step(element(table, entry.a), file, width, width)
        blend = element(table, entry.a + 1)
        register = pointer(file, blend.dst * width)
        new_value = pointer(file, blend.a * width)
        call_rows(address_of(blend), register, new_value, register, width)
    elif entry.op == SWAP:
        first = pointer(file, entry.dst * stride)
        second = pointer(file, entry.a * stride)
        swap(first, second, width, (entry.gamma, entry.number))  # `number` is 1−γ.
    else:  # The entry is a CALL.
        _run_code(table, entry.a, entry.b, file, width)


@helper
def _run_interleaved(table: Row, tapes: Row, files: Row, steps: int) -> None:
    """Run `steps` genes in each of the four slots. `tapes` and `files` have a pointer for each."""
    for i in range(steps):
        _run_gene(table, tapes[0][i], files[0], PAPER_WIDTH, _PREMULTIPLIED)
        _run_gene(table, tapes[1][i], files[1], PAPER_WIDTH, _PREMULTIPLIED)
        _run_gene(table, tapes[2][i], files[2], PAPER_WIDTH, _PREMULTIPLIED)
        _run_gene(table, tapes[3][i], files[3], PAPER_WIDTH, _PREMULTIPLIED)


@helper
def _run_alone(table: Row, tape: Row, file: Row, steps: int, width: int) -> None:
    """Run `steps` genes in one slot."""
    for i in range(steps):
        stride = _PREMULTIPLIED if width == PAPER_WIDTH else width
        _run_gene(table, tape[i], file, width, stride)


@inlined
def _copy_live_genes(tape: Row, genes: Row, length: int, live_sets: Row) -> tuple[int, int]:
    """Copy the genes of a hard program that are not dead, so that they end at `tape[length]`.

    Return where they start on the tape, and the program's reach. The pass goes backwards, and
    tracks the set of registers that the output still depends on: see `live_sets` in `paper_set.py`.
    """
    start = length
    live = np.uint64(ONLY_R1_LIVE)
    for position in range(length - 1, -1, -1):
        entry = np.uint64(pointer(live_sets, genes[position] * LIVE_SETS)[live])
        # Deadness is unpredictable, so every gene is written, and a dead one is then written over.
        tape[start - 1] = genes[position]
        start -= 1 if entry >= NEEDED else 0
        live = entry & np.uint64(NEEDED - 1)
        if live == 0:  # No earlier gene can matter.
            return start, length - position
    return start, length + 1


@inlined
def load_slot(slots: Slots, slot: int, genes: Row, length: int, is_hard: bool, code: Code) -> int:
    """Set a program up in a slot, and return its reach: how many of its last genes can matter."""
    tape = pointer(slots.tapes[slot], 0)
    # Nine in ten hard instructions are dead, and almost no soft ones.
    if is_hard:
        start, reach = _copy_live_genes(tape, genes, length, pointer(code.live_sets, 0))
    else:
        copy(tape, genes, length)
        start = 0
        reach = length + 1
    state = slots.states[slot]
    state.next = start
    state.end = length

    _slots, registers, width = slots.files.shape
    file = pointer(slots.files[slot], 0)
    fill(pointer(file, R1 * width), (registers - R1) * width, (0.0,))
    _run_code(pointer(code.start, 0), 0, len(code.start), file, width)
    return reach


@inlined
def _tape(slots: Slots, slot: int) -> Row:
    """Return a pointer to the next gene that a slot is to run."""
    return pointer(slots.tapes[slot], slots.states[slot].next)


@inlined
def run_until_one_ends(table: Row, slots: Slots, all_are_busy: bool) -> int:
    """Finish the program that has the fewest genes left, and return its slot.

    If all slots are busy, at the paper's width, the other programs advance by as many genes.
    """
    files = slots.files
    _slots, _registers, width = files.shape
    shortest = 0
    steps = _LONGER_THAN_ANY_PROGRAM
    for slot in range(SLOTS):
        state = slots.states[slot]
        genes_left = steps if state.member == FREE else state.end - state.next
        shortest = slot if genes_left < steps else shortest
        steps = min(steps, genes_left)

    if all_are_busy and width == PAPER_WIDTH:
        tapes = (_tape(slots, 0), _tape(slots, 1), _tape(slots, 2), _tape(slots, 3))
        file_pointers = (
            pointer(files[0], 0),
            pointer(files[1], 0),
            pointer(files[2], 0),
            pointer(files[3], 0),
        )
        _run_interleaved(table, tapes, file_pointers, steps)
        for slot in range(SLOTS):
            slots.states[slot].next += steps
    else:
        _run_alone(table, _tape(slots, shortest), pointer(files[shortest], 0), steps, width)
    return shortest
