"""An experiment's outcome as plain values: what `--json` prints. docs/records.md lists the keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mwm.core.compare.held_out_errors import Tester
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.model.lookup import best_model
from mwm.core.model.model import Model
from mwm.core.record.format import MEMORY
from mwm.core.record.reader import Record
from mwm.core.report.fit_report import FitReport, FormulaReport, leading_report
from mwm.core.search.settings import Trait

JsonObject = dict[str, Any]


def pooled(setup: Setup, name: str, arms: Sequence[ArmSnapshot]) -> JsonObject:
    """Sum up the runs of one arm, or of several together, under this name."""
    figures = np.concatenate([arm.figures for arm in arms])
    leader = min(arms, key=lambda arm: arm.best.error)
    model = best_model(setup, leader)
    median_best = model.error  # runs that are not independent have one result between them
    if leader.has(Trait.INDEPENDENT_RUNS):
        median_best = float(np.median(figures["best"]))
    tested_arms = [Tester(setup)(arm) for arm in arms]
    tests = [arm.test for arm in tested_arms if arm.test is not None]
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
        "median_best": median_best,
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


def _describe_briefly(model: Model) -> JsonObject:
    """Describe a formula of the front, or a rival: one that the rows support about as well."""
    assert model.candidate
    return {
        "operations": model.operations,
        "training_error": model.candidate.error,
        "held_out_error": model.held_out_error,
        "description_length": model.candidate.length,
        "formula": model.formula,
        "readable": model.readable,
        "model": model.stated or None,
    }


def _describe_fully(report: FormulaReport) -> JsonObject:
    """Describe the recommended formula, or a stated model."""
    model = report.model
    chi_squared = model.fit.uncertainty.chi_squared if model.fit else None
    return {
        "formula": model.formula,
        "readable": model.readable,
        "named": model.named,
        "model": model.stated or None,
        "constants": [constant._asdict() for constant in model.constants],
        "operations": model.operations,
        "rows": model.rows.row_count,
        "loss": model.loss,
        "error": model.error,
        "held_out_error": model.held_out_error,
        "test_error": model.test_error,
        "r2": model.r_squared,
        "chi_squared": chi_squared._asdict() if chi_squared else None,
        "remarks": report.remarks,
        "outliers": model.outliers,
    }


def _describe_fit(report: FitReport) -> JsonObject:
    """Describe the recommended formula, with the stated models and the front beside it."""
    problem = report.recommended.model.problem
    models = [_describe_fully(stated) | {"formula": stated.model.named} for stated in report.stated]
    return _describe_fully(report.recommended) | {
        "variables": dict(zip(problem.variables, problem.titles, strict=True)),
        "by": problem.groups.title or None,
        "notes": list(problem.notes),
        "models": models,
        "verdict": report.verdict,
        "rivals": [_describe_briefly(model) for model in report.rivals],
        "front": [_describe_briefly(model) for model in report.front],
    }


def arm_entries(setup: Setup, arms: Sequence[ArmSnapshot]) -> list[JsonObject]:
    """Sum up each arm, but for those that are only folds of another."""
    return [pooled(setup, arm.settings.name, [arm]) for arm in arms if not arm.settings.fold]


def summary(record: Record, arms: list[JsonObject] | None = None) -> JsonObject:
    """Sum up a record's last generation. A study may give `arms` that it has pooled itself."""
    setup = record.setup
    snapshot = record.snapshot()
    overview = {
        "record": None if record.path is MEMORY else str(record.path),
        "name": setup.settings.name,
        "seed": setup.settings.seed,
        "generation": snapshot.generation,
        "evaluations": snapshot.evaluations,
        "seconds": snapshot.seconds,
        "arms": arms or arm_entries(setup, snapshot.arms),
    }
    report = leading_report(setup, snapshot)
    if report is None:
        return overview
    return overview | _describe_fit(report)
