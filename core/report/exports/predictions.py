"""Apply a model to a new table, and score it there if the table has the target."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.fitting.constants import ASSUMPTION
from mwm.core.model.model import Model
from mwm.core.problems.arrays import Points
from mwm.core.problems.assembly import weights_of
from mwm.core.problems.columns import inputs_like
from mwm.core.problems.held_out import as_test
from mwm.core.report.exports.log import csv_cell
from mwm.core.tables.table import Table, lines_text, read_table

_AT_ONCE = 50_000


def _cells(values: Array) -> list[bytes]:
    if values.dtype == object:
        return list(values)
    return msgspec.json.encode(values.tolist())[1:-1].replace(b"null", b"").split(b",")


def _as_given(table: Table, column: int, values: Floats, coded: bool) -> Array:
    """Labels and dates are written as they were read, and not as the numbers for them."""
    if not coded or (labels := table.labels(column)) is None:
        return values
    names = [*(csv_cell(name).encode() for name in labels.names), b""]
    return np.asarray(np.array(names, object)[labels.codes])


def _numbers(table: Table, titles: Iterable[str], notes: list[str], like: Floats) -> Floats | None:
    """Under the first of these headings that the table has."""
    for title in filter(None, titles):
        with suppress(UserError):
            if not table.why_unusable(column := table.find(title)):
                return table.without_codes(column, notes, like)
    return None


def _score(
    model: Model, measured: Floats, given: Floats | None, own: dict[str, Array]
) -> list[str]:
    problem, predictions = model.problem, own["prediction"]
    weights = np.ones(len(measured)) if given is None else np.where(given > 0, given, np.nan)
    weights = weights_of(weights) if problem.sigmas is not None else weights
    both = ~np.isnan(measured + weights) & np.isfinite(predictions)
    rows = as_test(problem, predictions[None, both], measured[both], weights[both])
    rows = replace(rows, codings={}).testing(problem, ()) if both.any() else rows
    if not len(rows.targets):
        return []
    r2 = rows.r_squared(rows.inputs[0])
    text = f"Against {problem.title} in {len(rows.targets):,} rows: {rows.measure.title} "
    text += f"{rows.error(rows.inputs[0]):.4g}, R² {'undefined' if r2 is None else f'{r2:.6g}'}."
    if "new_low" in own and np.isfinite(own["new_low"][both]).all():
        inside = ((own["new_low"] <= measured) & (measured <= own["new_high"]))[both]
        text += f" {inside.sum():,} of {len(inside):,} lie between new_low and new_high."
    return [text]


def write_predictions(
    model: Model,
    path: Path,
    file: BinaryIO,
    sheet: str | None = None,
    decimal: str | None = None,
    interval: float | None = None,
) -> list[str]:
    """A CSV row for each row of the table. Gives notes on the lines that have no prediction."""
    problem, used = model.problem, model.program.used
    headings = problem.titles
    wanted = [name for i in used for name in (headings[i], problem.variables[i])] or headings
    table = read_table(path, wanted, sheet, decimal, problem.decimal, problem.groups.title)
    notes = table.notes()
    columns, values = inputs_like(table, problem, used, notes)
    measured = _numbers(table, (problem.title, problem.target), notes, problem.targets)
    like = problem.weights if problem.sigmas is None else problem.sigmas
    given = _numbers(table, [problem.weighted_by], notes, like)
    dates = [table.find(c.dates) for i in used if (c := problem.coding(i)) and c.dates]
    kept = (
        {
            table.title(each): _as_given(table, each, table.columns[each].values, True)
            for each in dates
        }
        | {
            table.title(column): _as_given(table, column, each, problem.coding(i) is not None)
            for i, column, each in zip(used, columns, values, strict=True)
        }
        | ({} if measured is None else {problem.title: measured})
    )
    parts = []
    for first in range(0, len(table.lines), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        inputs = np.zeros((len(headings), len(table.lines[some])))
        for index, each in zip(used, values, strict=True):
            inputs[index] = each[some]
        own = {
            "outside": model.outside(Points(inputs)).astype(int),
            "prediction": model.predict(Points(inputs)),
        }
        if interval is not None:
            own |= model.interval(Points(inputs), interval, None if given is None else given[some])
        if not first:
            titles = (csv_cell(f"input {t}" if t in ("line", *own) else t) for t in kept)
            file.write(",".join(["line", *titles, *own]).encode() + b"\n")
        cells = map(
            _cells, (table.lines[some], *(each[some] for each in kept.values()), *own.values())
        )
        file.write(b"\n".join(map(b",".join, zip(*cells, strict=True))) + b"\n")
        parts.append(own)
    whole = {key: np.concatenate([each[key] for each in parts]) for key in parts[0]}
    if beyond := table.lines[whole["outside"] > 0].tolist():
        notes.append(f"Outside the range of the data, so less sure: {lines_text(beyond)}.")
    if empty := table.lines[~np.isfinite(whole["prediction"])].tolist():
        why = "an input is missing or outside the formula's domain"
        why += ", or a constant is undetermined" * any(
            c.standard_error == np.inf for c in model.constants
        )
        notes.append(f"No prediction for {lines_text(empty)}: {why}.")
    notes += [] if measured is None else _score(model, measured, given, whole)
    return notes + [ASSUMPTION] * (interval is not None) + model.warnings
