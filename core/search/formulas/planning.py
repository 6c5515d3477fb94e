"""Which view a run takes up next."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from mwm.core.formula.algebra import Input, inputs_of, normal_form, product, split
from mwm.core.formula.expression import decode, encode
from mwm.core.formula.writing import written
from mwm.core.machine.operators import MUL
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.judge import Judge
from mwm.core.search.formulas.settings import FitSettings
from mwm.core.search.formulas.views import TRANSFORMS, Plan

Random = np.random.Generator


class Memory(Struct):
    """What the planning has learnt."""

    plans: int = 0
    # The view that gave the best formula.
    lucky: Plan | None = None
    # The first power law and the best product since, as genomes, to take factors from.
    products: list[bytes] = []
    # Formulas that the user typed, which have yet to start a chain.
    seeds: list[bytes] = []


def _kinds(judge: Judge, settings: FitSettings) -> dict[tuple[str, str], float]:
    y = judge.evidence.problem.targets
    within = {"sine": (-math.pi / 2, math.pi / 2), "cosine": (0, math.pi)}
    kinds = {}
    for (name, variety), odds in tuning.VIEW_ODDS.items():
        low, high = within.get(name, (y.min(), y.max()))
        angle = low - 0.05 <= y.min() and y.max() <= high + 0.05
        needs = {*TRANSFORMS[name].needs, *([MUL] if variety == "factor" else [])}
        plain = name == "identity" and variety != "factor"
        if angle and needs <= judge.allowed and (plain or settings.gamma == 1):
            kinds[name, variety] = odds
    return kinds


def _factor(judge: Judge, memory: Memory, random: Random) -> bytes:
    """Some factors of a good product, with their exponents rounded."""
    sources = [
        *memory.products,
        encode(judge.pool[random.integers(len(judge.pool))].tree.formula()),
    ]
    source = decode(sources[random.integers(len(sources))])
    factors = split(normal_form(source, judge.evidence.positive))[1]
    inside = set().union(*(inputs_of(base) for base, _ in factors if not isinstance(base, Input)))
    tolerance, kept = random.choice([0.03, 0.1, 0.25]), []
    for base, power in factors:
        whole = round(power) if abs(power - round(power)) < 0.26 else round(2 * power) / 2
        alone = isinstance(base, Input) and base.number not in inside
        if abs(power - whole) < tolerance and random.random() < (0.95 if alone else 0.45):
            kept.append((base, whole))
    form = product(1, kept)
    return encode(written(form)) if form.terms else b""


def _columns(judge: Judge, random: Random) -> tuple[int, ...]:
    """All inputs, or of many the likeliest. Those with gaps cost rows, so they come and go."""
    evidence, best = judge.evidence, judge.best
    columns, gappy = (
        [i for i, n in enumerate(evidence.levels) if n > 1] or [0],
        list(evidence.problem.gaps),
    )
    if gappy:
        some = {*best.tree.used, gappy[random.integers(len(gappy))]}
        wanted = [set(), some, some, set(gappy)][random.integers(4)]
        if np.count_nonzero(evidence.problem.present(wanted)) < 5:
            wanted = set(best.tree.used)
        columns = [i for i in columns if i not in gappy or i in wanted] or [
            gappy[random.integers(len(gappy))]
        ]
    if len(columns) > tuning.MOST_INPUTS:
        rows = slice(min(evidence.count, tuning.WORKING_ROWS))
        x = evidence.inputs[columns, rows]
        x = (x - x.mean(axis=1, keepdims=True)) / (np.ptp(x, axis=1, keepdims=True) + 1e-300)
        residuals = (
            np.nan_to_num(evidence.targets - best.tree.values(evidence.inputs, evidence.file))[rows]
            / evidence.unit
        )
        merits = (
            np.abs(x @ residuals)
            / (np.linalg.norm(x, axis=1) + 1e-9)
            * random.random(len(columns)) ** 2
        )
        merits[np.isin(columns, best.tree.used)] = np.inf
        columns = [columns[i] for i in np.argsort(-merits)[: tuning.MOST_INPUTS]]
    return tuple(columns)


def plan(
    judge: Judge, settings: FitSettings, memory: Memory, generation: int, random: Random
) -> Plan:
    """The first plans go through the kinds of view in turn, and briefly."""
    kinds, best, count = _kinds(judge, settings), judge.best, judge.evidence.count
    early, lucky = memory.plans < len(kinds), memory.lucky
    odds = np.array(list(kinds.values())) / sum(kinds.values())
    kind = list(kinds)[memory.plans if early else random.choice(len(kinds), p=odds)]
    unexplained = judge.evidence.unexplained(best.misfit)
    # A table that no formula explains has no law to find, and gains most from steady refinement.
    exploiting = not early and random.random() < tuning.EXPLOIT + min(3 * unexplained, 0.5)
    if exploiting:
        kind = (
            (lucky.transform, lucky.variety)
            if lucky and (lucky.transform, lucky.variety) in kinds
            else ("identity", "guarded")
        )
        kind = (
            kind if random.random() < 0.75 else ("identity", "guarded" if unexplained > 0.1 else "")
        )
    memory.plans += 1

    losses, loss = judge.evidence.losses, best.loss
    if early and "relative" in losses:
        loss = "relative" if kind[0] == "log" or kind == ("identity", "") else losses[0]
    elif random.random() < (0.1 if exploiting else 0.3):
        plain = [each for each in losses if each in ("squared", "relative")] or losses
        loss = plain[random.integers(len(plain))]
    most = min(count, 1024 << (generation // 64 * 2).bit_length() // 2)
    fewest = min(max(tuning.FEWEST_SAMPLED, 12 * len(judge.evidence.levels)), most)
    # Noise hides a term from a few rows, and for an exact law more are a waste.
    reach = min(random.random() ** (0.5 if exploiting else 2) + unexplained, 1)
    rows = int(fewest * (most / fewest) ** reach)

    donor = (
        best
        if random.random() < (0.7 if exploiting else 0.25)
        else judge.pool[random.integers(len(judge.pool))]
    )
    reference, genome = (encode(each.tree.formula()) for each in (best, donor))
    seeded = 0.0 if early else tuning.SEEDED_EXPLOITING if exploiting else tuning.SEEDED_EXPLORING
    if memory.seeds:
        kind, genome, seeded = ("identity", ""), memory.seeds.pop(), 1.0
    cap = (
        settings.max_operations
        if exploiting or memory.plans < 3 or seeded == 1
        else min(settings.max_operations, random.choice([12, 18, 28, 50]))
    )
    cap = max(min(cap, best.size + 2), 2) if best.exact else cap  # only a smaller one can be better
    cap = max(cap // 2, 2) if best.exact and not judge.is_final(best) else cap
    span = min(generation // 16, 2 + exploiting) * (1 + (rows + 100) // 300)
    factor = _factor(judge, memory, random) if kind[1] == "factor" else b""
    seed = int(random.integers(2**31))
    shares = np.array([each.odds for each in tuning.PALETTES.values()])
    if kind[0] not in ("log", "identity") or kind[1] == "factor":  # it has done the rest already
        shares[list(tuning.PALETTES).index("monomials")] *= 4
    palette = list(tuning.PALETTES)[random.choice(len(shares), p=shares / shares.sum())]
    palette = "all" if early or seeded == 1 or (exploiting and random.random() < 0.7) else palette
    cap = (
        max(cap, min(40, settings.max_operations))
        if palette == "monomials" and not best.exact
        else cap
    )
    return Plan(
        *kind,
        palette,
        loss,
        rows,
        seed,
        _columns(judge, random),
        factor,
        reference,
        genome,
        seeded,
        int(cap),
        generation + span,
    )
