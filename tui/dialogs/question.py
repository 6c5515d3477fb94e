"""The dialog that asks a question of yes or no."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from mwm.tui.dialogs.dialog import Dialog


class Question(Dialog[bool]):
    """Its answer is True if the user agrees, and otherwise None."""

    BINDINGS: ClassVar[list[BindingType]] = [("enter,y", "agree"), ("escape,n,q", "close")]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def compose(self) -> ComposeResult:
        box = Static(self.text, classes="dialog", markup=False)
        box.border_subtitle = "enter or y confirms · esc closes"
        yield box

    def action_agree(self) -> None:
        self.close(True)
