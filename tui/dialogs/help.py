"""The help screen: the keys, and each pane for a newcomer."""

from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from mwm.tui.keys import GROUPS
from mwm.tui.panes.catalogue import PANES

INTRODUCTION = (
    "Genetic programming breeds small programs until one fits a target. An arm is one setting of "
    "one algorithm, and has many independent runs; * marks one that you have steered.\n\n"
    "γ is how hard an assignment is: a register becomes γ·new + (1−γ)·old. At 1 that is ordinary "
    "overwriting. Below 1 a register remembers, so a small change to a program makes a small "
    "change to its result, and evolution can refine a solution step by step."
)


def _section(
    title: str, rows: list[tuple[str, str]], colour: str, gap: int = 0
) -> list[RenderableType]:
    table = Table.grid(padding=(0, 2, gap, 0))
    table.add_column(style=f"bold {colour}", width=12)
    for row in rows:
        table.add_row(*map(Text, row))
    return [Text(f"\n{title}", "bold"), table]


class Help(ModalScreen[None]):
    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [("escape,question_mark,q", "dismiss")]

    def __init__(self, colour: str) -> None:
        super().__init__()
        self.colour = colour

    def compose(self) -> ComposeResult:
        parts: list[RenderableType] = [Text(INTRODUCTION)]
        for title, group in GROUPS.items():
            parts += _section(title, [(keys.shown, keys.meaning) for keys in group], self.colour)
        panes = [
            (f"{digit} {pane.heading}", pane.explanation) for digit, pane in enumerate(PANES, 1)
        ]
        with VerticalScroll(classes="dialog wide") as box:
            box.border_title, box.border_subtitle = (
                "Help",
                "↓ for more keys and the panes · esc closes",
            )
            yield Static(Group(*parts, *_section("Panes", panes, self.colour, 1)))
