from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mwm.core.problems.problem import SHOWN_ROWS
from mwm.core.search.settings import Trait
from mwm.tui.model_cache import steps_at
from mwm.tui.panes.chart import Mark, Plot, Trace, draw, extent
from mwm.tui.panes.curve import exits
from mwm.tui.panes.pane import Pane, Picture, Run, fitted, line, place_of, window, wrapped
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.inspect.stepper import Assignment, Step
    from mwm.core.model.model import Model
    from mwm.core.problems.problem import Problem


class Stepping(NamedTuple):
    model: Model
    rows: Problem  # in the order of the first input
    point: int
    steps: list[Step]
    line: int


def stepping(scene: Scene) -> Stepping:
    model = scene.picked_model
    rows = model.rows.thinned(SHOWN_ROWS)
    rows = rows.rows(np.argsort(rows.inputs[0], kind="stable"))
    point = (len(rows.targets) * 3 // 4 + (scene.view.point or 0)) % len(rows.targets)
    steps = steps_at(model, tuple(rows.inputs[:, point].tolist()))
    return Stepping(model, rows, point, steps, place_of(scene.view.line, len(steps)))


def _value(value: float) -> str:
    return number(value + 0.0, 4)


def _term(value: float) -> str:
    return f"({_value(value)})" if value < 0 else _value(value)


def _new(each: Assignment) -> str:
    if each.operator in ("copy", "constant") or not each.operands:
        return _value(each.new)
    if each.operator.isidentifier():
        return f"{each.operator}({', '.join(map(_value, each.operands))}) = {_value(each.new)}"
    return (
        f"{_value(each.operands[0])} {each.operator} {_term(each.operands[1])} = {_value(each.new)}"
    )


def _arithmetic(scene: Scene, step: Step) -> list[list[Run]]:
    """Two rows: how the new value comes about and how it is assigned, or both halves of a swap."""
    palette, colour, rows = scene.palette, scene.colour(scene.arm), list[list[Run]]()
    if len(step.assignments) == 1:
        rows.append([("new = ", palette.faint), (_new(step.assignments[0]), palette.good)])
    for each in step.assignments:
        name, result = (
            (f"{each.register:3} = ", f"bold {colour}"),
            (_value(each.result), f"bold {colour}"),
        )
        if each.operator == "soft_assign":
            given = (
                (_value(each.new), palette.good),
                (", ", ""),
                (_value(each.old), palette.warning),
            )
            rows.append([name, ("blend(", ""), *given, (") = ", ""), result])
            continue
        if each.gamma == 1:
            rows.append(
                [
                    name,
                    result,
                    ("  hard: it overwrites" * scene.arm.has(Trait.GAMMA), palette.faint),
                ]
            )
            continue
        new = (f"{each.gamma:.3g}·", ""), (_term(each.new), palette.good)
        old = (f" + {1 - each.gamma:.3g}·", ""), (_term(each.old), palette.warning)
        rows.append([name, *new, *old, (" = ", ""), result])
    return rows


class StepperPane(Pane):
    key, heading = "stepper", "Stepper"
    scrolls, inner, cursor = False, True, "line"
    explanation = (
        "The program a line at a time, at one training point: the line's new value, the blend "
        "γ·new + (1−γ)·old, and the registers afterwards. Beside each line is the value that it "
        "leaves. ↑ and ↓ move, and past the end go round. J and K skip dead lines, and j and k "
        "choose the point."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.listing import live_lines

        (model, rows, point, steps, place), palette = stepping(scene), scene.palette
        used, colour = model.program.used or [0], scene.colour(scene.arm)
        inputs = {i: _value(rows.inputs[i, point]) for i in used}
        inputs |= {i: rows.groups.labels[rows.groups.of_row[point]] for i in used if i == rows.by}
        where = ", ".join(f"{rows.variables[i]} = {text}" for i, text in inputs.items())
        target = f" · target {_value(rows.targets[point])}"
        head = [
            line((fitted(where, width - len(target)).rstrip(), "bold"), (target, palette.faint))
        ]
        head += [line(*runs) for runs in _arithmetic(scene, steps[place])]
        if not scene.arm.has(Trait.GRAPH) and height > 10:
            written = {each.register for each in steps[place].assignments}
            cells = [
                (f"{name} {_value(value):10}", f"bold {colour}" if name in written else "")
                for name, value in steps[place].registers.items()
            ]
            across = max(width // 13, 1)
            head += [line(), *(line(*cells[i : i + across]) for i in range(0, len(cells), across))][
                :5
            ]
        head += wrapped("─" * width, width, palette.tint(palette.faint, 0.5)) * (height > 8)
        live, lines, digits = live_lines(model.program), [], len(str(len(steps)))
        room = min(max(len(step.line) for step in steps) + 2, width - digits - 13)
        for index in (shown := window(len(steps), place, height - len(head))):
            step, chosen = steps[index], index == place
            ink = ("bold " if chosen else "") + (palette.text if live[index] else palette.faint)
            values = ", ".join(_value(each.result) for each in step.assignments)
            lines.append(
                line(
                    (
                        f"{'▶' if chosen else ' '}{index + 1:>{digits}} ",
                        colour if chosen else palette.faint,
                    ),
                    (fitted(step.line, room), ink),
                    (
                        values + ("" if live[index] else f"  {scene.arm.settings.line_kinds[2]}"),
                        ink,
                    ),
                )
            )
        whose = f" · rank {scene.rank}" if scene.rank else ""
        run = f" · run {scene.run(scene.arm) + 1}" * scene.arm.has(Trait.INDEPENDENT_RUNS)
        soft = any(
            each.gamma < 1 and each.operator != "soft_assign" for each in steps[place].assignments
        )
        return Picture(
            f"{self.heading} · {scene.arm.settings.name}{run}{whose}",
            lines,
            head,
            "γ·new + (1−γ)·old · " * soft + f"line {place + 1} of {len(steps)}",
            len(steps),
            lambda x, y: shown[min(max(y - len(head), 0), len(shown) - 1)],
        )


class RegisterPane(Pane):
    key, heading = "register", "So far"
    scrolls, inner = False, True
    explanation = (
        "What the result's register holds after the stepper's line, as a curve over the target's "
        "points, or with several inputs against the target. For a graph it is the line's own node. "
        "The upright rule is the stepper's point."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.stepper import up_to

        (model, rows, point, steps, place), palette = stepping(scene), scene.palette
        program, name = model.program, model.program.name(model.program.output)
        if scene.arm.has(Trait.GRAPH):
            name = steps[place].assignments[-1].register
        part = up_to(program, place, program.names.index(name))
        values, (low, high) = part.predict(rows.inputs), extent([rows.targets])
        bottom, top = extent([rows.targets, values.clip(2 * low - high, 2 * high - low)])
        single = len(rows.variables) == 1
        known = rows.inputs[0] if single else rows.targets
        plot = Plot(extent([known]), (bottom - 0.05 * (top - bottom), top + 0.05 * (top - bottom)))
        x = np.linspace(*plot.x_range, 4 * width) if single else known
        y = part.predict(x[None]) if single else values
        plot.uprights = [Mark(float(known[point]), "", palette.tint(palette.faint, 0.6))]
        plot.traces = [
            Trace(x, y, scene.colour(scene.arm), "line" if single else "dots"),
            Trace(known, rows.targets, palette.text, "points"),
            exits(x, y, plot, width, palette.warning),
        ]
        return Picture(
            f"{name} after line {place + 1}",
            draw(plot, width, height, palette, scene.view.braille),
            subtitle="against the target · " * (not single) + f"error {number(rows.error(values))}",
        )
