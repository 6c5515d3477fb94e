"""McPhee and Poli's figures and tables, rebuilt from a record of their study."""

from typing import Any

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.compare import statistics
from mwm.core.record.reader import Record
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import Chart
from mwm.core.report.pages.page import Page, Section
from mwm.core.report.pages.report import lead, settings_section
from mwm.core.report.summary import pooled
from mwm.core.reproductions import claims
from mwm.core.reproductions.claims import Reproduction
from mwm.core.reproductions.soft_claims import judge
from mwm.core.reproductions.soft_study import (
    DEGREES,
    DENOMINATOR,
    GAMMAS,
    PAPER_DIFFERENCES,
    PAPER_SUCCESSES,
    Study,
)
from mwm.core.search.linear.genes import INSTRUCTIONS, SET_SIZES


def _charts(study: Study) -> list[Chart]:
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


def _tables(study: Study) -> list[Section]:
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
    study = Study(record)
    found = judge(study)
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
