from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture, Run, line
from mwm.tui.panes.stepper import stepping
from mwm.tui.scene import Scene

if TYPE_CHECKING:
    from mwm.core.inspect.graph import Vertex

LEFT, RIGHT, NEAR, FAR = 1, 2, 4, 8
# By the sides that a cell joins, for the edges above the nodes and for those below.
_ABOVE, _BELOW = " ───│╮╭┬│╯╰┴│┤├┼", " ───│╯╰┴│╮╭┬│┤├┼"
Cell = tuple[int, int]  # its column, and how far it is from the nodes


def _wires(
    edges: dict[int, list[int]], marked: set[tuple[int, int]]
) -> tuple[dict[Cell, int], set[Cell]]:
    """A rail from each source's column, with a branch to each of its readers'.

    Gives each cell's sides, and the cells of the `marked` edges. Short rails lie nearest.
    """
    sides, lit, rails = defaultdict[Cell, int](int), set[Cell](), list[tuple[int, int, int]]()
    for source, readers in sorted(edges.items(), key=lambda each: max(each[1]) - each[0]):
        end = max(readers)
        taken = {level for level, left, right in rails if left <= end and source <= right}
        level = next(n for n in range(2, len(rails) + 3) if n not in taken)
        rails.append((level, source, end))
        for reader in readers:
            path = [(source, n) for n in range(1, level)] + [(reader, n) for n in range(1, level)]
            for cell in path:
                sides[cell] |= NEAR | FAR
            for column in range(source, reader + 1):
                ends = (source, reader)
                sides[column, level] |= (
                    LEFT * (column > source) | RIGHT * (column < reader) | NEAR * (column in ends)
                )
                path.append((column, level))
            lit |= set(path) if (source, reader) in marked else set()
    # Where a branch only passes a rail it is drawn over it.
    return {cell: NEAR | FAR if joined == 15 else joined for cell, joined in sides.items()}, lit


def _label(vertex: Vertex) -> str:
    text = vertex.name if vertex.sign in ("", "=") else f"{vertex.name} {vertex.sign}"
    return f" {text.replace('output', 'out')} "


class GraphPane(Pane):
    key, heading = "graph", "Graph"
    needs, otherwise = Trait.GRAPH, "Only Cartesian programs are drawn as graphs."
    scrolls, inner, cursor = False, True, "line"
    explanation = (
        "The program's inputs and active nodes. A node's first input arrives from above and its "
        "second from below, and ~ is the node that a soft one blends with. The stepper's node and "
        "its inputs are lit, and a wide graph follows it. e exports it as .dot."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.graph import graph

        (model, _, _, steps, place), palette = stepping(scene), scene.palette
        vertices, colour = graph(model.program), scene.colour(scene.arm)
        labels = list(map(_label, vertices))
        gap = min(max((width - sum(map(len, labels))) // len(labels), 1), 6)
        starts, nodes = [0], list[Run]()
        for number, (vertex, label) in enumerate(zip(vertices, labels, strict=True)):
            ink = (
                palette.warning
                if vertex.line == place
                else colour
                if vertex.sign
                else palette.faint
            )
            soft = number + 1 < len(vertices) and vertices[number + 1].old == number
            nodes += [(label, f"bold reverse {ink}"), (("~" if soft else " ") * gap, colour)]
            starts.append(starts[-1] + len(label) + gap)
        halves = []
        for operand, signs, arrow in ((0, _ABOVE, "▼"), (1, _BELOW, "▲")):
            edges, marked = defaultdict(list), set()
            for number, vertex in enumerate(vertices):
                for source in vertex.operands[operand : operand + 1]:
                    edge = starts[source] + len(labels[source]) - 2, starts[number] + 1
                    edges[edge[0]].append(edge[1])
                    marked |= {edge} if vertex.line == place else set()
            sides, lit = _wires(edges, marked)
            readers = {reader for each in edges.values() for reader in each}
            halves.append(
                (sides, lit, signs, arrow, readers, max((n for _, n in sides), default=0))
            )
        near = min(range(len(vertices)), key=lambda n: abs(vertices[n].line - place))
        total = starts[-1] - gap
        left = max(min(starts[near] - width * 2 // 3, total - width), 0)
        indent = " " * max((width - total) // 2, 0)

        def wired(half: int, level: int) -> list[Run]:
            sides, lit, signs, arrow, readers, _ = halves[half]
            return [
                (
                    arrow if level == 1 and x in readers else signs[sides.get((x, level), 0)],
                    f"bold {palette.warning}" if (x, level) in lit else palette.faint,
                )
                for x in range(left, left + width - len(indent))
            ]

        above = min(halves[0][-1], max((height - 1) // 2, height - 1 - halves[1][-1]))
        below = min(halves[1][-1], height - 1 - above)
        lines = [line((indent, ""), *wired(0, level)).simplify() for level in range(above, 0, -1)]
        lines.append(line((indent, ""), *nodes).crop(left, left + width))
        lines += [line((indent, ""), *wired(1, level)).simplify() for level in range(1, below + 1)]
        named = {step.assignments[-1].register for step in steps} - {"output"}
        active = sum(vertex.name in named for vertex in vertices)
        cut = " · cut to fit" * (total > width or (above, below) != (halves[0][-1], halves[1][-1]))
        return Picture(
            f"{self.heading} · {active} of {len(named)} nodes active",
            [line()] * ((height - len(lines)) // 2) + lines,
            subtitle=f"▼ first input  ▲ second{cut}",
            places=len(steps),
        )
