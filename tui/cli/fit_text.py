"""Lay a `FitReport` out as lines for the terminal.

A fit *recommends* one formula of its front, by description length. That may be a *stated* model,
which is a formula that the user gave. The *verdict* says how the stated models compare with each
other and with what the search found. A *rival* is another found formula that the rows support about
as well as the recommended one.
"""

from mwm.core.fitting.constants import TextTable, aligned
from mwm.core.model.model import Model
from mwm.core.report.fit_report import RIVALS_LEAD, FitReport, FormulaReport

_MOST_TABLE_ROWS = 40
_WIDEST_FORMULA = 75
_INDENT = "  "


def summary_lines(report: FitReport) -> list[str]:
    """Return the stated models, the verdict on them, the recommended formula and its rivals."""
    lines = [*stated_model_lines(report), *report.verdict]
    is_shown_already = bool(report.recommended.model.stated)
    if not is_shown_already:
        if lines:
            lines.append("")
        lines += _formula_lines(report.recommended)
    # Every formula with constants has the same caveat on their uncertainty, so it is printed once.
    for formula in (report.recommended, *report.stated):
        if formula.assumption:
            lines.append(formula.assumption)
            break
    if report.rivals:
        lines.append(RIVALS_LEAD)  # the sentence that introduces the list
        lines += [_INDENT + rival.readable for rival in report.rivals]
    return lines


def stated_model_lines(report: FitReport) -> list[str]:
    """Return each model that the user stated, with its constants."""
    lines = []
    for formula in report.stated:
        lines += [f"{report.title_of(formula)}:", *_formula_lines(formula)]
    return lines


def front_table(report: FitReport) -> list[str]:
    """Return a row for each formula of the front, with a star on the recommended one.

    There is no table for an arm without a front, or for one stated model and no search.
    """
    evaluations = report.arm.spent  # Fitting a stated model counts as none.
    only_repeats_the_model = evaluations == 0 and len(report.front) == 1
    if only_repeats_the_model or not report.front:
        return []
    recommended = report.recommended.model.candidate
    rows = [_front_row(model, model.candidate == recommended) for model in report.front]
    return ["", "  operations  error      formula", *rows, ""]


def _front_row(model: Model, is_recommended: bool) -> str:
    assert model.candidate  # Every model of a front is made from one.
    mark = "*" if is_recommended else " "
    text = model.text.readable.result  # the right-hand side, without "y ="
    stated_number = model.stated  # The user's models count from 1, and a found formula has 0.
    if stated_number:
        text = f"model {stated_number}: {text}"
    if len(text) > _WIDEST_FORMULA:
        text = text[: _WIDEST_FORMULA - len("...")] + "..."
    return f"{mark} {model.operations:>10}  {model.candidate.error:<10.4g} {text}"


def _formula_lines(formula: FormulaReport) -> list[str]:
    """Return one formula with its error, the remarks on it and its constants."""
    lines = [formula.model.readable, formula.score, *formula.sentences]
    if formula.constants_tables:
        lines.append("")
    # This sentence introduces the tables, as in "The constants are those of c1*x**c2."
    if formula.constants_lead:
        lines.append(_INDENT + formula.constants_lead)
    for table in formula.constants_tables:
        lines += [*_table_lines(table), ""]
    return lines


def _table_lines(table: TextTable) -> list[str]:
    header, *rows = table
    lines = aligned([header, *rows[:_MOST_TABLE_ROWS]])
    if len(rows) > _MOST_TABLE_ROWS:
        lines.append(f"... and {len(rows) - _MOST_TABLE_ROWS} more, which `mwm-tui report` lists.")
    return [_INDENT + line for line in lines]
