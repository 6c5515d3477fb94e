"""The Stepper pane goes through a program a line at a time, at one training point.

Its head gives the point, the arithmetic of the line under the cursor, and the registers after that
line. Under the head is the listing, with the value that each line leaves.

A line makes one assignment, or two if it is a swap. An assignment works out a new value, and blends
it with the register's old one: result = γ·new + (1−γ)·old. It is hard if γ is 1. A preset may
define a blend of its own, in place of that usual one.

The program is the shown run's best, unless the user has picked another member of its population.
The title then gives that member's rank by error.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.strip import Strip

from mwm.core.search.settings import Trait
from mwm.tui.panes.listing import kind_words
from mwm.tui.panes.pane import Pane, Picture, Span, item_by_row, line, pad_or_cut, visible_items
from mwm.tui.panes.stepping import Stepping, stepping_of
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.inspect.stepper import Assignment, Step

# Values are written with this many significant digits.
_DIGITS = 4
# A shorter pane leaves out the registers, or the rule under the head, to keep rows for the listing.
_LEAST_HEIGHT_FOR_REGISTERS = 11
_LEAST_HEIGHT_FOR_RULE = 9
# The rule under the head has this share of the faint colour.
_RULE_TINT = 0.5
# A register with its value takes this many columns. Registers beyond the last row are left out.
_REGISTER_WIDTH = 13
_MOST_REGISTER_ROWS = 4
# A long line of the listing is cut to leave this many columns for its value.
_VALUE_WIDTH = 11


class StepperPane(Pane):
    """It shows the head and the part of the listing that is around the cursor."""

    key = "stepper"
    heading = "Stepper"
    explanation = (
        "The program a line at a time, at one training point: the line's new value, the blend "
        "γ·new + (1−γ)·old, and the registers afterwards. Beside each line is the value that it "
        "leaves. ↑ and ↓ move, and past the end go round. J and K skip dead lines, and j and k "
        "choose the point."
    )
    scrolls = False
    looks_inside_run = True  # The shown run stays the same, even if another takes the lead.
    cursor_field = "line"  # ↑ and ↓ change this field of the view.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        palette = scene.palette
        stepping = stepping_of(scene)
        head = [_point_line(scene, stepping, width), *_arithmetic_lines(scene, stepping.step)]
        # A Cartesian program writes each node once, so its listing already shows all its values.
        is_cartesian = scene.arm.has(Trait.GRAPH)
        if height >= _LEAST_HEIGHT_FOR_REGISTERS and not is_cartesian:
            head.append(line())
            head += _register_lines(scene, stepping.step, width)
        if height >= _LEAST_HEIGHT_FOR_RULE:
            head.append(line(("─" * width, palette.tint(palette.faint, _RULE_TINT))))

        count = len(stepping.steps)
        visible = visible_items(count, stepping.cursor, height - len(head))
        subtitle = f"line {stepping.cursor + 1} of {count}"
        if any(map(_is_usual_blend, stepping.step.assignments)):
            subtitle = f"γ·new + (1−γ)·old · {subtitle}"
        return Picture(
            title=self._title(scene),
            lines=_listing_lines(scene, stepping, visible, width),
            head=head,
            subtitle=subtitle,
            item_count=count,
            item_at=item_by_row(visible, len(head)),
        )

    def _title(self, scene: Scene) -> str:
        parts = [self.heading, scene.arm.settings.name]
        if scene.arm.has(Trait.INDEPENDENT_RUNS):
            parts.append(f"run {scene.run(scene.arm) + 1}")
        if scene.picked_rank:
            parts.append(f"rank {scene.picked_rank}")
        return " · ".join(parts)


def _is_defined_blend(assignment: Assignment) -> bool:
    from mwm.core.formula.definitions import BLEND  # It loads Numba, which would slow start-up.

    return assignment.operator == BLEND


def _is_usual_blend(assignment: Assignment) -> bool:
    return assignment.gamma < 1 and not _is_defined_blend(assignment)


def _value_text(value: float) -> str:
    # Adding 0 turns −0 into 0.
    return number(value + 0.0, _DIGITS)


def _term_text(value: float) -> str:
    """Write a value that follows an operator's sign, in brackets if it is negative."""
    return f"({_value_text(value)})" if value < 0 else _value_text(value)


def _point_line(scene: Scene, stepping: Stepping, width: int) -> Strip:
    """Give the point's target, and the inputs that the program uses or else the first input."""
    rows = stepping.rows
    point = stepping.point
    inputs = []
    for index in stepping.model.program.used or [0]:
        if index in rows.groups.inputs:
            value = rows.groups.labels[rows.groups.of_row[point]]
        else:
            value = _value_text(rows.inputs[index, point])
        inputs.append(f"{rows.variables[index]} = {value}")
    target = f" · target {_value_text(rows.targets[point])}"
    inputs_text = pad_or_cut(", ".join(inputs), width - len(target)).rstrip()
    return line((inputs_text, "bold"), (target, scene.palette.faint))


def _arithmetic_lines(scene: Scene, step: Step) -> list[Strip]:
    """Show how the new value comes about and how it is assigned, or both halves of a swap."""
    lines = []
    if len(step.assignments) == 1:
        (assignment,) = step.assignments
        operation = _operation_text(assignment)
        lines.append(line(("new = ", scene.palette.faint), (operation, scene.palette.good)))
    for assignment in step.assignments:
        lines.append(line(*_assignment_spans(scene, assignment)))
    return lines


def _operation_text(assignment: Assignment) -> str:
    """Write how the new value comes about, as in "2 * (-3) = -6" or "sin(0) = 0"."""
    operator = assignment.operator
    new = _value_text(assignment.new)
    if operator in ("copy", "constant") or not assignment.operands:
        return new
    if operator.isidentifier():
        arguments = ", ".join(map(_value_text, assignment.operands))
        return f"{operator}({arguments}) = {new}"
    left, right = assignment.operands
    return f"{_value_text(left)} {operator} {_term_text(right)} = {new}"


def _assignment_spans(scene: Scene, assignment: Assignment) -> list[Span]:
    """Write how the register gets its result from the new value and the old one."""
    new_colour = scene.palette.good
    old_colour = scene.palette.warning
    emphasis = f"bold {scene.colour(scene.arm)}"
    register = (f"{assignment.register:3} = ", emphasis)
    result = (_value_text(assignment.result), emphasis)

    if _is_defined_blend(assignment):
        new = (_value_text(assignment.new), new_colour)
        old = (_value_text(assignment.old), old_colour)
        return [register, ("blend(", ""), new, (", ", ""), old, (") = ", ""), result]
    if assignment.gamma == 1:
        remark = "  hard: it overwrites" if scene.arm.has(Trait.GAMMA) else ""
        return [register, result, (remark, scene.palette.faint)]
    return [
        register,
        (f"{assignment.gamma:.3g}·", ""),
        (_term_text(assignment.new), new_colour),
        (f" + {1 - assignment.gamma:.3g}·", ""),
        (_term_text(assignment.old), old_colour),
        (" = ", ""),
        result,
    ]


def _register_lines(scene: Scene, step: Step, width: int) -> list[Strip]:
    """Give the registers' values after a step, with emphasis on those that it wrote."""
    written = {assignment.register for assignment in step.assignments}
    emphasis = f"bold {scene.colour(scene.arm)}"
    spans = []
    for register, value in step.registers.items():
        style = emphasis if register in written else ""
        spans.append((f"{register} {_value_text(value):10}", style))
    per_line = max(width // _REGISTER_WIDTH, 1)
    lines = [line(*spans[first : first + per_line]) for first in range(0, len(spans), per_line)]
    return lines[:_MOST_REGISTER_ROWS]


def _listing_lines(scene: Scene, stepping: Stepping, visible: range, width: int) -> list[Strip]:
    """Return the visible lines of the listing, each with the values that it leaves."""
    from mwm.core.inspect.listing import live_lines

    palette = scene.palette
    is_live = live_lines(stepping.model.program)
    dead_word = kind_words(scene.arm)["dead"]
    digits = len(str(len(stepping.steps)))
    number_width = digits + len("▶ ")
    longest_text = max(len(step.line) for step in stepping.steps)
    text_width = min(longest_text + 2, width - number_width - _VALUE_WIDTH)

    lines = []
    for index in visible:
        step = stepping.steps[index]
        values = ", ".join(_value_text(assignment.result) for assignment in step.assignments)
        style = palette.text
        if not is_live[index]:
            values += f"  {dead_word}"
            style = palette.faint
        if index == stepping.cursor:
            number_span = (f"▶{index + 1:>{digits}} ", scene.colour(scene.arm))
            style = f"bold {style}"
        else:
            number_span = (f" {index + 1:>{digits}} ", palette.faint)
        lines.append(line(number_span, (pad_or_cut(step.line, text_width), style), (values, style)))
    return lines
