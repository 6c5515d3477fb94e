"""This module chooses the folder in which Numba keeps a kernel's machine code.

Numba notices only a change in the kernel's own file. After a change in a function that the kernel
calls, or in a constant that it reads, it would go on running the old machine code. So the folder is
named after a hash of the kernel's file and of the files that this imports, directly or through
others. An edit to any of them leads to a new, empty folder, and an edit elsewhere changes nothing.

Only imports of the form `from mwm.core.PART... import NAME` are followed, at the top level of a
file and from the parts in `_COMPILED_PARTS`. A kernel must get all that it uses in that way.
"""

import hashlib
import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numba
import platformdirs
from llvmlite import binding

_CORE = Path(__file__).parent.parent
# A kernel may use functions and constants only from these parts of core/. Imports from any other
# part serve the ordinary Python beside the kernel, so they are not followed.
_COMPILED_PARTS = ("arrays", "noise", "machine", "fitting", "search")
# This finds the imports at the top level of a file, whose names are the ones that a kernel can see.
_IMPORT = re.compile(
    rf"^from mwm\.core\.(?P<module>(?:{'|'.join(_COMPILED_PARTS)})[\w.]*) "
    r"import (?P<names>\([^)]*\)|.*)",
    re.MULTILINE,
)
_HASH_DIGITS = 16


class Processor(NamedTuple):
    """A kind of processor, in the words of LLVM."""

    name: str
    features: str


def target_processor() -> Processor:
    """Return the processor that Numba compiles for, which by default is the present one."""
    name = numba.config.CPU_NAME or binding.get_host_cpu_name()
    features = numba.config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return Processor(name, features)


@cache
def _imported_files(source: Path) -> list[Path]:
    """Return the files of the compiled parts that a source file imports."""
    files = []
    for statement in _IMPORT.finditer(source.read_text("utf-8")):
        module = _CORE.joinpath(*statement["module"].split("."))
        if module.is_dir():  # The imported names are then modules of a package.
            files += [module / f"{name}.py" for name in re.findall(r"\w+", statement["names"])]
        else:
            files.append(module.with_suffix(".py"))
    return [file for file in files if file.is_file()]


def sources_of(kernel_file: Path) -> list[Path]:
    """Return every file that the machine code of the kernels in `kernel_file` can depend on."""
    sources = {kernel_file}
    unread = [kernel_file]
    while unread:
        for imported in _imported_files(unread.pop()):
            if imported not in sources:
                sources.add(imported)
                unread.append(imported)
    return sorted(sources)


def _short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_HASH_DIGITS]


@cache
def _processor_folder() -> Path:
    """Return a folder for this kind of processor and this version of Numba.

    Two kinds of processor that share a home folder could otherwise mix up their files.
    """
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("mwm-tui"))
    processor = target_processor()
    compiler = f"{processor.features} {numba.__version__} {int(numba.config.OPT)}"
    return root / f"{processor.name}-{_short_hash(compiler.encode())}"


@cache
def cache_folder(kernel_file: Path) -> Path | None:
    """Make and return the folder for the kernels of a file, or None if it cannot be written to."""
    source_code = b"".join(source.read_bytes() for source in sources_of(kernel_file))
    folder = _processor_folder() / f"{kernel_file.stem}-{_short_hash(source_code)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None
