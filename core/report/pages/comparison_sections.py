"""The report's sections that compare arms: the results, the ranks and the tests between pairs.

These take each contest, which is the arms on one target, at an equal budget of evaluations. A last
section shows every arm at its own end. Only arms with independent runs appear in any of them.
`on_test` says whether errors are those on the test points, and not on the training points.
"""

import math
from collections.abc import Sequence

from mwm.core.compare.comparison import p_text, standing
from mwm.core.compare.contests import Contest, Entry, contrast_pairs, judged_on_test
from mwm.core.report.pages import results_rows
from mwm.core.report.pages.final_errors import final_errors_chart
from mwm.core.report.pages.heat_map import heat_map_chart
from mwm.core.report.pages.page import Section
from mwm.core.report.pages.panel_labels import points_name
from mwm.core.report.pages.ranks import ranks_section
from mwm.core.report.pages.results_caption import results_caption
from mwm.core.report.pages.results_columns import as_page_table, printed_columns
from mwm.core.report.pages.results_latex import as_latex

# Of the arms that are compared before their last generation, this many are named.
_MOST_NAMED_ARMS = 8
# Arms whose evaluations differ by more than this factor are said to be no comparison.
_UNEQUAL_BUDGETS = 1.05


def comparison_sections(all_contests: Sequence[Contest]) -> list[Section]:
    """Return the sections that have something to say, which is none without independent runs."""
    contests = [contest for contest in all_contests if contest.compared]
    if not contests:
        return []
    on_test = judged_on_test(contests)
    sections = [
        _results_section(all_contests, on_test),
        ranks_section(contests, on_test),
        _pairs_section(contests, on_test=False),
    ]
    if on_test:
        sections.append(_pairs_section(contests, on_test=True))
    sections.append(_ends_section(contests))
    return [section for section in sections if section is not None]


def _results_section(all_contests: Sequence[Contest], on_test: bool) -> Section:
    """Return the results table and its charts. The caption names what is not compared."""
    contests = [contest for contest in all_contests if contest.compared]
    rows = results_rows.result_rows(all_contests)
    columns = printed_columns(rows, on_test)
    caption = results_caption(all_contests, rows)
    charts = [final_errors_chart(contests, on_test)]
    if heat_map := heat_map_chart(contests, on_test):
        charts.append(heat_map)
    return Section(
        "Results",
        text=[caption, *_notes_on_earlier_generations(contests)],
        table=as_page_table(columns),
        charts=charts,
        files={"results.csv": results_rows.as_csv(rows), "results.tex": as_latex(columns, caption)},
    )


def _notes_on_earlier_generations(contests: Sequence[Contest]) -> list[str]:
    """Say which arms are compared as they were before their last generation."""
    notes = []
    for contest in contests:
        last_generation = {entry.name: entry.arm.generation for entry in contest.entries}
        for entry in contest.compared:
            generation = entry.arm.generation
            if generation < last_generation[entry.name]:
                notes.append(
                    f"For equal evaluations, {entry.name} is taken at generation {generation:,}."
                )
    unnamed = len(notes) - _MOST_NAMED_ARMS
    if unnamed > 0:
        return [*notes[:_MOST_NAMED_ARMS], f"So too {unnamed} more arms."]
    return notes


def _pairs_section(contests: Sequence[Contest], on_test: bool) -> Section | None:
    """Return the tests between pairs of arms, or None if there are no pairs."""
    contrasts = contrast_pairs(contests, on_test)
    if not contrasts:
        return None
    table = [["First", "Second", "A12", "Rank-sum p (Holm)", "Equal spread p (Fligner-Killeen)"]]
    for (first, second), contrast in contrasts.items():
        a12 = contrast.a12.text(".2f")
        table.append([first.name, second.name, a12, p_text(contrast.p), p_text(contrast.spread_p)])
    title = f"Comparisons by {points_name(on_test)} error, at equal evaluations"
    text = ["The same on the test points."] if on_test else _explain_pairs(contests)
    return Section(title, text, table)


def _explain_pairs(contests: Sequence[Contest]) -> list[str]:
    paragraphs = [
        "Best errors at the end, between arms on the same target. A12 is the chance that a run of "
        "the first arm beats one of the second.",
        "The p for spread is checked on 999 shuffles of the runs, so it is never under 0.001.",
    ]
    if any(entry.arm.steered for contest in contests for entry in contest.compared):
        paragraphs.append(
            "Steered arms were changed while someone watched, and a fork shares its past with its "
            "source. Their p-values are only descriptive."
        )
    return paragraphs


def _ends_section(contests: Sequence[Contest]) -> Section:
    """Return the training results of each arm in its last generation, whatever it has spent."""
    entries = [
        entry for contest in contests for entry in contest.entries if entry.has_independent_runs
    ]
    header = [
        "Arm",
        "Runs",
        "Solved (Wilson)",
        "Median best error",
        "Best",
        "Expected evaluations to a solution",
    ]
    table = [header, *map(_row_at_end, entries)]

    text = []
    least = min(entry.arm.spent for entry in entries)
    most = max(entry.arm.spent for entry in entries)
    if most > _UNEQUAL_BUDGETS * least:
        text.append(
            f"Here runs have had from {least:,} to {most:,} evaluations, so this is no comparison."
        )
    return Section("Training, at each arm's end", text, table)


def _row_at_end(entry: Entry) -> list[str]:
    at_end = standing(entry.arm)
    expected = at_end.expected_evaluations
    return [
        entry.name,
        f"{len(entry.arm.figures):,}",
        at_end.solved.text(".1%"),
        at_end.median.text(),
        f"{entry.arm.best.error:.4g}",
        f"{expected:,.0f}" if math.isfinite(expected) else "none solved",
    ]
