"""Arithmetic on vectors of eight numbers, and the loops that apply it along rows of numbers.

Numba does not vectorise loops as short as the papers' 21 points well, nor exp, log, sin and cos at
all. So arithmetic on rows is written as a formula: an ordinary Python function on `Lanes`. That
runs only once, while a kernel compiles, and leaves vector instructions behind. LLVM fits them to
the processor at hand. For example:

    add_scaled = rowwise(lambda a, b, factor: a + factor * b)
    add_scaled(out, width, (a, b, 0.5))  # inside a kernel

A row is a pointer to `width` numbers, and `width` is a multiple of `LANES`. An operand is a row,
or a single number that is the same all along.

The loops are Numba intrinsics. In each, `declare` gets the types of a call's arguments, and returns
the call's signature with the function `generate`, which builds its code from the arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mwm.core.arrays import LANES
from mwm.core.machine.jit import intrinsic
from mwm.core.machine.vector_code import (
    FLOAT,
    FLOAT_VECTOR,
    INTEGER_VECTOR,
    LANE_INDEX,
    Builder,
    Value,
    add_lanes,
    load_vector,
    loop_over_vectors,
    store_vector,
    switch_cases,
)


class Lanes:
    """A vector of float64 numbers in the code that is being compiled.

    Each operation on it adds an instruction to that code. A comparison gives a mask, which is a
    vector of truth values, and is false wherever a number is NaN.
    """

    def __init__(self, builder: Builder, value: Value) -> None:
        self.builder = builder
        self.value = value

    def wrap(self, value: Value) -> Lanes:
        """Wrap another LLVM vector of the same code."""
        return Lanes(self.builder, value)

    def lift(self, other: Lanes | float) -> Value:
        """Return the LLVM vector of an operand. A number is put into every lane."""
        if isinstance(other, Lanes):
            return other.value
        return FLOAT_VECTOR([float(other)] * LANES)

    def __add__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fadd(self.value, self.lift(other)))

    def __mul__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fmul(self.value, self.lift(other)))

    __radd__ = __add__
    __rmul__ = __mul__

    def __sub__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fsub(self.value, self.lift(other)))

    def __rsub__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fsub(self.lift(other), self.value))

    def __truediv__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fdiv(self.value, self.lift(other)))

    def __lt__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fcmp_ordered("<", self.value, self.lift(other)))

    def __gt__(self, other: Lanes | float) -> Lanes:
        return self.wrap(self.builder.fcmp_ordered(">", self.value, self.lift(other)))

    def __abs__(self) -> Lanes:
        return self.call("fabs")

    def call(self, name: str, *others: Lanes | float) -> Lanes:
        """Apply one of LLVM's own functions, such as "sqrt", to this vector and any others."""
        operands = [self.value, *map(self.lift, others)]
        signature = ir.FunctionType(FLOAT_VECTOR, [FLOAT_VECTOR] * len(operands))
        full_name = f"llvm.{name}.v{LANES}f64"
        function = cgutils.get_or_insert_function(self.builder.module, signature, full_name)
        return self.wrap(self.builder.call(function, operands))

    def library(self, name: str) -> Lanes:
        """Apply a function of the C library, such as "erf", to one lane at a time."""
        builder = self.builder
        signature = ir.FunctionType(FLOAT, [FLOAT])
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        results = self.value
        for lane in map(LANE_INDEX, range(LANES)):
            argument = builder.extract_element(self.value, lane)
            result = builder.call(function, [argument])
            results = builder.insert_element(results, result, lane)
        return self.wrap(results)

    def muladd(self, factor: Lanes | float, term: Lanes | float) -> Lanes:
        """Return self·factor + term, with a single rounding where the processor can do that.

        The last digit thus depends on the processor, so the papers' operators must not use it.
        """
        return self.call("fmuladd", factor, term)

    def pick(self, then: Lanes | float, otherwise: Lanes | float) -> Lanes:
        """Take `then` in the lanes where this mask is true, and `otherwise` in the others."""
        return self.wrap(self.builder.select(self.value, self.lift(then), self.lift(otherwise)))

    def pick_lazily(self, rare: Callable[[], Lanes], usual: Lanes) -> Lanes:
        """Take `rare` in the lanes where this mask is true, and `usual` in the others.

        The code of `rare` is skipped for a vector in which no lane is true.
        """
        builder = self.builder
        mask_bits = builder.bitcast(self.value, ir.IntType(LANES))
        is_needed = builder.icmp_unsigned("!=", mask_bits, mask_bits.type(0))
        usual_block = builder.block
        with builder.if_then(is_needed, likely=False):
            mixed = self.pick(rare(), usual)
            rare_block = builder.block
        # A phi node takes its value from whichever block has run before it.
        result = builder.phi(FLOAT_VECTOR)
        result.add_incoming(usual.value, usual_block)
        result.add_incoming(mixed.value, rare_block)
        return self.wrap(result)

    def bitwise(self, operation: str, other: Lanes | int) -> Lanes:
        """Treat the numbers' bits as integers, operate on those, and read them as floats again.

        `operation` is "shl" (shift left), "lshr" (shift right), "and_", "or_" or "xor".
        """
        builder = self.builder
        if isinstance(other, Lanes):
            right = builder.bitcast(other.value, INTEGER_VECTOR)
        else:
            right = INTEGER_VECTOR([other] * LANES)
        left = builder.bitcast(self.value, INTEGER_VECTOR)
        result = getattr(builder, operation)(left, right)
        return self.wrap(builder.bitcast(result, FLOAT_VECTOR))


RowFormula = Callable[..., Lanes]
Intrinsic = Callable[..., Any]  # a function that only kernels can call


def _load(builder: Builder, operands: Sequence[Value], index: Value) -> list[Lanes]:
    """Read each operand's vector of that index."""
    return [Lanes(builder, load_vector(builder, operand, index)) for operand in operands]


def _build_fill(
    builder: Builder, formula: RowFormula, out: Value, width: Value, operands: Sequence[Value]
) -> None:
    """Build a loop that writes the formula of the operands to the row `out`."""
    with loop_over_vectors(builder, width) as index:
        result = formula(*_load(builder, operands, index))
        store_vector(builder, result.value, out, index)


def _build_sum_in_order(
    builder: Builder, formula: RowFormula, width: Value, operands: Sequence[Value]
) -> Value:
    """Build a loop that adds up the formula's values from the first to the last."""
    total = cgutils.alloca_once_value(builder, FLOAT(0.0))
    with loop_over_vectors(builder, width) as index:
        terms = formula(*_load(builder, operands, index))
        builder.store(add_lanes(builder, builder.load(total), terms.value), total)
    return builder.load(total)


def _build_sum_by_lane(
    builder: Builder, formula: RowFormula, width: Value, operands: Sequence[Value]
) -> Value:
    """Build a loop that keeps a total in each lane. That is faster, and rounds differently."""
    totals = cgutils.alloca_once_value(builder, FLOAT_VECTOR([0.0] * LANES))
    with loop_over_vectors(builder, width) as index:
        terms = formula(*_load(builder, operands, index))
        builder.store(builder.fadd(builder.load(totals), terms.value), totals)
    return add_lanes(builder, FLOAT(0.0), builder.load(totals))


def rowwise(formula: RowFormula) -> Intrinsic:
    """Make `f(out, width, operands)`, which writes the formula of the operands to the row `out`."""

    def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> None:
        out, width, operand_tuple = arguments
        operands = cgutils.unpack_tuple(builder, operand_tuple)
        _build_fill(builder, formula, out, width, operands)

    def declare(typing_context: Any, out: Any, width: Any, operands: Any) -> Any:
        return types.void(out, types.intp, operands), generate

    return intrinsic(declare)


def switch(formulas: Sequence[RowFormula]) -> Intrinsic:
    """Make `f(choice, out, width, operands)`, which is `rowwise` for `formulas[choice]`."""

    def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> None:
        choice, out, width, operand_tuple = arguments
        operands = cgutils.unpack_tuple(builder, operand_tuple)
        for formula in switch_cases(builder, choice, formulas):
            _build_fill(builder, formula, out, width, operands)

    def declare(typing_context: Any, choice: Any, out: Any, width: Any, operands: Any) -> Any:
        return types.void(types.intp, out, types.intp, operands), generate

    return intrinsic(declare)


def exchanged(formula: RowFormula) -> Intrinsic:
    """Make `f(a, b, width, operands)`, which overwrites the rows `a` and `b` at the same time.

    `a` becomes formula(b, a, *operands), and `b` becomes formula(a, b, *operands).
    """

    def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> None:
        row_a, row_b, width, operand_tuple = arguments
        operands = cgutils.unpack_tuple(builder, operand_tuple)
        with loop_over_vectors(builder, width) as index:
            a, b, *others = _load(builder, [row_a, row_b, *operands], index)
            store_vector(builder, formula(b, a, *others).value, row_a, index)
            store_vector(builder, formula(a, b, *others).value, row_b, index)

    def declare(typing_context: Any, a: Any, b: Any, width: Any, operands: Any) -> Any:
        return types.void(a, b, types.intp, operands), generate

    return intrinsic(declare)


def summed(formula: RowFormula) -> Intrinsic:
    """Make `f(width, operands)`, which returns the sum of the formula along the operands."""

    def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> Value:
        width, operand_tuple = arguments
        operands = cgutils.unpack_tuple(builder, operand_tuple)
        return _build_sum_by_lane(builder, formula, width, operands)

    def declare(typing_context: Any, width: Any, operands: Any) -> Any:
        return types.float64(types.intp, operands), generate

    return intrinsic(declare)


def summed_switch(formulas: Sequence[tuple[RowFormula, bool]]) -> Intrinsic:
    """Make `f(choice, width, operands)`, which is `summed` for the formula at that position.

    Each formula comes with a flag, which is true if its values must be added strictly in order.
    """

    def generate(context: Any, builder: Builder, signature: Any, arguments: Any) -> Value:
        choice, width, operand_tuple = arguments
        operands = cgutils.unpack_tuple(builder, operand_tuple)
        total = cgutils.alloca_once_value(builder, FLOAT(0.0))
        for formula, in_order in switch_cases(builder, choice, formulas):
            build_sum = _build_sum_in_order if in_order else _build_sum_by_lane
            builder.store(build_sum(builder, formula, width, operands), total)
        return builder.load(total)

    def declare(typing_context: Any, choice: Any, width: Any, operands: Any) -> Any:
        return types.float64(types.intp, types.intp, operands), generate

    return intrinsic(declare)


def row_function(formula: Callable[[Lanes, Lanes], Lanes], name: str) -> ir.Module:
    """Return an LLVM module with one function, `name(out, a, b, width)`.

    That does what `rowwise` does for the rows `a` and `b`, but is compiled apart from any kernel.
    """
    module = ir.Module()
    row = FLOAT.as_pointer()
    signature = ir.FunctionType(ir.VoidType(), [row, row, row, cgutils.intp_t])
    function = ir.Function(module, signature, name)
    out, a, b, width = function.args
    builder = ir.IRBuilder(function.append_basic_block())
    _build_fill(builder, formula, out, width, (a, b))
    builder.ret_void()
    return module
