"""These helpers export the populations of a record and check them against its log."""

import csv
from pathlib import Path

import numpy as np

from mwm.core import api

SEED = "R2 := X; R1 := R1 * R2; R1 := R1 + R2"


def exported_populations(mwm, record, *more):
    mwm("export", record, "population.csv", "--population", "--force", *more)
    groups = {}
    for row in csv.DictReader(Path("population.csv").read_text().splitlines()):
        groups.setdefault((row["arm"], row["generation"]), []).append(row)
    return groups


def assert_agrees_with_the_log(mwm, record, run):
    groups = exported_populations(mwm, record, "--run", run)
    logged = [row for row in mwm.rows(record) if row["run"] == str(run)]
    assert len(groups) == len(logged)
    for row in logged:
        members = groups[row["arm"], row["generation"]]
        errors = [float(each["error"]) for each in members]
        assert min(errors) == errors[0]
        if errors[0] != float(row["best"]):  # a tournament drew the best twice, and replaced it
            found = api.Result(record).population(row["arm"], run, int(row["generation"]))
            assert found.model().error == float(row["best"]) < errors[0]
            assert found.best[0] not in [each[0] for each in found.individuals]
        assert np.median(errors) == float(row["median"])
        assert np.mean([int(each["length"]) for each in members]) == float(row["mean_length"])
