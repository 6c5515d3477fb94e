"""Simulated annealing over sums of terms: how a chain starts, and how it takes a step.

- A *view* is the problem as one run sees it: a sample of the rows, with a transformed target.
- A *chain* holds one sum of terms and changes it step by step. It starts afresh when its age
  reaches its *life*. Its *cap* is the most operations that its sum may have.
- A sum's *energy* is the logarithm of its loss plus a price for its size. The chain's *parsimony*
  is the price of one operation.
- The *archive* holds the best sum of each size that the run's chains have met.
- The *donor* is a sum that holds the terms of a good formula that was found earlier.

To *solve* a sum is to find its coefficients by linear least squares, and to *tune* it is to improve
the constants inside its terms. The last argument of `solve` and `tune` is the first term to work
on. `anneal` and `term_values` are the two kernels here that Python calls.
"""

import math

from mwm.core.arrays import Array, Floats, Struct
from mwm.core.machine.jit import copy, inlined, kernel, pointer
from mwm.core.search.formulas.kernels.brood import NOT_DROPPED, add_term
from mwm.core.search.formulas.kernels.inner_constants import tune
from mwm.core.search.formulas.kernels.layout import Workspace
from mwm.core.search.formulas.kernels.least_squares import solve
from mwm.core.search.formulas.kernels.sums import (
    copy_sum,
    drop_term,
    offer_to_archive,
    sum_energy,
)
from mwm.core.search.formulas.kernels.terms import SMALLEST_TERM, evaluate_term, measure_and_check
from mwm.core.search.random_streams import draw_below, uniform

# A chain that does not start from the donor gets a lower cap this often, down to `_LEAST_CAP`.
_LOWER_CAP_CHANCE = 0.5
_LEAST_CAP = 8.0
# Such a chain starts from the archive's best sum this often, and otherwise with no terms.
_FROM_ARCHIVE_CHANCE = 0.3
# Every chain gets this many steps beyond the life that its cap earns it.
_EXTRA_LIFE = 10

# A step drops a term this often.
_DROP_CHANCE = 0.8
# After dropping one term, it drops a second this often.
_DROP_ANOTHER_CHANCE = 0.12
# Tuning all of a sum's constants together is costly, so it is done mostly for a sum that would be
# accepted anyway.
_TUNE_ACCEPTED_CHANCE = 0.5
_TUNE_REJECTED_CHANCE = 0.03

# The temperature is steered so that a new chain accepts the given share of its worse sums. That
# share falls to 0 over the chain's life. The gain says how far one step moves the temperature.
_FIRST_TEMPERATURE = 0.01
_FIRST_ACCEPTANCE = 0.3
_TEMPERATURE_GAIN = 0.15
# The parsimony rises while the sum fills more than the given share of its cap, and else falls.
_FIRST_PARSIMONY = 0.01
_WANTED_SHARE_OF_CAP = 0.9
_PARSIMONY_RISE = 1.02
_PARSIMONY_FALL = 0.98
_LARGEST_PARSIMONY = 1.0


@inlined
def _choose_start(run: Struct, rules: Struct, chain: Struct, archive: Array) -> None:
    """Give a chain its cap and its first terms: the donor's, the best sum's so far, or none."""
    chain.cap = rules.cap
    if uniform(run) < rules.seeded:
        copy_sum(chain.term_sum, rules.donor)
        return
    if uniform(run) < _LOWER_CAP_CHANCE:
        # The cap is drawn evenly on a logarithmic scale.
        least_cap = min(rules.cap, _LEAST_CAP)
        chain.cap = int(least_cap * (rules.cap / least_cap) ** uniform(run))
    chain.term_sum.count = 0
    if uniform(run) < _FROM_ARCHIVE_CHANCE:
        least_loss = math.inf
        for size in range(min(chain.cap + 1, len(archive))):
            if archive[size].loss < least_loss:
                least_loss = archive[size].loss
                copy_sum(chain.term_sum, archive[size])


@inlined
def _restart(run: Struct, work: Workspace, chain: Struct, archive: Array) -> None:
    """Start a chain afresh."""
    rules = work.rules
    term_sum = chain.term_sum
    _choose_start(run, rules, chain, archive)

    # Keep only the terms that the view allows, that fit under the cap, and that can be solved.
    size = 0
    for index in range(term_sum.count - 1, -1, -1):
        term = term_sum.terms[index]
        if measure_and_check(work, term) and size + term.size <= chain.cap:
            size += term.size
        else:
            drop_term(term_sum, index)
    while not solve(work, term_sum, 0):
        term_sum.count -= 1
    tune(work, term_sum, 0)
    offer_to_archive(archive, term_sum)

    mean_life = chain.cap * rules.patience
    chain.life = int(mean_life * (0.5 + uniform(run))) + _EXTRA_LIFE
    chain.age = 0
    chain.temperature = _FIRST_TEMPERATURE
    chain.parsimony = max(_FIRST_PARSIMONY, rules.least_parsimony)


@inlined
def _steer(chain: Struct, rules: Struct, energy_rise: float, accepted: bool) -> None:
    """Adjust a chain's temperature and parsimony after a step.

    Losses fall by orders of magnitude on exact data and by hairs on noisy data, so no fixed values
    would suit both. They are steered to a falling rate of acceptance, and to a size near the cap.
    """
    if energy_rise > 0.0:
        wanted_acceptance = _FIRST_ACCEPTANCE * (1.0 - chain.age / chain.life)
        acceptance = 1.0 if accepted else 0.0
        chain.temperature *= math.exp(_TEMPERATURE_GAIN * (wanted_acceptance - acceptance))
    is_full = chain.term_sum.size > _WANTED_SHARE_OF_CAP * chain.cap
    parsimony = chain.parsimony * (_PARSIMONY_RISE if is_full else _PARSIMONY_FALL)
    chain.parsimony = min(max(parsimony, rules.least_parsimony), _LARGEST_PARSIMONY)


@inlined
def _step(run: Struct, work: Workspace, chain: Struct, archive: Array) -> None:
    """Drop up to two terms, add one, and accept the result by the Metropolis rule."""
    term_sum = chain.term_sum
    trial = work.rules.trial
    copy_sum(trial, term_sum)

    dropped = NOT_DROPPED
    has_no_room = term_sum.size + SMALLEST_TERM > chain.cap
    if term_sum.count and (has_no_room or uniform(run) < _DROP_CHANCE):
        dropped = draw_below(run, term_sum.count)
        drop_term(trial, dropped)
        if trial.count and uniform(run) < _DROP_ANOTHER_CHANCE:
            drop_term(trial, draw_below(run, trial.count))
    if not solve(work, trial, 0):
        return
    offer_to_archive(archive, trial)

    # No term is added if dropping has lowered the energy already.
    present_energy = sum_energy(chain, term_sum)
    if sum_energy(chain, trial) >= present_energy and not add_term(run, work, chain, dropped):
        return

    # The Metropolis rule accepts a rise in energy with the chance exp(−rise/temperature). That is
    # drawn as a limit on the energy, so it is known before tuning whether the trial would pass.
    energy_limit = present_energy - chain.temperature * math.log(1.0 - uniform(run))
    would_pass = sum_energy(chain, trial) < energy_limit
    tune_chance = _TUNE_ACCEPTED_CHANCE if would_pass else _TUNE_REJECTED_CHANCE
    has_constants = trial.parameters > trial.count
    if has_constants and trial.count > 1 and uniform(run) < tune_chance and solve(work, trial, 0):
        tune(work, trial, 0)
    offer_to_archive(archive, trial)

    energy_rise = sum_energy(chain, trial) - present_energy
    accepted = energy_rise < energy_limit - present_energy
    if accepted:
        copy_sum(term_sum, trial)
    _steer(chain, work.rules, energy_rise, accepted)


@kernel
def anneal(
    runs: Array, chains: Array, archive: Array, file: Floats, ranges: Floats, rules: Array
) -> None:
    """Take one run's chains through a generation, and keep the best sums in its archive.

    `runs` and `rules` hold one record each, as arrays so that the kernel can write to them. `file`
    is the view's matrix of data and working memory, and `ranges` has each input's low and high.
    """
    run = runs[0]
    work = Workspace(pointer(file, 0), file.shape[1], pointer(ranges, 0), rules[0])
    for chain in chains:
        for _ in range(work.rules.steps):
            if chain.age >= chain.life:
                _restart(run, work, chain, archive)
            _step(run, work, chain, archive)
            chain.age += 1


@kernel
def term_values(term_sums: Array, file: Floats, ranges: Floats, rules: Array, out: Floats) -> None:
    """Write the values of each term of a sum to a row of `out`.

    `term_sums` and `rules` hold one record each. `file` and `ranges` are as for `anneal`.
    """
    term_sum = term_sums[0]
    work = Workspace(pointer(file, 0), file.shape[1], pointer(ranges, 0), rules[0])
    for index in range(term_sum.count):
        copy(pointer(out[index], 0), evaluate_term(work, term_sum.terms[index]), work.width)
