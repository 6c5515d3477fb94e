"""The Programs pane shows the listings of the arms' programs in columns, side by side."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from mwm.core.search.settings import Trait
from mwm.tui.panes.listing import LEAST_WIDTH_FOR_WORDS, LazyLines, Listing, formula_rows_allowed
from mwm.tui.panes.pane import Pane, Picture, line, pad_or_cut
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot

# A column takes at least this width, with its rule. A pane that is narrower than `_WIDE_PANE`
# accepts narrow columns, so that it can still show two arms.
_COLUMN_WIDTH = 29
_NARROW_COLUMN_WIDTH = 18
_WIDE_PANE = 56


class ProgramsPane(Pane):
    """It has a column for each arm that has room. The listings all end on the same row."""

    key = "programs"
    heading = "Programs"
    explanation = (
        "The best program of each arm's leading run, or of the run chosen with [ and ]. A soft "
        "line (~) blends into its register, a HARD one (!) overwrites it, and a dead one (·) never "
        "reaches the result; so too an inactive Cartesian node. The bar is how much the error "
        "changes without the line: ▇ for the program's largest changes, and a step less for each "
        "factor of 3. The programs are aligned at their ends, where the result is made."
    )
    height_weight = 3
    keeps_last_line_in_sight = True  # A listing makes its result at its end.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        # Each column is counted with a rule after it, although the last one needs none.
        width_with_last_rule = width + 1
        least_width = _COLUMN_WIDTH if width >= _WIDE_PANE else _NARROW_COLUMN_WIDTH
        arms = scene.neighbouring_arms(width_with_last_rule // least_width)
        column_width = width_with_last_rule // len(arms) - 1

        titles = [_column_title(scene, arm, column_width) for arm in arms]
        head = [_side_by_side(titles, column_width, scene.palette.faint)]
        listings = [Listing(scene, arm, scene.model(arm), column_width) for arm in arms]
        # A formula may take the rows that are spare, but must not push the listings out of sight.
        spare_rows = height - len(head) - max(listing.program_rows for listing in listings)
        wanted_rows = max(len(listing.formula) for listing in listings)
        formula_rows = min(wanted_rows, max(spare_rows, formula_rows_allowed(height)))
        columns = [listing.lines(formula_rows) for listing in listings]

        uses_signs = column_width < LEAST_WIDTH_FOR_WORDS
        return Picture(
            title=self._title(scene),
            lines=_align_at_ends(columns, column_width, scene.palette.faint),
            head=head,
            subtitle="~ soft  ! hard  · dead" if uses_signs else "",
        )

    def _title(self, scene: Scene) -> str:
        if not scene.arm.has(Trait.INDEPENDENT_RUNS):
            return self.heading
        if scene.view.run is None:
            return f"{self.heading} · leading runs"
        return f"{self.heading} · run {scene.view.run + 1}"


def _column_title(scene: Scene, arm: ArmSnapshot, width: int) -> Strip:
    """Return the arm's name, with its run and its error in the fullest form that fits."""
    name = arm.settings.name
    error = scene.model(arm).error
    if arm.has(Trait.INDEPENDENT_RUNS):
        run = scene.candidate(arm).run + 1
        forms = [f" · run {run} · {number(error)}", f" #{run} {number(error)}"]
    else:
        forms = [f" · {number(error)}", f" {number(error)}"]
    forms.append(f" {number(error, digits=2)}")
    details = next((form for form in forms if len(name + form) <= width), "")
    name = pad_or_cut(name, width - len(details)).rstrip()
    colour = scene.colour(arm)
    return line((name, f"bold {colour}"), (details, colour))


def _align_at_ends(columns: Sequence[LazyLines], column_width: int, rule_style: str) -> LazyLines:
    """Put columns side by side, with blank rows above the shorter ones."""
    rows = max(map(len, columns))

    def make_line(row: int) -> Strip:
        cells = []
        for column in columns:
            blank_rows = rows - len(column)
            cells.append(line() if row < blank_rows else column[row - blank_rows])
        return _side_by_side(cells, column_width, rule_style)

    return LazyLines(rows, make_line)


def _side_by_side(cells: Iterable[Strip], cell_width: int, rule_style: str) -> Strip:
    """Join one line of each column, with rules between them."""
    segments: list[Segment] = []
    for cell in cells:
        if segments:
            segments.append(Segment("│", Style.parse(rule_style)))
        segments += cell.adjust_cell_length(cell_width)
    return Strip(segments)
