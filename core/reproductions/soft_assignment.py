"""The report on McPhee and Poli's paper (2008), which is built from a record of our runs.

It has the verdicts of `soft_claims.py`, and our versions of the paper's Figures 1 to 8 and of its
Tables 6 and 7. The study has an arm for each γ, each of the instruction sets F1 to F4, and each
target polynomial. *Factors* such as `gamma=0.7` or `degree=13` select arms, and `signed` selects
the polynomials with coefficients of −1, 0 and 1. The *showcase* is the arm of degree 13 with F2.
The paper's *fitness* is an error, so lower is fitter.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.compare import statistics
from mwm.core.record.reader import Record
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import Chart, Draw
from mwm.core.report.pages.page import Page, Section
from mwm.core.report.pages.report import describe_experiment, settings_section
from mwm.core.report.summary import pooled
from mwm.core.reproductions.claims import Reproduction, verdicts_section
from mwm.core.reproductions.soft_claims import judge
from mwm.core.reproductions.soft_study import (
    DEGREES,
    GAMMAS,
    HARD,
    PAPER_DIFFERENCES,
    PAPER_RUNS,
    PAPER_RUNS_PER_GAMMA,
    PAPER_SUCCESSES,
    SOFT,
    SoftStudy,
)
from mwm.core.search.linear.paper_set import INSTRUCTIONS, SET_SIZES

# The paper counts a run as solved if its error is below this.
_SOLVED_BELOW = 1.05
# Figure 2 shows these values of γ, and no fitness above its top.
_FIGURE_2_GAMMAS = (1.0, 0.7, 0.5)
_FIGURE_2_TOP = 12
_TABLE_6_NOTE = (
    "Table 6's rates and Wilson intervals are exactly what 1043, 1354, 1207 and 983 successes give "
    "out of 12,800, and fit no count out of 3,200. The paper seems to have divided each γ's "
    "successes by all its runs, so its printed rates are a quarter of the true ones. Both readings "
    "are tested here."
)


def _by_gamma(study: SoftStudy, column: str, **factors: Any) -> dict[str, Floats]:
    """Return the final values of a column for each γ, under its label on an axis."""
    return {f"{gamma:g}": study.final_values(column, gamma=gamma, **factors) for gamma in GAMMAS}


def _by_gamma_and_factor(
    study: SoftStudy, column: str, gammas: Iterable[float], factor: str, levels: Iterable[Any]
) -> dict[str, dict[str, Floats]]:
    """Return the final values of a column for each γ, and within it each level of a factor."""
    samples = {}
    for gamma in gammas:
        samples[f"γ {gamma:g}"] = {
            str(level): study.final_values(column, gamma=gamma, **{factor: level})
            for level in levels
        }
    return samples


def _figure(number: int, caption: str, draw: Draw) -> Chart:
    return Chart(f"figure-{number}", f"Figure {number}. {caption}", draw)


def _fitness_figures(study: SoftStudy) -> list[Chart]:
    """Return Figures 1 to 4, which show how well the runs end."""
    overall = figures.boxes({"": _by_gamma(study, "best")}, "γ", "Best fitness")

    errors = _by_gamma_and_factor(study, "best", _FIGURE_2_GAMMAS, "degree", DEGREES)
    by_degree = figures.boxes(errors, "Degree", "Best fitness", _FIGURE_2_TOP)

    solved = _by_gamma_and_factor(study, "solved", GAMMAS, "degree", DEGREES)
    rates = {}
    for label, flags_of_degree in solved.items():
        rates[label] = {degree: float(flags.mean()) for degree, flags in flags_of_degree.items()}
    successes = figures.lines(rates, "Degree", "Share of runs solved")

    classes = {
        "{−1, 0, 1}": _by_gamma(study, "best", instructions="F1", signed=True),
        "the others": _by_gamma(study, "best", instructions="F1", signed=False),
    }
    by_class = figures.boxes(classes, "γ", "Best fitness")
    return [
        _figure(1, "Best fitness by γ, over all runs.", overall),
        _figure(2, f"Best fitness by degree, up to {_FIGURE_2_TOP}.", by_degree),
        _figure(3, "Successes by degree.", successes),
        _figure(4, "Best fitness with F1, by class of polynomial.", by_class),
    ]


def _history_figures(study: SoftStudy) -> list[Chart]:
    """Return Figures 5 and 6, which follow one hard and one soft arm through the generations."""
    last_generation = study.snapshot.generation
    series = {
        f"γ {gamma:g}": study.record.series(study.showcase(gamma).index, 1, last_generation)
        for gamma in (HARD, SOFT)
    }
    fitness = figures.curves(series, "median", "Best fitness", solved_below=_SOLVED_BELOW)
    improving = figures.curves(series, "improving", "Share of runs improving")
    return [
        _figure(5, "Degree 13 with F2: the median and the middle half.", fitness),
        _figure(6, "Degree 13 with F2: runs that improved, with a moving average.", improving),
    ]


def _length_figures(study: SoftStudy) -> list[Chart]:
    """Return Figures 7 and 8, which show how long the programs end up."""
    lengths = {
        "mean": _by_gamma(study, "mean_length"),
        "best of run": _by_gamma(study, "best_length"),
    }
    overall = figures.boxes(lengths, "γ", "Instructions")
    best_lengths = _by_gamma_and_factor(
        study, "best_length", (HARD, SOFT), "instructions", SET_SIZES
    )
    by_set = figures.boxes(best_lengths, "Instruction set", "Instructions")
    return [
        _figure(7, "Program length by γ.", overall),
        _figure(8, "Length of the best program by instruction set.", by_set),
    ]


def _success_table(study: SoftStudy) -> Section:
    """Return Table 6, with both readings of the paper's rates beside ours."""
    header = [
        "γ",
        "Paper, as printed",
        "Paper, out of 3,200",
        "Ours",
        "Best error, quartiles",
        "Mean length of best",
    ]
    table = [header]
    for gamma, successes in PAPER_SUCCESSES.items():
        quartiles = np.percentile(study.final_values("best", gamma=gamma), [25, 50, 75])
        mean_length = study.final_values("best_length", gamma=gamma).mean()
        row = [
            f"{gamma:g}",
            statistics.wilson(successes, PAPER_RUNS).text(".1%"),
            statistics.wilson(successes, PAPER_RUNS_PER_GAMMA).text(".1%"),
            study.success_rate(gamma=gamma).text(".1%"),
            ", ".join(f"{quartile:.2f}" for quartile in quartiles),
            f"{mean_length:.0f}",
        ]
        table.append(row)
    return Section("Table 6: success rates", [_TABLE_6_NOTE], table)


def _instruction_table(study: SoftStudy) -> Section:
    """Return Table 7, which begins with the instructions that soft programs favour most."""
    hard_shares = study.instruction_shares(HARD)
    soft_shares = study.instruction_shares(SOFT)
    table = [["Instruction", "Share at γ 1 less share at γ 0.7", "Paper"]]
    for gene in np.argsort(hard_shares.mean(axis=0) - soft_shares.mean(axis=0)):
        instruction = INSTRUCTIONS[gene]
        difference = statistics.mean_difference(hard_shares[:, gene], soft_shares[:, gene]).effect
        paper_difference = PAPER_DIFFERENCES.get(instruction)
        paper_text = "" if paper_difference is None else f"{paper_difference:+.3f}"
        table.append([instruction, difference.text("+.3f"), paper_text])
    note = "Degree 13 with F2. The paper's figure is given where a claim rests on it."
    return Section("Table 7: instructions in the best programs", [note], table)


def reproduce(record: Record) -> Reproduction:
    """Judge the paper's claims on a record of `study-soft-assignment`, and write the page."""
    study = SoftStudy(record)
    claims = judge(study)
    charts = [*_fitness_figures(study), *_history_figures(study), *_length_figures(study)]
    sections = [
        verdicts_section(claims, "Lists of four follow the order γ = 1, 0.7, 0.5, 0.3."),
        Section("Figures", charts=charts),
        _success_table(study),
        _instruction_table(study),
        settings_section(record),
    ]
    title = "Reproduction: soft assignment (McPhee and Poli 2008)"
    page = Page(title, describe_experiment(record, study.snapshot), sections)
    arms = [pooled(record.setup, f"gamma={gamma}", study.arms(gamma=gamma)) for gamma in GAMMAS]
    return Reproduction(claims, page, arms)
