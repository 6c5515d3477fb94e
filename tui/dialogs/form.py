"""A dialog of labelled fields."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Static

from mwm.core.errors import UserError
from mwm.tui.dialogs.dialog import Dialog


class Form(Dialog[None]):
    """Enter passes the fields to `submit`. If that refuses them, the dialog stays and says why."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("escape", "close"),
        Binding("down,tab", "app.focus_next", priority=True),
        Binding("up,shift+tab", "app.focus_previous", priority=True),
    ]

    def __init__(
        self,
        heading: str,
        hint: str,
        fields: Mapping[str, str],
        submit: Callable[[dict[str, str]], None],
    ) -> None:
        super().__init__()
        self.heading, self.hint, self.submit = heading, hint, submit
        self.inputs = {label: self.make_input(value) for label, value in fields.items()}
        self.message = Static(classes="message", markup=False)

    def on_mount(self) -> None:
        self.set_focus(next(iter(self.inputs.values())))

    def make_input(self, value: str) -> Input:
        return Input(value, compact=True)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False) as box:
            box.border_subtitle = "enter confirms · esc closes"
            yield Static(self.heading, classes="heading", markup=False)
            yield Static(self.hint, classes="hint", markup=False)
            for label, field in self.inputs.items():
                name = Label(label)
                name.styles.width = max(map(len, self.inputs)) + 2
                yield Horizontal(name, field, classes="field")
            yield self.message

    def on_input_submitted(self) -> None:
        if self.closed:
            return
        try:
            self.submit({label: field.value.strip() for label, field in self.inputs.items()})
        except (UserError, OSError) as error:
            self.message.update(str(error))
        else:
            self.close()
