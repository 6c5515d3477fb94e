"""Add a term to a step's trial sum: make a brood of new terms, screen them, and take the best.

A *chain* is one course of simulated annealing, which changes a sum of terms step by step. The
*trial* is the copy of the chain's sum that a step works on. The *donor* is a sum that holds the
terms of a good formula that was found earlier. A sum's *energy* is the logarithm of its loss plus a
price for its size, so lower is better.

To *screen* a term is to work out the loss that the trial would have with it. That is cheap, but it
takes the term's constants as they were drawn. To *tune* a term is to improve those constants. That
is costly, so only three *finalists* of the brood are tuned:

- the best term without free constants;
- the best term with free constants;
- in some broods a wild card, which is the first term with free constants, however it was screened.
  It gives a chance to a good form whose constants were drawn badly.

`dropped` is the index in the chain's sum of the term that this step has dropped, or NOT_DROPPED.
"""

import math

from mwm.core.arrays import Struct
from mwm.core.machine.jit import assign, inlined
from mwm.core.search.formulas.kernels.inner_constants import tune
from mwm.core.search.formulas.kernels.layout import FINALISTS, MAX_NODES, MAX_TERMS, Workspace
from mwm.core.search.formulas.kernels.least_squares import screen, solve
from mwm.core.search.formulas.kernels.sums import copy_sum, energy, sum_energy
from mwm.core.search.formulas.kernels.terms import SMALLEST_TERM, measure_and_check
from mwm.core.search.formulas.kernels.variation import invent, mutate
from mwm.core.search.random_streams import draw_below, uniform

NOT_DROPPED = -1
# These are the places of the finalists in `rules.finalists`.
_PLAIN, _TUNABLE, _WILD_CARD = range(FINALISTS)

# A new term is invented, or else is a mutant of the dropped term, or else is a mutant of any term
# of the donor or of the chain's sum.
_INVENT_CHANCE = 0.25
_MUTATE_DROPPED_CHANCE = 0.7
_MUTATE_DONOR_CHANCE = 0.1
# This share of the broods has a wild card.
_WILD_CARD_CHANCE = 0.6
# A term that brings the loss back to within this share is in effect the term that was dropped.
_SAME_LOSS = 1e-7


@inlined
def _room_for_constants(rules: Struct, term_sum: Struct) -> int:
    """Return how many free constants a further term may have, or −1 if no term may be added."""
    if term_sum.parameters >= rules.max_parameters:
        return -1
    spare_parameters = rules.max_parameters - term_sum.parameters - 1  # Its coefficient takes one.
    spare_constants = rules.max_constants - (term_sum.parameters - term_sum.count)
    return int(max(min(spare_parameters, spare_constants), 0))


@inlined
def _choose_finalists(run: Struct, work: Workspace, chain: Struct, dropped: int) -> None:
    """Make a brood of terms, screen each against the trial sum, and keep the finalists."""
    rules = work.rules
    term_sum = chain.term_sum
    term = rules.candidate
    largest_size = chain.cap - rules.trial.size
    most_constants = _room_for_constants(rules, rules.trial)
    energies = rules.finalist_energies
    for place in range(FINALISTS):
        energies[place] = math.inf
    has_wild_card = uniform(run) < _WILD_CARD_CHANCE

    for _ in range(rules.brood):
        # Make a term.
        is_invented = uniform(run) < _INVENT_CHANCE
        source = rules.donor if uniform(run) < _MUTATE_DONOR_CHANCE else term_sum
        if is_invented or source.count == 0:
            invent(run, work, term, term_sum)
        else:
            if dropped != NOT_DROPPED and uniform(run) < _MUTATE_DROPPED_CHANCE:
                parent = term_sum.terms[dropped]
            else:
                parent = source.terms[draw_below(run, source.count)]
            mutate(run, work, term, parent, term_sum)
        has_overflowed = term.length > MAX_NODES
        if has_overflowed or not measure_and_check(work, term):
            continue
        if term.size > largest_size or term.constants > most_constants:
            continue

        # Screen it. The dropped term is of no use again, unless it has become smaller.
        run.evaluations += 1
        loss = screen(work, rules.trial, term)
        if loss == math.inf:
            continue
        repeats_dropped = dropped != NOT_DROPPED and abs(loss - term_sum.loss) < _SAME_LOSS * loss
        if repeats_dropped and term.size >= term_sum.terms[dropped].size:
            continue

        # Keep it if it is the best of its kind so far.
        if not term.constants:
            place = _PLAIN
        elif has_wild_card and energies[_WILD_CARD] == math.inf:
            place = _WILD_CARD
        else:
            place = _TUNABLE
        term_energy = energy(chain, loss, term.size, term.constants)
        if term_energy < energies[place]:
            energies[place] = term_energy
            assign(rules.finalists[place], term)


@inlined
def add_term(run: Struct, work: Workspace, chain: Struct, dropped: int) -> bool:
    """Add to the trial sum the finalist that is best once it is tuned.

    The trial sum must be the one that was solved last. Return False if no term could be added.
    """
    rules = work.rules
    trial = rules.trial
    if trial.count == MAX_TERMS or trial.size + SMALLEST_TERM > chain.cap:
        return False
    _choose_finalists(run, work, chain, dropped)

    index = trial.count
    trial.count += 1
    least_energy = math.inf
    for place in range(FINALISTS):
        if rules.finalist_energies[place] == math.inf:
            continue
        assign(trial.terms[index], rules.finalists[place])
        if not solve(work, trial, index):
            continue
        tune(work, trial, index)
        trial_energy = sum_energy(chain, trial)
        if trial_energy < least_energy:
            least_energy = trial_energy
            copy_sum(rules.winner, trial)
    if least_energy == math.inf:
        return False
    copy_sum(trial, rules.winner)
    return True
