"""Records as the monitor sees them: a study that is not complete, and several side by side."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from mwm.core.arrays import Array
from mwm.core.experiment.commands import Event, Extend, Fork
from mwm.core.experiment.snapshot import SUMMARY, ArmSnapshot, Snapshot, summarise
from mwm.core.record.reader import CHART_POINTS, Part, Record, spaced
from mwm.core.search.settings import ArmSettings
from mwm.core.tables.names import printable


def record_names(records: Sequence[Record]) -> list[str]:
    """As much of each path as tells them apart."""
    paths = [record.path.absolute().with_suffix("").parts for record in records]
    depth = next((n for n in range(1, 9) if len({p[-n:] for p in paths}) == len(paths)), 0)
    names = [Path(*parts[-depth:]).as_posix() for parts in paths]
    return list(map(printable, names if depth else (str(record.path) for record in records)))


class StudySoFar(Record):
    """The first arms of a study in batches, each with its first runs, as far as they are done."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._seen: object = None
        self._runs: dict[int, int] = {}
        self._last = 0
        self._series: dict[tuple[int, int], Array] = {}

    @property
    def _whole(self) -> bool:
        return bool(super().last)

    @property
    def last(self) -> int:
        """Asking for it takes in the batches that have arrived."""
        if self._whole:
            return super().last
        if self._seen != (stamp := self.stamp):
            self._seen, runs, lengths = stamp, dict[int, int](), []
            for arm, batch, generations in sorted(self.batches(), key=lambda b: (b[0], b[1].start)):
                if batch.start == runs.get(arm, 0) and (arm in runs or arm == len(runs)):
                    runs[arm] = batch.stop
                    lengths.append(generations or self.settings.generations)
            self._series = {k: v for k, v in self._series.items() if runs.get(k[0]) == k[1]}
            self._runs, self._last = runs, min(lengths, default=0)
        return self._last

    @property
    def lacking(self) -> str:
        total = self.settings.runs * len(self.settings.arms)
        return "" if self._whole else f"only {sum(self._runs.values()):,} of {total:,} runs"

    def arms(self, generation: int) -> dict[int, tuple[ArmSettings, bool]]:
        if self._whole:
            return super().arms(generation)
        return {index: self._settings(index, generation) for index in self._runs}

    def _parts(self, arm: int, generation: int) -> list[Part]:
        runs = self.settings.runs if self._whole else self._runs[arm]
        return [part for part in self._stored_parts(arm, generation) if part[0] < runs]

    def series(self, arm: int, first: int, last: int, points: int = CHART_POINTS) -> Array:
        if self._whole:
            return super().series(arm, first, last, points)
        if (key := (arm, self._runs[arm])) not in self._series:
            self._series[key], earlier = np.empty(self._last, SUMMARY), 0.0
            for place in range(self._last):
                self._series[key][place] = summarise(
                    place + 1, self.figures(arm, place + 1), earlier
                )
                earlier = float(self._series[key]["improvements"][place])
        return np.asarray(self._series[key][np.array(spaced(first, last, points)) - 1])

    def snapshot(self, generation: int | None = None) -> Snapshot:
        if self._whole or not self._last:
            return super().snapshot(generation)
        arms = tuple(self.arm(index, generation or self._last) for index in self._runs)
        evaluations = sum(int(arm.summary["evaluations"]) for arm in arms)
        return Snapshot(generation or self._last, 0.0, evaluations, arms)


def opened(path: Path) -> Record:
    with Record(path) as record:
        unfinished = record.meta("batched") and not record.last
    return StudySoFar(path) if unfinished else Record(path)


class SideBySide(Record):
    """Several records' arms as one record's. One that has ended stays at its last generation.

    Its own settings and plan are the first record's. `origin` leads to each arm's.
    """

    def __init__(self, records: Sequence[Record]) -> None:
        self.records, first = records, records[0]
        self.path, self.database, self.setup = first.path, first.database, first.setup
        self._names = record_names(records)
        self._lasts: list[int] = []
        self._starts: list[int] = []
        self._shared: set[str] = set()

    @property
    def stamp(self) -> object:
        return [record.stamp for record in self.records]

    @property
    def last(self) -> int:
        """Asking for it takes in what has been written since."""
        self._lasts = [record.last for record in self.records]
        arms = [r.arms(n) if n else {} for r, n in zip(self.records, self._lasts, strict=True)]
        self._starts = [0, *accumulate(map(len, arms))]
        names = Counter(settings.name for each in arms for settings, _ in each.values())
        self._shared = {name for name, count in names.items() if count > 1}
        return max(self._lasts)

    @property
    def lacking(self) -> str:
        return ", ".join(filter(None, (record.lacking for record in self.records)))

    def _place(self, arm: int) -> int:
        return bisect_right(self._starts, arm) - 1

    def origin(self, arm: int) -> tuple[Record, int]:
        return self.records[self._place(arm)], arm - self._starts[self._place(arm)]

    def _name(self, place: int, name: str) -> str:
        return f"{self._names[place]}: {name}" if name in self._shared else name

    def _renamed(self, place: int, settings: ArmSettings) -> ArmSettings:
        return structs.replace(settings, name=self._name(place, settings.name))

    def arms(self, generation: int) -> dict[int, tuple[ArmSettings, bool]]:
        return {
            self._starts[place] + index: (self._renamed(place, settings), steered)
            for place, (record, last) in enumerate(zip(self.records, self._lasts, strict=True))
            for index, (settings, steered) in (
                record.arms(min(generation, last)) if last else {}
            ).items()
        }

    def arm(self, index: int, generation: int) -> ArmSnapshot:
        (record, own), place = self.origin(index), self._place(index)
        arm = record.arm(own, min(generation, self._lasts[place]))
        return replace(arm, index=index, settings=self._renamed(place, arm.settings))

    def first(self, arm: int) -> int:
        record, own = self.origin(arm)
        return record.first(own)

    def figures(self, arm: int, generation: int) -> Array:
        record, own = self.origin(arm)
        return record.figures(own, generation)

    def series(self, arm: int, first: int, last: int, points: int = CHART_POINTS) -> Array:
        (record, own), end = self.origin(arm), self._lasts[self._place(arm)]
        return record.series(own, min(first, end), min(last, end), points)

    def snapshot(self, generation: int | None = None) -> Snapshot:
        generation = generation or self.last
        arms = tuple(self.arm(index, generation) for index in self.arms(generation))
        return Snapshot(generation, 0.0, sum(int(arm.summary["evaluations"]) for arm in arms), arms)

    def plan(self) -> Extend:
        return Extend(max(self._lasts), None)

    def events(self) -> list[Event]:
        found = []
        for place, record in enumerate(self.records):
            for event in record.events() if self._lasts[place] else ():
                keys = ("arm", "name") if isinstance(event.command, Fork) else ("arm",)
                names: dict[str, Any] = {
                    key: self._name(place, name)
                    for key in keys
                    if (name := getattr(event.command, key, ""))
                }
                found.append(event._replace(command=structs.replace(event.command, **names)))
        return sorted(found, key=lambda event: event.generation)
