"""A file as rows of cells: text with any usual separator, or a spreadsheet."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from mwm.core.errors import UserError, unknown
from mwm.core.problems.numbers import is_number

Rows = Iterator[tuple[int, list[str]]]  # each with its line number

SPREADSHEETS = {".xlsx", ".xlsm", ".xls", ".ods"}
ENCODINGS = ["utf_8", "cp1252", "utf_16"]  # in order of preference
MOST_BYTES = 2_000_000_000
# How many lines are looked at to find the separator and the header.
HEAD = 400
_COMMENT = re.compile(r"\s*(#|%\s|//)")


def _split(lines: Iterable[str], separator: str) -> Rows:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _separator(lines: list[str]) -> str:
    """The one that gives most lines the same number of cells with numbers among them.

    `1,5;2,5` splits evenly at either sign, so a tie goes to the sign that no number contains.
    """

    def merit(separator: str) -> int:
        rows = [row for _, row in _split(lines, separator) if len(row) > 1]
        widths = Counter(len(row) for row in rows if any(map(is_number, row)))
        width, count = (widths.most_common(1) or [(0, 0)])[0]
        # A header of the same width speaks for the separator too.
        return count + any(len(r) == width and not any(map(is_number, r)) for r in rows)

    merits = {separator: merit(separator) for separator in "\t;|, "}
    best = max(merits.values())
    # A single column: a comma there is a decimal comma or stray, and a space is part of a word.
    return next(s for s in merits if merits[s] >= 0.8 * best) if best else "\t"


def _text_rows(path: Path) -> Rows:
    from charset_normalizer import from_path

    matches = from_path(path, cp_isolation=ENCODINGS, threshold=1.0)
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise UserError(f"{path.name} is not a text table in UTF-8, UTF-16 or Windows-1252.")
    encoding = match.encoding.replace("utf_8", "utf_8_sig")
    del match  # it holds the whole file
    with path.open(encoding=encoding) as file:
        head = list(itertools.islice(file, HEAD))
        separator = _separator([line for line in head if not _COMMENT.match(line)])
        yield from _split(itertools.chain(head, file), separator)


def _sheet_rows(path: Path, sheet: str | None) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in book.sheet_names:
            raise unknown("sheet", sheet, book.sheet_names)
        names = book.sheet_names if sheet is None else [sheet]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for name in names
        }
    except CalamineError as error:
        raise UserError(f"{path.name} cannot be read as a spreadsheet: {error}") from None
    tables = [
        name
        for name, rows in sheets.items()
        if sum(any(isinstance(cell, int | float) for cell in row) for row in rows[:HEAD]) > 1
    ]
    if len(tables) > 1:
        raise UserError(
            f"{path.name} has numbers on the sheets {', '.join(map(repr, tables))}. "
            "Choose one with --set sheet=NAME."
        )
    for number, row in enumerate(sheets[(tables or names)[0]], 1):
        # In exponent form a number reads the same whatever sign the text cells use for decimals.
        yield number, [f"{c:.17e}" if type(c) is float else str(c) for c in row]


def read_rows(path: Path, sheet: str | None = None) -> Rows:
    """Every row that is not empty."""
    try:
        if not path.is_file():
            raise UserError(f"There is no table at {path}.")
        if path.stat().st_size > MOST_BYTES:
            raise UserError(f"{path.name} is past the limit of {MOST_BYTES // 10**9} GB.")
        rows = _sheet_rows(path, sheet) if path.suffix.lower() in SPREADSHEETS else _text_rows(path)
        for number, row in rows:
            if (row and row[0].strip()) or "".join(row).strip():
                yield number, row
    except (csv.Error, OSError) as error:
        raise UserError(f"Cannot read {path.name}: {error}") from None


def is_comment(row: list[str]) -> bool:
    first = row[0].lstrip()
    return first.startswith(("#", "//", "% ")) and not first.startswith(("#N/A", "#DIV", "#VALUE"))
