"""Rows that are scored and never searched: a share of a table, or a table of their own."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.files import typed_path
from mwm.core.problems.arrays import from_arrays, inputs_for
from mwm.core.problems.assembly import weights_of
from mwm.core.problems.columns import inputs_like
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.table import lines_text, read_table

# Unless asked otherwise, a comparison holds out this share of a table that has so many rows.
USUAL_SHARE, FEWEST_SPLIT = 0.25, 12


def as_test(
    problem: Problem, inputs: Floats, targets: Floats, weights: Floats | None = None
) -> Problem:
    """Other rows, under the problem's names and rules."""
    weights = np.ones(len(targets)) if weights is None else weights
    inputs = np.ascontiguousarray(inputs)
    return replace(
        problem, inputs=inputs, targets=targets, weights=weights, lines=None, sigmas=None, notes=()
    )


def split(problem: Problem, share: float) -> tuple[Problem, Problem]:
    """The rows to search, and those to test on. Every seed gets the same split."""
    rows = len(problem.targets)
    if not 1 <= (count := round(share * rows)) <= rows - 3:
        raise UserError(f"{rows} rows are too few to hold out {share:.0%} as test rows.")
    held = np.random.RandomState(2).permutation(rows) < count  # NumPy never changes this stream
    note = f"Held out {count:,} of the rows as test rows. --set test_share=0 searches them too."
    return replace(problem.rows(~held), notes=(*problem.notes, note)), problem.rows(held)


def _fingerprints(columns: Iterable[Floats]) -> Array:
    """A number for each row. The last digits are dropped, in which two grids may differ."""
    total: Array = np.zeros(1, np.uint64)
    for column in columns:
        total = (total ^ total >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
        total = total + ((column + 0.0).view(np.uint64) + np.uint64(1 << 9) >> np.uint64(10))
    return total


def overlap(problem: Problem, test: Problem, with_targets: bool = False) -> int:
    """How many of the test points are training points too."""
    own, other = (
        _fingerprints([*each.inputs, *[each.targets] * with_targets]) for each in (test, problem)
    )
    return int(np.count_nonzero(np.isin(own, other)))


def with_notes(problem: Problem, test: Problem, *notes: str) -> Problem:
    """The problem, with what there is to say of test rows that came from elsewhere."""
    if seen := overlap(problem, test, with_targets=True):
        if seen == len(test.targets) and seen >= len(problem.targets):
            raise UserError("Every test row is also a row to search, so they would test nothing.")
        notes += (
            f"{seen:,} of the {len(test.targets):,} test rows are also among those searched.",
        )
    return replace(problem, notes=(*problem.notes, *notes))


def from_test_file(problem: Problem, settings: ProblemSettings) -> tuple[Problem, Problem]:
    """The problem with notes on the table `settings.test`, and that table's rows."""
    title = str(settings.target) if settings.data else problem.target
    path, wanted = typed_path(str(settings.test)), [title, *problem.titles]
    sheet = settings.test_sheet
    try:
        table = read_table(
            path, wanted, sheet, settings.decimal, problem.decimal, problem.groups.title
        )
    except UserError as error:
        raise UserError(str(error).replace("--set sheet=", "--set test_sheet=")) from None
    notes = table.notes()
    inputs = np.array(inputs_like(table, problem, range(len(problem.inputs)), notes)[1])
    targets = table.without_codes(table.find(title), notes, problem.targets)
    weights = np.ones(len(targets))
    if settings.weights:
        weights = table.without_codes(table.find(settings.weights), notes, problem.weights)
    elif settings.sigma:
        sigmas = table.without_codes(table.find(settings.sigma), notes, problem.sigmas)
        weights = weights_of(np.where(sigmas > 0, sigmas, np.nan))
    for name, values in zip(wanted, (targets, *inputs), strict=True):
        if np.isnan(values).all():
            raise UserError(f"Column '{name}' of {table.name} has no numbers.")
    if not (kept := ~np.isnan(targets) & (weights > 0)).any():
        raise UserError(f"No row of {table.name} has both a target and a weight.")
    if not kept.all():
        notes.append(f"Left out {lines_text(table.lines[~kept].tolist())}: no target or weight.")
    test = as_test(problem, inputs[:, kept], targets[kept], weights[kept])
    said = f"Testing on {len(test.targets):,} rows of {table.name}."
    return with_notes(problem, test, said, *(f"In {table.name}: {each}" for each in notes)), test


def from_test_arrays(problem: Problem, given: Any) -> tuple[Problem, Problem]:
    """The same for inputs, as `predict` takes them, and their targets."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise UserError("Give test as a pair of inputs and targets, or as a file's name.")
    inputs = inputs_for(problem, range(len(problem.inputs)), given[0])
    rows = from_arrays(inputs.T, given[1])
    test = as_test(problem, rows.inputs, rows.targets)
    return with_notes(problem, test), test
