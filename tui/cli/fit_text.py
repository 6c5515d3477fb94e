"""Lay a `FitReport` out as lines for the terminal."""

from mwm.core.fitting.constants import TextTable, aligned
from mwm.core.report.fit_report import RIVALS_LEAD, FitReport, FormulaReport

_MOST_TABLE_ROWS = 40
_WIDEST_FORMULA = 75
_INDENT = "  "


def front_table(report: FitReport) -> list[str]:
    """Return a row for each formula of the front, with a star on the recommended one."""
    if not report.arm.spent and len(report.front) == 1:  # it would only repeat the user's model
        return []
    rows = []
    for model in report.front:
        assert model.candidate
        mark = "*" if model.candidate == report.arm.best else " "
        text = model.text.readable.result
        if model.stated:
            text = f"model {model.stated}: {text}"
        if len(text) > _WIDEST_FORMULA:
            text = text[: _WIDEST_FORMULA - len("...")] + "..."
        rows.append(f"{mark} {model.operations:>10}  {model.candidate.error:<10.4g} {text}")
    return ["", "  operations  error      formula", *rows, ""] if rows else []


def _table_lines(table: TextTable) -> list[str]:
    header, *rows = table
    lines = aligned([header, *rows[:_MOST_TABLE_ROWS]])
    if len(rows) > _MOST_TABLE_ROWS:
        lines.append(f"... and {len(rows) - _MOST_TABLE_ROWS} more, which `mwm-tui report` lists.")
    return [_INDENT + line for line in lines]


def _formula_lines(report: FormulaReport) -> list[str]:
    """Return one formula with its error, the remarks on it and its constants."""
    lines = [report.model.readable, report.score, *report.sentences]
    if report.constants_tables:
        lines.append("")
    if report.constants_lead:
        lines.append(_INDENT + report.constants_lead)
    for table in report.constants_tables:
        lines += [*_table_lines(table), ""]
    return lines


def stated_model_lines(report: FitReport) -> list[str]:
    """Return each model that the user stated, with its constants."""
    lines = []
    for stated in report.stated:
        lines += [f"{report.title_of(stated)}:", *_formula_lines(stated)]
    return lines


def summary_lines(report: FitReport) -> list[str]:
    """Return the stated models, the verdict on them, the recommended formula and its rivals."""
    lines = [*stated_model_lines(report), *report.verdict]
    if not report.recommended.model.stated:
        if lines:
            lines.append("")
        lines += _formula_lines(report.recommended)
    assumptions = {formula.assumption for formula in (report.recommended, *report.stated)}
    lines += filter(None, assumptions)
    if report.rivals:
        lines += [RIVALS_LEAD, *(_INDENT + rival.readable for rival in report.rivals)]
    return lines
