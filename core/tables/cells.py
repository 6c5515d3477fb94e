"""A file as rows of cells: text with any usual separator, or a spreadsheet."""

import csv
import gzip
import io
import itertools
import re
import sys
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from mwm.core.errors import UserError
from mwm.core.tables.names import printable
from mwm.core.tables.numbers import is_number
from mwm.core.tables.sheets import SPREADSHEETS, sheet_rows

ENCODINGS = ["utf_8", "cp1252", "utf_16"]  # in order of preference
SEPARATORS = "\t;|, "  # `1,5;2,5` splits evenly at either sign, so those in numbers come last
MOST_BYTES = 2_000_000_000
# How many lines are looked at to find the separator and the header, and how many a cell may span.
HEAD = 400
_OTHER_FORMATS = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\x89HDF": "an HDF5 file",
    b"SQLite format": "a database",
    b"%PDF": "a PDF",
    b"PK\x03\x04": "a ZIP archive, or a spreadsheet without its extension",
}
_COMMENT = re.compile(r"\s*(#(?!N/?[AV]\b|[A-Z/0]+[!?]|[0-9a-fA-F]{6}\b)|%\s|//)")


class Cells(NamedTuple):
    name: str
    separator: str  # empty for a spreadsheet
    rows: Iterator[tuple[int, list[str]]]  # all that are not empty, each with its first line
    # The columns of a spreadsheet that hold formulas without stored values.
    uncomputed: frozenset[int] = frozenset()


def is_comment(text: str) -> bool:
    return bool(_COMMENT.match(text))


def _literal(line: str, separator: str) -> list[str]:
    return line.split() if separator == " " else line.split(separator)


def _quoted(text: str, separator: str) -> list[str] | None:
    """The cells of a record whose quotation marks are all in order."""
    text = text.replace("\t", " ").strip() if separator == " " else text
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True))
    return None


def _split(line: str, separator: str) -> list[str]:
    """One line. A quotation mark that is not closed at the end of a cell is an ordinary sign."""
    if '"' not in line:
        return _literal(line, separator)
    if (cells := _quoted(line, separator)) is not None:
        return cells
    line = " ".join(line.split()) if separator == " " else line
    sign = re.escape(separator)
    cell = rf'(?:^|{sign})(?: *"((?:[^"]|"")*)" *(?={sign}|$)|([^{sign}]*))'
    return [inside.replace('""', '"') or plain for inside, plain in re.findall(cell, line)]


def _spanning(
    first: str, later: Iterable[str], separator: str, width: int
) -> tuple[list[str], int] | None:
    """A record with line breaks in a quoted cell, and how many later lines it takes.

    A stray quotation mark would swallow whole rows, so lines of a row's width speak against it.
    """
    text, rows = first, len(_split(first, separator)) == width
    for count, line in enumerate(later, 1):
        text += f"\n{line}"
        if len(_split(line, separator)) == width:
            # Two lines of which the first opens a text and the second ends one are plain CSV.
            if rows and (
                count > 1
                or any('"' in map(str.strip, _literal(each, separator)) for each in (first, line))
            ):
                break
            rows = True
        if '"' in line and (cells := _quoted(text, separator)):
            return (cells, count) if len(cells) == width or not rows else None
    return None


def _records(lines: Iterator[str], separator: str, width: int) -> Iterator[tuple[int, list[str]]]:
    ahead: deque[str] = deque()
    number = 0
    while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
        number += 1
        if '"' not in line:
            yield number, _literal(line, separator)
            continue
        cells = _quoted(line, separator)
        if cells is None and not is_comment(line):
            ahead.extend(itertools.islice(lines, HEAD - len(ahead)))
            if found := _spanning(line, ahead, separator, width):
                yield number, found[0]
                for _ in range(found[1]):
                    ahead.popleft()
                number += found[1]
                continue
        cells = cells or _split(line, separator)
        # Two ditto marks look like the quotation marks around one cell.
        plain = cells if len(cells) == width else _literal(line, separator)
        yield number, plain if len(plain) == width else cells


class _Shape(NamedTuple):
    rows: int
    headed: bool
    width: int


def _shape(lines: list[str], separator: str) -> _Shape:
    """How many lines have numbers and the commonest number of cells, if split by a separator."""
    readings = [[_split(line, separator) for line in lines]]
    with suppress(csv.Error):  # every record may span several lines
        readings.append(list(csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    shapes = [(0, _Shape(0, False, 1))]
    for rows in readings:
        counts = [(len(row), sum(map(is_number, row))) for row in rows if len(row) > 1]
        for width, count in Counter(size for size, numbers in counts if numbers).most_common(1):
            read = sum(numbers for size, numbers in counts if size == width)
            shapes.append(
                (
                    read,
                    _Shape(
                        count, any(size >= width and not numbers for size, numbers in counts), width
                    ),
                )
            )
    return max(shapes)[1]


def _layout(head: list[str]) -> tuple[str, int]:
    """The separator, and the number of cells in a row."""
    if named := re.fullmatch(r'"?sep=(.)"?\s*', head[0] if head else ""):  # Excel's own hint
        return named[1], _shape(head[1:], named[1]).width
    lines = [line for line in head if not is_comment(line)]
    lines = lines if len(lines) > 2 else head
    shapes = {separator: _shape(lines, separator) for separator in SEPARATORS}
    most = max(shape.rows for shape in shapes.values())
    # Lines such as `1,5` are a single column if the heading over them has no comma.
    numbers = [i for i, line in enumerate(lines) if is_number(line)]
    heading = lines[numbers[0] - 1] if numbers and numbers[0] else ","
    alone = len(numbers) == most and "," not in heading and not shapes[" "].headed
    if alone or len(numbers) > most or not most:
        return "\t", 1
    good = [separator for separator, shape in shapes.items() if shape.rows >= 0.8 * most]
    separator = next((each for each in good if shapes[each].headed and each != " "), good[0])
    if separator == "," and " " in good and shapes[" "].headed and not shapes[","].headed:
        separator = " "  # with decimal commas
    return separator, shapes[separator].width


def _content(path: Path, name: str) -> bytes:
    with ExitStack() as files:
        file = sys.stdin.buffer if str(path) == "-" else files.enter_context(path.open("rb"))
        if path.is_file() and path.stat().st_size > MOST_BYTES:
            raise UserError(f"{name} is past the limit of {MOST_BYTES // 10**9} GB.")
        source = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
        content = io.BytesIO()
        while part := source.read(1 << 24):
            if content.write(part) and content.tell() > MOST_BYTES:
                raise UserError(f"{name} is past the limit of {MOST_BYTES // 10**9} GB.")
    return content.getvalue()


def _lines(content: bytes, name: str) -> Iterator[str]:
    from charset_normalizer import from_bytes

    for start, kind in _OTHER_FORMATS.items():
        if content.startswith(start):
            raise UserError(f"{name} is {kind}. Save the table as CSV or as a spreadsheet.")
    matches = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0)
    encoding = min((each.encoding for each in matches), key=ENCODINGS.index, default=None)
    if encoding is None:
        raise UserError(f"{name} is not a text table in UTF-8, UTF-16 or Windows-1252.")
    text = io.TextIOWrapper(io.BytesIO(content), encoding.replace("utf_8", "utf_8_sig"))
    return (line.rstrip("\n") for line in text)


def read_cells(path: Path, sheet: str | None = None) -> Cells:
    """The path `-` is the standard input."""
    name, separator, uncomputed = (
        printable(path.name) if str(path) != "-" else "the input",
        "",
        frozenset[int](),
    )
    try:
        if path.suffix.lower() in SPREADSHEETS:
            rows, uncomputed = sheet_rows(_content(path, name), name, sheet)
        else:
            lines = _lines(_content(path, name), name)
            head = list(itertools.islice(lines, HEAD))
            separator, width = _layout(head)
            rows = _records(itertools.chain(head, lines), separator, width)
    except (FileNotFoundError, IsADirectoryError):
        raise UserError(f"There is no table at {path}.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(
            f"Cannot read {name}: {getattr(error, 'strerror', None) or error}."
        ) from None
    filled = ((line, row) for line, row in rows if (row and row[0].strip()) or "".join(row).strip())
    return Cells(name, separator, filled, uncomputed)
