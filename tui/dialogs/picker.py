"""A picker is a list from which the user picks a preset or a pane."""

from collections.abc import Mapping
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import OptionList, Static
from textual.widgets.option_list import Option

from mwm.tui.dialogs.dialog import Dialog

# Names are padded to this many columns, so that their descriptions line up.
NAME_WIDTH = 20


class Picker(Dialog[str]):
    """Its answer is the name that was picked.

    `descriptions` has a line on each name. A `complaint` stands above the list, and says why the
    last choice could not start. With `q_quits`, q ends the app and not only the dialog.
    """

    AUTO_FOCUS = "*"
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "close"), ("q", "leave")]

    def __init__(
        self,
        heading: str,
        descriptions: Mapping[str, str],
        complaint: str = "",
        q_quits: bool = False,
    ) -> None:
        super().__init__()
        self._heading = heading
        self._descriptions = descriptions
        self._complaint = complaint
        self._q_quits = q_quits

    def compose(self) -> ComposeResult:
        if self._complaint:
            yield Static(self._complaint, classes="dialog wide message", markup=False)
        options = [
            Option(Text.assemble((name.ljust(NAME_WIDTH), "bold"), description), id=name)
            for name, description in self._descriptions.items()
        ]
        option_list = OptionList(*options, classes="dialog wide")
        option_list.border_title = self._heading
        option_list.border_subtitle = "enter starts · q quits" if self._q_quits else "enter shows"
        yield option_list

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.close(event.option.id)

    def action_leave(self) -> None:
        if self._q_quits:
            self.app.exit()
        self.close()
