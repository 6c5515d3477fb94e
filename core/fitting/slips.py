"""Catch names in a stated model that were not meant as constants to fit.

Any name that is no input becomes a constant. A misspelt column would thus be fitted without a word,
so a name that looks like a column is refused as a likely *slip*. Giving the name a starting value,
as in `K ~ 1`, says that it really is a constant.
"""

import difflib
from collections.abc import Collection

from mwm.core.errors import UserError
from mwm.core.problems.problem import Problem
from mwm.core.tables.names import variable_names

# Two names look alike from this similarity on, by difflib's measure.
_SIMILAR = 0.8
# Names that are shorter than this would too often look alike, so only their case is compared.
_SHORTEST_COMPARED = 3


def refuse_other_column(name: str, problem: Problem) -> None:
    """Refuse the name of a column that the table has, but that a model cannot read."""
    for title, reason in problem.left_out.items():
        if name in (title, *variable_names([title])):
            raise UserError(f"The column '{title}' is no input of the model: {reason}.")
    if name == problem.target:
        raise UserError(f"{name} is the target, so it cannot be in its own formula.")
    if any(name == problem.variables[index] for index in problem.groups.inputs):
        raise UserError(f"{name} makes the groups. Leave it out: constants may differ by group.")
    # A column of labels becomes inputs of 0 or 1, such as state_treated for the column state.
    indicators = [
        variable
        for variable, title in zip(problem.variables, problem.titles, strict=True)
        if title == name and variable != name
    ]
    if indicators:
        raise UserError(f"'{name}' holds labels. Use {', '.join(indicators)}, or give --by {name}.")


def _is_misspelling(name: str, column: str) -> bool:
    """Tell whether the name differs only in case, in a few letters, or in their order."""
    name = name.lower()
    column = column.lower()
    if len(column) < _SHORTEST_COMPARED:
        return name == column
    is_similar = difflib.SequenceMatcher(None, name, column).ratio() >= _SIMILAR
    return is_similar or sorted(name) == sorted(column)


def _is_shortening(name: str, column: str) -> bool:
    """Tell whether the name is like x or x2 for the column x1, or like `time` for `time_s`."""
    name = name.lower()
    column = column.lower()
    stem = column.rstrip("0123456789_")
    if stem != column and stem == name.rstrip("0123456789_"):
        return True
    return len(name) >= _SHORTEST_COMPARED and column.startswith(f"{name}_")


def _may_mean(name: str, column: str, column_is_used: bool) -> bool:
    """Tell whether the user may have meant the column. That is less likely if it is also used."""
    if not column_is_used:
        return _is_misspelling(name, column) or _is_shortening(name, column)
    # Beside the column T, the constants t, T0 and T_half are intended. A plural, as doses beside
    # dose, is a slip.
    is_named_after_it = name.startswith(column) and name != f"{column}s"
    if len(name) < _SHORTEST_COMPARED or is_named_after_it:
        return False
    return _is_misspelling(name, column)


def refuse_likely_slip(name: str, used: Collection[str], problem: Problem) -> None:
    """Refuse a constant that looks like pi or like an input. The model reads the `used` inputs."""
    if name.lower() == "pi":
        raise UserError(f"Did you mean pi by '{name}'? If not, give it a start: '; {name} ~ 1'.")
    for column in problem.variables:
        if _may_mean(name, column, column in used):
            raise UserError(
                f"Did you mean the column '{column}' by '{name}'? If {name} is a constant to fit, "
                f"give it a start: add '; {name} ~ 1' to the model."
            )
