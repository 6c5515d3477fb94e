"""What every dialog shares."""

import asyncio
from typing import TypeVar

from textual.screen import ModalScreen

T = TypeVar("T")


class Dialog(ModalScreen[T]):
    """Keys come faster than screens go, so a second Enter or Esc can reach a closed dialog."""

    def __init__(self) -> None:
        super().__init__()
        self.ready, self.closed = asyncio.Event(), False

    def on_mount(self) -> None:
        self.ready.set()

    def close(self, result: T | None = None) -> None:
        if not self.closed:
            self.closed = True
            self.dismiss(result)

    def action_close(self) -> None:
        self.close()
