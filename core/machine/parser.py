"""Read a formula or a listing that a user typed. The text is parsed, never run."""

import ast
import math
import re
from collections.abc import Sequence

from mwm.core.errors import UserError, unknown
from mwm.core.machine.expression import Node, apply, constant, variable
from mwm.core.machine.operators import (
    ADD,
    CONSTANT,
    COPY,
    DIV,
    MUL,
    OPCODES,
    OPERATORS,
    PDIV,
    POW,
    SQUARE,
    SUB,
)

LONGEST = 100_000
_SIGNS = {ast.Add: ADD, ast.Sub: SUB, ast.Mult: MUL, ast.Div: DIV, ast.Mod: PDIV, ast.Pow: POW}
_FUNCTIONS = {name: op for name, op in OPCODES.items() if op not in (COPY, CONSTANT)}
_ALIASES = {"ln": "log", "arcsin": "asin", "arccos": "acos", "arctan": "atan"}
_SPELLINGS = str.maketrans(
    {"^": "**", "×": "*", "·": "*", "÷": "/", "−": "-", "²": "**2", "³": "**3"}
)


def _convert(tree: ast.expr, names: dict[str, Node]) -> Node:
    match tree:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            if not abs(number) <= 1.7e308:
                raise UserError("A number in the formula is too large.")
            return constant(number)
        case ast.Name(id=name):
            if name not in names:
                raise unknown("variable", name, names)
            return names[name]
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
            factor = -1 if isinstance(sign, ast.USub) else 1
            return apply(MUL, constant(factor), _convert(operand, names))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _SIGNS:
            op, a, b = _SIGNS[type(sign)], _convert(left, names), _convert(right, names)
            return apply(SQUARE, a) if op == POW and b.equals(2) else apply(op, a, b)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            op = _FUNCTIONS.get(_ALIASES.get(name.lower(), name.lower()), COPY)
            if op == COPY:
                raise unknown("function", name, _FUNCTIONS)
            if len(arguments) != OPERATORS[op].arity:
                raise UserError(f"{name} takes {OPERATORS[op].arity} argument(s).")
            return apply(op, *(_convert(argument, names) for argument in arguments))
    raise UserError(f"'{ast.unparse(tree)[:60]}' is not part of a formula.")


def parse(text: str, variables: Sequence[str]) -> Node:
    """An expression, or lines of `name = expression` of which the last gives the result."""
    if len(text) > LONGEST:
        raise UserError(f"A formula has at most {LONGEST:,} characters.")
    names = {"pi": constant(math.pi)} | {name: variable(i) for i, name in enumerate(variables)}
    result = None
    for line in re.split(r"[;\n]", re.sub(r"#.*", "", text.translate(_SPELLINGS))):
        if not line.strip():
            continue
        name, _, value = line.replace(":=", "=").rpartition("=")
        try:
            result = names[name.strip()] = _convert(
                ast.parse(value.strip(), mode="eval").body, names
            )
        except UserError:
            raise
        except (SyntaxError, ValueError) as error:
            reason = getattr(error, "msg", error)
            raise UserError(f"Cannot read '{line.strip()[:60]}': {reason}.") from None
        except (RecursionError, MemoryError):
            raise UserError("The formula is nested too deeply; name some parts first.") from None
        names.pop("", None)
    if result is None:
        raise UserError("The formula is empty.")
    return result
