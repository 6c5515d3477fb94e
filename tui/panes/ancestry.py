"""The Ancestry pane lists the ancestors of one program, from the first population on.

A step is one ancestor, made from the one before it by a genetic operator, such as mutation. The
user moves a cursor over the steps, and the Changes pane shows what happened in the step under it.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from textual.strip import Strip

from mwm.tui.panes.bars import BAR_TINT, ErrorScale
from mwm.tui.panes.charts.axes import ROUNDING_SHARE
from mwm.tui.panes.pane import Picture, Span, cursor_index, item_by_row, line, visible_items
from mwm.tui.panes.rerun_pane import RerunPane, genetic_operator_colours, red, selected_population
from mwm.tui.scene import Scene
from mwm.tui.text import number
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.population.individuals import Individual

# The text before a step's bar takes this many columns.
_TEXT_WIDTH = 32
# The least error's bar fills this share of the width.
_SHORTEST_BAR = 0.06
# An error that is tiny beside the first step's is taken for a rounding error. In that comparison,
# the first step's error is capped at this value.
_GREATEST_REFERENCE_ERROR = 1e9
# A full bar is at most this multiple of the errors' ninth decile, so that a few wild errors do not
# shrink the other bars.
_MOST_OVER_NINTH_DECILE = 10
# An error that differs from the parent's by less than this share gets no arrow.
_SAME_ERROR = 1e-9


class AncestryPane(RerunPane):
    """It has a line for each step, with its generation, its genetic operator and its error."""

    key = "ancestry"
    heading = "Ancestry"
    explanation = (
        "Each step from the first population to the run's best program, or to the individual that "
        "is picked: its generation, operator and error. Of two parents it follows the one that "
        "gave a linear program its end, or that a Cartesian one is nearer to. ↑ and ↓ choose a "
        "step."
    )
    scrolls = False
    cursor_field = "ancestor"  # ↑ and ↓ change this field of the view.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        palette = scene.palette
        population = selected_population(scene)
        steps = population.line_of_descent(scene.picked_rank)
        cursor = cursor_index(scene.view.ancestor, len(steps))
        head = [line((f"{'gen':>6} {'operator':15}{'error':>8}", palette.faint))]
        visible = visible_items(len(steps), cursor, height - len(head))

        colours = genetic_operator_colours(scene)
        scale = _error_scale([step.error for step in steps])
        bar_width = max(width - _TEXT_WIDTH, 0)
        bar_colour = palette.tint(scene.colour(scene.arm), BAR_TINT)

        def step_line(index: int) -> Strip:
            step = steps[index]
            pointer = "▶" if index == cursor else " "
            emphasis = "bold" if index == cursor else ""
            return line(
                (f"{pointer}{step.born:>5} ", emphasis),
                (f"{step.operator:15}", f"{emphasis} {colours[step.operator]}"),
                (f"{number(step.error):>8}", emphasis),
                _arrow(step, palette),
                (" " + scale.bar(step.error, bar_width), bar_colour),
            )

        whose = f"rank {scene.picked_rank}" if scene.picked_rank else "best"
        return Picture(
            title=f"{self.heading} · {population.arm.name} · run {population.run} · {whose}",
            lines=[step_line(index) for index in visible],
            head=head,
            subtitle=f"step {cursor + 1} of {len(steps)}",
            item_count=len(steps),
            item_at=item_by_row(visible, len(head)),
        )


def _error_scale(errors: list[float]) -> ErrorScale:
    """Return a scale for the steps' errors that ignores the exact and the wild ones."""
    first_error = errors[0]
    rounding_error = ROUNDING_SHARE * min(first_error, _GREATEST_REFERENCE_ERROR)
    ordinary = sorted(error for error in errors if rounding_error < error < math.inf) or [1.0]
    ninth_decile = ordinary[len(ordinary) * 9 // 10]
    greatest = min(max(ordinary), _MOST_OVER_NINTH_DECILE * ninth_decile)
    return ErrorScale(min(ordinary), greatest, _SHORTEST_BAR)


def _arrow(step: Individual, palette: Palette) -> Span:
    """Show whether a step's error is below or above its parent's, if it has a parent."""
    has_parent = not math.isnan(step.parent_error)
    if not has_parent or math.isclose(step.error, step.parent_error, rel_tol=_SAME_ERROR):
        return " ", ""
    if step.error < step.parent_error:
        return "↓", palette.good
    return "↑", red(palette)
