"""A program as a NumPy function, a C function, a listing or a graph."""

import json
import re
from collections.abc import Sequence
from textwrap import wrap

from mwm.core.machine.formula import Notation, Text, write_graph
from mwm.core.machine.operators import Operator
from mwm.core.result.graph import graph
from mwm.core.result.model import Model

# Names that math.h may define, such as M_PI_2, FP_ZERO and math_errhandling.
_MACRO = re.compile(r"[A-Z]+_\w+|[A-Z]{4,}\d*X?|math_errhandling|is[a-z]+|signbit|fpclassify|i386")


def remarks_on(model: Model) -> list[str]:
    """The user's own words appear only inside ASCII quotes, where they cannot end a comment."""

    def quoted(text: str) -> str:
        return json.dumps(text).replace("?", "\\u003f")

    problem = model.problem
    remarks = [
        # Python would read `coding=...` in the first two lines as the file's encoding.
        f"{problem.target}, found by mwm-tui.",
        f"{problem.measure.title} {model.error!r} on {len(model.rows.targets)} rows.",
        f"The problem is {quoted(problem.name)}.",
    ]
    if model.test_error is not None:
        remarks.append(f"On the test points the error is {model.test_error!r}.")
    used = model.program.used
    ranges = zip(used, problem.ranges.T[used].tolist(), strict=True)
    if spans := [f"{model.variables[i]} from {low:g} to {high:g}" for i, (low, high) in ranges]:
        remarks += wrap(f"It was fitted for {', '.join(spans)}.", 96)
    remarks += [row for warning in model.warnings for row in wrap(warning, 96)]
    columns = zip(problem.variables, problem.headings, strict=False)
    return remarks + [
        f"{name} is the column {quoted(title)}." for name, title in columns if name != title
    ]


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
    lines += [
        f"def predict({names}):",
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
    if macros := [name for name in model.variables if _MACRO.fullmatch(name)]:
        lines += [*(f"#undef {name}" for name in macros), ""]
    for operator in with_helpers(written.operators):
        if operator.body:  # math.h may have its name
            lines += [f"#undef {operator.name}", f"#define {operator.name} mwm_{operator.name}"]
        if body := _body(operator, _C(), operator.c):
            lines += [f"static double {signature_of(operator, 'double ')} {{ return {body}; }}", ""]
    lines += [
        f"double predict({', '.join(f'double {name}' for name in model.variables)})",
        "{",
        *(f"    const double {name} = {value};" for name, value in written.steps),
        f"    return {written.result};",
        "}",
    ]
    return "\n".join(lines) + "\n"


def listing(model: Model) -> str:
    remarks = [*remarks_on(model), *definitions_in(model), f"gamma = {model.gamma!r}"]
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
