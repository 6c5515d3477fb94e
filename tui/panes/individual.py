"""The Individual pane shows the member that is picked in the Population pane, or else the best."""

import math

from mwm.core.search.settings import Trait
from mwm.tui.panes.listing import Listing, formula_rows_allowed
from mwm.tui.panes.pane import Picture, line
from mwm.tui.panes.rerun_pane import RerunPane, operator_colours, selected_population
from mwm.tui.scene import Scene
from mwm.tui.text import number


class IndividualPane(RerunPane):
    """It shows an individual's error, origin and size, above its listing."""

    key = "individual"
    heading = "Individual"
    explanation = "The individual that is picked in the population: its origin and its listing."
    follows_end = True

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        population = selected_population(scene)
        rank = scene.rank or 1
        index = population.ranking[rank - 1]
        individual = population.individuals[index]
        model = scene.model(scene.arm, population.candidate(rank))

        if math.isnan(individual.parent_error):
            parent = "no parent"
        else:
            parent = f"its parent's {number(individual.parent_error)}"
        effective_length = population.effective_lengths[index]
        if scene.arm.has(Trait.GRAPH):
            size = f"{effective_length} active nodes"
        else:
            size = f"{effective_length} of {len(model.program.listing)} lines live"
        operator_colour = operator_colours(scene)[individual.operator]
        head = [
            line((f"error {number(population.errors[index])}", "bold")),
            line((parent, scene.palette.faint)),
            line((individual.operator, operator_colour), (f" · gen {individual.born}", "")),
            line((size, scene.palette.faint)),
        ]

        listing = Listing(scene, scene.arm, model, width)
        formula_rows = min(len(listing.formula), formula_rows_allowed(height))
        return Picture(f"{self.heading} · rank {rank}", listing.lines(formula_rows), head)
