"""The feed that shows one record, or several side by side, and follows them if they grow."""

from __future__ import annotations

import math
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from mwm.tui.feeds.feed import Feed, OnRefusal
from mwm.tui.feeds.frame import State

if TYPE_CHECKING:
    from mwm.core.record.reader import Record

# The feed looks this often at whether a record has grown.
POLL_SECONDS = 0.25
# For this long after a record has grown, the header says "following".
FOLLOWING_SECONDS = 5.0


class RecordFeed(Feed):
    """It only reads. Another process may be writing the records meanwhile."""

    def __init__(self, on_refusal: OnRefusal, *paths: Path) -> None:
        super().__init__(on_refusal)
        self.path = paths[0]
        self._paths = paths

    def serve(self) -> None:
        from mwm.core.record.views import SideBySide, open_record

        with ExitStack() as stack:
            sources = [stack.enter_context(open_record(path)) for path in self._paths]
            record = SideBySide(sources) if len(sources) > 1 else sources[0]
            self._follow(record, sources)

    def _follow(self, record: Record, sources: list[Record]) -> None:
        """Make a frame whenever the record or its state changes, or the screen asks for one."""
        from mwm.tui.feeds.frame_maker import FrameMaker, Progress

        frame_maker = FrameMaker(record)
        last_stamp = None  # A record's stamp changes whenever something is written to it.
        grew_at = -math.inf
        while not self.controls.stopping:
            stamp = record.write_stamp
            has_changed = stamp != last_stamp
            now = time.monotonic()
            if has_changed and last_stamp:
                grew_at = now
            last_stamp = stamp
            state: State = "following" if now - grew_at < FOLLOWING_SECONDS else "record"

            if has_changed or self.frame is None:
                _refuse_abandoned(sources)
            if has_changed:
                frame_maker.forget_snapshot()
            state_is_new = self.frame is not None and self.frame.state != state
            if (self._frame_is_owed or has_changed or state_is_new) and record.last:
                self._publish(frame_maker.make(Progress(state), self._cursor, self._selected_arm))
            self.controls.answer(POLL_SECONDS)


def _refuse_abandoned(records: list[Record]) -> None:
    """Raise a `UserError` if a record has no generation, and nobody is writing one."""
    from mwm.core.record.writer import has_writer

    for record in records:
        if not record.last and not has_writer(record.path):
            record.snapshot()  # This raises the error, which says why there is nothing to show.
