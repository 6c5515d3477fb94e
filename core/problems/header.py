"""Find where a table's data start, and the headings above them."""

from collections import Counter

from mwm.core.errors import UserError
from mwm.core.problems.cells import is_comment
from mwm.core.problems.numbers import is_number

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?", ".", "inf", "-inf"}


def used_width(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _clean(heading: str) -> str:
    if is_number(heading) and heading.count("e") == 1 and len(heading) > 20:
        return f"{float(heading):g}"  # a spreadsheet's number
    return " ".join("".join(c if c.isprintable() else " " for c in heading).split())


def _first_data_row(rows: list[list[str]], width: int) -> int:
    """Titles, notes and headings may hold numbers too, but also words where the data have none."""
    body = [row for row in rows if len(row) == width and not is_comment(row)]
    body = [row for row in body if any(map(is_number, row))][-20:]
    numeric = [i for i in range(width) if 2 * sum(is_number(row[i]) for row in body) > len(body)]

    def is_data(row: list[str]) -> bool:
        if len(row) != width or is_comment(row):
            return False
        cells = [row[i] for i in numeric if row[i].strip().lower() not in MISSING]
        return 2 * len(cells) > len(numeric) and all(map(is_number, cells))

    first = next((i for i, row in enumerate(rows) if is_data(row)), len(rows) - 1)
    # A row with a gap or a slip in it is still data if the header stands above it.
    while first > 1 and len(rows[first - 1]) == len(rows[first - 2]) == width:
        if 2 * sum(is_number(rows[first - 1][i]) for i in numeric) < min(len(numeric), 2):
            break
        if _filled(rows[first - 2]) < len(numeric):
            break
        first -= 1
    return first


def find_header(head: list[tuple[int, list[str]]], name: str) -> tuple[list[str], int]:
    """The headings, and the index of the first row of data."""
    rows = [row for _, row in head]
    widths = Counter(len(r) for r in rows if not is_comment(r) and any(map(is_number, r)))
    if not widths:
        raise UserError(f"{name} has no rows of numbers.")
    width = max(widths, key=lambda each: (widths[each], each))
    first = _first_data_row(rows, width)
    needed = max(sum(map(is_number, rows[first])) - 1, min(2, _filled(rows[first])))

    above = []
    for row in reversed(rows[max(first - 4, 0) : first]):
        if is_comment(row) and row[0].strip() != "#":
            row = [row[0].lstrip("#%/ "), *row[1:]]
        elif len(row) == width + 1 and (row[0] in ("#", "%") or row[0].endswith(":")):
            row = row[1:]
        if used_width(row) <= width and _filled(row) >= needed:
            above.append(row)
        elif above:
            break
    if not above and first and not is_comment(rows[first - 1]) and _filled(rows[first - 1]) > 1:
        raise UserError(
            f"Line {head[first - 1][0]} of {name} has {_filled(rows[first - 1])} headings, but the "
            f"rows below have {width} cells. A heading with the separator in it needs quotes."
        )
    # Of two rows of words the upper names the columns, and the lower gives units.
    header = max(reversed(above), key=lambda row: len(set(row) - {""}), default=[])
    if len(header) == width - 1 and used_width(rows[first]) == width:
        numbered = [row[0] for row in rows[first : first + 3]] == ["1", "2", "3"]
        if not numbered and is_number(rows[first][0]):
            raise UserError(f"{name} has {width - 1} headings, but its rows have {width} cells.")
        header = ["", *header]  # R writes no heading over its row names
    return [_clean(cell) for cell in (header + [""] * width)[:width]], first
