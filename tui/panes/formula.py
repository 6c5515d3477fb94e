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
        from mwm.core.result.findings import recommended, remarks, rivals

        arm, shown = scene.arm, scene.candidate(scene.arm)
        model = scene.model(arm)
        lines = wrapped(model.readable, width, f"bold {scene.colour(arm)}")
        palette, setup, said = scene.palette, scene.origin(arm).setup, list[str]()
        if not (arm.has(Trait.FRONT) and shown == arm.best):  # a long program would hide them
            lines[:0] = [
                row for text in model.warnings for row in wrapped(text, width, palette.warning)
            ]
        else:
            said = remarks(setup, model)
            if setup.settings.folds and scene.frame.state != "running":
                model = recommended(setup, scene.frame.snapshot, arm)
            if model.held_out_error is not None:
                said.append(
                    f"Error on rows that the search never saw: {number(model.held_out_error)}."
                )
            others = [scene.model(arm, each.found).readable for each in rivals(setup, arm)]
            said += ["The rows cannot tell it from:", *others] if others else []
        for paragraph, style in ((said, ""), (model.problem.notes[:1], palette.faint)):
            lines += [line()] * (bool(paragraph) and height > 8)
            lines += [row for text in paragraph for row in wrapped(text, width, style)]
        for note in model.problem.notes[1:]:
            lines += wrapped(note, width, palette.warning)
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
