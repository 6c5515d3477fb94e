"""A normal form as the expression that a scientist would write."""

import math
from collections.abc import Iterator
from functools import reduce

from mwm.core.formula.algebra import Call, Factors, Input, Sum, over, parts, total
from mwm.core.formula.expression import Node, apply, constant, free_number, replaced, variable
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV, EXP, MUL, POW, SQRT, SQUARE, SUB

# exp(k·x) with a factor beyond e to this power is written with its centre: exp(k·(x − c)).
_EXTREME = 25
# Whole and half exponents up to this size are part of a formula's form.
_LARGEST_FIXED_EXPONENT = 20


def as_number(value: float) -> Node:
    """Write a number as free, unless it is 0 or ±1, which is how the simplifier says "none"."""
    return constant(value) if value in (0, 1, -1) else free_number(value)


def as_exponent(value: float) -> Node:
    """Write an exponent as free, unless it is whole or half."""
    is_fixed = value % 0.5 == 0 and abs(value) <= _LARGEST_FIXED_EXPONENT
    return constant(value) if is_fixed else free_number(value)


def _base(base: Input | Call | Sum, divisor: bool = False) -> Node:
    if isinstance(base, Input):
        return variable(base.number)
    if isinstance(base, Sum):
        return written(base, divisor)
    return Node(base.op, tuple(map(written, base.arguments)))


def _powers(factors: Factors, divisor: bool) -> list[Node]:
    """Factors with the same exponent share it, unless that is a square of two inputs."""
    groups: dict[object, tuple[float, list[Node]]] = {}
    for base, power in factors:
        groups.setdefault(base if power == 1 else power, (power, []))[1].append(
            _base(base, divisor)
        )
    nodes = []
    for power, bases in groups.values():
        inside = reduce(lambda a, b: Node(MUL, (a, b)), bases)
        if power in (2, 0.5):
            nodes.append(Node(SQUARE if power == 2 else SQRT, (inside,)))
        else:
            nodes.append(inside if power == 1 else Node(POW, (inside, as_exponent(power))))
    return nodes


def _term(factors: Factors, coefficient: float, logistic: bool = False) -> Node:
    match factors:
        case ((Call(_, op, (Sum(_, ((((Input() as x, 1),), rate),), 0),)), 1),) if op == EXP:
            size = math.log(abs(coefficient))
            if abs(size) > _EXTREME or (logistic and coefficient > 0 and size):
                inside = apply(ADD, variable(x.number), as_number(size / rate))
                growth = Node(EXP, (apply(MUL, as_number(rate), inside),))
                return apply(MUL, constant(math.copysign(1, coefficient)), growth)
    above = tuple(each for each in factors if each[1] > 0)
    below = tuple((base, -power) for base, power in factors if power < 0)
    result = reduce(lambda a, b: apply(MUL, a, b), _powers(above, False), as_number(coefficient))
    if not below:
        return result
    return Node(DIV, (result, reduce(lambda a, b: Node(MUL, (a, b)), _powers(below, True))))


def _unsigned(part: tuple[Factors, float]) -> tuple[Factors, float]:
    """With a minus sign moved into a difference, where there is one."""
    factors, coefficient = part
    for place, (base, power) in enumerate(factors if coefficient < 0 else ()):
        if isinstance(base, Sum) and power % 2 == 1 and any(c < 0 for _, c in parts(base)):
            return (*factors[:place], (over(base, -1), power), *factors[place + 1 :]), -coefficient
    return part


def _order(part: tuple[Factors, float]) -> tuple[bool, bool, float]:
    """Powers of inputs first, the highest leading, then functions, and the number last."""
    degree = sum(power for base, power in part[0] if isinstance(base, Input))
    return not part[0], any(not isinstance(base, Input) for base, _ in part[0]), -degree


def written(a: Sum, divisor: bool = False) -> Node:
    """Terms whose coefficients are of one size share it."""
    every = sorted(map(_unsigned, parts(a)), key=_order)
    if (
        a.shift == 1
        and len(every) == 2
        and (len(every[0][0]) > 1 or _order(every[0])[1:] != (False, -1) or every[0][1] != 1)
    ):
        every.reverse()  # 1 + u, but x + 1
    sizes = [abs(coefficient) for _, coefficient in every]
    nodes: list[tuple[bool, Node]] = []
    for place, (factors, coefficient) in enumerate(every):
        size = sizes[place]
        if size == 1 or sizes.count(size) == 1:
            logistic = divisor and a.shift == 1 and len(every) == 2
            nodes.append((coefficient < 0, _term(factors, coefficient, logistic)))
        elif sizes.index(size) == place:
            group = [each for each in every if abs(each[1]) == size]
            shared = size if any(each > 0 for _, each in group) else -size
            nodes.append(
                (shared < 0, Node(MUL, (as_number(shared), written(over(total(group), shared)))))
            )
    first = next((node for negative, node in nodes if not negative), None)
    ordered = sorted((node for _, node in nodes), key=lambda node: node is not first)
    return reduce(lambda left, right: apply(ADD, left, right), ordered, constant(0))


def with_saturations(node: Node) -> Node:
    """a/(1 + k/x) as a·x/(x + k), which has a value at 0 and is how everyone writes it."""
    operands = tuple(map(with_saturations, node.operands))
    match node.op, operands:
        case op, (above, Node(op=plus, operands=(one, Node(op=per, operands=(k, x))))) if (
            op,
            plus,
            per,
            k.op,
            x.op,
        ) == (DIV, ADD, DIV, CONSTANT, COPY) and one.equals(1):
            return Node(DIV, (apply(MUL, above, x), Node(ADD, (x, k))))
    return Node(node.op, operands) if operands else node


def _offsets(node: Node, is_outermost: bool = True) -> Iterator[Node]:
    """Yield the numbers that are added to the result, or to a plain power of an input."""
    is_sum = node.op in (ADD, SUB)
    for operand, other in zip(node.operands, reversed(node.operands), strict=True):
        base = other.operands[0] if other.op in (SQUARE, SQRT, POW) else other
        if is_sum and operand.op == CONSTANT and (is_outermost or base.op == COPY):
            yield operand
        yield from _offsets(operand, is_outermost and is_sum)


def with_free_offsets(formula: Node) -> Node:
    """Free each 1 that has a unit, as in x + 1. It is a measured number that came out near 1."""
    return replaced(formula, {offset: free_number(offset.value) for offset in _offsets(formula)})
