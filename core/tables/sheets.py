"""This module reads a spreadsheet's table as rows of text, like those of a text file."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from mwm.core.errors import UserError, unknown

SPREADSHEET_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".ods"}
# This matches a formula without a stored value, as scripts write them, and captures its column.
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+)\d+"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>|</c>)')
# Seventeen digits hold any float exactly, and sixteen of them follow the point.
_DECIMALS = 16
_FLOAT_AS_TEXT = re.compile(r"-?\d{17}e-?\d+")
# A sheet holds a table if at least this many of its rows have a number.
_FEWEST_ROWS = 2

Grid = list[list[Any]]


def cell_text(cell: Any) -> str:
    """Return a cell as text. A float keeps every digit, and is written without a decimal sign.

    So 1.234 becomes `12340000000000000e-16`. That cannot be mistaken for thousands, and it says
    nothing about the decimal sign of the cells that were text.
    """
    if type(cell) is not float:
        return str(cell)
    digits, _, exponent = f"{cell:.{_DECIMALS}e}".partition("e")
    return f"{digits.replace('.', '')}e{int(exponent or 0) - _DECIMALS}"


def as_shown(cell: str) -> str:
    """Undo `cell_text` for a float that serves as a heading or a label."""
    return f"{float(cell):.15g}" if _FLOAT_AS_TEXT.fullmatch(cell) else cell


def _column_index(letters: bytes) -> int:
    """Return 0 for column A, 25 for Z and 26 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def uncomputed_columns(content: bytes) -> frozenset[int]:
    """Return the columns with formulas that no spreadsheet program has worked out yet."""
    columns: set[bytes] = set()
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for part in archive.namelist():
            if part.startswith("xl/worksheets/"):
                columns.update(_UNCOMPUTED.findall(archive.read(part)))
    return frozenset(map(_column_index, columns))


def _grid(sheet: Any) -> Grid:
    """Return a sheet's values. A merged cell fills its rows, and its columns unless it is text."""
    from python_calamine import MergedCellsNotSupported

    rows: Grid = sheet.to_python(skip_empty_area=False)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
            for row in rows[top : bottom + 1]:
                if left < len(row) and not isinstance(row[left], str):
                    width = len(row[left : right + 1])
                    row[left : right + 1] = [row[left]] * width
    return rows


def _read_grids(content: bytes, name: str, sheet: str | None) -> dict[str, Grid]:
    """Read the sheet that is named, or else all that are visible."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    has_merges = not name.lower().endswith(".ods")  # the library cannot read them there
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is None:
            visible = SheetVisibleEnum.Visible
            titles = [entry.name for entry in book.sheets_metadata if entry.visible == visible]
        elif sheet in book.sheet_names:
            titles = [sheet]
        else:
            raise unknown("sheet", sheet, book.sheet_names)
        return {
            title: _grid(book.get_sheet_by_name(title, load_merged_cells=has_merges))
            for title in titles or book.sheet_names
        }
    except CalamineError as error:
        raise UserError(f"{name} cannot be read as a spreadsheet: {error}") from None


def _holds_table(grid: Grid) -> bool:
    with_numbers = (row for row in grid if any(isinstance(cell, int | float) for cell in row))
    return len(list(islice(with_numbers, _FEWEST_ROWS))) == _FEWEST_ROWS


def sheet_rows(content: bytes, name: str, sheet: str | None) -> Iterator[tuple[int, list[str]]]:
    """Return the line number and the cells of each row of the sheet that holds the table."""
    grids = _read_grids(content, name, sheet)
    with_tables = [title for title, grid in grids.items() if _holds_table(grid)]
    if len(with_tables) > 1:
        raise UserError(
            f"{name} has numbers on the sheets {', '.join(map(repr, with_tables))}. "
            "Choose one with --set sheet=NAME."
        )
    # Where no sheet has numbers, they may be stored as text in the longest.
    grid = grids[with_tables[0]] if with_tables else max(grids.values(), key=len, default=[])
    return ((line, list(map(cell_text, row))) for line, row in enumerate(grid, 1))
