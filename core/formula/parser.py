"""Read a formula or a listing that a user typed. The text is parsed, never run."""

import ast
import math
import re
from collections.abc import Mapping, Sequence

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

LONGEST = 100_000
_SIGNS = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Mod: PDIV, ast.Pow: POW}
_FUNCTIONS = {name: op for name, op in OPCODES.items() if op not in (COPY, CONSTANT)}
_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_ALIASES |= {"subtract": "sub", "multiply": "mul", "divide": "div"}
# Functions that are written with the others.
_DERIVED = {
    "neg": "-a",
    "log10": "log(a)/log(10)",
    "log2": "log(a)/log(2)",
    "tan": "sin(a)/cos(a)",
    "sinh": "(exp(a) - exp(-a))/2",
    "cosh": "(exp(a) + exp(-a))/2",
    "min": "-max(-a, -b)",
}
_SPELLINGS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "²": "**2", "³": "**3"}
)


class _Misplaced(UserError):
    """With the number of bytes of its line that come before the fault."""

    def __init__(self, cause: object, offset: int) -> None:
        super().__init__(str(cause))
        self.offset = offset


def _convert(tree: ast.expr, names: dict[str, Node], functions: Mapping[str, int]) -> Node:
    match tree:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            if not abs(number) <= 1.7e308:
                raise _Misplaced("A number in the formula is too large.", tree.col_offset)
            return constant(number)
        case ast.Name(id=name):
            if name not in names:
                raise _Misplaced(unknown("variable", name, names), tree.col_offset)
            return names[name]
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
            factor = -1 if isinstance(sign, ast.USub) else 1
            return apply(MUL, constant(factor), _convert(operand, names, functions))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
            op, a = _SIGNS[type(sign)], _convert(left, names, functions)
            b = _convert(right, names, functions)
            if op == POW and a.equals(math.e):
                return apply(EXP, b)
            return apply(SQUARE, a) if op == POW and b.equals(2) else apply(op, a, b)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            known = name if name in functions else _ALIASES.get(name.lower(), name.lower())
            if known not in functions and known not in _DERIVED:
                error = unknown("function", name, [*functions, *_DERIVED])
                product = f"Unknown function '{name}'. To multiply, write {name}*(."
                raise _Misplaced(
                    product if name in names or len(name) < 3 else error, tree.col_offset
                )
            body = None if known in functions else parse(_DERIVED[known], "ab")
            arity = len(inputs_in(body)) if body else operator_of(functions[known]).arity
            if len(arguments) != arity:
                raise _Misplaced(f"{name} takes {arity} argument(s).", tree.col_offset)
            operands = [_convert(argument, names, functions) for argument in arguments]
            if body:
                return substituted(body, dict(enumerate(operands)))
            return apply(functions[known], *operands)
    raise _Misplaced(f"'{ast.unparse(tree)[:60]}' is not part of a formula.", tree.col_offset)


def _place(line: str, rest: int) -> str:
    """Where in a line as it was typed that many characters of its translation are left."""
    place = len(line)
    while place and rest > 0:
        place -= 1
        rest -= len(line[place].translate(_SPELLINGS))
    return f"column {place + 1}: {line[max(place - 30, 0) : place]} --> {line[place : place + 30]}"


def parse(
    text: str,
    variables: Sequence[str],
    defined: Mapping[str, int] | None = None,
    numbers: Mapping[str, float] | None = None,
) -> Node:
    """An expression, or lines of `name = expression` of which the last gives the result.

    `defined` has further functions' codes, and `numbers` further names of constants.
    """
    if len(text) > LONGEST:
        raise UserError(f"A formula has at most {LONGEST:,} characters.")
    names = {name: constant(value) for name, value in {"pi": math.pi, **(numbers or {})}.items()}
    names |= {name: variable(i) for i, name in enumerate(variables)}
    result, functions = None, {**_FUNCTIONS, **(defined or {})}
    for line in filter(None, map(str.strip, re.split(r"[;\n]", re.sub(r"#.*", "", text)))):
        name, _, value = line.translate(_SPELLINGS).replace(":=", "=").rpartition("=")
        value = value.strip()
        try:
            tree = ast.parse(value, mode="eval").body
            result = names[name.strip()] = _convert(tree, names, functions)
        except _Misplaced as error:
            rest = len(value.encode()[error.offset :].decode())
            raise UserError(f"{error} That is at {_place(line, rest)}") from None
        except (SyntaxError, ValueError) as error:
            reason, offset = getattr(error, "msg", error), getattr(error, "offset", None)
            where = _place(line, len(value) + 1 - offset if offset else 0)
            raise UserError(f"Cannot read the formula: {reason}, at {where}") from None
        except (RecursionError, MemoryError):
            raise UserError("The formula is nested too deeply; name some parts first.") from None
        names.pop("", None)
    if result is None:
        raise UserError("The formula is empty.")
    return result
