"""The report on Clegg's paper (2008), which is built from a record of our runs of its study.

It has the verdicts of `cgp_claims.py`, our versions of the paper's figures, and a table of every
method. A *method* is mutation, crossover, the UMDA alone or crossover with the UMDA. The UMDA's
*rate* says how fast it learns, and *cost* is the paper's word for error.
"""

import numpy as np

from mwm.core.compare import statistics
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.reader import Record
from mwm.core.report.pages import figures
from mwm.core.report.pages.chart import Chart
from mwm.core.report.pages.page import Page, Section
from mwm.core.report.pages.report import describe_experiment, settings_section
from mwm.core.reproductions.cgp_claims import NOTES, judge
from mwm.core.reproductions.cgp_study import (
    BEST_CROSSOVER_UMDA,
    BEST_UMDA_ALONE,
    CROSSOVER,
    CROSSOVER_UMDA,
    MUTATION,
    RATES,
    TARGETS,
    UMDA_ALONE,
    CartesianStudy,
    figure_number,
)
from mwm.core.reproductions.claims import Reproduction, verdicts_section

# A curve has at most this many points, which is enough for each of the paper's 500 generations.
_MOST_CURVE_POINTS = 1000
# The paper's first generation evaluates 50 members, and each later one 48 offspring.
_POPULATION = 50
_OFFSPRING = 48


def _cost_chart(study: CartesianStudy, target: str) -> Chart:
    """Return the paper's figure of the main methods' mean cost curves on a target."""
    last_generation = study.snapshot.generation
    series = {}
    for method in (CROSSOVER, BEST_CROSSOVER_UMDA, BEST_UMDA_ALONE, MUTATION):
        arm = study.arm(method, target)
        series[method] = study.record.series(arm.index, 1, last_generation, _MOST_CURVE_POINTS)
    number = figure_number(target)
    return Chart(
        f"figure-{number}",
        f"Figure {number}. Mean best cost on the {target}.",
        figures.curves(series, "mean", "Mean best cost"),
    )


def _rates_chart(study: CartesianStudy) -> Chart:
    """Return a chart of the share of runs that are solved at each rate of the UMDA."""
    shares = {}
    for target in TARGETS:
        for method in (CROSSOVER_UMDA, UMDA_ALONE):
            shares[f"{method}, {target}"] = {
                rate: float(study.solved(f"{method} {rate}", target).mean()) for rate in RATES
            }
    draw = figures.lines(shares, "Rate", "Share of runs solved")
    return Chart("rates", "The sweep of rates.", draw)


def _median_generations(arm: ArmSnapshot) -> str:
    """Say how many generations after the first the median run took to be solved."""
    generations = (arm.figures["evaluations"] - _POPULATION) / _OFFSPRING
    median = np.median(np.where(arm.figures["solved"], generations, np.inf))
    return "never" if np.isinf(median) else f"{median:.0f}"


def _methods_table(study: CartesianStudy) -> list[list[str]]:
    """Return a table with a row for each arm. Those on the sextic come first."""
    table = [["Method", "Solved", "Median generations after the first", "Mean of the cost curve"]]
    for name in sorted(study.arms, key=lambda name: name.endswith("septic")):
        arm = study.arms[name]
        solved = statistics.share(arm.figures["solved"])
        mean_cost = study.mean_costs[name].mean()
        table.append([name, solved.text(".1%"), _median_generations(arm), f"{mean_cost:.4f}"])
    return table


def reproduce(record: Record) -> Reproduction:
    """Judge the paper's claims on a record of the preset `study-cgp-umda`, and write the page."""
    study = CartesianStudy(record)
    claims = judge(study)
    charts = [_cost_chart(study, target) for target in TARGETS]
    charts.append(_rates_chart(study))
    sections = [
        verdicts_section(claims, *NOTES),
        Section("Figures", charts=charts),
        Section("Every method", table=_methods_table(study)),
        settings_section(record),
    ]
    title = "Reproduction: Cartesian GP with a UMDA (Clegg 2008)"
    return Reproduction(claims, Page(title, describe_experiment(record, study.snapshot), sections))
