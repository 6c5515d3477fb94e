"""The export of a run's populations has a row for each arm, generation and individual.

A record holds no populations, so an `Observer` works the run out again. Each population becomes a
table of columns, and the tables are written one after another as CSV or as JSON lines.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from mwm.core.errors import UserError
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.population.observer import Observer
from mwm.core.population.population import Population
from mwm.core.record.reader import Record
from mwm.core.report.exports.log import csv_cell
from mwm.core.search.settings import Trait

Columns = dict[str, list[Any]]

# These are the values that a CSV file spells differently from Python.
_CSV_SPELLING = {"None": "", "inf": "Inf"}


def populations(
    record: Record, arm: ArmSnapshot, run: int, generations: Iterable[int]
) -> Iterator[Population]:
    """Yield the populations of a run, counted from 1, each checked against the record."""
    script = record.script()  # all that was done to the arms, from which a run can be repeated
    observer = Observer(record.setup, script, arm.settings, arm.run_index(run))
    for generation in generations:
        for _ in observer.steps(script, generation):  # it advances in small steps, for the monitor
            pass
        population = observer.population()
        population.check(record.figures(arm.index, generation))
        yield population


def tables(record: Record, arm_name: str | None, run: int | None) -> Iterator[Columns]:
    """Yield a table for each generation of the named arm, or of all arms that have populations.

    The run may be None only if there is just one.
    """
    snapshot = record.snapshot()
    for arm in _chosen_arms(snapshot, arm_name):
        if run is None and len(arm.figures) > 1 and arm.has(Trait.POPULATION):
            raise UserError(f"Say whose populations: --run takes 1 to {len(arm.figures):,}.")
        generations = range(record.first(arm.index), snapshot.generation + 1)
        for population in populations(record, arm, 1 if run is None else run, generations):
            yield population.table()


def _chosen_arms(snapshot: Snapshot, name: str | None) -> list[ArmSnapshot]:
    if name is not None:
        return [snapshot.arm(name)]
    with_populations = [arm for arm in snapshot.arms if arm.has(Trait.POPULATION)]
    # If there are none, the observer is given an arm all the same, and tells the user why not.
    return with_populations or list(snapshot.arms)


def as_csv(tables: Iterable[Columns]) -> Iterator[bytes]:
    for index, table in enumerate(tables):
        if index == 0:
            yield (",".join(table) + "\n").encode()
        columns = [_csv_cells(column) for column in table.values()]
        yield "".join(",".join(row) + "\n" for row in zip(*columns, strict=True)).encode()


def _csv_cells(column: list[Any]) -> list[str]:
    if isinstance(column[0], str):
        cell_of_text = {text: csv_cell(text) for text in set(column)}
        return [cell_of_text[text] for text in column]
    return [_CSV_SPELLING.get(text, text) for text in map(repr, column)]


def as_jsonl(tables: Iterable[Columns]) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    for table in tables:
        rows = zip(*table.values(), strict=True)
        yield encoder.encode_lines([dict(zip(table, row, strict=True)) for row in rows])
