"""From a gene's real to its choice, by the UMDA's probabilities, and the counts behind those.

With few choices every gene is decoded at once, against a ladder of all the thresholds. That grows
with the square of the nodes. So with more, a gene is decoded only when it is needed, from its own
tallies: first those of blocks of choices, and then those within one block.
"""

import numpy as np

from mwm.core.arrays import Array, Row
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.search.cartesian.layout import Memory, Scratch, Wiring
from mwm.core.search.umda import probability

MOST_LADDERED, BLOCK = 32, 16
UNDECODED = 0xFFFF


def offsets_of(choices: Array) -> Array:
    """A gene has a tally for each block, and then one for each choice. The last is their end."""
    counts = choices.astype(int)
    return np.cumsum([0, *(-(-counts // BLOCK) + counts)])


@inlined
def set_ladder(index: int, wiring: Wiring, memory: Memory, scratch: Scratch) -> None:
    rate, total = memory.rates[index], memory.totals[index]
    rungs, choices = scratch.rungs, wiring.choices
    for gene in range(len(rungs)):
        rungs[gene] = 0.0
    for choice in range(len(scratch.ladder)):
        for gene in range(len(rungs)):
            count = memory.counts[index, choice, gene]
            rungs[gene] += probability(count, total, 1.0 / choices[gene], rate)
            scratch.ladder[choice, gene] = rungs[gene] if choice + 1 < choices[gene] else 2.0


@inlined
def decode(reals: Row, decoded: Row, ladder: Array, passed: Row, genes: int) -> None:
    """A gene's choice is the number of rungs that its real has passed."""
    for gene in range(genes):
        passed[gene] = 0 if len(ladder) else UNDECODED
    for choice in range(len(ladder) - 1):
        rungs = pointer(ladder, choice * genes)
        for gene in range(genes):
            passed[gene] += reals[gene] >= rungs[gene]
    for gene in range(genes):
        decoded[gene] = passed[gene]


@inlined
def _choice(real: float, count: int, tallies: Row, rate: float, total: float) -> int:
    """The thresholds are rounded as a ladder's are."""
    even = 1.0 / count
    if not rate:
        choice = int(real * count)
        choice += int(real >= np.float32((choice + 1) * even)) - int(
            real < np.float32(choice * even)
        )
        return min(choice, count - 1)
    blocks, share, choice, before = -(-count // BLOCK), 1.0 / (1.0 + rate * total), 0, 0
    for block in range(blocks - 1):
        if real < np.float32((even * (choice + BLOCK) + rate * (before + tallies[block])) * share):
            break
        choice, before = choice + BLOCK, before + tallies[block]
    while choice < count - 1:
        before += tallies[blocks + choice]
        if real < np.float32((even * (choice + 1) + rate * before) * share):
            break
        choice += 1
    return choice


@helper
def complete(
    reals: Row, decoded: Row, first: int, last: int, index: int, wiring: Wiring, memory: Memory
) -> None:
    """Decode those of some genes that are not yet, by the probabilities of their birth."""
    tallies, rate, total = (
        pointer(memory.tallies[index], 0),
        memory.rates[index],
        memory.totals[index],
    )
    for gene in range(first, last):
        if decoded[gene] == UNDECODED:
            own = pointer(tallies, wiring.offsets[gene])
            decoded[gene] = _choice(reals[gene], wiring.choices[gene] + 0, own, rate, total)


@inlined
def count(decoded: Row, votes: int, genes: int, index: int, wiring: Wiring, memory: Memory) -> None:
    if memory.counts.shape[1]:
        counts = pointer(memory.counts[index], 0)
        for gene in range(genes):
            counts[decoded[gene] * genes + gene] += votes
        return
    tallies = pointer(memory.tallies[index], 0)
    for gene in range(genes):
        own, blocks = (
            pointer(tallies, wiring.offsets[gene]),
            (wiring.choices[gene] + BLOCK - 1) // BLOCK,
        )
        own[decoded[gene] // BLOCK] += votes
        own[blocks + decoded[gene]] += votes
