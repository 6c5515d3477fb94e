"""The Error against size pane lists an arm's front, which is its best formula of each size.

A formula's description length is the cost, in nats, of writing down both it and its residuals. A
candidate has that as its `length`. The recommended formula has the shortest. Another formula's
excess is how much longer its own is. Under RIVALRY nats, the rows cannot tell the two apart.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from textual.strip import Strip

from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.search.settings import Trait
from mwm.tui.panes.bars import BAR_TINT, ErrorScale
from mwm.tui.panes.pane import Pane, Picture, line, pad_or_cut
from mwm.tui.scene import Scene
from mwm.tui.text import compact, number

if TYPE_CHECKING:
    from mwm.core.search.results import Candidate

# The marks and figures at the start of a line take this many columns.
_FIGURES_WIDTH = 22
# The bar gets a quarter of the other columns, up to a limit. The formula gets the rest.
_COLUMNS_PER_BAR_CELL = 4
_WIDEST_BAR = 10
# The least error's bar fills this share of the bar's width.
_SHORTEST_BAR = 0.05
# With fewer columns than this, the formulas are left out.
_LEAST_FORMULA_WIDTH = 9
# It is slow to find how many digits each constant needs. That is done only for the shown and the
# recommended formula, and the others' constants get this many digits.
_QUICK_DIGITS = 3
# An excess from this size on is written without a decimal, so that it fits its column.
_LARGE_EXCESS = 100


class FrontPane(Pane):
    """It has a line for each formula, from the smallest on, and follows the one that is shown."""

    key = "front"
    heading = "Error against size"
    explanation = (
        "For a fit: the best formula of each size. ★ is the recommended one, which describes the "
        "rows most briefly, and the third column says by how many nats the others are longer. ≈ "
        "marks those that the rows cannot tell from it, and ◆ your own models. [ and ] pick "
        "another to show and export."
    )
    needs = Trait.FRONT
    why_not_applicable = "Only a fit keeps a front: mwm-tui --data TABLE"
    height_weight = 3

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        arm = scene.arm
        front = arm.pareto
        errors = [candidate.error for candidate in front]
        error_of_smallest = errors[0]
        scale = ErrorScale(min(errors), error_of_smallest, _SHORTEST_BAR)

        head = [line((f"{'ops':>5}{'error':>9} {'nats':>6}", scene.palette.faint))]
        rows = height - len(head)
        rows_above_shown = height // 2 - len(head)
        first = min(scene.index_on_front(arm) - rows_above_shown, len(front) - rows)
        first = max(first, 0)
        visible = front[first : first + max(rows, 1)]

        shown = scene.candidate(arm)
        lines = [_formula_line(scene, candidate, shown, scale, width) for candidate in visible]
        error_name = scene.model(arm, arm.best).problem.measure.title
        return Picture(self.heading, lines, head, subtitle=f"{error_name} · [ ] pick")


def _formula_line(
    scene: Scene, candidate: Candidate, shown: Candidate, scale: ErrorScale, width: int
) -> Strip:
    """Return one formula's figures, a bar for its error, and as much of its text as fits."""
    colour = scene.colour(scene.arm)
    recommended = scene.arm.best
    spare_width = width - _FIGURES_WIDTH
    bar_width = min(max(spare_width // _COLUMNS_PER_BAR_CELL, 0), _WIDEST_BAR)
    formula_width = spare_width - bar_width - 1

    formula = ""
    if formula_width >= _LEAST_FORMULA_WIDTH:
        formula = _formula_text(scene, candidate, carefully=candidate in (shown, recommended))
    if candidate.stated:  # It is one of the user's own models.
        formula = f"◆ {formula}"

    if candidate == shown:
        pointer = "▶"
        figures_style = formula_style = f"bold {colour}"
    else:
        pointer = " "
        figures_style = ""
        formula_style = "" if candidate.stated else scene.palette.faint
    return line(
        (pointer + _figures(candidate, recommended), figures_style),
        (scale.bar(candidate.error, bar_width), scene.palette.tint(colour, BAR_TINT)),
        (" " + pad_or_cut(formula, formula_width), formula_style),
    )


def _figures(candidate: Candidate, recommended: Candidate) -> str:
    """Write a formula's mark, size, error and excess."""
    mark = " "
    excess_text = ""
    if candidate == recommended:
        mark = "★"
    elif candidate.length is not None:
        excess = candidate.length - (recommended.length or 0)
        excess_text = _excess_text(excess)
        if excess < RIVALRY:
            mark = "≈"
    return f"{mark}{candidate.size:>3}{number(candidate.error):>9} {excess_text:>6} "


def _excess_text(excess: float) -> str:
    if math.isnan(excess):
        return ""
    return f"{excess:+.1f}" if abs(excess) < _LARGE_EXCESS else compact(excess)


def _formula_text(scene: Scene, candidate: Candidate, carefully: bool) -> str:
    """Write a formula on one line. With `carefully`, each constant gets the digits it needs."""
    from mwm.core.formula.printer import Notation

    model = scene.model(scene.arm, candidate)
    if carefully or model.text.shows_names:
        return model.text.readable.text("; ")
    return model.text.exact(Notation(_QUICK_DIGITS)).text("; ")
