from textual.strip import Strip

from mwm.core.fitting.constants import ASSUMPTION, aligned, short_tables
from mwm.core.search.settings import Trait
from mwm.tui.model_cache import remarks_on
from mwm.tui.panes.pane import Pane, Picture, fitted, line, wrapped
from mwm.tui.scene import Scene
from mwm.tui.text import number, operations


def _constants(scene: Scene, width: int) -> list[Strip]:
    model, faint = scene.model(scene.arm), scene.palette.faint
    form = wrapped(model.named, width, faint) * (bool(model.constants) and not model.has_names)
    lines = list(form)
    for table in short_tables(model.constants, model.problem.groups.title):
        if max(map(len, rows := aligned(table))) > width:
            break
        lines += [line((rows[0], faint)), *(line((row, "")) for row in rows[1:])]
    else:
        return lines
    brief = [[c.name, fitted(c.group or "", 10).rstrip(), c.short] for c in model.constants]
    return form + [each for row in aligned(brief) for each in wrapped(row, width)]


class FormulaPane(Pane):
    key, heading, weight = "formula", "Formula", 4
    explanation = (
        "The selected arm's program as a formula, a fit's constants with their standard errors and "
        "95% intervals, and what was read from the table. Numbers are rounded here only as far as "
        "does no harm; exports keep every digit. t fits or scores a formula of your own."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.report.findings import recommended, rivals, verdict

        arm, shown = scene.arm, scene.candidate(scene.arm)
        model = scene.model(arm)
        lines = wrapped(model.readable, width, f"bold {scene.colour(arm)}")
        palette, setup, said = scene.palette, scene.origin(arm).setup, list[str]()
        lines += _constants(scene, width)
        if not arm.has(Trait.FRONT):  # a long program would hide them
            lines[:0] = [
                row for text in model.warnings for row in wrapped(text, width, palette.warning)
            ]
        else:
            said = [*verdict(setup, arm), *remarks_on(setup, model)]
            said += [ASSUMPTION] * bool(model.constants)
        if arm.has(Trait.FRONT) and shown == arm.best:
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
        # A spike and what was left out of the table stay in sight, however long the formula.
        urgent = [*model.warnings * arm.has(Trait.FRONT), *model.problem.notes[1:]]
        left_out = " ".join(urgent) if len(lines) > height else ""
        head = [line((fitted(left_out, width), scene.palette.warning))] if left_out else []
        which = " · yours" * bool(shown.stated) + (
            " · recommended" if shown == arm.best else " · picked"
        )
        return Picture(
            self.heading + which * arm.has(Trait.FRONT),
            lines,
            head,
            subtitle=f"{operations(model.operations)} · error {number(model.error)}",
        )
