"""Read a model as a user states it: `Vm*conc/(K + conc); K ~ 0.1; Vm > 0`."""

import difflib
import keyword
import math
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mwm.core.errors import UserError
from mwm.core.fitting.guesses import Guesses
from mwm.core.fitting.starts import ROWS, some
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.expression import Node, in_order, inputs_in, to_program
from mwm.core.formula.form import Equation
from mwm.core.formula.parser import LONGEST, parse
from mwm.core.formula.printer import ONE_LINE, written_out
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.tables.names import as_word, printable, variable_names

MOST_CONSTANTS = 30
# A name that calls nothing. Raised digits are powers.
_NAME = re.compile(r"(?<![^\W²³])(?<!\.)[^\W\d²³][^\W²³]*+(?!\s*\()")
# What only a start or a bound has.
_HINT = re.compile("[~<>≤≥]")


def plain_names(equation: Equation, problem: Problem) -> tuple[str, ...]:
    """Of its inputs and its constants, as Python, C and LaTeX can have them."""
    _, *names = variable_names([problem.target, *problem.variables, *equation.names])
    return (*problem.variables, *names[len(problem.variables) :])


def _with_variables(text: str, problem: Problem) -> str:
    """A heading such as `Solar.R` becomes its variable, unless it could be a formula."""
    pairs = [(problem.title, problem.target), *zip(problem.titles, problem.variables, strict=True)]
    for title, name in sorted(pairs, key=lambda pair: -len(pair[0])):
        coding = problem.codings.get(name)
        formula = re.fullmatch(r"[\d.e]+|[\w.]+\s*[-+*/^]\s*[\w.]+|\w+\(\w+\)|pi", title)
        if title != name and not (formula or (coding and coding.kind == "indicator")):
            text = as_word(title).sub(name, text)
    return text


def _refuse_column(name: str, problem: Problem) -> None:
    """One that is no input."""
    for title, reason in problem.left_out.items():
        if name in (title, *variable_names([title])):
            raise UserError(f"The column '{title}' is no input of the model: {reason}.")
    if name == problem.target:
        raise UserError(f"{name} is the target, so it cannot be in its own formula.")
    if problem.groups.are_named and name == problem.variables[problem.groups.inputs[0]]:
        raise UserError(f"{name} makes the groups. Leave it out: constants may differ by group.")
    if own := [v for v, t in zip(problem.variables, problem.titles, strict=True) if t == name != v]:
        raise UserError(f"'{name}' holds labels. Use {', '.join(own)}, or give --by {name}.")


def _ask_about(name: str, used: set[str], problem: Problem) -> None:
    """Beside the column T, the constants t, T0 and T_half are no slips."""
    if name.lower() == "pi":
        raise UserError(f"Did you mean pi by '{name}'? If not, give it a start: '; {name} ~ 1'.")
    for column in problem.variables:
        one, other = name.lower(), column.lower()
        stems = {each.rstrip("0123456789_") for each in (one, other)}
        near = one == other or (
            len(other) > 2
            and (
                difflib.SequenceMatcher(None, one, other).ratio() >= 0.8
                or sorted(one) == sorted(other)
            )
        )
        if column in used:
            near &= len(name) > 2 and not (name.startswith(column) and name[len(column) :] != "s")
        else:
            near |= (len(stems) == 1 and other not in stems) or (
                len(one) > 2 and other.startswith(f"{one}_")
            )
        if near:
            raise UserError(
                f"Did you mean the column '{column}' by '{name}'? If {name} is a constant to fit, "
                f"give it a start: add '; {name} ~ 1' to the model."
            )


def _number(text: str, hint: str) -> float:
    try:
        (value,) = to_program(parse(text, ()), ()).predict(np.empty((0, 1))).tolist()
    except UserError:
        value = {"inf": math.inf, "-inf": -math.inf}.get(text.strip(), math.nan)
    if math.isnan(value):
        raise UserError(
            f"Cannot read '{hint}'. A start is like K ~ 0.1, and bounds like 0 < K < 1."
        )
    return float(value)


def _take_hint(hint: str, equation: Equation) -> str:
    """A start or bounds. Gives the constant's name."""
    parts = [
        each.strip() for each in re.split(r"(~|<|>)=?", hint.replace("≤", "<").replace("≥", ">"))
    ]
    places = [i for i in range(0, len(parts), 2) if parts[i] in equation.names]
    if len(places) != 1 or len(parts) > (5 if places[0] == 2 else 3):
        raise UserError(
            f"'{hint}' must name one of the constants {', '.join(equation.names)}, "
            "as in K ~ 0.1 or 0 < K < 1."
        )
    (place,), column = places, equation.names.index(parts[places[0]])
    for side in (each for each in (-1, 1) if 0 <= place + each < len(parts)):
        sign, value = parts[place + side], _number(parts[place + 2 * side], hint)
        if sign == "~":
            equation.values[0, column] = value
        else:
            equation.bounds[int((sign == "<") == (side == 1)), column] = value
    (low, high), start = equation.bounds[:, column], equation.values[0, column]
    if not low < high or start < low or start > high or math.isinf(start):
        raise UserError(f"The bounds of {parts[place]} leave no room for it, or for its start.")
    return parts[place]


def _clauses(text: str) -> Iterator[str]:
    """Commas part them too, outside brackets."""
    depth, start = 0, 0
    for sign in re.finditer(r"[(),;\n]|$", text):
        depth += (sign[0] == "(") - (sign[0] == ")")
        if sign[0] in (";", "\n", "") or (sign[0] == "," and not depth):
            yield text[start : sign.start()]
            start = sign.end()


def _formula(lines: list[str], problem: Problem) -> tuple[list[str], list[str]]:
    """The lines without the target's name, and the names that are left to be constants."""
    known, free = {*problem.variables, "pi"}, list[str]()
    known -= (
        set() if not problem.groups.are_named else {problem.variables[problem.groups.inputs[0]]}
    )
    for place, line in enumerate(lines):
        left, _, right = (each.strip() for each in line.replace(":=", "=").rpartition("="))
        free += [name for name in _NAME.findall(right) if name not in known]
        if left in free and left != problem.target:
            raise UserError(
                f"'{line}' comes after {left} is used. For a start write {left} ~ {right}. "
                "To fix it, put it before the formula."
            )
        last, target = place == len(lines) - 1, problem.target
        changed = (
            target.lower() in left.lower()
            and left.lower() != target.lower()
            and len(left) <= len(target) + 6
        )
        if last and (left in problem.variables or changed):
            raise UserError(f"Solve the model for {target}: it cannot have {left} on the left.")
        if not (left or last or "=" in lines[place + 1]):
            raise UserError(
                f"'{lines[place + 1]}' follows the formula. Each start or bound stands by itself."
            )
        lines[place] = right if last else line
        known.add(left)
    return lines, list(dict.fromkeys(free))


def _parsed(text: str, names: list[str], problem: Problem) -> Node:
    """Python has lambda as a keyword, and would read the sign µ as the letter μ."""
    safe = {
        name: f"_{i}"
        for i, name in enumerate(names)
        if keyword.iskeyword(name) or not name.isascii()
    }
    text = _NAME.sub(lambda found: safe.get(found[0], found[0]), text)
    return parse(text, [*problem.variables, *(safe.get(n, n) for n in names)], None, {"e": math.e})


def _refuse_without_value(equation: Equation, rows: Problem) -> None:
    """At some row, whatever its constants are."""
    sample = some(rows, slopes := Slopes(equation), ROWS)
    with np.errstate(all="ignore"):
        guesses = Guesses(slopes, sample, sample, np.random.default_rng(0))(200)
    program = to_program(slopes.graph, [""] * (len(slopes.used) + slopes.count))
    left, inputs = np.arange(len(rows.targets)), rows.inputs[slopes.used]
    for values in np.r_[np.where(np.isnan(equation.values), guesses[:1], equation.values), guesses]:
        points = np.r_[inputs[:, left], np.repeat(values[:, None], len(left), axis=1)]
        if not len(left := left[~np.isfinite(program.predict(points))][:FITTED_ROWS]):
            return
    point = ", ".join(f"{rows.variables[i]} = {rows.inputs[i, left[0]]:g}" for i in slopes.used)
    raise UserError(f"The model has no value at {point or 'any row'}, whatever its constants are.")


def stated(text: str, problem: Problem) -> Equation:
    """Its values are the starts, or NaN."""
    if len(text) > LONGEST:
        raise UserError(f"A formula has at most {LONGEST:,} characters.")
    source = _with_variables(re.sub(r"#.*", "", text), problem)
    source = re.sub(rf"(^|[;\n])\s*{problem.target}\s*~", r"\1", source)  # as R has it
    clauses = [each.strip() for each in _clauses(as_word("π").sub("pi", source)) if each.strip()]
    hints = [each for each in clauses if _HINT.search(each)]
    if hints == clauses != []:
        raise UserError("A formula has no <, > or ~. For a kink use max, and for a step tanh.")
    lines, names = _formula([each for each in clauses if each not in hints], problem)
    formula = "; ".join(lines)
    if not re.search(r"(?<![\w.])e\b(?!\s*(\^|\*\*))", formula):  # e^x is Euler's
        names = [name for name in names if name != "e"]
    elif "e" in names and re.search(r"(?<![\w.])e\s*(\^|\*\*)", formula):
        raise UserError("The model has e as Euler's number and as a constant. Rename the constant.")
    if len({name.rstrip("0123456789") for name in names}) == 1:
        names.sort(key=lambda name: (len(name), name))
    if len(names) > MOST_CONSTANTS:
        raise UserError(
            f"A model has at most {MOST_CONSTANTS} constants, and this has {len(names)}."
        )
    graph = _parsed(formula, names, problem)
    if written_out(list(in_order(graph))) > ONE_LINE:
        raise UserError(f"A model has at most {ONE_LINE} operations.")
    equation = Equation.of(graph, len(problem.variables), names, [math.nan] * len(names))
    declared = {_take_hint(hint, equation) for hint in hints}
    used = {problem.variables[i] for i in equation.used}
    for name in names:
        _refuse_column(name, problem)
        if name not in declared:
            _ask_about(name, used, problem)
    if len(names) > 1 and not used:
        columns = ", ".join(problem.variables[:30])
        raise UserError(f"The model '{formula[:200]}' uses no column. The inputs are: {columns}.")
    if len(names) > (rows := int(problem.present(equation.used).sum())):
        raise UserError(f"The model has {len(names)} constants, and only {rows} rows to fit them.")
    if idle := {*range(equation.inputs, equation.inputs + len(names))} - inputs_in(graph):
        raise UserError(f"{names[min(idle) - equation.inputs]} is in no part that the result uses.")
    _refuse_without_value(equation, problem.having(equation.used))
    return replace(equation, text=printable(" ".join("; ".join([*lines, *hints]).split())))


def formula_in(text: str) -> str:
    """Of an equation's text, without its starts and bounds."""
    return "; ".join(each for each in text.split("; ") if not _HINT.search(each))
