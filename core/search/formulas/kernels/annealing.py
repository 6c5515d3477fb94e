"""Simulated annealing over sums of terms: one generation of one run's chains."""

import math

from mwm.core.arrays import Array, Floats, Struct
from mwm.core.machine.jit import assign, copy, helper, inlined, kernel, pointer
from mwm.core.search.formulas.kernels import odds
from mwm.core.search.formulas.kernels.layout import MAX_NODES, MAX_TERMS, Workspace
from mwm.core.search.formulas.kernels.least_squares import screen, solve, tune
from mwm.core.search.formulas.kernels.terms import check, column
from mwm.core.search.formulas.kernels.variation import invent, mutate
from mwm.core.search.runs import below, uniform

# The finalists of a brood: the best without constants, the best with, and any other with.
_PLAIN, _TUNABLE, _WILD_CARD = range(3)


@helper
def _copy(model: Struct, source: Struct) -> None:
    """Only the terms in use are copied."""
    model.count, model.size = source.count, source.size
    model.parameters, model.loss = source.parameters, source.loss
    copy(pointer(model.terms, 0), pointer(source.terms, 0), source.count)


@helper
def _score(chain: Struct, loss: float, size: int, constants: int) -> float:
    return float(math.log(loss) + chain.parsimony * (size + odds.CONSTANT_WEIGHT * constants))


@helper
def _merit(chain: Struct, model: Struct) -> float:
    return _score(chain, model.loss, model.size, model.parameters)


@helper
def _drop(model: Struct, index: int) -> None:
    model.count -= 1
    assign(model.terms[index], model.terms[model.count])


@helper
def _offer(archive: Array, model: Struct) -> None:
    """Keep a model that beats every one of its size or smaller."""
    if model.size >= len(archive):
        return
    for size in range(model.size, -1, -1):
        if archive[size].loss * (1.0 - 1e-3) <= model.loss:
            return
    _copy(archive[model.size], model)
    archive[model.size].fresh = 1


@inlined
def _restart(run: Struct, work: Workspace, chain: Struct, archive: Array) -> None:
    """A new chain: from nothing, from the donor, or from one of the best models so far."""
    model, rules, cap = chain.model, work.rules, work.rules.cap
    model.count = 0
    if uniform(run) < rules.seeded:
        _copy(model, rules.donor)
    else:
        if uniform(run) < odds.SMALL_CAP:
            cap = int(min(cap, 8.0) * (cap / min(cap, 8.0)) ** uniform(run))
        least = math.inf if uniform(run) < odds.FROM_ARCHIVE else 0.0
        for size in range(min(cap, len(archive) - 1) + 1):
            if archive[size].loss < least:
                least = archive[size].loss
                _copy(model, archive[size])
    size = 0
    for j in range(model.count - 1, -1, -1):
        if check(work, model.terms[j]) and size + model.terms[j].size <= cap:
            size += model.terms[j].size
        else:
            _drop(model, j)
    while not solve(work, model, 0):
        model.count -= 1
    tune(work, model, 0, odds.TUNING_ROUNDS)
    _offer(archive, model)
    chain.cap, chain.age = cap, 0
    chain.life = int(cap * rules.patience * (0.5 + uniform(run))) + 10
    chain.temperature = odds.FIRST_TEMPERATURE
    chain.parsimony = max(odds.FIRST_PARSIMONY, rules.least_parsimony)


@inlined
def _breed(run: Struct, work: Workspace, chain: Struct, dropped: int) -> None:
    """Screen a brood of terms against the trial model, and keep the finalists."""
    rules, model = work.rules, chain.model
    trial, term, scores = rules.trial, rules.candidate, rules.scores
    room, spare = chain.cap - trial.size, rules.max_parameters - trial.parameters - 1
    spare = min(spare, rules.max_constants - (trial.parameters - trial.count))
    spare = max(spare, 0) if trial.parameters < rules.max_parameters else -1
    scores[_PLAIN] = scores[_TUNABLE] = scores[_WILD_CARD] = math.inf
    wild = uniform(run) < odds.WILD_CARD
    for _ in range(rules.brood):
        chance = uniform(run)
        source = rules.donor if uniform(run) < odds.FROM_DONOR else model
        if source.count == 0 or chance < odds.INVENT:
            invent(run, work, term, model)
        else:
            again = dropped >= 0 and uniform(run) < odds.FROM_DROPPED
            parent = model.terms[dropped] if again else source.terms[below(run, source.count)]
            mutate(run, work, term, parent, model)
        if term.length > MAX_NODES or not check(work, term):
            continue
        if term.size > room or term.constants > spare:
            continue
        run.evaluations += 1
        loss = screen(work, trial, term)
        same = dropped >= 0 and abs(loss - model.loss) < 1e-7 * loss
        if loss == math.inf or (same and term.size >= model.terms[dropped].size):
            continue  # the latter is in effect the term that was dropped
        score, which = _score(chain, loss, term.size, term.constants), _PLAIN
        if term.constants:
            which = _WILD_CARD if wild and scores[_WILD_CARD] == math.inf else _TUNABLE
        if score < scores[which]:
            scores[which] = score
            assign(rules.finalists[which], term)


@inlined
def _add_term(run: Struct, work: Workspace, chain: Struct, dropped: int) -> bool:
    """Add the finalist that is best once it is tuned."""
    rules, trial = work.rules, work.rules.trial
    count, least = trial.count, math.inf
    if count == MAX_TERMS or chain.cap - trial.size < 2:
        return False
    _breed(run, work, chain, dropped)
    trial.count = count + 1
    for which in range(len(rules.scores)):
        if rules.scores[which] < math.inf:
            assign(trial.terms[count], rules.finalists[which])
            if solve(work, trial, count):
                tune(work, trial, count, odds.TUNING_ROUNDS)
                if _merit(chain, trial) < least:
                    least = _merit(chain, trial)
                    _copy(rules.winner, trial)
    if least < math.inf:
        _copy(trial, rules.winner)
    return least < math.inf


@inlined
def _step(run: Struct, work: Workspace, chain: Struct, archive: Array) -> None:
    """Drop up to two terms, add one, and accept the result by the Metropolis rule."""
    model, trial, dropped = chain.model, work.rules.trial, -1
    _copy(trial, model)
    if model.count and (model.size + 2 > chain.cap or uniform(run) < odds.DROP):
        dropped = below(run, model.count)
        _drop(trial, dropped)
        if trial.count and uniform(run) < odds.DROP_ANOTHER:
            _drop(trial, below(run, trial.count))
    if not solve(work, trial, 0):
        return
    _offer(archive, trial)
    present = _merit(chain, model)
    if _merit(chain, trial) >= present and not _add_term(run, work, chain, dropped):
        return
    limit = present - chain.temperature * math.log(1.0 - uniform(run))
    # Now and then all constants are tuned together, mostly when the model is going to be kept.
    chance = odds.TUNE_KEPT if _merit(chain, trial) < limit else odds.TUNE_OTHER
    tunable = trial.parameters > trial.count > 1
    if tunable and uniform(run) < chance and solve(work, trial, 0):
        tune(work, trial, 0, odds.TUNING_ROUNDS)
    rise = _merit(chain, trial) - present
    _offer(archive, trial)
    accepted = rise < limit - present
    if accepted:
        _copy(model, trial)
    # Errors fall by orders of magnitude on exact data and by hairs on noisy data, so temperature
    # and parsimony steer themselves: to a falling rate of acceptance, and to a size near the cap.
    wanted = odds.FIRST_ACCEPTANCE * (1.0 - chain.age / chain.life)
    if rise > 0.0:
        chain.temperature *= math.exp(0.15 * (wanted - accepted))
    factor = 1.02 if model.size > 0.9 * chain.cap else 0.98
    chain.parsimony = min(max(chain.parsimony * factor, work.rules.least_parsimony), 1.0)


@kernel
def anneal(
    runs: Array, chains: Array, archive: Array, file: Floats, ranges: Floats, rules: Array
) -> None:
    """`archive` gets the best model of each size."""
    run, work = runs[0], Workspace(pointer(file, 0), file.shape[1], pointer(ranges, 0), rules[0])
    for chain in chains:
        for _ in range(work.rules.steps):
            if chain.age >= chain.life:
                _restart(run, work, chain, archive)
            _step(run, work, chain, archive)
            chain.age += 1


@kernel
def term_values(models: Array, file: Floats, ranges: Floats, rules: Array, out: Floats) -> None:
    """A row of `out` for each term of `models[0]`."""
    work = Workspace(pointer(file, 0), file.shape[1], pointer(ranges, 0), rules[0])
    for j in range(models[0].count):
        copy(pointer(out[j], 0), column(work, models[0].terms[j]), work.width)
