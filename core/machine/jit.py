"""This module sets every option of Numba, and adds the primitives that kernels need.

Numba compiles a Python function to machine code when it is first called. Three decorators ask for
that: `kernel` for a function that Python calls, and `helper` and `inlined` for one that only other
compiled functions call.

A primitive, such as `pointer`, does what cannot be written in Python. It is a Numba intrinsic. Its
definition gets Numba's typing context and the *types* of a call's arguments. It returns the call's
signature together with a function `generate`, which builds the call's LLVM code. A kernel calls it
without the typing context, as each docstring shows.

Numba's private parts are used only here: the option `_nrt`, and a dispatcher's `get_call_template`.
"""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, event
from numba.core.errors import NumbaError
from numba.extending import intrinsic as numba_intrinsic

from mwm.core.machine.kernel_cache import cache_folder, target_processor

F = TypeVar("F", bound=Callable[..., Any])

# Fast-math is left off, so that results are the same on every processor.
_OPTIONS = {
    "nogil": True,  # Threads can run kernels at the same time.
    "error_model": "numpy",  # A division by zero gives infinity or NaN, and no exception.
    # Kernels never allocate, so they can do without reference counting. Its atomic operations
    # would take most of the time of a short program.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
# The cache can fail once in the loading and once in the saving.
_CACHE_FAILURES_FORGIVEN = 2

_CACHE_LINE_BYTES = 64
# These are the options of LLVM's prefetch.
_FOR_READING = 0
_INTO_LEVEL_2_CACHE = 2
_AS_DATA = 1


# Compiling


def kernel(function: F) -> F:
    """Compile a function that Python calls. The machine code is kept on disk."""
    folder = cache_folder(Path(inspect.getfile(function)))
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual_folder
    load_or_compile = dispatcher.compile

    def compile_despite_the_cache(signature: Any) -> Any:
        """Try again if a damaged file fails the loading, or a full disk fails the saving."""
        for _ in range(_CACHE_FAILURES_FORGIVEN):
            try:
                return load_or_compile(signature)
            except NumbaError:  # The fault is in the kernel, and not in the cache.
                raise
            except Exception:
                if folder:
                    _delete_cached_files(folder, function.__name__)
        return load_or_compile(signature)

    dispatcher.compile = compile_despite_the_cache
    return cast(F, dispatcher)


def _delete_cached_files(folder: Path, kernel_name: str) -> None:
    for file in folder.rglob(f"*.{kernel_name}-*"):
        with suppress(OSError):
            file.unlink()


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return _compile_for_kernels(function, forceinline=False)


def inlined(function: F) -> F:
    """Compile a helper that is copied into its callers, so that their constants specialise it."""
    return _compile_for_kernels(function, forceinline=True)


def _compile_for_kernels(function: F, forceinline: bool) -> F:
    dispatcher = numba.njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    resolve_call = dispatcher.get_call_template

    def resolve_without_literals(argument_types: Any, keyword_types: Any) -> Any:
        """Keep Numba from compiling the function anew for each literal argument, such as a 0."""
        plain_types = [types.unliteral(argument_type) for argument_type in argument_types]
        return resolve_call(plain_types, keyword_types)

    dispatcher.get_call_template = resolve_without_literals
    return cast(F, dispatcher)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define a primitive. This is Numba's decorator, with a type that mypy can check."""
    return cast(Callable[..., Any], numba_intrinsic(definition))


# The machine code that `native` makes lasts only as long as its engine, so all engines are kept.
_engines: list[Any] = []


def native(module: Any, name: str) -> int:
    """Compile an LLVM module, and return the address of its function `name`.

    This takes milliseconds, where Numba would take far longer.
    """
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    processor = target_processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(processor.name, processor.features, jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    _engines.append(engine)
    engine.finalize_object()
    return int(engine.get_function_address(name))


class _FirstCompileListener(event.Listener):  # type: ignore[misc]
    """This listener calls a function when Numba starts to compile, but only the first time."""

    def __init__(self, tell: Callable[[], None]) -> None:
        self._tell = tell
        self._has_told = False

    def on_start(self, _: object) -> None:
        if not self._has_told:
            self._has_told = True
            self._tell()

    def on_end(self, _: object) -> None:
        pass


def when_compiling(tell: Callable[[], None]) -> AbstractContextManager[object]:
    """Return a context in which `tell` is called once, if some kernel is not in the cache."""
    listening = event.install_listener("numba:compile", _FirstCompileListener(tell))
    return cast(AbstractContextManager[object], listening)


# Primitives


def _element_bytes(context: Any, pointer_type: Any) -> int:
    """Return the size of one of the elements that a pointer leads to."""
    return int(context.get_abi_sizeof(context.get_data_type(pointer_type.dtype)))


@intrinsic
def pointer(typing_context: Any, array_type: Any, offset_type: Any) -> Any:
    """`pointer(array, offset)` gives the address of an element of a contiguous array or pointer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, offset = arguments
        if isinstance(array_type, types.CPointer):
            start = array
        else:
            start = context.make_array(array_type)(context, builder, array).data
        return builder.gep(start, [offset])

    return types.CPointer(array_type.dtype)(array_type, types.intp), generate


@intrinsic
def element(typing_context: Any, structs_type: Any, index_type: Any) -> Any:
    """`element(structs, index)` indexes a pointer to structs as if it were an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        structs, index = arguments
        return builder.gep(structs, [index])

    return structs_type.dtype(structs_type, types.intp), generate


@intrinsic
def copy(typing_context: Any, target_type: Any, source_type: Any, count_type: Any) -> Any:
    """`copy(target, source, count)` copies elements between two pointers, which may overlap."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source, count = arguments
        cgutils.raw_memmove(builder, target, source, count, _element_bytes(context, target_type))

    return types.void(target_type, target_type, types.intp), generate


@intrinsic
def assign(typing_context: Any, target_type: Any, source_type: Any) -> Any:
    """`assign(target, source)` copies one element of a structured array over another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = arguments
        byte_count = cgutils.intp_t(target_type.size)
        cgutils.raw_memmove(builder, target, source, byte_count, itemsize=1)

    return types.void(target_type, target_type), generate


@intrinsic
def same(typing_context: Any, first_type: Any, second_type: Any, count_type: Any) -> Any:
    """`same(first, second, count)` tells whether two pointers lead to equal elements."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second, count = arguments
        parameters = [cgutils.voidptr_t, cgutils.voidptr_t, cgutils.intp_t]
        memcmp_type = ir.FunctionType(cgutils.int32_t, parameters)
        memcmp = cgutils.get_or_insert_function(builder.module, memcmp_type, "memcmp")
        first_bytes = builder.bitcast(first, cgutils.voidptr_t)
        second_bytes = builder.bitcast(second, cgutils.voidptr_t)
        byte_count = builder.mul(count, cgutils.intp_t(_element_bytes(context, first_type)))
        difference = builder.call(memcmp, [first_bytes, second_bytes, byte_count])
        return cgutils.is_null(builder, difference)

    return types.boolean(first_type, first_type, types.intp), generate


@intrinsic
def prefetch(typing_context: Any, start_type: Any, count_type: Any) -> Any:
    """`prefetch(start, count)` has elements brought into the processor's cache, without waiting."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start, count = arguments
        options = [cgutils.int32_t(code) for code in (_FOR_READING, _INTO_LEVEL_2_CACHE, _AS_DATA)]
        parameters = [cgutils.voidptr_t, *(option.type for option in options)]
        fetch_type = ir.FunctionType(ir.VoidType(), parameters)
        fetch = cgutils.get_or_insert_function(builder.module, fetch_type, "llvm.prefetch.p0")
        byte_count = builder.mul(count, cgutils.intp_t(_element_bytes(context, start_type)))
        loop_over_lines = cgutils.for_range_slice(
            builder, cgutils.intp_t(0), byte_count, step=cgutils.intp_t(_CACHE_LINE_BYTES)
        )
        with loop_over_lines as (offset, _):
            line = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [offset])
            builder.call(fetch, [line, *options])

    return types.void(start_type, types.intp), generate


@intrinsic
def call_rows(
    typing_context: Any, address_type: Any, out_type: Any, a_type: Any, b_type: Any, width_type: Any
) -> Any:
    """`call_rows(address, out, a, b, width)` calls a function on rows that `native` has made."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, *passed_on = arguments
        function_type = ir.FunctionType(ir.VoidType(), [value.type for value in passed_on])
        function = builder.inttoptr(address, function_type.as_pointer())
        builder.call(function, passed_on)

    return types.void(types.int64, out_type, a_type, b_type, types.intp), generate


@intrinsic
def highest_bit(typing_context: Any, word_type: Any) -> Any:
    """`highest_bit(word)` gives the position of the highest 1 in a 64-bit word that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (word,) = arguments
        top_position = word.type(word.type.width - 1)
        leading_zeros = builder.ctlz(word, cgutils.true_bit)
        return builder.sub(top_position, leading_zeros)

    return types.int64(types.uint64), generate


@intrinsic
def claim(typing_context: Any, counter_type: Any) -> Any:
    """`claim(counter)` takes the next number from an array of one int64, which threads share."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (counter,) = arguments
        address = context.make_array(counter_type)(context, builder, counter).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter_type), generate
