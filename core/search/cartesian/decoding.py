"""How a gene's real is decoded to a choice, and how the UMDA counts the choices of parents.

A gene is a real number in [0, 1), which stands for a choice such as a node's function. The UMDA's
`rate` is the weight of one counted parent, and `total` is how many parents it has counted.

A gene with k choices splits [0, 1) into k parts, in proportion to the UMDA's probabilities. Its
choice is the part in which its real lies. There are two ways to find that, with the same result.

- With few choices, a ladder holds the thresholds between the parts of all genes. Each threshold is
  called a rung. Every gene of an offspring is decoded at once. The size of the ladder grows with
  the square of the nodes.
- With many choices, decoding is lazy. A gene stays UNDECODED until it is needed, and is then looked
  up in its tallies. These are the UMDA's counts for each block of choices, followed by those for
  each single choice. The look-up finds the block first, and then the choice within it.
"""

import numpy as np

from mwm.core.arrays import Row
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.search.cartesian.layout import Distributions, Ladder
from mwm.core.search.cartesian.wiring import BLOCK, Wiring
from mwm.core.search.integers import widen
from mwm.core.search.umda import probability

UNDECODED = 0xFFFF
# No real reaches this rung, so it closes the last choice of a gene.
_UNREACHABLE = 2.0


@inlined
def set_ladder(
    ladder: Ladder, wiring: Wiring, distributions: Distributions, run_index: int
) -> None:
    """Set the rungs to the cumulative probabilities of one run's UMDA."""
    rate = distributions.rates[run_index]
    total = distributions.totals[run_index]
    cumulative = ladder.cumulative
    for gene in range(len(cumulative)):
        cumulative[gene] = 0.0
    for choice in range(len(ladder.rungs)):
        for gene in range(len(cumulative)):
            count = distributions.counts[run_index, choice, gene]
            cumulative[gene] += probability(count, total, 1.0 / wiring.choices[gene], rate)
            has_next_choice = choice + 1 < wiring.choices[gene]
            ladder.rungs[choice, gene] = cumulative[gene] if has_next_choice else _UNREACHABLE


@inlined
def decode_offspring(reals: Row, decoded: Row, genes: int, ladder: Ladder) -> None:
    """Decode all genes of a new member. If there is no ladder, mark them all UNDECODED.

    A gene's choice is the number of rungs that its real has passed. Counting those needs no branch,
    so the loops vectorise.
    """
    most_choices = len(ladder.rungs)
    passed = pointer(ladder.passed, 0)
    for gene in range(genes):
        passed[gene] = 0 if most_choices else UNDECODED
    for choice in range(most_choices - 1):
        rungs = pointer(ladder.rungs, choice * genes)
        for gene in range(genes):
            passed[gene] += reals[gene] >= rungs[gene]
    for gene in range(genes):
        decoded[gene] = passed[gene]


@inlined
def _look_up_choice(real: float, choices: int, tallies: Row, rate: float, total: float) -> int:
    """Decode one gene from its tallies. Each threshold is rounded to a float32, as a rung is."""
    prior = 1.0 / choices
    if rate == 0:
        # The parts are equal. Rounding can put the real just across either end of its part.
        choice = int(real * choices)
        is_above_part = real >= np.float32((choice + 1) * prior)
        is_below_part = real < np.float32(choice * prior)
        choice += int(is_above_part) - int(is_below_part)
        return min(choice, choices - 1)

    # A threshold is the `probability` of all the choices below it, taken together.
    normaliser = 1.0 / (1.0 + rate * total)
    blocks = (choices + BLOCK - 1) // BLOCK
    choice = 0
    counted = 0
    for block in range(blocks - 1):
        counted_with_block = counted + tallies[block]
        if real < np.float32((prior * (choice + BLOCK) + rate * counted_with_block) * normaliser):
            break
        choice += BLOCK
        counted = counted_with_block
    while choice < choices - 1:
        counted += tallies[blocks + choice]
        if real < np.float32((prior * (choice + 1) + rate * counted) * normaliser):
            break
        choice += 1
    return choice


@helper
def decode_lazily(
    reals: Row,
    decoded: Row,
    start: int,
    stop: int,
    wiring: Wiring,
    distributions: Distributions,
    run_index: int,
) -> None:
    """Decode those of a member's genes from `start` to before `stop` that are still UNDECODED.

    A gene must decode by the probabilities at its birth, so this must happen before counts move.
    """
    tallies = pointer(distributions.tallies[run_index], 0)
    rate = distributions.rates[run_index]
    total = distributions.totals[run_index]
    for gene in range(start, stop):
        if decoded[gene] == UNDECODED:
            gene_tallies = pointer(tallies, wiring.tally_starts[gene])
            choices = widen(wiring.choices[gene])
            decoded[gene] = _look_up_choice(reals[gene], choices, gene_tallies, rate, total)


@inlined
def count_choices(
    decoded: Row,
    genes: int,
    votes: int,
    wiring: Wiring,
    distributions: Distributions,
    run_index: int,
) -> None:
    """Add a parent's choices to its run's UMDA, once for each of the times that it was selected."""
    _runs, ladder_choices, _genes = distributions.counts.shape
    if ladder_choices:
        counts = pointer(distributions.counts[run_index], 0)
        for gene in range(genes):
            counts[decoded[gene] * genes + gene] += votes
        return
    tallies = pointer(distributions.tallies[run_index], 0)
    for gene in range(genes):
        gene_tallies = pointer(tallies, wiring.tally_starts[gene])
        blocks = (wiring.choices[gene] + BLOCK - 1) // BLOCK
        gene_tallies[decoded[gene] // BLOCK] += votes
        gene_tallies[blocks + decoded[gene]] += votes
