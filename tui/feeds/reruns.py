"""A rerun is one run worked out again from its seed, so that panes can look inside it.

Records hold no populations. The screen sends a `RerunRequest` to the thread in `rerun_worker.py`,
and finds the results in a `Reruns`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.tui.feeds.frame import Frame
from mwm.tui.view import ArmRun

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.population.population import Population


class TrendPoint(NamedTuple):
    """One run in one generation, on the charts of size and diversity."""

    # These three are named as in SUMMARY, so that all charts find their x in the same way.
    generation: int
    evaluations: int
    runs: int
    length: float  # the mean length of the programs
    effective: float  # their mean length without dead lines
    diversity: float  # how many different outputs the programs give, as a share of their number


# A trend is an array of such points.
TREND = np.dtype([(name, "f8") for name in TrendPoint._fields])


class RerunRequest(NamedTuple):
    """The runs that the panes on the screen need, in the generation that the frame shows."""

    frame: Frame
    runs: dict[ArmSnapshot, int]  # a run for each arm, in the order in which to work them out
    with_trends: bool

    @property
    def keys(self) -> list[ArmRun]:
        return [ArmRun(arm.index, run) for arm, run in self.runs.items()]

    def has_same_subject(self, other: RerunRequest) -> bool:
        """Tell whether both ask for the same things about the same runs."""
        return (
            self.frame.setup == other.frame.setup
            and self.keys == other.keys
            and self.with_trends == other.with_trends
        )

    def has_same_time(self, other: RerunRequest) -> bool:
        """Tell whether two requests with the same subject ask for the same generations."""
        if self.with_trends and self.frame.window != other.frame.window:
            return False
        return self.frame.snapshot.generation == other.frame.snapshot.generation


@dataclass(frozen=True)
class Reruns:
    """The results so far. The worker replaces them whole, and never changes them in place."""

    populations: dict[ArmRun, Population] = field(default_factory=dict)
    trends: dict[ArmRun, Array] = field(default_factory=dict)
    status: str = ""  # how far the work has come, or why it cannot be done
    complete: bool = True  # While this is false, a population may be of another generation.
