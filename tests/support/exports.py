"""These helpers give experiments to export, and read or run what was exported."""

import csv
import re
import runpy
from functools import cache
from pathlib import Path

import numpy as np

from tests.support.presets import CARTESIAN, FIT, LINEAR

EXPERIMENTS = {
    "soft": [*LINEAR, "--generations=15"],
    "average": [*LINEAR, "--generations=10", "--set=blend=average", "--set=division=literal"],
    "saturating": [*LINEAR, "--generations=10", "--set=blend=saturating"],
    "cartesian": [*CARTESIAN, "--generations=30", "--gamma=0.9"],
    "fit": [*FIT, "--generations=15"],
    "soft fit": [*FIT, "--generations=10", "--gamma=0.8"],
}
MIDPOINTS = -1 + (np.arange(200) + 0.5) / 100


def exported_predict(mwm, record, *choice):
    mwm("export", record, "program.py", "--force", *choice)
    return runpy.run_path("program.py")["predict"]


@cache
def calculated(book, cell, sheet="Rows"):
    """A cell's value, for the few functions that these formulas have."""
    value = book[sheet][cell].value
    if book[sheet][cell].data_type != "f":
        return value

    def cells(found):
        rows = range(int(found[3]), int(found[4] or found[3]) + 1)
        return f"array({[calculated(book, f'{found[2]}{n}', found[1] or sheet) for n in rows]})"

    text = re.sub(r"(?:(\w+)!)?\$?([A-Z]+)\$?(\d+)(?::\$[A-Z]+\$(\d+))?", cells, value[1:])
    functions = {"array": np.array, "SUMPRODUCT": np.sum, "EXACT": np.equal, "POWER": np.power}
    functions |= {"IF": np.where, "ABS": abs}
    return eval(text, functions).item()  # noqa: S307 (the product's own arithmetic)


def results_table(folder):
    return list(csv.DictReader(Path(folder, "results.csv").read_text("utf-8").splitlines()))
