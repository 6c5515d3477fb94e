"""Every Numba option, and the few primitives that kernels cannot write in Python.

Numba's private parts are used only here: the option `_nrt`, and a dispatcher's `get_call_template`.
"""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, event
from numba.core.errors import NumbaError
from numba.extending import intrinsic as numba_intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# No fast-math, so results are the same on every processor. Kernels never allocate, which lets
# them drop reference counting (_nrt); its atomic operations would dominate short programs.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_CORE = Path(__file__).parent.parent


def _processor() -> tuple[str, str]:
    """The one that Numba compiles for, and its features."""
    name, features = numba.config.CPU_NAME, numba.config.CPU_FEATURES
    host = binding.get_host_cpu_features().flatten()
    return name or binding.get_host_cpu_name(), host if features is None else features


_engines: list[Any] = []  # their code lasts only as long as they do


def native(module: Any, name: str) -> int:
    """The address of a function of an LLVM module. It takes milliseconds, and Numba far longer."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    processor, features = _processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(processor, features, jit=True)
    _engines.append(
        engine := binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    )
    engine.finalize_object()
    return int(engine.get_function_address(name))


@cache
def _cache_folder(package: Path) -> Path | None:
    """A folder named after all the source that a kernel in `package` can call.

    Numba only notices a change in the kernel's own file, and would run stale callees. The name
    covers the processor too: two kinds that share a home folder could mix up their files.
    """
    processor, features = _processor()
    digest = hashlib.sha256(f"{features} {numba.__version__}".encode())
    for folder in (_CORE / "noise", _CORE / "machine", _CORE / "search", package):
        for source in [_CORE / "arrays.py", *sorted(folder.glob("*.py"))]:
            digest.update(source.read_bytes())
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("mwm-tui"))
    path = root / f"{processor}-{digest.hexdigest()[:16]}"
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return path if os.access(path, os.W_OK) else None


def kernel(function: F) -> F:
    """Compile a function that Python calls. The machine code is kept on disk."""
    folder = _cache_folder(Path(inspect.getfile(function)).parent)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        compiled = numba.njit(cache=folder is not None, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual
    load_or_compile = compiled.compile

    def despite_the_cache(signature: Any) -> Any:
        """A cut file fails the loading, and a full disk the saving of what has been compiled."""
        for _ in range(2):
            try:
                return load_or_compile(signature)
            except NumbaError:
                raise
            except Exception:
                for file in folder.rglob(f"*.{function.__name__}-*") if folder else ():
                    with suppress(OSError):
                        file.unlink()
        return load_or_compile(signature)

    compiled.compile = despite_the_cache
    return cast(F, compiled)


def _internal(function: F, forceinline: bool) -> F:
    compiled = numba.njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    # Numba would compile the function anew for each literal argument, such as a 0.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve([types.unliteral(a) for a in args], kws)
    return cast(F, compiled)


def helper(function: F) -> F:
    """Compile a function that only kernels call."""
    return _internal(function, forceinline=False)


def inlined(function: F) -> F:
    """A helper that is copied into its callers, so that their constants specialise it."""
    return _internal(function, forceinline=True)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], numba_intrinsic(definition))


@intrinsic
def pointer(typing: Any, array: Any, offset: Any) -> Any:
    """`pointer(array, offset)`: the address of an element of a contiguous array or pointer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        start = arguments[0]
        if not isinstance(array, types.CPointer):
            start = context.make_array(array)(context, builder, start).data
        return builder.gep(start, [arguments[1]])

    return types.CPointer(array.dtype)(array, types.intp), generate


@intrinsic
def element(typing: Any, structs: Any, index: Any) -> Any:
    """`element(structs, index)`: for a pointer to structs, what indexing an array would give."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [arguments[1]])

    return structs.dtype(structs, types.intp), generate


@intrinsic
def copy(typing: Any, target: Any, source: Any, count: Any) -> Any:
    """`copy(target, source, count)`: move `count` elements between two pointers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        size = context.get_abi_sizeof(context.get_data_type(target.dtype))
        cgutils.raw_memmove(builder, *arguments, size)

    return types.void(target, target, types.intp), generate


@intrinsic
def assign(typing: Any, target: Any, source: Any) -> Any:
    """`assign(target, source)`: copy one element of a structured array over another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.raw_memmove(builder, *arguments, cgutils.intp_t(target.size), 1)

    return types.void(target, target), generate


@intrinsic
def same(typing: Any, one: Any, other: Any, count: Any) -> Any:
    """`same(one, other, count)`: whether two pointers lead to the same `count` elements."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        size = context.get_abi_sizeof(context.get_data_type(one.dtype))
        shape = ir.FunctionType(cgutils.int32_t, [cgutils.voidptr_t] * 2 + [cgutils.intp_t])
        starts = [builder.bitcast(start, cgutils.voidptr_t) for start in arguments[:2]]
        compare = cgutils.get_or_insert_function(builder.module, shape, "memcmp")
        order = builder.call(compare, [*starts, builder.mul(arguments[2], cgutils.intp_t(size))])
        return cgutils.is_null(builder, order)

    return types.boolean(one, one, types.intp), generate


@intrinsic
def prefetch(typing: Any, start: Any, count: Any) -> Any:
    """`prefetch(start, count)`: have `count` elements brought into the cache, without waiting."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        size = context.get_abi_sizeof(context.get_data_type(start.dtype))
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        fetch = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        span = (
            cgutils.intp_t(0),
            builder.mul(arguments[1], cgutils.intp_t(size)),
            cgutils.intp_t(64),
        )
        with cgutils.for_range_slice(builder, *span) as (offset, _):
            line = builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [offset])
            builder.call(fetch, [line, *map(cgutils.int32_t, (0, 2, 1))])  # read, L2, data

    return types.void(start, types.intp), generate


@intrinsic
def call_rows(typing: Any, address: Any, out: Any, a: Any, b: Any, width: Any) -> Any:
    """`call_rows(address, out, a, b, width)`: call a function that `native` has made."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        shape = ir.FunctionType(ir.VoidType(), [each.type for each in arguments[1:]])
        builder.call(builder.inttoptr(arguments[0], shape.as_pointer()), arguments[1:])

    return types.void(types.int64, out, a, b, types.intp), generate


@intrinsic
def highest_bit(typing: Any, word: Any) -> Any:
    """`highest_bit(word)`: its place, in a word that is not 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sub(arguments[0].type(63), builder.ctlz(arguments[0], cgutils.true_bit))

    return types.int64(types.uint64), generate


@intrinsic
def claim(typing: Any, counter: Any) -> Any:
    """`claim(counter)`: take the next number from a counter that threads share."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", address, context.get_constant(types.int64, 1), "monotonic")

    return types.int64(counter), generate


class _Watcher(event.Listener):  # type: ignore[misc]
    def __init__(self, tell: Callable[[], None]) -> None:
        self.tell, self.told = tell, False

    def on_start(self, _: object) -> None:
        if not self.told:
            self.told = True
            self.tell()

    def on_end(self, _: object) -> None:
        pass


def when_compiling(tell: Callable[[], None]) -> AbstractContextManager[object]:
    """Inside this context `tell` is called once, if some kernel is not in the cache."""
    return cast(
        AbstractContextManager[object], event.install_listener("numba:compile", _Watcher(tell))
    )
