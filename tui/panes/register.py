"""The So far pane charts what a program has computed by the line that the stepper is on.

The stepper is the pane beside it, in which the user picks a line and a training point. This pane
cuts the program off after that line, and runs the part that is left on all the rows. So the user
can watch the result take shape, line by line.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.search.settings import Trait
from mwm.tui.panes.charts.axes import Interval, extent
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import (
    MARGIN,
    SAMPLES_PER_COLUMN,
    Plot,
    Rule,
    Trace,
    off_scale_arrows,
)
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.panes.stepping import Stepping, stepping_of
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.machine.program import Program

# The rule at the stepper's point has this share of the faint colour.
_RULE_TINT = 0.6


class RegisterPane(Pane):
    """It draws one register's values together with the targets."""

    key = "register"
    heading = "So far"
    explanation = (
        "What the result's register holds after the stepper's line, as a curve over the target's "
        "points, or with several inputs against the target. For a graph it is the line's own node. "
        "The upright rule is the stepper's point."
    )
    scrolls = False
    looks_inside_run = True  # The shown run stays the same, even if another takes the lead.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.stepper import up_to

        stepping = stepping_of(scene)
        rows = stepping.rows
        program = stepping.model.program
        if scene.arm.has(Trait.GRAPH):
            # Each line of a Cartesian program writes a node of its own, so that node is charted.
            register = stepping.step.assignments[-1].register
        else:
            register = program.name(program.output)
        part = up_to(program, stepping.cursor, program.names.index(register))
        values = part.predict(rows.inputs)

        subtitle = f"error {number(rows.error(values))}"
        if len(rows.variables) != 1:
            subtitle = f"against the target · {subtitle}"
        plot = _plot(scene, stepping, part, values, width)
        return Picture(
            title=f"{register} after line {stepping.cursor + 1}",
            lines=draw(plot, width, height, scene.palette, scene.view.braille),
            subtitle=subtitle,
        )


def _plot(scene: Scene, stepping: Stepping, part: Program, values: Floats, width: int) -> Plot:
    """Plot a part of a program over its one input, or its `values` against the rows' targets."""
    palette = scene.palette
    colour = scene.colour(scene.arm)
    rows = stepping.rows
    has_one_input = len(rows.variables) == 1
    x_of_rows = rows.inputs[0] if has_one_input else rows.targets
    plot = Plot(extent([x_of_rows]), _y_range(rows.targets, values))

    if has_one_input:
        x = np.linspace(plot.x_range.low, plot.x_range.high, SAMPLES_PER_COLUMN * width)
        computed = Trace(x, part.predict(x[np.newaxis]), colour)
    else:
        computed = Trace(x_of_rows, values, colour, "dots")
    plot.traces = [
        computed,
        Trace(x_of_rows, rows.targets, palette.text, "points"),
        off_scale_arrows(computed.x, computed.y, plot, width, palette.warning),
    ]
    x_of_point = float(x_of_rows[stepping.point])
    plot.vertical_rules = [Rule(x_of_point, "", palette.tint(palette.faint, _RULE_TINT))]
    return plot


def _y_range(targets: Floats, values: Floats) -> Interval:
    """Return a range that holds the targets, and grows by at most its length at each end."""
    low, high = extent([targets])
    nearby_values = values.clip(2 * low - high, 2 * high - low)
    return extent([targets, nearby_values]).widened(MARGIN)
