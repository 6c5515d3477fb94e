"""Write a graph of operations, or a program, as the text of a formula.

A `Notation` says how numbers, names and operations are spelt. The base class writes Python, and the
exports derive the notations of NumPy, C, LaTeX and spreadsheets from it.

A short formula is one expression. A long one is broken into steps: some of its parts are given the
names t1, t2 and so on, which the later steps and the result refer to.
"""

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

# Up to this many operations a formula is one expression. Past it, a value that is used twice
# becomes a step: written out in full, 50 soft instructions make a billion operations.
MOST_INLINE_OPERATIONS = 200
# In such a long formula, a part that is nested more deeply than this becomes a step too.
_DEEPEST = 40
# The name of a step is this and a number.
STEP_PREFIX = "t"
# A negative number has the lowest precedence of all, so that it is bracketed as in `a*(-2)`.
_NEGATIVE_NUMBER = SUM - 1


class Text(NamedTuple):
    """A text is a written part of a formula, with the precedence of its outermost operation."""

    text: str
    precedence: int = ATOM


@dataclass(frozen=True)
class Notation:
    """This is Python's notation. Other notations override the methods in which they differ."""

    digits: int | None = None  # the significant digits to show, or None for all of them

    def number(self, value: float) -> str:
        if self.digits:
            return f"{value:.{self.digits}g}"
        return repr(value).removesuffix(".0")

    def name(self, name: str) -> str:
        """Write the name of a variable or of a step."""
        return name

    def bracket(self, part: Text, needed: int) -> str:
        """Put a part in brackets, unless it has at least the precedence that is needed."""
        return part.text if part.precedence >= needed else f"({part.text})"

    def call(self, operator: Operator, parts: Sequence[Text]) -> Text:
        """Write an operation as the call of a function."""
        arguments = ", ".join(part.text for part in parts)
        return Text(f"{operator.name}({arguments})")

    def power(self, base: Text, exponent: Text) -> Text:
        return Text(f"{self.bracket(base, ATOM)}**{self.bracket(exponent, ATOM)}", POWER)

    def infix(self, operator: Operator, a: Text, b: Text) -> Text:
        """Write a sum, a difference, a product or a quotient."""
        precedence = operator.precedence
        # The brackets in `a + (b + c)` stay, because they decide the order of rounding.
        right = self.bracket(b, precedence + 1)
        if operator.sign == "*" and a.text == "-1":  # A graph holds -x as -1*x.
            return Text(f"-{right}", PRODUCT)
        # A negative number needs no brackets when it comes first.
        left = a.text if a.precedence == _NEGATIVE_NUMBER else self.bracket(a, precedence)
        sign = f" {operator.sign} " if precedence == SUM else operator.sign
        return Text(f"{left}{sign}{right}", precedence)

    def operation(self, op: int, parts: Sequence[Text]) -> Text:
        """Write any operation, given the texts of its operands."""
        operator = operator_of(op)
        if op == SQUARE:
            (base,) = parts
            return self.power(base, Text("2"))
        if operator.precedence == POWER:
            return self.power(*parts)
        if operator.precedence == ATOM:
            return self.call(operator, parts)
        return self.infix(operator, *parts)

    def fits(self, op: int, parts: Sequence[Text], whole: Text) -> bool:
        """Tell whether a written operation is short enough. If not, its operands become steps."""
        return True


class Formula(NamedTuple):
    """A formula is a graph as it is written in some notation."""

    steps: list[tuple[str, str]]  # the name and the expression of each step, in order
    result: str
    operations: int  # how many it takes to compute
    operators: list[Operator]  # those that it uses, each once

    def text(self, separator: str = "\n") -> str:
        """Return the steps, if there are any, and then the result."""
        assignments = [f"{name} = {expression}" for name, expression in self.steps]
        return separator.join([*assignments, self.result])


def count_written_out(nodes: Sequence[Node]) -> int:
    """Count a graph's operations as one expression, in which a shared part counts at each use.

    `nodes` has each operand before its uses, and the root last. Any count above
    MOST_INLINE_OPERATIONS is returned as MOST_INLINE_OPERATIONS + 1.
    """
    sizes: dict[Node, int] = {}
    for node in nodes:
        if node.operands:
            size = 1 + sum(sizes[operand] for operand in node.operands)
            sizes[node] = min(size, MOST_INLINE_OPERATIONS + 1)
        else:
            sizes[node] = 0
    root = nodes[-1]
    return sizes[root]


class _Writer:
    """A writer is given a graph's nodes, operands first, and keeps the text of each."""

    def __init__(self, variables: Sequence[str], notation: Notation) -> None:
        self.variables = variables
        self.notation = notation
        self.step_prefix = free_prefix(STEP_PREFIX, variables)
        self.steps: list[tuple[str, str]] = []
        self.texts: dict[Node, Text] = {}
        # A step has depth 0, and any other node is one deeper than its deepest operand.
        self.depths: dict[Node, int] = {}

    def write(self, node: Node) -> None:
        """Work out the text and the depth of a node whose operands have been written."""
        self.depths[node] = 1 + max((self.depths[operand] for operand in node.operands), default=0)
        if node.op == CONSTANT:
            precedence = ATOM if node.value >= 0 else _NEGATIVE_NUMBER
            self.texts[node] = Text(self.notation.number(node.value), precedence)
        elif node.op == COPY:  # This leaf is an input, and its value is the input's index.
            variable = self.variables[int(node.value)]
            self.texts[node] = Text(self.notation.name(variable))
        else:
            self.texts[node] = self._write_operation(node)

    def make_step(self, node: Node) -> None:
        """Give a written node a name, which stands for it from now on."""
        name = self.notation.name(f"{self.step_prefix}{len(self.steps) + 1}")
        self.steps.append((name, self.texts[node].text))
        self.texts[node] = Text(name)
        self.depths[node] = 0

    def _write_operation(self, node: Node) -> Text:
        """Write an operation. While it is too long, operands become steps, the longest first."""
        whole = self.notation.operation(node.op, self._operand_texts(node))
        for operand in sorted(node.operands, key=self._length, reverse=True):
            if self.notation.fits(node.op, self._operand_texts(node), whole):
                break
            if self.depths[operand] > 1:  # naming a number or a variable would gain nothing
                self.make_step(operand)
                whole = self.notation.operation(node.op, self._operand_texts(node))
        return whole

    def _operand_texts(self, node: Node) -> list[Text]:
        return [self.texts[operand] for operand in node.operands]

    def _length(self, node: Node) -> int:
        return len(self.texts[node].text)


def write_graph(root: Node, variables: Sequence[str], notation: Notation) -> Formula:
    """Write a graph as a formula. `variables` are the names of its inputs."""
    nodes = list(in_order(root))
    size_written_out = count_written_out(nodes)
    is_long = size_written_out > MOST_INLINE_OPERATIONS
    uses = Counter(operand for node in nodes for operand in node.operands)

    writer = _Writer(variables, notation)
    for node in nodes:
        writer.write(node)
        may_be_step = is_long and node.operands and node is not root
        if may_be_step and (uses[node] > 1 or writer.depths[node] > _DEEPEST):
            writer.make_step(node)

    ops = [node.op for node in nodes if node.operands]
    return Formula(
        steps=writer.steps,
        result=writer.texts[root].text,
        operations=len(ops) if is_long else size_written_out,
        operators=[operator_of(op) for op in sorted(set(ops))],
    )


def write(program: Program, variables: Sequence[str], notation: Notation | None = None) -> Formula:
    """Write what a program computes as a formula, by default in Python's notation."""
    if program.lookup:
        # Its inputs include the looked-up constants, whose names only the program knows.
        variables = program.names[FIRST_INPUT:]
    input_names = variables[: program.inputs]
    return write_graph(from_program(program), input_names, notation or Notation())
