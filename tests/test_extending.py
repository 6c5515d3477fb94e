"""A search, a loss, a function, a format and a pane can be added as docs/architecture.md says.

The additions are made in tests/support/extended.py.
"""

import csv
import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support.extended import LAUNCH, command, commands
from tests.support.marks import OWN_KERNELS
from tests.support.terminal import Terminal

pytestmark = OWN_KERNELS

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


def test_additions_work_in_the_monitor_the_record_and_the_exports(extended):
    Path("own.toml").write_text(PRESET)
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
    exports = [["export", "a.mwm", file] for file in ("a.csv", "a.html", "a.md")]
    for arm in result["arms"]:
        for extension in ("py", "c"):
            exports.append(["export", "a.mwm", f"{arm['name']}.{extension}", "--arm", arm["name"]])
    commands(*exports)
    x = np.linspace(0, 1, 21)
    y = np.minimum(2 * x, 1) + 0.01 * np.sin(90 * x)
    for arm in result["arms"]:
        miss = y - runpy.run_path(f"{arm['name']}.py")["predict"](x)
        assert arm["best"]["error"] == pytest.approx(np.maximum(0.9 * miss, -0.1 * miss).mean())
        subprocess.run(["cc", "-c", "-Werror", f"{arm['name']}.c"], check=True)
    assert result["arms"][2]["best"]["error"] < 0.01 and "lesser(" in result["formula"]
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    assert {row["algorithm"] for row in rows} == {"climber", "cartesian", "fit"}
    assert "quantile loss" in Path("a.html").read_text()
    assert Path("a.md").read_text() == result["readable"]
    assert re.search(r"\.md +a note", command("export", "--help"))
