"""Read a formula or a listing that a user has typed, and return it as a graph of `Node`s.

The text is one or more statements, which are parted by semicolons or line breaks. A statement is an
expression, or `name = expression`, and later ones can use that name. The last gives the result.

Python's own parser reads each expression into a syntax tree, from which only numbers, names,
arithmetic and known functions are accepted. The text is never run.
"""

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mwm.core.errors import UserError, unknown
from mwm.core.formula.expression import Node, apply, constant, inputs_in, substituted, variable
from mwm.core.machine.operators import (
    ADD,
    CONSTANT,
    COPY,
    DIV,
    EXP,
    MUL,
    OPCODES,
    PDIV,
    POW,
    SQUARE,
    SUB,
    operator_of,
)

# A formula may have at most this many characters.
LONGEST = 100_000
# A float64 overflows just above this.
_LARGEST_NUMBER = 1.7e308
# A message quotes this many characters on each side of a fault.
_QUOTED = 30
# An unknown function with a shorter name, as in `k(x + 1)`, is taken for a factor without its `*`.
_SHORTEST_FUNCTION_NAME = 3

# These signs are replaced before Python's parser sees the text.
_PYTHON_SPELLINGS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "²": "**2", "³": "**3"}
)
# The sign % stands for protected division, and not for a remainder.
_BINARY_OPS = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Mod: PDIV, ast.Pow: POW}

# COPY and CONSTANT are the leaves of a graph, an input and a number, so they cannot be called.
_BUILT_IN_FUNCTIONS = {name: op for name, op in OPCODES.items() if op not in (COPY, CONSTANT)}
_ALIASES = {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
}
# These functions have no operator. A call of one is replaced by its formula in a and b.
_DERIVED_FUNCTIONS = {
    "neg": "-a",
    "log10": "log(a)/log(10)",
    "log2": "log(a)/log(2)",
    "tan": "sin(a)/cos(a)",
    "sinh": "(exp(a) - exp(-a))/2",
    "cosh": "(exp(a) + exp(-a))/2",
    "min": "-max(-a, -b)",
}


def parse(
    text: str,
    variables: Sequence[str],
    defined: Mapping[str, int] | None = None,
    numbers: Mapping[str, float] | None = None,
) -> Node:
    """Return the graph of a formula, or raise a UserError that says where it is wrong.

    `variables` are the names of the inputs, in order. `defined` gives the operators' codes of
    further functions, and `numbers` gives the values of further named numbers beside pi.
    """
    if len(text) > LONGEST:
        raise UserError(f"A formula has at most {LONGEST:,} characters.")
    named_numbers = {"pi": math.pi, **(numbers or {})}
    names = {name: constant(value) for name, value in named_numbers.items()}
    names |= {name: variable(index) for index, name in enumerate(variables)}
    reader = _Reader(names, functions={**_BUILT_IN_FUNCTIONS, **(defined or {})})

    result = None
    for statement in _split_statements(text):
        result = reader.read_statement(statement)
    if result is None:
        raise UserError("The formula is empty.")
    return result


def _split_statements(text: str) -> list[str]:
    """Return the statements of a text, without its comments and its empty lines."""
    without_comments = re.sub(r"#.*", "", text)
    pieces = [piece.strip() for piece in re.split(r"[;\n]", without_comments)]
    return [piece for piece in pieces if piece]


class _LocatedError(UserError):
    """A located error is a fault in one part of an expression, and knows where that part starts."""

    def __init__(self, message: str, part: ast.expr) -> None:
        super().__init__(message)
        self.byte_offset = part.col_offset  # Python counts columns in bytes of UTF-8


@dataclass
class _Reader:
    """A reader turns statements into graphs, and remembers the names that they assign."""

    names: dict[str, Node]
    functions: Mapping[str, int]  # the code of each function's operator

    def read_statement(self, statement: str) -> Node:
        """Return the graph of a statement's expression."""
        translated = statement.translate(_PYTHON_SPELLINGS).replace(":=", "=")
        name, _, expression = translated.rpartition("=")
        name = name.strip()
        expression = expression.strip()
        try:
            graph = self._convert(ast.parse(expression, mode="eval").body)
        except _LocatedError as error:
            from_fault = expression.encode()[error.byte_offset :].decode()
            place = _describe_place(statement, len(from_fault))
            raise UserError(f"{error} That is at {place}") from None
        except (SyntaxError, ValueError) as error:
            raise _explain_syntax_error(error, statement, expression) from None
        except (RecursionError, MemoryError):
            raise UserError("The formula is nested too deeply; name some parts first.") from None
        if name:
            self.names[name] = graph
        return graph

    def _convert(self, tree: ast.expr) -> Node:
        """Turn a syntax tree into a graph.

        Only this method recurses. A long sum is a deep tree, and going through a second method at
        each level would halve the length at which Python's stack runs out.
        """
        match tree:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                if abs(number) > _LARGEST_NUMBER:
                    raise _LocatedError("A number in the formula is too large.", tree)
                return constant(number)
            case ast.Name(id=name):
                if name not in self.names:
                    raise _LocatedError(str(unknown("variable", name, self.names)), tree)
                return self.names[name]
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
                factor = -1 if isinstance(sign, ast.USub) else 1
                return apply(MUL, constant(factor), self._convert(operand))
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _BINARY_OPS:
                op = _BINARY_OPS[type(sign)]
                return _apply_binary(op, self._convert(left), self._convert(right))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                function = self._find_function(name, tree)
                arity = self._arity(function)
                if len(arguments) != arity:
                    raise _LocatedError(f"{name} takes {arity} argument(s).", tree)
                operands = [self._convert(argument) for argument in arguments]
                return self._apply_function(function, operands)
        quoted = ast.unparse(tree)[: 2 * _QUOTED]
        raise _LocatedError(f"'{quoted}' is not part of a formula.", tree)

    def _find_function(self, typed_name: str, call: ast.expr) -> str:
        """Return the proper name of a function, which may be typed in capitals or by an alias."""
        if typed_name in self.functions:
            return typed_name
        lower_case = typed_name.lower()
        name = _ALIASES.get(lower_case, lower_case)
        if name in self.functions or name in _DERIVED_FUNCTIONS:
            return name

        if typed_name in self.names or len(typed_name) < _SHORTEST_FUNCTION_NAME:
            message = f"Unknown function '{typed_name}'. To multiply, write {typed_name}*(."
        else:
            message = str(unknown("function", typed_name, [*self.functions, *_DERIVED_FUNCTIONS]))
        raise _LocatedError(message, call)

    def _arity(self, function: str) -> int:
        if function in self.functions:
            return operator_of(self.functions[function]).arity
        return len(inputs_in(_parse_derived(function)))

    def _apply_function(self, function: str, operands: Sequence[Node]) -> Node:
        if function in self.functions:
            return apply(self.functions[function], *operands)
        return substituted(_parse_derived(function), dict(enumerate(operands)))


def _parse_derived(function: str) -> Node:
    return parse(_DERIVED_FUNCTIONS[function], variables=("a", "b"))


def _apply_binary(op: int, a: Node, b: Node) -> Node:
    """Apply an operator that was typed as a sign. A power of e becomes EXP, and x**2 SQUARE."""
    if op == POW and a.equals(math.e):
        return apply(EXP, b)
    if op == POW and b.equals(2):
        return apply(SQUARE, a)
    return apply(op, a, b)


def _explain_syntax_error(error: Exception, statement: str, expression: str) -> UserError:
    """Reword an error of Python's parser. If it has no column, point at the statement's end."""
    reason = getattr(error, "msg", error)
    column = getattr(error, "offset", None)  # counted from 1
    characters_left = len(expression) - (column - 1) if column else 0
    place = _describe_place(statement, characters_left)
    return UserError(f"Cannot read the formula: {reason}, at {place}")


def _describe_place(statement: str, characters_left: int) -> str:
    """Give the column of a fault in a statement as it was typed, and quote the text around it.

    The fault was found in the translation into Python's spellings, `characters_left` from its end.
    One typed character can be several there, so this walks back from the end of the typed text.
    """
    index = len(statement)
    while index > 0 and characters_left > 0:
        index -= 1
        characters_left -= len(statement[index].translate(_PYTHON_SPELLINGS))
    before = statement[max(index - _QUOTED, 0) : index]
    after = statement[index : index + _QUOTED]
    return f"column {index + 1}: {before} --> {after}"
