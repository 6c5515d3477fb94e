"""The report on any record."""

import itertools
import math
from collections.abc import Sequence

import msgspec

from mwm.core.analysis import figures
from mwm.core.analysis.comparison import contrasts, p_text, standing
from mwm.core.analysis.figures import Chart
from mwm.core.analysis.page import Page, Section
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.export.model import Model
from mwm.core.problems.problem import LOSS_NAMES
from mwm.core.record.reader import Record, chosen_arm

MOST_CURVES = len(figures.COLOURS)


def _name(arm: ArmSnapshot) -> str:
    return arm.settings.name + (" (steered)" if arm.steered else "")


def lead(record: Record, snapshot: Snapshot) -> str:
    runs = sum(len(arm.figures) for arm in snapshot.arms)
    return (
        f"{runs:,} runs, {snapshot.generation:,} generations, {snapshot.evaluations:,} evaluations "
        f"in {snapshot.seconds:.1f} s. Seed {record.settings.seed}. Started "
        f"{record.meta('created')} "
        f"with mwm-tui {record.meta('versions')['mwm-tui']}. Intervals are 95%."
    )


def history_charts(record: Record, snapshot: Snapshot) -> list[Chart]:
    arms = snapshot.arms[:MOST_CURVES]
    series = {_name(arm): record.series(arm.index, 1, snapshot.generation) for arm in arms}
    problem, events = record.setup.problem(arms[0].settings), record.events()
    loss, view = LOSS_NAMES[problem.loss], record.settings.monitor
    some = (
        f" The first {len(arms)} of {len(snapshot.arms)} arms."
        if len(arms) < len(snapshot.arms)
        else ""
    )
    some += " Dotted lines mark changes." if events else ""
    line = 0.0 if arms[0].front else problem.solved_below

    def chart(name: str, statistic: str, label: str, caption: str, solved: float = 0.0) -> Chart:
        draw = figures.curves(
            series, statistic, label, events, solved, view.x_axis == "evaluations"
        )
        return Chart(name, caption + some, draw)

    return [
        chart(
            "fitness",
            "median",
            f"Best {loss}",
            "Median of the runs' best, and the middle half.",
            line,
        ),
        chart("mean-fitness", "mean", f"Mean best {loss}", "Mean of the runs' best."),
        chart("solved", "solved", "Share of runs solved", "Runs solved."),
        chart("improving", "improving", "Share of runs improving", "Runs whose best improved."),
    ][: 1 if arms[0].front else None]


def _results(arms: Sequence[ArmSnapshot]) -> Section:
    table = [
        [
            "Arm",
            "Runs",
            "Solved (Wilson)",
            "Median best error",
            "Best",
            "Expected evaluations to a solution",
        ]
    ]
    for arm, solved, median, expected in map(standing, arms):
        cost = f"{expected:,.0f}" if math.isfinite(expected) else "none solved"
        table += [
            [
                _name(arm),
                f"{len(arm.figures):,}",
                solved.text(".1%"),
                median.text(),
                f"{arm.best.error:.4g}",
                cost,
            ]
        ]
    return Section("Results", table=table)


def _comparisons(record: Record, arms: Sequence[ArmSnapshot]) -> list[Section]:
    by_target: dict[str, list[ArmSnapshot]] = {}
    for arm in arms:
        by_target.setdefault(record.settings.target_of(arm.settings), []).append(arm)
    pairs = [
        pair
        for group in by_target.values()
        for pair in (
            itertools.combinations(group, 2)
            if len(group) <= MOST_CURVES
            else itertools.product(group[:1], group[1:])
        )
    ]
    table = [["First", "Second", "A12", "Rank-sum p (Holm)", "Equal spread p (Fligner-Killeen)"]]
    table += [
        [_name(a), _name(b), a12.text(".2f"), p_text(p), p_text(spread)]
        for a, b, a12, p, spread in contrasts(pairs)
    ]
    text = [
        "Best errors at the end, between arms on the same target. A12 is the chance that a run of "
        "the first arm beats one of the second."
    ]
    if any(arm.steered for arm in arms):
        text += [
            "Steered arms were changed while someone watched, and a fork shares its past with its "
            "source. Their p-values are only descriptive."
        ]
    return [Section("Comparisons", text, table)] if pairs else []


def _formula(record: Record, snapshot: Snapshot, arm: ArmSnapshot) -> Section:
    model = Model.best_of(record.setup, arm)
    loss, r2 = LOSS_NAMES[model.problem.loss], model.r_squared
    score = f"Operations: {model.operations}. On all rows: {loss} {model.error:.5g}, R² "
    score += "undefined." if r2 is None else f"{r2:.6g}."
    table = [["Operations", "Training", "Held out", "Formula"]]
    for each in arm.pareto:
        size = f"{each.size}{' (recommended)' if each == arm.best else ''}"
        text = Model.of(record.setup, arm.settings, each, snapshot.generation).readable
        table += [[size, f"{each.error:.4g}", f"{each.held_out:.4g}", text]]
    charts = [
        Chart("fit", "The recommended formula against the data.", figures.agreement(model)),
        Chart("front", "Error against size.", figures.front(arm.pareto, arm.best, loss)),
    ]
    return Section(
        "Formula",
        [model.readable, score, *model.problem.notes],
        table,
        charts,
        {"With every digit": model.formula},
    )


def _programs(record: Record, snapshot: Snapshot) -> Section:
    section = Section("Best programs")
    for arm in sorted(snapshot.arms, key=lambda arm: arm.best.error)[:32]:
        best = arm.best
        caption = f"{_name(arm)}: error {best.error:.6g} at γ {best.gamma:g}, run {best.run + 1}"
        section.code[caption] = "\n".join(record.setup.program(arm.settings, best).listing)
    leader = chosen_arm(snapshot, None)
    draw = figures.agreement(Model.best_of(record.setup, leader))
    section.charts = (
        [] if leader.front else [Chart("fit", f"The best program, from {_name(leader)}.", draw)]
    )
    return section


def settings_section(record: Record) -> Section:
    code = {"Settings": record.settings, "Versions": record.meta("versions")}
    return Section(
        "Settings",
        code={k: msgspec.json.format(msgspec.json.encode(v)).decode() for k, v in code.items()},
    )


def report(record: Record) -> Page:
    snapshot, events = record.snapshot(), record.events()
    leader = chosen_arm(snapshot, None)
    table = [["After generation", "Change", "By"]] if events else []
    table += [
        [str(when), str(what), "schedule" if planned else "user"] for when, what, planned in events
    ]
    # A fit's runs share their formulas, so they are no sample for statistics.
    independent = [arm for arm in snapshot.arms if not arm.front]
    sections = [
        *([_formula(record, snapshot, leader)] if leader.front else []),
        *([_results(independent), *_comparisons(record, independent)] if independent else []),
        Section("History", charts=history_charts(record, snapshot)),
        _programs(record, snapshot),
        Section("Commands", [] if events else ["Nothing was changed while it ran."], table),
        settings_section(record),
    ]
    return Page(
        record.settings.name,
        f"{record.settings.description}. {lead(record, snapshot)}".lstrip(". "),
        sections,
    )
