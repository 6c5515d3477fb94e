import csv
import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from mwm.tui.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).parent / "mwm-tui")
# Small versions of each algorithm's main preset.
LINEAR = ["--preset", "degree13", "--runs", "3", "--seed", "5", "--set", "population=60"]
CARTESIAN = ["--preset", "clegg-septic", "--runs", "6", "--seed", "5"]
FIT = ["--preset", "keijzer-4", "--runs", "2", "--seed", "5", "--set", "brood=4"]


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


def write_table(path, columns):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        values = (np.asarray(column).tolist() for column in columns.values())
        csv.writer(file).writerows([list(columns), *zip(*values, strict=True)])


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mwm(capsys, monkeypatch):
    return Command(capsys, monkeypatch)


@pytest.fixture
def random():
    return np.random.default_rng(0)
