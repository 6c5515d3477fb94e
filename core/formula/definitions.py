"""Operators that a preset defines by formulas.

A formula's text is only parsed, and is never given to `eval`. Its graph is then compiled to machine
code: `_emit_code` walks the graph once, and adds vector instructions for each node.

There are two kinds. A function under `[define]` is a formula in a and b. A blend is a formula in
new, old and gamma, which takes the place of the usual soft assignment γ·new + (1−γ)·old.

Each gets a code, which is the number by which instructions name an operator, and an entry in the
machine's table `DEFINED`. Programs can then use it like a built-in operator. The machine knows only
how to compute it. The graph of its formula, which is called its body, is kept here for the exports.
"""

import threading
import zlib
from collections.abc import Sequence
from functools import cache, partial

from mwm.core.errors import UserError
from mwm.core.formula.expression import Node, in_order, inputs_in
from mwm.core.formula.parser import parse
from mwm.core.formula.printer import MOST_INLINE_OPERATIONS
from mwm.core.machine.lanes import Lanes
from mwm.core.machine.operators import CONSTANT, COPY, DEFINED, FIRST_DEFINED, Operator, operator_of

# These are the name and the formula of each function. A formula may use the functions before it.
Definitions = tuple[tuple[str, str], ...]

# These name the two inputs of a function's body.
OPERAND_NAMES = ("a", "b")
# Every blend's operator has this name.
BLEND = "soft_assign"
_BLEND_OPERAND_NAMES = ("new", "old")

# An instruction has 16 bits for its operator's code, which leaves this many for defined operators.
_AVAILABLE_CODES = 2**16 - FIRST_DEFINED

_bodies: dict[Operator, Node] = {}
_registration_lock = threading.Lock()


@cache
def defined(definitions: Definitions) -> dict[str, int]:
    """Make an operator of each function, and return their codes by name.

    A function takes two arguments if its formula uses b, and otherwise one.
    """
    if not definitions:
        return {}
    earlier_codes = defined(definitions[:-1])
    name, text = definitions[-1]
    try:
        body = parse(text, OPERAND_NAMES, earlier_codes)
        uses_b = OPERAND_NAMES.index("b") in inputs_in(body)
        code = _register(name, body, arity=2 if uses_b else 1, source=definitions)
    except UserError as error:
        raise UserError(f"'{name}' under [define] is no formula in a and b. {error}") from None
    return earlier_codes | {name: code}


@cache
def blend(text: str, gamma: float, definitions: Definitions) -> int:
    """Make an operator of a blend at one γ, and return its code. Its operands are new and old."""
    functions = defined(definitions)
    try:
        body = parse(text, _BLEND_OPERAND_NAMES, functions, numbers={"gamma": gamma, "γ": gamma})
        if _BLEND_OPERAND_NAMES.index("new") not in inputs_in(body):
            raise UserError("It never reads new.")
        return _register(BLEND, body, arity=2, source=(text, gamma, definitions))
    except UserError as error:
        raise UserError(f"blend is no formula in old, new and gamma. {error}") from None


def body_of(operator: Operator) -> Node | None:
    """Return a defined operator's formula, whose inputs are its operands, or else None."""
    return _bodies.get(operator)


def with_dependencies(operators: Sequence[Operator]) -> list[Operator]:
    """Return these operators and all that their bodies use, each once and after what it uses."""
    ordered: list[Operator] = []
    for operator in operators:
        if body := body_of(operator):
            ops = {node.op for node in in_order(body) if node.operands}
            ordered += with_dependencies([operator_of(op) for op in sorted(ops)])
        ordered.append(operator)
    return list(dict.fromkeys(ordered))


def _register(name: str, body: Node, arity: int, source: object) -> int:
    """Enter a new operator into the machine's table, and return its code.

    `source` is all that the body was made from. The code is the first free one from a hash of the
    name and the source. A counter would give different operators the same code in two processes,
    which a hash makes unlikely. Only when two hashes collide does the order of registration decide
    a code. So a code is sure to hold only in this process, and no record stores one.
    """
    _count_operations(body)  # this refuses a body that is too large
    operator = Operator(name, arity, compute=partial(_emit_code, body))
    checksum = zlib.crc32(repr((name, source)).encode())
    candidates = (
        FIRST_DEFINED + (checksum + step) % _AVAILABLE_CODES for step in range(_AVAILABLE_CODES)
    )
    with _registration_lock:
        code = next(candidate for candidate in candidates if candidate not in DEFINED)
        _bodies[operator] = body
        DEFINED[code] = operator
    return code


def _count_operations(body: Node) -> int:
    """Count a body's operations as one expression, with the functions that it calls written out.

    Exports write a body as a single expression, which can have at most MOST_INLINE_OPERATIONS
    operations. Raise a UserError once there are more.
    """
    sizes: dict[Node, int] = {}
    for node in in_order(body):
        if not node.operands:
            sizes[node] = 0
            continue
        size = 1 + sum(sizes[operand] for operand in node.operands)
        if called_body := body_of(operator_of(node.op)):
            size += _count_operations(called_body)
        if size > MOST_INLINE_OPERATIONS:
            raise UserError(f"It has more than {MOST_INLINE_OPERATIONS} operations.")
        sizes[node] = size
    return sizes[body]


def _emit_code(body: Node, a: Lanes, b: Lanes) -> Lanes:
    """Add a body's instructions to the machine code that is being built, and return the result.

    A `Lanes` stands for a vector in that code, so no number is computed here.
    """
    inputs = (a, b)
    values: dict[Node, Lanes] = {}
    for node in in_order(body):  # Operands come before the node that uses them.
        if node.op == COPY:  # This leaf is an input, and its value is the input's index.
            values[node] = inputs[int(node.value)]
        elif node.op == CONSTANT:
            values[node] = a.wrap(a.lift(node.value))  # the number in every lane
        else:
            # `compute` always takes two operands, so an only operand is given twice.
            first = values[node.operands[0]]
            last = values[node.operands[-1]]
            values[node] = operator_of(node.op).compute(first, last)
    return values[body]
