"""This module tells which of the lines under a header are rows of data, and why the others are not.

The other lines are units, comments, footnotes and repeats of the header. Each is skipped with a
reason, which the table's notes report. A row's width is its number of cells, and `header.numeric`
lists the columns that mostly hold numbers.
"""

from collections.abc import Iterator

from mwm.core.errors import UserError
from mwm.core.tables.header import Header, padded, tidy_heading, used_width
from mwm.core.tables.numbers import count_numbers, count_words, is_number, is_word
from mwm.core.tables.splitting import Row, is_comment

COMMENT = "a comment"
_NO_NUMBERS = "no numbers"


def _numeric_cells(header: Header, row: list[str]) -> list[str]:
    """Return the cells of a row that stand where numbers belong."""
    return [row[column] for column in header.numeric if column < len(row)]


def _could_be_units(cells: list[str]) -> bool:
    """Tell whether cells are units, such as `m,kg,1`, where 1 is the unit of a pure number."""
    numbers = [cell.strip() for cell in cells if is_number(cell)]
    if not numbers:
        return any(cells)
    return set(numbers) == {"1"} and count_words(cells) > len(numbers)


def reason_to_skip(header: Header, row: list[str], is_first: bool) -> str:
    """Say why a line is no row of data, or return an empty text if it is one.

    `is_first` says that no row of data has come before it.
    """
    width = len(header.headings)
    cells = _numeric_cells(header, row)
    numbers = count_numbers(cells)
    if is_first and _could_be_units(cells):
        return "units or text"
    if not numbers and (any(map(is_word, row)) or len(row) != width):
        is_header = list(map(tidy_heading, row)) == header.headings
        return "the header again" if is_header else _NO_NUMBERS
    if used_width(row) > width and count_words(cells):
        return "text"
    if len(row) < width and numbers < len(header.numeric):
        return "too few cells"  # so there is no telling which columns they belong to
    return ""


def _has_stray_cells(header: Header, row: list[str]) -> bool:
    """Tell whether a row has too many cells.

    A remark in the last column may have the separator in it, as in `1,2,cold, windy`.
    """
    if used_width(row) <= len(header.headings):
        return False
    last_column = len(header.headings) - 1
    return last_column in header.numeric or any(map(is_number, row[last_column:]))


def _could_be_header(header: Header, row: list[str]) -> bool:
    """Tell whether a row has a different word over each of several columns of numbers."""
    if len(row) != len(header.headings) or len(header.numeric) < 2:
        return False
    words = set(filter(is_word, _numeric_cells(header, row)))
    return len(words) == len(header.numeric)


def data_rows(
    body: Iterator[Row], header: Header, name: str, skipped: dict[str, list[int]]
) -> Iterator[Row]:
    """Yield the rows of data at the table's width, and list other lines in `skipped` by reason."""
    width = len(header.headings)
    first_numeric = min(header.numeric, default=0)
    has_data = False
    previous_line = 0
    second_header_line = None
    for line, row in body:
        follows_empty_line = line > previous_line + 1
        previous_line = line
        # The first character rules out nearly every row, and is quicker than `is_comment`.
        if header.has_comments and row[0].lstrip()[:1] in "#/%" and is_comment(row[0]):
            skipped.setdefault(COMMENT, []).append(line)
            continue

        # Nearly every line has a digit in the first numeric column, and needs no closer look.
        is_plain = has_data and len(row) == width and row[first_numeric].lstrip("- ")[:1].isdigit()
        if not is_plain:
            if reason := reason_to_skip(header, row, is_first=not has_data):
                skipped.setdefault(reason, []).append(line)
                starts_anew = reason == _NO_NUMBERS and has_data and follows_empty_line
                if starts_anew and _could_be_header(header, row):
                    second_header_line = line
                continue
            if _has_stray_cells(header, row):
                raise UserError(
                    f"Line {line} of {name} has {used_width(row)} cells, and the others {width}."
                )

        if second_header_line and count_numbers(row) > 1:
            raise UserError(
                f"{name} has a second table from line {second_header_line} on. Keep only one."
            )
        has_data = True
        yield line, row if is_plain else padded(row, width)
