import math

from mwm.core.search.interface import Trait
from mwm.tui.panes.pane import Pane, Picture, bar, fitted, line
from mwm.tui.text import number
from mwm.tui.view import Scene


class FrontPane(Pane):
    key, heading, weight = "front", "Error against size", 3
    needs, otherwise = Trait.FRONT, "Only a fit keeps a front: mwm-tui --data TABLE"
    explanation = (
        "For a fit: the best formula of each size, with its error on the training rows and on rows "
        "that the search never saw. ★ is the recommended one, the simplest that the data support. "
        "[ and ] pick another to show and export."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        arm, faint = scene.arm, scene.palette.faint
        shown, colour = scene.candidate(arm), scene.colour(arm)
        front = arm.pareto
        logs = [math.log(min(max(each.held_out or 0, 1e-300), 1e300)) for each in front]
        low, high = min(logs), max(logs[0], min(logs) + 1e-9)
        place = sum(each.size < shown.size for each in front)
        first = max(min(place - height // 2 + 1, len(front) - height + 1), 0)
        bars, lines = min(max(width - 25, 0), 12), []
        for each, log in list(zip(front, logs, strict=True))[first : first + max(height - 1, 1)]:
            style = f"bold {colour}" if each == shown else ""
            text = (
                f"{'▶' if each == shown else ' '}{'★' if each == arm.best else ' '}{each.size:>3}"
            )
            text += f"{number(each.error):>9} {number(each.held_out or 0):>9} "
            room = width - 26 - bars
            formula = scene.model(arm, each).rounded.text("; ") if room > 12 else ""
            lines.append(
                line(
                    (text, style),
                    (
                        bar(0.05 + 0.95 * (log - low) / (high - low), bars),
                        scene.palette.tint(colour, 0.6),
                    ),
                    (" " + fitted(formula, room), style or faint),
                )
            )
        head = line((f"{'ops':>5}{'training':>9} {'held out':>9}", faint))
        return Picture(
            self.heading, lines, [head], f"{scene.problem(arm).measure.title} · [ ] pick"
        )
