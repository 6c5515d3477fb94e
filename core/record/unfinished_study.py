"""This module lets the monitor read a study that is not complete.

A study has too many runs to hold at once. It works them out in batches, each of which takes some
runs of one arm through all the generations. Its record gets generations and summaries only when the
last batch is in, so until then a plain `Record` has nothing to show. A *summary* is one row of
statistics on an arm's runs in a generation, and a *part* is one generation of one batch.
"""

from pathlib import Path

import numpy as np

from mwm.core.arrays import Array
from mwm.core.experiment.snapshot import SUMMARY, Snapshot, summarise
from mwm.core.record import arm_tables
from mwm.core.record.arm_tables import ArmStatus, Part
from mwm.core.record.format import reporting_damage
from mwm.core.record.reader import CHART_POINTS, Record, spaced


class StudySoFar(Record):
    """This record shows a study's first arms, each with its first runs, as far as they are done.

    It takes in new batches only when `last` is read, so that its answers agree in between. Once
    the study is complete, it is like any other record.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._stamp_at_last_look: object = None
        self._runs: dict[int, int] = {}  # How many runs are shown, by the arm's index.
        self._generations = 0  # How many generations all of those runs have.
        self._summaries: dict[int, Array] = {}  # Those that were worked out, by the arm's index.

    @property
    def _is_complete(self) -> bool:
        return bool(super().last)

    @property
    def last(self) -> int:
        """Take in the batches that have arrived, and return the newest generation of them all."""
        if self._is_complete:
            return super().last
        stamp = self.write_stamp  # It changes whenever another process writes to the record.
        if stamp != self._stamp_at_last_look:
            self._stamp_at_last_look = stamp
            self._take_in_batches()
        return self._generations

    def _take_in_batches(self) -> None:
        """Show the batches that leave no gap, either among the arms or among an arm's runs."""
        runs: dict[int, int] = {}
        generations = []
        for batch in sorted(self.batches(), key=lambda batch: (batch.arm, batch.runs.start)):
            follows_earlier_arms = batch.arm in runs or batch.arm == len(runs)
            follows_earlier_runs = batch.runs.start == runs.get(batch.arm, 0)
            if follows_earlier_arms and follows_earlier_runs:
                runs[batch.arm] = batch.runs.stop
                # A new budget sets a batch's count to 0, but its old rows are still there.
                generations.append(batch.generations or self.settings.generations)
        # An arm's summaries stay true as long as it has the same runs.
        self._summaries = {
            arm: summaries
            for arm, summaries in self._summaries.items()
            if runs.get(arm) == self._runs.get(arm)
        }
        self._runs = runs
        self._generations = min(generations, default=0)

    @property
    def lacking(self) -> str:
        """Return a phrase that tells the user how many runs are shown, unless all are."""
        if self._is_complete:
            return ""
        shown = sum(self._runs.values())
        total = self.settings.runs * len(self.settings.arms)
        return f"only {shown:,} of {total:,} runs"

    # These overrides show only the runs in `_runs`. `reporting_damage` reports a damaged file to
    # the user.

    def arms(self, generation: int) -> dict[int, ArmStatus]:
        if self._is_complete:
            return super().arms(generation)
        with reporting_damage(self.path):
            return {arm: arm_tables.status(self.database, arm, generation) for arm in self._runs}

    def _parts(self, arm: int, generation: int) -> list[Part]:
        runs = self.settings.runs if self._is_complete else self._runs[arm]
        with reporting_damage(self.path):
            parts = arm_tables.parts(self.database, arm, generation)
        return [part for part in parts if part.first_run < runs]

    def series(self, arm: int, first: int, last: int, points: int = CHART_POINTS) -> Array:
        if self._is_complete:
            return super().series(arm, first, last, points)
        if arm not in self._summaries:
            self._summaries[arm] = self._summarise_runs(arm)
        generations = np.array(spaced(first, last, points))
        return np.asarray(self._summaries[arm][generations - 1])

    def _summarise_runs(self, arm: int) -> Array:
        """Work out a summary of the runs that are shown, for every generation."""
        summaries = np.empty(self._generations, SUMMARY)
        improvements = 0.0
        for generation in range(1, self._generations + 1):
            summary = summarise(generation, self.figures(arm, generation), improvements)
            summaries[generation - 1] = summary
            improvements = float(summary["improvements"])
        return summaries

    def snapshot(self, generation: int | None = None) -> Snapshot:
        if self._is_complete or not self._generations:
            return super().snapshot(generation)
        generation = generation or self._generations
        arms = tuple(self.arm(index, generation) for index in self._runs)
        evaluations = sum(int(arm.summary["evaluations"]) for arm in arms)
        return Snapshot(generation, seconds=0.0, evaluations=evaluations, arms=arms)
