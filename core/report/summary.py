"""An experiment's outcome as plain values: what `--json` prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mwm.core.compare.held_out_errors import Tester
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.model.leaders import leaders
from mwm.core.model.model import Model
from mwm.core.record.format import MEMORY
from mwm.core.record.reader import Record
from mwm.core.report.findings import recommended, remarks, rivals, verdict
from mwm.core.search.settings import Trait


def pooled(setup: Setup, name: str, arms: Sequence[ArmSnapshot]) -> dict[str, Any]:
    """One or several arms as one entry."""
    figures = np.concatenate([arm.figures for arm in arms])
    leader = min(arms, key=lambda arm: arm.best.error)
    model = Model.best_of(setup, leader)
    tests = [each for arm in arms if (each := Tester(setup)(arm).test) is not None]
    test = np.concatenate(tests) if tests else None
    return {
        "name": name,
        "algorithm": leader.settings.algorithm,
        "gamma": float(leader.summary["gamma"]),
        "steered": any(arm.steered for arm in arms),
        "runs": len(figures),
        "evaluations": int(figures["evaluations"].max()),
        "solved_on_test": None if test is None else int(test["solved"].sum()),
        "median_test": None if test is None else float(np.median(test["best"])),
        "solved": int(figures["solved"].sum()),
        # Runs that share a front have one result between them.
        "median_best": model.error
        if leader.has(Trait.FRONT)
        else float(np.median(figures["best"])),
        "best": {
            "error": model.error,
            "test_error": model.test_error,
            "spikes": [spike._asdict() for spike in model.spikes],
            "warnings": model.warnings,
            "run": leader.best.run + 1,
            "gamma": model.gamma,
            "target": model.problem.name,
            "program": model.program.listing,
        },
    }


def _entry(model: Model) -> dict[str, Any]:
    return {
        "operations": model.operations,
        "training_error": model.training_error,
        "held_out_error": model.held_out_error,
        "description_length": model.found and model.found.length,
        "formula": model.formula,
        "readable": model.readable,
        "model": model.stated or None,
    }


def _fit(setup: Setup, model: Model) -> dict[str, Any]:
    chi_squared = model.uncertainty and model.uncertainty.chi_squared
    return {
        "formula": model.formula,
        "readable": model.readable,
        "named": model.named,
        "model": model.stated or None,
        "constants": [each._asdict() for each in model.constants],
        "operations": model.operations,
        "rows": len(model.rows.targets),
        "loss": model.loss,
        "error": model.error,
        "held_out_error": model.held_out_error,
        "test_error": model.test_error,
        "r2": model.r_squared,
        "chi_squared": chi_squared and chi_squared._asdict(),
        "remarks": remarks(setup, model),
        "outliers": model.outliers,
    }


def summary(record: Record, arms: list[dict[str, Any]] | None = None) -> dict[str, Any]:
    setup, snapshot = record.setup, record.snapshot()
    result: dict[str, Any] = {
        "record": None if record.path is MEMORY else str(record.path),
        "name": setup.settings.name,
        "seed": setup.settings.seed,
        "generation": snapshot.generation,
        "evaluations": snapshot.evaluations,
        "seconds": snapshot.seconds,
        "arms": arms
        or [
            pooled(setup, arm.settings.name, [arm])
            for arm in snapshot.arms
            if not arm.settings.fold
        ],
    }
    leader, *other_targets = leaders(setup, snapshot)
    if (leader.has(Trait.FRONT) or setup.settings.problem.data) and not other_targets:
        model = recommended(setup, snapshot, leader)
        problem = model.problem
        best = _fit(setup, model)
        models = [
            best if n == model.stated else _fit(setup, recommended(setup, snapshot, leader, n))
            for n in range(1, len(leader.models) + 1)
        ]
        result |= best | {
            "variables": dict(zip(problem.variables, problem.titles, strict=True)),
            "by": problem.groups.title or None,
            "notes": list(problem.notes),
            "models": [each | {"formula": each["named"]} for each in models],
            "verdict": verdict(setup, leader),
            "rivals": list(map(_entry, rivals(setup, leader))),
            "front": list(map(_entry, Model.front_of(setup, leader))),
        }
    return result
