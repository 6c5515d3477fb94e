"""A spreadsheet in which the formula is live: change a constant or add a row, and it follows."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from mwm.core.errors import UserError
from mwm.core.fitting.constants import ASSUMPTION, LEVEL
from mwm.core.formula.expression import from_program
from mwm.core.formula.printer import Notation, Text, write_graph
from mwm.core.machine.operators import PROTECTION, Operator
from mwm.core.model.model import Model

MOST_ROWS, MOST_FORMULAS, MOST_COLUMNS = 10_000, 200_000, 16_000
_CALLS = {
    "log": "LN({0})",
    "pdiv": f"IF(ABS({{1}})<{PROTECTION:G},{{0}},({{0}})/({{1}}))",
    "pdiv_literal": f"IF({{1}}<{PROTECTION:G},{{0}},({{0}})/({{1}}))",
    "smooth_div": "(({0})/SQRT(1+POWER({1},2)))",
}
# In a formula, this stands for its row's number.
_ROW = "#"


def _cell(column: int) -> str:
    return f"{xl_col_to_name(column)}{_ROW}"


@dataclass(frozen=True)
class _Cells(Notation):
    first_step: int = 0  # the column

    def number(self, value: float) -> str:
        return super().number(value).upper()

    def name(self, name: str) -> str:
        """The variables are cells already. The steps are t1, t2 and so on."""
        if name.startswith("t"):
            return _cell(self.first_step + int(name[1:]) - 1)
        return name

    def power(self, base: Text, exponent: Text) -> Text:
        return Text(f"POWER({base.text},{exponent.text})")  # a spreadsheet's -x^2 is (-x)^2

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        texts = [part.text for part in parts]
        if operator.body:
            return Text(f"({write_graph(operator.body, [f'({t})' for t in texts], self).result})")
        usual = f"{operator.name.upper()}({','.join(texts)})"
        return Text(_CALLS[operator.name].format(*texts) if operator.name in _CALLS else usual)

    def fits(self, op: int, parts: Sequence[Text], whole: Text) -> bool:
        return len(whole.text) < 600  # well within the limits on length and on nesting


def _put(sheet: Any, row: int, cells: Sequence[str | float | None], look: Any = None) -> None:
    """Text stays text, whatever it starts with."""
    for column, cell in enumerate(cells):
        if isinstance(cell, str):
            sheet.write_string(row, column, cell, look)
        elif cell is not None and math.isfinite(cell):
            sheet.write_number(row, column, cell, look)


def _constants(sheet: Any, model: Model, bold: Any) -> dict[str, list[int]]:
    """Gives the rows, from 1, in which each constant stands."""
    problem, rows = model.problem, dict[str, list[int]]()
    named = f"{problem.target} = {model.named}" if model.constants else model.readable[:30_000]
    _put(sheet, 0, [named], bold)
    count = len(model.rows.targets)
    _put(
        sheet, 1, [f"{problem.measure.title} {model.error:.6g} on {count:,} rows of {problem.name}"]
    )
    if model.constants:
        _put(sheet, 2, [ASSUMPTION])
        ends = f"low ({LEVEL:.0%})", f"high ({LEVEL:.0%})"
        _put(sheet, 4, ["constant", "value", "standard error", *ends, problem.groups.title], bold)
    for row, each in enumerate(model.constants, 5):
        _put(sheet, row, each)
        rows.setdefault(each.name, []).append(row + 1)
    sheet.set_column(0, 5, 15)
    return rows


def workbook(model: Model) -> bytes:
    book = xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True})
    bold, used = book.add_format({"bold": True}), model.program.used
    sheet, places = (
        book.add_worksheet("Rows"),
        _constants(book.add_worksheet("Constants"), model, bold),
    )
    problem = model.problem
    used = sorted({*used, *problem.groups.inputs})
    cells = [""] * len(problem.variables)
    for column, i in enumerate(used):
        cells[i] = _cell(column)
    measured, predicted = (_cell(len(used) + more) for more in (0, 1))
    helpers: list[tuple[str, str]] = []
    for name, (first, *others) in places.items():
        cells.append(f"Constants!$B${first}")
        if others and problem.groups.are_named:  # MATCH would ignore case, and read * as any text
            labels, values = (f"Constants!${c}${first}:${c}${others[-1]}" for c in "FB")
            same = f"EXACT({labels},{cells[problem.groups.inputs[0]]})"
            cells[-1] = _cell(len(used) + 3 + len(helpers))
            helpers.append((name, f"SUMPRODUCT({same}*{values})/SUMPRODUCT({same}*1)"))
    graph = model.equation.graph if model.equation else from_program(model.program)
    written = write_graph(graph, cells, _Cells(None, len(used) + 3 + len(helpers)))
    own = [(f"step {n}", text) for n, (_, text) in enumerate(written.steps, 1)]
    formulas = [
        ("prediction", written.result),
        ("residual", f"{measured}-{predicted}"),
        *helpers,
        *own,
    ]
    if len(formulas) > MOST_COLUMNS:
        raise UserError(f"A spreadsheet has room for {MOST_COLUMNS:,} steps of a program.")
    rows = model.rows.thinned(min(MOST_ROWS, MOST_FORMULAS // len(formulas)))
    titles = [
        problem.variables[i] if (c := problem.coding(i)) and c.label else problem.axis(i)
        for i in used
    ]
    _put(sheet, 0, [*titles, problem.title, *(name for name, _ in formulas)], bold)
    if len(rows.targets) < len(model.rows.targets):
        _put(
            book.worksheets()[1],
            3,
            [f"The sheet Rows has an even sample of {len(rows.targets):,} of them."],
        )
    fitted = model.program.predict(rows.inputs).tolist()
    for row, (point, y) in enumerate(zip(rows.inputs.T, rows.targets.tolist(), strict=True)):
        group = int(point[problem.groups.inputs[0]]) if problem.groups.are_named else 0
        inputs = [
            problem.groups.labels[group] if i == problem.by else float(point[i]) for i in used
        ]
        _put(sheet, row + 1, [*inputs, y])
        # What a reader shows that does not calculate.
        looked_up = [model.constants[places[name][group] - 6].value for name, _ in helpers]
        known = [fitted[row], y - fitted[row], *looked_up, *[math.nan] * len(own)]
        for column, ((_, text), value) in enumerate(
            zip(formulas, known, strict=True), len(used) + 1
        ):
            formula = "=" + text.replace(_ROW, str(row + 2))
            sheet.write_formula(
                row + 1, column, formula, None, value if math.isfinite(value) else ""
            )
    sheet.set_column(0, len(used) + 2, 14)
    sheet.freeze_panes(1, 0)
    book.close()
    return file.getvalue()
