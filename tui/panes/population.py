from collections import Counter
from typing import ClassVar, Literal

import numpy as np

from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import Trait
from mwm.tui.panes.chart import Plot, Trace, cells_of, draw, extent
from mwm.tui.panes.pane import Pane, Picture, Run, line
from mwm.tui.panes.programs import formula_lines, listing
from mwm.tui.scene import Scene
from mwm.tui.text import number

_SIGNS = "ox+*.s"


def operator_colours(scene: Scene) -> dict[str, str]:
    """Apart from the first arms' colours, which mean something else."""
    names, colours = search_of(scene.arm.settings).operators, scene.palette.arms
    found = {name: colours[(5, 2, 3, 4)[place % 4]] for place, name in enumerate(names)}
    return found | {"initial": scene.palette.faint, "seed": colours[6]}


class ObservingPane(Pane):
    """It shows the selected run, worked out again."""

    needs, otherwise = Trait.POPULATION, "This algorithm has no population to look into."
    inner = True
    observes: ClassVar[Literal["", "selected", "every"]] = "selected"


class PopulationPane(ObservingPane):
    key, heading = "population", "Population"
    scrolls, cursor = False, "member"
    explanation = (
        "Every individual of the run by its length and error, in the colour of the operator that "
        "made it. The worst lie on the top edge. Two have the same behaviour if they give the same "
        "outputs on the training points: few behaviours mean a run that is stuck. ↑ and ↓ or a "
        "click pick one, marked ◉, for this page and the next ones."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        found, palette, colours = (
            scene.population(scene.arm),
            scene.palette,
            operator_colours(scene),
        )
        assert found
        lengths, log = found.lengths[found.ranking].astype(float), scene.view.log_axis
        errors = np.minimum(found.errors[found.ranking], 1e300)
        operators = np.array([found.individuals[i][3] for i in found.ranking.tolist()])
        # Exact programs have only rounding errors, and get the floor to themselves.
        exact = errors < 1e-10 * scene.problem(scene.arm).unit
        others = errors[~exact] if not exact.all() else np.ones(1)
        usual = others[others <= 100 * others[len(others) * 3 // 4]]
        low, high = extent([usual if log else others[: len(others) * 9 // 10 + 1]], log)
        low /= 2 if exact.any() else 1
        plot = Plot((0, max(lengths.max(), 2)), (low if log else 0, high), log_y=log, whole_x=True)
        errors, legend = errors.clip(*plot.y_range), list[list[Run]]([[]])
        crowded = len(errors) > width * height / 2
        for name, count in Counter(operators.tolist()).most_common():
            own, sign = operators == name, _SIGNS[list(colours).index(name) % len(_SIGNS)]
            kind = "points" if palette.coloured and scene.view.braille and crowded else "crosses"
            sign = "●" if palette.coloured else sign
            trace = Trace(lengths[own], errors[own], colours[name], kind, sign=sign)  # type: ignore[arg-type]
            plot.traces.insert(0, trace)  # so a crowded cell has the commonest one's colour
            entry = f"{sign} {name} {count}  "
            if sum(len(text) for text, _ in legend[-1]) + len(entry) > width + 2:
                legend.append([])
            legend[-1].append((entry, colours[name]))
        picked = slice((scene.rank or 1) - 1, scene.rank or 1)
        plot.traces.append(
            Trace(
                lengths[picked], errors[picked], f"bold reverse {palette.text}", "crosses", sign="◉"
            )
        )
        said = f"{found.behaviours:,} behaviours among {len(errors):,} individuals"
        lost = " · best lost" * bool(found.errors.min() > found.figures[0])
        head = [line((said, "bold"), (lost, palette.warning)), *(line(*runs) for runs in legend)]
        room = height - len(head)

        def nearest(x: int, y: int) -> int:
            columns, rows = cells_of(plot, lengths, errors, width, room)
            return int(np.hypot(columns - x, 2 * (rows + len(head) - y)).argmin())

        return Picture(
            f"{self.heading} · {found.arm.name} · run {found.run} · gen {found.generation}",
            draw(plot, width, room, palette, scene.view.braille),
            head,
            f"{exact.sum():,} exact, on the floor · " * bool(exact.any()) + "error against length",
            len(errors),
            nearest,
        )


class IndividualPane(ObservingPane):
    key, heading, follows_end = "individual", "Individual", True
    explanation = "The individual that is picked in the population: its origin and its listing."

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        found, rank = scene.population(scene.arm), scene.rank or 1
        assert found
        member, model = found.ranking[rank - 1], scene.model(scene.arm, found.candidate(rank))
        _, _, born, operator, _, _, before = found.individuals[member]
        parent = f"its parent's {number(before)}" if before == before else "no parent"
        size = f"{found.effective_lengths[member]} of {len(model.program.listing)} lines live"
        if scene.arm.has(Trait.GRAPH):
            size = f"{found.effective_lengths[member]} active nodes"
        head = [
            line((f"error {number(found.errors[member])}", "bold")),
            line((parent, scene.palette.faint)),
            line((operator, operator_colours(scene)[operator]), (f" · gen {born}", "")),
            line((size, scene.palette.faint)),
        ]
        below = min(len(formula_lines(scene, scene.arm, model, width)), height // 4)
        lines = listing(scene, scene.arm, model, width, below)
        return Picture(f"{self.heading} · rank {rank}", lines, head)
