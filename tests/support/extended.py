"""These helpers copy the product into the test's folder, where a test can add to its source."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.paths import ROOT

# This starts the command from the copy, and never from an editable install.
LAUNCH = (
    "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'Editable' not in str(f)];"
    "from mwm.tui.cli.main import main; main()"
)


def copy_product(monkeypatch):
    for name in ("core", "tui", "presets"):
        shutil.copytree(ROOT / name, Path("mwm", name))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(Path("kernels").absolute()))


def add_row(file, table, row):
    """Add a row at the end of the table whose opening line starts with `table`."""
    path = Path("mwm", file)
    text, count = re.subn(
        rf"(?ms)^({table}.*?)^([)\]])$", rf"\1    {row},\n\2", path.read_text(), count=1
    )
    assert count == 1
    path.write_text(text)


def add_before(file, line_start, addition):
    """Add some code before the first line that starts in this way."""
    path = Path("mwm", file)
    before, line, after = path.read_text().partition(f"\n{line_start}")
    assert line
    path.write_text(f"{before}\n{addition}{line}{after}")


def command(*arguments):
    return subprocess.check_output([sys.executable, "-c", LAUNCH, *arguments], text=True)
