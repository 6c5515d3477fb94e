"""These fixtures and Hypothesis settings apply to every test."""

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests.support.command_line import Command
from tests.support.groups import TOPS

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mwm(capsys, monkeypatch):
    return Command(capsys, monkeypatch)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def grouped_table(random):
    conc, state = np.tile(np.geomspace(0.02, 1.5, 12), 3), np.repeat(list(TOPS), 12)
    rate = np.repeat(list(TOPS.values()), 12) * conc / (0.06 + conc) + random.normal(0, 2, 36)
    order = random.permutation(36)
    return {"conc": conc[order], "state": state[order], "rate": rate[order]}
