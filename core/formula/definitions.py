"""Operators that a preset gives as formulas. They are compiled, and never run as Python."""

import threading
import zlib
from functools import cache

from mwm.core.errors import UserError
from mwm.core.formula.expression import Node, in_order, inputs_in
from mwm.core.formula.parser import parse
from mwm.core.formula.printer import ONE_LINE
from mwm.core.machine.lanes import Lanes
from mwm.core.machine.operators import CONSTANT, COPY, DEFINED, FIRST_DEFINED, Operator, operator_of

# Each one's name and formula, in the order in which they may use one another.
Definitions = tuple[tuple[str, str], ...]
BLEND = "soft_assign"
_lock = threading.Lock()


def _computed(body: Node, a: Lanes, b: Lanes) -> Lanes:
    values: dict[Node, Lanes] = {}
    for node in in_order(body):
        if node.op in (COPY, CONSTANT):
            values[node] = (
                (a, b)[int(node.value)] if node.op == COPY else a.made(a.lift(node.value))
            )
        else:
            first, last = values[node.operands[0]], values[node.operands[-1]]
            values[node] = operator_of(node.op).compute(first, last)
    return values[body]


def _operations(body: Node) -> int:
    """As one expression, with the definitions that it uses written out."""
    sizes: dict[Node, int] = {}
    for node in in_order(body):
        inner = operator_of(node.op).body
        own = _operations(inner) + 1 if inner else bool(node.operands)
        if (size := own + sum(sizes[each] for each in node.operands)) > ONE_LINE:
            raise UserError(f"It has more than {ONE_LINE} operations.")
        sizes[node] = size
    return sizes[body]


def _register(name: str, body: Node, arity: int, source: object) -> int:
    """A code follows from the formula, so that another process would never take it for another."""
    _operations(body)
    with _lock:
        spare = 0x10000 - FIRST_DEFINED
        first = zlib.crc32(repr((name, source)).encode())
        codes = (FIRST_DEFINED + (first + n) % spare for n in range(spare))
        code = next(each for each in codes if each not in DEFINED)
        DEFINED[code] = Operator(name, arity, lambda a, b: _computed(body, a, b), body=body)
    return code


@cache
def defined(definitions: Definitions) -> dict[str, int]:
    """Their codes. One that does not use b has one argument."""
    if not definitions:
        return {}
    earlier, (name, text) = defined(definitions[:-1]), definitions[-1]
    try:
        body = parse(text, ("a", "b"), earlier)
        arity = 1 + (1 in inputs_in(body))
        return earlier | {name: _register(name, body, arity, definitions)}
    except UserError as error:
        raise UserError(f"'{name}' under [define] is no formula in a and b. {error}") from None


@cache
def blend(text: str, gamma: float, definitions: Definitions) -> int:
    """The code of a blend at one γ, as an operator on the new and the old value."""
    functions = defined(definitions)
    try:
        body = parse(text, ("new", "old"), functions, {"gamma": gamma, "γ": gamma})
        if 0 not in inputs_in(body):
            raise UserError("It never reads new.")
        return _register(BLEND, body, 2, (text, gamma, definitions))
    except UserError as error:
        raise UserError(f"blend is no formula in old, new and gamma. {error}") from None
