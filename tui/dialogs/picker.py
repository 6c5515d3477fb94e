"""A list to pick from: presets or panes."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from mwm.tui.dialogs.dialog import Dialog


class Picker(Dialog[str]):
    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "close"), ("q", "leave")]

    def __init__(
        self, heading: str, choices: Mapping[str, str], problem: str = "", q_quits: bool = False
    ) -> None:
        """`choices` describes each name. `problem` says why the last choice could not start."""
        super().__init__()
        self.heading, self.choices, self.problem = heading, choices, problem
        self.q_quits = q_quits

    def action_leave(self) -> None:
        if self.q_quits:
            self.app.exit()
        self.close()

    def compose(self) -> ComposeResult:
        options = OptionList(
            *(
                Option(Text.assemble((f"{name:20}", "bold"), description), id=name)
                for name, description in self.choices.items()
            ),
            classes="dialog wide",
        )
        options.border_title = self.heading
        options.border_subtitle = "enter starts · q quits" if self.q_quits else "enter shows"
        if self.problem:
            yield Static(self.problem, classes="dialog wide message", markup=False)
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(event.option.id)
