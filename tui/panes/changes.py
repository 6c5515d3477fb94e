"""The Changes pane shows how the ancestor that is chosen in the Ancestry pane came about.

It is a diff of that ancestor's listing against its parent's. A change is one line of the diff, and
a stretch is a series of changes of one kind: added, removed or unchanged. If the diff does not fit
the pane, the middle of a long stretch is collapsed into one line. Added lines are always shown.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from textual.strip import Strip

from mwm.tui.panes.pane import Picture, cursor_index, line, pad_or_cut
from mwm.tui.panes.rerun_pane import RerunPane, red, selected_population
from mwm.tui.scene import Scene
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.arrays import Array
    from mwm.core.population.individuals import Ancestor, Change

# These are the values of a change's `sign`. Importing them from the core would slow start-up.
_ADDED = "+"
_REMOVED = "-"
_UNCHANGED = " "

# A collapsed stretch of unchanged lines keeps this many at each end.
_CONTEXT_LINES = 2
# A collapsed stretch of removed lines keeps more: at each end, one line for this many rows of
# the pane, and one extra.
_ROWS_PER_REMOVED_LINE = 8
# A line that is dead in the new program has this share of its colour.
_DEAD_TINT = 0.55


class ChangesPane(RerunPane):
    """It shows the diff under a count of the lines that are new and gone."""

    key = "changes"
    heading = "Changes"
    explanation = (
        "The chosen ancestor's listing against its parent's: + for a new line, and − for one that "
        "is gone. Lines that are dead in the new program are pale. Tab, ↑ and ↓ scroll."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.listing import live_lines

        ancestor = _chosen_ancestor(scene)
        changes = ancestor.changes
        is_live = live_lines(ancestor.model.program)
        return Picture(
            title=f"{self.heading} · gen {ancestor.generation}",
            lines=_diff_lines(changes, is_live, scene.palette, width, height),
            head=[line((_count_changes(changes, is_live), "bold"))],
            subtitle=ancestor.operator,  # the genetic operator that made it
        )


def _chosen_ancestor(scene: Scene) -> Ancestor:
    """Decode the ancestor under the cursor and its parent, but none of the earlier ones."""
    population = selected_population(scene)
    steps = population.line_of_descent(scene.picked_rank)
    cursor = cursor_index(scene.view.ancestor, len(steps))
    parent = population.ancestor(steps[cursor - 1], None) if cursor > 0 else None
    return population.ancestor(steps[cursor], parent)


def _count_changes(changes: list[Change], is_live: Array) -> str:
    # A change's `number` is that of its line, from 1, in the listing that has the line.
    added = [change.number - 1 for change in changes if change.sign == _ADDED]
    removed = [change for change in changes if change.sign == _REMOVED]
    return f"{len(added)} new ({is_live[added].sum()} live), {len(removed)} gone"


def _diff_lines(
    changes: list[Change], is_live: Array, palette: Palette, width: int, height: int
) -> list[Strip]:
    """Return the diff. `is_live` tells which lines of the new listing reach the result."""
    colours = {_ADDED: palette.good, _REMOVED: red(palette), _UNCHANGED: palette.text}

    def change_line(change: Change) -> Strip:
        colour = colours[change.sign]
        if change.sign != _REMOVED and not is_live[change.number - 1]:
            colour = palette.tint(colour, _DEAD_TINT)
        sign = "−" if change.sign == _REMOVED else change.sign
        text = pad_or_cut(f"{sign} {change.line}", width - len("123 "))
        return line((f"{change.number:>3} ", palette.faint), (text, colour))

    is_too_long = len(changes) >= height
    lines: list[Strip] = []
    for sign, group in itertools.groupby(changes, key=lambda change: change.sign):
        stretch = list(group)
        kept = _lines_kept_at_each_end(sign, height)
        hidden = len(stretch) - 2 * kept
        if is_too_long and sign != _ADDED and hidden > 1:
            words = "unchanged" if sign == _UNCHANGED else "more are gone"
            lines += map(change_line, stretch[:kept])
            lines.append(line((f"    … {hidden} {words}", palette.faint)))
            lines += map(change_line, stretch[-kept:])
        else:
            lines += map(change_line, stretch)
    return lines


def _lines_kept_at_each_end(sign: str, height: int) -> int:
    if sign == _UNCHANGED:
        return _CONTEXT_LINES
    return 1 + max(height // _ROWS_PER_REMOVED_LINE, _CONTEXT_LINES)
