"""Which of the lines under a header are rows of the table, and why the others are not."""

from collections.abc import Callable, Iterator

from mwm.core.errors import UserError
from mwm.core.tables.cells import is_comment
from mwm.core.tables.header import Header, heading, used_width
from mwm.core.tables.numbers import is_number, is_word

Row = tuple[int, list[str]]


def _why_skipped(header: Header, row: list[str], first: bool) -> str | None:
    """Empty for a row of the table, and None for a line that cannot be told."""
    width, cells = len(header.headings), [row[i] for i in header.numeric if i < len(row)]
    numbers, words = sum(map(is_number, cells)), sum(map(is_word, cells))
    if (
        first
        and any(cells)
        and {cell.strip() for cell in cells if is_number(cell)} <= {"1"}
        and (words > numbers or not numbers)
    ):
        return "units or text"
    if not numbers and (any(map(is_word, row)) or len(row) != width):
        return "the header again" if list(map(heading, row)) == header.headings else "no numbers"
    if used_width(row) > width:
        remark = header.numeric[-1] < width - 1 and not any(map(is_number, row[width - 1 :]))
        # A remark in the last column may have the separator in it.
        return "text" if words else "" if remark else None
    # With cells missing there is no telling which column the others belong to.
    return "too few cells" if len(row) < width and numbers < len(header.numeric) else ""


def _could_head(header: Header, row: list[str]) -> bool:
    words = {row[i] for i in header.numeric if i < len(row) and is_word(row[i])}
    return len(row) == len(header.headings) and len(words) == len(header.numeric) > 1


def rows_of(
    body: Iterator[Row], header: Header, name: str, skip: Callable[[str, int], None]
) -> Iterator[Row]:
    """The rows, all of the table's width. `skip` is told of every other line."""
    width, probe = len(header.headings), (header.numeric or [0])[0]
    last = previous = other_header = 0
    for line, row in body:
        after_gap, previous = line > previous + 1, line
        if header.comments and row[0].lstrip()[:1] in "#/%" and is_comment(row[0]):
            skip("a comment", line)
            continue
        # Nearly every line has a number where the first belongs, and needs no closer look.
        plain = last and len(row) == width and row[probe].lstrip("- ")[:1].isdigit()
        reason = "" if plain else _why_skipped(header, row, first=not last)
        if reason is None:
            raise UserError(
                f"Line {line} of {name} has {used_width(row)} cells, and the others {width}."
            )
        if reason:
            skip(reason, line)
            if reason == "no numbers" and last and after_gap and _could_head(header, row):
                other_header = line
            continue
        if other_header and sum(map(is_number, row)) > 1:
            raise UserError(
                f"{name} has a second table from line {other_header} on. Keep only one."
            )
        last = line
        yield line, row if plain else (row + [""] * width)[:width]
