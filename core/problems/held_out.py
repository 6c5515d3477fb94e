"""Test rows are scored and never searched. They are a share of a table, or a table of their own."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.files import typed_path
from mwm.core.problems.assembly import weights_of
from mwm.core.problems.frames import Target, add_target, as_target
from mwm.core.problems.kinds import KINDS
from mwm.core.problems.matching import match_input
from mwm.core.problems.points import frame_for
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.files import read_table
from mwm.core.tables.table import Table

# Unless asked otherwise, a comparison holds out this share of a table.
USUAL_SHARE = 0.25
# A table with fewer rows than this is not split unless the user asks.
FEWEST_SPLIT = 12
# A search needs this many rows.
_FEWEST_SEARCHED = 3

# A fingerprint is a hash of a row. Its bits are mixed by a shift and the golden ratio's multiplier.
_MIXING_SHIFT = np.uint64(29)
_MIXING_FACTOR = np.uint64(0x9E3779B97F4A7C15)
# It rounds away the last bits of each number, in which two grids of the same points may differ.
_DROPPED_BITS = np.uint64(10)
_HALF_OF_DROPPED = np.uint64(1) << (_DROPPED_BITS - np.uint64(1))


class Split(NamedTuple):
    """A split has the rows to search, with notes on the test, and the rows to test on."""

    training: Problem
    test: Problem


def as_test(
    problem: Problem, inputs: Floats, targets: Floats, weights: Floats | None = None
) -> Problem:
    """Return a problem of other rows, with the names, the loss and the thresholds of `problem`."""
    return replace(
        problem,
        inputs=np.ascontiguousarray(inputs),
        targets=targets,
        weights=np.ones(len(targets)) if weights is None else weights,
        lines=None,
        sigmas=None,
        notes=(),
    )


def split(problem: Problem, share: float) -> Split:
    """Hold out a share of a problem's rows."""
    row_count = problem.row_count
    test_count = round(share * row_count)
    if not 1 <= test_count <= row_count - _FEWEST_SEARCHED:
        raise UserError(f"{row_count} rows are too few to hold out {share:.0%} as test rows.")
    is_test = KINDS[problem.kind].test_rows(problem.targets, test_count)
    note = f"Held out {test_count:,} of the rows as test rows. "
    note += "--set test_share=0 searches them too."
    training = replace(problem.rows(~is_test), notes=(*problem.notes, note))
    return Split(training, problem.rows(is_test))


def _fingerprints(columns: Iterable[Floats]) -> Array:
    """Return a hash of each row, which is equal for rows whose numbers are all but equal."""
    hashes: Array = np.zeros(1, np.uint64)
    for column in columns:
        bits = (column + 0.0).view(np.uint64)  # adding 0 turns −0 into 0
        rounded = (bits + _HALF_OF_DROPPED) >> _DROPPED_BITS
        hashes = (hashes ^ (hashes >> _MIXING_SHIFT)) * _MIXING_FACTOR + rounded
    return hashes


def overlap(problem: Problem, test: Problem, with_targets: bool = False) -> int:
    """Count the test points that are training points too, by their inputs or also their targets."""

    def fingerprints(rows: Problem) -> Array:
        return _fingerprints([*rows.inputs, rows.targets] if with_targets else rows.inputs)

    return int(np.count_nonzero(np.isin(fingerprints(test), fingerprints(problem))))


def _overlap_notes(problem: Problem, test: Problem) -> list[str]:
    """Warn of test rows that are searched too, and refuse a test that is the training table."""
    shared = overlap(problem, test, with_targets=True)
    if not shared:
        return []
    if shared == test.row_count and shared >= problem.row_count:
        raise UserError("Every test row is also a row to search, so they would test nothing.")
    return [f"{shared:,} of the {test.row_count:,} test rows are also among those searched."]


def _test_weights(
    problem: Problem, table: Table, settings: ProblemSettings, notes: list[str]
) -> Floats:
    """Weigh the test rows by the column that weighed the fit, if their table has it.

    A test table that lacks the column is refused only if the settings name that column.
    """
    column = None
    if named := settings.weights or settings.sigma:
        column = table.find(named)
    elif problem.weighted_by and not table.is_bare:
        with suppress(UserError):
            column = table.find(problem.weighted_by)
    if column is None:
        return np.ones(len(table.lines))
    if problem.sigmas is None:
        return table.without_codes(column, notes, problem.weights)
    sigmas = table.without_codes(column, notes, problem.sigmas)
    return weights_of(np.where(sigmas > 0, sigmas, np.nan))


def _from_test_table(
    problem: Problem, table: Table, target_column: int, settings: ProblemSettings
) -> Split:
    notes = table.notes()
    indices = range(len(problem.inputs))
    inputs = np.array([match_input(table, problem, index, notes).values for index in indices])
    targets = table.without_codes(target_column, notes, problem.targets)
    weights = _test_weights(problem, table, settings, notes)
    titles = [table.titles[target_column], *problem.titles]
    for title, values in zip(titles, (targets, *inputs), strict=True):
        if np.isnan(values).all():
            raise UserError(f"Column '{title}' of {table.name} has no numbers.")
    kept = ~np.isnan(targets) & (weights > 0)
    if not kept.any():
        raise UserError(f"No row of {table.name} has both a target and a weight.")
    if not kept.all():
        notes.append(f"Left out {table.rows_text(~kept)}: no target or weight.")

    test = as_test(problem, inputs[:, kept], targets[kept], weights[kept])
    all_notes = (
        *problem.notes,
        f"Testing on {test.row_count:,} rows of {table.name}.",
        *(f"In {table.name}: {note}" for note in notes),
        *_overlap_notes(problem, test),
    )
    return Split(replace(problem, notes=all_notes), test)


def from_test_file(problem: Problem, settings: ProblemSettings) -> Split:
    """Take the test rows from the file `settings.test`."""
    try:
        table = read_table(
            typed_path(str(settings.test)),
            [problem.title, *problem.titles],
            sheet=settings.test_sheet,
            decimal=settings.decimal,
            expected_decimal=problem.decimal,
            group_title=problem.groups.title,
        )
    except UserError as error:
        raise UserError(str(error).replace("--set sheet=", "--set test_sheet=")) from None
    return _from_test_table(problem, table, _find_target(problem, table), settings)


def _find_target(problem: Problem, table: Table) -> int:
    """Find the target's column by its heading, or else by its variable's name."""
    only_by_name = problem.title not in table.titles or problem.title in problem.titles
    if only_by_name and problem.target in table.titles:
        return table.find(problem.target)
    return table.find(problem.title)


def from_test_frame(problem: Problem, given: Any, settings: ProblemSettings) -> Split:
    """Take the test rows from a pair: inputs as `predict` takes them, and their targets."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise UserError("Give test as a pair of inputs and targets, or as a file's name.")
    inputs, targets = given
    frame = frame_for(problem, inputs)
    if isinstance(targets, str):
        target_column = frame.find(targets)
    else:
        # Under an input's heading, the target would be mistaken for that input.
        name = problem.target if problem.title in problem.titles else problem.title
        target_column = add_target(frame, Target(name, as_target(targets).values))
    table = frame.table("test data", decimal=settings.decimal, expected_decimal=problem.decimal)
    return _from_test_table(problem, table, target_column, settings)
