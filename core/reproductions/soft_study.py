"""The figures that McPhee and Poli print, and our runs grouped as they group theirs.

The preset `study-soft-assignment` has an arm for each γ, each instruction set and each target. The
targets are polynomials, named by their class and their degree, as in "degree13" or "signed9". The
class "signed" has coefficients of −1, 0 and 1. The instruction sets are F1 to F4, from the smallest
up. A gene of a program is one byte, which is the index of an instruction.
"""

import itertools
import string
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.compare import statistics
from mwm.core.compare.statistics import Estimate
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.reader import Record
from mwm.core.search.linear.paper_set import SET_SIZES

GAMMAS = (1.0, 0.7, 0.5, 0.3)
# Where the paper compares just hard and soft assignment, these are their values of γ.
HARD = 1.0
SOFT = 0.7
DEGREES = (4, 5, 7, 9, 11, 12, 13, 15)

PAPER_RUNS = 12_800
PAPER_RUNS_PER_GAMMA = 3200
# For each γ, these successes give Table 6's rate and interval when they are divided by PAPER_RUNS.
PAPER_SUCCESSES = {1.0: 1043, 0.7: 1354, 0.5: 1207, 0.3: 983}
# These are the rows of Table 7 that the paper's text draws on. Each gives an instruction's share of
# the hard programs, less its share of the soft ones.
PAPER_DIFFERENCES = {
    "R1 := X": -0.025,
    "R2 := X": -0.022,
    "R2 := R1 % R2": 0.011,
    "R1 := R1 % R2": 0.013,
}


class RankTest(NamedTuple):
    """This is the result of a Wilcoxon test between two samples of runs."""

    p: float  # after Holm's correction for the tests that were made with it
    a12: Estimate  # the chance that a run of the first sample has the lower value

    @property
    def first_is_lower(self) -> bool:
        return self.a12.value > 0.5

    def reversed(self) -> "RankTest":
        """Return the same test with the two samples exchanged."""
        a12 = self.a12
        return RankTest(self.p, Estimate(1 - a12.value, 1 - a12.high, 1 - a12.low))


def rank_tests(pairs: list[tuple[Floats, Floats]]) -> list[RankTest]:
    """Test each pair of samples, and correct the p values for the number of pairs."""
    tests = [statistics.rank_sum(first, second) for first, second in pairs]
    corrected_ps = statistics.holm([test.p for test in tests])
    return [RankTest(p, test.effect) for p, test in zip(corrected_ps, tests, strict=True)]


def _factors(arm: ArmSnapshot) -> dict[str, Any]:
    """Return the values by which an arm of the study can be selected."""
    target = str(arm.settings.target)
    return {
        "gamma": arm.settings.gamma,
        "instructions": getattr(arm.settings, "instructions", ""),
        "target": target,
        "degree": int(target.lstrip(string.ascii_lowercase)),
        "signed": target.startswith("signed"),
    }


class SoftStudy:
    """This reads a record of the study, and selects its arms by their factors.

    The factors are `gamma`, `instructions`, `target`, `degree` and `signed`.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        self.snapshot = record.snapshot()

    def arms(self, **factors: Any) -> list[ArmSnapshot]:
        """Return the arms that have all of these factors, as in `arms(gamma=0.7, degree=13)`."""
        return [arm for arm in self.snapshot.arms if factors.items() <= _factors(arm).items()]

    def final_values(self, column: str, **factors: Any) -> Array:
        """Return a column of the log in the last generation, for every run of those arms."""
        return np.concatenate([arm.figures[column] for arm in self.arms(**factors)])

    def success_rate(self, **factors: Any) -> Estimate:
        """Return the share of the runs of those arms that are solved."""
        return statistics.share(self.final_values("solved", **factors))

    def showcase(self, gamma: float) -> ArmSnapshot:
        """Return the arm of degree 13 with F2, which Figures 5 and 6 and Table 7 are about."""
        return self.arms(gamma=gamma, instructions="F2", target="degree13")[0]

    def instruction_shares(self, gamma: float) -> Floats:
        """Return `[run, instruction]`: its share of that run's best program, in the showcase."""
        shares = []
        for genome in self.showcase(gamma).champions:
            genes = np.frombuffer(genome, np.uint8)
            shares.append(np.bincount(genes, minlength=SET_SIZES["F2"]) / len(genes))
        return np.array(shares)

    def compare_gammas(self, column: str) -> dict[tuple[float, float], RankTest]:
        """Test a column between every two values of γ. Each pair is there in both orders."""
        samples = {gamma: self.final_values(column, gamma=gamma) for gamma in GAMMAS}
        pairs = list(itertools.combinations(GAMMAS, 2))
        tests = rank_tests([(samples[first], samples[second]) for first, second in pairs])
        test_of_pair = {}
        for (first, second), test in zip(pairs, tests, strict=True):
            test_of_pair[first, second] = test
            test_of_pair[second, first] = test.reversed()
        return test_of_pair
