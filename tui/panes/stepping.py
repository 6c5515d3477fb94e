"""The Stepper, So far and Graph panes all look at one line of one program, at one training point.

This file works that shared position out from the scene.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mwm.core.problems.problem import SHOWN_ROWS
from mwm.tui.model_cache import steps_at
from mwm.tui.panes.pane import cursor_index
from mwm.tui.scene import Scene

if TYPE_CHECKING:
    from mwm.core.inspect.stepper import Step
    from mwm.core.model.model import Model
    from mwm.core.problems.problem import Problem


class Stepping(NamedTuple):
    """A stepping is a program that has been run at one point, with a cursor on one of its lines."""

    model: Model
    rows: Problem  # a sample of the training rows, in the order of the first input
    point: int  # the index of the row at which the program was run
    steps: list[Step]  # what each line of the listing did there
    cursor: int  # the index of the chosen line

    @property
    def step(self) -> Step:
        """Return what the chosen line did."""
        return self.steps[self.cursor]


def stepping_of(scene: Scene) -> Stepping:
    """Run the picked program at the chosen point, at first three quarters along the rows."""
    model = scene.picked_model
    sample = model.rows.thinned(SHOWN_ROWS)
    first_input = sample.inputs[0]
    rows = sample.rows(np.argsort(first_input, kind="stable"))
    count = rows.row_count
    starting_point = count * 3 // 4
    point = (starting_point + (scene.view.point_offset or 0)) % count
    steps = steps_at(model, tuple(rows.inputs[:, point].tolist()))
    return Stepping(model, rows, point, steps, cursor_index(scene.view.line, len(steps)))
