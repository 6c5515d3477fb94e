"""The help explains the keys, the pages and the panes to a newcomer.

It leaves out whatever does not apply to the selected arm. If a pane on the screen looks inside a
single run, the help begins with the panes on the screen, in place of the introduction.
"""

from collections.abc import Iterable
from typing import ClassVar

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from mwm.core.search.settings import Trait
from mwm.tui import keys
from mwm.tui.dialogs.dialog import Dialog
from mwm.tui.pages import pages_for
from mwm.tui.panes.catalogue import DIGITS, PANES
from mwm.tui.panes.pane import Pane
from mwm.tui.scene import Scene

# The introduction has the sentences of each trait that the selected arm has.
INTRODUCTION = {
    Trait.NONE: "Genetic programming breeds small programs until one fits a target.",
    Trait.INDEPENDENT_RUNS: (
        "An arm is one setting of one algorithm, and has many independent runs; * marks one that "
        "you have steered."
    ),
    Trait.FRONT: (
        "A fit keeps the best formula of each size, and recommends the simplest that the data "
        "support. t scores a formula of your own."
    ),
    Trait.GAMMA: (
        "\n\nγ is how hard an assignment is: a register becomes γ·new + (1−γ)·old. At 1 that is "
        "ordinary overwriting. Below 1 a register remembers, so a small change to a program makes "
        "a small change to its result, and evolution can refine a solution step by step."
    ),
}
# Each section is a table of terms and their explanations, with these sizes in columns.
TERM_WIDTH = 12
COLUMN_GAP = 2


class Help(Dialog[None]):
    """Before an experiment has started there is no scene, and it shows only what always applies."""

    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [("escape,question_mark,q", "close")]

    def __init__(self, term_colour: str, scene: Scene | None) -> None:
        super().__init__()
        self._term_colour = term_colour
        self._scene = scene

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog wide") as box:
            box.border_title = "Help"
            box.border_subtitle = "↓ for more · esc closes"
            yield Static(self._contents())

    def _contents(self) -> Group:
        shown_keys = self._scene.panes if self._scene else ()
        shown_panes = [pane for pane in PANES if pane.key in shown_keys]
        if any(pane.looks_inside_run for pane in shown_panes):
            return Group(self._pane_section(shown_panes), *self._key_and_page_sections())
        introduction = " ".join(text for trait, text in INTRODUCTION.items() if self._has(trait))
        outer_panes = [pane for pane in PANES if not pane.looks_inside_run]
        return Group(
            Text(introduction), *self._key_and_page_sections(), self._pane_section(outer_panes)
        )

    def _has(self, trait: Trait) -> bool:
        if self._scene is None:
            return trait == Trait.NONE
        return self._scene.arm.has(trait)

    def _key_and_page_sections(self) -> list[Group]:
        sections = []
        for heading, rows in keys.SECTIONS.items():
            offered = [(row.shown, row.meaning) for row in rows if row.is_offered(self._scene)]
            sections.append(self._section(heading, offered))
        if self._scene:
            pages = pages_for(self._scene.arm.settings).values()
            questions = [(page.name, page.question) for page in pages]
            sections.append(self._section("Pages, which w turns", questions))
        return sections

    def _pane_section(self, panes: list[type[Pane]]) -> Group:
        explanations = [
            (f"{DIGITS.get(pane, '')} {pane.heading}".strip(), pane.explanation)
            for pane in panes
            if self._has(pane.needs)
        ]
        return self._section("Panes", explanations, lines_between=1)

    def _section(
        self, heading: str, entries: Iterable[tuple[str, str]], lines_between: int = 0
    ) -> Group:
        table = Table.grid(padding=(0, COLUMN_GAP, lines_between, 0))
        table.add_column(style=f"bold {self._term_colour}", width=TERM_WIDTH)
        for term, explanation in entries:
            table.add_row(Text(term), Text(explanation))
        return Group(Text(f"\n{heading}", "bold"), table)
