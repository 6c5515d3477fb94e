"""The results table: each arm on each target at equal evaluations, for a page, CSV and LaTeX."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from mwm.core.compare.comparison import Contrast, contrasts, p_text, standing
from mwm.core.compare.contest import Contest, Entry, on_test
from mwm.core.compare.held_out_errors import spiked
from mwm.core.compare.statistics import ALPHA
from mwm.core.problems.held_out import overlap
from mwm.core.report.exports.latex import plain_text
from mwm.core.report.exports.log import csv_cell
from mwm.core.search.settings import Trait

# Scanning a program takes milliseconds, so a large study has only each arm's first runs scanned.
MOST_SCANNED, FEWEST_SCANNED = 2000, 5
# A longer table would not fit on a page.
MOST_FLOATING = 40


class Row(NamedTuple):
    """A12 and p are of this arm against the first on its target, by test error if there is any."""

    target: str
    arm: str
    runs: int
    evaluations: int
    solved: int
    median: float
    median_low: float
    median_high: float
    solved_on_test: int | None
    median_test: float | None
    median_test_low: float | None
    median_test_high: float | None
    spiked: int
    scanned: int
    a12: float | None
    p: float | None


def compared(
    groups: Sequence[Contest], test: bool, **how: Any
) -> dict[tuple[Entry, Entry], Contrast]:
    """All the pairs, as one family."""
    pairs = [pair for group in groups for pair in group.pairs]
    return dict(zip(pairs, contrasts([(a.arm, b.arm) for a, b in pairs], test, **how), strict=True))


@lru_cache(1)  # a report writes the table three times
def _rows(groups: tuple[Contest, ...]) -> list[Row]:
    found, table = compared(groups, on_test(groups), shuffles=0), []
    most = max(MOST_SCANNED // max(sum(len(each.compared) for each in groups), 1), FEWEST_SCANNED)
    for group in groups:
        for entry in group.compared:
            arm, contrast = entry.arm, found.get((group.compared[0], entry))
            tested: Any = [None] * 4
            if arm.test is not None:
                tested = int(arm.test["solved"].sum()), *standing(arm, True).median
            scanned = range(min(len(arm.figures), most))
            table.append(
                Row._make(
                    [
                        *(group.title, entry.method, len(arm.figures), arm.spent),
                        *(int(arm.figures["solved"].sum()), *standing(arm).median, *tested),
                        *(spiked(entry.record.setup, arm, scanned), len(scanned)),
                        *((1 - contrast.a12.value, contrast.p) if contrast else (None, None)),
                    ]
                )
            )
    return table


def rows(groups: Sequence[Contest]) -> list[Row]:
    return _rows(tuple(groups))


def as_columns(groups: Sequence[Contest]) -> dict[str, list[Any]]:
    table = rows(groups)
    return {name: [getattr(row, name) for row in table] for name in Row._fields}


def as_csv(groups: Sequence[Contest]) -> str:
    def cell(value: Any) -> str:
        if isinstance(value, str):
            return csv_cell(value)
        return "" if value is None else repr(value).replace("inf", "Inf").replace("nan", "")

    return "".join(",".join(map(cell, row)) + "\n" for row in (Row._fields, *rows(groups)))


def _listed(names: Sequence[str]) -> str:
    *first, last = [*names[:6], *[f"{len(names) - 6} more"] * (len(names) > 6)]
    return f"{', '.join(first)} and {last}" if first else last


def _reservations(groups: Sequence[Contest]) -> list[str]:
    """What a reader of the table alone has to be told."""
    found: dict[str, list[str]] = defaultdict(list)
    for group in groups:
        compared = {each.name for each in group.compared}
        for each in group.entries:
            if not each.arm.has(Trait.INDEPENDENT_RUNS):
                found["Left out, since the runs share one result: {}."].append(each.name)
            elif each.name not in compared:
                found["Left out, for no generation within the evaluations: {}."].append(each.name)
        if not all(group.compared[0].shares_points_with(each) for each in group.compared):
            found[
                "On {} the seeds drew different training points, which alone can decide the order. "
                "Only arms with the same points are tested against each other."
            ].append(group.title)
        if not group.test and on_test(groups):
            found["For lack of test points, training error is compared on {}."].append(group.title)
        elif (
            group.test
            and (seen := overlap(group.problem, group.test)) > len(group.test.targets) / 5
        ):
            share = f"{group.title} ({seen:,} of {len(group.test.targets):,})"
            found["Many test points are training points too on {}."].append(share)
    return [sentence.format(_listed(names)) for sentence, names in found.items()]


def caption(groups: Sequence[Contest]) -> str:
    table, test = rows(groups), on_test(groups)
    runs = {row.runs for row in table}
    budgets = {group.evaluations for group in groups if group.compared}
    losses: dict[str, list[str]] = {}
    for group in (group for group in groups if group.compared):
        losses.setdefault(group.problem.measure.title, []).append(group.title)
    text = "Median error of the best program"
    text += f" over {min(runs):,} runs" if len(runs) == 1 else " over the runs"
    text += (
        f", after at most {max(budgets):,} evaluations each."
        if max(budgets) <= 1.02 * min(budgets)
        else ", after equal evaluations on each target."
    )
    *named, usual = sorted(losses, key=lambda loss: len(losses[loss]))
    text += f" The error is the {usual}"
    text += "".join(f", but the {loss} on {_listed(losses[loss])}" for loss in named) + "."
    if test and any(group.problem.measure.summed for group in groups):
        text += " A sum over the test points is scaled to the number of training points."
    text += " The interval is 95%. Spikes counts the programs that leave the data's range between"
    text += " the training points."
    if any(row.p is not None for row in table):
        text += (
            f" A12 is the chance that a run has a lower {'test' if test else 'training'} error than"
            " one of the first arm, and p is that of the rank-sum test with Holm's correction."
            f" An asterisk marks p < {ALPHA}."
        )
    return " ".join([text, *_reservations(groups)])


def _number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    if 1e3 <= value < 1e4:
        return f"{value:.0f}"
    if value >= 1e4:
        return f"{value:.1e}"
    return f"{value:#.3g}".rstrip(".") if value else "0"


def as_text(groups: Sequence[Contest]) -> list[list[str]]:
    """With two rows of headings, and a target named only in its first row."""
    test, table = on_test(groups), rows(groups)
    compares = any(row.p is not None for row in table)
    own = ["Median", "Interval", "Solved"]
    above = ["", "", "Training", "Training", *(["Test"] * 3 if test else ["Training"]), ""]
    above += ["", ""] * compares
    below = ["Target", "Arm", *(["Median", "Solved"] if test else []), *own, "Spikes"]
    cells = [above, below + ["A12", "p"] * compares]
    for before, row in zip([None, *table], table, strict=False):
        low = row.median_test_low if test else row.median_low
        high = row.median_test_high if test else row.median_high
        interval = f"[{_number(low)}, {_number(high)}]" if low != -math.inf else ""
        line = ["" if before and before.target == row.target else row.target, row.arm]
        line += [_number(row.median), *[interval] * (not test), f"{row.solved}/{row.runs}"]
        if test and row.solved_on_test is None:
            line += [""] * 3
        elif test:
            line += [_number(row.median_test), interval, f"{row.solved_on_test}/{row.runs}"]
        line.append(f"{row.spiked}/{row.scanned}")
        if compares:
            mark = "*" if row.p is not None and row.p < ALPHA else ""
            line += ["", ""] if row.p is None else [f"{row.a12:.2f}", p_text(row.p) + mark]
        cells.append(line)
    return cells


def _typeset(figure: str) -> str:
    text = re.sub(r"([\d.]+)e\+?(-?)0*(\d+)", r"$\1{\\cdot}10^{\2\3}$", figure)
    for plain, typeset in {"inf": r"$\infty$", "<": "$<$", "*": r"\rlap{*}"}.items():
        text = text.replace(plain, typeset)
    return text.replace("$$", "")


def as_latex(groups: Sequence[Contest]) -> str:
    above, below, *body = as_text(groups)
    spans = [("Training", 3, 4), ("Test", 5, 7)] if "Test" in above else [("Training", 3, 5)]
    groupings = (rf"\multicolumn{{{b - a + 1}}}{{c}}{{{name}}}" for name, a, b in spans)
    head = [
        r"\toprule",
        " & ".join(["", "", *groupings]) + r" \\",
        " ".join(rf"\cmidrule(lr){{{a}-{b}}}" for _, a, b in spans),
        " & ".join(below).replace("A12", "$A_{12}$").replace("& p", "& $p$") + r" \\",
        r"\midrule",
    ]
    lines: list[str] = []
    for row in body:
        lines += [r"\addlinespace"] * bool(row[0] and lines)
        lines.append(" & ".join([*map(plain_text, row[:2]), *map(_typeset, row[2:])]) + r" \\")
    words = (
        plain_text(caption(groups))
        .replace("A12", "$A_{12}$")
        .replace(" p $<$ ", " $p<$~")
        .replace(" p ", " $p$ ")
    )
    title = rf"\caption{{{words}}}\label{{tab:results}}"
    columns = "{@{}ll" + "".join("c" if name == "Interval" else "r" for name in below[2:]) + "}"
    if len(body) > MOST_FLOATING:
        opening = [r"{\scriptsize\setlength{\tabcolsep}{2pt}", r"\begin{longtable}" + columns]
        opening += [title + r" \\", *head, r"\endfirsthead", *head, r"\endhead"]
        needs, closing = "longtable", [r"\end{longtable}}"]
    else:
        opening = [
            r"\begin{table*}",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            title + r"\medskip",
        ]
        narrowed = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        opening += [narrowed, r"\begin{tabular}" + columns, *head]
        needs, closing = "graphicx", [r"\end{tabular}}", r"\end{table*}"]
    note = f"% It needs the packages booktabs and {needs}."
    return "\n".join([note, *opening, *lines, r"\bottomrule", *closing, ""])
