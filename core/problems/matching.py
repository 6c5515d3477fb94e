"""This module finds a problem's inputs in a table of new rows, to predict at or to test on.

Each column is read as it was for the fit: labels and times get the same codings, and a code such
as −999 is a gap. The same rules serve files and data frames. A *coding* turns labels or times into
numbers, and an *indicator* is an input that is 1 for one label. A *bare* table comes from a plain
array, whose columns are known by their places.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError, unknown
from mwm.core.problems.coding import Coding
from mwm.core.problems.inputs import with_dates
from mwm.core.problems.problem import Problem
from mwm.core.tables.table import Table
from mwm.core.tables.times import are_dates


class MatchedInput(NamedTuple):
    """A matched input has its column's index in the new table, and a number for each row."""

    column: int
    values: Floats


def _find_by_heading(table: Table, problem: Problem, index: int) -> int:
    """Find an input's column. Case is ignored, unless the problem has both `T` and `t`."""
    heading = problem.titles[index]
    column = table.find(heading)
    title = table.titles[column]
    if title != heading and title in (*problem.titles, problem.title):
        others = [other for other in table.titles if other != title]
        raise unknown(f"column of {table.name}:", heading, others)
    return column


def _coded_values(
    table: Table, column: int, coding: Coding, heading: str, notes: list[str]
) -> Floats:
    """Apply a coding to a column, and note the rows whose label or time it cannot read."""
    labels = table.required_labels(column)
    if coding.dates:
        labels = with_dates(labels, table.required_labels(table.find(coding.dates)))
    values = coding.values(labels)
    unread = np.isnan(values) & ~labels.is_gap
    if unread.any():
        example = labels.names[labels.codes[unread.argmax()]]
        fault = "no time like those that were fitted" if coding.kind == "time" else "a new label"
        note = f"'{example}' under '{heading}' is {fault}: {table.rows_text(unread)}."
        if note not in notes:  # the indicators of one column all have the same to say
            notes.append(note)
    return values


def _needs_coding(table: Table, column: int, coding: Coding, by_heading: bool) -> bool:
    """Tell whether a column holds labels or times, and not the numbers that stand for them."""
    if coding.kind == "group":
        return True
    if table.is_bare:
        return False
    if coding.kind == "indicator":
        return by_heading  # `sex` holds labels, and `sex_m` holds 0 and 1
    return not table.has_numbers(column) or are_dates(table.columns[column].values)


def match_input(table: Table, problem: Problem, index: int, notes: list[str]) -> MatchedInput:
    """Read one of a problem's inputs from a new table, and add any remarks to `notes`.

    Its column has the heading that was fitted, or else the variable's name. In a bare table it
    has the input's own index.
    """
    heading = problem.titles[index]
    name = problem.variables[index]
    by_heading = True
    try:
        column = index if table.is_bare else _find_by_heading(table, problem, index)
    except UserError:
        if name == heading or name not in table.headings:
            raise
        column = table.find(name)
        by_heading = False
    coding = problem.coding(index)
    if coding and _needs_coding(table, column, coding, by_heading):
        return MatchedInput(column, _coded_values(table, column, coding, heading, notes))
    return MatchedInput(column, table.without_codes(column, notes, problem.inputs[index]))
