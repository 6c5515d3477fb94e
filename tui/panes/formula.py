"""The Formula pane shows the selected arm's program as a formula, and for a fit also its report.

An arm with a front is a fit. It recommends one of its formulas, and the user may pick another. The
recommended formula's rivals are the other formulas that the rows support about as well.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from textual.strip import Strip

from mwm.core.fitting.constants import aligned
from mwm.tui.model_cache import cross_validated_report, model_of, report_on
from mwm.tui.panes.pane import Pane, Picture, line, pad_or_cut, wrapped
from mwm.tui.scene import Scene
from mwm.tui.text import number, operations

if TYPE_CHECKING:
    from mwm.core.report.fit_report import FormulaReport

# A shorter pane has no room for blank lines between its paragraphs.
_LEAST_HEIGHT_FOR_BLANK_LINES = 9
# Where the constants' table is too wide, a group's label is cut to this width.
_BRIEF_LABEL_WIDTH = 10


def _paragraph(sentences: Iterable[str], width: int, style: str = "") -> list[Strip]:
    """Wrap each sentence that is not empty, starting on a line of its own."""
    return [row for sentence in sentences if sentence for row in wrapped(sentence, width, style)]


def _constants(report: FormulaReport, width: int, faint: str) -> list[Strip]:
    """Show the constants as tables, or if those are too wide, only as value ± error."""
    lines = _paragraph([report.constants_lead], width, faint)
    tables = [aligned(table) for table in report.constants_tables]
    if any(len(row) > width for table in tables for row in table):
        brief = []
        for constant in report.model.constants:
            label = pad_or_cut(constant.group or "", _BRIEF_LABEL_WIDTH).rstrip()
            brief.append([constant.name, label, constant.short])
        return lines + _paragraph(aligned(brief), width)
    for header, *rows in tables:
        lines.append(line((header, faint)))
        lines += [line((row, "")) for row in rows]
    return lines


def _sentences_on_fit(scene: Scene, shown: FormulaReport) -> list[str]:
    """Return the report's sentences on the user's own models, and on the formula shown."""
    from mwm.core.report.fit_report import RIVALS_LEAD, FitReport  # It needs Numba, which is slow.

    arm = scene.arm
    setup = scene.origin(arm).setup
    fit = FitReport(setup, scene.frame.snapshot, arm, make_model=model_of)
    is_recommended = scene.candidate(arm) == arm.best
    # Cross-validation takes too long to repeat for every frame of a running search.
    if is_recommended and setup.settings.folds and scene.frame.state != "running":
        shown = cross_validated_report(setup, scene.frame.snapshot, arm)
    sentences = [*fit.verdict, *shown.sentences, shown.assumption]
    if is_recommended and fit.rivals:
        sentences += [RIVALS_LEAD, *(rival.readable for rival in fit.rivals)]
    return sentences


class FormulaPane(Pane):
    """It shows the formula, its constants, the report's sentences and the notes on the table."""

    key = "formula"
    heading = "Formula"
    height_weight = 4
    explanation = (
        "The selected arm's program as a formula, a fit's constants with their standard errors and "
        "95% intervals, and what was read from the table. Numbers are rounded here only as far as "
        "does no harm; exports keep every digit. t fits or scores a formula of your own."
    )

    def _title(self, scene: Scene) -> str:
        """On a front, also say which of its formulas this is."""
        parts = [self.heading]
        if scene.arm.front:
            shown = scene.candidate(scene.arm)
            if shown.stated:  # It is one of the user's own models.
                parts.append("yours")
            parts.append("recommended" if shown == scene.arm.best else "picked")
        return " · ".join(parts)

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        palette = scene.palette
        model = scene.model(scene.arm)
        report = report_on(model)
        # The first note says what was read from the table, and the others what was left out.
        what_was_read = model.problem.notes[:1]
        left_out = list(model.problem.notes[1:])

        lines = []
        sentences = []
        urgent = left_out
        if scene.arm.front:
            sentences = _sentences_on_fit(scene, report)
            urgent = [*model.warnings, *left_out]
        else:  # An evolved program is often so long that it would hide a warning below it.
            lines += _paragraph(model.warnings, width, palette.warning)
        lines += wrapped(model.readable, width, f"bold {scene.colour(scene.arm)}")
        lines += _constants(report, width, palette.faint)
        paragraphs = (_paragraph(sentences, width), _paragraph(what_was_read, width, palette.faint))
        for paragraph in filter(None, paragraphs):
            if height >= _LEAST_HEIGHT_FOR_BLANK_LINES:
                lines.append(line())
            lines += paragraph
        lines += _paragraph(left_out, width, palette.warning)

        head = []
        if urgent and len(lines) > height:  # The head stays in sight while the rest scrolls.
            head.append(line((pad_or_cut(" ".join(urgent), width), palette.warning)))
        subtitle = f"{operations(model.operations)} · error {number(model.error)}"
        return Picture(self._title(scene), lines, head, subtitle=subtitle)
