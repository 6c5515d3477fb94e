"""The Individual pane shows one member of a run's population: the picked one, or else the best.

The user picks it in the Population pane. Its rank is 1 if it has the least error, 2 for the next,
and so on. Records store no populations, so this is a `RerunPane`, which is painted only once the
run has been worked out again from its seed.
"""

import math

from mwm.core.search.settings import Trait
from mwm.tui.panes.listing import Listing, formula_rows_allowed
from mwm.tui.panes.pane import Picture, line
from mwm.tui.panes.rerun_pane import RerunPane, genetic_operator_colours, selected_population
from mwm.tui.scene import Scene
from mwm.tui.text import number


class IndividualPane(RerunPane):
    """It shows the error, the genetic operator that made the individual, its size and listing."""

    key = "individual"
    heading = "Individual"
    explanation = "The individual that is picked in the population: its origin and its listing."
    keeps_last_line_in_sight = True  # A listing makes its result at its end.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        population = selected_population(scene)
        rank = scene.picked_rank or 1
        index = population.ranking[rank - 1]
        individual = population.individuals[index]
        model = scene.model(scene.arm, population.candidate(rank))

        if math.isnan(individual.parent_error):
            parent = "no parent"
        else:
            parent = f"its parent's {number(individual.parent_error)}"
        # The effective length counts only the lines or nodes that the result depends on.
        effective_length = population.effective_lengths[index]
        if scene.arm.has(Trait.GRAPH):  # It is a Cartesian program.
            size = f"{effective_length} active nodes"
        else:
            size = f"{effective_length} of {len(model.program.listing)} lines live"
        operator_colour = genetic_operator_colours(scene)[individual.operator]
        head = [
            line((f"error {number(population.errors[index])}", "bold")),
            line((parent, scene.palette.faint)),
            line((individual.operator, operator_colour), (f" · gen {individual.born}", "")),
            line((size, scene.palette.faint)),
        ]

        listing = Listing(scene, scene.arm, model, width)
        formula_rows = min(len(listing.formula), formula_rows_allowed(height))
        return Picture(f"{self.heading} · rank {rank}", listing.lines(formula_rows), head)
