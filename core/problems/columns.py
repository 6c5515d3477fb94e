"""Which columns and rows of a table go into a problem, with a note on all that is left out."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.files import typed_path
from mwm.core.problems.assembly import assembled, introduction, weights_of
from mwm.core.problems.coding import Input, coded_inputs, group_input, with_dates, with_days
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.labels import MOST_GROUPS, Labels, only_names_groups
from mwm.core.tables.names import is_named
from mwm.core.tables.table import Table, lines_text, read_table
from mwm.core.tables.times import are_dates

_INDEX = re.compile(r"|#|id|index|idx|no\.?|nr\.?|row|rownames|obs|unnamed: \d+", re.IGNORECASE)
_ERROR = r"err|error|errors|sd|std|stdev|stddev|se|sem|stderr|unc|uncert|uncertainty|±|\+/?-"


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

    def __init__(self, table: Table, settings: ProblemSettings) -> None:
        self.table, self.settings, self.notes = table, settings, table.notes()
        self.left_out: dict[str, str] = {}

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

    def groups(self, column: int, kept: Array) -> Input:
        title, labels = self.table.title(column), _labels(self.table, column)
        self.leave_out(kept, labels.codes < 0, f"no group under '{title}'")
        found, counts = (
            group_input(title, labels, labels.rows(kept)),
            np.bincount(labels.codes[kept]),
        )
        if (lone := kept & (counts[labels.codes.clip(0, len(counts) - 1)] == 1)).any():
            where = lines_text(self.table.lines[lone].tolist())
            self.notes.append(f"Alone in a group under '{title}', perhaps by a slip: {where}.")
        return found

    def weights(self, column: int, kept: Array) -> Floats:
        """Or the standard deviations that stand for them."""
        values, known = self.required(column), self.settings.sigma
        if (wrong := kept & (values <= 0 if known else values < 0)).any():
            what = "a standard deviation that is not above 0" if known else "a negative weight"
            raise UserError(f"Line {self.table.lines[wrong.argmax()]} has {what}.")
        self.leave_out(kept, ~(values > 0), "no standard deviation" if known else "no weight")
        return values

    def _inputs_of(self, column: int, target: int, kept: Array) -> list[Input] | str:
        """Or why it gives none."""
        table, title = self.table, self.table.title(column)
        if (reason := table.why_unusable(column)) not in ("", "text", "labels"):
            return reason
        if not reason and not are_dates(table.columns[column].values):
            if is_named(title, self.settings.model):
                return [Input(title, self.numbers(column))]
            if _is_error_of(table.title(target), title, column == target + 1):
                return f"the error of {table.title(target)}"
            values = self.numbers(column)
            if not only_names_groups(title, values[kept], table.numbers(target)[kept]):
                return _why_left_out(table, column, values[kept]) or [Input(title, values)]
            self.notes.append(
                f"Took the numbers under '{title}' as labels. If they are a quantity, rename the "
                "column or name it in a --model."
            )
        labels = table.labels(column)
        found = labels and coded_inputs(title, labels, labels.rows(kept), self.settings.dates)
        return found or reason or "labels"

    def inputs(self, taken: dict[int, str], target: int, kept: Array) -> list[Input]:
        """`taken` has the columns that are no inputs, each with its reason if it needs a note."""
        table, inputs, reasons = self.table, [], self.left_out
        for column in range(len(table.headings)):
            found = taken[column] if column in taken else self._inputs_of(column, target, kept)
            if not isinstance(found, str):
                inputs += found
            elif found and (table.headings[column] or found != "empty"):
                reasons[table.title(column)] = found
        left_out = ", ".join(f"{title} ({reason})" for title, reason in reasons.items())
        if not inputs:
            raise UserError(
                f"{table.name} has no column to predict from. Left out: {left_out or 'none'}."
            )
        if left_out:
            errors = f"the error of {table.title(target)}" in reasons.values()
            advice = " --sigma COLUMN uses such errors." * (errors and not self.settings.sigma)
            self.notes.insert(0, f"Left out columns: {left_out}.{advice}")
        return inputs

    def timed(self, inputs: list[Input], kept: Array, grouped: bool) -> list[Input]:
        table = self.table
        inputs = with_days(
            inputs, lambda t: _labels(table, table.find(t)), kept, self.settings.model
        )
        for title, values, coding in () if grouped else inputs:
            if (
                coding
                and coding.order == "clock"
                and np.any(np.diff(values[kept]) < -np.nanmax(values) / 2)
            ):
                self.notes.append(f"'{title}' has no dates, so all its times are of one day.")
        return inputs

    def gaps(self, inputs: list[Input], kept: Array) -> None:
        gaps = {each.title: kept & np.isnan(each.values) for each in inputs}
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


def _labels(table: Table, column: int) -> Labels:
    if (labels := table.labels(column)) is None:
        raise UserError(f"'{table.title(column)}' has over {MOST_GROUPS} different labels.")
    return labels


def from_table(table: Table, settings: ProblemSettings) -> Problem:
    if settings.target is None:
        usable = (table.title(c) for c in range(len(table.headings)) if not table.why_unusable(c))
        raise UserError(
            f"Name the column to predict with --target. {table.name} has: {', '.join(usable)}."
        )
    reading, target = _Reading(table, settings), table.find(settings.target)
    weighing, by = (
        table.find(title) if title else None
        for title in (settings.sigma or settings.weights, settings.by)
    )
    own = [each for each in (target, weighing, by) if each is not None]
    if len(set(own)) < len(own):
        twice = table.title(max(own, key=own.count))
        raise UserError(f"'{twice}' can be only one of the target, the groups and the weights.")
    taken = {table.find(title): "ignored" for title in settings.ignore} | dict.fromkeys(own, "")
    targets, kept = reading.required(target), np.ones(len(table.lines), bool)
    reading.leave_out(kept, np.isnan(targets), f"no number under '{table.title(target)}'")
    weights = np.ones(len(kept)) if weighing is None else reading.weights(weighing, kept)
    if not kept.any():
        raise UserError(f"No row of {table.name} has both a target and a weight.")
    groups = [] if by is None else [reading.groups(by, kept)]
    inputs = reading.timed(reading.inputs(taken, target, kept), kept, bool(groups))
    reading.leave_out(kept, np.all([np.isnan(each.values) for each in inputs], axis=0), "no input")
    reading.gaps(inputs, kept)

    plain = {each.title for each in inputs if not each.coding}
    numeric = [target, *(c for c in range(len(table.headings)) if table.title(c) in plain)]
    signs = {table.decimal_sign(column) for column in numeric} - {""}
    problem = assembled(
        table.name,
        inputs + groups,
        Input(table.title(target), targets),
        kept,
        weights_of(np.where(kept, weights, np.nan)) if settings.sigma else weights,
        lines=table.lines[kept],
        decimal=signs.pop() if len(signs) == 1 else "",
        left_out=reading.left_out,
        sigmas=weights[kept] if settings.sigma else None,
        weighted_by="" if weighing is None else table.title(weighing),
    )
    return replace(problem, notes=(introduction(problem), *reading.notes))


def from_file(settings: ProblemSettings) -> Problem:
    named = settings.target, settings.weights, settings.sigma, settings.by, *settings.ignore
    wanted = [title for title in named if title]
    table = read_table(
        typed_path(str(settings.data)), wanted, settings.sheet, settings.decimal, groups=settings.by
    )
    return from_table(table, settings)


def inputs_like(
    table: Table, problem: Problem, used: Iterable[int], notes: list[str]
) -> tuple[list[int], list[Floats]]:
    """Where another table has some of a problem's inputs, and their values."""
    columns, values = [], []
    for index in used:
        heading, name, coding = (
            problem.titles[index],
            problem.variables[index],
            problem.coding(index),
        )
        try:
            columns.append(column := table.find(heading))
        except UserError:
            if name == heading or name not in table.headings:
                raise
            columns.append(column := table.find(name))
            coding = coding if coding and coding.kind == "group" else None
        numbers = not (table.why_unusable(column) or are_dates(table.columns[column].values))
        if coding is None or (coding.kind == "time" and numbers):
            values.append(table.without_codes(column, notes, problem.inputs[index]))
            continue
        labels = _labels(table, column)
        if coding.dates:
            labels = with_dates(labels, _labels(table, table.find(coding.dates)))
        values.append(coding.values(labels))
        if (strange := np.isnan(values[-1]) & (labels.codes >= 0)).any():
            first = labels.names[labels.codes[strange.argmax()]]
            what = "no time like those that were fitted" if coding.kind == "time" else "a new label"
            where = lines_text(table.lines[strange].tolist())
            note = f"'{first}' under '{heading}' is {what}: {where}."
            notes += [note] * (note not in notes)
    return columns, values
