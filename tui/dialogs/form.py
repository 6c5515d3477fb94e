"""A form is a dialog with a heading, a hint and labelled fields of text."""

from collections.abc import Callable, Mapping
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Static

from mwm.core.errors import UserError
from mwm.tui.dialogs.dialog import Dialog

# This many columns lie between the longest label and the fields.
LABEL_GAP = 2


class Form(Dialog[None]):
    """`fields` gives each label and its first text. Enter passes the edited texts to `submit`.

    If `submit` raises a `UserError` or an `OSError`, the form stays open and shows the message.
    """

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
        self.inputs = {label: self.make_input(text) for label, text in fields.items()}
        self.message = Static(classes="message", markup=False)  # It stands below the fields.
        self._heading = heading
        self._hint = hint
        self._submit = submit

    def make_input(self, text: str) -> Input:
        """Return the widget for one field. A subclass may use another kind."""
        return Input(text, compact=True)

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog", can_focus=False) as box:
            box.border_subtitle = "enter confirms · esc closes"
            yield Static(self._heading, classes="heading", markup=False)
            yield Static(self._hint, classes="hint", markup=False)
            for label, field in self.inputs.items():
                label_widget = Label(label)
                label_widget.styles.width = max(map(len, self.inputs)) + LABEL_GAP
                yield Horizontal(label_widget, field, classes="field")
            yield self.message

    def on_mount(self) -> None:
        first_field = next(iter(self.inputs.values()))
        self.set_focus(first_field)

    def on_input_submitted(self) -> None:
        if self.closed:
            return
        texts = {label: field.value.strip() for label, field in self.inputs.items()}
        try:
            self._submit(texts)
        except (UserError, OSError) as error:
            self.message.update(str(error))
        else:
            self.close()
