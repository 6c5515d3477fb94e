"""This module opens a text file or a spreadsheet, and gives its rows as cells of text."""

import gzip
import io
import itertools
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from mwm.core.errors import UserError
from mwm.core.tables.separators import find_layout
from mwm.core.tables.sheets import SPREADSHEET_SUFFIXES, sheet_rows, uncomputed_columns
from mwm.core.tables.splitting import Row, split_lines

STANDARD_INPUT = Path("-")
# The separator and the header are looked for in this many first lines.
HEAD_LINES = 400

_ENCODINGS = ["utf_8", "cp1252", "utf_16"]  # in order of preference
_MOST_GIGABYTES = 2
_MOST_BYTES = _MOST_GIGABYTES * 10**9
# A pipe or a compressed file has no known size, so it is read in parts until it passes the limit.
_BYTES_AT_ONCE = 1 << 24
# Files that are no text tables are known by their first bytes.
_OTHER_FORMATS = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format": "a database",
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a ZIP archive, or a spreadsheet without its extension",
}


class Cells(NamedTuple):
    """The cells of a file come row by row, and can be read only once."""

    rows: Iterator[Row]  # without those that are empty
    separator: str = ""  # empty for a spreadsheet
    # These columns of a spreadsheet hold formulas without stored values.
    uncomputed: frozenset[int] = frozenset()


def _read_bytes(path: Path, name: str) -> bytes:
    too_large = UserError(f"{name} is past the limit of {_MOST_GIGABYTES} GB.")
    with ExitStack() as files:
        file = sys.stdin.buffer if path == STANDARD_INPUT else files.enter_context(path.open("rb"))
        if path.is_file() and path.stat().st_size > _MOST_BYTES:
            raise too_large
        source = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        content = io.BytesIO()
        while part := source.read(_BYTES_AT_ONCE):
            content.write(part)
            if content.tell() > _MOST_BYTES:
                raise too_large
    return content.getvalue()


def _decode_lines(content: bytes, name: str) -> Iterator[str]:
    from charset_normalizer import from_bytes

    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise UserError(f"{name} is {kind}. Save the table as CSV or as a spreadsheet.")
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default=None)
    if encoding is None:
        raise UserError(f"{name} is not a text table in UTF-8, UTF-16 or Windows-1252.")
    if encoding == "utf_8":
        encoding = "utf_8_sig"  # which drops a byte-order mark
    text = io.TextIOWrapper(io.BytesIO(content), encoding)
    return (line.rstrip("\n") for line in text)


def _without_empty(rows: Iterator[Row]) -> Iterator[Row]:
    # The first cell nearly always settles it, which saves joining the others.
    return ((line, row) for line, row in rows if (row and row[0].strip()) or "".join(row).strip())


def _text_cells(content: bytes, name: str) -> Cells:
    lines = _decode_lines(content, name)
    head = list(itertools.islice(lines, HEAD_LINES))
    layout = find_layout(head)
    rows = split_lines(itertools.chain(head, lines), layout.separator, layout.width)
    return Cells(_without_empty(rows), layout.separator)


def _spreadsheet_cells(content: bytes, name: str, sheet: str | None) -> Cells:
    rows = sheet_rows(content, name, sheet)
    return Cells(_without_empty(rows), uncomputed=uncomputed_columns(content))


def read_cells(path: Path, name: str, sheet: str | None = None) -> Cells:
    """Open a file, or the standard input. Messages call it by `name`."""
    try:
        content = _read_bytes(path, name)
        if path.suffix.lower() in SPREADSHEET_SUFFIXES:
            return _spreadsheet_cells(content, name, sheet)
        return _text_cells(content, name)
    except (FileNotFoundError, IsADirectoryError):
        raise UserError(f"There is no table at {path}.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read {name}: {cause}.") from None
