"""The Graph pane draws a Cartesian program as a row of boxes with wires between them.

Each box is a vertex of the program's graph: an input, a number, an active node or the output. A
node is active if the output depends on it.

The wires to first operands run above the row, and those to second operands run below it. A
wire's level is its distance from the row. The pane shares its cursor with the Stepper pane, and
lights the node of the line that the cursor is on.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from textual.strip import Strip

from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture, Span, line
from mwm.tui.panes.stepping import Stepping, stepping_of
from mwm.tui.panes.wiring import ABOVE, BELOW, Wire, Wiring
from mwm.tui.scene import Scene
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.inspect.graph import Vertex

# Boxes spread out to fill the pane, with gaps of at most this many columns.
_WIDEST_GAP = 6


class _Box(NamedTuple):
    """A box is a vertex with its position in the row. Its label has a space at each end."""

    vertex: Vertex
    label: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.label)

    @property
    def inlet(self) -> int:
        """Return the column at which wires arrive, which is that of the first letter."""
        return self.start + 1

    @property
    def outlet(self) -> int:
        """Return the column from which wires leave, which is that of the last letter."""
        return self.end - 2


class GraphPane(Pane):
    """It centres a graph that fits, and shows the part around the cursor of one that does not."""

    key = "graph"
    heading = "Graph"
    explanation = (
        "The program's inputs and active nodes. A node's first input arrives from above and its "
        "second from below, and ~ is the node that a soft one blends with. The stepper's node and "
        "its inputs are lit, and a wide graph follows it. e exports it as .dot."
    )
    needs = Trait.GRAPH
    why_not_applicable = "Only Cartesian programs are drawn as graphs."
    scrolls = False
    looks_inside_run = True  # The shown run stays the same, even if another takes the lead.
    cursor_field = "line"  # ↑ and ↓ change this field of the view.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.graph import graph

        stepping = stepping_of(scene)
        cursor = stepping.cursor
        vertices = graph(stepping.model.program)
        boxes, gap = _place_boxes(vertices, width)
        graph_width = boxes[-1].end
        grid_width = max(graph_width, width)
        above = Wiring(_wires(boxes, cursor, operand=0), grid_width, ABOVE)
        below = Wiring(_wires(boxes, cursor, operand=1), grid_width, BELOW)

        # Each side gets half of the rows, and also those that the other side does not need.
        rows = height - 1
        levels_above = min(above.levels, max(rows // 2, rows - below.levels))
        levels_below = min(below.levels, rows - levels_above)
        indent = " " * max((width - graph_width) // 2, 0)
        left = _first_visible_column(boxes, cursor, width)
        columns = range(left, left + width - len(indent))

        def wire_line(wiring: Wiring, level: int) -> Strip:
            return line(
                (indent, ""), *_wire_spans(wiring, level, columns, scene.palette)
            ).simplify()

        box_line = line((indent, ""), *_box_spans(scene, boxes, gap, cursor))
        lines = [wire_line(above, level) for level in range(levels_above, 0, -1)]
        lines.append(box_line.crop(left, left + width))
        lines += [wire_line(below, level) for level in range(1, levels_below + 1)]
        top_margin = [line()] * ((height - len(lines)) // 2)

        subtitle = "▼ first input  ▲ second"
        if graph_width > width or levels_above < above.levels or levels_below < below.levels:
            subtitle += " · cut to fit"
        return Picture(
            title=f"{self.heading} · {_count_active_nodes(stepping, vertices)}",
            lines=top_margin + lines,
            subtitle=subtitle,
            item_count=len(stepping.steps),
        )


def _label(vertex: Vertex) -> str:
    """Return a vertex's name, with its operation unless it is a source or a mere copy."""
    text = vertex.name if vertex.sign in ("", "=") else f"{vertex.name} {vertex.sign}"
    return f" {text.replace('output', 'out')} "


def _place_boxes(vertices: list[Vertex], width: int) -> tuple[list[_Box], int]:
    """Return the boxes from left to right, and the gap between two of them."""
    labels = [_label(vertex) for vertex in vertices]
    spare_width = width - sum(map(len, labels))
    gap = min(max(spare_width // len(labels), 1), _WIDEST_GAP)
    boxes = []
    start = 0
    for vertex, label in zip(vertices, labels, strict=True):
        boxes.append(_Box(vertex, label, start))
        start += len(label) + gap
    return boxes, gap


def _wires(boxes: list[_Box], cursor: int, operand: int) -> list[Wire]:
    """Return the wires to one operand of every box that has it. Those to the cursor's are lit."""
    wires = []
    for box in boxes:
        if operand < len(box.vertex.operands):
            source = boxes[box.vertex.operands[operand]]
            wires.append(Wire(source.outlet, box.inlet, is_lit=box.vertex.line == cursor))
    return wires


def _first_visible_column(boxes: list[_Box], cursor: int, width: int) -> int:
    """Scroll a wide graph so that the cursor's box is two thirds across, after its sources."""
    nearest = min(boxes, key=lambda box: abs(box.vertex.line - cursor))
    last_possible = boxes[-1].end - width
    return max(min(nearest.start - width * 2 // 3, last_possible), 0)


def _box_spans(scene: Scene, boxes: list[_Box], gap: int, cursor: int) -> list[Span]:
    """Return the row of boxes. A gap is filled with ~ if the next box blends with this one."""
    arm_colour = scene.colour(scene.arm)
    spans = []
    for index, box in enumerate(boxes):
        if box.vertex.line == cursor:
            colour = scene.palette.warning
        elif box.vertex.sign:
            colour = arm_colour
        else:
            colour = scene.palette.faint
        # A soft node blends its new value with that of the vertex whose index is its `old`.
        is_blended = index + 1 < len(boxes) and boxes[index + 1].vertex.old == index
        filler = "~" if is_blended else " "
        spans.append((box.label, f"bold reverse {colour}"))
        spans.append((filler * gap, arm_colour))
    return spans


def _wire_spans(wiring: Wiring, level: int, columns: range, palette: Palette) -> list[Span]:
    spans = []
    for column in columns:
        style = f"bold {palette.warning}" if wiring.is_lit_at(level, column) else palette.faint
        spans.append((wiring.sign_at(level, column), style))
    return spans


def _count_active_nodes(stepping: Stepping, vertices: list[Vertex]) -> str:
    """Say how many nodes are in the graph, of all those in the listing."""
    nodes = {step.assignments[-1].register for step in stepping.steps} - {"output"}
    active = [vertex for vertex in vertices if vertex.name in nodes]
    return f"{len(active)} of {len(nodes)} nodes active"
