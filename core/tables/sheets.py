"""A spreadsheet's table as rows of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mwm.core.errors import UserError, unknown

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
# A formula that no spreadsheet program has worked out yet, as scripts write them.
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+)\d+"[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>|</c>)')


def _text(cell: Any) -> str:
    """A number has no decimal sign here, so that it says nothing about the cells that are text."""
    if type(cell) is not float:
        return str(cell)
    digits, _, exponent = f"{cell:.16e}".partition("e")
    return f"{digits.replace('.', '')}e{int(exponent or 0) - 16}"


def as_shown(cell: str) -> str:
    """A heading or a label that `_text` made of a number."""
    return f"{float(cell):.15g}" if re.fullmatch(r"-?\d{17}e-?\d+", cell) else cell


def _uncomputed(content: bytes) -> frozenset[int]:
    letters: set[bytes] = set()
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(content)) as archive:
        for part in archive.namelist():
            if part.startswith("xl/worksheets/"):
                letters.update(_UNCOMPUTED.findall(archive.read(part)))
    return frozenset(
        sum((letter - 64) * 26**place for place, letter in enumerate(reversed(each))) - 1
        for each in letters
    )


def _values(sheet: Any) -> list[list[Any]]:
    """A merged cell's value is in all of its rows, and a number in all of its columns too."""
    from python_calamine import MergedCellsNotSupported

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    with suppress(MergedCellsNotSupported):
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
            for row in rows[top : bottom + 1]:
                if left < len(row) and not isinstance(row[left], str):
                    row[left : right + 1] = [row[left]] * len(row[left : right + 1])
    return rows


def _has_numbers(rows: list[list[Any]]) -> bool:
    numeric = (row for row in rows if any(isinstance(cell, int | float) for cell in row))
    return bool(next(numeric, None) and next(numeric, None))


def sheet_rows(
    content: bytes, name: str, sheet: str | None
) -> tuple[Iterator[tuple[int, list[str]]], frozenset[int]]:
    """The rows, and the columns with formulas that have no stored values."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [sheet] if sheet is not None else visible or book.sheet_names
        merges = not name.lower().endswith(".ods")  # the library cannot read them there
        sheets = {
            each: _values(book.get_sheet_by_name(each, load_merged_cells=merges)) for each in names
        }
    except CalamineError as error:
        raise UserError(f"{name} cannot be read as a spreadsheet: {error}") from None
    tables = [each for each, rows in sheets.items() if _has_numbers(rows)]
    if len(tables) > 1:
        raise UserError(
            f"{name} has numbers on the sheets {', '.join(map(repr, tables))}. "
            "Choose one with --set sheet=NAME."
        )
    rows = sheets[tables[0]] if tables else max(sheets.values(), key=len, default=[])
    return ((n, list(map(_text, row))) for n, row in enumerate(rows, 1)), _uncomputed(content)
