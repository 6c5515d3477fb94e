"""McPhee and Poli's figures, tables and claims, rebuilt from a record of their study."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from mwm.core.analysis import claims, figures, statistics
from mwm.core.analysis.claims import Claim, Reproduction
from mwm.core.analysis.comparison import p_text
from mwm.core.analysis.figures import Chart
from mwm.core.analysis.page import Page, Section
from mwm.core.analysis.report import lead, settings_section
from mwm.core.arrays import Array, Floats
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.export.summary import pooled
from mwm.core.record.reader import Record
from mwm.core.search.linear.genes import INSTRUCTIONS, SET_SIZES

GAMMAS = (1.0, 0.7, 0.5, 0.3)
DEGREES = (4, 5, 7, 9, 11, 12, 13, 15)
# The successes that give Table 6's rates and intervals when they are divided by 12,800.
PAPER_SUCCESSES = {1.0: 1043, 0.7: 1354, 0.5: 1207, 0.3: 983}
# The rows of Table 7 that the text draws on: the share at γ = 1 less that at γ = 0.7.
PAPER_DIFFERENCES = {
    "R1 := X": -0.025,
    "R2 := X": -0.022,
    "R2 := R1 % R2": 0.011,
    "R1 := R1 % R2": 0.013,
}
DENOMINATOR = (
    "Table 6's rates and Wilson intervals are exactly what 1043, 1354, 1207 and 983 successes give "
    "out of 12,800, and fit no count out of 3,200. The paper seems to have divided each γ's "
    "successes by all its runs, so its printed rates are a quarter of the true ones. Both readings "
    "are tested here."
)


class _Study:
    def __init__(self, record: Record) -> None:
        self.record, self.snapshot = record, record.snapshot()

    def arms(self, **wanted: Any) -> list[ArmSnapshot]:
        def traits(arm: ArmSnapshot) -> dict[str, Any]:
            target = str(arm.settings.target)
            return {
                "gamma": arm.settings.gamma,
                "set": getattr(arm.settings, "instructions", ""),
                "target": target,
                "degree": int(target[6:]),
                "signed": target.startswith("signed"),
            }

        return [arm for arm in self.snapshot.arms if wanted.items() <= traits(arm).items()]

    def runs(self, column: str, **wanted: Any) -> Array:
        return np.concatenate([arm.figures[column] for arm in self.arms(**wanted)])

    def showcase(self, gamma: float) -> ArmSnapshot:
        """The arm of Figures 5 and 6 and of Table 7."""
        return self.arms(gamma=gamma, set="F2", target="degree13")[0]

    def frequencies(self, gamma: float) -> Floats:
        """`[run, instruction]`: its share of the run's best program."""
        genomes = (np.frombuffer(each, np.uint8) for each in self.showcase(gamma).champions)
        return np.array([np.bincount(g, minlength=SET_SIZES["F2"]) / len(g) for g in genomes])

    def pairwise(self, column: str) -> dict[tuple[float, float], tuple[float, statistics.Estimate]]:
        """Each ordered pair of γ: Holm's p over the six pairs, and the A12 of being lower."""
        samples = {gamma: self.runs(column, gamma=gamma) for gamma in GAMMAS}
        pairs, result = list(itertools.combinations(GAMMAS, 2)), {}
        tests = [statistics.rank_sum(samples[a], samples[b]) for a, b in pairs]
        for (a, b), (_, a12), p in zip(
            pairs, tests, statistics.holm([p for p, _ in tests]), strict=True
        ):
            result[a, b] = p, a12
            result[b, a] = p, statistics.Estimate(1 - a12.value, 1 - a12.high, 1 - a12.low)
        return result


def _fitness_claims(study: _Study) -> Iterator[Claim]:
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
    ps = statistics.holm(
        [np.nan_to_num(statistics.fligner(samples[0], s), nan=1) for s in samples[1:]]
    )
    yield Claim(
        "Every soft γ varies less than γ 1",
        "p < 0.05",
        f"interquartile ranges {', '.join(f'{s:.2f}' for s in spreads)}; "
        f"largest p {p_text(max(ps))}",
        "Fligner-Killeen, Holm",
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


def _success_claims(study: _Study) -> Iterator[Claim]:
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


def _program_claims(study: _Study) -> Iterator[Claim]:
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


def _charts(study: _Study) -> list[Chart]:
    def by_gamma(
        column: str, gammas: tuple[float, ...], trait: str, values: Any
    ) -> dict[str, dict[str, Floats]]:
        return {
            f"γ {g:g}": {str(v): study.runs(column, gamma=g, **{trait: v}) for v in values}
            for g in gammas
        }

    def overall(column: str, **wanted: Any) -> dict[str, Floats]:
        return {f"{gamma:g}": study.runs(column, gamma=gamma, **wanted) for gamma in GAMMAS}

    solved = by_gamma("solved", GAMMAS, "degree", DEGREES)
    shares = {
        name: {degree: float(flags.mean()) for degree, flags in each.items()}
        for name, each in solved.items()
    }
    classes = {
        "{−1, 0, 1}": overall("best", set="F1", signed=True),
        "the others": overall("best", set="F1", signed=False),
    }
    last = study.snapshot.generation
    series = {f"γ {g:g}": study.record.series(study.showcase(g).index, 1, last) for g in (1.0, 0.7)}
    lengths = {"mean": overall("mean_length"), "best of run": overall("best_length")}
    drawings = {
        "Best fitness by γ, over all runs.": figures.boxes(
            {"": overall("best")}, "γ", "Best fitness"
        ),
        "Best fitness by degree, up to 12.": figures.boxes(
            by_gamma("best", GAMMAS[:3], "degree", DEGREES), "Degree", "Best fitness", 12
        ),
        "Successes by degree.": figures.lines(shares, "Degree", "Share of runs solved"),
        "Best fitness with F1, by class of polynomial.": figures.boxes(
            classes, "γ", "Best fitness"
        ),
        "Degree 13 with F2: the median and the middle half.": figures.curves(
            series, "median", "Best fitness", (), 1.05
        ),
        "Degree 13 with F2: runs that improved, with a moving average.": figures.curves(
            series, "improving", "Share of runs improving"
        ),
        "Program length by γ.": figures.boxes(lengths, "γ", "Instructions"),
        "Length of the best program by instruction set.": figures.boxes(
            by_gamma("best_length", GAMMAS[:2], "set", SET_SIZES), "Instruction set", "Instructions"
        ),
    }
    return [
        Chart(f"figure-{n}", f"Figure {n}. {text}", draw)
        for n, (text, draw) in enumerate(drawings.items(), 1)
    ]


def _tables(study: _Study) -> list[Section]:
    six = [
        [
            "γ",
            "Paper, as printed",
            "Paper, out of 3,200",
            "Ours",
            "Best error, quartiles",
            "Mean length of best",
        ]
    ]
    for gamma, count in PAPER_SUCCESSES.items():
        rates = [
            statistics.wilson(count, 12_800),
            statistics.wilson(count, 3200),
            statistics.share(study.runs("solved", gamma=gamma)),
        ]
        quartiles = ", ".join(
            f"{q:.2f}" for q in np.percentile(study.runs("best", gamma=gamma), [25, 50, 75])
        )
        six += [
            [
                f"{gamma:g}",
                *(rate.text(".1%") for rate in rates),
                quartiles,
                f"{study.runs('best_length', gamma=gamma).mean():.0f}",
            ]
        ]
    hard, soft = study.frequencies(1.0), study.frequencies(0.7)
    seven = [["Instruction", "Share at γ 1 less share at γ 0.7", "Paper"]]
    for gene in np.argsort(hard.mean(axis=0) - soft.mean(axis=0)):
        difference, name = (
            statistics.mean_difference(hard[:, gene], soft[:, gene])[1],
            INSTRUCTIONS[gene],
        )
        seven += [
            [
                name,
                difference.text("+.3f"),
                f"{PAPER_DIFFERENCES[name]:+.3f}" if name in PAPER_DIFFERENCES else "",
            ]
        ]
    return [
        Section("Table 6: success rates", [DENOMINATOR], six),
        Section(
            "Table 7: instructions in the best programs",
            ["Degree 13 with F2. The paper's figure is given where a claim rests on it."],
            seven,
        ),
    ]


def reproduce(record: Record) -> Reproduction:
    study = _Study(record)
    found = [*_fitness_claims(study), *_success_claims(study), *_program_claims(study)]
    sections = [
        claims.verdicts_section(found, "Lists of four follow the order γ = 1, 0.7, 0.5, 0.3."),
        Section("Figures", charts=_charts(study)),
        *_tables(study),
        settings_section(record),
    ]
    page = Page(
        "Reproduction: soft assignment (McPhee and Poli 2008)",
        lead(record, study.snapshot),
        sections,
    )
    arms = [pooled(record.setup, f"gamma={gamma}", study.arms(gamma=gamma)) for gamma in GAMMAS]
    return Reproduction(found, page, arms)
