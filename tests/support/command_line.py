"""The `mwm` fixture runs the command line in the test's own process."""

import csv
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from mwm.tui.cli.main import main
from tests.support.tables import write_table


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


class Command:
    """The command line, run in this process."""

    def __init__(self, capsys, monkeypatch):
        self.capsys, self.monkeypatch, self.logs = capsys, monkeypatch, 0

    def attempt(self, *arguments):
        self.monkeypatch.setattr(sys, "argv", ["mwm-tui", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code, *self.capsys.readouterr())

    def __call__(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def refusal(self, *arguments):
        """The message of a command that must end with status 2."""
        outcome = self.attempt(*arguments)
        assert outcome.status == 2, outcome
        return outcome.err

    def log(self, record):
        self.logs += 1
        self("export", record, path := Path(f"log-{self.logs}.csv"))
        return path.read_text()

    def rows(self, record):
        return list(csv.DictReader(self.log(record).splitlines()))

    def fit(self, columns, *more, generations=60):
        """Fit the last of some named columns."""
        write_table("table.csv", columns)
        target = list(columns)[-1]
        limits = ["--generations", generations, "--seed", 1]
        return self.json("run", "--data", "table.csv", "--target", target, *limits, *more)
