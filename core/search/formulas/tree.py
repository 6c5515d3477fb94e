"""A formula as the array that the kernels fit, with its constants' roles and its cost."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.fitting.likelihood import parameter_cost
from mwm.core.formula.expression import Node, constant, free_number, variable
from mwm.core.machine.operators import (
    ABS,
    ADD,
    CONSTANT,
    COPY,
    DIV,
    EXP,
    LOG,
    MAX,
    MUL,
    OPERATORS,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.kernels.refit import BLOCK, OWN_ROWS, TREE, evaluate

MOST_NODES = 450


def scratch_file() -> Floats:
    return aligned((MOST_NODES * 3 // 2 + OWN_ROWS + 1, BLOCK))


class Tree:
    def __init__(self, formula: Node) -> None:
        self.rows: list[list[float]] = []
        self._free_places: list[int] = []
        self._add(formula)
        self.code: Array = np.array([tuple(each) for each in self.rows], TREE)
        self.ops: list[int] = self.code["op"].tolist()
        numbers = [i for i, op in enumerate(self.ops) if op == CONSTANT]
        self.free = np.array(self._free_places, np.int64)
        self.used = sorted({int(row[1]) for row in self.rows if row[0] == COPY})
        self.size: int = len(self.ops) - len(numbers) - self.ops.count(COPY)

    def _add(self, node: Node) -> int:
        places = [self._add(each) for each in node.operands]
        if len(self.rows) >= MOST_NODES or not math.isfinite(node.value):
            raise ValueError("the formula is too long, or has no value")
        for place in places:
            self.rows[place][3] = len(self.rows)
        a, b = (places[0], places[-1]) if places else (int(node.value) if node.op == COPY else 0, 0)
        if node.is_free:
            self._free_places.append(len(self.rows))
        self.rows.append([node.op, a, b, -1, node.value])
        return len(self.rows) - 1

    def parent(self, place: int) -> int:
        return int(self.rows[place][3])

    def is_exponent(self, place: int) -> bool:
        parent = self.parent(place)
        return parent >= 0 and self.ops[parent] == POW and self.rows[parent][2] == place

    def inputs_below(self, place: int) -> set[int]:
        op, a, b, *_ = self.rows[place]
        if op in (COPY, CONSTANT):
            return {int(a)} if op == COPY else set()
        return self.inputs_below(int(a)) | (self.inputs_below(int(b)) if a != b else set())

    def _holder(self, place: int) -> int:
        """The top of a coefficient's sum, or of an exponent's product."""
        exponent = self.is_exponent(place)
        place = self.parent(place) if exponent else place
        for kinds in ((MUL, DIV), () if exponent else (ADD, SUB)):
            while self.parent(place) >= 0 and self.ops[self.parent(place)] in kinds:
                place = self.parent(place)
        return place

    def may_share(self, one: int, other: int) -> bool:
        """Whether two numbers would be written as one if they were of the same size."""
        alike = self.is_exponent(one) == self.is_exponent(other)
        return alike and self._holder(one) == self._holder(other)

    def is_addend(self, place: int) -> bool:
        """Whether a number is added, or multiplies something that is."""
        parent = self.parent(place)
        while parent >= 0 and self.ops[parent] in (MUL, DIV):
            parent = self.parent(parent)
        return parent >= 0 and self.ops[parent] in (ADD, SUB)

    @property
    def constants(self) -> Floats:
        return np.asarray(self.code["value"][self.free])

    def formula(
        self, constants: Floats | None = None, changes: dict[int, int | float] | None = None
    ) -> Node:
        """`changes` puts another node, given by its place, or a float in the place of some."""
        values, nodes = self.code["value"].copy(), list[Node]()
        values[self.free] = self.constants if constants is None else constants
        for place, ((op, a, b, *_), value) in enumerate(
            zip(self.rows, values.tolist(), strict=True)
        ):
            if changes and place in changes:
                other = changes[place]
                nodes.append(nodes[other] if isinstance(other, int) else constant(other))
            elif place in self._free_places:
                nodes.append(free_number(value))
            elif op in (COPY, CONSTANT):
                nodes.append(variable(int(a)) if op == COPY else constant(value))
            else:
                operands = (nodes[int(a)], nodes[int(b)])[: OPERATORS[int(op)].arity]
                nodes.append(Node(int(op), operands))
        return nodes[-1]

    def values(self, inputs: Floats, file: Floats, place: int | None = None) -> Floats:
        """Of the whole, or of the part that ends at `place`. The inputs must be padded."""
        code, out = (
            self.code if place is None else self.code[: place + 1],
            np.empty(inputs.shape[1]),
        )
        evaluate(code, inputs, file, out)
        return out

    @cached_property
    def shape(self) -> tuple[float, ...]:
        """All but its free constants."""
        free = set(self.free.tolist())
        return tuple(
            math.inf if i in free else row[0] * 1e4 + row[4] for i, row in enumerate(self.rows)
        )

    def factors(self, place: int) -> list[int]:
        """The parts that make a part 0 where they are. A square hides its change of sign."""
        op, a, b, *_ = self.rows[place]
        if op == MUL:
            return self.factors(int(a)) + self.factors(int(b))
        return self.factors(int(a)) if op in (DIV, SQUARE, SQRT, POW, ABS) else [place]

    def _has_units(self, place: int) -> bool:
        """Whether a part is an input, or a power or a reciprocal of one, with no free constant."""
        op, a, b, *_ = self.rows[place]
        if op in (COPY, CONSTANT):
            return op == COPY
        others = {int(a), int(b)} - set(self.free.tolist())
        parts = [each for each in others if self.ops[each] != CONSTANT]
        alone = len(others) == len({a, b}) and len(parts) == 1
        return op in (MUL, DIV, SQUARE, SQRT, POW) and alone and self._has_units(parts[0])

    def _operation_cost(self, op: int, a: int, b: int) -> float:
        numbers = [self.rows[each][4] for each in (a, b) if self.ops[each] == CONSTANT]
        usual = tuning.OPERATOR_COSTS.get(op, tuning.OTHER_OPERATOR_COST)
        if op == MUL and numbers:
            return tuning.COEFFICIENT_COST
        if op in (ADD, SUB) and numbers == [1]:
            lucky = self._has_units(a) or self._has_units(b)
            return usual + tuning.COINCIDENCE_COST if lucky else tuning.UNIT_SHIFT_COST
        if op == POW and self.ops[b] == CONSTANT:
            return usual + max(abs(self.rows[b][4]) - tuning.USUAL_EXPONENT, 0)
        if op == POW:
            return tuning.VARIABLE_EXPONENT_COST
        scale_free = op in (ADD, SUB, MUL, DIV, SQUARE, SQRT, LOG, ABS, MAX)
        return usual + tuning.COINCIDENCE_COST * (not scale_free and self._has_units(a))

    def _is_scaled(self, place: int) -> bool:
        """Whether a free constant can take up a change of the target's unit."""
        op, a, b, *_ = self.rows[place]
        if op in (MUL, DIV, SQUARE, SQRT):
            return self._is_scaled(int(a)) or self._is_scaled(int(b))
        if op in (ADD, SUB):
            return self._is_scaled(int(a)) and self._is_scaled(int(b))
        if op == EXP and self.ops[int(a)] == MUL:  # the centre of exp(k·(x − c)) is a factor
            inside = self.rows[int(self.rows[int(a)][2])]
            return inside[0] in (ADD, SUB) and int(inside[2]) in self.free
        return op == CONSTANT and place in self.free

    def cost(self, rows: int, inputs: int, exact: bool = False) -> float:
        """In nats. The numbers of an exact formula cost less if they are short."""
        constant_cost = parameter_cost(rows)
        nats = self.ops.count(COPY) * (tuning.INPUT_COST + math.log(inputs))
        for op, a, b, *_ in self.rows:
            if op not in (COPY, CONSTANT):
                nats += self._operation_cost(int(op), int(a), int(b))
        if not exact and not self._is_scaled(len(self.rows) - 1):
            nats += tuning.COINCIDENCE_COST
        nats += tuning.SIMPLE_NUMBER_COST * (self.ops.count(CONSTANT) - len(self.free))
        if not exact:
            decades = np.abs(np.log10(np.abs(self.constants) + 1e-320)) - tuning.USUAL_DECADES
            nats += tuning.DECADE_COST * float(np.maximum(decades, 0).sum())
            return nats + constant_cost * len(self.free)
        digits = [
            len(f"{abs(value):.14e}".partition("e")[0].rstrip("0")) - 1
            for value in self.constants.tolist()
        ]
        return nats + sum(0.6 + 0.5 * min(each, 8) for each in digits)
