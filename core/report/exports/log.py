"""The log has a row for each generation, arm and run. It is exported as columns, CSV or JSON lines.

A study's log can have millions of rows. So it is read in blocks, each with some runs of one arm in
one generation, and no Python code runs for a single row. The column `test` is in no record, and is
worked out on the way. The settings that were *swept*, which means given a different value in each
arm, follow it as further columns. An arm is *steered* if the user changed it while it ran.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mwm.core.arrays import Array
from mwm.core.compare.held_out_errors import Tester
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.format import reporting_damage
from mwm.core.record.reader import Record
from mwm.core.search.settings import Trait

_FIGURES = ["evaluations", "gamma", "best", "median", "mean_length", "best_length"]
_FLAGS = ["improved", "solved"]
_RUN_COLUMNS = ["run", "generation", *_FIGURES, *_FLAGS]
_ARM_COLUMNS = ["steered", "algorithm", "target", "dimension"]
_FIXED_COLUMNS = ["arm", *_RUN_COLUMNS, *_ARM_COLUMNS, "test"]
# A block has at most this many runs, which bounds the memory that an export needs.
_MOST_RUNS_IN_BLOCK = 50_000


class _Block(NamedTuple):
    """Some runs of one arm in one generation. The fields are in the order of the log's columns."""

    arm: str
    run_columns: list[list[Any]]  # a list for each of _RUN_COLUMNS
    arm_values: list[Any]  # one value for each of _ARM_COLUMNS
    test_errors: list[float] | None  # None if there are no test points
    swept_values: list[Any]  # one value for each swept setting

    def columns(self) -> list[list[Any]]:
        """Return every column in full, with the values that the runs share repeated."""
        runs = len(self.run_columns[0])
        return [
            [self.arm] * runs,
            *self.run_columns,
            *([value] * runs for value in self.arm_values),
            self.test_errors or [None] * runs,
            *([value] * runs for value in self.swept_values),
        ]


def as_columns(record: Record) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {name: [] for name in _column_names(record)}
    for block in _blocks(record, flag_type=bool):
        for column, part in zip(table.values(), block.columns(), strict=True):
            column.extend(part)
    return table


def as_jsonl(record: Record) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    row_type = msgspec.defstruct("Row", _column_names(record))
    for block in _blocks(record, flag_type=bool):
        yield encoder.encode_lines(list(map(row_type, *block.columns())))


def as_csv(record: Record) -> Iterator[bytes]:
    yield ",".join(_column_names(record)).encode() + b"\n"
    for block in _blocks(record, flag_type=int):
        yield _block_as_csv(block)


def csv_cell(text: str) -> str:
    """Write text as a cell of a CSV file, which a spreadsheet will not run as a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    if set(text) & set(',"\r\n;'):
        text = '"' + text.replace('"', '""') + '"'
    return text


def _block_as_csv(block: _Block) -> bytes:
    """Write the text that all rows share once, and join the runs' numbers with it."""
    run_rows = list(zip(*block.run_columns, strict=True))
    run_texts = _csv_numbers(run_rows).removeprefix(b"[").removesuffix(b"]").split(b"],[")
    if block.test_errors:
        test_texts = _csv_numbers(block.test_errors).split(b",")
    else:
        test_texts = [b""] * len(run_rows)

    # A row is: start, the run's numbers, middle, its test error, end.
    start = f"{csv_cell(block.arm)},".encode()
    middle = _cells_after_commas(block.arm_values) + b","
    end = _cells_after_commas(block.swept_values) + b"\n"
    inner_texts = map(middle.join, zip(run_texts, test_texts, strict=True))
    return start + (end + start).join(inner_texts) + end


def _csv_numbers(values: list[Any]) -> bytes:
    """Write a list with commas between its items.

    A JSON array of numbers is a CSV row in brackets, and is written ten times as fast. JSON has
    no infinity, and writes null for it.
    """
    array = msgspec.json.encode(values)
    return array[1:-1].replace(b"null", b"Inf")


def _cells_after_commas(values: list[Any]) -> bytes:
    text = ""
    for value in values:
        if value is None:
            text += ","
        elif isinstance(value, str):
            text += f",{csv_cell(value)}"
        else:
            text += f",{value}"
    return text.encode()


def _swept_settings(record: Record) -> list[str]:
    """Return the swept settings that have no column of their own already."""
    return [key for key in record.settings.sweep if key not in _FIXED_COLUMNS]


def _column_names(record: Record) -> list[str]:
    return _FIXED_COLUMNS + _swept_settings(record)


def _blocks(record: Record, flag_type: type) -> Iterator[_Block]:
    """Yield the whole log in order. Yes and no are given as `flag_type`, which is bool or int."""
    swept = _swept_settings(record)
    changes = _generations_with_changes(record)
    test_errors_of = _TestErrors(record, changes)
    arms = {}
    for generation in range(1, record.snapshot().generation + 1):
        if generation in changes:
            arms = record.arms(generation)
        for index, (settings, steered) in arms.items():
            problem = record.setup.problem(settings, generation)
            figures = record.figures(index, generation)
            test_errors = test_errors_of(index, generation, figures)
            dimension = len(problem.variables)
            for start in range(0, len(figures), _MOST_RUNS_IN_BLOCK):
                runs = slice(start, start + _MOST_RUNS_IN_BLOCK)
                yield _Block(
                    arm=settings.name,
                    run_columns=_run_columns(figures[runs], start + 1, generation, flag_type),
                    arm_values=[flag_type(steered), settings.algorithm, problem.name, dimension],
                    test_errors=None if test_errors is None else test_errors[runs].tolist(),
                    swept_values=[settings.value_of(key) for key in swept],
                )


def _run_columns(
    figures: Array, first_run: int, generation: int, flag_type: type
) -> list[list[Any]]:
    return [
        list(range(first_run, first_run + len(figures))),
        [generation] * len(figures),
        *(figures[name].tolist() for name in _FIGURES),
        *(figures[name].astype(flag_type).tolist() for name in _FLAGS),
    ]


def _generations_with_changes(record: Record) -> set[int]:
    """Return the generations in which an arm began, got new settings or first felt a command."""
    with_settings = {generation for (generation,) in record.rows("SELECT generation FROM arms")}
    after_commands = {event.generation + 1 for event in record.events()}
    return with_settings | after_commands


class _TestErrors:
    """It gives an arm's test errors in one generation after another, and reads little to do so.

    Of thousands of runs only a few get a new champion in a generation, and their figures show
    which. The whole arm is read only where the figures cannot be relied on for that.
    """

    def __init__(self, record: Record, generations_with_changes: set[int]) -> None:
        self._record = record
        self._generations_with_changes = generations_with_changes
        self._is_from_another_engine = bool(record.meta("logged"))
        guarded = reporting_damage(record.path)  # an unreadable genome becomes a UserError
        self._test = guarded(Tester(record.setup))
        self._tested: dict[int, ArmSnapshot] = {}  # by the arm's index

    def __call__(self, index: int, generation: int, figures: Array) -> Array | None:
        """Return each run's test error, given the arm's `figures` in that generation."""
        if self._needs_whole_arm(index, generation, figures):
            self._tested[index] = self._test(self._record.arm(index, generation))
        else:
            self._test_new_champions(index, generation, figures)
        test_figures = self._tested[index].test
        return None if test_figures is None else test_figures["best"]

    def _needs_whole_arm(self, index: int, generation: int, figures: Array) -> bool:
        if self._is_from_another_engine or generation in self._generations_with_changes:
            return True
        setup = self._record.setup
        if setup.epoch(generation) != setup.epoch(generation - 1):  # the target has moved
            return True
        earlier = self._tested[index]
        if earlier.has(Trait.INDEPENDENT_RUNS):
            return False
        # The runs share one result, which is not among the champions. Any run shows its error.
        return bool(figures["best"][0] != earlier.figures["best"][0])

    def _test_new_champions(self, index: int, generation: int, figures: Array) -> None:
        """Read and score only the champions whose error, γ or length has changed."""
        earlier = self._tested[index]
        if earlier.test is None:
            return
        of_champion = ["best", "gamma", "best_length"]
        runs = np.flatnonzero(figures[of_champion] != earlier.figures[of_champion]).tolist()
        if not runs:
            return
        champions = list(earlier.champions)
        for run, genome in zip(runs, self._record.champions(index, runs, generation), strict=True):
            champions[run] = genome
        # The other fields stay out of date, which does not matter to the tester.
        later = replace(earlier, figures=figures, champions=tuple(champions))
        self._tested[index] = self._test(later)
