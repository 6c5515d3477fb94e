"""A fit that restarts from its stored front keeps what the user has typed since."""

from pathlib import Path

import numpy as np

from mwm.core.driver import sessions
from mwm.core.experiment.commands import Restart, Seed
from mwm.core.experiment.setup import Setup
from mwm.core.search.algorithms import search_of
from mwm.core.settings.load import load
from tests.support.tables import write_table


def test_a_model_typed_after_the_last_generation_survives_a_restart(random, monkeypatch):
    x = np.linspace(1, 4, 30)
    write_table("table.csv", {"x": x, "y": 3 * x**1.5 + random.normal(0, 0.05, len(x))})
    settings = load(None, {"data": "table.csv", "target": "y", "seed": 1, "generations": 2})
    with sessions.start(Setup.prepare(settings), Path("a.mwm")).driver as driver:
        driver.run(until=1)
        driver.apply(Seed("fit", "a*x^b"))

    search = search_of(settings.arms[0])
    monkeypatch.setattr(search, "revision", search.revision + 1)
    session = sessions.resume(Path("a.mwm"))
    with session.driver as driver:
        assert isinstance(session.record.commands()[-1].command, Restart)
        driver.run()
        assert len(driver.snapshot.arm("fit").models) == 1
