"""Find a formula's best constants with no starting values.

Work is counted and never timed, so one table always gives one answer.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.guesses import Guesses
from mwm.core.fitting.least_squares import Blocks, squares
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.expression import in_order, to_program
from mwm.core.machine.operators import SUB
from mwm.core.noise.outliers import outlying
from mwm.core.problems.problem import FITTED_ROWS, Problem

ROWS = 256
# In a round: so many guesses, of which fewer and fewer get so many steps.
_GUESSES, _STAGES = 384, ((48, 7), (12, 20))
_ELITE, _MOST_WORK = 4, 1.2e6
# The minimum next to a user's start is kept unless another is better by this many nats.
_NEAR_START = 3.0
# Fits whose squares differ by less than this share, and the second of the target's, are the same.
_SAME, _ROUNDING = 1e-6, 1e-24


def is_better(one: Floats | float, other: Floats | float) -> Floats:
    return np.asarray(one * (1 + _SAME) + _ROUNDING < other)


def some(rows: Problem, slopes: Slopes, count: int) -> Problem:
    """With the ends of each input's range, where a formula is likeliest to have no value."""
    if len(rows.targets) <= count:
        return rows
    inputs = rows.inputs[slopes.used]
    return rows.rows(
        np.union1d(rows.order[:count], [inputs.argmin(axis=1), inputs.argmax(axis=1)]).astype(int)
    )


def _best(values: Floats, sums: Floats, count: int) -> tuple[Floats, Floats]:
    """Each minimum once."""
    order = np.argsort(sums, kind="stable")
    order = order[np.r_[True, is_better(sums[order[:-1]], sums[order[1:]])]][:count]
    return values[order], sums[order]


def searched(
    slopes: Slopes,
    rows: Problem,
    starts: Floats,
    effort: float = 1.0,
    sample: Problem | None = None,
) -> Floats:
    """The constants of the best few minima on a sample. `starts` has NaN where it is open."""
    sample, random = sample or some(rows, slopes, ROWS), np.random.default_rng(0)
    guesses, hard = Guesses(slopes, rows, sample, random), int((~slopes.linear).sum())
    waves = bool(guesses.angles)
    count, patience = _GUESSES * (1 + 3 * waves) if hard else 1, min(hard + 2 * waves, 7) * effort
    elite, sums, idle, work = starts[:0], np.empty(0), 0, 0.0
    while not len(elite) or (idle < patience and work < _MOST_WORK * effort):
        values = guesses(count)
        # Half of them keep a part of what is given, or of a good fit: one peak of two, say.
        kept = elite[random.integers(len(elite), size=count)] if len(elite) else starts
        share = random.uniform(0.3, 0.9, (count, 1)) if len(elite) else 1.0
        keeping = (random.random(values.shape) < share) & (np.arange(count) % 2 == 0)[:, None]
        values = np.where(keeping & np.isfinite(kept), kept, values)
        blocks = Blocks.copies(slopes, sample, count)
        values, found = blocks.projected(values)
        new, work = np.where(guesses.aliased(values), math.inf, squares(found)), work + blocks.work
        for number, rounds in _STAGES:
            values, _ = _best(values, new, number)
            blocks = Blocks.copies(slopes, sample, len(values))
            values, new = blocks.settled(values, None, rounds, 1e-5)
            new, work = np.where(guesses.aliased(values), math.inf, new), work + blocks.work
        idle = 0 if len(sums) and is_better(new.min() * 1.001, sums[0]) else idle + 1
        elite, sums = _best(np.r_[elite, values], np.r_[sums, new], _ELITE)
    return elite


def _polished(
    slopes: Slopes, rows: Problem, starts: Floats, lead: float = 0.0
) -> tuple[Floats, float]:
    """The first is kept unless another is better by more than `lead` nats."""
    blocks = Blocks.copies(slopes, rows, len(starts))
    values, sums = blocks.settled(starts, None, 200 if len(rows.targets) < 2000 else 25, 1e-10)
    best = (
        int(sums.argmin())
        if is_better(sums.min() * math.exp(2 * lead / len(rows.targets)), sums[0])
        else 0
    )
    return values[best], float(sums[best])


def best_constants(slopes: Slopes, rows: Problem, given: Floats, effort: float = 1.0) -> Floats:
    """Under least squares. `given` are the user's starts, with NaN where there is none."""
    starts = searched(slopes, rows, given[None], effort)
    if own := bool(np.isfinite(given).any()):
        starts = np.r_[np.where(np.isfinite(given), given, starts[:1]), starts]
    values, least = _polished(slopes, rows, starts, _NEAR_START * own)
    # A sample may have missed a narrow peak, whose rows now stand out.
    for _ in range(3 if len(rows.targets) > ROWS and not slopes.linear.all() else 0):
        misses = np.abs(Blocks.copies(slopes, rows, 1).columns(values[None])[-1])
        worst = np.argsort(-np.nan_to_num(misses, nan=math.inf))[: ROWS // 4]
        if not outlying(np.nan_to_num(misses, nan=math.inf), 1e-13).any():
            break
        far = worst[misses[worst] > misses[worst[0]] / 3]
        sample = rows.rows(np.r_[rows.order[: ROWS // 2], worst, np.resize(far, ROWS // 4)])
        more = searched(slopes, rows, values[None], effort / 2, sample)
        other, squared = _polished(slopes, rows, more[:2])
        if not is_better(squared * 1.001, least):
            break
        values, least = other, squared
    return canonical(slopes, rows, values, np.isfinite(given))


def _twins(values: Floats, hard: list[int], periodic: bool) -> Iterator[Floats]:
    """What may give the same curve: other signs and phases, and constants that change places."""
    yield values
    pairs = list(itertools.combinations(hard[:12], 2))
    places = np.arange(len(values))
    for i, other in itertools.product(hard[:8] if periodic else (), repeat=2):
        # A wave runs backwards if its frequency and its phase both change their sign.
        twin = np.where(np.isin(places, [i, other]) & (i != other), -values, values)
        for turn in (0, math.pi):
            yield np.where(places == i, (twin[i] + turn) % math.tau, twin)
    for some in (*zip(hard), *pairs):
        yield np.where(np.isin(places, some), -values, values)
    for swaps in (*zip(pairs), *itertools.combinations(pairs, 2)):
        if len({*itertools.chain(*swaps)}) == 2 * len(swaps):
            twin = values.copy()
            for i, j in swaps:
                twin[[i, j]] = twin[[j, i]]
            yield twin


def alike(slopes: Slopes, rows: Problem, values: Floats) -> Floats:
    """Sets of constants that give the same curve as these, which come first."""
    twins = np.array(list(_twins(values, np.flatnonzero(~slopes.linear).tolist(), slopes.periodic)))
    twins = twins[((twins >= slopes.bounds[0]) & (twins <= slopes.bounds[1])).all(axis=1)]
    # On a few rows the other constants may follow, and then the curve is compared on many.
    for count, rounds in ((48, 20 * (len(twins) < 60)), (FITTED_ROWS, 0)):
        part = some(rows, slopes, count)
        curve = Blocks.copies(slopes, part, 1).predictions(values[None])
        if not len(twins) or not np.isfinite(curve).all():
            return values[None]
        blocks = Blocks.copies(slopes, replace(part, targets=curve, loss="squared"), len(twins))
        blocks.held = (twins != values) & ~slopes.linear
        twins, sums = blocks.settled(twins, None, rounds)
        twins = twins[(sums < 1e-17) & ~np.isclose(twins, values, 1e-5, 0).all(axis=1)][:40]
    return np.vstack([values, twins])


def canonical(slopes: Slopes, rows: Problem, values: Floats, kept: Array) -> Floats:
    """Of those alike, the one with positive constants and differences, and small ones first."""
    points = rows.sample(16).inputs[slopes.used]
    names = [""] * (len(points) + slopes.count)
    differences = [to_program(n, names) for n in in_order(slopes.graph) if n.op == SUB]

    def oddness(twin: Floats) -> tuple[float, ...]:
        fed = np.r_[points, np.repeat(twin[:, None], points.shape[1], axis=1)]
        negative = sum(int((each.predict(fed) < 0).sum()) for each in differences)
        return (
            int((twin < 0).sum()),
            negative,
            *(float(f"{abs(v):.5g}") for v in twin[~slopes.linear]),
        )

    for _ in range(2 * slopes.count):
        twins = alike(slopes, rows, values)
        best = min(
            twins[np.isclose(twins, values, 1e-5, 0, True)[:, kept].all(axis=1)], key=oddness
        )
        if oddness(best) == oddness(values):
            break
        values = best
    return values
