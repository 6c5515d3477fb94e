"""A search, a loss, a function, a format and a pane can be added as docs/architecture.md says."""

import csv
import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.extended import LAUNCH, add_before, add_row, command, copy_product
from tests.support.paths import ROOT
from tests.support.terminal import Terminal

PRESET = """
runs = 2
generations = 12
seed = 1
arms = [
    { name = "climber", algorithm = "climber" },
    { name = "graph", algorithm = "cartesian", functions = ["lesser", "add"] },
    { name = "formula", algorithm = "fit", functions = ["lesser", "add", "mul"], brood = 4 },
]

[problem]
formula = "lesser(2*x, 1) + 0.01*sin(90*x)"
variables = { x = "E[0,1,0.05]" }
loss = "quantile"
"""


@pytest.fixture
def extended(monkeypatch):
    copy_product(monkeypatch)
    manual = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    pane = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    Path("mwm/tui/panes/length.py").write_text(pane)
    catalogue = Path("mwm/tui/panes/catalogue.py")
    catalogue.write_text("from mwm.tui.panes.length import LengthPane\n" + catalogue.read_text())
    add_row("tui/panes/catalogue.py", "PANES", "LengthPane")
    shutil.copy(ROOT / "tests" / "extension" / "climber.py", "mwm/core/search")
    add_row(
        "core/search/algorithms.py", "ALGORITHMS", "('climber:ClimberSettings', 'climber:Climber')"
    )
    add_before("core/noise/losses.py", "from mwm", "import numpy as np")
    add_row(
        "core/noise/losses.py",
        "LOSSES",
        "Loss('quantile', 'quantile loss', lambda r, y: np.where(r > 0, 0.9 * r, -0.1 * r))",
    )
    add_row(
        "core/machine/operators.py",
        "OPERATORS",
        "Operator('lesser', 2, lambda a, b: (a < b).pick(a, b), "
        "lambda a, b, c, d: (min(a, c), min(b, d)), python='np.minimum(a, b)', c='a < b ? a : b')",
    )
    add_row(
        "core/report/formats.py",
        "FORMATS",
        "Format('.md', 'a note', _program(lambda m: m.readable))",
    )
    Path("own.toml").write_text(PRESET)


def test_additions_work_in_the_monitor_the_record_and_the_exports(extended):
    terminal = Terminal("-c", LAUNCH, "--preset=own.toml", "--out=a.mwm", command=sys.executable)
    terminal.shows("finished")
    terminal.child.send("3")
    terminal.shows(r"lesser\(R\d, R\d\)")
    terminal.child.send("v")
    terminal.shows("length +Each arm's")
    terminal.child.send("\x1b[F\r")  # End, Enter
    terminal.shows("(?s)─ Length ─.*graph")
    terminal.child.send("q")
    assert terminal.finish() == 0

    result = json.loads(command("resume", "a.mwm", "--generations=15", "--json"))
    again = json.loads(command("run", "--preset=own.toml", "--generations=15", "--json"))
    assert result["arms"] == again["arms"]
    x = np.linspace(0, 1, 21)
    y = np.minimum(2 * x, 1) + 0.01 * np.sin(90 * x)
    for arm in result["arms"]:
        for extension in ("py", "c"):
            command("export", "a.mwm", f"{arm['name']}.{extension}", "--arm", arm["name"])
        miss = y - runpy.run_path(f"{arm['name']}.py")["predict"](x)
        assert arm["best"]["error"] == pytest.approx(np.maximum(0.9 * miss, -0.1 * miss).mean())
        subprocess.run(["cc", "-c", "-Werror", f"{arm['name']}.c"], check=True)
    assert result["arms"][2]["best"]["error"] < 0.01 and "lesser(" in result["formula"]
    for name in ("a.csv", "a.html", "a.md"):
        command("export", "a.mwm", name)
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert {row["algorithm"] for row in rows} == {"climber", "cartesian", "fit"}
    assert "quantile loss" in Path("a.html").read_text()
    assert Path("a.md").read_text() == result["readable"]
    assert re.search(r"\.md +a note", command("export", "--help"))
