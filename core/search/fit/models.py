"""Models as genomes and as readable formulas, and formulas as models."""

import math

import numpy as np

from mwm.core.arrays import Array, Struct
from mwm.core.errors import UserError
from mwm.core.machine.expression import (
    Node,
    apply,
    blend,
    constant,
    decode,
    encode,
    to_program,
    variable,
)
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
    SQUARE,
    SUB,
)
from mwm.core.search.fit.algebra import add_up, expand, power, tidy
from mwm.core.search.fit.layout import ARITY, MAX_NODES, MAX_TERMS, MODEL

# A sum is each term's nodes and an END that carries its coefficient. The intercept comes last, as
# an END with no nodes. Record format 1 kept these as genomes, so its formulas depend on `graph_of`.
GENE = np.dtype([("op", "u1"), ("value", "<f8")])
END = 255
# A genome is this mark and then the formula's graph, which no later search or simplifier can alter.
_GRAPH = b"\xfe"


def genome_of(formula: Node) -> bytes:
    return _GRAPH + encode(formula)


def formula_of(genome: bytes, gamma: float) -> Node:
    return decode(genome[1:]) if genome.startswith(_GRAPH) else graph_of(genome, gamma)


def sum_of(model: Struct, unit: float) -> bytes:
    genes = []
    for term in model["terms"][: model["count"]]:
        genes += [
            *term["nodes"][: term["length"]].tolist(),
            (END, float(term["coefficient"]) * unit),
        ]
    return np.array([*genes, (END, float(model["intercept"]) * unit)], GENE).tobytes()


def graph_of(terms: bytes, gamma: float) -> Node:
    stack: list[Node] = []
    parts = []
    for op, value in np.frombuffer(terms, GENE).tolist():
        if op == END and stack:
            parts.append(tidy(MUL, constant(value), stack.pop()))
        elif op == END:
            parts += [constant(value)] if value else []
        elif op in (COPY, CONSTANT):
            stack.append(variable(int(value)) if op == COPY else constant(value))
        else:
            operands = stack[-ARITY[op] :]
            stack[-ARITY[op] :] = [blend(tidy(op, *operands), operands[0], gamma)]
    return add_up(parts)


def expanded(terms: bytes) -> bytes:
    """A hard model with its brackets multiplied out, as a single term."""

    def genes(node: Node) -> list[tuple[int, float]]:
        return [*(gene for each in node.operands for gene in genes(each)), (node.op, node.value)]

    return np.array([*genes(expand(graph_of(terms, 1.0))), (END, 1.0)], GENE).tobytes()


def rounded(terms: bytes, tolerance: float) -> bytes:
    """With each number that is within a relative tolerance of a short decimal set to that."""
    genes = np.frombuffer(terms, GENE).copy()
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
            node = power(base, halves / 2)
        elif halves % 4:
            odd = 0.5 if halves % 2 else 1
            node = apply(MUL, power(base, halves / 2 - odd), power(base, odd))
        else:
            node = apply(SQUARE, power(base, halves / 4))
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
