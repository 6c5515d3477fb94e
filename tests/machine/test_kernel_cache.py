"""The cache of compiled kernels never changes a result."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT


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
