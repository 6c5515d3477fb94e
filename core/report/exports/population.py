"""A run's populations from a record: one, or a row for each arm, generation and individual."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from mwm.core.errors import UserError
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.population.observer import Observer
from mwm.core.population.population import Population
from mwm.core.record.reader import Record
from mwm.core.report.exports.log import csv_cell
from mwm.core.search.settings import Trait

Columns = dict[str, list[Any]]


def populations(
    record: Record, arm: ArmSnapshot, run: int, generations: Iterable[int]
) -> Iterator[Population]:
    """Runs count from 1. Each is checked against the record."""
    script = record.script()
    observer = Observer(record.setup, script, arm.settings, arm.run_number(run))
    for generation in generations:
        deque(observer.steps(script, generation), 0)
        (found := observer.population()).check(record.figures(arm.index, generation))
        yield found


def tables(record: Record, name: str | None, run: int | None) -> Iterator[Columns]:
    """Of one arm, or of all that have populations."""
    snapshot = record.snapshot()
    arms = [arm for arm in snapshot.arms if arm.has(Trait.POPULATION)] or snapshot.arms
    for arm in arms if name is None else [snapshot.arm(name)]:
        if run is None and len(arm.figures) > 1 and arm.has(Trait.POPULATION):
            raise UserError(f"Say whose populations: --run takes 1 to {len(arm.figures):,}.")
        generations = range(record.first(arm.index), snapshot.generation + 1)
        yield from map(
            Population.table, populations(record, arm, 1 if run is None else run, generations)
        )


def as_csv(parts: Iterable[Columns]) -> Iterator[bytes]:
    for number, part in enumerate(parts):
        part["arm"] = [csv_cell(part["arm"][0])] * len(part["arm"])
        cells = [
            values
            if isinstance(values[0], str)
            else [{"None": "", "inf": "Inf"}.get(text, text) for text in map(repr, values)]
            for values in part.values()
        ]
        rows = [*[tuple(part)] * (number == 0), *zip(*cells, strict=True)]
        yield "".join(",".join(row) + "\n" for row in rows).encode()


def as_jsonl(parts: Iterable[Columns]) -> Iterator[bytes]:
    for part in parts:
        rows = zip(*part.values(), strict=True)
        yield msgspec.json.Encoder().encode_lines(
            [dict(zip(part, row, strict=True)) for row in rows]
        )
