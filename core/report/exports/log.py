"""The log: a row for each arm, run and generation."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mwm.core.arrays import Array
from mwm.core.compare.held_out_errors import Tester
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.format import reading
from mwm.core.record.reader import Record
from mwm.core.search.settings import Trait

_FIGURES = ["evaluations", "gamma", "best", "median", "mean_length", "best_length"]
_FLAGS = ["improved", "solved"]
_COLUMNS = [
    *("arm", "run", "generation", *_FIGURES, *_FLAGS),
    *("steered", "algorithm", "target", "dimension", "test"),
]
_AT_ONCE = 50_000


def csv_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n;') else text


def _swept(record: Record) -> list[str]:
    return [key for key in record.settings.sweep if key not in _COLUMNS]


class _Block(NamedTuple):
    """Some runs of an arm in one generation, in the order of the columns."""

    arm: str
    columns: list[list[Any]]
    shared: list[Any]
    test: list[float] | None
    swept: list[Any]

    def values(self) -> list[list[Any]]:
        def repeated(*values: Any) -> list[list[Any]]:
            return [[value] * len(self.columns[0]) for value in values]

        test = [self.test] if self.test else repeated(None)
        return [
            *repeated(self.arm),
            *self.columns,
            *repeated(*self.shared),
            *test,
            *repeated(*self.swept),
        ]


def _with_new_champions(
    record: Record, arm: ArmSnapshot, figures: Array, generation: int
) -> ArmSnapshot | None:
    """Enough of a later snapshot to test it. Of thousands of runs only a few have to be read."""
    keys = ["best", "gamma", "best_length"]
    if arm.test is None or not (
        runs := np.flatnonzero(figures[keys] != arm.figures[keys]).tolist()
    ):
        return None
    champions = list(arm.champions)
    for run, genome in zip(runs, record.champions(arm.index, runs, generation), strict=True):
        champions[run] = genome
    return replace(arm, figures=figures, champions=tuple(champions))


def _blocks(record: Record, flag: type = bool) -> Iterator[_Block]:
    changes = {generation for (generation,) in record.rows("SELECT generation FROM arms")}
    changes |= {event.generation + 1 for event in record.events()}
    logged = record.meta("logged")
    arms, setup, keys = {}, record.setup, _swept(record)
    tester, tested = reading(record.path)(Tester(setup)), dict[int, ArmSnapshot]()
    for generation in range(1, record.snapshot().generation + 1):
        anew = (
            generation in changes
            or logged
            or setup.epoch(generation) != setup.epoch(generation - 1)
        )
        if generation in changes:
            arms = record.arms(generation)
        for index, (arm, steered) in arms.items():
            problem, every = setup.problem(arm, generation), record.figures(index, generation)
            if anew or (
                arm.has(Trait.FRONT) and every["best"][0] != tested[index].figures["best"][0]
            ):
                tested[index] = tester(record.arm(index, generation))
            elif later := _with_new_champions(record, tested[index], every, generation):
                tested[index] = tester(later)
            test = tested[index].test
            shared = [flag(steered), arm.algorithm, problem.name, len(problem.variables)]
            for first in range(0, len(every), _AT_ONCE):
                figures = every[some := slice(first, first + _AT_ONCE)]
                columns = [
                    list(range(first + 1, first + 1 + len(figures))),
                    [generation] * len(figures),
                    *(figures[name].tolist() for name in _FIGURES),
                    *(figures[name].astype(flag).tolist() for name in _FLAGS),
                ]
                errors = None if test is None else test["best"][some].tolist()
                yield _Block(arm.name, columns, shared, errors, list(map(arm.value_of, keys)))


def as_columns(record: Record) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {name: [] for name in (*_COLUMNS, *_swept(record))}
    for block in _blocks(record):
        for whole, part in zip(table.values(), block.values(), strict=True):
            whole += part
    return table


def _numbers(values: list[Any]) -> bytes:
    """A JSON array of numbers is a CSV row in brackets, and is written ten times as fast."""
    return msgspec.json.encode(values)[1:-1].replace(b"null", b"Inf")


def as_csv(record: Record) -> Iterator[bytes]:
    def cells(values: list[Any]) -> bytes:
        texts = (csv_cell(v) if isinstance(v, str) else "" if v is None else v for v in values)
        return "".join(f",{text}" for text in texts).encode()

    yield ",".join([*_COLUMNS, *_swept(record)]).encode() + b"\n"
    for name, columns, shared, test, swept in _blocks(record, int):
        start, end = f"{csv_cell(name)},".encode(), cells(swept) + b"\n"
        rows = _numbers(list(zip(*columns, strict=True)))[1:-1].split(b"],[")
        errors = _numbers(test).split(b",") if test else [b""] * len(rows)
        middle = cells(shared) + b","
        yield start + (end + start).join(map(middle.join, zip(rows, errors, strict=True))) + end


def as_jsonl(record: Record) -> Iterator[bytes]:
    encoder, row = msgspec.json.Encoder(), msgspec.defstruct("Row", [*_COLUMNS, *_swept(record)])
    for block in _blocks(record):
        yield encoder.encode_lines(list(map(row, *block.values())))
