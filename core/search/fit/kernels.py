"""One generation of the formula search, and the judging of what it found."""

import math
from typing import NamedTuple

from mwm.core.arrays import Array, Floats, Struct
from mwm.core.machine.jit import assign, claim, copy, helper, kernel, pointer
from mwm.core.search.fit.layout import MAX_NODES, MAX_TERMS, SHARE, Bench, row, rows_of
from mwm.core.search.fit.readout import errors, loss_of, screen, solve, tune, weigh
from mwm.core.search.fit.terms import check
from mwm.core.search.fit.variation import invent, mutate
from mwm.core.search.runs import below, uniform


class Rules(NamedTuple):
    steps: int
    brood: int
    cap: int
    patience: float
    rescore: bool


@helper
def _copy(model: Struct, source: Struct) -> None:
    """Only the terms in use are copied."""
    model.count, model.size, model.parameters = source.count, source.size, source.parameters
    model.gamma, model.intercept = source.gamma, source.intercept
    model.squares, model.loss, model.risk = source.squares, source.loss, source.risk
    copy(pointer(model.terms, 0), pointer(source.terms, 0), source.count)


@helper
def _score(walker: Struct, model: Struct) -> float:
    return float(math.log(model.loss) + walker.parsimony * model.size)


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
        if archive[size].loss * (1.0 - 1e-6) <= model.loss:
            return
    _copy(archive[model.size], model)
    archive[model.size].fresh = 1


@helper
def _adopt(bench: Bench, model: Struct, gamma: float, cap: int) -> None:
    """Fit a model from elsewhere to these rows and this γ, less the terms that cannot stay."""
    model.gamma, size = gamma, 0
    for j in range(model.count - 1, -1, -1):
        if check(bench, model.terms[j], gamma) and size + model.terms[j].size <= cap:
            size += model.terms[j].size
        else:
            _drop(model, j)
    weigh(bench, model, math.inf)
    while not solve(bench, model, 0) and model.count:
        model.count -= 1


@helper
def _restart(run: Struct, bench: Bench, walker: Struct, rules: Rules, archive: Array) -> None:
    """A new chain, from nothing or from one of the best models so far."""
    model, cap = walker.model, rules.cap
    if uniform(run) < 0.5:
        cap = int(min(cap, 6.0) * (cap / min(cap, 6.0)) ** uniform(run))
    model.count = 0
    if uniform(run) < 0.4:
        least = math.inf
        for size in range(min(cap, len(archive) - 1) + 1):
            if archive[size].loss < least:
                least = archive[size].loss
                _copy(model, archive[size])
    _adopt(bench, model, run.gamma, cap)
    walker.cap, walker.age = cap, 0
    walker.life = int(cap * rules.patience * (0.5 + uniform(run))) + 10
    walker.temperature, walker.parsimony = 0.01, 0.01


@helper
def _add_term(run: Struct, bench: Bench, walker: Struct, dropped: int, brood: int) -> bool:
    """Screen a brood of terms against the trial model, and add the best of them once tuned."""
    space, model = bench.space, walker.model
    trial, term, finalists = space.trial, space.candidate, space.finalists
    count, room = trial.count, walker.cap - trial.size
    spare = space.max_parameters - trial.parameters - 1
    if count == MAX_TERMS or room < 2 or spare < 0:
        return False
    # The best as it stands, and the best of those that tuning may improve.
    best, best_tunable = math.inf, math.inf
    for _ in range(brood):
        chance = uniform(run)
        if model.count == 0 or chance < 0.2:
            invent(run, bench, term, model)
        else:
            parent = dropped if dropped >= 0 and chance < 0.75 else below(run, model.count)
            mutate(run, bench, term, model.terms[parent], model)
        if term.length > MAX_NODES or not check(bench, term, trial.gamma):
            continue
        if term.size > room or term.constants > spare:
            continue
        run.evaluations += 1
        squares = screen(bench, trial, term)
        again = dropped >= 0 and abs(squares - model.squares) < 1e-7 * squares
        if again and term.size >= model.terms[dropped].size:
            continue  # in effect the term that was dropped
        score = math.log(squares) + walker.parsimony * term.size
        if term.constants and score < best_tunable:
            best_tunable = score
            assign(finalists[1], term)
        elif not term.constants and score < best:
            best = score
            assign(finalists[0], term)

    least, trial.count = math.inf, count + 1
    for which in range(2):
        if (best_tunable if which else best) == math.inf:
            continue
        assign(trial.terms[count], finalists[which])
        if solve(bench, trial, count):
            tune(bench, trial, count, 2)
            score = _score(walker, trial)
            if score < least:
                least = score
                _copy(space.winner, trial)
    if least < math.inf:
        _copy(trial, space.winner)
    return least < math.inf


@helper
def _step(run: Struct, bench: Bench, walker: Struct, brood: int, archive: Array) -> None:
    """Drop up to two terms, add one, and accept the result by the Metropolis rule."""
    model, trial, dropped = walker.model, bench.space.trial, -1
    weigh(bench, model, 0.1)
    _copy(trial, model)
    if model.count and (model.size + 2 > walker.cap or uniform(run) < 0.8):
        dropped = below(run, model.count)
        _drop(trial, dropped)
        if trial.count and uniform(run) < 0.12:
            _drop(trial, below(run, trial.count))
    if not solve(bench, trial, 0):
        return
    _offer(archive, trial)
    present = _score(walker, model)
    if _score(walker, trial) >= present and not _add_term(run, bench, walker, dropped, brood):
        return
    limit = present - walker.temperature * math.log(1.0 - uniform(run))
    # Now and then all constants are tuned together, mostly when the model is going to be kept.
    chance = 0.5 if _score(walker, trial) < limit else 0.03
    tunable = trial.parameters > trial.count + 1 and trial.count > 1
    if tunable and uniform(run) < chance and solve(bench, trial, 0):
        tune(bench, trial, 0, 2)
    rise = _score(walker, trial) - present
    _offer(archive, trial)
    accepted = rise < limit - present
    if accepted:
        _copy(model, trial)
    # Errors fall by orders of magnitude on exact data and by hairs on noisy data, so temperature
    # and parsimony steer themselves: to a falling rate of acceptance, and to a size near the cap.
    wanted = 0.3 * (1.0 - walker.age / walker.life)
    if rise > 0.0:
        walker.temperature *= math.exp(0.15 * (wanted - accepted))
    factor = 1.02 if model.size > 0.9 * walker.cap else 0.98
    walker.parsimony = min(max(walker.parsimony * factor, 1e-4), 1.0)


@kernel
def evolve(
    queue: Array,
    states: Array,
    rules: Rules,
    walkers: Array,
    archives: Array,
    shared: Array,
    file: Floats,
    ranges: Floats,
    spaces: Array,
) -> None:
    bench = Bench(*rows_of(file, ranges), spaces[0])
    index = claim(queue)
    while index < len(states):
        run, archive, trial = states[index], archives[index], bench.space.trial
        if run.stale or rules.rescore:
            for size in range(len(archive)):
                archive[size].loss = math.inf
            for size in range(len(shared)):
                if shared[size].loss < math.inf or size == 0:
                    _copy(trial, shared[size])
                    _adopt(bench, trial, run.gamma, rules.cap)
                    _offer(archive, trial)
        for walker in walkers[index]:
            if run.stale or rules.rescore:
                _adopt(bench, walker.model, run.gamma, walker.cap)
                _offer(archive, walker.model)
            for _ in range(rules.steps):
                if walker.age >= walker.life or walker.cap > rules.cap:
                    _restart(run, bench, walker, rules, shared if uniform(run) < 0.5 else archive)
                _step(run, bench, walker, rules.brood, archive)
                walker.age += 1
        run.stale = False
        index = claim(queue)


@kernel
def usable(
    models: Array, gamma: float, cap: int, file: Floats, ranges: Floats, spaces: Array
) -> bool:
    """Whether the search could keep every term of `models[0]`."""
    bench, model, size = Bench(*rows_of(file, ranges), spaces[0]), models[0], 0
    for j in range(model.count):
        size += model.terms[j].size if check(bench, model.terms[j], gamma) else cap + 1
    return size <= cap


@helper
def _settle(bench: Bench, model: Struct, shares: Floats, rounds: int) -> bool:
    """Fit a model in full to the rows that have a share."""
    copy(row(bench, SHARE), pointer(shares, 0), bench.width)
    for turn in range(30 if bench.space.reweighted else 1):
        weigh(bench, model, 0.6**turn if turn else math.inf)
        if not solve(bench, model, 0):
            return False
    if rounds:
        tune(bench, model, 0, rounds)
    return True


@kernel
def judge(
    found: Array,
    front: Array,
    finished: Array,
    shares: Floats,
    rows: int,
    file: Floats,
    ranges: Floats,
    spaces: Array,
) -> bool:
    """Enter `found[0]` in the front if it earns a place, and its final form in `finished`.

    `shares` has a row each for the training rows, the held-out rows and both.
    """
    bench = Bench(*rows_of(file, ranges), spaces[0])
    space, model = bench.space, bench.space.trial
    _copy(model, found[0])
    if not _settle(bench, model, shares[0], 3):
        return False
    size = model.size
    front[size].fresh = 0
    _offer(front, model)
    if not front[size].fresh:
        return False
    front[size].held_out = loss_of(bench, errors(bench, model), pointer(shares[1], 0))
    _copy(finished[size], model)
    if _settle(bench, model, shares[2], 0):
        _copy(finished[size], model)
        # An intercept stays if it lies two standard errors from zero.
        limit = model.loss * (1.0 + 4.0 / max(rows - model.parameters, 1))
        space.with_intercept = 0
        if model.count and _settle(bench, model, shares[2], 0) and model.loss <= limit:
            _copy(finished[size], model)
        space.with_intercept = 1
    return True
