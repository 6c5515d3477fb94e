"""Clegg's claims about crossover and the UMDA, each with the test that judges it.

Every claim is judged on each of the two targets. A *method* is mutation, crossover, the UMDA alone
or crossover with the UMDA. The UMDA's *rate* says how fast it learns. *Cost* is the paper's word
for error, and a *gain* is how much lower one method's mean cost is than another's, as a share.
"""

from mwm.core.compare import statistics
from mwm.core.compare.statistics import Estimate
from mwm.core.reproductions import claims
from mwm.core.reproductions.cgp_study import (
    BEST_CROSSOVER_UMDA,
    BEST_RATES,
    BEST_UMDA_ALONE,
    CROSSOVER,
    CROSSOVER_UMDA,
    RATES,
    TARGETS,
    UMDA_ALONE,
    CartesianStudy,
    figure_number,
)
from mwm.core.reproductions.claims import Claim

# A gain whose whole interval lies under this share is too small to show in the paper's figures.
SMALLEST_GAIN = 0.05
# The paper's "around three times" is taken to mean at least this.
SMALLEST_SPEED_UP = 2
_CURVE_TEST = "Welch, on the mean curve"
NOTES = (
    "The paper names no test. It judges by the curve of mean best cost, so a run's score here is "
    "its best cost averaged over all generations. A gain holds if its interval lies above 0, and "
    "does not hold if it lies under 5% (for solved runs, 5 points).",
    "At a rate of 1e-7 the UMDA moves 0.24% of the probability in 500 generations, so there is "
    "next to nothing by which it could change a run. The rows on 1e-7 say whether a gain "
    "was found all the same.",
)


def _gain_verdict(gain: Estimate) -> str:
    if gain.low > 0:
        return claims.HOLDS
    return claims.FAILS if gain.high < SMALLEST_GAIN else claims.UNDECIDED


def _lower_curve(study: CartesianStudy, target: str, other_method: str, wording: str) -> Claim:
    """Judge whether crossover with the UMDA has a lower cost curve than another method."""
    gain = study.gain(BEST_CROSSOVER_UMDA, other_method, target).effect
    return Claim(
        claim=f"On the {target}, {wording}",
        paper=f"Figure {figure_number(target)}",
        ours=f"gain {gain.text('+.1%')}",
        test=_CURVE_TEST,
        verdict=_gain_verdict(gain),
    )


def _more_solved(study: CartesianStudy, target: str) -> Claim:
    """Judge whether adding the UMDA to crossover solves more runs."""
    with_umda = study.solved(BEST_CROSSOVER_UMDA, target)
    without_umda = study.solved(CROSSOVER, target)
    gain = statistics.mean_difference(with_umda, without_umda).effect
    return Claim(
        claim=f"On the {target}, the UMDA at 1e-7 solves more runs",
        paper="improves convergence",
        ours=f"gain {gain.text('+.1%')}",
        test="Welch, on solved runs",
        verdict=_gain_verdict(gain),
    )


def _best_rate(study: CartesianStudy, target: str, method: str, wording: str) -> Claim:
    """Judge whether the paper's best rate for a method beats every other rate."""
    best_rate = BEST_RATES[method]
    gains = {
        rate: study.gain(f"{method} {best_rate}", f"{method} {rate}", target)
        for rate in RATES
        if rate != best_rate
    }
    adjusted_ps = statistics.holm([gain.p for gain in gains.values()])
    verdicts = [
        claims.directional(p, gain.effect.value > 0)
        for p, gain in zip(adjusted_ps, gains.values(), strict=True)
    ]
    best_other_rate = min(gains, key=lambda rate: gains[rate].effect.value)
    least_gain = gains[best_other_rate].effect
    return Claim(
        claim=f"On the {target}, {best_rate} is the best rate {wording}",
        paper=best_rate,
        ours=f"gain over the best other rate, {best_other_rate}: {least_gain.text('+.1%')}",
        test=f"{_CURVE_TEST}, against each rate, Holm",
        verdict=claims.together(verdicts),
    )


def _crossover_is_faster(study: CartesianStudy, target: str) -> Claim:
    """Judge whether crossover needs several times fewer evaluations than mutation alone."""
    speed_up = study.crossover_speed_up(target)
    if speed_up.low >= SMALLEST_SPEED_UP:
        verdict = claims.HOLDS
    elif speed_up.high < SMALLEST_SPEED_UP:
        verdict = claims.FAILS
    else:
        verdict = claims.UNDECIDED
    return Claim(
        claim=f"On the {target}, crossover is around three times as successful as mutation",
        paper="around 3",
        ours=f"{speed_up.text('.2f')} times fewer evaluations",
        test=f"bootstrap interval above {SMALLEST_SPEED_UP}",
        verdict=verdict,
    )


def judge(study: CartesianStudy) -> list[Claim]:
    """Return all of the paper's claims with their verdicts, target by target."""
    judged = []
    for target in TARGETS:
        judged += [
            _lower_curve(
                study, target, CROSSOVER, "the UMDA at 1e-7 lowers crossover's cost curve"
            ),
            _lower_curve(
                study, target, BEST_UMDA_ALONE, "crossover with the UMDA beats the UMDA alone"
            ),
            _more_solved(study, target),
            _best_rate(study, target, CROSSOVER_UMDA, "with crossover"),
            _best_rate(study, target, UMDA_ALONE, "for the UMDA alone"),
            _crossover_is_faster(study, target),
        ]
    return judged
