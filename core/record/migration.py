"""Records of earlier formats, brought to the present one.

A step is written once and applied in two ways. A writer changes the file, in one transaction. A
reader changes only temporary tables and views, which SQLite looks in first.
"""

import json
import sqlite3
from typing import Any

import msgspec

from mwm.core.record.format import VERSION, stored


def _add_column(
    database: sqlite3.Connection, in_file: bool, table: str, name: str, value: int
) -> None:
    if in_file:  # no row is rewritten, so a large record takes no longer than a small one
        database.execute(f"ALTER TABLE {table} ADD COLUMN {name} INTEGER DEFAULT {value}")
    else:
        view = f"SELECT *, {value} AS {name} FROM main.{table}"
        database.execute(f"CREATE TEMP VIEW {table} AS {view}")


def _from_1(database: sqlite3.Connection, in_file: bool) -> None:
    """Arrays get a type and a shape, and figures their width."""
    _add_column(database, in_file, "figures", "width", 54)
    ((text,),) = database.execute("SELECT value FROM meta WHERE key = 'problems'")
    problems = msgspec.json.decode(stored(text, str), type=dict[str, dict[str, Any]])
    for problem in problems.values():
        rows, inputs = problem.pop("rows"), len(stored(problem["variables"], list))
        shapes = {"inputs": [inputs, rows], "targets": [rows], "weights": [rows]}
        problem["arrays"] = {name: {"type": "<f8", "shape": s} for name, s in shapes.items()}
    database.execute("UPDATE meta SET value = ? WHERE key = 'problems'", [json.dumps(problems)])


_STEPS = {1: _from_1}


def upgrade(database: sqlite3.Connection, in_file: bool) -> None:
    with database:
        database.execute("BEGIN")
        ((version,),) = database.execute("PRAGMA user_version")
        if version < VERSION and not in_file:
            database.execute("CREATE TEMP TABLE meta AS SELECT * FROM main.meta")
        for step in range(version, VERSION):
            _STEPS[step](database, in_file)
            if in_file:
                database.execute(f"PRAGMA user_version = {step + 1}")
