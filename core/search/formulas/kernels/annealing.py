"""Simulated annealing over sums of terms: how a chain starts, and how it takes a step.

The package's docstring describes the method and defines its words. `anneal` and `term_values` are
the two kernels here that Python calls.
"""

import math

from mwm.core.arrays import Array, Floats, Struct
from mwm.core.machine.jit import copy, inlined, kernel, pointer
from mwm.core.search.formulas.kernels.brood import NOT_DROPPED, add_term
from mwm.core.search.formulas.kernels.inner_constants import tune
from mwm.core.search.formulas.kernels.layout import Workspace
from mwm.core.search.formulas.kernels.least_squares import solve
from mwm.core.search.formulas.kernels.sums import (
    copy_model,
    drop_term,
    model_energy,
    offer_to_archive,
)
from mwm.core.search.formulas.kernels.terms import SMALLEST_TERM, evaluate_term, measure_and_check
from mwm.core.search.random_streams import draw_below, uniform

# A chain that does not start from the donor may get a lower cap on its size, down to the least one.
_LOWER_CAP_CHANCE = 0.5
_LEAST_CAP = 8.0
# Such a chain starts from the archive's best model this often, and otherwise with no terms.
_FROM_ARCHIVE_CHANCE = 0.3
# Every chain gets this many steps beyond the life that its cap earns it.
_EXTRA_LIFE = 10

# A step drops a term this often, and then a second one this often.
_DROP_CHANCE = 0.8
_DROP_ANOTHER_CHANCE = 0.12
# Tuning all of a model's constants together is costly, so it is mostly for one that will pass.
_TUNE_ACCEPTED_CHANCE = 0.5
_TUNE_REJECTED_CHANCE = 0.03

# The temperature is steered so that a new chain accepts the given share of its worse models. That
# share falls to 0 over the chain's life. The gain says how far one step moves the temperature.
_FIRST_TEMPERATURE = 0.01
_FIRST_ACCEPTANCE = 0.3
_TEMPERATURE_GAIN = 0.15
# The parsimony rises while the model fills more than the given share of its cap, and else falls.
_FIRST_PARSIMONY = 0.01
_WANTED_SHARE_OF_CAP = 0.9
_PARSIMONY_RISE = 1.02
_PARSIMONY_FALL = 0.98
_LARGEST_PARSIMONY = 1.0


@inlined
def _choose_start(run: Struct, rules: Struct, chain: Struct, archive: Array) -> None:
    """Give a chain its cap and its first terms: the donor's, the best model's so far, or none."""
    chain.cap = rules.cap
    if uniform(run) < rules.seeded:
        copy_model(chain.model, rules.donor)
        return
    if uniform(run) < _LOWER_CAP_CHANCE:
        # The cap is drawn evenly on a logarithmic scale.
        least_cap = min(rules.cap, _LEAST_CAP)
        chain.cap = int(least_cap * (rules.cap / least_cap) ** uniform(run))
    chain.model.count = 0
    if uniform(run) < _FROM_ARCHIVE_CHANCE:
        least_loss = math.inf
        for size in range(min(chain.cap + 1, len(archive))):
            if archive[size].loss < least_loss:
                least_loss = archive[size].loss
                copy_model(chain.model, archive[size])


@inlined
def _restart(run: Struct, work: Workspace, chain: Struct, archive: Array) -> None:
    """Start a chain afresh."""
    rules = work.rules
    model = chain.model
    _choose_start(run, rules, chain, archive)

    # Keep only the terms that the view allows, that fit under the cap, and that can be solved.
    size = 0
    for index in range(model.count - 1, -1, -1):
        term = model.terms[index]
        if measure_and_check(work, term) and size + term.size <= chain.cap:
            size += term.size
        else:
            drop_term(model, index)
    while not solve(work, model, 0):
        model.count -= 1
    tune(work, model, 0)
    offer_to_archive(archive, model)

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
    is_full = chain.model.size > _WANTED_SHARE_OF_CAP * chain.cap
    parsimony = chain.parsimony * (_PARSIMONY_RISE if is_full else _PARSIMONY_FALL)
    chain.parsimony = min(max(parsimony, rules.least_parsimony), _LARGEST_PARSIMONY)


@inlined
def _step(run: Struct, work: Workspace, chain: Struct, archive: Array) -> None:
    """Drop up to two terms, add one, and accept the result by the Metropolis rule."""
    model = chain.model
    trial = work.rules.trial
    copy_model(trial, model)

    dropped = NOT_DROPPED
    has_no_room = model.size + SMALLEST_TERM > chain.cap
    if model.count and (has_no_room or uniform(run) < _DROP_CHANCE):
        dropped = draw_below(run, model.count)
        drop_term(trial, dropped)
        if trial.count and uniform(run) < _DROP_ANOTHER_CHANCE:
            drop_term(trial, draw_below(run, trial.count))
    if not solve(work, trial, 0):
        return
    offer_to_archive(archive, trial)

    # No term is added if dropping has lowered the energy already.
    present_energy = model_energy(chain, model)
    if model_energy(chain, trial) >= present_energy and not add_term(run, work, chain, dropped):
        return

    # The Metropolis rule accepts a rise in energy with the chance exp(−rise/temperature). That is
    # drawn as a limit on the energy, so it is known before tuning whether the trial would pass.
    energy_limit = present_energy - chain.temperature * math.log(1.0 - uniform(run))
    would_pass = model_energy(chain, trial) < energy_limit
    tune_chance = _TUNE_ACCEPTED_CHANCE if would_pass else _TUNE_REJECTED_CHANCE
    has_constants = trial.parameters > trial.count
    if has_constants and trial.count > 1 and uniform(run) < tune_chance and solve(work, trial, 0):
        tune(work, trial, 0)
    offer_to_archive(archive, trial)

    energy_rise = model_energy(chain, trial) - present_energy
    accepted = energy_rise < energy_limit - present_energy
    if accepted:
        copy_model(model, trial)
    _steer(chain, work.rules, energy_rise, accepted)


@kernel
def anneal(
    runs: Array, chains: Array, archive: Array, file: Floats, ranges: Floats, rules: Array
) -> None:
    """Take one run's chains through a generation, and keep the best models in its archive.

    `runs` and `rules` hold one record each, as arrays so that the kernel can write to them. `file`
    and `ranges` are the view's.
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
def term_values(models: Array, file: Floats, ranges: Floats, rules: Array, out: Floats) -> None:
    """Write the values of each term of a model to a row of `out`.

    `models` and `rules` hold one record each. `file` and `ranges` are the view's.
    """
    model = models[0]
    work = Workspace(pointer(file, 0), file.shape[1], pointer(ranges, 0), rules[0])
    for index in range(model.count):
        copy(pointer(out[index], 0), evaluate_term(work, model.terms[index]), work.width)
