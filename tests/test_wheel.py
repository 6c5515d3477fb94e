"""The wheel holds every file, and bounds the versions that its kernels depend on."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.paths import ROOT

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


def test_the_versions_of_numba_and_llvmlite_are_bounded():
    text = (ROOT / "pyproject.toml").read_text("utf-8")
    assert all(re.search(rf'"{name}>=[\d.]+,<[\d.]+"', text) for name in ("numba", "llvmlite"))
