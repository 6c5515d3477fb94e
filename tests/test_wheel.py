import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from conftest import ROOT

PACKAGES = ("core", "tui", "presets")


def test_the_wheel_has_every_file_under_mwm():
    for name in PACKAGES:
        shutil.copytree(
            ROOT / name, Path("source", name), ignore=shutil.ignore_patterns("__pycache__")
        )
    wanted = {
        f"mwm/{path.relative_to('source').as_posix()}"
        for path in Path("source").rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, "source")
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "source"], check=True
    )
    with zipfile.ZipFile(next(Path("source/dist").glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == wanted


def test_a_change_in_a_callee_is_never_served_from_the_cache(tmp_path):
    shutil.copytree(ROOT / "core", "mwm/core")
    program = (
        "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'Editable' not in str(f)]\n"
        "import numpy as np\n"
        "from mwm.core.machine import expression, parser\n"
        "print(expression.to_program(parser.parse('x % 0.5', 'x'), 'x').predict(np.ones((1, 1))))"
    )

    def result():
        environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)

    assert result() == "[2.]\n"
    operators = Path("mwm/core/machine/operators.py")
    operators.write_text(operators.read_text().replace("PROTECTION = 1e-6", "PROTECTION = 1.0"))
    assert result() == "[1.]\n"
