"""The cache of compiled kernels never changes a result."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

from mwm.core.machine import kernel_cache
from tests.support.marks import OWN_KERNELS
from tests.support.paths import ROOT

CORE = Path(kernel_cache.__file__).parent.parent
DECORATORS = {"kernel", "helper", "inlined"}


def files_used_by_compiled_code(file):
    """Yield each file of core/ from which the compiled functions of a file use a name."""
    module = ast.parse(file.read_text("utf-8"))
    used_names = {
        node.id
        for function in ast.walk(module)
        if isinstance(function, ast.FunctionDef)
        and DECORATORS & {ast.unparse(decorator) for decorator in function.decorator_list}
        for node in ast.walk(function)
        if isinstance(node, ast.Name)
    }
    for statement in ast.walk(module):
        if isinstance(statement, ast.ImportFrom) and statement.module.startswith("mwm.core"):
            path = CORE.joinpath(*statement.module.split(".")[2:])
            for alias in statement.names:
                if (alias.asname or alias.name) in used_names:
                    yield (path / alias.name if path.is_dir() else path).with_suffix(".py")


def test_the_hash_covers_every_file_that_compiled_code_uses():
    uses = {file: set(files_used_by_compiled_code(file)) for file in CORE.rglob("*.py")}
    assert CORE / "machine/jit.py" in uses[CORE / "machine/evaluator.py"]
    for file, used_files in uses.items():
        assert used_files <= set(kernel_cache.sources_of(file)), file


def test_the_hash_reaches_indirect_imports_and_leaves_out_other_code():
    def sources(file):
        return {path.relative_to(CORE).as_posix() for path in kernel_cache.sources_of(CORE / file)}

    linear = sources("search/linear/kernels.py")
    assert {
        "arrays.py",
        "noise/kinds.py",
        "machine/elementary.py",
        "search/random_streams.py",
    } <= linear
    assert not {"search/linear/search.py", "search/algorithms.py", "noise/outliers.py"} & linear
    assert not any(name.startswith("search/") for name in sources("machine/evaluator.py"))
    assert "fitting/fit.py" not in sources("fitting/triangles.py")


@OWN_KERNELS
def test_a_change_in_a_callee_is_never_served_from_the_cache(tmp_path):
    shutil.copytree(ROOT / "core", "mwm/core")
    program = (
        "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'Editable' not in str(f)]\n"
        "import numpy as np\n"
        "from mwm.core.formula import expression, parser\n"
        "print(expression.to_program(parser.parse('x % 0.5', 'x'), 'x').predict(np.ones((1, 1))))"
    )

    def result():
        environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)

    assert result() == "[2.]\n"
    operators = Path("mwm/core/machine/operators.py")
    operators.write_text(operators.read_text().replace("PROTECTION = 1e-6", "PROTECTION = 1.0"))
    assert result() == "[1.]\n"


PREDICT = """
import numpy as np, resource, signal, sys
from mwm.core.formula import expression
from mwm.core.formula import parser
if sys.argv[1:]:  # a full disk
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(expression.to_program(parser.parse('x + 1', 'x'), 'x').predict(np.ones((1, 1))))
"""


@OWN_KERNELS
def test_a_damaged_or_full_kernel_cache_only_costs_time(tmp_path):
    def predict(*arguments, **more):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | more
        command = [sys.executable, "-B", "-c", PREDICT, *arguments]
        assert subprocess.check_output(command, env=environment, text=True) == "[2.]\n"

    predict("full")
    predict()
    for index, file in enumerate(files := sorted(Path("cache").rglob("*.nb?"))):
        file.write_bytes(file.read_bytes()[: 20 * (index % 3)])
    predict()
    assert files and all(file.stat().st_size > 100 for file in files)
    predict(NUMBA_CPU_NAME="generic")
    assert len(list(Path("cache").iterdir())) == 2
