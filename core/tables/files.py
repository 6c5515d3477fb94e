"""This module reads a text file or a spreadsheet as a `Table`."""

import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.tables.body import data_rows
from mwm.core.tables.cells import HEAD_LINES, STANDARD_INPUT, Cells, read_cells
from mwm.core.tables.column import CELLS_AT_ONCE, Column
from mwm.core.tables.header import Header, find_header, folded
from mwm.core.tables.names import printable
from mwm.core.tables.splitting import Row
from mwm.core.tables.table import IN_MEMORY, Table, default_title

_MOST_COLUMNS = 2000
_MOST_CELLS = 200_000_000
# A header that is not in the first lines is looked for in this many more, to report its line.
_FURTHER_LINES = 100 * HEAD_LINES


def _table_name(path: Path) -> str:
    if path == STANDARD_INPUT:
        return "the input"
    if path.name == IN_MEMORY:  # a file called `data` must not pass for a data frame in a record
        return f"./{path.name}"
    return printable(path.name)


def _locate_header(source: Cells, head: list[Row], name: str, named: Collection[str]) -> Header:
    """Return the header, or say why there is none. Further rows that are read join `head`."""
    header = find_header(head, name, named)
    wanted = {folded(title) for title in named if not re.fullmatch(r"column\d+", title)}
    if header and (not wanted or wanted.intersection(map(folded, header.headings))):
        return header
    head.extend(itertools.islice(source.rows, _FURTHER_LINES))
    for line, row in head:
        # The separator was guessed from lines above the table, so every usual one is tried.
        cells = re.split(r"[\t;|,]", "\t".join(row))
        if line > HEAD_LINES and len(cells) > 1 and wanted.intersection(map(folded, cells)):
            raise UserError(
                f"The header of {name} is on line {line}, and is looked for only in the "
                f"first {HEAD_LINES} lines. Remove what stands above it."
            )
    if header is None:
        cause = ": its formulas have no stored values" if source.uncomputed else ""
        raise UserError(f"{name} has no rows of numbers in its first {HEAD_LINES} lines{cause}.")
    return header


def _fill_columns(columns: list[Column], rows: Iterator[Row], name: str) -> Array:
    """Hand the rows' cells to the columns in batches, and return the line of each row."""
    rows_at_once = max(CELLS_AT_ONCE // len(columns), HEAD_LINES)
    line_batches = [np.empty(0, np.int64)]
    row_count = 0
    while batch := list(itertools.islice(rows, rows_at_once)):
        row_count += len(batch)
        if row_count * len(columns) > _MOST_CELLS:
            raise UserError(f"{name} is past the limit of {_MOST_CELLS:,} cells.")
        lines, cells_by_row = zip(*batch, strict=True)
        cells_by_column = zip(*cells_by_row, strict=True)
        for column, cells in zip(columns, cells_by_column, strict=True):
            column.add(cells)
        line_batches.append(np.array(lines, np.int64))
    return np.concatenate(line_batches)


def read_table(
    path: Path,
    named: Collection[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    expected_decimal: str = "",
    group_title: str | None = None,
) -> Table:
    """Read the table in a file. The path `-` is the standard input.

    `named` are headings that the user has named, which help to find the header. `decimal` is the
    decimal sign if the user has stated it, and `expected_decimal` that of the table that was fitted
    before. The cells under `group_title` are kept as they are written.
    """
    name = _table_name(path)
    source = read_cells(path, name, sheet)
    head = list(itertools.islice(source.rows, HEAD_LINES))
    header = _locate_header(source, head, name, named)
    width = len(header.headings)
    if width > _MOST_COLUMNS:
        raise UserError(f"{name} has {width:,} columns; the limit is {_MOST_COLUMNS:,}.")

    skipped: dict[str, list[int]] = {}
    if header.place:
        skipped["above the header"] = [line for line, _ in head[: header.place]]
    below_header = head if header.place is None else head[header.place + 1 :]
    rows = data_rows(itertools.chain(below_header, source.rows), header, name, skipped)

    titles = [heading or default_title(index) for index, heading in enumerate(header.headings)]
    group_key = folded(group_title) if group_title else None
    columns = [Column(decimal, verbatim=folded(title) == group_key) for title in titles]
    lines = _fill_columns(columns, rows, name)
    table = Table(
        name,
        header.headings,
        titles,
        columns,
        lines,
        skipped,
        separator=source.separator,
        expected_decimal=expected_decimal,
        uncomputed=source.uncomputed,
    )
    table.skip_summaries()
    return table
