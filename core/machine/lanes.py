"""Eight numbers at a time.

Numba does not vectorise loops as short as the papers' 21 points well, nor exp, log, sin and cos at
all. So arithmetic on rows is written as ordinary Python on `Lanes`, which is run once, while a
kernel compiles, and leaves vector instructions behind. LLVM fits them to the processor at hand.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mwm.core.arrays import LANES
from mwm.core.machine.jit import intrinsic

T = TypeVar("T")
_REALS = ir.VectorType(ir.DoubleType(), LANES)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
_INDEX = ir.IntType(32)


def _arithmetic(name: str, reflected: bool = False) -> Callable[[Lanes, Lanes | float], Lanes]:
    def method(self: Lanes, other: Lanes | float) -> Lanes:
        operands = [self.value, self.lift(other)]
        return self.made(getattr(self.builder, name)(*operands[:: -1 if reflected else 1]))

    return method


class Lanes:
    """A vector of float64, or the mask that comparing two gives."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def made(self, value: Any) -> Lanes:
        return Lanes(self.builder, value)

    def lift(self, other: Lanes | float) -> Any:
        return other.value if isinstance(other, Lanes) else _REALS([float(other)] * LANES)

    __add__ = __radd__ = _arithmetic("fadd")
    __mul__ = __rmul__ = _arithmetic("fmul")
    __sub__ = _arithmetic("fsub")
    __rsub__ = _arithmetic("fsub", reflected=True)
    __truediv__ = _arithmetic("fdiv")

    def __lt__(self, other: Lanes | float) -> Lanes:
        return self.made(self.builder.fcmp_ordered("<", self.value, self.lift(other)))

    def __gt__(self, other: Lanes | float) -> Lanes:
        return self.made(self.builder.fcmp_ordered(">", self.value, self.lift(other)))

    def __abs__(self) -> Lanes:
        return self.call("fabs")

    def call(self, name: str, *others: Lanes | float) -> Lanes:
        """Apply one of LLVM's own mathematical functions."""
        operands = [self.value, *map(self.lift, others)]
        shape = ir.FunctionType(_REALS, [_REALS] * len(operands))
        full_name = f"llvm.{name}.v{LANES}f64"
        function = cgutils.get_or_insert_function(self.builder.module, shape, full_name)
        return self.made(self.builder.call(function, operands))

    def library(self, name: str) -> Lanes:
        """Apply a function of the C library, a lane at a time."""
        builder, result = self.builder, self.value
        shape = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()])
        function = cgutils.get_or_insert_function(builder.module, shape, name)
        for lane in map(_INDEX, range(LANES)):
            value = builder.call(function, [builder.extract_element(self.value, lane)])
            result = builder.insert_element(result, value, lane)
        return self.made(result)

    def muladd(self, factor: Lanes | float, term: Lanes | float) -> Lanes:
        """Fused where the processor can, so not for the papers' operators."""
        return self.call("fmuladd", factor, term)

    def pick(self, then: Lanes | float, otherwise: Lanes | float) -> Lanes:
        """On a mask: choose lane by lane."""
        return self.made(self.builder.select(self.value, self.lift(then), self.lift(otherwise)))

    def if_any(self, rare: Callable[[], Lanes], usual: Lanes) -> Lanes:
        """On a mask: like `pick`, but `rare` is computed only when some lane needs it."""
        builder, before = self.builder, self.builder.block
        bits = builder.bitcast(self.value, ir.IntType(LANES))
        with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0)), likely=False):
            mixed, inside = self.pick(rare(), usual), builder.block
        result = builder.phi(_REALS)
        result.add_incoming(usual.value, before)
        result.add_incoming(mixed.value, inside)
        return self.made(result)

    def bits(self, operation: str, other: Lanes | int) -> Lanes:
        """An integer operation (shl, lshr, and_, or_, xor) on the numbers' bit patterns."""
        builder = self.builder
        if isinstance(other, Lanes):
            operand = builder.bitcast(other.value, _WORDS)
        else:
            operand = _WORDS([other] * LANES)
        result = getattr(builder, operation)(builder.bitcast(self.value, _WORDS), operand)
        return self.made(builder.bitcast(result, _REALS))


def _vector_at(builder: Any, row: Any, block: Any) -> Any:
    return builder.gep(builder.bitcast(row, _REALS.as_pointer()), [block])


def _read(builder: Any, operand: Any, block: Any) -> Lanes:
    """One block of a row, or a plain number in every lane."""
    if isinstance(operand.type, ir.DoubleType):
        first = builder.insert_element(_REALS(ir.Undefined), operand, _INDEX(0))
        everywhere = ir.VectorType(_INDEX, LANES)([0] * LANES)
        return Lanes(builder, builder.shuffle_vector(first, first, everywhere))
    return Lanes(builder, builder.load(_vector_at(builder, operand, block), align=8))


@contextmanager
def _blocks(builder: Any, width: Any) -> Iterator[Any]:
    with cgutils.for_range(builder, builder.udiv(width, width.type(LANES))) as loop:
        yield loop
        last = builder.block
    # Unrolling a loop of unknown length gains nothing here, and takes long to compile.
    module = builder.module
    hint = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    identity = ir.MDValue(module, [], name=str(len(module.metadata)))
    identity.operands = (identity, hint)
    last.terminator.set_metadata("llvm.loop", identity)


def _fill(builder: Any, formula: Callable[..., Lanes], out: Any, width: Any, operands: Any) -> None:
    with _blocks(builder, width) as loop:
        result = formula(*(_read(builder, operand, loop.index) for operand in operands))
        builder.store(result.value, _vector_at(builder, out, loop.index), align=8)


def rowwise(formula: Callable[..., Lanes]) -> Callable[..., Any]:
    """`f(out, width, (operands...))` writes the formula of rows and numbers to the row `out`."""

    def definition(typing: Any, out: Any, width: Any, operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
            _fill(builder, formula, given[0], given[1], cgutils.unpack_tuple(builder, given[2]))

        return types.void(out, types.intp, operands), generate

    return intrinsic(definition)


def row_function(formula: Callable[[Lanes, Lanes], Lanes], name: str) -> Any:
    """A module with the function `name(out, a, b, width)`, which is `rowwise` outside a kernel."""
    module, row = ir.Module(), ir.DoubleType().as_pointer()
    shape = ir.FunctionType(ir.VoidType(), [row, row, row, cgutils.intp_t])
    function = ir.Function(module, shape, name)
    builder, (out, a, b, width) = ir.IRBuilder(function.append_basic_block()), function.args
    _fill(builder, formula, out, width, (a, b))
    builder.ret_void()
    return module


def exchanged(formula: Callable[..., Lanes]) -> Callable[..., Any]:
    """`f(a, b, width, (numbers...))` sets the row a to formula(b, a, ...) and b likewise."""

    def definition(typing: Any, a: Any, b: Any, width: Any, numbers: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
            operands = [*given[:2], *cgutils.unpack_tuple(builder, given[3])]
            with _blocks(builder, given[2]) as loop:
                one, two, *rest = (_read(builder, operand, loop.index) for operand in operands)
                for row, pair in zip(given, ((two, one), (one, two)), strict=False):
                    address = _vector_at(builder, row, loop.index)
                    builder.store(formula(*pair, *rest).value, address, align=8)

        return types.void(a, b, types.intp, numbers), generate

    return intrinsic(definition)


def _cases(builder: Any, index: Any, items: Sequence[T]) -> Iterator[T]:
    """Each item in turn, with the builder in the branch that runs if `index` is its position."""
    done = builder.append_basic_block()
    cases = builder.switch(index, done)
    for number, item in enumerate(items):
        block = builder.append_basic_block()
        cases.add_case(number, block)
        builder.position_at_end(block)
        yield item
        builder.branch(done)
    builder.position_at_end(done)


def switch(formulas: Sequence[Callable[..., Lanes]]) -> Callable[..., Any]:
    """`f(index, out, width, (operands...))` is `rowwise` for the formula with that index."""

    def definition(typing: Any, index: Any, out: Any, width: Any, operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
            rows = cgutils.unpack_tuple(builder, given[3])
            for formula in _cases(builder, given[0], formulas):
                _fill(builder, formula, given[1], given[2], rows)

        return types.void(types.intp, out, types.intp, operands), generate

    return intrinsic(definition)


def _sum(builder: Any, formula: Callable[..., Lanes], width: Any, rows: Any, in_order: bool) -> Any:
    def add_lanes(total: Any, vector: Any) -> Any:
        for lane in range(LANES):
            total = builder.fadd(total, builder.extract_element(vector, _INDEX(lane)))
        return total

    zero = ir.DoubleType()(0.0)
    total = cgutils.alloca_once_value(builder, zero if in_order else _REALS(None))
    add = add_lanes if in_order else builder.fadd
    with _blocks(builder, width) as loop:
        term = formula(*(_read(builder, row, loop.index) for row in rows))
        builder.store(add(builder.load(total), term.value), total)
    return builder.load(total) if in_order else add_lanes(zero, builder.load(total))


def summed(formula: Callable[..., Lanes]) -> Callable[..., Any]:
    """`f(width, (operands...))` sums the formula along rows, lane by lane."""

    def definition(typing: Any, width: Any, operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            return _sum(builder, formula, given[0], cgutils.unpack_tuple(builder, given[1]), False)

        return types.float64(types.intp, operands), generate

    return intrinsic(definition)


def summed_switch(formulas: Sequence[tuple[Callable[..., Lanes], bool]]) -> Callable[..., Any]:
    """`f(index, width, (operands...))` sums that formula: in order, if it is paired with True."""

    def definition(typing: Any, index: Any, width: Any, operands: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
            rows = cgutils.unpack_tuple(builder, given[2])
            total = cgutils.alloca_once_value(builder, ir.DoubleType()(0.0))
            for formula, in_order in _cases(builder, given[0], formulas):
                builder.store(_sum(builder, formula, given[1], rows, in_order), total)
            return builder.load(total)

        return types.float64(types.intp, types.intp, operands), generate

    return intrinsic(definition)
