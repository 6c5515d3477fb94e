"""These helpers make a copy of the product with some additions, and run its commands.

Any addition to the engine makes Numba compile every kernel again. So one copy has the additions of
all tests, and its kernels are compiled only once.
"""

import json
import re
import shutil
import subprocess
import sys

from tests.support.paths import ROOT

# These two programs run commands from the copy, and never from an editable install.
_HIDE_INSTALL = (
    "import sys; sys.meta_path[:] = [f for f in sys.meta_path if 'Editable' not in str(f)]\n"
)
LAUNCH = _HIDE_INSTALL + "from mwm.tui.cli.main import main; main()"
_LAUNCH_SEVERAL = f"""{_HIDE_INSTALL}
import json
from mwm.tui.cli.main import main
for arguments in json.loads(sys.argv[1]):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as ended:
        if ended.code:
            raise
"""

RECIPROCAL = """
class Reciprocal(Noise):
    name = "reciprocal"
    title = "RMS error of the reciprocal"
    description = "even in the reciprocal"
    grows_with = "the square of the value"
    residual_label = "miss of the reciprocal"
    cost = 5.0

    def residual(self, target, prediction):
        return 1 / prediction - 1 / target

    def spread(self, value):
        return value * value

    def inverse(self, prediction, residual):
        return 1 / (1 / prediction - residual)

"""


def make_extended_copy(folder):
    """Put the package `mwm`, with all additions, into a folder. It replaces any earlier one."""
    package = folder / "mwm"
    shutil.rmtree(package, ignore_errors=True)
    for name in ("core", "tui", "presets"):
        shutil.copytree(ROOT / name, package / name)
    _add_pane(package)
    _add_search(package)
    _add_loss(package)
    _add_noise(package)
    _add_function(package)
    _add_format(package)


def command(*arguments):
    """Run a command of the copy, and return what it prints."""
    return subprocess.check_output([sys.executable, "-c", LAUNCH, *arguments], text=True)


def commands(*argument_lists):
    """Run several commands of the copy in one process, since each start takes over a second."""
    subprocess.run([sys.executable, "-c", _LAUNCH_SEVERAL, json.dumps(argument_lists)], check=True)


def _add_pane(package):
    manual = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    pane = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    (package / "tui/panes/length.py").write_text(pane)
    catalogue = package / "tui/panes/catalogue.py"
    catalogue.write_text("from mwm.tui.panes.length import LengthPane\n" + catalogue.read_text())
    _add_row(catalogue, "PANES", "LengthPane")


def _add_search(package):
    shutil.copy(ROOT / "tests" / "extension" / "climber.py", package / "core/search")
    _add_row(
        package / "core/search/algorithms.py",
        "ALGORITHMS",
        "('climber:ClimberSettings', 'climber:Climber')",
    )


def _add_loss(package):
    losses = package / "core/noise/losses.py"
    _add_before(losses, "from mwm", "import numpy as np")
    _add_row(
        losses,
        "LOSSES",
        "Loss('quantile', 'quantile loss', lambda r, y: np.where(r > 0, 0.9 * r, -0.1 * r))",
    )


def _add_noise(package):
    kinds = package / "core/noise/kinds.py"
    _add_before(kinds, "ADDITIVE = ", RECIPROCAL)
    _add_row(kinds, "NOISES", "Reciprocal()")


def _add_function(package):
    _add_row(
        package / "core/machine/operators.py",
        "OPERATORS",
        "Operator('lesser', 2, lambda a, b: (a < b).pick(a, b), "
        "lambda a, b, c, d: (min(a, c), min(b, d)), python='np.minimum(a, b)', c='a < b ? a : b')",
    )


def _add_format(package):
    _add_row(
        package / "core/report/formats.py",
        "FORMATS",
        "Format('.md', 'a note', _program(lambda m: m.readable))",
    )


def _add_row(path, table, row):
    """Add a row at the end of the table whose opening line starts with `table`."""
    text, count = re.subn(
        rf"(?ms)^({table}.*?)^([)\]])$", rf"\1    {row},\n\2", path.read_text(), count=1
    )
    assert count == 1
    path.write_text(text)


def _add_before(path, line_start, addition):
    """Add some code before the first line that starts in this way."""
    before, line, after = path.read_text().partition(f"\n{line_start}")
    assert line
    path.write_text(f"{before}\n{addition}{line}{after}")
