"""Export a model as a spreadsheet whose formula is live: change a constant, and the rows follow.

The sheet Constants describes the model, and has a row for each fitted constant. A constant that
differs between groups has a row for each group.

The sheet Rows has the data, with these columns from left to right:

- each input that the model uses, and the measured target;
- the prediction and the residual;
- a lookup for each constant that differs between groups, which finds its value for that row;
- the steps, if the formula is too long for one cell.

All columns after the target hold formulas. Rows and columns are counted from 0 here, as XlsxWriter
counts them. Only inside a formula does a row have its number from 1.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from mwm.core.errors import UserError
from mwm.core.fitting.constants import ASSUMPTION, LEVEL
from mwm.core.formula.definitions import body_of
from mwm.core.formula.expression import from_program
from mwm.core.formula.printer import STEP_PREFIX, Notation, Text, write_graph
from mwm.core.machine.operators import PROTECTION, Operator
from mwm.core.model.model import Model
from mwm.core.problems.problem import Problem

# XlsxWriter has no type annotations, so these names only tell the reader what is meant.
Sheet = Any
CellFormat = Any

# With more rows, or more cells that hold a formula, the sheet Rows has only a sample of the data.
_MOST_ROWS = 10_000
_MOST_FORMULA_CELLS = 200_000
# Excel allows 16,384 columns, and 32,767 characters in a cell.
_MOST_FORMULA_COLUMNS = 16_000
_LONGEST_TEXT = 30_000
# A formula that is shorter than this is well within the limits on length and on nesting.
_LONGEST_FORMULA = 600

# This is the layout of the sheet Constants.
_TITLE_ROW = 0
_ERROR_ROW = 1
_ASSUMPTION_ROW = 2
_SAMPLE_NOTE_ROW = 3
_CONSTANTS_HEADER_ROW = 4
_FIRST_CONSTANT_ROW = 5
_VALUE_COLUMN = 1
_GROUP_COLUMN = 5  # the last

# These are the widths of the columns on each sheet, in characters.
_CONSTANTS_COLUMN_WIDTH = 15
_ROWS_COLUMN_WIDTH = 14

# A column's formula is written once, with this in place of the number of the row that it is in.
_THIS_ROW = "#"

# These operators are not simply the spreadsheet's function of the same name.
_CALL_TEMPLATES = {
    "log": "LN({a})",
    "pdiv": "IF(ABS({b})<{protection:G},{a},({a})/({b}))",
    "pdiv_literal": "IF({b}<{protection:G},{a},({a})/({b}))",
    "smooth_div": "(({a})/SQRT(1+POWER({b},2)))",
}


def _cell_in(column: int) -> str:
    """Refer to the cell of a column that is in the formula's own row."""
    return f"{xl_col_to_name(column)}{_THIS_ROW}"


@dataclass(frozen=True)
class _SpreadsheetNotation(Notation):
    """This notation writes a cell's formula. The variables must be given as references to cells."""

    first_step_column: int = 0

    def number(self, value: float) -> str:
        return super().number(value).upper()

    def name(self, name: str) -> str:
        """Refer to a step, such as t2, by the cell in its column."""
        if not name.startswith(STEP_PREFIX):
            return name
        step_number = int(name.removeprefix(STEP_PREFIX))
        return _cell_in(self.first_step_column + step_number - 1)

    def power(self, base: Text, exponent: Text) -> Text:
        # The sign ^ is avoided, because a spreadsheet reads -x^2 as (-x)^2.
        return Text(f"POWER({base.text},{exponent.text})")

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        arguments = [part.text for part in parts]
        if body := body_of(operator):
            # A spreadsheet cannot define a function, so its body is written out at each call.
            bracketed = [f"({argument})" for argument in arguments]
            return Text(f"({write_graph(body, bracketed, self).result})")
        if template := _CALL_TEMPLATES.get(operator.name):
            return Text(template.format(a=arguments[0], b=arguments[-1], protection=PROTECTION))
        return Text(f"{operator.name.upper()}({','.join(arguments)})")

    def fits(self, op: int, parts: Sequence[Text], whole: Text) -> bool:
        """Tell whether an operation may stay in one cell. If not, its operands become steps."""
        return len(whole.text) < _LONGEST_FORMULA


class _FormulaColumn(NamedTuple):
    """A formula column of the sheet Rows has the same formula in each of its rows."""

    heading: str
    formula: str


class _RowsLayout:
    """A layout says which columns the sheet Rows has for a model, and what their formulas are."""

    def __init__(self, model: Model) -> None:
        problem = model.problem
        self.inputs = sorted({*model.program.used, *problem.groups.inputs})
        target_column = len(self.inputs)
        self.prediction_column = target_column + 1
        self.residual_column = target_column + 2
        first_lookup_column = target_column + 3

        # The formula's variables are the problem's inputs and then the constants. This has the
        # cell of each, and is empty for an input that the formula does not use.
        cells = [""] * len(problem.variables)
        for column, index in enumerate(self.inputs):
            cells[index] = _cell_in(column)

        self.lookups: list[_FormulaColumn] = []
        for name, rows in _rows_of_constants(model).items():
            if len(rows) == 1:
                cells.append(f"Constants!{_fixed_cell(rows[0], _VALUE_COLUMN)}")
            else:
                (group_input,) = problem.groups.inputs
                cells.append(_cell_in(first_lookup_column + len(self.lookups)))
                lookup = _write_lookup(rows, label_cell=cells[group_input])
                self.lookups.append(_FormulaColumn(name, lookup))

        graph = model.fit.form.graph if model.fit else from_program(model.program)
        notation = _SpreadsheetNotation(first_step_column=first_lookup_column + len(self.lookups))
        formula = write_graph(graph, cells, notation)
        self.steps = [
            _FormulaColumn(f"step {number}", expression)
            for number, (_, expression) in enumerate(formula.steps, start=1)
        ]
        residual = f"{_cell_in(target_column)}-{_cell_in(self.prediction_column)}"
        self.formula_columns = [
            _FormulaColumn("prediction", formula.result),
            _FormulaColumn("residual", residual),
            *self.lookups,
            *self.steps,
        ]


def _rows_of_constants(model: Model) -> dict[str, list[int]]:
    """Return by name the rows that each constant has on the sheet Constants."""
    rows: dict[str, list[int]] = {}
    for row, constant in enumerate(model.constants, _FIRST_CONSTANT_ROW):
        rows.setdefault(constant.name, []).append(row)
    return rows


def _fixed_cell(row: int, column: int) -> str:
    """Refer to a cell in a way that does not shift when the formula is copied, such as $B$6."""
    return f"${xl_col_to_name(column)}${row + 1}"


def _write_lookup(rows: Sequence[int], label_cell: str) -> str:
    """Write the formula that picks, from a constant's rows, the value for a group's label.

    MATCH would ignore case, and read * as any text. So the values are averaged over the rows whose
    label is exactly the same. An unknown label then divides by zero, and shows as an error.
    """

    def cell_range(column: int) -> str:
        return f"Constants!{_fixed_cell(min(rows), column)}:{_fixed_cell(max(rows), column)}"

    matches = f"EXACT({cell_range(_GROUP_COLUMN)},{label_cell})"
    return f"SUMPRODUCT({matches}*{cell_range(_VALUE_COLUMN)})/SUMPRODUCT({matches}*1)"


def workbook(model: Model) -> bytes:
    """Return the content of an .xlsx file for a model."""
    layout = _RowsLayout(model)
    formulas_per_row = len(layout.formula_columns)
    if formulas_per_row > _MOST_FORMULA_COLUMNS:
        raise UserError(f"A spreadsheet has room for {_MOST_FORMULA_COLUMNS:,} steps of a program.")
    sample = model.rows.thinned(min(_MOST_ROWS, _MOST_FORMULA_CELLS // formulas_per_row))

    file = io.BytesIO()
    book = xlsxwriter.Workbook(file, {"in_memory": True})
    bold = book.add_format({"bold": True})
    rows_sheet = book.add_worksheet("Rows")
    constants_sheet = book.add_worksheet("Constants")

    _fill_constants_sheet(constants_sheet, model, bold)
    _write_rows_header(rows_sheet, model.problem, layout, bold)
    if sample.row_count < model.rows.row_count:
        note = f"The sheet Rows has an even sample of {sample.row_count:,} of them."
        _write_row(constants_sheet, _SAMPLE_NOTE_ROW, [note])
    _write_data_rows(rows_sheet, model, sample, layout)
    book.close()
    return file.getvalue()


def _write_row(
    sheet: Sheet, row: int, cells: Sequence[str | float | None], cell_format: CellFormat = None
) -> None:
    """Write texts and numbers into a row. None, NaN and infinity leave their cells empty."""
    for column, cell in enumerate(cells):
        if isinstance(cell, str):
            # A user's text must stay text, even if it starts like a formula.
            sheet.write_string(row, column, cell, cell_format)
        elif cell is not None and math.isfinite(cell):
            sheet.write_number(row, column, cell, cell_format)


def _fill_constants_sheet(sheet: Sheet, model: Model, bold: CellFormat) -> None:
    problem = model.problem
    if model.constants:
        title = f"{problem.target} = {model.named}"
    else:
        title = model.readable[:_LONGEST_TEXT]
    _write_row(sheet, _TITLE_ROW, [title], bold)
    row_count = model.rows.row_count
    error = f"{problem.measure.title} {model.error:.6g} on {row_count:,} rows of {problem.name}"
    _write_row(sheet, _ERROR_ROW, [error])

    if model.constants:
        _write_row(sheet, _ASSUMPTION_ROW, [ASSUMPTION])
        interval_headings = [f"low ({LEVEL:.0%})", f"high ({LEVEL:.0%})"]
        headings = ["constant", "value", "standard error", *interval_headings, problem.groups.title]
        _write_row(sheet, _CONSTANTS_HEADER_ROW, headings, bold)
    for row, constant in enumerate(model.constants, _FIRST_CONSTANT_ROW):
        figures = [constant.value, constant.standard_error, constant.low, constant.high]
        _write_row(sheet, row, [constant.name, *figures, constant.group])
    sheet.set_column(0, _GROUP_COLUMN, _CONSTANTS_COLUMN_WIDTH)


def _write_rows_header(
    sheet: Sheet, problem: Problem, layout: _RowsLayout, bold: CellFormat
) -> None:
    """Write the headings of the sheet Rows, and keep them in sight while it scrolls."""
    input_headings = [_input_heading(problem, index) for index in layout.inputs]
    formula_headings = [column.heading for column in layout.formula_columns]
    _write_row(sheet, 0, [*input_headings, problem.title, *formula_headings], bold)
    sheet.set_column(0, layout.residual_column, _ROWS_COLUMN_WIDTH)
    sheet.freeze_panes(1, 0)


def _input_heading(problem: Problem, index: int) -> str:
    coding = problem.coding(index)
    if coding and coding.label:
        # This input is 1 for one label of a column. Only its own name says which label that is.
        return problem.variables[index]
    return problem.axis(index)


def _write_data_rows(sheet: Sheet, model: Model, sample: Problem, layout: _RowsLayout) -> None:
    """Write a row with the data and the formulas for each point of the sample."""
    groups = sample.groups
    predictions = model.program.predict(sample.inputs).tolist()
    value_of = {(constant.name, constant.group): constant.value for constant in model.constants}
    step_values = [math.nan] * len(layout.steps)  # these are left for the spreadsheet to work out

    for point, target in enumerate(sample.targets.tolist()):
        row = point + 1  # below the header
        label = groups.labels[groups.of_row[point]]
        inputs = [
            label if index in groups.inputs else float(sample.inputs[index, point])
            for index in layout.inputs
        ]
        _write_row(sheet, row, [*inputs, target])

        prediction = predictions[point]
        lookup_values = [value_of[lookup.heading, label] for lookup in layout.lookups]
        values = [prediction, target - prediction, *lookup_values, *step_values]
        _write_formulas(sheet, row, layout, values)


def _write_formulas(sheet: Sheet, row: int, layout: _RowsLayout, values: Sequence[float]) -> None:
    """Write a row's formulas. Each is stored with its value, for viewers that do not calculate."""
    row_number = str(row + 1)
    formulas = [column.formula.replace(_THIS_ROW, row_number) for column in layout.formula_columns]
    for offset, (formula, value) in enumerate(zip(formulas, values, strict=True)):
        stored_value = value if math.isfinite(value) else ""
        column = layout.prediction_column + offset
        sheet.write_formula(row, column, f"={formula}", value=stored_value)
