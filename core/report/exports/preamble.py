"""The remarks at the top of an exported program, which say what it is and how far to trust it.

A remark is one line of plain text, and each format puts its own comment sign before it. A user's
own words, such as a heading or a label, appear only as quoted ASCII. There they can neither end a
comment nor become code.
"""

import json
from textwrap import wrap

from mwm.core.formula.definitions import OPERAND_NAMES, body_of, with_dependencies
from mwm.core.formula.printer import Notation, write_graph
from mwm.core.machine.operators import Operator
from mwm.core.model.model import Model

# Long remarks are wrapped at this width, which leaves room for a comment sign within 100 columns.
_WIDTH = 96
# A quoted warning is wrapped only at this width, so that its quotation marks stay on one line.
_QUOTED_WIDTH = 10_000
# A model with many groups can have thousands of constants, and only this many are listed.
_MOST_CONSTANTS = 60


def quote(text: str) -> str:
    """Put a user's words in quotation marks, with escapes for all that is not plain ASCII.

    Question marks are escaped too, because C can read `??/` as a backslash.
    """
    return json.dumps(text).replace("?", "\\u003f")


def remarks_on(model: Model) -> list[str]:
    """Return the remarks that every format starts with."""
    return [
        *_describe_origin(model),
        *_describe_ranges(model),
        *_describe_warnings(model),
        *_describe_variables(model),
        *_describe_constants(model),
    ]


def definitions_in(model: Model) -> list[str]:
    """Return a remark with the formula of each defined operator, for formats that are not code."""
    remarks = []
    for operator in with_dependencies(model.text.exact().operators):
        if body := body_of(operator):
            formula = write_graph(body, OPERAND_NAMES, Notation())
            remarks.append(f"{signature_of(operator)} is {formula.result}")
    return remarks


def signature_of(operator: Operator, type_prefix: str = "") -> str:
    """Write an operator with its parameters, as `f(a, b)` or with a prefix as `f(double a)`."""
    parameters = [type_prefix + name for name in OPERAND_NAMES[: operator.arity]]
    return f"{operator.name}({', '.join(parameters)})"


def _describe_origin(model: Model) -> list[str]:
    """Say what the model predicts, where it comes from, and how large its error is."""
    problem = model.problem
    verb = "fitted" if model.stated else "found"
    remarks = [
        f"{problem.target}, {verb} by mwm-tui.",
        f"{problem.measure.title} {model.error!r} on {model.rows.row_count} rows.",
        # The name comes third: Python reads `coding=...` in the first two lines as an encoding.
        f"The problem is {quote(problem.name)}.",
    ]
    if model.test_error is not None:
        remarks.append(f"On the test points the error is {model.test_error!r}.")
    return remarks


def _describe_ranges(model: Model) -> list[str]:
    """Say what range the data have in each input that the model uses, other than the group."""
    lows, highs = model.problem.ranges
    ranges = [
        f"{model.variables[index]} from {lows[index]:g} to {highs[index]:g}"
        for index in model.program.used
        if index not in model.problem.groups.inputs
    ]
    if not ranges:
        return []
    return wrap(f"It was fitted for {', '.join(ranges)}.", _WIDTH)


def _describe_warnings(model: Model) -> list[str]:
    """Repeat the model's warnings. One that names a group has the user's words, and is quoted."""
    remarks = []
    for warning in model.warnings:
        if model.scan.group:
            remarks += wrap(quote(warning), _QUOTED_WIDTH)
        else:
            remarks += wrap(warning, _WIDTH)
    return remarks


def _describe_variables(model: Model) -> list[str]:
    """Explain each variable that is not simply the table's column of the same name."""
    problem = model.problem
    remarks = []
    # A problem that does not come from a table has no headings.
    for name, heading in zip(problem.variables, problem.headings, strict=False):
        coding = problem.codings.get(name)  # how a column of labels or times became numbers
        if coding and coding.kind != "group":
            remarks.append(f"{name} is {quote(coding.meaning(heading))}.")
        elif name != heading:
            remarks.append(f"{name} is the column {quote(heading)}.")
    return remarks


def _describe_constants(model: Model) -> list[str]:
    """Give a fitted formula with names for its constants, and each one's value and error."""
    fit = model.fit
    if not (fit and fit.constants):
        return []
    # These are the names of the inputs and then of the constants, in a spelling that code allows.
    names = fit.names
    constant_names = names[len(model.variables) :]
    plain_name_of = dict(zip(fit.form.names, constant_names, strict=True))

    form = write_graph(fit.form.graph, names, Notation()).text("; ")
    remarks = wrap(f"The form is {form}. If it is right, the standard errors are these:", _WIDTH)
    for constant in model.constants[:_MOST_CONSTANTS]:
        estimate = constant.short.replace("±", "+/-")
        remark = f"  {plain_name_of[constant.name]} = {estimate}"
        if constant.group is not None:
            remark += f" in group {quote(constant.group)}"
        remarks.append(remark)
    if len(model.constants) > _MOST_CONSTANTS:
        remarks.append("  and more")
    return remarks
