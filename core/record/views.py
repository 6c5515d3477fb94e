"""This module opens records for the monitor, which shows one or several as a single `Record`."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from msgspec import structs

from mwm.core.arrays import Array
from mwm.core.experiment.commands import Command, Event, Extend, Fork
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.record.arm_tables import ArmStatus
from mwm.core.record.reader import CHART_POINTS, Origin, Record
from mwm.core.record.unfinished_study import StudySoFar
from mwm.core.search.settings import ArmSettings
from mwm.core.tables.names import printable

# A record's short name has at most this many parts of its path.
_MOST_PATH_PARTS = 8


def open_record(path: Path) -> Record:
    """Open a record. If it is a study that is not complete, show the runs that are done."""
    with Record(path) as record:
        is_unfinished_study = record.meta("batched") and not record.last
    return StudySoFar(path) if is_unfinished_study else Record(path)


def record_names(records: Sequence[Record]) -> list[str]:
    """Name each record by as much of the end of its path as tells them all apart."""
    paths = [record.path.absolute().with_suffix("").parts for record in records]
    for count in range(1, _MOST_PATH_PARTS + 1):
        endings = [parts[-count:] for parts in paths]
        if len(set(endings)) == len(endings):
            return [printable(Path(*ending).as_posix()) for ending in endings]
    return [printable(str(record.path)) for record in records]


class SideBySide(Record):
    """A `SideBySide` shows the arms of several records as the arms of one.

    The arms are numbered through, record after record. If several have the same name, each gets
    its record's name in front. A record that has ended stays at its last generation.

    Its own settings and setup are the first record's, and `origin` leads to each arm's record. It
    takes in what has been written only when `last` is read, which must be done before all else.
    """

    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.path = records[0].path
        self.database = records[0].database
        self.setup = records[0].setup
        # These three lists have an entry for each record, at its position in `records`.
        self._record_names = record_names(records)
        self._last_generations: list[int] = []
        self._first_arms: list[int] = []  # The index that the record's first arm has here.
        self._repeated_names: set[str] = set()  # The names that more than one arm has.

    @property
    def write_stamp(self) -> object:
        """Return a value that changes whenever another process has written to any record."""
        return [record.write_stamp for record in self.records]

    @property
    def last(self) -> int:
        """Take in what has been written since, and return the newest generation of any record."""
        self._last_generations = [record.last for record in self.records]
        newest = max(self._last_generations)
        arms_by_record = self._arms_by_record(newest)
        self._first_arms = [0, *accumulate(len(arms) for arms in arms_by_record[:-1])]
        names = Counter(arm.settings.name for arms in arms_by_record for arm in arms.values())
        self._repeated_names = {name for name, count in names.items() if count > 1}
        return newest

    def _arms_by_record(self, generation: int) -> list[dict[int, ArmStatus]]:
        """Return each record's arms, as it names and numbers them. An empty record has none."""
        return [
            record.arms(min(generation, last)) if last else {}
            for record, last in zip(self.records, self._last_generations, strict=True)
        ]

    @property
    def lacking(self) -> str:
        """Return the phrases with which unfinished studies say that runs are missing."""
        phrases = [record.lacking for record in self.records]
        return ", ".join(phrase for phrase in phrases if phrase)

    def plan(self) -> Extend:
        """Return limits that end at the newest generation of any record."""
        return Extend(generations=max(self._last_generations), seconds=None)

    # Finding and naming an arm

    def _record_position(self, arm: int) -> int:
        """Return the position in `records` of the one that holds an arm."""
        return bisect_right(self._first_arms, arm) - 1

    def origin(self, arm: int) -> Origin:
        position = self._record_position(arm)
        return Origin(self.records[position], arm - self._first_arms[position])

    def _shown_name(self, position: int, arm_name: str) -> str:
        if arm_name in self._repeated_names:
            return f"{self._record_names[position]}: {arm_name}"
        return arm_name

    def _renamed_settings(self, position: int, settings: ArmSettings) -> ArmSettings:
        return structs.replace(settings, name=self._shown_name(position, settings.name))

    def _renamed_command(self, position: int, command: Command) -> Command:
        if isinstance(command, Extend):  # It names no arm.
            return command
        if isinstance(command, Fork):
            command = structs.replace(command, name=self._shown_name(position, command.name))
        return structs.replace(command, arm=self._shown_name(position, command.arm))

    # Passing questions on to the records

    def arms(self, generation: int) -> dict[int, ArmStatus]:
        statuses = {}
        for position, arms in enumerate(self._arms_by_record(generation)):
            for index, status in arms.items():
                settings = self._renamed_settings(position, status.settings)
                statuses[self._first_arms[position] + index] = ArmStatus(settings, status.steered)
        return statuses

    def arm(self, index: int, generation: int) -> ArmSnapshot:
        origin = self.origin(index)
        position = self._record_position(index)
        arm = origin.record.arm(origin.arm, min(generation, self._last_generations[position]))
        return replace(arm, index=index, settings=self._renamed_settings(position, arm.settings))

    def first(self, arm: int) -> int:
        origin = self.origin(arm)
        return origin.record.first(origin.arm)

    def figures(self, arm: int, generation: int) -> Array:
        origin = self.origin(arm)
        return origin.record.figures(origin.arm, generation)

    def series(self, arm: int, first: int, last: int, points: int = CHART_POINTS) -> Array:
        origin = self.origin(arm)
        end = self._last_generations[self._record_position(arm)]
        return origin.record.series(origin.arm, min(first, end), min(last, end), points)

    def snapshot(self, generation: int | None = None) -> Snapshot:
        generation = generation or self.last
        arms = tuple(self.arm(index, generation) for index in self.arms(generation))
        evaluations = sum(int(arm.summary["evaluations"]) for arm in arms)
        return Snapshot(generation, seconds=0.0, evaluations=evaluations, arms=arms)

    def events(self) -> list[Event]:
        events = []
        for position, record in enumerate(self.records):
            if not self._last_generations[position]:
                continue
            for event in record.events():
                command = self._renamed_command(position, event.command)
                events.append(event._replace(command=command))
        return sorted(events, key=lambda event: event.generation)
