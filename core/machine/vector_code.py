"""The pieces of LLVM code from which `lanes.py` builds its loops.

Nothing here computes a number. Each function adds instructions to the function that is being
compiled, through llvmlite's `builder`, and its other arguments stand for values in that function.

A row is a pointer to float64 numbers, and its width is how many there are. The width must be a
multiple of `LANES`, so that the row divides into whole vectors.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils

from mwm.core.arrays import LANES

# llvmlite has no type annotations, so these names only tell the reader what is meant.
Builder = Any  # an ir.IRBuilder
Value = Any  # an ir.Value

T = TypeVar("T")

FLOAT = ir.DoubleType()
FLOAT_VECTOR = ir.VectorType(FLOAT, LANES)
INTEGER_VECTOR = ir.VectorType(ir.IntType(64), LANES)
LANE_INDEX = ir.IntType(32)

# A row may start at any number of an array, so only the alignment of a float64 can be promised.
_ALIGNMENT = 8


def _vector_address(builder: Builder, row: Value, index: Value) -> Value:
    vectors = builder.bitcast(row, FLOAT_VECTOR.as_pointer())
    return builder.gep(vectors, [index])


def _broadcast(builder: Builder, number: Value) -> Value:
    """Make a vector that has the same number in every lane."""
    in_first_lane = builder.insert_element(FLOAT_VECTOR(ir.Undefined), number, LANE_INDEX(0))
    source_lanes = ir.VectorType(LANE_INDEX, LANES)([0] * LANES)
    return builder.shuffle_vector(in_first_lane, in_first_lane, source_lanes)


def load_vector(builder: Builder, operand: Value, index: Value) -> Value:
    """Read a row's vector of that index. A single number counts as a row that is full of it."""
    if isinstance(operand.type, ir.DoubleType):
        return _broadcast(builder, operand)
    return builder.load(_vector_address(builder, operand, index), align=_ALIGNMENT)


def store_vector(builder: Builder, vector: Value, row: Value, index: Value) -> None:
    """Overwrite a row's vector of that index."""
    builder.store(vector, _vector_address(builder, row, index), align=_ALIGNMENT)


def add_lanes(builder: Builder, total: Value, vector: Value) -> Value:
    """Add a vector's numbers to a single number, one after another, and return the sum."""
    for lane in range(LANES):
        number = builder.extract_element(vector, LANE_INDEX(lane))
        total = builder.fadd(total, number)
    return total


@contextmanager
def loop_over_vectors(builder: Builder, width: Value) -> Iterator[Value]:
    """Make the code that is built in this context run for each vector of a row. Yield its index."""
    vectors = builder.udiv(width, width.type(LANES))
    with cgutils.for_range(builder, vectors) as loop:
        yield loop.index
        last_block = builder.block
    _forbid_unrolling(builder.module, jump_back=last_block.terminator)


def _forbid_unrolling(module: ir.Module, jump_back: Value) -> None:
    """Keep LLVM from unrolling a loop of unknown length. That gains nothing, and compiles slowly.

    LLVM wants such a hint on the jump that closes the loop, in a node that starts with itself.
    """
    hint = module.add_metadata(["llvm.loop.unroll.runtime.disable"])
    node = ir.MDValue(module, [], name=str(len(module.metadata)))
    node.operands = (node, hint)
    jump_back.set_metadata("llvm.loop", node)


def switch_cases(builder: Builder, index: Value, items: Sequence[T]) -> Iterator[T]:
    """Build a switch statement with a case for each item, and yield the items in turn.

    The code that the caller builds for an item runs only if `index` is that item's position.
    """
    after_switch = builder.append_basic_block()
    statement = builder.switch(index, after_switch)
    for position, item in enumerate(items):
        case = builder.append_basic_block()
        statement.add_case(position, case)
        builder.position_at_end(case)
        yield item
        builder.branch(after_switch)
    builder.position_at_end(after_switch)
