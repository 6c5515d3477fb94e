"""A frame is all that the screen shows of an experiment at one moment.

A feed's thread makes frames, and other threads read them, so a frame never changes.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from mwm.core.experiment.commands import Event, Extend
from mwm.core.search.settings import ArmSettings

if TYPE_CHECKING:
    from mwm.core.arrays import Array
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import Snapshot
    from mwm.tui.feeds.held_out_errors import HeldOutErrors

# The first three are states of an experiment that the monitor runs. A file that it has opened is a
# "record", or "following" while another process is adding to it.
State = Literal["running", "paused", "finished", "record", "following"]

# Charts and the header show the arms of a large study this many at a time, one for each colour.
ARMS_AT_ONCE = 8


def arms_shown_with(index: int) -> range:
    """Return the indices of the arms shown together with this one. The last may not exist."""
    first = index // ARMS_AT_ONCE * ARMS_AT_ONCE
    return range(first, first + ARMS_AT_ONCE)


class Window(NamedTuple):
    """The first and the last generation that the charts show."""

    first: int
    last: int


class Origin(NamedTuple):
    """The record that an arm comes from. With several records side by side, arms differ in this."""

    path: Path
    setup: Setup
    name: str  # the arm's name in that record; on the screen it may have a prefix
    script: list[Event]  # the commands that lead from that record's seeds to its present


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame:
    """An experiment at one moment. Its dictionaries are keyed by an arm's index."""

    setup: Setup
    path: Path
    origins: dict[int, Origin]

    # These say how the experiment stands now, whichever generation is shown.
    state: State
    ending: str | None  # why it has finished, if it has
    plan: Extend  # the limits at which it ends
    newest: int  # its newest generation
    rate: float  # generations a second
    arms: tuple[ArmSettings, ...]  # with any changes that have yet to take effect
    events: list[Event]
    note: str  # on a fork that is catching up, or on a study that is not complete

    # These follow the user's cursor and zoom.
    snapshot: Snapshot  # the generation under the cursor
    window: Window

    # These cover only the selected arm and those that are shown with it.
    series: dict[int, Array]  # SUMMARY rows across the window
    recommended_errors: dict[int, float]  # of each front's recommended formula
    test_errors: HeldOutErrors
