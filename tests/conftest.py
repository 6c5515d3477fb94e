"""These fixtures and Hypothesis settings apply to every test."""

import gc

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from tests.support.command_line import Command
from tests.support.extended import make_extended_copy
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


def pytest_collection_modifyitems(items):
    """Start with the longest tests. They also give the other worker time to fill the cache."""
    items.sort(key=lambda item: "extended" not in item.fixturenames)


def pytest_collection_finish():
    """Keep the garbage collector away from the libraries and tests, which live to the end."""
    gc.freeze()


def pytest_runtest_logfinish():
    """Free a test's garbage, and spare later collections what is left, such as compiled code."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def mwm(capsys, monkeypatch):
    return Command(capsys, monkeypatch)


@pytest.fixture
def extended(pytestconfig, monkeypatch):
    """Have new processes import a copy of the product, which has some additions."""
    # Numba finds a cached kernel by its source's path, so the copy is always in the same place.
    folder = pytestconfig.cache.mkdir("extended")
    with FileLock(folder / "lock"):
        make_extended_copy(folder)
        monkeypatch.setenv("PYTHONPATH", str(folder))
        monkeypatch.setenv("NUMBA_OPT", "0")  # Its few generations do not repay optimised code.
        yield


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def grouped_table(random):
    conc, state = np.tile(np.geomspace(0.02, 1.5, 12), 3), np.repeat(list(TOPS), 12)
    rate = np.repeat(list(TOPS.values()), 12) * conc / (0.06 + conc) + random.normal(0, 2, 36)
    order = random.permutation(36)
    return {"conc": conc[order], "state": state[order], "rate": rate[order]}
