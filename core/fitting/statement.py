"""Read a model as a user states it, such as `Vm*conc/(K + conc); K ~ 0.1; Vm > 0`.

A statement is a list of *clauses*. Some are *lines* of the formula: the last gives the result, and
earlier ones name its parts. The others are *hints*, which give a start or bounds. Every name that
is no input and no named part is a parameter, which the user knows as a constant to fit.
"""

import keyword
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mwm.core.errors import UserError
from mwm.core.fitting import slips
from mwm.core.fitting.guesses import Guesses
from mwm.core.fitting.hints import hinted_parameters, is_hint
from mwm.core.fitting.starts import SAMPLED_ROWS
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.expression import Node, in_order, inputs_in
from mwm.core.formula.form import Form, Parameter
from mwm.core.formula.parser import LONGEST, parse
from mwm.core.formula.printer import MOST_INLINE_OPERATIONS, count_written_out
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.tables.names import as_word, printable

MOST_CONSTANTS = 30
# A model is refused if this many guesses at its parameters all leave the same row without
# a value.
_TRIAL_GUESSES = 200
# A left side that is at most this much longer than the target's name is a function of the target.
_LONGEST_WRAPPING = len("sqrt()")
# A message lists at most this many inputs, and quotes at most this many characters.
_MOST_LISTED_INPUTS = 30
_LONGEST_QUOTED = 200

_NAME = re.compile(
    r"""(?<![^\W²³]) (?<!\.)     # It does not go on from a word or a number.
        [^\W\d²³] [^\W²³]*+      # It is a whole word. Raised digits are powers, and end it.
        (?!\s*\()                # It calls nothing.""",
    re.VERBOSE,
)
# This matches headings such as `1.5`, `a/b`, `log(x)` and `pi`.
_HEADING_THAT_IS_A_FORMULA = re.compile(r"[\d.e]+|[\w.]+\s*[-+*/^]\s*[\w.]+|\w+\(\w+\)|pi")
# In `e^x` the e is Euler's number, and in `a + e*x` it is a constant to fit.
_E_TO_A_POWER = re.compile(r"(?<![\w.])e\s*(\^|\*\*)")
_E_BY_ITSELF = re.compile(r"(?<![\w.])e\b(?!\s*(\^|\*\*))")


class _Line(NamedTuple):
    left: str  # empty if the line has no = sign
    right: str

    @classmethod
    def of(cls, text: str) -> "_Line":
        left, _, right = text.replace(":=", "=").rpartition("=")
        return cls(left.strip(), right.strip())


def _with_variables(text: str, problem: Problem) -> str:
    """Replace each heading by its variable's name, such as `Solar.R` by `Solar_R`.

    A heading that could be a formula, such as `a/b`, is left to be read as one.
    """
    columns = [
        (problem.title, problem.target),
        *zip(problem.titles, problem.variables, strict=True),
    ]
    longest_first = sorted(columns, key=lambda column: -len(column[0]))
    for title, name in longest_first:
        coding = problem.codings.get(name)
        # A column of labels has a variable for each label, so its heading names no single one.
        is_indicator = coding and coding.kind == "indicator"
        if title != name and not is_indicator and not _HEADING_THAT_IS_A_FORMULA.fullmatch(title):
            text = as_word(title).sub(name, text)
    return text


def _split(text: str) -> Iterator[str]:
    """Cut the text at semicolons, at line ends, and at commas that are outside brackets."""
    depth = 0
    start = 0
    for position, sign in enumerate(text):
        if sign == "(":
            depth += 1
        elif sign == ")":
            depth -= 1
        elif sign in ";\n" or (sign == "," and not depth):
            yield text[start:position]
            start = position + 1
    yield text[start:]


def _clauses(text: str, problem: Problem) -> list[str]:
    """Cut a statement into its clauses, without comments, and with names that the parser knows."""
    text = re.sub(r"#.*", "", text)
    text = _with_variables(text, problem)
    text = re.sub(rf"(^|[;\n])\s*{problem.target}\s*~", r"\1", text)  # R writes `y ~ formula`
    text = as_word("π").sub("pi", text)
    return [clause.strip() for clause in _split(text) if clause.strip()]


def _refuse_unsolved(left: str, problem: Problem) -> None:
    """Refuse a last line whose left side is an input, or is like log(y) for the target y."""
    target = problem.target
    has_target = target.lower() in left.lower() and left.lower() != target.lower()
    is_function_of_target = has_target and len(left) <= len(target) + _LONGEST_WRAPPING
    if left in problem.variables or is_function_of_target:
        raise UserError(f"Solve the model for {target}: it cannot have {left} on the left.")


def _unknown_names(lines: list[str], problem: Problem) -> list[str]:
    """Check the order of the lines, and list the names that are no inputs and no named parts."""
    known = {"pi", *problem.variables}
    # The groups' column is no input of a model. Left unknown, its name is refused with a reason.
    known -= {problem.variables[index] for index in problem.groups.inputs}
    unknown: list[str] = []
    for number, text in enumerate(lines, 1):
        left, right = _Line.of(text)
        unknown += [name for name in _NAME.findall(right) if name not in known]
        if left in unknown and left != problem.target:
            raise UserError(
                f"'{text}' comes after {left} is used. For a start write {left} ~ {right}. "
                "To fix it, put it before the formula."
            )
        if number == len(lines):
            _refuse_unsolved(left, problem)
        elif not left:
            next_line = lines[number]  # `number` counts from 1
            if "=" not in next_line:  # A line like `K = 1` gets a better message in its own turn.
                raise UserError(
                    f"'{next_line}' follows the formula. Each start or bound stands by itself."
                )
        known.add(left)
    return list(dict.fromkeys(unknown))


def _parameter_names(unknown: list[str], formula: str) -> list[str]:
    """Leave out Euler's number, as in e^x, and put numbered names such as b1 and b2 in order."""
    names = unknown
    if not _E_BY_ITSELF.search(formula):
        names = [name for name in names if name != "e"]
    elif "e" in names and _E_TO_A_POWER.search(formula):
        raise UserError("The model has e as Euler's number and as a constant. Rename the constant.")
    if len(names) > MOST_CONSTANTS:
        raise UserError(
            f"A model has at most {MOST_CONSTANTS} constants, and this has {len(names)}."
        )
    stems = {name.rstrip("0123456789") for name in names}
    return sorted(names, key=lambda name: (len(name), name)) if len(stems) == 1 else names


def _parsed(formula: str, names: list[str], problem: Problem) -> Node:
    # Python's parser has lambda as a keyword, and would read the sign µ as the letter μ.
    stand_ins = {
        name: f"_{index}"
        for index, name in enumerate(names)
        if keyword.iskeyword(name) or not name.isascii()
    }
    formula = _NAME.sub(lambda match: stand_ins.get(match.group(), match.group()), formula)
    variables = [*problem.variables, *(stand_ins.get(name, name) for name in names)]
    graph = parse(formula, variables, numbers={"e": math.e})
    if count_written_out(list(in_order(graph))) > MOST_INLINE_OPERATIONS:
        raise UserError(f"A model has at most {MOST_INLINE_OPERATIONS} operations.")
    return graph


def _refuse_without_value(form: Form, rows: Problem) -> None:
    """Refuse a form that has no value at some row, such as log(x) at 0, whatever is fitted."""
    slopes = Slopes(form)
    sample = rows.sample_with_ends(SAMPLED_ROWS, form.used)
    random = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        guesses = Guesses(slopes, rows=sample, sample=sample, random=random).draw(_TRIAL_GUESSES)
    users_start = np.where(np.isnan(form.values), guesses[:1], form.values)
    program = slopes.program_of(slopes.graph)
    doubtful = rows.inputs  # the points that have had no value so far
    for values in np.vstack([users_start, guesses]):
        has_value = np.isfinite(program.predict(slopes.points(doubtful, values)))
        if has_value.all():
            return
        doubtful = doubtful[:, ~has_value][:, :FITTED_ROWS]
    point = ", ".join(f"{rows.variables[index]} = {doubtful[index, 0]:g}" for index in form.used)
    raise UserError(f"The model has no value at {point or 'any row'}, whatever its constants are.")


def _refuse_unfittable(form: Form, formula: str, problem: Problem) -> None:
    """Refuse a form with no input, too few rows, an unused parameter, or a row without a value."""
    count = len(form.names)
    if count > 1 and not form.used:
        columns = ", ".join(problem.variables[:_MOST_LISTED_INPUTS])
        quoted = formula[:_LONGEST_QUOTED]
        raise UserError(f"The model '{quoted}' uses no column. The inputs are: {columns}.")
    rows = problem.without_gaps_in(form.used)
    if count > rows.row_count:
        raise UserError(
            f"The model has {count} constants, and only {rows.row_count} rows to fit them."
        )
    in_result = inputs_in(form.graph)
    for index, name in enumerate(form.names, form.inputs):
        if index not in in_result:
            raise UserError(f"{name} is in no part that the result uses.")
    _refuse_without_value(form, rows)


def stated(text: str, problem: Problem) -> Form:
    """Read and check a stated model. The form's values are the user's starts, or else NaN."""
    if len(text) > LONGEST:
        raise UserError(f"A formula has at most {LONGEST:,} characters.")
    clauses = _clauses(text, problem)
    hints = [clause for clause in clauses if is_hint(clause)]
    lines = [clause for clause in clauses if not is_hint(clause)]
    if hints and not lines:
        raise UserError("A formula has no <, > or ~. For a kink use max, and for a step tanh.")
    unknown = _unknown_names(lines, problem)
    if lines:
        lines[-1] = _Line.of(lines[-1]).right  # its left side is only the target's name
    formula = "; ".join(lines)
    names = _parameter_names(unknown, formula)
    graph = _parsed(formula, names, problem)

    hinted = hinted_parameters(names, hints)
    parameters = [hinted.get(name, Parameter(name)) for name in names]
    tidy_text = printable(" ".join("; ".join([*lines, *hints]).split()))
    form = Form.of(graph, len(problem.variables), parameters, tidy_text)
    used = {problem.variables[index] for index in form.used}
    for name in names:
        slips.refuse_other_column(name, problem)
        if name not in hinted:
            slips.refuse_likely_slip(name, used, problem)
    _refuse_unfittable(form, formula, problem)
    return form


def without_hints(text: str) -> str:
    """Give the formula of a stated form's `text`, without its starts and bounds."""
    return "; ".join(clause for clause in text.split("; ") if not is_hint(clause))
