"""McPhee and Poli's claims about soft assignment, each with the test that judges it.

The paper's fitness is an error, so lower is fitter. A12 is the chance that a run of the first
sample has a lower value than a run of the second. `soft_study.py` has the paper's own figures.

The targets are polynomials, and the *signed* ones have coefficients of −1, 0 and 1. F1 to F4 are
the paper's instruction sets, from the smallest up. The *showcase* is the arm of degree 13 with F2.
"""

from collections.abc import Iterator

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.compare import statistics
from mwm.core.compare.comparison import p_text
from mwm.core.reproductions import claims
from mwm.core.reproductions.claims import Claim
from mwm.core.reproductions.soft_study import (
    DEGREES,
    GAMMAS,
    HARD,
    PAPER_DIFFERENCES,
    PAPER_RUNS,
    PAPER_RUNS_PER_GAMMA,
    PAPER_SUCCESSES,
    SOFT,
    RankTest,
    SoftStudy,
    rank_tests,
)
from mwm.core.search.linear.paper_set import INSTRUCTIONS

# The paper finds the first γ of each of these pairs fitter than the second.
_FITTER_PAIRS = ((0.7, 1.0), (0.5, 1.0), (0.7, 0.5), (0.7, 0.3), (0.5, 0.3))
# It finds that these values of γ solve more runs than hard assignment, with longer programs.
_MODERATE_GAMMAS = (0.7, 0.5)
# It finds no gain from soft assignment at these degrees.
_EXCEPTED_DEGREES = (4, 7)
# An error below this counts as an exact solution.
_EXACT_ERROR = 1e-6
# The paper's "generally none" is taken to mean a success rate below this.
_NEGLIGIBLE_RATE = 0.05
# The paper gives these shares of runs as still improving in the last generation.
_SOFT_IMPROVING = 0.3
_HARD_IMPROVING = 0.1
_PAIRWISE_TEST = "pairwise Wilcoxon, Holm"


def _rank_text(test: RankTest) -> str:
    return f"A12 {test.a12.text('.3f')}, p {p_text(test.p)}"


def _fitness_order(study: SoftStudy) -> Iterator[Claim]:
    """Judge the paper's ranking of the values of γ by their final fitness."""
    tests = study.compare_gammas("best")
    for fitter, other in _FITTER_PAIRS:
        test = tests[fitter, other]
        yield Claim(
            claim=f"γ {fitter:g} ends fitter than γ {other:g}",
            paper="p < 0.05",
            ours=_rank_text(test),
            test=_PAIRWISE_TEST,
            verdict=claims.directional(test.p, test.first_is_lower),
        )
    test = tests[0.3, HARD]
    yield Claim(
        claim="γ 0.3 and γ 1 cannot be told apart",
        paper="p ≥ 0.05",
        ours=_rank_text(test),
        test=_PAIRWISE_TEST,
        verdict=claims.FAILS if test.p < statistics.ALPHA else claims.HOLDS,
    )


def _interquartile_range(values: Floats) -> float:
    lower, upper = np.percentile(values, [25, 75])
    return float(upper - lower)


def _soft_varies_less(study: SoftStudy) -> Claim:
    errors = {gamma: study.final_values("best", gamma=gamma) for gamma in GAMMAS}
    spreads = {gamma: _interquartile_range(errors[gamma]) for gamma in GAMMAS}
    soft_gammas = [gamma for gamma in GAMMAS if gamma != HARD]
    ps = statistics.holm([statistics.fligner(errors[HARD], errors[gamma]) for gamma in soft_gammas])
    verdicts = [
        claims.directional(p, spreads[gamma] < spreads[HARD])
        for p, gamma in zip(ps, soft_gammas, strict=True)
    ]
    spreads_text = ", ".join(f"{spread:.2f}" for spread in spreads.values())
    return Claim(
        claim="Every soft γ varies less than γ 1",
        paper="p < 0.05",
        ours=f"interquartile ranges {spreads_text}; largest p {p_text(max(ps))}",
        test="Fligner-Killeen by permutation, Holm",
        verdict=claims.together(verdicts),
    )


def _soft_wins_by_degree(study: SoftStudy) -> Claim:
    degrees = [degree for degree in DEGREES if degree not in _EXCEPTED_DEGREES]
    pairs = []
    for degree in degrees:
        soft_errors = study.final_values("best", gamma=SOFT, degree=degree)
        hard_errors = study.final_values("best", gamma=HARD, degree=degree)
        pairs.append((soft_errors, hard_errors))
    tests = rank_tests(pairs)
    effects = [
        f"{test.a12.value:.2f} at {degree}" for degree, test in zip(degrees, tests, strict=True)
    ]
    return Claim(
        claim="γ 0.7 beats γ 1 at every degree but 4 and 7",
        paper="Figure 2",
        ours="A12 " + ", ".join(effects),
        test="Wilcoxon at each degree, Holm",
        verdict=claims.together(claims.directional(test.p, test.first_is_lower) for test in tests),
    )


def _hard_is_more_often_exact(study: SoftStudy) -> Claim:
    hard_share = statistics.share(study.final_values("best", gamma=HARD) < _EXACT_ERROR)
    soft_share = statistics.share(study.final_values("best", gamma=SOFT) < _EXACT_ERROR)
    return Claim(
        claim="Hard assignment finds exact solutions more often",
        paper="hard nearly 0, soft generally not",
        ours=f"error under 1e-6: {hard_share.text('.1%')} against {soft_share.text('.1%')}",
        test="Wilson intervals apart",
        verdict=claims.exceeds(hard_share, soft_share),
    )


def _soft_solves_more(study: SoftStudy) -> Iterator[Claim]:
    hard_rate = study.success_rate(gamma=HARD)
    paper_hard_rate = PAPER_SUCCESSES[HARD] / PAPER_RUNS
    for gamma in _MODERATE_GAMMAS:
        rate = study.success_rate(gamma=gamma)
        paper_rate = PAPER_SUCCESSES[gamma] / PAPER_RUNS
        yield Claim(
            claim=f"γ {gamma} solves more runs than γ 1",
            paper=f"{paper_rate:.1%} against {paper_hard_rate:.1%}",
            ours=f"{rate.text('.1%')} against {hard_rate.text('.1%')}",
            test="Wilson intervals apart",
            verdict=claims.exceeds(rate, hard_rate),
        )


def _success_rates_match(study: SoftStudy) -> Iterator[Claim]:
    """Compare our success rates with Table 6, under both readings of what it divides by.

    Its printed rates are the successes over all 12,800 runs, although each γ had only 3,200 of
    them.
    """
    our_rates = [study.success_rate(gamma=gamma) for gamma in GAMMAS]
    for runs, reading in ((PAPER_RUNS, "as printed"), (PAPER_RUNS_PER_GAMMA, "out of 3,200")):
        paper_rates = [statistics.wilson(PAPER_SUCCESSES[gamma], runs) for gamma in GAMMAS]
        all_overlap = all(
            claims.exceeds(paper_rate, our_rate) == claims.UNDECIDED
            for paper_rate, our_rate in zip(paper_rates, our_rates, strict=True)
        )
        yield Claim(
            claim=f"The success rates of Table 6, {reading}",
            paper=", ".join(f"{rate.value:.1%}" for rate in paper_rates),
            ours=", ".join(f"{rate.value:.1%}" for rate in our_rates),
            test="all four Wilson intervals overlap",
            verdict=claims.HOLDS if all_overlap else claims.FAILS,
        )


def _f1_fails_on_signed_targets(study: SoftStudy) -> Claim:
    rate = study.success_rate(instructions="F1", signed=True)
    return Claim(
        claim="F1 cannot solve the {−1, 0, 1} polynomials",
        paper="generally none",
        ours=rate.text(".1%"),
        test="Wilson interval under 5%",
        verdict=claims.below(rate, _NEGLIGIBLE_RATE),
    )


def _runs_still_improve(study: SoftStudy) -> Iterator[Claim]:
    soft_share = statistics.share(study.showcase(SOFT).figures["improved"])
    yield Claim(
        claim="At generation 40, over 30% of the degree-13 runs at γ 0.7 still improve",
        paper="over 30%",
        ours=soft_share.text(".0%"),
        test="Wilson interval above 30%",
        verdict=claims.above(soft_share, _SOFT_IMPROVING),
    )
    hard_share = statistics.share(study.showcase(HARD).figures["improved"])
    yield Claim(
        claim="At generation 40, about 10% of the degree-13 runs at γ 1 still improve",
        paper="around 10%",
        ours=hard_share.text(".0%"),
        test="Wilson interval holds 10%",
        verdict=claims.contains(hard_share, _HARD_IMPROVING),
    )


def _soft_is_longer(study: SoftStudy, column: str, subject: str) -> Claim:
    """Judge whether a column of lengths is greater under moderately soft assignment."""
    test_of_pair = study.compare_gammas(column)
    tests = [test_of_pair[HARD, gamma] for gamma in _MODERATE_GAMMAS]
    medians = [
        statistics.median(study.final_values(column, gamma=gamma))
        for gamma in (*_MODERATE_GAMMAS, HARD)
    ]
    return Claim(
        claim=f"{subject} are longer at γ 0.7 and 0.5 than at γ 1",
        paper="p < 0.05",
        ours="medians " + ", ".join(median.text(".0f") for median in medians),
        test=_PAIRWISE_TEST,
        verdict=claims.together(claims.directional(test.p, test.first_is_lower) for test in tests),
    )


def _instruction_use_differs(study: SoftStudy, fragment: str, wording: str) -> Claim:
    """Judge the rows of Table 7 whose instruction contains `fragment`, taken together."""
    instructions = [instruction for instruction in PAPER_DIFFERENCES if fragment in instruction]
    paper_difference = sum(PAPER_DIFFERENCES[instruction] for instruction in instructions)
    genes = [INSTRUCTIONS.index(instruction) for instruction in instructions]
    hard_shares = study.instruction_shares(HARD)[:, genes].sum(axis=1)
    soft_shares = study.instruction_shares(SOFT)[:, genes].sum(axis=1)
    p, difference = statistics.mean_difference(hard_shares, soft_shares)
    has_papers_sign = difference.value * paper_difference > 0
    return Claim(
        claim=wording,
        paper=f"{paper_difference:+.3f}",
        ours=difference.text("+.3f"),
        test="Welch, on each run's share",
        verdict=claims.directional(p, has_papers_sign),
    )


def judge(study: SoftStudy) -> list[Claim]:
    """Return all of the paper's claims with their verdicts: on fitness, success and programs."""
    return [
        *_fitness_order(study),
        _soft_varies_less(study),
        _soft_wins_by_degree(study),
        _hard_is_more_often_exact(study),
        *_soft_solves_more(study),
        *_success_rates_match(study),
        _f1_fails_on_signed_targets(study),
        *_runs_still_improve(study),
        _soft_is_longer(study, "mean_length", "Populations"),
        _soft_is_longer(study, "best_length", "Best programs"),
        _instruction_use_differs(study, ":= X", "Soft programs read X more"),
        _instruction_use_differs(study, "%", "Hard programs divide more"),
    ]
