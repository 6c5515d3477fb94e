"""A frame is all that the screen shows of an experiment at one moment.

A feed's thread makes frames, and other threads read them, so a frame never changes.

The user can rewind, so a frame has two times: the newest generation, and the one that is shown. It
can also show several records side by side, as if their arms were those of one experiment.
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
    """Return the block of indices whose arms are shown together, such as 8 to 15 for arm 9.

    The block is always whole, so it can run past the experiment's last arm.
    """
    first = index // ARMS_AT_ONCE * ARMS_AT_ONCE
    return range(first, first + ARMS_AT_ONCE)


class Window(NamedTuple):
    """The first and the last generation that the charts show."""

    first: int
    last: int


class Origin(NamedTuple):
    """An origin is the record that an arm comes from. Records side by side have one each."""

    path: Path
    setup: Setup
    name: str  # the arm's name in that record; on the screen it may have a prefix
    # A rerun replays these commands to work a run out again. The preset's scheduled changes are
    # not among them, since the setup has those.
    script: list[Event]


@dataclass(frozen=True, eq=False, kw_only=True)
class Frame:
    """An experiment at one moment. Its dictionaries are keyed by an arm's index."""

    # With records side by side, these two are the first record's, and `origins` has each arm's own.
    setup: Setup
    path: Path
    origins: dict[int, Origin]

    # These say how the experiment stands now, whichever generation is shown.
    state: State
    ending: str | None  # why it has finished, if it has
    plan: Extend  # the limits at which it ends, in the form of the command that sets such limits
    newest: int  # its newest generation
    rate: float  # generations a second
    arms: tuple[ArmSettings, ...]  # with any changes that have yet to take effect
    events: list[Event]  # all arms' commands and scheduled changes so far, for the user to read
    note: str  # the header's words on an unfinished fork or study, as "soft-2 catches up: gen 40"

    # These follow the user's rewinding and zooming.
    snapshot: Snapshot  # the generation shown
    window: Window

    # These cover only the selected arm and those that are shown with it.
    series: dict[int, Array]  # a SUMMARY of the runs, for each of some generations in the window
    recommended_errors: dict[int, float]  # the error of the formula that each fit recommends
    test_errors: HeldOutErrors
