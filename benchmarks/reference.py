"""The engine against an independent C prototype's figures: python benchmarks/reference.py

The Cartesian table and the whole-study table come from `mwm-tui reproduce`.
"""

from pathlib import Path

import numpy as np
from common import heading, row, scratch

from mwm.core import api
from mwm.core.compare.statistics import share
from mwm.core.record.reader import Record

# Degree 13, F2, generation 40, 1,000 runs: solved, quartiles, mean length, improving at the end.
PROTOTYPE = {
    1.0: "16.8% | 1.56, 3.14, 5.24 | 345 | 10%",
    0.7: "47.3% | 0.91, 1.07, 1.34 | 365 | 34%",
    0.5: "45.7% | 0.94, 1.07, 1.25 | 220 | 19%",
    0.3: "31.1% | 1.02, 1.15, 1.37 | 71 | 12%",
}

if __name__ == "__main__":
    heading("γ", "", "Solved", "Best error, quartiles", "Mean length", "Improving, 38 to 40")
    with scratch() as folder:
        result = api.run(
            "degree13-gammas", runs=1000, generations=40, seed=1, out=Path(folder, "a")
        )
        with Record(result.path) as record:
            for arm in sorted(record.snapshot().arms, key=lambda arm: -arm.settings.gamma):
                runs, gamma = arm.figures, arm.settings.gamma
                quartiles = ", ".join(f"{q:.2f}" for q in np.percentile(runs["best"], [25, 50, 75]))
                improving = np.mean(
                    [record.figures(arm.index, g)["improved"] for g in (38, 39, 40)]
                )
                solved = share(runs["solved"]).text(".1%")
                row(
                    gamma,
                    "ours",
                    solved,
                    quartiles,
                    f"{runs['mean_length'].mean():.0f}",
                    f"{improving:.0%}",
                )
                row("", "prototype", PROTOTYPE[gamma])
