"""Degree 13 between the training points: python benchmarks/spikes.py [RUNS]

Each run's best program after 40 generations, with protected and with smooth division.
"""

import sys
from pathlib import Path

import numpy as np
from common import heading, row, scratch

from mwm.core import api
from mwm.core.compare import statistics
from mwm.core.compare.comparison import p_text
from mwm.core.model.lookup import model_of
from mwm.core.record.reader import Record

VARIANTS = [("F2", "absolute"), ("F1", "absolute"), ("F2", "smooth")]
GRID = np.linspace(-1, 1, 2001)


def has_error_above_10(model, x):
    return not np.abs(model.predict(x) - sum(x**n for n in range(1, 14))).max() <= 10


def models_by_arm(runs, **settings):
    with scratch() as folder:
        result = api.run(
            "degree13", runs=runs, generations=40, seed=1, out=Path(folder, "a"), **settings
        )
        with Record(result.path) as record:
            return [
                [model_of(record.setup, arm, arm.champion(run)) for run in range(runs)]
                for arm in record.snapshot().arms
            ]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 400
    heading(
        *("Set", "Division", "γ", "Solved", "Solved on test", "Median test error"),
        *("Solved, with a spike on 200 points", "On 2,001", "By the scan", "Test A12 (p)"),
    )
    for instructions, division in VARIANTS:
        arms = models_by_arm(runs, instructions=instructions, division=division)
        tests = [np.array([model.test_error for model in models]) for models in arms]
        p, a12 = statistics.rank_sum(*tests)
        for models, errors in zip(arms, tests, strict=True):
            solved = [model for model in models if model.error < 1.05]
            row(
                *(instructions, division, f"{models[0].gamma:g}", len(solved)),
                *(sum(errors < 1.05), f"{np.median(errors):.3g}"),
                sum(has_error_above_10(model, model.test.inputs[0]) for model in solved),
                sum(has_error_above_10(model, GRID) for model in solved),
                sum(bool(model.spikes) for model in solved),
                f"{a12.value:.2f} ({p_text(p)})" if models is arms[0] else "",
            )
