"""Some panes show a run's population, which no record stores.

A thread works the run out again from its seed, which is called a rerun, and puts the population
into the scene. This file has the base class of those panes, and the colours that they share.
"""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, ClassVar, Literal

from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture
from mwm.tui.scene import Scene
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.population.population import Population

# These are indices into a palette's colours for arms. Genetic operators do not get the first two,
# which would be taken for the first two arms.
_OPERATOR_COLOURS = (5, 2, 3, 4)
_RED = 6
# A change in the newest generation is looked for among this many of the record's last commands.
_RECENT_EVENTS = 9


class RerunPane(Pane):
    """A rerun pane is painted only once the selected arm's population has been worked out."""

    needs = Trait.POPULATION
    why_not_applicable = "This algorithm has no population to look into."
    looks_inside_run = True
    reruns_needed: ClassVar[Literal["", "selected", "every"]] = "selected"

    def picture_of(self, scene: Scene, width: int, height: int) -> Picture:
        """Paint the scene, or say how far the rerun is or why it failed."""
        if not scene.arm.has(self.needs):
            return self.notice(self.why_not_applicable, scene, width)
        status = scene.reruns.status
        # While the work goes on, the status gives its progress. One that outlasts it is an error.
        has_failed = scene.reruns.complete and status
        if has_failed or scene.population(scene.arm) is None:
            return self.notice(status or "Working the run out again…", scene, width)

        picture = self.paint(scene, width, height)
        if status and scene.frame.state != "running":
            return picture._replace(subtitle=status)
        if not scene.is_past and _was_just_changed(scene):
            return picture._replace(subtitle="as before the last change")
        return picture


def _was_just_changed(scene: Scene) -> bool:
    """Tell whether the selected arm's record has a command that follows the newest generation."""
    recent_events = scene.origin(scene.arm).script[-_RECENT_EVENTS:]
    return any(event.since == scene.frame.newest for event in recent_events)


def selected_population(scene: Scene) -> Population:
    """Return the selected arm's population, which a rerun pane's `paint` can count on."""
    population = scene.population(scene.arm)
    assert population is not None
    return population


def genetic_operator_colours(scene: Scene) -> dict[str, str]:
    """Return a colour for each way in which an individual of the selected arm can come about."""
    palette = scene.palette
    operators = search_of(scene.arm.settings).operators
    indices = itertools.cycle(_OPERATOR_COLOURS)
    colours = {operator: palette.arm(next(indices)) for operator in operators}
    colours["initial"] = palette.faint
    colours["seed"] = red(palette)
    return colours


def red(palette: Palette) -> str:
    """Return the palette's red, which is the opposite of its `good` colour."""
    return palette.arm(_RED)
