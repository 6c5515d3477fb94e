"""The sections that compare arms at the end: tables, tests, ranks and their charts."""

import math
from collections.abc import Sequence

import numpy as np

from mwm.core.compare import statistics
from mwm.core.compare.comparison import figures_of, p_text, standing
from mwm.core.compare.contest import Contest, Entry, on_test
from mwm.core.report.pages import figures, results
from mwm.core.report.pages.chart import COLOURS, Chart, Draw
from mwm.core.report.pages.history import methods_of
from mwm.core.report.pages.page import Section
from mwm.core.search.settings import Trait

MOST_PANELS = 64
# Errors under this share of the targets' size are all exact, and differ only by their rounding.
EXACT = 1e-10


def _median(entry: Entry, test: bool) -> float:
    return float(np.median(figures_of(entry.arm, test)["best"]))


def _boxes(groups: Sequence[Contest], test: bool) -> Chart:
    methods, word = methods_of(groups), "Test" if test else "Training"

    def label(group: Contest) -> str:
        loss = "error" if len(groups) > 2 else group.problem.measure.title
        return f"{word if group.test else 'Training'} {loss}"

    panels = {
        group.title if len(groups) > 1 else "": figures.final_errors(
            {each.method: figures_of(each.arm, test)["best"] for each in group.compared},
            label(group),
            methods,
        )
        for group in groups
    }
    caption = (
        f"{word} errors of the runs' best programs: the median, the middle half, and 5% to 95%. "
        "A triangle is a run beyond the scale."
    )
    room = 2.2 + 0.06 * max(map(len, methods)) if len(methods) > len(COLOURS) else 0.0
    return Chart("final-errors", caption, panels, room)


def _heat_map(groups: Sequence[Contest], test: bool) -> list[Chart]:
    """Of the first two swept settings, with a panel for each value of whatever else differs."""
    entries = [(group, each) for group in groups for each in group.compared]
    swept = dict.fromkeys(key for _, each in entries for key in each.record.settings.sweep)
    keys = sorted(swept, key=lambda key: key == "target")[:2]
    if len(keys) < 2:
        return []
    panels: dict[str, dict[tuple[str, str], float]] = {}
    for group, each in entries:
        arms = each.record.settings.arms
        if each.arm.index < len(arms) and set(keys) <= set(each.record.settings.sweep):
            column, row = (str(arms[each.arm.index].value_of(key)) for key in keys)
            words = [
                word
                for word in each.method.split(" ")
                if not word.startswith(tuple(f"{key}=" for key in keys))
                and word.lower() not in (column.lower(), row.lower())
            ]
            title = [group.title] * (len(groups) > 1 and "target" not in keys) + words
            panels.setdefault(" ".join(title), {})[row, column] = _median(each, test)
    apart = "target" in keys
    draws: dict[str, Draw] = {
        title: figures.heat_map(cells, keys[0], keys[1], apart) for title, cells in panels.items()
    }
    caption = f"Median {'test' if test else 'training'} error by {keys[0]} and {keys[1]}. "
    caption += f"The least in each {'row' if apart else 'panel'} is lightest."
    return [Chart("heat-map", caption, draws)] if 0 < len(draws) <= MOST_PANELS else []


def _results(every: Sequence[Contest], test: bool) -> Section:
    groups = [group for group in every if group.compared]
    above, below, *body = results.as_text(every)
    head = [f"{a} {b.lower()}" if a else b for a, b in zip(above, below, strict=True)]
    text = [results.caption(every)]
    for group in groups:
        compared = {each.name: each.arm for each in group.compared}
        for each in (each for each in group.entries if each.arm.has(Trait.INDEPENDENT_RUNS)):
            if (generation := compared.get(each.name, each.arm).generation) < each.arm.generation:
                text.append(
                    f"For equal evaluations, {each.name} is taken at generation {generation:,}."
                )
    text[9:] = [f"So too {len(text) - 9} more arms."] * (len(text) > 9)
    files = {"results.csv": results.as_csv(every), "results.tex": results.as_latex(every)}
    charts = [_boxes(groups, test), *_heat_map(groups, test)]
    return Section("Results", text, [head, *body], charts, files=files)


def _ranks(groups: Sequence[Contest], test: bool) -> list[Section]:
    medians = [
        {
            each.method: max(_median(each, test), EXACT * group.problem.unit)
            for each in group.compared
        }
        for group in groups
    ]
    methods = [name for name in methods_of(groups) if all(name in each for each in medians)]
    if len(groups) < 2 or len(methods) < 2:
        return []
    found = statistics.ranking(np.array([[each[name] for name in methods] for each in medians]))
    ranks = dict(zip(methods, found.mean_ranks.tolist(), strict=True))
    caption = (
        f"Mean ranks by median {'test' if test else 'training'} error on {len(groups)} targets. "
        f"By {found.test}, p = {p_text(found.p)}."
    )
    if critical := found.critical_difference * (len(methods) > 2):
        caption += f" Each bar is as long as Nemenyi's critical difference, {critical:.2f}."
        caption += " Arms whose bars do not overlap differ." * (found.p < statistics.ALPHA)
    text = [f"Each target counts once. By {found.test}, p = {p_text(found.p)}."]
    if len(methods) == 2 and len(groups) < 6:
        caption += " With two arms, no p under 0.05 is possible on fewer than six targets."
    table = [
        ["Arm", "Mean rank"],
        *([name, f"{ranks[name]:.2f}"] for name in sorted(ranks, key=ranks.__getitem__)),
    ]
    draw = figures.mean_ranks(ranks, critical)
    chart = Chart("ranks", caption, draw, 0.8 + 0.25 * len(methods))
    return [Section("Ranks across targets", text, table, [chart])]


def _pairs(groups: Sequence[Contest], test: bool) -> list[Section]:
    table = [["First", "Second", "A12", "Rank-sum p (Holm)", "Equal spread p (Fligner-Killeen)"]]
    table += [
        [a.name, b.name, found.a12.text(".2f"), p_text(found.p), p_text(found.spread_p)]
        for (a, b), found in results.compared(groups, test).items()
    ]
    text = [
        "Best errors at the end, between arms on the same target. A12 is the chance that a run of "
        "the first arm beats one of the second.",
        "The p for spread is checked on 999 shuffles of the runs, so it is never under 0.001.",
    ]
    if test:
        text = ["The same on the test points."]
    elif any(each.arm.steered for group in groups for each in group.compared):
        text += [
            "Steered arms were changed while someone watched, and a fork shares its past with its "
            "source. Their p-values are only descriptive."
        ]
    title = f"Comparisons by {'test' if test else 'training'} error, at equal evaluations"
    return [Section(title, text, table)] if table[1:] else []


def _ends(entries: Sequence[Entry]) -> Section:
    head = ["Arm", "Runs", "Solved (Wilson)", "Median best error", "Best"]
    table = [[*head, "Expected evaluations to a solution"]]
    for each in entries:
        arm, solved, median, expected = standing(each.arm)
        cost = f"{expected:,.0f}" if math.isfinite(expected) else "none solved"
        row = [each.name, f"{len(arm.figures):,}", solved.text(".1%"), median.text()]
        table.append([*row, f"{arm.best.error:.4g}", cost])
    least, most = (pick(each.arm.spent for each in entries) for pick in (min, max))
    text = f"Here runs have had from {least:,} to {most:,} evaluations, so this is no comparison."
    return Section("Training, at each arm's end", [text] * (most > 1.05 * least), table)


def outcomes(every: Sequence[Contest]) -> list[Section]:
    if not (groups := [group for group in every if group.compared]):
        return []
    test = on_test(groups)
    samples = [e for group in groups for e in group.entries if e.arm.has(Trait.INDEPENDENT_RUNS)]
    return [
        _results(every, test),
        *_ranks(groups, test),
        *_pairs(groups, False),
        *(_pairs(groups, True) if test else []),
        _ends(samples),
    ]
