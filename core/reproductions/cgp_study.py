"""Our runs of Clegg's study, and the measures by which its methods are compared.

The preset `study-cgp-umda` has an arm for each method on each target, with a name such as
"crossover-umda 1e-7 sextic". Cost is the paper's word for error. A run's cost curve is its best
cost in each generation. The UMDA's *rate*, which is 1e-7 in that name, says how fast it learns.
"""

import numpy as np
from scipy import stats

from mwm.core.arrays import Floats
from mwm.core.compare import statistics
from mwm.core.compare.statistics import Difference, Estimate
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.reader import Record

TARGETS = ("sextic", "septic")
# A method is one of the first two names, or one of the last two followed by a rate of the UMDA.
MUTATION = "mutation"
CROSSOVER = "crossover"
CROSSOVER_UMDA = "crossover-umda"
UMDA_ALONE = "umda"
RATES = [f"1e-{power}" for power in range(2, 9)]
# These are the rates that the paper finds best.
BEST_RATES = {CROSSOVER_UMDA: "1e-7", UMDA_ALONE: "1e-3"}
BEST_CROSSOVER_UMDA = f"{CROSSOVER_UMDA} {BEST_RATES[CROSSOVER_UMDA]}"
BEST_UMDA_ALONE = f"{UMDA_ALONE} {BEST_RATES[UMDA_ALONE]}"

# If either method has solved fewer runs than this, their speed-up is given no interval.
_FEWEST_SOLVED = 10
_BOOTSTRAP_RESAMPLES = 2000


def figure_number(target: str) -> int:
    """Return the number of the paper's figure that shows a target."""
    return TARGETS.index(target) + 1


class CartesianStudy:
    """This reads a record of the study, and finds its arms by method and target."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.snapshot = record.snapshot()
        self.arms = {arm.settings.name: arm for arm in self.snapshot.arms}
        # For each arm's name, this has the mean of each run's cost curve.
        self.mean_costs = {name: self._mean_costs(arm) for name, arm in self.arms.items()}

    def _mean_costs(self, arm: ArmSnapshot) -> Floats:
        generations = range(1, self.snapshot.generation + 1)
        costs = [self.record.figures(arm.index, generation)["best"] for generation in generations]
        return np.asarray(np.sum(costs, axis=0) / len(generations))

    def arm(self, method: str, target: str) -> ArmSnapshot:
        return self.arms[f"{method} {target}"]

    def solved(self, method: str, target: str) -> Floats:
        """Return 1 for each of a method's runs that was solved, and 0 for each other."""
        return self.arm(method, target).figures["solved"].astype(float)

    def gain(self, method: str, baseline: str, target: str) -> Difference:
        """Test how far a method's mean cost curve lies below a baseline's, by Welch's test.

        The effect is the gain: the fall in cost, as a share of the baseline's cost.
        """
        costs = self.mean_costs[f"{method} {target}"]
        baseline_costs = self.mean_costs[f"{baseline} {target}"]
        p, fall = statistics.mean_difference(baseline_costs, costs)
        baseline_mean = float(baseline_costs.mean())
        share = Estimate(
            fall.value / baseline_mean, fall.low / baseline_mean, fall.high / baseline_mean
        )
        return Difference(p, share)

    def crossover_speed_up(self, target: str) -> Estimate:
        """Estimate how many times fewer evaluations a solution takes with crossover."""
        mutation = self.arm(MUTATION, target).figures
        crossover = self.arm(CROSSOVER, target).figures

        def speed_up(run_numbers: Floats) -> float:
            runs = run_numbers.astype(int)
            mutation_evaluations = statistics.expected_evaluations(mutation[runs])
            return mutation_evaluations / statistics.expected_evaluations(crossover[runs])

        all_runs = np.arange(len(mutation), dtype=float)
        if min(mutation["solved"].sum(), crossover["solved"].sum()) < _FEWEST_SOLVED:
            return Estimate(speed_up(all_runs), 0.0, np.inf)
        interval = stats.bootstrap(
            (all_runs,), speed_up, n_resamples=_BOOTSTRAP_RESAMPLES, method="percentile", rng=0
        ).confidence_interval
        return Estimate(speed_up(all_runs), float(interval.low), float(interval.high))
