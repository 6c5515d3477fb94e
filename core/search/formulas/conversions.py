"""Conversions between the annealing kernels' terms and the formulas of the rest of the search.

The kernels hold a formula as a sum of terms. A term is postfix code whose leaves are monomials,
such as 2·x/z². On the way out of the kernels, a term becomes an expression. On the way in, the
products of a simplified formula become the terms of the *donor*, which is the sum that a run's
annealing may start from and borrow parts of. A product is a list of factors, each a *base* to a
power, and a base is an input, a call of a function, or a bracket.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. It may
have only some of the inputs. A term numbers an input by its *place* among those, and a formula by
its *column* in the problem. `columns` lists the column of each place.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mwm.core.arrays import Array, Struct
from mwm.core.formula.expression import Node, apply, blend, constant, variable
from mwm.core.formula.sums import Base, Call, Factors, Input, parts
from mwm.core.machine.operators import ADD, DIV, MUL, POW, SQRT, SQUARE
from mwm.core.search.formulas.kernels.layout import (
    ARITY,
    LEAF,
    MAX_FACTORS,
    MAX_NODES,
    MAX_POWER,
    MAX_TERMS,
)

# A power of one of these magnitudes needs no exponent, and only the given operators.
_OPERATORS_OF_POWER: dict[float, tuple[int, ...]] = {0.5: (SQRT,), 1: (), 2: (SQUARE,)}
# A coefficient with one of these values is part of the form, and is not tuned.
_FIXED_COEFFICIENTS = (0, 1, -1)
_UNUSED_FACTORS = (0,) * MAX_FACTORS


class TermNode(NamedTuple):
    """A term's node has the fields of the kernels' NODE, in the same order."""

    value: float
    op: int
    free: bool = False
    factor_count: int = 0
    inputs: Sequence[int] = _UNUSED_FACTORS
    powers: Sequence[int] = _UNUSED_FACTORS


class DonorTerm(NamedTuple):
    """A donor term is a product that is to become a term of the donor."""

    factors: Factors
    logged: bool  # whether the term is the logarithm of the product's magnitude


def nodes_of_term(term: Struct) -> Iterator[TermNode]:
    return map(TermNode._make, term["nodes"][: term["length"]].tolist())


def formula_of_term(term: Struct, columns: Sequence[int], gamma: float) -> Node:
    """Return a term as an expression, without its coefficient or its logarithm."""
    stack: list[Node] = []
    for node in nodes_of_term(term):
        if node.op == LEAF:
            stack.append(_formula_of_leaf(node, columns))
        else:
            arity = ARITY[node.op]
            operands = tuple(stack[-arity:])
            del stack[-arity:]
            stack.append(blend(Node(node.op, operands), operands[0], gamma))
    return stack.pop()


def _formula_of_leaf(leaf: TermNode, columns: Sequence[int]) -> Node:
    formula = constant(leaf.value)
    for j in range(leaf.factor_count):
        factor = variable(columns[leaf.inputs[j]])
        if leaf.powers[j] != 1:
            factor = Node(POW, (factor, constant(leaf.powers[j])))
        formula = apply(MUL, formula, factor)
    return formula


def fill_sum(term_sum: Array, terms: Iterable[DonorTerm], columns: Sequence[int]) -> None:
    """Write terms to one of the kernels' sums.

    A term is left out if there is no room for it, or if it has an input that the view lacks.
    """
    places = {column: place for place, column in enumerate(columns)}
    count = 0
    for factors, logged in terms:
        try:
            nodes = _nodes_of_product(factors, 1.0, places)
        except KeyError:  # An input has no place in the view.
            continue
        if len(nodes) <= MAX_NODES and count < MAX_TERMS:
            term = term_sum["terms"][count]
            term["nodes"][: len(nodes)] = nodes
            term["length"] = len(nodes)
            term["logged"] = logged
            term["coefficient"] = 1.0
            count += 1
    term_sum["count"] = count


def _operation(op: int) -> TermNode:
    return TermNode(0.0, op)


def _monomial(coefficient: float, powers: Mapping[int, int]) -> TermNode:
    """Return the leaf for a coefficient times inputs. `powers` is keyed by their places."""
    padding = _UNUSED_FACTORS[len(powers) :]
    return TermNode(
        coefficient,
        LEAF,
        free=coefficient not in _FIXED_COEFFICIENTS,
        factor_count=len(powers),
        inputs=(*powers.keys(), *padding),
        powers=(*powers.values(), *padding),
    )


def _nodes_of_product(
    factors: Factors, coefficient: float, places: Mapping[int, int]
) -> list[TermNode]:
    """Return the nodes of a product. It starts with a leaf that holds all that a leaf can."""
    leaf_powers: dict[int, int] = {}
    multipliers = []
    divisors = []
    for base, power in factors:
        suits_leaf = power % 1 == 0 and abs(power) <= MAX_POWER and len(leaf_powers) < MAX_FACTORS
        if isinstance(base, Input) and suits_leaf:
            leaf_powers[places[base.number]] = int(power)
        elif power < 0:
            divisors.append((base, power))
        else:
            multipliers.append((base, power))

    nodes = [_monomial(coefficient, leaf_powers)]
    is_just_one = coefficient == 1 and not leaf_powers
    for base, power in multipliers + divisors:
        factor = _nodes_of_base(base, places)
        if abs(power) in _OPERATORS_OF_POWER:
            factor += map(_operation, _OPERATORS_OF_POWER[abs(power)])
            joining_op = DIV if power < 0 else MUL
        else:
            exponent = TermNode(power, LEAF, free=power % 1 != 0)
            factor += [exponent, _operation(POW)]
            joining_op = MUL
        if is_just_one and joining_op == MUL:
            nodes = factor
        else:
            nodes += [*factor, _operation(joining_op)]
        is_just_one = False
    return nodes


def _nodes_of_base(base: Base, places: Mapping[int, int]) -> list[TermNode]:
    """Return the nodes of an input, a call or a bracket."""
    if isinstance(base, Input):
        return [_monomial(1.0, {places[base.number]: 1})]
    if isinstance(base, Call):
        nodes = [node for argument in base.arguments for node in _nodes_of_base(argument, places)]
        return [*nodes, _operation(base.op)]
    if base.part_count == 0:
        return [_monomial(0.0, {})]
    first, *others = parts(base)
    nodes = _nodes_of_product(first.factors, first.coefficient, places)
    for part in others:
        nodes += _nodes_of_product(part.factors, part.coefficient, places)
        nodes.append(_operation(ADD))
    return nodes
