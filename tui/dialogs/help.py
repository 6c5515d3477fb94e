"""The help screen: the keys, and each pane for a newcomer."""

from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from mwm.core.search.settings import Trait
from mwm.tui.dialogs.dialog import Dialog
from mwm.tui.keys import GROUPS
from mwm.tui.pages import pages_for
from mwm.tui.panes.catalogue import DIGITS, PANES
from mwm.tui.scene import Scene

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


def _section(
    title: str, rows: list[tuple[str, str]], colour: str, gap: int = 0
) -> list[RenderableType]:
    table = Table.grid(padding=(0, 2, gap, 0))
    table.add_column(style=f"bold {colour}", width=12)
    for row in rows:
        table.add_row(*map(Text, row))
    return [Text(f"\n{title}", "bold"), table]


class Help(Dialog[None]):
    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [("escape,question_mark,q", "close")]

    def __init__(self, colour: str, scene: Scene | None) -> None:
        super().__init__()
        self.colour, self.scene = colour, scene

    def _has(self, trait: Trait) -> bool:
        return self.scene.arm.has(trait) if self.scene else not trait

    def compose(self) -> ComposeResult:
        introduction = " ".join(text for trait, text in INTRODUCTION.items() if self._has(trait))
        parts: list[RenderableType] = [Text(introduction)]
        for title, group in GROUPS.items():
            rows = [(keys.shown, keys.meaning) for keys in group if keys.apply(self.scene)]
            parts += _section(title, rows, self.colour)
        scene = self.scene
        shown = scene.panes if scene else ()
        elsewhere = scene is not None and any(pane.inner and pane.key in shown for pane in PANES)
        if scene:
            pages = [(name, page.question) for name, page in pages_for(scene.arm.settings).items()]
            parts += _section("Pages, which w turns", pages, self.colour)
        panes = [
            (f"{DIGITS.get(pane, '')} {pane.heading}".strip(), pane.explanation)
            for pane in PANES
            if self._has(pane.needs) and (pane.key in shown if elsewhere else not pane.inner)
        ]
        with VerticalScroll(classes="dialog wide") as box:
            box.border_title, box.border_subtitle = (
                "Help",
                "↓ for more · esc closes",
            )
            about = _section("Panes", panes, self.colour, 1)
            yield Static(Group(*about, *parts[1:]) if elsewhere else Group(*parts, *about))
