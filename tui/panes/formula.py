from mwm.core.search.interface import Trait
from mwm.tui.panes.pane import Pane, Picture, fitted, line, wrapped
from mwm.tui.text import number, operations
from mwm.tui.view import Scene


class FormulaPane(Pane):
    key, heading = "formula", "Formula"
    explanation = (
        "The selected arm's program as a formula, and what was read from the table. Numbers are "
        "rounded here only as far as does no harm; exports keep every digit. t scores a formula "
        "or a listing of your own, and can seed the search with it."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        arm, shown = scene.arm, scene.candidate(scene.arm)
        model = scene.model(arm)
        lines = wrapped(model.readable, width, f"bold {scene.colour(arm)}")
        for note in model.problem.notes:
            style = scene.palette.warning if note != model.problem.notes[0] else scene.palette.faint
            lines += [line()] * (note == model.problem.notes[0] and height > 8) + wrapped(
                note, width, style
            )
        # What was left out of the table stays in sight, however long the formula.
        left_out = " ".join(model.problem.notes[1:]) if len(lines) > height else ""
        head = [line((fitted(left_out, width), scene.palette.warning))] if left_out else []
        which = " · recommended" if shown == arm.best else " · picked"
        return Picture(
            self.heading + which * arm.has(Trait.FRONT),
            lines,
            head,
            subtitle=f"{operations(model.operations)} · error {number(model.error)}",
        )
