"""This module decides which columns and rows of a `Table` go into a problem.

The same rules serve files and data frames. The user names the target, and perhaps the groups and
the weights. Every other column becomes one or more inputs, or is left out. All that is left out or
read in a special way gets a note, which is a sentence for the user. A *bare* table comes from a
plain array, and all its columns are inputs as they are.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.files import typed_path
from mwm.core.problems.assembly import assemble, introduction, weights_of
from mwm.core.problems.inputs import Input, LeftOut, coded_inputs, group_input, join_date_and_clock
from mwm.core.problems.problem import Problem
from mwm.core.problems.screening import is_error_of, only_names_groups, why_uninformative
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.files import read_table
from mwm.core.tables.names import is_mentioned
from mwm.core.tables.table import Table
from mwm.core.tables.times import are_dates

# The note on gaps lists at most this many columns, and for each the number of row ranges below.
_MOST_GAP_COLUMNS = 10
_MOST_GAP_RANGES = 3


class Roles(NamedTuple):
    """The roles say, by index, which columns the user has named for a purpose."""

    target: int
    weights: int | None = None
    sigma: int | None = None  # the targets' standard deviations, given in place of weights
    groups: int | None = None
    # A column such as `SD` is the target's error if it comes right after the target. If the target
    # was handed over apart from its frame, any column may have come right after it.
    target_is_apart: bool = False

    @property
    def weighting(self) -> int | None:
        """Return the column that weighs the rows, in either way."""
        return self.weights if self.sigma is None else self.sigma

    @property
    def columns(self) -> list[int]:
        return [index for index in (self.target, self.weighting, self.groups) if index is not None]


class _Selection:
    """A selection works through a table. It narrows down the rows, and gathers the notes."""

    def __init__(self, table: Table, roles: Roles, settings: ProblemSettings) -> None:
        self.table = table
        self.roles = roles
        self.settings = settings
        self.kept = np.ones(len(table.lines), bool)  # marks the rows that are still in
        self.notes = table.notes()
        self.left_out: dict[str, str] = {}  # by title, why a column gives no input
        self.target_title = table.titles[roles.target]
        self._error_reason = f"the error of {self.target_title}"

    def leave_out_rows(self, unwanted: Array, reason: str) -> None:
        rows = self.kept & unwanted
        if rows.any():
            self.notes.append(f"Left out {self.table.rows_text(rows)}: {reason}.")
            self.kept &= ~rows

    def _numbers(self, column: int) -> Floats:
        """Return a column's numbers, and note codes like −999 and plate wells like 1E1."""
        values = self.table.without_codes(column, self.notes)
        if self.table.columns[column].only_wells:
            self.notes.append(
                f"Read '{self.table.titles[column]}' as numbers such as 1E1 = 10. If they are "
                "labels, leave it out with --ignore."
            )
        return values

    def _required_numbers(self, column: int) -> Floats:
        table = self.table
        if reason := table.why_no_numbers(column):
            raise UserError(f"Column '{table.titles[column]}' of {table.name} is {reason}.")
        return self._numbers(column)

    def take_target(self) -> Input:
        """Return the target, and leave out the rows that have none."""
        values = self._required_numbers(self.roles.target)
        self.leave_out_rows(np.isnan(values), f"no number under '{self.target_title}'")
        return Input(self.target_title, values)

    def take_weighting(self) -> Floats:
        """Return the weights or the standard deviations, and leave out the rows that have none."""
        if self.roles.weighting is None:
            return np.ones(len(self.kept))
        values = self._required_numbers(self.roles.weighting)
        if self.roles.sigma is None:
            self._refuse_rows(values < 0, "a negative weight")
            self.leave_out_rows(~(values > 0), "no weight")
        else:
            self._refuse_rows(values <= 0, "a standard deviation that is not above 0")
            self.leave_out_rows(np.isnan(values), "no standard deviation")
        return values

    def _refuse_rows(self, wrong: Array, fault: str) -> None:
        lines = self.table.lines[self.kept & wrong]
        if len(lines):
            raise UserError(f"{self.table.row_word.title()} {lines[0]} has {fault}.")

    def take_groups(self, column: int) -> Input:
        """Return the input that carries the groups, and leave out the rows that are in none."""
        title = self.table.titles[column]
        labels = self.table.required_labels(column)
        self.leave_out_rows(labels.is_gap, f"no group under '{title}'")
        groups = group_input(title, labels, self.kept)
        sizes = np.bincount(labels.codes[self.kept])
        alone = self.kept & np.isin(labels.codes, np.flatnonzero(sizes == 1))
        if alone.any():
            where = self.table.rows_text(alone)
            self.notes.append(f"Alone in a group under '{title}', perhaps by a slip: {where}.")
        return groups

    def _inputs_from_labels(self, column: int, kind: str) -> list[Input] | LeftOut:
        """Code a column of labels or times. If that gives nothing, it is left out as `kind`."""
        labels = self.table.labels(column)
        if labels is None:
            return LeftOut(kind)
        title = self.table.titles[column]
        return coded_inputs(title, labels, self.kept, self.settings.dates) or LeftOut(kind)

    def _inputs_from_numbers(self, column: int) -> list[Input] | LeftOut:
        table = self.table
        title = table.titles[column]
        if is_mentioned(title, self.settings.model):  # A stated model may use any column.
            return [Input(title, self._numbers(column))]
        follows_target = self.roles.target_is_apart or column == self.roles.target + 1
        if is_error_of(self.target_title, title, follows_target):
            return LeftOut(self._error_reason)

        values = self._numbers(column)
        kept_values = values[self.kept]
        if only_names_groups(title, kept_values, table.numbers(self.roles.target)[self.kept]):
            self.notes.append(
                f"Took the numbers under '{title}' as labels. If they are a quantity, rename the "
                "column or name it in a --model."
            )
            return self._inputs_from_labels(column, "labels")
        heading = table.headings[column] if any(table.headings) else None
        if reason := why_uninformative(kept_values, heading):
            return LeftOut(reason)
        return [Input(title, values)]

    def _inputs_from(self, column: int) -> list[Input] | LeftOut:
        table = self.table
        if table.is_bare:
            return [Input(table.titles[column], table.numbers(column))]
        kind = table.why_no_numbers(column)
        if kind in ("text", "labels"):
            return self._inputs_from_labels(column, kind)
        if kind:
            return LeftOut(kind)
        if table.columns[column].is_categorical or are_dates(table.columns[column].values):
            return self._inputs_from_labels(column, "labels")
        return self._inputs_from_numbers(column)

    def take_inputs(self, ignored: set[int]) -> list[Input]:
        """Return the inputs from all columns that have no role, and note those that give none."""
        table = self.table
        inputs = []
        for column, title in enumerate(table.titles):
            if column in self.roles.columns:
                continue
            outcome = LeftOut("ignored") if column in ignored else self._inputs_from(column)
            if not isinstance(outcome, LeftOut):
                inputs += outcome
            # An empty column without a heading, as from a comma at each line's end, needs no note.
            elif outcome.reason != "empty" or table.has_heading(column):
                self.left_out[title] = outcome.reason

        listed = ", ".join(f"{title} ({reason})" for title, reason in self.left_out.items())
        if not inputs:
            raise UserError(
                f"{table.name} has no column to predict from. Left out: {listed or 'none'}."
            )
        if listed:
            note = f"Left out columns: {listed}."
            if self._error_reason in self.left_out.values() and self.roles.sigma is None:
                note += " --sigma COLUMN uses such errors."
            self.notes.insert(0, note)
        return join_date_and_clock(inputs, table, self.kept, self.settings.model)

    def note_clocks_that_restart(self, inputs: list[Input]) -> None:
        """Warn of a clock that jumps back, since its rows may be from several days."""
        for clock in inputs:
            if clock.time_order != "clock":
                continue
            steps = np.diff(clock.values[self.kept])
            if np.any(steps < -np.nanmax(clock.values) / 2):
                self.notes.append(f"'{clock.title}' has no dates, so all its times are of one day.")

    def note_gaps(self, inputs: list[Input]) -> None:
        gaps = {column.title: self.kept & np.isnan(column.values) for column in inputs}
        places = [
            f"{title} ({self.table.rows_text(rows, _MOST_GAP_RANGES)})"
            for title, rows in gaps.items()
            if rows.any()
        ]
        if not places:
            return
        listed = ", ".join(places[:_MOST_GAP_COLUMNS])
        if len(places) > _MOST_GAP_COLUMNS:
            listed += f" and {len(places) - _MOST_GAP_COLUMNS} more columns"
        self.notes.append(
            f"Gaps in {listed}. A formula loses only the rows with a gap in a column that it uses."
        )


def _common_decimal_sign(table: Table, target: int, inputs: list[Input]) -> str:
    """Return the decimal sign of the numbers that are used, or nothing if they have several."""
    numeric_titles = {column.title for column in inputs if not column.coding}
    numeric = [index for index, title in enumerate(table.titles) if title in numeric_titles]
    signs = {table.decimal_sign(index) for index in (target, *numeric)} - {""}
    return signs.pop() if len(signs) == 1 else ""


def _place_of_groups(table: Table, roles: Roles, inputs: list[Input]) -> int:
    """Return the index of the input that carries the groups, which usually comes last.

    A bare table keeps its order, so that the array that was fitted can be given to `predict`.
    """
    if not table.is_bare:
        return len(inputs)
    titles_before = table.titles[: roles.groups]
    return sum(column.title in titles_before for column in inputs)


def from_table(table: Table, roles: Roles, settings: ProblemSettings) -> Problem:
    """Return the problem that a table poses, with notes on all that was left out."""
    for column in roles.columns:
        if roles.columns.count(column) > 1:
            raise UserError(
                f"'{table.titles[column]}' can be only one of the target, the groups and the "
                "weights."
            )
    ignored = set(map(table.find, settings.ignore))

    selection = _Selection(table, roles, settings)
    target = selection.take_target()
    weighting = selection.take_weighting()
    if not selection.kept.any():
        raise UserError(f"No row of {table.name} has both a target and a weight.")
    groups = None if roles.groups is None else selection.take_groups(roles.groups)
    inputs = selection.take_inputs(ignored)
    if groups is None:  # with groups, each may start its clock anew
        selection.note_clocks_that_restart(inputs)
    has_no_input = np.all([np.isnan(column.values) for column in inputs], axis=0)
    selection.leave_out_rows(has_no_input, "no input")
    selection.note_gaps(inputs)

    decimal = _common_decimal_sign(table, roles.target, inputs)
    if groups is not None:
        inputs.insert(_place_of_groups(table, roles, inputs), groups)
    kept = selection.kept
    has_sigmas = roles.sigma is not None
    weights = weights_of(np.where(kept, weighting, np.nan)) if has_sigmas else weighting
    problem = replace(
        assemble(table.name, inputs, target, weights, kept),
        lines=table.lines[kept],
        decimal=decimal,
        left_out=selection.left_out,
        sigmas=weighting[kept] if has_sigmas else None,
        weighted_by="" if roles.weighting is None else table.titles[roles.weighting],
    )
    return replace(problem, notes=(introduction(problem), *selection.notes))


def from_file(settings: ProblemSettings) -> Problem:
    """Return the problem that the file `settings.data` poses."""
    named = settings.target, settings.weights, settings.sigma, settings.by, *settings.ignore
    table = read_table(
        typed_path(str(settings.data)),
        [title for title in named if title],
        sheet=settings.sheet,
        decimal=settings.decimal,
        group_title=settings.by,
    )
    if settings.target is None:
        numeric = [title for index, title in enumerate(table.titles) if table.has_numbers(index)]
        raise UserError(
            f"Name the column to predict with --target. {table.name} has: {', '.join(numeric)}."
        )
    roles = Roles(
        target=table.find(settings.target),
        weights=table.find(settings.weights) if settings.weights else None,
        sigma=table.find(settings.sigma) if settings.sigma else None,
        groups=table.find(settings.by) if settings.by else None,
    )
    return from_table(table, roles, settings)
