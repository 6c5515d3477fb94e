"""From the kernels' terms to normal forms, and back."""

from collections.abc import Iterable, Sequence

from mwm.core.arrays import Array, Struct
from mwm.core.formula.algebra import Call, Factors, Input, Sum, parts
from mwm.core.formula.expression import Node, apply, blend, constant, variable
from mwm.core.machine.operators import ADD, DIV, MUL, POW, SQRT, SQUARE
from mwm.core.search.formulas.kernels.layout import ARITY, LEAF, MAX_FACTORS, MAX_NODES, MAX_TERMS

# A node's fields, in the order of NODE.
_Fields = tuple[float, int, bool, int, list[int], list[int]]


def formula_of_term(term: Struct, columns: Sequence[int], gamma: float) -> Node:
    """Without its coefficient or its logarithm. `columns` are the view's inputs."""
    stack: list[Node] = []
    for value, op, _, count, inputs, powers in term["nodes"][: term["length"]].tolist():
        if op == LEAF:
            node = constant(value)
            for which, power in zip(inputs[:count].tolist(), powers[:count].tolist(), strict=True):
                x = variable(columns[which])
                node = apply(MUL, node, x if power == 1 else Node(POW, (x, constant(power))))
            stack.append(node)
        else:
            operands = tuple(stack[-ARITY[op] :])
            stack[-len(operands) :] = [blend(Node(op, operands), operands[0], gamma)]
    return stack[0]


def _leaf(
    value: float, powers: Sequence[tuple[int, int]] = (), free: bool | None = None
) -> _Fields:
    inputs, exponents = (
        [*each, *[0] * MAX_FACTORS][:MAX_FACTORS]
        for each in ([i for i, _ in powers], [p for _, p in powers])
    )
    return (
        value,
        LEAF,
        value not in (0, 1, -1) if free is None else free,
        len(powers),
        inputs,
        exponents,
    )


def _operation(op: int) -> _Fields:
    return 0.0, op, False, 0, [0] * MAX_FACTORS, [0] * MAX_FACTORS


def _of_product(factors: Factors, coefficient: float, places: dict[int, int]) -> list[_Fields]:
    plain = [f for f in factors if isinstance(f[0], Input) and f[1] % 1 == 0 and abs(f[1]) < 13][
        :MAX_FACTORS
    ]
    nodes = [_leaf(coefficient, [(places[base.number], int(power)) for base, power in plain])]
    bare = not plain and coefficient == 1
    for base, power in sorted((f for f in factors if f not in plain), key=lambda f: f[1] < 0):
        simple = abs(power) in (0.5, 1, 2)
        factor = _of_base(base, places)
        if not simple:
            factor += [_leaf(power, free=power % 1 != 0), _operation(POW)]
        elif abs(power) != 1:
            factor.append(_operation(SQUARE if abs(power) == 2 else SQRT))
        op = DIV if simple and power < 0 else MUL
        nodes, bare = factor if bare and op == MUL else [*nodes, *factor, _operation(op)], False
    return nodes


def _of_base(base: Input | Call | Sum, places: dict[int, int]) -> list[_Fields]:
    if isinstance(base, Input):
        return [_leaf(1.0, [(places[base.number], 1)])]
    if isinstance(base, Call):
        return [
            *(node for each in base.arguments for node in _of_base(each, places)),
            _operation(base.op),
        ]
    first, *others = [_of_product(*part, places) for part in parts(base)] or [[_leaf(0.0)]]
    return first + [node for each in others for node in (*each, _operation(ADD))]


def fill_model(model: Array, terms: Iterable[tuple[Factors, bool]], columns: Sequence[int]) -> None:
    """`terms` are products, each with whether it is logged. Those that do not fit are left out."""
    places, count = {column: place for place, column in enumerate(columns)}, 0
    for factors, logged in terms:
        try:
            nodes = _of_product(factors, 1.0, places)
        except KeyError:  # it has an input that the view lacks
            continue
        if len(nodes) <= MAX_NODES and count < MAX_TERMS:
            term = model["terms"][count]
            term["nodes"][: len(nodes)] = nodes
            term["length"], term["logged"], term["coefficient"] = len(nodes), logged, 1.0
            count += 1
    model["count"] = count
