"""Apply a model to a new table."""

from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from mwm.core.errors import UserError
from mwm.core.export.log import csv_cell
from mwm.core.machine.expression import from_program, in_order
from mwm.core.machine.operators import COPY
from mwm.core.problems.table import Table, read_table
from mwm.core.result.model import Model

_AT_ONCE = 50_000


def _column(table: Table, heading: str, name: str) -> int:
    try:
        return table.find(heading)
    except UserError:
        if name != heading and name in table.headings:
            return table.find(name)
        raise


def write_predictions(
    model: Model, path: Path, file: BinaryIO, sheet: str | None = None, decimal: str | None = None
) -> int:
    """A CSV row for each row of the table. Gives the number of rows without a prediction."""
    table, headings = read_table(path, sheet, decimal), model.problem.headings or model.variables
    used = sorted({int(n.value) for n in in_order(from_program(model.program)) if n.op == COPY})
    columns = [_column(table, headings[i], model.variables[i]) for i in used]
    titles = [csv_cell(table.title(column)) for column in columns]
    titles = [f"input {title}" if title in ("line", "prediction") else title for title in titles]
    file.write(",".join(["line", *titles, "prediction"]).encode() + b"\n")
    empty = 0
    for first in range(0, len(table.lines), _AT_ONCE):
        some = slice(first, first + _AT_ONCE)
        inputs = np.zeros((len(headings), len(table.lines[some])))
        for index, column in zip(used, columns, strict=True):
            inputs[index] = table.columns[column][some]
        predictions = model.program.predict(inputs)
        predictions[np.isnan(inputs).any(axis=0)] = np.nan
        empty += int(np.count_nonzero(~np.isfinite(predictions)))
        rows = zip(
            table.lines[some].tolist(), *inputs[used].tolist(), predictions.tolist(), strict=True
        )
        text = msgspec.json.encode(list(rows))[2:-2]
        file.write(text.replace(b"null", b"").replace(b"],[", b"\n") + b"\n")
    return empty
