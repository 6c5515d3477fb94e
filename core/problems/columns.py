"""Which columns and rows of a table go into a problem, with a note on all that is left out."""

import re
from pathlib import Path

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError
from mwm.core.problems.names import variable_names
from mwm.core.problems.problem import Problem
from mwm.core.problems.settings import ProblemSettings
from mwm.core.problems.table import Table, read_table

_INDEX = re.compile(r"|#|id|index|idx|no\.?|nr\.?|row|rownames|obs|unnamed: \d+", re.IGNORECASE)


def _why_unusable(table: Table, column: int) -> str:
    numbers = np.count_nonzero(~np.isnan(table.columns[column]))
    if table.words[column] > numbers:
        return "text"
    return "" if numbers else "empty"


def _why_left_out(table: Table, column: int, labelled: Array) -> str:
    """`labelled` marks the rows that have a target."""
    if reason := _why_unusable(table, column):
        return reason
    values = table.columns[column][labelled]
    values = values[~np.isnan(values)]
    if 2 * len(values) < np.count_nonzero(labelled):
        return "mostly empty"
    if values.min() == values.max():
        return "constant"
    counting = bool(np.all(values == np.round(values))) and len(np.unique(values)) == len(values)
    named = any(table.headings) and _INDEX.fullmatch(table.headings[column])
    return "index" if named and counting else ""


def _left_out_rows(table: Table, used: list[int], kept: Array) -> str:
    rows, places = np.flatnonzero(~kept), []
    for row in rows[:3]:
        gaps = [table.title(column) for column in used if np.isnan(table.columns[column][row])]
        places.append(f"line {table.lines[row]} ({gaps[0] if gaps else 'weight 0'})")
    count = "1 row that lacks" if len(rows) == 1 else f"{len(rows):,} rows that lack"
    return f"Left out {count} a number: {', '.join(places)}{', ...' if len(rows) > 3 else '.'}"


def from_table(table: Table, settings: ProblemSettings) -> Problem:
    everything = range(len(table.headings))
    if settings.target is None:
        usable = ", ".join(table.title(c) for c in everything if not _why_unusable(table, c))
        raise UserError(f"Name the column to predict with --target. {table.name} has: {usable}.")
    target = table.find(settings.target)
    weight = [table.find(settings.weights)] if settings.weights else []
    for column in (target, *weight):
        if reason := _why_unusable(table, column):
            raise UserError(f"Column '{table.title(column)}' of {table.name} is {reason}.")
    totals = np.isin(table.lines, table.totals)
    kept = ~np.isnan(table.columns[target]) & ~totals
    ignored = {table.find(title) for title in settings.ignore}
    reasons = {
        column: "ignored" if column in ignored else _why_left_out(table, column, kept)
        for column in everything
        if column not in (target, *weight)
    }
    inputs = [column for column, reason in reasons.items() if not reason]
    left_out = ", ".join(
        f"{table.title(column)} ({reason})"
        for column, reason in reasons.items()
        if reason and (table.headings[column] or reason != "empty")
    )
    if not inputs:
        raise UserError(
            f"{table.name} has no column to predict from. Left out: {left_out or 'none'}."
        )
    for column in inputs:
        kept &= ~np.isnan(table.columns[column])
    weights = table.columns[weight[0]] if weight else np.ones(len(kept))
    if np.any(weights < 0):
        raise UserError(f"Line {table.lines[np.argmax(weights < 0)]} has a negative weight.")
    kept &= weights > 0
    if not kept.any():
        raise UserError(f"No row of {table.name} has a number in every column that is used.")

    titles = [table.title(column) for column in (*inputs, target)]
    *names, target_name = variable_names(titles)
    shown = [
        n if n == t else f"{n} ('{t}')" for n, t in zip((*names, target_name), titles, strict=True)
    ]
    more = f" and {len(names) - 30} more" if len(names) > 30 else ""
    notes = [
        f"Read {np.count_nonzero(kept):,} rows of {table.name}: "
        f"{shown[-1]} from {', '.join(shown[:-1][:30])}{more}."
    ]
    notes += [f"Left out columns: {left_out}."] if left_out else []
    notes += [f"Left out line {line}, a total or an average." for line in table.totals]
    if table.commented:
        count, first = len(table.commented), table.commented[0]
        notes.append(f"Left out {count:,} row(s) marked as a comment, the first on line {first}.")
    if not (kept | totals).all():
        notes.append(_left_out_rows(table, [target, *inputs, *weight], kept | totals))
    values = np.empty((len(inputs), np.count_nonzero(kept)))
    for row, column in zip(values, inputs, strict=True):
        row[:] = table.columns[column][kept]
    return Problem(
        name=table.name,
        variables=tuple(names),
        target=target_name,
        inputs=values,
        targets=table.columns[target][kept],
        weights=weights[kept],
        loss="squared",
        headings=tuple(titles[:-1]),
        notes=tuple(notes),
    )


def from_file(settings: ProblemSettings) -> Problem:
    path = Path(str(settings.data)).expanduser()
    return from_table(read_table(path, settings.sheet, settings.decimal), settings)
