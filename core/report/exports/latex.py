"""Write a model's formula, a table or a user's words as LaTeX.

LaTeX does not break a formula by itself, so this module estimates how wide each part will be. A sum
that is too wide goes on in a new line. In any other operation, an operand becomes a step: an
equation of its own, with a name that the later ones use. Widths are counted in digits.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from mwm.core.fitting.constants import short_tables
from mwm.core.formula.printer import Notation, Text
from mwm.core.machine.operators import ATOM, POWER, SUM, Operator, operator_of
from mwm.core.model.model import Model
from mwm.core.report.exports.preamble import definitions_in, remarks_on, signature_of

# An equation may be this wide. A plain article's line has room for 69 digits.
_PAGE_WIDTH = 60
# The target's name takes from that room, but no more than this, so that the formula keeps some.
_MOST_ROOM_FOR_TARGET = 20
# More equations than this may run over the end of a page.
_MOST_EQUATIONS_KEPT_TOGETHER = 20
# This ends a line inside an equation, and indents the next.
_LINE_BREAK = " \\\\\n    &\\quad"

# A variable with one of these names is written as the Greek letter.
_GREEK_NAME = re.compile(
    "alpha|beta|[gG]amma|[dD]elta|epsilon|zeta|eta|[tT]heta|kappa|[lL]ambda|mu|nu|[xX]i|rho|"
    "[sS]igma|tau|[pP]hi|chi|[pP]si|[oO]mega"
)
_NUMBERED_NAME = re.compile(r"(?P<stem>.*?)_?(?P<number>\d+)")
# This matches the end of `1e-07`. Its groups leave out a plus sign and leading zeros.
_EXPONENT = re.compile(r"e\+?(?P<sign>-?)0*(?P<digits>\d+)")

# To estimate a width, each command is replaced by plain characters that are about as wide.
_INVISIBLE_COMMAND = re.compile(r"\\(left|right|mathit|operatorname)")
_STAND_INS = {r"\cdot": ".", r"\times": "+", r"\sqrt": "VV", r"\quad": "  "}
_WIDE_CHARACTER = re.compile(r"[A-Zmw(]")
_FILLER = "."  # adds the width of one digit
# This holds the place of ^ and _, so that `{a}^{b}` is not taken for the two parts of a fraction.
_SCRIPT_MARK = "'"
# This matches a fraction, or any other pair of braces, that has no more braces inside.
_INNERMOST_BRACES = re.compile(
    r"\\frac\{(?P<numerator>[^{}]*)\}\{(?P<denominator>[^{}]*)\}"
    r"|(?<!\\frac)(?<!\})\{(?P<content>[^{}]*)\}"
)

# In ordinary text, LaTeX would obey these characters, or print them wrongly or not at all.
_ESCAPES = {
    "#": r"\#",
    "$": r"\$",
    "%": r"\%",
    "&": r"\&",
    "_": r"\_",
    "{": r"\{",
    "}": r"\}",
    "\\": r"\textbackslash{}",
    "^": r"\^{}",
    "~": r"\~{}",
    "[": "{[}",  # After a line break, [ and * would be read as its options.
    "*": "{*}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "±": r"$\pm$",
}
# LaTeX has no command for the Greek letters that look like Latin ones: omicron and most capitals.
_CAPITALS_WITH_COMMAND = "ΓΔΘΛΞΠΣΥΦΨΩ"
_UNICODE_GREEK_LETTER = re.compile(r"GREEK (?P<case>\w+) LETTER (?P<letter>\w+)")


def _estimate_width(text: str) -> int:
    """Estimate how wide some mathematics is when it is typeset. The estimate is rather too high."""
    text = _INVISIBLE_COMMAND.sub("", text)
    text = re.sub(r"[\^_]", _SCRIPT_MARK, text)
    for command, stand_in in _STAND_INS.items():
        text = text.replace(command, stand_in)
    text = _WIDE_CHARACTER.sub(rf"\g<0>{_FILLER}", text)
    while _INNERMOST_BRACES.search(text):
        text = _INNERMOST_BRACES.sub(_flatten_braces, text)
    return len(text.replace(_SCRIPT_MARK, ""))


def _flatten_braces(match: re.Match[str]) -> str:
    """Return plain text that is as wide as the match. A fraction is as wide as its wider part."""
    parts = match.groupdict(default="")
    if parts["content"]:
        return parts["content"]
    return _FILLER + max(parts["numerator"], parts["denominator"], key=len)


@dataclass(frozen=True)
class _LaTeXNotation(Notation):
    """This notation writes mathematics for the environment `align*`."""

    names: tuple[str, ...] = ()  # the problem's own names, no two of which may look the same
    widest: int = _PAGE_WIDTH

    def number(self, value: float) -> str:
        if value == math.pi:
            return r"\pi"
        return _EXPONENT.sub(r" \\times 10^{\g<sign>\g<digits>}", super().number(value))

    def name(self, name: str) -> str:
        """Write the number that ends `x1` or `x_1` as a subscript.

        A model that has both names keeps `x_1` as it is, so that the two look different.
        """
        match = _NUMBERED_NAME.fullmatch(name)
        if not match:
            return self._word(name)
        without_underscore = match["stem"] + match["number"]
        if name != without_underscore and without_underscore in self.names:
            return self._word(name)
        return f"{self._word(match['stem'])}_{{{match['number']}}}"

    def _word(self, word: str) -> str:
        """Write a name that has no subscript: as a letter, a Greek letter or a word in italics."""
        # A reserved word gets an underscore to be a variable, so `lambda_` is a Greek letter too.
        letter = word.removesuffix("_")
        is_taken = letter != word and letter in self.names
        if _GREEK_NAME.fullmatch(letter) and not is_taken:
            return "\\" + letter
        if len(word) == 1:
            return word
        escaped = word.replace("_", r"\_")
        return rf"\mathit{{{escaped}}}"

    def bracket(self, part: Text, needed: int) -> str:
        """Put a part in brackets that grow with it, unless it has the `needed` precedence."""
        return part.text if part.precedence >= needed else rf"\left({part.text}\right)"

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        arguments = ", ".join(part.text for part in parts)
        if operator.name == "sqrt":
            # Like a fraction, a root needs brackets only as the base of a power.
            return Text(rf"\sqrt{{{arguments}}}", POWER)
        name = operator.name.replace("_", r"\_")
        return Text(rf"\operatorname{{{name}}}\left({arguments}\right)")

    def power(self, base: Text, exponent: Text) -> Text:
        return Text(f"{{{self.bracket(base, ATOM)}}}^{{{exponent.text}}}", POWER)

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        if operator.sign == "/":
            return Text(rf"\frac{{{a.text}}}{{{b.text}}}", POWER)
        text = super().infix(operator, a, b).text
        if operator.precedence == SUM and not self._last_line_fits(text):
            last_term = text.removeprefix(a.text)
            text = a.text + _LINE_BREAK + last_term
        return Text(text.replace("*", r" \cdot "), operator.precedence)

    def fits(self, op: int, parts: Sequence[Text], whole: Text) -> bool:
        """Tell whether an operation is narrow enough, and has no line break where none may be.

        A line cannot break inside brackets or braces. So the only operand that may have several
        lines is the first of a sum, which holds that sum's earlier terms. If the answer is no, the
        printer gives the longest operand a name and a line of its own.
        """
        is_sum = operator_of(op).precedence == SUM
        unbreakable_parts = parts[1:] if is_sum else parts
        if any(_LINE_BREAK in part.text for part in unbreakable_parts):
            return False
        return self._last_line_fits(whole.text)

    def _last_line_fits(self, text: str) -> bool:
        last_line = text.split(_LINE_BREAK)[-1]
        return _estimate_width(last_line) <= self.widest


def _greek_command(character: str) -> str | None:
    """Return LaTeX's command for a Greek letter, or None if the character has none."""
    match = _UNICODE_GREEK_LETTER.fullmatch(unicodedata.name(character, ""))
    if not match:
        return None
    letter = match["letter"].lower().replace("lamda", "lambda")  # Unicode spells it without a b
    if match["case"] == "SMALL" and letter != "omicron":
        return "\\" + letter
    if character in _CAPITALS_WITH_COMMAND:
        return "\\" + letter.title()
    return None


def _escape_character(character: str) -> str:
    if command := _greek_command(character):
        return f"${command}$"
    return _ESCAPES.get(character, character)


def plain_text(text: str) -> str:
    """Escape a user's words, so that LaTeX prints them and never obeys them."""
    return "".join(map(_escape_character, text))


def tabular(table: Sequence[Sequence[str]]) -> str:
    """Write a table of plain texts, whose first row is the header."""
    header, *rows = table
    alignments = "l" * len(header)
    lines = [
        rf"\begin{{tabular}}{{{alignments}}}",
        r"\hline",
        _table_row(header),
        r"\hline",
        *map(_table_row, rows),
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _table_row(cells: Sequence[str]) -> str:
    return " & ".join(map(plain_text, cells)) + r" \\"


def _write_equations(model: Model, widest: int) -> list[tuple[str, str]]:
    """Return the left and the right side of each equation: the steps, and last the target's."""
    target = model.problem.target
    room_for_target = min(len(target), _MOST_ROOM_FOR_TARGET)
    notation = _LaTeXNotation(names=(*model.variables, target), widest=widest - room_for_target)
    formula = model.text.in_notation(notation)
    return [*formula.steps, (notation.name(target), formula.result)]


def math_lines(model: Model, widest: int) -> list[str]:
    """Write a model's formula for a figure, with each line between dollar signs."""
    lines = []
    for left, right in _write_equations(model, widest):
        # Between dollar signs fractions are set small. \dfrac keeps the outer ones at full size.
        equation = re.sub(r"(?<!\{)\\frac", r"\\dfrac", f"{left} = {right}")
        lines += [f"${line.strip()}$" for line in equation.split(_LINE_BREAK)]
    return lines


def latex(model: Model) -> str:
    """Write a .tex file with remarks, the formula, and tables of any constants that have names."""
    lines = [f"% {remark}" for remark in _collect_remarks(model)]
    lines += _align(_write_equations(model, _PAGE_WIDTH))
    text = "\n".join(lines) + "\n"
    if model.text.shows_names:
        for table in short_tables(model.constants, model.problem.groups.title):
            text += "\n" + tabular(table)
    return text


def _collect_remarks(model: Model) -> list[str]:
    remarks = [*remarks_on(model), *definitions_in(model), "It needs the package amsmath."]
    for operator in model.text.exact().operators:
        # An operator has bodies of its own in Python and C if neither language has it built in.
        # Such an operator, like pdiv, may be new to a reader too.
        if operator.python and operator.c:
            remarks.append(f"{signature_of(operator)} is {operator.c}")
    return remarks


def _align(equations: Sequence[tuple[str, str]]) -> list[str]:
    """Return the lines that set equations one below another, aligned at their equals signs."""
    rows = [f"  {left} &= {right}" for left, right in equations]
    lines = [r"\begin{align*}", " \\\\\n".join(rows), r"\end{align*}"]
    if len(equations) > _MOST_EQUATIONS_KEPT_TOGETHER:
        return [r"{\allowdisplaybreaks", *lines, "}"]
    return lines
