"""Clegg's figures and claims, rebuilt from a record of that study."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from mwm.core.arrays import Floats
from mwm.core.compare import statistics
from mwm.core.compare.statistics import Estimate
from mwm.core.record.reader import Record
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import Chart
from mwm.core.report.pages.page import Page, Section
from mwm.core.report.pages.report import lead, settings_section
from mwm.core.reproductions import claims
from mwm.core.reproductions.claims import Claim, Reproduction

TARGETS = ("sextic", "septic")
RATES = [f"1e-{power}" for power in range(2, 9)]
WITH, WITHOUT, ALONE = "crossover-umda 1e-7", "crossover", "umda 1e-3"
# A gain whose whole interval lies under this share is too small to show in the paper's figures.
SMALLEST_GAIN = 0.05
NOTES = (
    "The paper names no test. It judges by the curve of mean best cost, so a run's score here is "
    "its best cost averaged over all generations. A gain holds if its interval lies above 0, and "
    "does not hold if it lies under 5% (for solved runs, 5 points).",
    "At a rate of 1e-7 the UMDA moves 0.24% of the probability in 500 generations, so there is "
    "next to nothing by which it could change a run. The rows on 1e-7 say whether a gain "
    "was found all the same.",
)


class _Study:
    def __init__(self, record: Record) -> None:
        self.record, self.snapshot = record, record.snapshot()
        self.arms = {arm.settings.name: arm for arm in self.snapshot.arms}
        generations = range(1, self.snapshot.generation + 1)
        self.costs: dict[str, Floats] = {
            name: np.sum([record.figures(arm.index, g)["best"] for g in generations], axis=0)
            / len(generations)
            for name, arm in self.arms.items()
        }

    def gain(self, better: str, worse: str) -> tuple[float, Estimate]:
        """The fall in the mean curve, as a share of the worse one."""
        p, difference = statistics.mean_difference(self.costs[worse], self.costs[better])
        return p, Estimate(*(part / float(self.costs[worse].mean()) for part in difference))

    def solved(self, name: str) -> Floats:
        return self.arms[name].figures["solved"].astype(float)


def _gain_verdict(gain: Estimate) -> str:
    if gain.low > 0:
        return claims.HOLDS
    return claims.FAILS if gain.high < SMALLEST_GAIN else claims.UNDECIDED


def _speed_up(study: _Study, target: str) -> Estimate:
    """How many times fewer evaluations crossover needs for a solution, by the bootstrap."""
    slow, fast = (study.arms[f"{method} {target}"].figures for method in ("mutation", WITHOUT))

    def ratio(rows: Floats) -> float:
        costs = [statistics.expected_evaluations(each[rows.astype(int)]) for each in (slow, fast)]
        return costs[0] / costs[1]

    rows = np.arange(len(slow), dtype=float)
    if min(each["solved"].sum() for each in (slow, fast)) < 10:
        return Estimate(ratio(rows), 0.0, np.inf)
    interval = stats.bootstrap(
        (rows,), ratio, n_resamples=2000, method="percentile", rng=0
    ).confidence_interval
    return Estimate(ratio(rows), float(interval.low), float(interval.high))


def _claims(study: _Study, target: str) -> Iterator[Claim]:
    figure, curve = f"Figure {TARGETS.index(target) + 1}", "Welch, on the mean curve"
    for claim, better, worse in (
        ("the UMDA at 1e-7 lowers crossover's cost curve", WITH, WITHOUT),
        ("crossover with the UMDA beats the UMDA alone", WITH, ALONE),
    ):
        gain = study.gain(f"{better} {target}", f"{worse} {target}")[1]
        yield Claim(
            f"On the {target}, {claim}",
            figure,
            f"gain {gain.text('+.1%')}",
            curve,
            _gain_verdict(gain),
        )
    gain = statistics.mean_difference(
        study.solved(f"{WITH} {target}"), study.solved(f"{WITHOUT} {target}")
    )[1]
    yield Claim(
        f"On the {target}, the UMDA at 1e-7 solves more runs",
        "improves convergence",
        f"gain {gain.text('+.1%')}",
        "Welch, on solved runs",
        _gain_verdict(gain),
    )

    for best, what in ((WITH, "with crossover"), (ALONE, "for the UMDA alone")):
        method, rate = best.split()
        tests = {
            other: study.gain(f"{best} {target}", f"{method} {other} {target}")
            for other in RATES
            if other != rate
        }
        ps = statistics.holm([p for p, _ in tests.values()])
        verdicts = [
            claims.directional(p, gain.value > 0)
            for p, (_, gain) in zip(ps, tests.values(), strict=True)
        ]
        rival = min(tests, key=lambda other: tests[other][1].value)
        ours = f"gain over the best other rate, {rival}: {tests[rival][1].text('+.1%')}"
        yield Claim(
            f"On the {target}, {rate} is the best rate {what}",
            rate,
            ours,
            f"{curve}, against each rate, Holm",
            claims.together(verdicts),
        )

    ratio = _speed_up(study, target)
    verdict = (
        claims.HOLDS if ratio.low >= 2 else claims.FAILS if ratio.high < 2 else claims.UNDECIDED
    )
    yield Claim(
        f"On the {target}, crossover is around three times as successful as mutation",
        "around 3",
        f"{ratio.text('.2f')} times fewer evaluations",
        "bootstrap interval above 2",
        verdict,
    )


def _charts(study: _Study) -> Iterator[Chart]:
    for number, target in enumerate(TARGETS, 1):
        series = {
            method: study.record.series(
                study.arms[f"{method} {target}"].index, 1, study.snapshot.generation, 1000
            )
            for method in (WITHOUT, WITH, ALONE, "mutation")
        }
        yield Chart(
            f"figure-{number}",
            f"Figure {number}. Mean best cost on the {target}.",
            figures.curves(series, "mean", "Mean best cost"),
        )
    sweep = {
        f"{method}, {target}": {
            rate: float(study.solved(f"{method} {rate} {target}").mean()) for rate in RATES
        }
        for target in TARGETS
        for method in ("crossover-umda", "umda")
    }
    yield Chart(
        "rates", "The sweep of rates.", figures.lines(sweep, "Rate", "Share of runs solved")
    )


def reproduce(record: Record) -> Reproduction:
    study = _Study(record)
    found = [claim for target in TARGETS for claim in _claims(study, target)]
    table = [["Method", "Solved", "Median generations after the first", "Mean of the cost curve"]]
    for name, arm in sorted(study.arms.items(), key=lambda item: item[0].endswith("septic")):
        spent = (arm.figures["evaluations"] - 50) / 48
        generations = np.median(np.where(arm.figures["solved"], spent, np.inf))
        table += [
            [
                name,
                statistics.share(arm.figures["solved"]).text(".1%"),
                f"{generations:.0f}".replace("inf", "never"),
                f"{study.costs[name].mean():.4f}",
            ]
        ]
    sections = [
        claims.verdicts_section(found, *NOTES),
        Section("Figures", charts=list(_charts(study))),
        Section("Every method", table=table),
        settings_section(record),
    ]
    return Reproduction(
        found,
        Page(
            "Reproduction: Cartesian GP with a UMDA (Clegg 2008)",
            lead(record, study.snapshot),
            sections,
        ),
    )
