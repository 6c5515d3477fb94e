"""The manual's commands and examples are run, at a small size."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.algorithms import SETTINGS
from mwm.core.settings.schema import MonitorSettings
from mwm.core.settings.validation import fields_of
from mwm.tui.cli.main import cli
from tests.support.paths import ROOT
from tests.support.tables import write_table
from tests.support.terminal import Terminal

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_command(mwm, line):
    command, _, file = line.partition(" > ")
    _, *words = shlex.split(command, comments=True)
    starts = words[0] == "run" or words[0] not in cli.commands
    words += ["--runs=2", "--generations=3"] if starts else ["--runs=1"] * (words[0] == "reproduce")
    if words[0] == "open" or words[0] not in cli.commands:
        terminal = Terminal(*words)
        terminal.shows(r"gen \d")
        terminal.child.send("q")
        assert terminal.finish() == 0
    else:
        Path(file or "output.txt").write_text(output := mwm(*words))
        assert output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(mwm, page, random):
    x = random.uniform(1, 2, 30)
    write_table("measurements.csv", {"x": x, "y": x**2 + random.normal(0, 0.1, 30)})
    text = page.read_text("utf-8")
    for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            Path(block.split()[1]).write_text(block)
        elif language == "python":
            Path("example.py").write_text(block)
            runpy.run_path("example.py")
        elif language == "sh":
            for line in re.findall(r"^mwm-tui .*", block, re.MULTILINE):
                run_command(mwm, line)
    for link in re.findall(r"\]\(([\w/.-]+)[#)]", text):
        assert (page.parent / link).exists()


def test_every_setting_is_documented():
    text = (ROOT / "docs" / "presets.md").read_text("utf-8")
    kinds = (ProblemSettings, MonitorSettings, *SETTINGS.values())
    assert not [key for kind in kinds for key in fields_of(kind) if f"`{key}`" not in text]


def test_the_manual_makes_no_claim_for_iohanalyzer():
    assert "IOHanalyzer" not in (ROOT / "docs" / "records.md").read_text("utf-8")
