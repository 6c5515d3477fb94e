from __future__ import annotations

import math
from typing import TYPE_CHECKING

from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture, bar, fitted, line
from mwm.tui.scene import Scene
from mwm.tui.text import compact, number

if TYPE_CHECKING:
    from mwm.core.model.model import Model


def _text(model: Model, wanted: bool) -> str:
    """The digits that constants deserve take too long to work out for a whole front."""
    from mwm.core.formula.printer import Notation

    return (model.rounded if wanted or model.has_names else model.written(Notation(3))).text("; ")


class FrontPane(Pane):
    key, heading, weight = "front", "Error against size", 3
    needs, otherwise = Trait.FRONT, "Only a fit keeps a front: mwm-tui --data TABLE"
    explanation = (
        "For a fit: the best formula of each size. ★ is the recommended one, which describes the "
        "rows most briefly, and the third column says by how many nats the others are longer. ≈ "
        "marks those that the rows cannot tell from it, and ◆ your own models. [ and ] pick "
        "another to show and export."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        arm, faint = scene.arm, scene.palette.faint
        shown, colour = scene.candidate(arm), scene.colour(arm)
        front = arm.pareto
        logs = [math.log(min(max(each.error, 1e-300), 1e300)) for each in front]
        low, high = min(logs), max(logs[0], min(logs) + 1e-9)
        place = scene.place_on_front(arm)
        first = max(min(place - height // 2 + 1, len(front) - height + 1), 0)
        bars, lines = min(max((width - 22) // 4, 0), 10), []
        for each, log in list(zip(front, logs, strict=True))[first : first + max(height - 1, 1)]:
            style = f"bold {colour}" if each == shown else ""
            longer = math.nan if each.length is None else each.length - (arm.best.length or 0)
            mark = "★" if each == arm.best else "≈" if longer < RIVALRY else " "
            text = f"{'▶' if each == shown else ' '}{mark}{each.size:>3}"
            nats = (
                ""
                if each == arm.best
                else f"{longer:+.1f}"
                if abs(longer) < 100
                else compact(longer)
            )
            text += f"{number(each.error):>9} {nats.replace('nan', ''):>6} "
            room = width - 23 - bars
            formula = _text(scene.model(arm, each), each in (shown, arm.best)) if room > 8 else ""
            formula = "◆ " * bool(each.stated) + formula
            lines.append(
                line(
                    (text, style),
                    (
                        bar(0.05 + 0.95 * (log - low) / (high - low), bars),
                        scene.palette.tint(colour, 0.6),
                    ),
                    (" " + fitted(formula, room), style or faint * (not each.stated)),
                )
            )
        head = line((f"{'ops':>5}{'error':>9} {'nats':>6}", faint))
        return Picture(
            self.heading,
            lines,
            [head],
            f"{scene.model(arm, arm.best).problem.measure.title} · [ ] pick",
        )
