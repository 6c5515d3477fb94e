"""Models as genomes and as readable formulas, and formulas as models."""

import math

import numpy as np

from mwm.core.arrays import Array, Struct
from mwm.core.errors import UserError
from mwm.core.machine.expression import Node, apply, blend, constant, to_program, variable
from mwm.core.machine.operators import (
    ADD,
    CONSTANT,
    COPY,
    DIV,
    EXP,
    LOG,
    MUL,
    OPERATORS,
    PDIV,
    PDIV_LITERAL,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from mwm.core.search.fit.layout import ARITY, MAX_NODES, MAX_TERMS, MODEL

# A genome is each term's nodes and an END that carries its coefficient. The intercept comes last,
# as an END with no nodes.
GENE = np.dtype([("op", "u1"), ("value", "<f8")])
END = 255


def genome_of(model: Struct, unit: float) -> bytes:
    genes = []
    for term in model["terms"][: model["count"]]:
        genes += [*term["nodes"][: term["length"]].tolist(), (END, float(term["coefficient"]) * unit)]
    return np.array([*genes, (END, float(model["intercept"]) * unit)], GENE).tobytes()


def _key(node: Node) -> tuple[object, ...]:
    return node.op, node.value, *map(_key, node.operands)


def _power(base: Node, exponent: float) -> Node:
    if exponent in (1, 2, 0.5):
        return apply({1: COPY, 2: SQUARE, 0.5: SQRT}[exponent], base)
    return apply(POW, base, constant(exponent))


def _factors(node: Node) -> list[tuple[Node, float]]:
    """A product as bases and exponents."""
    if node.op in (MUL, DIV):
        first, second = map(_factors, node.operands)
        return first + [(base, power if node.op == MUL else -power) for base, power in second]
    if node.op == SQRT:
        return [(node.operands[0], 0.5)]
    if node.op == SQUARE or (node.op == POW and node.operands[1].op == CONSTANT):
        exponent = 2 if node.op == SQUARE else node.operands[1].value
        inner = _factors(node.operands[0])
        if len(inner) == 1 and exponent == round(exponent):
            return [(inner[0][0], inner[0][1] * exponent)]
        return [(node.operands[0], exponent)]
    return [(node, 1)]


def _product(node: Node) -> Node:
    """The same product as people write it: one number first, and like factors as powers."""
    number, bases, powers = np.float64(1), {}, {}
    for base, power in _factors(node):
        if base.op == CONSTANT:
            with np.errstate(all="ignore"):
                number *= np.float64(base.value) ** power
        else:
            bases[_key(base)] = base
            powers[_key(base)] = powers.get(_key(base), 0.0) + power
    # Collecting powers of huge or tiny values could overflow where the original did not.
    if not 1e-100 < abs(number) < 1e100:
        return node
    result = constant(number)
    for key in sorted(bases, key=lambda key: (powers[key] < 0, bases[key].op, bases[key].value)):
        if powers[key]:
            op = MUL if powers[key] > 0 else DIV
            result = apply(op, result, _power(bases[key], abs(powers[key])))
    return result


def _tidy(op: int, operands: list[Node]) -> Node:
    node = apply(op, *operands)
    if op == EXP and operands[0].op == MUL:
        a, b = operands[0].operands
        if LOG in (a.op, b.op):
            base, exponent = (a, b) if a.op == LOG else (b, a)
            return apply(POW, base.operands[0], exponent)
    return _product(node) if op in (MUL, DIV, SQUARE) else node


def _is_negative(node: Node) -> bool:
    while node.op in (MUL, DIV):
        node = node.operands[0]
    return node.op == CONSTANT and node.value < 0


def graph_of(genome: bytes, gamma: float) -> Node:
    stack: list[Node] = []
    parts = []
    for op, value in np.frombuffer(genome, GENE).tolist():
        if op == END and stack:
            parts.append(_product(Node(MUL, (constant(value), stack.pop()))))
        elif op == END:
            parts += [constant(value)] if value else []
        elif op in (COPY, CONSTANT):
            stack.append(variable(int(value)) if op == COPY else constant(value))
        else:
            operands = stack[-ARITY[op] :]
            stack[-ARITY[op] :] = [blend(_tidy(op, operands), operands[0], gamma)]
    first = next((part for part in parts if not _is_negative(part)), None)
    total = constant(0)
    for part in sorted(parts, key=lambda part: part is not first):
        total = apply(ADD, total, part)
    return total


def rounded(genome: bytes, tolerance: float) -> bytes:
    """With each number that is within a relative tolerance of a short decimal set to that."""
    genes = np.frombuffer(genome, GENE).copy()
    for i, value in enumerate(genes["value"].tolist()):
        short = float(f"{value:.6e}")
        if math.isclose(value, short, rel_tol=tolerance):
            genes["value"][i] = short
    return genes.tobytes()


def _postfix(node: Node) -> list[tuple[int, float]]:
    if node.op == POW:
        base, exponent = node.operands
        halves = abs(2 * exponent.value) if exponent.op == CONSTANT else 0
        if halves != round(halves) or not 0 < halves <= 64:
            return _postfix(apply(EXP, apply(MUL, exponent, apply(LOG, base))))
        if exponent.value < 0:
            node = Node(DIV, (constant(1), apply(POW, base, constant(halves / 2))))
        elif halves <= 2:
            node = _power(base, halves / 2)
        elif halves % 4:
            odd = 0.5 if halves % 2 else 1
            node = apply(MUL, _power(base, halves / 2 - odd), _power(base, odd))
        else:
            node = apply(SQUARE, _power(base, halves / 4))
        return _postfix(node)
    nodes = [gene for operand in node.operands for gene in _postfix(operand)]
    op = DIV if node.op in (PDIV, PDIV_LITERAL) else node.op
    if nodes and all(each == CONSTANT for each, _ in nodes):
        return [(CONSTANT, float(to_program(node, ["x"]).predict(np.zeros((1, 1)))[0]))]
    if len(nodes) >= MAX_NODES or (node.operands and not OPERATORS[op].bounds):
        raise UserError(f"A term of a seed has at most {MAX_NODES} numbers, names and operators.")
    return [*nodes, (op, node.value)]


def model_of(root: Node) -> Array:
    """A formula's terms, as an array of one model. The readout will fit their coefficients."""
    models, waiting = np.zeros(1, MODEL), [root]
    while waiting:
        node = waiting.pop()
        if node.op in (ADD, SUB) or (node.op == MUL and CONSTANT in [o.op for o in node.operands]):
            waiting += node.operands
        elif (nodes := _postfix(node))[-1][0] != CONSTANT:
            if models["count"][0] == MAX_TERMS:
                raise UserError(f"A seed has at most {MAX_TERMS} terms.")
            term = models["terms"][0, models["count"][0]]
            term["length"], term["nodes"][: len(nodes)] = len(nodes), nodes
            models["count"] += 1
    return models
