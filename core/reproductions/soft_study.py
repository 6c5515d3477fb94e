"""McPhee and Poli's own figures, and our runs grouped as they group theirs."""

import itertools
from typing import Any

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.compare import statistics
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.reader import Record
from mwm.core.search.linear.genes import SET_SIZES

GAMMAS = (1.0, 0.7, 0.5, 0.3)
DEGREES = (4, 5, 7, 9, 11, 12, 13, 15)
# The successes that give Table 6's rates and intervals when they are divided by 12,800.
PAPER_SUCCESSES = {1.0: 1043, 0.7: 1354, 0.5: 1207, 0.3: 983}
# The rows of Table 7 that the text draws on: the share at γ = 1 less that at γ = 0.7.
PAPER_DIFFERENCES = {
    "R1 := X": -0.025,
    "R2 := X": -0.022,
    "R2 := R1 % R2": 0.011,
    "R1 := R1 % R2": 0.013,
}
DENOMINATOR = (
    "Table 6's rates and Wilson intervals are exactly what 1043, 1354, 1207 and 983 successes give "
    "out of 12,800, and fit no count out of 3,200. The paper seems to have divided each γ's "
    "successes by all its runs, so its printed rates are a quarter of the true ones. Both readings "
    "are tested here."
)


class Study:
    def __init__(self, record: Record) -> None:
        self.record, self.snapshot = record, record.snapshot()

    def arms(self, **wanted: Any) -> list[ArmSnapshot]:
        def traits(arm: ArmSnapshot) -> dict[str, Any]:
            target = str(arm.settings.target)
            return {
                "gamma": arm.settings.gamma,
                "set": getattr(arm.settings, "instructions", ""),
                "target": target,
                "degree": int(target[6:]),
                "signed": target.startswith("signed"),
            }

        return [arm for arm in self.snapshot.arms if wanted.items() <= traits(arm).items()]

    def runs(self, column: str, **wanted: Any) -> Array:
        return np.concatenate([arm.figures[column] for arm in self.arms(**wanted)])

    def showcase(self, gamma: float) -> ArmSnapshot:
        """The arm of Figures 5 and 6 and of Table 7."""
        return self.arms(gamma=gamma, set="F2", target="degree13")[0]

    def frequencies(self, gamma: float) -> Floats:
        """`[run, instruction]`: its share of the run's best program."""
        genomes = (np.frombuffer(each, np.uint8) for each in self.showcase(gamma).champions)
        return np.array([np.bincount(g, minlength=SET_SIZES["F2"]) / len(g) for g in genomes])

    def pairwise(self, column: str) -> dict[tuple[float, float], tuple[float, statistics.Estimate]]:
        """Each ordered pair of γ: Holm's p over the six pairs, and the A12 of being lower."""
        samples = {gamma: self.runs(column, gamma=gamma) for gamma in GAMMAS}
        pairs, result = list(itertools.combinations(GAMMAS, 2)), {}
        tests = [statistics.rank_sum(samples[a], samples[b]) for a, b in pairs]
        for (a, b), (_, a12), p in zip(
            pairs, tests, statistics.holm([p for p, _ in tests]), strict=True
        ):
            result[a, b] = p, a12
            result[b, a] = p, statistics.Estimate(1 - a12.value, 1 - a12.high, 1 - a12.low)
        return result
