"""A fit's formulas as records keep them."""

import numpy as np
from msgspec import Struct, msgpack

from mwm.core.formula.expression import Node, decode, encode
from mwm.core.formula.form import Equation
from mwm.core.search.formulas import format1

# A genome is a mark and then the formula's graph, which no later search or simplifier can alter.
_GRAPH, _EQUATION = b"\xfe", b"\xfd"


class _Stored(Struct, array_like=True):
    graph: bytes
    inputs: int
    names: tuple[str, ...]
    values: list[list[float]]
    varying: list[bool]
    bounds: tuple[list[float], list[float]]
    by: int | None
    text: str


def genome_of(formula: Node | Equation) -> bytes:
    if isinstance(formula, Node):
        return _GRAPH + encode(formula)
    arrays = (each.tolist() for each in (formula.values, formula.varying, formula.bounds))
    fields = encode(formula.graph), formula.inputs, formula.names, *arrays, formula.by, formula.text
    return _EQUATION + msgpack.encode(fields)


def equation_of(genome: bytes) -> Equation | None:
    """If its constants have names."""
    if not genome.startswith(_EQUATION):
        return None
    own = msgpack.decode(genome[1:], type=_Stored)
    if not all(map(str.isidentifier, own.names)) or not own.text.isprintable():
        raise ValueError("a constant's name is no plain word")
    arrays = np.array(own.values), np.array(own.varying, bool), np.array(own.bounds)
    return Equation(decode(own.graph), own.inputs, own.names, *arrays, own.by, own.text)


def formula_of(genome: bytes, gamma: float = 1.0) -> Node:
    """With groups, that of the first."""
    if equation := equation_of(genome):
        return equation.in_group()
    return decode(genome[1:]) if genome.startswith(_GRAPH) else format1.read(genome, gamma)
