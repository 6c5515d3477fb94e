"""The list of presets to pick from."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from mwm.core.settings.presets import descriptions


class Picker(ModalScreen[str | None]):
    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss"), ("q", "app.quit")]

    def __init__(self, problem: str) -> None:
        """`problem` says why the last choice could not start."""
        super().__init__()
        self.problem = problem

    def compose(self) -> ComposeResult:
        options = OptionList(
            *(
                Option(Text.assemble((f"{name:20}", "bold"), description), id=name)
                for name, description in descriptions().items()
                if not name.startswith("study-")
            ),
            classes="dialog wide",
        )
        options.border_title, options.border_subtitle = "Pick a preset", "enter starts · q quits"
        if self.problem:
            yield Static(self.problem, classes="dialog wide message", markup=False)
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option.id)
