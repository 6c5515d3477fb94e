"""These helpers make, edit and look into records."""

import sqlite3
from contextlib import closing
from pathlib import Path

from mwm.core.driver import sessions
from mwm.core.experiment.setup import Setup
from mwm.core.record.reader import Record
from mwm.core.settings.load import load


def small_session(preset="degree13"):
    return sessions.start(Setup.prepare(load(preset, {"runs": 2, "population": 30})))


def edited(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def finished_batches(path):
    if not Path(path).exists():
        return 0
    with Record(path) as record:
        return len(record.rows("SELECT * FROM batches"))


def events(path):
    with Record(path) as record:
        return [str(event.command) for event in record.events()]


def log_line(logger, run, slope):
    error = logger.problem.error(slope * logger.problem.inputs[0])
    logger.add(run, [error + 1, error, float("nan")], [5, 3, 1], f"mul({slope}, x)")
    return error
