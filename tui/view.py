"""A view is everything that the user has chosen to look at. It changes nothing in the experiment.

Arms, runs and the cursors inside a run are counted from 0. None means that the user has made no
choice, so that the screen follows the natural one as the experiment goes on.
"""

from dataclasses import dataclass
from typing import NamedTuple


class ArmRun(NamedTuple):
    """One run of one arm, by their indices."""

    arm: int
    run: int


@dataclass(frozen=True)
class View:
    """The user's choices. A key replaces the view with a changed copy."""

    arm: int = 0
    run: int | None = None  # None follows each arm's leading run, which has the least error.

    # An arm with a front shows one of its formulas. Without either choice it shows the one that
    # it recommends.
    size: int | None = None  # the most accurate formula with at most this many operations
    stated_model: int | None = None  # one of the user's own models, counted from 1

    # These say how charts are drawn. A preset's `[monitor]` table gives their first values.
    log_axis: bool = True
    x_axis: str = "generations"
    statistic: str = "median"
    umda_view: str = "probability"

    braille: bool = True  # whether charts use braille dots, or else blocks
    beyond_data: bool = False  # whether a curve goes on past the ends of the data

    # These are the cursors of the panes that look inside a run.
    member: int | None = None  # an index into the population, sorted by error; None is the best
    ancestor: int | None = None  # None is the newest ancestor.
    line: int | None = None  # None is the listing's last line.
    point_offset: int | None = None  # how many training points the stepper is from its first one

    # While such panes are open, each arm stays with the run that led when they were opened.
    # Otherwise the population on the screen would change whenever another run took the lead.
    held_runs: tuple[ArmRun, ...] = ()
