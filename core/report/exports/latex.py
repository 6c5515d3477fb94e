"""A program as LaTeX, in lines that fit a page."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from mwm.core.fitting.constants import short_tables
from mwm.core.formula.printer import Notation, Text
from mwm.core.machine.operators import POWER, PRODUCT, SUM, Operator, operator_of
from mwm.core.model.model import Model
from mwm.core.report.exports.code import definitions_in, remarks_on, signature_of

# In the width of a digit. A plain article's line has room for 69.
WIDEST = 60
_BREAK = " \\\\\n    &\\quad"
_SIGNS = {
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "[": "{[}",
    "*": "{*}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "±": r"$\pm$",
}
_GREEK = re.compile(
    "alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|kappa|[lL]ambda|mu|nu|[xX]i|rho|"
    "[sS]igma|tau|[pP]hi|chi|[pP]si|[oO]mega"
)
_INNERMOST = re.compile(r"\\frac\{([^{}]*)\}\{([^{}]*)\}|(?<!\\frac)(?<!\})\{([^{}]*)\}")


def _width(text: str) -> float:
    """Roughly, and rather too much. A fraction is as wide as its wider part."""
    text = re.sub(r"\\(left|right|mathit|operatorname)|[\^_]", lambda m: "" if m[1] else "'", text)
    text = (
        text.replace("\\cdot", ".")
        .replace("\\times", "+")
        .replace("\\sqrt", "VV")
        .replace("\\quad", "  ")
    )
    text = re.sub(r"[A-Zmw(]", r"\g<0>.", text)
    while (
        flat := _INNERMOST.sub(lambda m: m[3] or "." + max(m[1] or "", m[2] or "", key=len), text)
    ) != text:
        text = flat
    return len(text.replace("'", ""))


@dataclass(frozen=True)
class _LaTeX(Notation):
    names: tuple[str, ...] = ()
    widest: float = WIDEST

    def number(self, value: float) -> str:
        if value == math.pi:
            return r"\pi"
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", super().number(value))

    def name(self, name: str) -> str:
        """`x1` and `x_1` both have a subscript, unless they must be told apart."""
        stem, number = re.fullmatch(r"(.*?)_?(\d+)|.*", name).groups(name)  # type: ignore[union-attr]
        if stem == name or (name != stem + number and stem + number in self.names):
            stem, number = name, ""
        word = stem if len(stem) == 1 else r"\mathit{" + stem.replace("_", r"\_") + "}"
        if _GREEK.fullmatch(stem.removesuffix("_")) and not (
            stem[-1] == "_" and stem[:-1] in self.names
        ):
            word = f"\\{stem.rstrip('_')}"
        return f"{word}_{{{number}}}" if number else word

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
        if operator.precedence == SUM and _width(text.rpartition(_BREAK)[2]) > self.widest:
            text = a.text + _BREAK + text.removeprefix(a.text)
        return Text(
            text.replace("*", r" \cdot "), PRODUCT if operator.sign == "*" else operator.precedence
        )

    def fits(self, op: int, parts: Sequence[Text], whole: Text) -> bool:
        """Only a sum may run over several lines, and only outside any bracket."""
        inner = parts[1:] if operator_of(op).precedence == SUM else parts
        if any(_BREAK in part.text for part in inner):
            return False
        return _width(whole.text.rpartition(_BREAK)[2]) <= self.widest


def _character(sign: str) -> str:
    greek = re.fullmatch(r"GREEK (\w+) LETTER (\w+)", unicodedata.name(sign, ""))
    if greek and (sign in "ΓΔΘΛΞΠΣΥΦΨΩ" or (greek[1] == "SMALL" and sign != "ο")):
        name = greek[2].lower().replace("lamda", "lambda")
        return f"$\\{name if greek[1] == 'SMALL' else name.title()}$"
    if sign in "#$%&_{}":
        return f"\\{sign}"
    return _SIGNS.get(sign, sign)


def plain_text(text: str) -> str:
    """A user's words, which LaTeX is to print and never to obey."""
    return "".join(map(_character, text))


def _equations(model: Model, widest: int) -> list[tuple[str, str]]:
    target = model.problem.target
    notation = _LaTeX(None, (*model.variables, target), widest - min(len(target), 20))
    written = model.shown(notation)
    return [*written.steps, (notation.name(target), written.result)]


def math_lines(model: Model, widest: int) -> list[str]:
    """The formula for a figure, each line between dollar signs."""
    lines = _BREAK.join(f"{name} = {value}" for name, value in _equations(model, widest))
    lines = re.sub(r"(?<!\{)\\frac", r"\\dfrac", lines)
    return [f"${line.strip()}$" for line in lines.split(_BREAK)]


def tabular(table: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    head, *rows = (" & ".join(map(plain_text, row)) + r" \\" for row in table)
    start = r"\begin{tabular}{" + "l" * len(table[0]) + "}"
    return "\n".join([start, r"\hline", head, r"\hline", *rows, r"\hline", r"\end{tabular}", ""])


def latex(model: Model) -> str:
    written, equations = model.written(), _equations(model, WIDEST)
    lines = [
        f"% {remark}"
        for remark in (*remarks_on(model), *definitions_in(model), "It needs the package amsmath.")
    ]
    lines += [
        f"% {signature_of(each)} is {each.c}"
        for each in written.operators
        if each.python and each.c
    ]
    body = " \\\\\n".join(f"  {name} &= {value}" for name, value in equations)
    block = [r"\begin{align*}", body, r"\end{align*}"]
    if len(equations) > 20:
        block = [r"{\allowdisplaybreaks", *block, "}"]
    tables = short_tables(model.constants, model.problem.groups.title) if model.has_names else []
    return "\n".join([*lines, *block, "".join(f"\n{tabular(each)}" for each in tables)])
