"""Apply a model to a new table."""

from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from mwm.core.export.log import csv_cell
from mwm.core.problems.columns import inputs_like
from mwm.core.problems.table import lines_text, read_table
from mwm.core.result.model import Model

_AT_ONCE = 50_000


def write_predictions(
    model: Model, path: Path, file: BinaryIO, sheet: str | None = None, decimal: str | None = None
) -> list[str]:
    """A CSV row for each row of the table. Gives notes on the lines that have no prediction."""
    problem, used = model.problem, model.program.used
    headings = problem.titles
    wanted = [name for i in used for name in (headings[i], problem.variables[i])] or headings
    table = read_table(path, wanted, sheet, decimal, problem.decimal)
    notes = table.notes()
    columns, values = inputs_like(table, problem, used, notes)
    titles = [csv_cell(table.title(column)) for column in columns]
    titles = [
        f"input {title}" if title in ("line", "outside", "prediction") else title
        for title in titles
    ]
    file.write(",".join(["line", *titles, "outside", "prediction"]).encode() + b"\n")
    empty: list[int] = []
    beyond: list[int] = []
    for first in range(0, len(table.lines), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        inputs = np.zeros((len(headings), len(lines := table.lines[some])))
        for index, each in zip(used, values, strict=True):
            inputs[index] = each[some]
        predictions, outside = model.predict(inputs.T), model.outside(inputs.T)
        beyond += lines[outside].tolist()
        empty += lines[~np.isfinite(predictions)].tolist()
        rows = zip(
            lines.tolist(),
            *inputs[used].tolist(),
            outside.astype(int).tolist(),
            predictions.tolist(),
            strict=True,
        )
        text = msgspec.json.encode(list(rows))[2:-2]
        file.write(text.replace(b"null", b"").replace(b"],[", b"\n") + b"\n")
    if beyond:
        notes.append(f"Outside the range of the data, so less sure: {lines_text(beyond)}.")
    if empty:
        why = "an input is missing or outside the formula's domain"
        notes.append(f"No prediction for {lines_text(empty)}: {why}.")
    return notes + model.warnings
