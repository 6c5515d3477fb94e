"""Write a program as a formula, in any notation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mwm.core.formula.expression import Node, from_program, in_order
from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import (
    ATOM,
    CONSTANT,
    COPY,
    POWER,
    PRODUCT,
    SQUARE,
    SUM,
    Operator,
    operator_of,
)
from mwm.core.machine.program import Program, free_prefix

# Up to this many operations a formula is one expression. Past it, a value that is used twice gets
# a name: written out, 50 soft instructions make a billion operations.
ONE_LINE = 200
_DEEPEST = 40


class Text(NamedTuple):
    text: str
    precedence: int = ATOM


@dataclass(frozen=True)
class Notation:
    """Python's notation, which other notations adapt. `digits` rounds numbers, for display only."""

    digits: int | None = None

    def number(self, value: float) -> str:
        return f"{value:.{self.digits}g}" if self.digits else repr(value).removesuffix(".0")

    def name(self, name: str) -> str:
        return name

    def bracket(self, part: Text, needed: int) -> str:
        return part.text if part.precedence >= needed else f"({part.text})"

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        return Text(f"{operator.name}({', '.join(part.text for part in parts)})")

    def power(self, base: Text, exponent: Text) -> Text:
        return Text(f"{self.bracket(base, ATOM)}**{self.bracket(exponent, ATOM)}", POWER)

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        level = operator.precedence
        sign = f" {operator.sign} " if level == SUM else operator.sign
        if level == PRODUCT and a.text == "-1" and operator.sign == "*":
            return Text(f"-{self.bracket(b, level + 1)}", level)
        # A leading minus needs no brackets. Those on the right keep the order of rounding.
        left = a.text if a.precedence < SUM else self.bracket(a, level)
        return Text(f"{left}{sign}{self.bracket(b, level + 1)}", level)

    def fits(self, op: int, parts: Sequence[Text], whole: Text) -> bool:
        """If not, the longest of its parts gets a name."""
        return True

    def operation(self, op: int, parts: Sequence[Text]) -> Text:
        operator = operator_of(op)
        if operator.precedence == POWER:
            return self.power(parts[0], Text("2") if op == SQUARE else parts[1])
        if operator.precedence == ATOM:
            return self.call(operator, parts)
        return self.infix(operator, *parts)


class Formula(NamedTuple):
    steps: list[tuple[str, str]]
    result: str
    operations: int
    operators: list[Operator]

    def text(self, separator: str = "\n") -> str:
        """The named steps, if any, and then the result."""
        return separator.join([*(f"{name} = {value}" for name, value in self.steps), self.result])


def written_out(nodes: Sequence[Node]) -> int:
    """The operations of the last node as one expression, counted up to just past ONE_LINE."""
    sizes: dict[Node, int] = {}
    for node in nodes:
        size = bool(node.operands) + sum(sizes[operand] for operand in node.operands)
        sizes[node] = min(size, ONE_LINE + 1)
    return sizes[nodes[-1]]


def write_graph(root: Node, variables: Sequence[str], notation: Notation) -> Formula:
    nodes = list(in_order(root))
    uses = Counter(operand for node in nodes for operand in node.operands)
    size, prefix = written_out(nodes), free_prefix("t", variables)
    texts: dict[Node, Text] = {}
    depths: dict[Node, int] = {}
    steps: list[tuple[str, str]] = []

    def name(node: Node) -> None:
        steps.append((notation.name(f"{prefix}{len(steps) + 1}"), texts[node].text))
        texts[node], depths[node] = Text(steps[-1][0]), 0

    for node in nodes:
        depths[node] = 1 + max((depths[operand] for operand in node.operands), default=0)
        if node.op == CONSTANT:
            texts[node] = Text(notation.number(node.value), ATOM if node.value >= 0 else SUM - 1)
        elif node.op == COPY:
            texts[node] = Text(notation.name(variables[int(node.value)]))
        else:
            for longest in [*sorted(node.operands, key=lambda each: -len(texts[each].text)), None]:
                parts = [texts[each] for each in node.operands]
                texts[node] = notation.operation(node.op, parts)
                if longest is None or notation.fits(node.op, parts, texts[node]):
                    break
                if depths[longest] > 1:
                    name(longest)
            if size > ONE_LINE and node is not root and (uses[node] > 1 or depths[node] > _DEEPEST):
                name(node)
    ops = [node.op for node in nodes if node.operands]
    operators = [operator_of(op) for op in sorted(set(ops))]
    return Formula(steps, texts[root].text, len(ops) if size > ONE_LINE else size, operators)


def write(program: Program, variables: Sequence[str], notation: Notation | None = None) -> Formula:
    names = program.names[FIRST_INPUT:] if program.lookup else variables
    return write_graph(from_program(program), names[: program.inputs], notation or Notation())
