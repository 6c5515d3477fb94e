"""What each future-work variant does on degree 13: python benchmarks/variants.py

500 runs of 40 generations for each arm. Final champions are scored on the clean target.
"""

from pathlib import Path

import numpy as np
from common import heading, row, scratch

from mwm.core import api
from mwm.core.compare import statistics
from mwm.core.experiment.setup import Setup
from mwm.core.record.reader import Record
from mwm.core.settings.load import load

PRESETS = [
    "gamma-rising",
    "gamma-adaptive",
    "gamma-evolved",
    "blend-average",
    "blend-saturating",
    "noisy-target",
    "moving-target",
]


def errors_by_arm(preset, clean):
    with scratch() as folder:
        result = api.run(preset, runs=500, generations=40, seed=1, out=Path(folder, "a"))
        with Record(result.path) as record:
            return {
                arm.settings.name: np.array(
                    [
                        clean.error(
                            record.setup.program(arm.settings, arm.champion(run)).predict(
                                clean.inputs
                            )
                        )
                        for run in range(500)
                    ]
                )
                for arm in record.snapshot().arms
            }


def against(errors, other):
    a12 = statistics.rank_sum(errors, other).effect
    return (
        f"{'better' if a12.low > 0.5 else 'worse' if a12.high < 0.5 else 'no different'}: "
        f"{a12.text('.2f')}"
    )


if __name__ == "__main__":
    (clean,) = Setup.prepare(load("degree13")).problems.values()
    heading("Preset", "Arm", "Solved", "Median error", "Against hard (A12)", "Against soft (A12)")
    for preset in ("degree13", *PRESETS):
        arms = errors_by_arm(preset, clean)
        for name in list(arms)[:1] if len(arms) > 2 else arms:
            errors = arms[name]
            rivals = (
                against(errors, arms[other]) if other != name else "" for other in ("hard", "soft")
            )
            row(
                f"`{preset}`",
                name,
                statistics.share(errors < 1.05).text(".0%"),
                statistics.median(errors).text(".2f"),
                *rivals,
            )
