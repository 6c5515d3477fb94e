"""This module is the `predict` command: it applies a model to a new table, and writes CSV.

Each row of the output has the table's line, the columns that the model read, and the results. The
command also returns notes, on rows without a prediction and, if the table has the target, on how
well the model did.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.fitting.constants import ASSUMPTION
from mwm.core.model.model import Model
from mwm.core.problems.assembly import weights_of
from mwm.core.problems.held_out import as_test
from mwm.core.problems.matching import MatchedInput, match_input
from mwm.core.problems.points import Points
from mwm.core.problems.problem import Problem
from mwm.core.report.exports.log import csv_cell
from mwm.core.tables.files import read_table
from mwm.core.tables.table import Table

# Rows are predicted and written in batches of this size, which bounds the memory for their text.
_ROWS_AT_ONCE = 50_000

# Columns stand under their headings. Each is an array of numbers, or of cells that are bytes.
Columns = dict[str, Array]


class _NewRows(NamedTuple):
    """The new rows are a table, and what was read from it for the model."""

    table: Table
    inputs: dict[int, MatchedInput]  # by the index of each input that the model uses
    targets: Floats | None
    weighting: Floats | None  # the weights, or the standard deviations if the fit had those


def _optional_numbers(
    table: Table, titles: Iterable[str], notes: list[str], fitted: Floats
) -> Floats | None:
    """Return the numbers under the first of these titles that has any, or None."""
    for title in filter(None, titles):
        with suppress(UserError):
            column = table.find(title)
            if table.has_numbers(column):
                return table.without_codes(column, notes, fitted)
    return None


def _read_rows(
    model: Model, path: Path, sheet: str | None, decimal: str | None, notes: list[str]
) -> _NewRows:
    problem = model.problem
    used = model.program.used
    named = [name for index in used for name in (problem.titles[index], problem.variables[index])]
    table = read_table(
        path,
        named or problem.titles,
        sheet=sheet,
        decimal=decimal,
        expected_decimal=problem.decimal,
        group_title=problem.groups.title,
    )
    notes.extend(table.notes())
    if not len(table.lines):
        raise UserError(" ".join([f"{table.name} has no rows to predict for.", *table.notes()]))
    inputs = {index: match_input(table, problem, index, notes) for index in used}
    targets = _optional_numbers(table, [problem.title, problem.target], notes, problem.targets)
    fitted_weighting = problem.weights if problem.sigmas is None else problem.sigmas
    weighting = _optional_numbers(table, [problem.weighted_by], notes, fitted_weighting)
    return _NewRows(table, inputs, targets, weighting)


def _label_cells(table: Table, column: int) -> Array:
    labels = table.required_labels(column)
    cells = [csv_cell(name).encode() for name in labels.names]
    return np.asarray(np.array([*cells, b""], object)[labels.codes])  # a gap picks the last


def _repeated_columns(problem: Problem, rows: _NewRows) -> Columns:
    """Return the columns that the output repeats. Labels and dates are written as they came."""
    table = rows.table
    columns = {}
    for index in rows.inputs:
        coding = problem.coding(index)
        if coding and coding.dates:
            dates = table.find(coding.dates)
            columns[table.titles[dates]] = _label_cells(table, dates)
    for index, matched in rows.inputs.items():
        title = table.titles[matched.column]
        if problem.coding(index):
            columns[title] = _label_cells(table, matched.column)
        else:
            columns[title] = matched.values
    if rows.targets is not None:
        columns[problem.title] = rows.targets
    return columns


def _predict_batch(model: Model, rows: _NewRows, batch: slice, level: float | None) -> Columns:
    """Return the results for some rows, with intervals if their `level` is given."""
    inputs = np.zeros((len(model.variables), len(rows.table.lines[batch])))
    for index, matched in rows.inputs.items():
        inputs[index] = matched.values[batch]
    points = Points(inputs)
    results = {"outside": model.outside(points).astype(int), "prediction": model.predict(points)}
    if level is not None:
        weighting = None if rows.weighting is None else rows.weighting[batch]
        results |= model.interval(points, level, weighting)
    return results


def _write_header(file: BinaryIO, repeated: Columns, results: Columns) -> None:
    """Write the headings. A table's own `line` or `prediction` is renamed, to stay distinct."""
    taken = {"line", *results}
    titles = [f"input {title}" if title in taken else title for title in repeated]
    file.write(",".join(["line", *map(csv_cell, titles), *results]).encode() + b"\n")


def _cells(values: Array) -> list[bytes]:
    """Return a column as cells. A JSON encoder is a quick way to write numbers with every digit."""
    if values.dtype == object:
        return list(values)
    json_list = msgspec.json.encode(values.tolist())
    return json_list.strip(b"[]").replace(b"null", b"").split(b",")


def _write_rows(file: BinaryIO, columns: Iterable[Array]) -> None:
    rows = zip(*map(_cells, columns), strict=True)
    file.write(b"\n".join(map(b",".join, rows)) + b"\n")


def _notes_on_rows(model: Model, table: Table, results: Columns) -> list[str]:
    """Name the rows whose prediction is less sure, and those that have none."""
    notes = []
    outside = results["outside"] > 0
    if outside.any():
        notes.append(f"Outside the range of the data, so less sure: {table.rows_text(outside)}.")
    unpredicted = ~np.isfinite(results["prediction"])
    if unpredicted.any():
        reason = "an input is missing or outside the formula's domain"
        if any(constant.standard_error == np.inf for constant in model.constants):
            reason += ", or a constant is undetermined"
        notes.append(f"No prediction for {table.rows_text(unpredicted)}: {reason}.")
    return notes


def _weights(problem: Problem, rows: _NewRows) -> Floats:
    """Return each row's weight, or NaN where it has none."""
    if rows.weighting is None:
        return np.ones(len(rows.table.lines))
    weighting = np.where(rows.weighting > 0, rows.weighting, np.nan)
    return weighting if problem.sigmas is None else weights_of(weighting)


def _score(problem: Problem, rows: _NewRows, results: Columns) -> str | None:
    """Say how well the predictions match the table's targets, or return None without any."""
    targets = rows.targets
    if targets is None:
        return None
    weights = _weights(problem, rows)
    scored = ~np.isnan(targets + weights) & np.isfinite(results["prediction"])
    if not scored.any():
        return None
    # `testing` may drop rows. The predictions pose as the only input, so that they are dropped too.
    test = as_test(problem, results["prediction"][None, scored], targets[scored], weights[scored])
    test = replace(test, codings={}).testing(problem, ())
    if not test.row_count:
        return None
    (predictions,) = test.inputs
    r_squared = test.r_squared(predictions)
    r_squared_text = "undefined" if r_squared is None else f"{r_squared:.6g}"
    text = f"Against {problem.title} in {test.row_count:,} rows: "
    text += f"{test.measure.title} {test.error(predictions):.4g}, R² {r_squared_text}."
    if "new_low" in results and np.isfinite(results["new_low"][scored]).all():
        inside = ((results["new_low"] <= targets) & (targets <= results["new_high"]))[scored]
        text += f" {inside.sum():,} of {len(inside):,} lie between new_low and new_high."
    return text


def write_predictions(
    model: Model,
    path: Path,
    file: BinaryIO,
    sheet: str | None = None,
    decimal: str | None = None,
    interval: float | None = None,
) -> list[str]:
    """Write a CSV row for each row of the table at `path`, and return the notes for the user.

    `interval` is the level of the intervals to add, such as 0.95.
    """
    notes: list[str] = []
    rows = _read_rows(model, path, sheet, decimal, notes)
    lines = rows.table.lines
    repeated = _repeated_columns(model.problem, rows)
    batch_results = []
    for start in range(0, len(lines), _ROWS_AT_ONCE):
        batch = slice(start, start + _ROWS_AT_ONCE)
        results = _predict_batch(model, rows, batch, interval)
        if start == 0:
            _write_header(file, repeated, results)
        repeated_batch = [column[batch] for column in repeated.values()]
        _write_rows(file, [lines[batch], *repeated_batch, *results.values()])
        batch_results.append(results)

    all_results = {
        heading: np.concatenate([results[heading] for results in batch_results])
        for heading in batch_results[0]
    }
    notes += _notes_on_rows(model, rows.table, all_results)
    if score := _score(model.problem, rows, all_results):
        notes.append(score)
    if interval is not None:
        notes.append(ASSUMPTION)
    return notes + model.warnings
