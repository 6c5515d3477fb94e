"""This module brings a record of an earlier format to the present one, a format at a time.

Each step is written once and applied in two ways. A writer changes the file, in one transaction.
A reader must leave the file alone, so it makes temporary tables and views with the same names.
SQLite looks at those first.

To add a format, raise `format.VERSION` and add the step from the format before it to `_STEPS`.
"""

import json
import sqlite3
from typing import Any

from mwm.core.record.format import VERSION, from_json, require_type

# A run's figures always took this many bytes in format 1.
_FORMAT_1_FIGURES_WIDTH = 54


def _add_column(
    database: sqlite3.Connection, in_file: bool, table: str, name: str, value: int
) -> None:
    """Add a column at the end of a table, with the same value in every row."""
    if in_file:  # No row is rewritten, so a large record takes no longer than a small one.
        database.execute(f"ALTER TABLE {table} ADD COLUMN {name} INTEGER DEFAULT {value}")
    else:
        view = f"SELECT *, {value} AS {name} FROM main.{table}"
        database.execute(f"CREATE TEMP VIEW {table} AS {view}")


def _from_format_1(database: sqlite3.Connection, in_file: bool) -> None:
    """Give the figures their width, and each of a problem's arrays its type and shape."""
    _add_column(database, in_file, "figures", "width", _FORMAT_1_FIGURES_WIDTH)
    ((text,),) = database.execute("SELECT value FROM meta WHERE key = 'problems'")
    problems = from_json(text, dict[str, dict[str, Any]])
    for problem in problems.values():
        rows = problem.pop("rows")
        variables = len(require_type(problem["variables"], list))
        problem["arrays"] = {
            "inputs": {"type": "<f8", "shape": [variables, rows]},
            "targets": {"type": "<f8", "shape": [rows]},
            "weights": {"type": "<f8", "shape": [rows]},
        }
    database.execute("UPDATE meta SET value = ? WHERE key = 'problems'", [json.dumps(problems)])


# Each step is listed under the format that it starts from.
_STEPS = {1: _from_format_1}


def upgrade(database: sqlite3.Connection, in_file: bool) -> None:
    """Apply the steps that a record needs, either in its file or only for this connection."""
    with database:
        database.execute("BEGIN")
        ((stored_version,),) = database.execute("PRAGMA user_version")
        if stored_version < VERSION and not in_file:
            # The steps then change this copy, and not the file's own table.
            database.execute("CREATE TEMP TABLE meta AS SELECT * FROM main.meta")
        for version in range(stored_version, VERSION):
            _STEPS[version](database, in_file)
            if in_file:
                database.execute(f"PRAGMA user_version = {version + 1}")
