"""The frame maker reads from a record all that one frame needs.

Charts come from the record even while the experiment runs, so the past looks like the present.
This module loads much of the engine. Feeds import it on their own thread, once the screen is up.
"""

from functools import cache
from typing import NamedTuple

from mwm.core.arrays import Array
from mwm.core.compare.budgets import last_active
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record.format import reporting_damage
from mwm.core.record.reader import Record
from mwm.core.search.settings import ArmSettings
from mwm.tui.feeds.frame import Frame, Origin, State, Window, arms_shown_with
from mwm.tui.feeds.held_out_errors import HeldOutTester
from mwm.tui.feeds.time_cursor import TimeCursor
from mwm.tui.model_cache import model_of


class Progress(NamedTuple):
    """What a feed knows beyond its record. A feed that only reads a file gives just the state."""

    state: State
    ending: str | None = None
    newest: Snapshot | None = None
    arms: tuple[ArmSettings, ...] = ()  # with any changes that have yet to take effect
    rate: float = 0.0  # generations a second
    note: str = ""


class FrameMaker:
    """A frame maker keeps costly things between frames: the last snapshot and the test errors."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._tester = HeldOutTester(record)
        self._read_snapshot: Snapshot | None = None

    def forget_snapshot(self) -> None:
        """Read the shown generation afresh next time, since arms or runs may have joined it."""
        self._read_snapshot = None

    def make(self, progress: Progress, cursor: TimeCursor, selected_arm: int) -> Frame:
        record = self._record
        newest = progress.newest.generation if progress.newest else record.last
        generation = cursor.generation(newest)
        window = cursor.window(newest)
        if progress.newest and generation == newest:
            snapshot = progress.newest
        else:
            snapshot = self._snapshot(generation)

        settings = progress.arms or tuple(arm for arm, _steered in record.arms(newest).values())
        shown_indices = [index for index in arms_shown_with(selected_arm) if index < len(settings)]
        shown_arms = tuple(arm for arm in snapshot.arms if arm.index in shown_indices)

        # A series has a limited number of points. If an arm has used up its evaluations, its
        # series ends where the arm stopped, and so stays detailed while the other arms go on.
        ends = {}
        if generation == newest:
            ends = {arm.index: last_active(record, arm) for arm in shown_arms}
        series = {
            index: self._series(index, window, ends.get(index, newest)) for index in shown_indices
        }

        origins = self._origins(settings)
        with reporting_damage(record.path):  # It reports a genome that cannot be decoded as damage.
            recommended_errors = _recommended_errors(shown_arms, origins)
            test_errors = self._tester.advance(shown_arms, series, progress.state == "running")

        note = progress.note
        if not note and record.lacking:  # It is a phrase that says that some runs are missing.
            note = f"{record.lacking}: gen {generation}"
        return Frame(
            setup=record.setup,
            path=record.path,
            origins=origins,
            state=progress.state,
            ending=progress.ending,
            plan=record.plan(),
            newest=newest,
            rate=progress.rate,
            arms=settings,
            events=record.events(),
            note=note,
            snapshot=snapshot,
            window=window,
            series=series,
            recommended_errors=recommended_errors,
            test_errors=test_errors,
        )

    def _snapshot(self, generation: int) -> Snapshot:
        if self._read_snapshot is None or self._read_snapshot.generation != generation:
            self._read_snapshot = self._record.snapshot(generation)
        return self._read_snapshot

    def _series(self, index: int, window: Window, end: int) -> Array:
        """Return an arm's summaries across the window, as far as the generation `end`."""
        last = max(min(window.last, end), window.first)
        return self._record.series(index, window.first, last)

    def _origins(self, arms: tuple[ArmSettings, ...]) -> dict[int, Origin]:
        # Many arms share a record, which is asked only once.
        script_of = cache(lambda record: record.script())
        arms_of = cache(lambda record: record.arms(record.last))
        origins = {}
        for index, settings in enumerate(arms):
            source, index_in_source = self._record.origin(index)
            if source is not self._record:
                settings, _steered = arms_of(source)[index_in_source]
            origins[index] = Origin(source.path, source.setup, settings.name, script_of(source))
        return origins


def _recommended_errors(
    arms: tuple[ArmSnapshot, ...], origins: dict[int, Origin]
) -> dict[int, float]:
    """Work out the error of each recommended formula, which is too slow for the screen's thread."""
    return {
        arm.index: model_of(origins[arm.index].setup, arm, arm.best).error
        for arm in arms
        if arm.front
    }
