"""A program as a NumPy function, a C function, a listing or a graph."""

import json
import re
from collections.abc import Sequence
from textwrap import wrap

from mwm.core.fitting.statement import plain_names
from mwm.core.formula.printer import Notation, Text, write_graph
from mwm.core.inspect.graph import graph
from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import Operator
from mwm.core.model.model import Model

_MOST_LISTED = 60
# Names that math.h may define, such as M_PI_2, FP_ZERO and math_errhandling.
_MACRO = re.compile(r"[A-Z]+_\w+|[A-Z]{4,}\d*X?|math_errhandling|is[a-z]+|signbit|fpclassify|i386")


def quoted(text: str) -> str:
    return json.dumps(text).replace("?", "\\u003f")


def _constants(model: Model) -> list[str]:
    if not (model.constants and model.equation):
        return []
    names = plain_names(model.equation, model.problem)
    plain = dict(zip(model.equation.names, names[len(model.variables) :], strict=True))
    form = write_graph(model.equation.graph, names, Notation()).text("; ")
    lines = wrap(f"The form is {form}. If it is right, the standard errors are these:", 96)
    for each in model.constants[:_MOST_LISTED]:
        group = "" if each.group is None else f" in group {quoted(each.group)}."
        lines.append(f"  {plain[each.name]} = {each.short.replace('±', '+/-')}{group}".rstrip("."))
    return lines + ["  and more"] * (len(model.constants) > _MOST_LISTED)


def remarks_on(model: Model) -> list[str]:
    """The user's own words appear only inside ASCII quotes, where they cannot end a comment."""
    problem = model.problem
    remarks = [
        # Python would read `coding=...` in the first two lines as the file's encoding.
        f"{problem.target}, {'fitted' if model.stated else 'found'} by mwm-tui.",
        f"{problem.measure.title} {model.error!r} on {len(model.rows.targets)} rows.",
        f"The problem is {quoted(problem.name)}.",
    ]
    if model.test_error is not None:
        remarks.append(f"On the test points the error is {model.test_error!r}.")
    used = [i for i in model.program.used if i != problem.by]
    ranges = zip(used, problem.ranges.T[used].tolist(), strict=True)
    if spans := [f"{model.variables[i]} from {low:g} to {high:g}" for i, (low, high) in ranges]:
        remarks += wrap(f"It was fitted for {', '.join(spans)}.", 96)
    warnings = (quoted(each) if model.scan.group else each for each in model.warnings)
    remarks += [row for each in warnings for row in wrap(each, 10_000 if model.scan.group else 96)]
    for name, title in zip(problem.variables, problem.headings, strict=False):
        if (coding := problem.codings.get(name)) and coding.kind != "group":
            remarks.append(f"{name} is {quoted(coding.meaning(title))}.")
        elif name != title:
            remarks.append(f"{name} is the column {quoted(title)}.")
    return remarks + _constants(model)


def _looked_up(model: Model) -> tuple[str, dict[str, list[float]]]:
    """The variable of the groups, and each constant's values. One that is shared has only one."""
    if not (lookup := model.program.lookup):
        return "", {}
    names = model.program.names[FIRST_INPUT + len(model.variables) :]
    rows = (row if len(set(row)) > 1 else row[:1] for row in lookup.table.tolist())
    return model.variables[lookup.by], dict(zip(names, rows, strict=False))


def signature_of(operator: Operator, kind: str = "") -> str:
    return f"{operator.name}({', '.join(kind + name for name in 'ab'[: operator.arity])})"


def with_helpers(operators: Sequence[Operator]) -> list[Operator]:
    """Each defined operator after all that it uses."""
    found: list[Operator] = []
    for operator in operators:
        if operator.body:
            found += with_helpers(write_graph(operator.body, "ab", Notation()).operators)
        found.append(operator)
    return list({id(each): each for each in found}.values())


def _body(operator: Operator, notation: Notation, given: str = "") -> str:
    return write_graph(operator.body, "ab", notation).result if operator.body else given


def definitions_in(model: Model) -> list[str]:
    """As remarks, for the formats that are no code."""
    defined = [each for each in with_helpers(model.written().operators) if each.body]
    return [f"{signature_of(each)} is {_body(each, Notation())}" for each in defined]


class _NumPy(Notation):
    def number(self, value: float) -> str:
        return repr(value)

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        return Text(
            ("" if operator.python or operator.body else "np.") + super().call(operator, parts).text
        )

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        if operator.sign == "/" and b.text == "0.0":  # two plain numbers would raise an error
            return Text(f"np.divide({a.text}, 0.0)")
        return super().infix(operator, a, b)


def python(model: Model) -> str:
    written, names = model.written(_NumPy()), ", ".join(model.variables)
    lines = [*(f"# {remark}" for remark in remarks_on(model)), ""]
    if any("math." in operator.python for operator in with_helpers(written.operators)):
        lines += ["import math", ""]
    lines += ["import numpy as np", "", ""]
    for operator in with_helpers(written.operators):
        if body := _body(operator, _NumPy(), operator.python):
            lines.append(f"def {signature_of(operator)}:")
            if operator.body:  # two plain numbers might raise an error
                lines += [f"    {name} = np.asarray({name})" for name in "ab"[: operator.arity]]
            lines += [f"    return {body}", "", ""]
    by, constants = _looked_up(model)
    body_start = [
        f"    {name} = np.array({row})[{by if row[1:] else 0}]" for name, row in constants.items()
    ]
    if by:
        lines += [
            "def _number(label):",
            "    try:",
            '        return f"{float(label):.7g}" if float(label) % 1 else float(label)',
            "    except (TypeError, ValueError):",
            '        return str(label).removesuffix(" 00:00:00")',
            "",
            "",
            "def _group(label):",
            f"    labels = {list(model.problem.groups.labels)!a}",
            "    for plain in (str, lambda each: str(each).strip().casefold(), _number):",
            "        if plain(label) in (known := [plain(each) for each in labels]):",
            "            return known.index(plain(label))",
            '    raise ValueError(f"{label!r} is none of the groups {labels}")',
            "",
            "",
        ]
        body_start.insert(0, f"    {by} = np.vectorize(_group, otypes=[int])({by})")
    elif model.problem.groups.are_named:
        body_start = [
            f"    {model.variables[model.problem.groups.inputs[0]]} = 0  # the groups do not differ"
        ]
    lines += [
        f"def predict({names}):",
        *body_start,
        f"    {names}, = np.broadcast_arrays(",
        *(f"        np.asarray({name}, np.float64)," for name in model.variables),
        "    )",
        '    with np.errstate(all="ignore"):',
        *(f"        {name} = {value}" for name, value in written.steps),
        f"        return np.zeros({model.variables[0]}.shape) + ({written.result})",
    ]
    return "\n".join(lines) + "\n"


class _C(Notation):
    def number(self, value: float) -> str:
        return repr(value)

    def power(self, base: Text, exponent: Text) -> Text:
        return Text(
            f"square({base.text})" if exponent.text == "2" else f"pow({base.text}, {exponent.text})"
        )

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        return Text(("f" if operator.name == "abs" else "") + super().call(operator, parts).text)


def c(model: Model) -> str:
    written = model.written(_C())
    remarks = [*remarks_on(model), "With -ffp-contract=off it rounds as mwm-tui does."]
    lines = [*(f"// {remark}" for remark in remarks), "", "#include <math.h>", ""]
    by, constants = _looked_up(model)
    if macros := [name for name in (*model.variables, *constants) if _MACRO.fullmatch(name)]:
        lines += [*(f"#undef {name}" for name in macros), ""]
    for operator in with_helpers(written.operators):
        if operator.body:  # math.h may have its name
            lines += [f"#undef {operator.name}", f"#define {operator.name} mwm_{operator.name}"]
        if body := _body(operator, _C(), operator.c):
            lines += [f"static double {signature_of(operator, 'double ')} {{ return {body}; }}", ""]
    body_start = [
        f"    const double {name} = "
        + (
            f"(const double[]){{{', '.join(map(repr, row))}}}[(int){by}];"
            if row[1:]
            else f"{row[0]!r};"
        )
        for name, row in constants.items()
    ]
    if by:
        labels = model.problem.groups.labels
        lines += [f"// {by} is {number} for {quoted(each)}." for number, each in enumerate(labels)]
        body_start.insert(0, f"    if (!({by} >= 0 && {by} < {len(labels)})) return NAN;")
    lines += [
        f"double predict({', '.join(f'double {name}' for name in model.variables)})",
        "{",
        *body_start,
        *(f"    const double {name} = {value};" for name, value in written.steps),
        f"    return {written.result};",
        "}",
    ]
    return "\n".join(lines) + "\n"


def listing(model: Model) -> str:
    remarks = [*remarks_on(model), *definitions_in(model), f"gamma = {model.gamma!r}"]
    remarks += [f"{name} by group: {row}" for name, row in _looked_up(model)[1].items()]
    return "\n".join([*(f"# {remark}" for remark in remarks), *model.program.listing, ""])


def dot(model: Model) -> str:
    """For Graphviz. Names and signs hold nothing that would need escaping."""
    lines = [f"// {remark}" for remark in (*remarks_on(model), *definitions_in(model))]
    lines += ["digraph program {", "    rankdir=LR;", '    node [shape=box, style="rounded"];']
    for place, each in enumerate(graph(model.program)):
        label = f"{each.name} {each.sign}".strip().removesuffix(" =")
        lines.append(f'    v{place} [label="{label}"{"" if each.sign else ", shape=ellipse"}];')
        ordered = len(each.operands) > 1 and each.sign not in "+*"
        for number, source in enumerate(each.operands, 1):
            lines.append(f"    v{source} -> v{place}{f' [label={number}]' * ordered};")
        if each.old is not None:
            lines.append(
                f'    v{each.old} -> v{place} [style=dashed, label="{1 - each.gamma:.3g}"];'
            )
    return "\n".join([*lines, "}", ""])
