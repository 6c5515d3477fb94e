"""The log: a row for each arm, run and generation."""

from collections.abc import Iterator
from typing import Any

import msgspec

from mwm.core.record.reader import Record

_FIGURES = ["evaluations", "gamma", "best", "median", "mean_length", "best_length"]
_FLAGS = ["improved", "solved"]
COLUMNS = [
    "arm",
    "run",
    "generation",
    *_FIGURES,
    *_FLAGS,
    "steered",
    "algorithm",
    "target",
    "dimension",
]
_Row = msgspec.defstruct("Row", COLUMNS)
_AT_ONCE = 50_000


def csv_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    text = f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n;') else text


def _blocks(record: Record, flag: type = bool) -> Iterator[tuple[str, list[list[Any]], list[Any]]]:
    """For some runs of an arm in a generation: its name, their columns, and what they share."""
    changes = {generation for (generation,) in record.rows("SELECT generation FROM arms")}
    arms, setup = [], record.setup
    for generation in range(1, record.snapshot().generation + 1):
        if generation in changes:
            arms = record.arms(generation)
        for index, (arm, steered) in enumerate(arms):
            problem, every = setup.problem(arm, generation), record.figures(index, generation)
            shared = [flag(steered), arm.algorithm, problem.name, len(problem.variables)]
            for first in range(0, len(every), _AT_ONCE):
                figures = every[first : first + _AT_ONCE]
                columns = [
                    list(range(first + 1, first + 1 + len(figures))),
                    [generation] * len(figures),
                    *(figures[name].tolist() for name in _FIGURES),
                    *(figures[name].astype(flag).tolist() for name in _FLAGS),
                ]
                yield arm.name, columns, shared


def as_columns(record: Record) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {name: [] for name in COLUMNS}
    for name, columns, shared in _blocks(record):
        names, *repeated = ([value] * len(columns[0]) for value in (name, *shared))
        for whole, part in zip(table.values(), (names, *columns, *repeated), strict=True):
            whole += part
    return table


def as_csv(record: Record) -> Iterator[bytes]:
    yield ",".join(COLUMNS).encode() + b"\n"
    for name, columns, shared in _blocks(record, int):
        start = f"{csv_cell(name)},".encode()
        end = "".join(f",{csv_cell(str(value))}" for value in shared).encode() + b"\n"
        # A JSON array of numbers is a CSV row in brackets, and is written ten times as fast.
        rows = msgspec.json.encode(list(zip(*columns, strict=True)))[2:-2].replace(b"null", b"Inf")
        yield start + rows.replace(b"],[", end + start) + end


def as_jsonl(record: Record) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    for name, columns, shared in _blocks(record):
        rows = [_Row(name, *values, *shared) for values in zip(*columns, strict=True)]
        yield encoder.encode_lines(rows)
