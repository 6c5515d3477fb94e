from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from textual.strip import Strip

from mwm.core.search.settings import Trait
from mwm.tui.model_cache import annotated_listing
from mwm.tui.panes.pane import Pane, Picture, beside, fitted, line, wrapped
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.model.model import Model

_LEVELS, _SHADES = " ▁▂▃▄▅▆▇█", "░░▒▒▓▓█"
_SIGNS = {"soft": "~", "hard": "!", "dead": "·"}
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


def _level(effect: float, typical: float) -> str:
    """A step for each factor of 3 below the program's large effects."""
    if not effect > 0:
        return "?" if math.isnan(effect) else " "
    return _LEVELS[max(7 + round(math.log(min(max(effect / typical, 1e-9), 1), 3)), 1)]


def formula_lines(scene: Scene, arm: ArmSnapshot, model: Model, width: int) -> list[Strip]:
    short = len(model.program.lines) <= _SHORT
    return wrapped(model.readable, width, scene.colour(arm)) if short else []


def listing(scene: Scene, arm: ArmSnapshot, model: Model, width: int, below: int) -> _Lazy:
    """A listing, and under it `below` lines of its formula."""
    palette, colour = scene.palette, scene.colour(arm)
    lines = annotated_listing(model)
    effects = sorted(each.effect for each in lines if 0 < each.effect < math.inf) or [1.0]
    digits, roomy = len(str(len(lines))), width >= 27
    kinds = arm.settings.line_kinds
    words = (kind.ljust(max(map(len, kinds))) for kind in kinds)
    tags = dict(zip(_SIGNS, words, strict=True)) if roomy else _SIGNS
    room = width - digits - len(tags["dead"]) - 3 - roomy
    texts = [each.text.partition(" (γ")[0] for each in lines]
    tight = max(map(len, texts), default=0) > room
    tail = formula_lines(scene, arm, model, width)
    if len(tail) > below > 0:
        tail[below - 1] = line((fitted(tail[below - 1].text + tail[below].text, width), colour))
    tail = [*tail, *[line()] * below][:below]
    dim = palette.tint(palette.faint, 0.8)
    styles = {
        "soft": (colour, palette.text),
        "hard": (f"bold {palette.warning}", f"bold {palette.text}"),
        "dead": (dim, dim),
    }

    def make(index: int) -> Strip:
        if index >= len(lines):
            return tail[index - len(lines)]
        _, kind, gamma, effect = lines[index]
        tag, text = tags[kind], texts[index]
        if kind == "soft" and gamma != model.gamma:  # the line has a γ of its own
            tag = _SHADES[int(gamma * 6)] + (f"{gamma:.2f}"[1:] if roomy else "")
        return line(
            (f"{index + 1:>{digits}}{' ' * roomy}", palette.faint),
            (f"{tag} ", styles[kind][0]),
            (
                fitted(text.replace(" ", "") if tight and ":=" in text else text, room),
                styles[kind][1],
            ),
            (" " + _level(effect, effects[len(effects) * 9 // 10]), colour),
        )

    return _Lazy(len(lines) + len(tail), make)


class ProgramsPane(Pane):
    key, heading, follows_end, weight = "programs", "Programs", True, 3
    explanation = (
        "The best program of each arm's leading run, or of the run chosen with [ and ]. A soft "
        "line (~) blends into its register, a HARD one (!) overwrites it, and a dead one (·) never "
        "reaches the result; so too an inactive Cartesian node. The bar is how much the error "
        "changes without the line: ▇ for the program's largest changes, and a step less for each "
        "factor of 3. The "
        "programs are aligned at their ends, where the result is made."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        arms = scene.arms_that_fit((width + 1) // (18 if width < 56 else 29))
        each, faint = (width + 1) // len(arms) - 1, scene.palette.faint
        # The listings end on one line, and no long formula pushes them out of sight.
        room = max(
            height // 4, height - 1 - max(len(annotated_listing(scene.model(arm))) for arm in arms)
        )
        below = min(
            max(len(formula_lines(scene, arm, scene.model(arm), each)) for arm in arms), room
        )
        columns, titles = [listing(scene, arm, scene.model(arm), each, below) for arm in arms], []
        for arm in arms:
            run, error = scene.candidate(arm).run + 1, scene.model(arm).error
            tail = number(error)
            if arm.has(Trait.INDEPENDENT_RUNS):
                tail = f"run {run} · {tail}"
            tails = [
                f" · {tail}",
                " " + tail.replace("run ", "#").replace(" ·", ""),
                f" {number(error, 2)}",
                "",
            ]
            tail = next((t for t in tails if len(arm.settings.name + t) <= each), "")
            name = fitted(arm.settings.name, each - len(tail)).rstrip()
            titles.append(line((name, f"bold {scene.colour(arm)}"), (tail, scene.colour(arm))))
        length = max(map(len, columns))

        def make(index: int) -> Strip:
            places = [(column, index - length + len(column)) for column in columns]
            return beside(
                (c[place] if place >= 0 else Strip([]) for c, place in places), each, faint
            )

        which = " · leading runs" if scene.view.run is None else f" · run {scene.view.run + 1}"
        if not scene.arm.has(Trait.INDEPENDENT_RUNS):
            which = ""
        legend = "~ soft  ! hard  · dead" if each < 27 else ""
        return Picture(
            self.heading + which, _Lazy(length, make), [beside(titles, each, faint)], legend
        )
