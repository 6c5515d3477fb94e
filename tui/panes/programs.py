from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from textual.strip import Strip

from mwm.tui.panes.inspection import annotated, model_of, readable
from mwm.tui.panes.pane import Pane, Picture, beside, fitted, line, wrapped
from mwm.tui.text import number
from mwm.tui.view import Scene

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot

_LEVELS, _SHADES = " ▁▂▃▄▅▆▇█", "░░▒▒▓▓█"
_SIGNS = {"soft": "~", "hard": "!", "dead": "·"}
_WORDS = {"soft": "soft", "hard": "HARD", "dead": "dead"}
# A program of at most this many lines has its formula written under it.
_SHORT = 40


class _Lazy(Sequence[Strip]):
    """Lines that are made when they scroll into view."""

    def __init__(self, length: int, make: Callable[[int], Strip]) -> None:
        self.length, self.make = length, make

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Any) -> Any:
        if index >= self.length:
            raise IndexError(index)
        return self.make(index)


def _level(effect: float, error: float) -> str:
    """A step for each half decade of change, from a thousandth of the error to thrice it."""
    if not effect > 0:
        return "?" if effect != effect else " "
    steps = 2 * math.log10(min(max(effect / max(error, 1e-9), 1e-9), 1e9)) + 7
    return _LEVELS[min(max(round(steps), 1), 8)] if steps == steps else "?"


def _column(scene: Scene, arm: ArmSnapshot, width: int) -> _Lazy:
    model, palette, colour = model_of(scene, arm), scene.palette, scene.colour(arm)
    lines, error = annotated(model)
    digits, roomy = len(str(len(lines))), width >= 27
    evolved = getattr(arm.settings, "blend", "") == "evolved"
    tail = wrapped(readable(model), width, colour) if len(lines) <= _SHORT else []

    def make(index: int) -> Strip:
        if index >= len(lines):
            return tail[index - len(lines)]
        text, kind, gamma, effect = lines[index]
        style = {"soft": palette.text, "hard": f"bold {palette.text}", "dead": palette.tint(palette.faint, 0.75)}[kind]
        tag = _WORDS[kind] if roomy else _SIGNS[kind]
        tag_style = {"soft": colour, "hard": f"bold {palette.warning}", "dead": style}[kind]
        if evolved:
            text = text.partition(" (γ")[0]
            if kind == "soft":
                tag = _SHADES[int(gamma * 6)] + (f"{gamma:.2f}"[1:] if roomy else "")
        room = width - digits - len(tag) - 3 - roomy
        if len(text) > room:
            text = text.replace(" := ", ":=").replace(" ", "") if ":=" in text else text
        return line(
            (f"{index + 1:>{digits}}{' ' * roomy}", palette.faint),
            (f"{tag} ", tag_style),
            (fitted(text, room) + " ", style),
            (_level(effect, error), colour),
        )

    return _Lazy(len(lines) + len(tail), make)


class ProgramsPane(Pane):
    key, heading, follows_end, weight = "programs", "Programs", True, 3
    explanation = (
        "The best program of each arm's leading run, or of the run chosen with [ and ]. A soft "
        "line (~) blends into its register, a HARD one (!) overwrites it, and a dead one (·) never "
        "reaches the result; so too an inactive Cartesian node. The bar is how much the error "
        "changes without the line: ▁ a thousandth of it or less, ▇ about as much again. The "
        "programs are aligned at their ends, where the result is made."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        arms = scene.around((width + 1) // (18 if width < 56 else 29))
        each, faint = (width + 1) // len(arms) - 1, scene.palette.faint
        columns, titles = [_column(scene, arm, each) for arm in arms], []
        for arm in arms:
            shown = scene.candidate(arm)
            tail = number(shown.error) if arm.front else f"run {shown.run + 1} · {number(shown.error)}"
            tail = f" · {tail}" if each > 24 else " " + tail.replace("run ", "#").replace(" ·", "")
            name = fitted(arm.settings.name, each - len(tail)).rstrip()
            titles.append(line((name, f"bold {scene.colour(arm)}"), (tail, scene.colour(arm))))
        length = max(map(len, columns))

        def make(index: int) -> Strip:
            places = [(column, index - length + len(column)) for column in columns]
            return beside((c[place] if place >= 0 else Strip([]) for c, place in places), each, faint)

        which = "" if scene.arm.front else " · leading runs" if scene.view.run is None else f" · run {scene.view.run + 1}"
        legend = "~ soft  ! hard  · dead" if each < 27 else ""
        return Picture(self.heading + which, _Lazy(length, make), [beside(titles, each, faint)], legend)
