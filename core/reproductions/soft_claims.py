"""McPhee and Poli's claims, each with the test that judges it."""

from collections.abc import Iterator

import numpy as np

from mwm.core.compare import statistics
from mwm.core.compare.comparison import p_text
from mwm.core.reproductions import claims
from mwm.core.reproductions.claims import Claim
from mwm.core.reproductions.soft_study import (
    DEGREES,
    GAMMAS,
    PAPER_DIFFERENCES,
    PAPER_SUCCESSES,
    Study,
)
from mwm.core.search.linear.genes import INSTRUCTIONS


def _fitness_claims(study: Study) -> Iterator[Claim]:
    tests, wilcoxon = study.pairwise("best"), "pairwise Wilcoxon, Holm"
    for a, b in ((0.7, 1.0), (0.5, 1.0), (0.7, 0.5), (0.7, 0.3), (0.5, 0.3), (0.3, 1.0)):
        p, a12 = tests[a, b]
        ours = f"A12 {a12.text('.3f')}, p {p_text(p)}"
        if a == 0.3:
            verdict = claims.FAILS if p < statistics.ALPHA else claims.HOLDS
            yield Claim("γ 0.3 and γ 1 cannot be told apart", "p ≥ 0.05", ours, wilcoxon, verdict)
        else:
            verdict = claims.directional(p, a12.value > 0.5)
            yield Claim(f"γ {a:g} ends fitter than γ {b:g}", "p < 0.05", ours, wilcoxon, verdict)

    samples = [study.runs("best", gamma=gamma) for gamma in GAMMAS]
    spreads = [float(np.subtract(*np.percentile(each, [75, 25]))) for each in samples]
    ps = statistics.holm([statistics.fligner(samples[0], s) for s in samples[1:]])
    yield Claim(
        "Every soft γ varies less than γ 1",
        "p < 0.05",
        f"interquartile ranges {', '.join(f'{s:.2f}' for s in spreads)}; "
        f"largest p {p_text(max(ps))}",
        "Fligner-Killeen by permutation, Holm",
        claims.together(
            claims.directional(p, s < spreads[0]) for p, s in zip(ps, spreads[1:], strict=True)
        ),
    )

    degrees = [degree for degree in DEGREES if degree not in (4, 7)]
    pairs = [[study.runs("best", gamma=gamma, degree=d) for gamma in (0.7, 1.0)] for d in degrees]
    results = [statistics.rank_sum(*pair) for pair in pairs]
    ps = statistics.holm([p for p, _ in results])
    yield Claim(
        "γ 0.7 beats γ 1 at every degree but 4 and 7",
        "Figure 2",
        "A12 "
        + ", ".join(
            f"{a12.value:.2f} at {d}" for d, (_, a12) in zip(degrees, results, strict=True)
        ),
        "Wilcoxon at each degree, Holm",
        claims.together(
            claims.directional(p, a12.value > 0.5) for p, (_, a12) in zip(ps, results, strict=True)
        ),
    )

    exact = {
        gamma: statistics.share(study.runs("best", gamma=gamma) < 1e-6) for gamma in (1.0, 0.7)
    }
    yield Claim(
        "Hard assignment finds exact solutions more often",
        "hard nearly 0, soft generally not",
        f"error under 1e-6: {exact[1.0].text('.1%')} against {exact[0.7].text('.1%')}",
        "Wilson intervals apart",
        _apart(exact[1.0], exact[0.7]),
    )


def _apart(higher: statistics.Estimate, lower: statistics.Estimate) -> str:
    if higher.low > lower.high:
        return claims.HOLDS
    return claims.FAILS if higher.high < lower.low else claims.UNDECIDED


def _success_claims(study: Study) -> Iterator[Claim]:
    rates = {gamma: statistics.share(study.runs("solved", gamma=gamma)) for gamma in GAMMAS}
    for gamma in (0.7, 0.5):
        yield Claim(
            f"γ {gamma} solves more runs than γ 1",
            f"{PAPER_SUCCESSES[gamma] / 12_800:.1%} against {PAPER_SUCCESSES[1.0] / 12_800:.1%}",
            f"{rates[gamma].text('.1%')} against {rates[1.0].text('.1%')}",
            "Wilson intervals apart",
            _apart(rates[gamma], rates[1.0]),
        )
    for runs, reading in ((12_800, "as printed"), (3200, "out of 3,200")):
        theirs = [statistics.wilson(PAPER_SUCCESSES[gamma], runs) for gamma in GAMMAS]
        overlap = all(
            _apart(a, b) == claims.UNDECIDED for a, b in zip(theirs, rates.values(), strict=True)
        )
        yield Claim(
            f"The success rates of Table 6, {reading}",
            ", ".join(f"{rate.value:.1%}" for rate in theirs),
            ", ".join(f"{rate.value:.1%}" for rate in rates.values()),
            "all four Wilson intervals overlap",
            claims.HOLDS if overlap else claims.FAILS,
        )
    rate = statistics.share(study.runs("solved", set="F1", signed=True))
    verdict = claims.above(statistics.Estimate(-rate.value, -rate.high, -rate.low), -0.05)
    yield Claim(
        "F1 cannot solve the {−1, 0, 1} polynomials",
        "generally none",
        rate.text(".1%"),
        "Wilson interval under 5%",
        verdict,
    )

    soft, hard = (
        statistics.share(study.showcase(gamma).figures["improved"]) for gamma in (0.7, 1.0)
    )
    claim = "At generation 40, {} of the degree-13 runs at γ {} still improve"
    yield Claim(
        claim.format("over 30%", 0.7),
        "over 30%",
        soft.text(".0%"),
        "Wilson interval above 30%",
        claims.above(soft, 0.3),
    )
    yield Claim(
        claim.format("about 10%", 1),
        "around 10%",
        hard.text(".0%"),
        "Wilson interval holds 10%",
        claims.contains(hard, 0.1),
    )


def _program_claims(study: Study) -> Iterator[Claim]:
    for column, what in (("mean_length", "Populations"), ("best_length", "Best programs")):
        tests = study.pairwise(column)
        medians = [statistics.median(study.runs(column, gamma=gamma)) for gamma in (0.7, 0.5, 1.0)]
        yield Claim(
            f"{what} are longer at γ 0.7 and 0.5 than at γ 1",
            "p < 0.05",
            "medians " + ", ".join(each.text(".0f") for each in medians),
            "pairwise Wilcoxon, Holm",
            claims.together(
                claims.directional(tests[1.0, g][0], tests[1.0, g][1].value > 0.5)
                for g in (0.7, 0.5)
            ),
        )
    hard, soft = study.frequencies(1.0), study.frequencies(0.7)
    for what, part in (("Soft programs read X more", ":= X"), ("Hard programs divide more", "%")):
        names = [name for name in PAPER_DIFFERENCES if part in name]
        genes, theirs = (
            [INSTRUCTIONS.index(name) for name in names],
            sum(PAPER_DIFFERENCES[n] for n in names),
        )
        p, difference = statistics.mean_difference(
            hard[:, genes].sum(axis=1), soft[:, genes].sum(axis=1)
        )
        verdict = claims.directional(p, difference.value * theirs > 0)
        yield Claim(
            what, f"{theirs:+.3f}", difference.text("+.3f"), "Welch, on each run's share", verdict
        )


def judge(study: Study) -> list[Claim]:
    return [*_fitness_claims(study), *_success_claims(study), *_program_claims(study)]
