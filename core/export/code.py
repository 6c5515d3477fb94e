"""A program as a NumPy function, a C function, LaTeX or a listing."""

import json
import re
from collections.abc import Sequence

from mwm.core.machine.formula import Notation, Text
from mwm.core.machine.operators import POWER, PRODUCT, Operator
from mwm.core.result.model import Model


def _remarks(model: Model) -> list[str]:
    """The user's own words appear only inside ASCII quotes, where they cannot end a comment."""

    def quoted(text: str) -> str:
        return json.dumps(text).replace("?", "\\u003f")

    problem = model.problem
    remarks = [
        f"{problem.target} for {quoted(problem.name)}, found by mwm-tui.",
        f"{problem.measure.title} {model.error!r} on {len(problem.targets)} rows.",
    ]
    columns = zip(problem.variables, problem.headings, strict=False)
    return remarks + [
        f"{name} is the column {quoted(title)}." for name, title in columns if name != title
    ]


def _signature(operator: Operator, kind: str = "") -> str:
    return f"{operator.name}({', '.join(kind + name for name in 'ab'[: operator.arity])})"


class _NumPy(Notation):
    def number(self, value: float) -> str:
        return repr(value)

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        return Text(("" if operator.python else "np.") + super().call(operator, parts).text)

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        if operator.sign == "/" and b.text == "0.0":  # two plain numbers would raise an error
            return Text(f"np.divide({a.text}, 0.0)")
        return super().infix(operator, a, b)


def python(model: Model) -> str:
    written, names = model.written(_NumPy()), ", ".join(model.variables)
    lines = [*(f"# {remark}" for remark in _remarks(model)), "", "import numpy as np", "", ""]
    for operator in written.operators:
        if operator.python:
            lines += [f"def {_signature(operator)}:", f"    return {operator.python}", "", ""]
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
    remarks = [*_remarks(model), "With -ffp-contract=off it rounds as mwm-tui does."]
    lines = [*(f"// {remark}" for remark in remarks), "", "#include <math.h>", ""]
    for operator in written.operators:
        if operator.c:
            signature = _signature(operator, "double ")
            lines += [f"static double {signature} {{ return {operator.c}; }}", ""]
    lines += [
        f"double predict({', '.join(f'double {name}' for name in model.variables)})",
        "{",
        *(f"    const double {name} = {value};" for name, value in written.steps),
        f"    return {written.result};",
        "}",
    ]
    return "\n".join(lines) + "\n"


class _LaTeX(Notation):
    def number(self, value: float) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", super().number(value))

    def name(self, name: str) -> str:
        stem = name.rstrip("0123456789")
        word = stem if len(stem) == 1 else r"\mathit{" + stem.replace("_", r"\_") + "}"
        return word if stem == name else f"{word}_{{{name[len(stem) :]}}}"

    def bracket(self, part: Text, needed: int) -> str:
        return part.text if part.precedence >= needed else rf"\left({part.text}\right)"

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        inside = ", ".join(part.text for part in parts)
        if operator.name == "sqrt":
            return Text(rf"\sqrt{{{inside}}}", POWER)
        name = operator.name.replace("_", r"\_")
        return Text(rf"\operatorname{{{name}}}\left({inside}\right)")

    def power(self, base: Text, exponent: Text) -> Text:
        return Text(f"{{{self.bracket(base, POWER + 1)}}}^{{{exponent.text}}}", POWER)

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        if operator.sign == "/":
            return Text(rf"\frac{{{a.text}}}{{{b.text}}}", POWER)
        text = super().infix(operator, a, b).text
        return Text(
            text.replace("*", r" \cdot "), PRODUCT if operator.sign == "*" else operator.precedence
        )


def latex(model: Model) -> str:
    notation = _LaTeX(model.digits)
    written = model.written(notation)
    equations = [*written.steps, (notation.name(model.problem.target), written.result)]
    lines = [f"% {remark}" for remark in (*_remarks(model), "It needs the package amsmath.")]
    lines += [f"% {_signature(each)} is {each.c}" for each in written.operators if each.python]
    body = " \\\\\n".join(f"  {name} &= {value}" for name, value in equations)
    return "\n".join([*lines, r"\begin{align*}", body, r"\end{align*}", ""])


def listing(model: Model) -> str:
    remarks = [*_remarks(model), f"gamma = {model.gamma!r}"]
    return "\n".join([*(f"# {remark}" for remark in remarks), *model.program.listing, ""])
