"""These helpers write tables and read them as problems."""

import csv
from pathlib import Path

import numpy as np

from mwm.core.problems.columns import from_file
from mwm.core.problems.settings import ProblemSettings

CLEAN = "a,b,y\n0.5,2,1.25\n1.5,-3,2000.5\n2.5,7,0.001\n3.5,4,4\n"


def write_table(path, columns):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        values = (np.asarray(column).tolist() for column in columns.values())
        csv.writer(file).writerows([list(columns), *zip(*values, strict=True)])


def read(content, name="table.csv", **settings):
    if content is not None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return from_file(ProblemSettings(data=name, **{"target": "y"} | settings))


def assert_clean(problem):
    assert problem.variables == ("a", "b")
    np.testing.assert_array_equal(problem.inputs, [[0.5, 1.5, 2.5, 3.5], [2, -3, 7, 4]])
    np.testing.assert_array_equal(problem.targets, [1.25, 2000.5, 0.001, 4])
