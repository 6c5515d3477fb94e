"""Which columns and rows of a table go into a problem, with a note on all that is left out."""

import re
from collections.abc import Iterable

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.files import typed_path
from mwm.core.problems.names import variable_names
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.problems.table import Table, lines_text, read_table

_INDEX = re.compile(r"|#|id|index|idx|no\.?|nr\.?|row|rownames|obs|unnamed: \d+", re.IGNORECASE)
_ERROR = r"err|error|errors|sd|std|stdev|stddev|se|sem|stderr|unc|uncert|uncertainty|±|\+/?-"
_MOST_NAMED = 30


def _is_error_of(target: str, title: str, follows: bool) -> bool:
    """Whether a heading is like `yerr` or `sigma_y` for `y`, or like `SD` right after it."""

    def bare(heading: str) -> str:
        return re.sub(r"\s*[(\[][^()]*[)\]]$|[\s_.]", "", heading.lower())

    name, kind = re.escape(bare(target)), f"(?:{_ERROR}|sigma|σ)"
    patterns = [f"{name}-?{kind}", rf"{kind}(?:of|-)?{name}"]
    patterns += (
        [_ERROR, f"(?:d|e|u|δ|delta){name}"] if follows and title != "Se" else []
    )  # selenium
    spellings = bare(title), re.sub(r"[\s_.()]", "", title.lower())
    return any(re.fullmatch(pattern, each) for pattern in patterns for each in spellings)


def _why_left_out(table: Table, column: int, values: Floats) -> str:
    """`values` are those in the rows that have a target."""
    present = values[~np.isnan(values)]
    if 2 * len(present) < len(values):
        return "mostly empty"
    if present.min() == present.max():
        return "constant"
    if not (any(table.headings) and _INDEX.fullmatch(table.headings[column])):
        return ""
    counting = np.all(present == np.round(present)) and len(np.unique(present)) == len(present)
    return "index" if counting else ""


class _Reading:
    """The columns of a table that a problem uses, and the notes on them."""

    def __init__(self, table: Table) -> None:
        self.table, self.notes = table, table.notes()

    def numbers(self, column: int) -> Floats:
        table, values = self.table, self.table.without_codes(column, self.notes)
        if table.columns[column].only_wells:
            self.notes.append(
                f"Read '{table.title(column)}' as numbers such as 1E1 = 10. If they are labels, "
                "leave it out with --ignore."
            )
        return values

    def required(self, column: int) -> Floats:
        if reason := self.table.why_unusable(column):
            raise UserError(
                f"Column '{self.table.title(column)}' of {self.table.name} is {reason}."
            )
        return self.numbers(column)

    def leave_out(self, kept: Array, unwanted: Array, reason: str) -> None:
        if (rows := kept & unwanted).any():
            self.notes.append(f"Left out {lines_text(self.table.lines[rows].tolist())}: {reason}.")
            kept &= ~rows

    def inputs(self, taken: dict[int, str], target: int, kept: Array) -> dict[int, Floats]:
        """`taken` has the columns that are no inputs, each with its reason if it needs a note."""
        table, inputs, reasons = self.table, {}, {}
        for column in range(len(table.headings)):
            reason = taken.get(column, table.why_unusable(column))
            if not reason and column not in taken:
                if _is_error_of(table.title(target), table.title(column), column == target + 1):
                    reason = f"the error of {table.title(target)}"
                else:
                    values = self.numbers(column)
                    if not (reason := _why_left_out(table, column, values[kept])):
                        inputs[column] = values
            if reason and (table.headings[column] or reason != "empty"):
                reasons[table.title(column)] = reason
        left_out = ", ".join(f"{title} ({reason})" for title, reason in reasons.items())
        if not inputs:
            raise UserError(
                f"{table.name} has no column to predict from. Left out: {left_out or 'none'}."
            )
        if left_out:
            self.notes.insert(0, f"Left out columns: {left_out}.")
        return inputs

    def gaps(self, inputs: dict[int, Floats], kept: Array) -> None:
        gaps = {self.table.title(c): kept & np.isnan(values) for c, values in inputs.items()}
        places = [
            f"{title} ({lines_text(self.table.lines[rows].tolist(), 3)})"
            for title, rows in gaps.items()
            if rows.any()
        ]
        if places:
            more = f" and {len(places) - 10} more columns" if len(places) > 10 else ""
            self.notes.append(
                f"Gaps in {', '.join(places[:10])}{more}. A formula loses only the rows with a gap "
                "in a column that it uses."
            )


def _introduction(table: Table, rows: int, titles: list[str], names: tuple[str, ...]) -> str:
    *inputs, target = (n if n == t else f"{n} ('{t}')" for n, t in zip(names, titles, strict=True))
    more = f" and {len(inputs) - _MOST_NAMED} more" if len(inputs) > _MOST_NAMED else ""
    named = ", ".join(inputs[:_MOST_NAMED])
    return f"Read {rows:,} rows of {table.name}: {target} from {named}{more}."


def from_table(table: Table, settings: ProblemSettings) -> Problem:
    if settings.target is None:
        usable = (table.title(c) for c in range(len(table.headings)) if not table.why_unusable(c))
        raise UserError(
            f"Name the column to predict with --target. {table.name} has: {', '.join(usable)}."
        )
    reading, target = _Reading(table), table.find(settings.target)
    taken = {table.find(title): "ignored" for title in settings.ignore} | {target: ""}
    targets, kept = reading.required(target), np.ones(len(table.lines), bool)
    reading.leave_out(kept, np.isnan(targets), f"no number under '{table.title(target)}'")
    weights = np.ones(len(kept))
    if settings.weights:
        taken[column := table.find(settings.weights)] = ""
        weights = reading.required(column)
        if np.any(weights < 0):
            raise UserError(f"Line {table.lines[np.argmax(weights < 0)]} has a negative weight.")
        reading.leave_out(kept, ~(weights > 0), "no weight")
    if not kept.any():
        raise UserError(f"No row of {table.name} has both a target and a weight.")
    inputs = reading.inputs(taken, target, kept)
    reading.leave_out(
        kept, np.all([np.isnan(each) for each in inputs.values()], axis=0), "no input"
    )
    reading.gaps(inputs, kept)

    titles = [table.title(column) for column in (*inputs, target)]
    names = variable_names(titles)
    signs = {table.decimal_sign(column) for column in (*inputs, target)} - {""}
    values = np.empty((len(inputs), np.count_nonzero(kept)))
    for row, each in zip(values, inputs.values(), strict=True):
        row[:] = each[kept]
    return Problem(
        name=table.name,
        variables=names[:-1],
        target=names[-1],
        inputs=values,
        targets=targets[kept],
        weights=weights[kept],
        loss="squared",
        headings=tuple(titles[:-1]),
        notes=(_introduction(table, values.shape[1], titles, names), *reading.notes),
        lines=table.lines[kept],
        decimal=signs.pop() if len(signs) == 1 else "",
    )


def from_file(settings: ProblemSettings) -> Problem:
    wanted = [title for title in (settings.target, settings.weights, *settings.ignore) if title]
    table = read_table(typed_path(str(settings.data)), wanted, settings.sheet, settings.decimal)
    return from_table(table, settings)


def inputs_like(
    table: Table, problem: Problem, used: Iterable[int], notes: list[str]
) -> tuple[list[int], list[Floats]]:
    """Where another table has some of a problem's inputs, and their values."""
    columns, values = [], []
    for index in used:
        heading, name = problem.titles[index], problem.variables[index]
        try:
            columns.append(table.find(heading))
        except UserError:
            if name == heading or name not in table.headings:
                raise
            columns.append(table.find(name))
        values.append(table.without_codes(columns[-1], notes, problem.inputs[index]))
    return columns, values
