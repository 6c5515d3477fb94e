"""The base of every dialog, which makes it safe for keys that come faster than screens change."""

import asyncio
from typing import TypeVar

from textual.screen import ModalScreen

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer]):
    """A dialog covers the monitor until it is closed, with an answer or with None."""

    def __init__(self) -> None:
        super().__init__()
        # The app holds further keys back until this is set, so that none of them is lost.
        self.ready = asyncio.Event()
        self.closed = False

    def on_mount(self) -> None:
        # Textual calls this as well as a subclass's own `on_mount`.
        self.ready.set()

    def close(self, answer: Answer | None = None) -> None:
        """Close the dialog, only once. A second Enter or Esc can reach it before it has gone."""
        if not self.closed:
            self.closed = True
            self.dismiss(answer)

    def action_close(self) -> None:
        self.close()
