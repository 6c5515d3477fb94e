"""The report on any record."""

import itertools
import math
from collections.abc import Sequence
from functools import partial

import msgspec

from mwm.core.analysis import figures
from mwm.core.analysis.comparison import contrasts, p_text, standing
from mwm.core.analysis.figures import Chart
from mwm.core.analysis.history import MOST_CURVES, arm_name, history_charts
from mwm.core.analysis.page import Page, Section
from mwm.core.experiment.commands import Restart
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record.reader import Record
from mwm.core.result.findings import recommended, remarks, rivals
from mwm.core.result.model import Model, by_target, error_of, leaders
from mwm.core.search.interface import Trait


def lead(record: Record, snapshot: Snapshot) -> str:
    runs = sum(len(arm.figures) for arm in snapshot.arms)
    return (
        f"{runs:,} runs, {snapshot.generation:,} generations, {snapshot.evaluations:,} evaluations "
        f"in {snapshot.seconds:.1f} s. Seed {record.settings.seed}. Started "
        f"{record.meta('created')} "
        f"with mwm-tui {record.versions['mwm-tui']}. Intervals are 95%."
    )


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
                arm_name(arm),
                f"{len(arm.figures):,}",
                solved.text(".1%"),
                median.text(),
                f"{arm.best.error:.4g}",
                cost,
            ]
        ]
    return Section("Results", table=table)


def _comparisons(record: Record, arms: Sequence[ArmSnapshot]) -> list[Section]:
    pairs = [
        pair
        for group in by_target(record.setup, arms).values()
        for pair in (
            itertools.combinations(group, 2)
            if len(group) <= MOST_CURVES
            else itertools.product(group[:1], group[1:])
        )
    ]
    table = [["First", "Second", "A12", "Rank-sum p (Holm)", "Equal spread p (Fligner-Killeen)"]]
    table += [
        [arm_name(a), arm_name(b), a12.text(".2f"), p_text(p), p_text(spread)]
        for a, b, a12, p, spread in contrasts(pairs)
    ]
    text = [
        "Best errors at the end, between arms on the same target. A12 is the chance that a run of "
        "the first arm beats one of the second.",
        "The p for spread is checked on 999 shuffles of the runs, so it is never under 0.001.",
    ]
    if any(arm.steered for arm in arms):
        text += [
            "Steered arms were changed while someone watched, and a fork shares its past with its "
            "source. Their p-values are only descriptive."
        ]
    return [Section("Comparisons", text, table)] if pairs else []


def _leaders(record: Record, snapshot: Snapshot) -> list[tuple[str, ArmSnapshot]]:
    """The best arm for each target, with what tells their charts' files apart."""
    arms = leaders(record.setup, snapshot)
    return [(f"-{record.settings.target_of(a.settings)}" if len(arms) > 1 else "", a) for a in arms]


def _problems(record: Record) -> Section:
    table = [["Problem", "Inputs", "Points", "Error"]]
    for each in record.setup.problems.values():
        table += [
            [each.name, ", ".join(each.variables), f"{len(each.targets):,}", each.measure.title]
        ]
    formula = record.settings.problem.formula
    return Section("Problem", [formula] if formula else [], table)


def _formula(record: Record, snapshot: Snapshot, arm: ArmSnapshot, suffix: str) -> Section:
    model = recommended(record.setup, snapshot, arm)
    loss, r2 = model.problem.measure.title, model.r_squared
    score = f"Operations: {model.operations}. On all rows: {loss} {model.error:.5g}, R² "
    score += "undefined." if r2 is None else f"{r2:.6g}."
    said = remarks(record.setup, model)
    if model.held_out_error is not None:
        said.append(f"On rows that the search never saw, the error is {model.held_out_error:.4g}.")
    if others := rivals(record.setup, arm):
        said.append(f"The rows cannot tell it from: {'; '.join(each.readable for each in others)}.")
    shortest = arm.best.length
    columns = ["Training", "Held out"] if shortest is None else ["Error", "Longer by (nats)"]
    table = [["Operations", *columns, "Formula"]]
    for each in arm.pareto:
        size = f"{each.size}{' (recommended)' if each == arm.best else ''}"
        second = (
            f"{each.held_out:.4g}" if shortest is None else f"{(each.length or 0) - shortest:.1f}"
        )
        table += [[size, f"{each.error:.4g}", second, Model.of(record.setup, arm, each).readable]]
    charts = [
        Chart(
            f"fit{suffix}", "The recommended formula against the data.", figures.agreement(model)
        ),
        Chart(f"front{suffix}", "Error against size.", figures.front(arm.pareto, arm.best, loss)),
    ]
    return Section(
        f"Formula for {model.problem.name}",
        [model.readable, score, *said, *model.problem.notes],
        table,
        charts,
        {"With every digit": model.formula},
    )


def _programs(record: Record, snapshot: Snapshot) -> Section:
    section = Section("Best programs")
    for arm in sorted(snapshot.arms, key=partial(error_of, record.setup))[:32]:
        model, run = Model.best_of(record.setup, arm), arm.best.run + 1
        caption = f"{arm_name(arm)}: error {model.error:.6g} at γ {model.gamma:g}, run {run}"
        section.code[caption] = "\n".join(model.program.listing)
    for suffix, arm in _leaders(record, snapshot)[:MOST_CURVES]:
        if not arm.has(Trait.FRONT):
            draw = figures.agreement(Model.best_of(record.setup, arm))
            caption = f"The best program, from {arm_name(arm)}."
            section.charts.append(Chart(f"fit{suffix}", caption, draw))
    return section


def settings_section(record: Record) -> Section:
    code = {"Settings": record.settings, "Versions": record.versions}
    return Section(
        "Settings",
        code={k: msgspec.json.format(msgspec.json.encode(v)).decode() for k, v in code.items()},
    )


def findings(record: Record, snapshot: Snapshot) -> list[Section]:
    """What the experiment found, without how it went."""
    samples = [arm for arm in snapshot.arms if arm.has(Trait.INDEPENDENT_RUNS)]
    sections = [
        _formula(record, snapshot, arm, suffix)
        for suffix, arm in _leaders(record, snapshot)
        if arm.has(Trait.FRONT)
    ]
    return sections + ([_results(samples), *_comparisons(record, samples)] if samples else [])


def report(record: Record) -> Page:
    snapshot, events = record.snapshot(), record.events()
    table = [["After generation", "Change", "By"]] if events else []
    for when, what, planned in events:
        author = "mwm-tui" if isinstance(what, Restart) else "user"
        table.append([str(when), str(what), "schedule" if planned else author])
    sections = [
        *findings(record, snapshot),
        _problems(record),
        Section("History", charts=list(history_charts(record, snapshot).values())),
        _programs(record, snapshot),
        Section("Commands", [] if events else ["Nothing was changed while it ran."], table),
        settings_section(record),
    ]
    return Page(
        record.settings.name,
        f"{record.settings.description}. {lead(record, snapshot)}".lstrip(". "),
        sections,
    )
