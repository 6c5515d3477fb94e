"""The snapshot that an experiment reports after each generation.

A snapshot has a part for each arm. An arm's figures are a row for each of its runs, with the
columns of the log. Its summary reduces them to one row, which is a point of the arm's charts. A
run's champion is its best program. An arm's front, if it keeps one, has its best formula of each
size. Nothing in a snapshot changes afterwards, so any thread may read it.
"""

from dataclasses import dataclass

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError, unknown
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings, Trait

# Records hold these rows as they are, so a new column goes at the end.
SUMMARY = np.dtype(
    [
        ("generation", "<f8"),
        ("runs", "<f8"),
        ("evaluations", "<f8"),  # the total of all runs
        ("gamma", "<f8"),  # the mean of all runs
        # These five describe the runs' best errors: their minimum, quartiles and mean.
        ("least", "<f8"),
        ("lower", "<f8"),
        ("median", "<f8"),
        ("upper", "<f8"),
        ("mean", "<f8"),
        ("solved", "<f8"),  # the number of solved runs
        # This is the share of runs that improved, added up over the generations. Even if a chart
        # skips generations, its differences give true averages.
        ("improvements", "<f8"),
    ]
)

# The share of improving runs is smoothed over a window around each point. To either side, the
# window reaches over the series' length divided by SMOOTHING_PARTS, or at least the least reach.
SMOOTHING_PARTS = 14
LEAST_SMOOTHING_REACH = 2
# The share falls fastest at first, so the reach is also at most the point's position divided by
# this number.
EARLY_SMOOTHING_PARTS = 3


def summarise(generation: int, figures: Array, earlier_improvements: float) -> Array:
    """Reduce the figures of an arm's runs to a row of SUMMARY.

    `earlier_improvements` is the column `improvements` of the generation before.
    """
    runs = len(figures)
    errors = np.sort(figures["best"])
    # Averaging the differences from one run's γ gives exactly that γ if all runs have the same.
    gammas = figures["gamma"]
    mean_gamma = gammas[0] + (gammas - gammas[0]).sum() / runs
    improved_share = np.count_nonzero(figures["improved"]) / runs

    summary = np.empty((), SUMMARY)
    summary["generation"] = generation
    summary["runs"] = runs
    summary["evaluations"] = figures["evaluations"].sum()
    summary["gamma"] = mean_gamma
    summary["least"] = _quantile(errors, 0.0)
    summary["lower"] = _quantile(errors, 0.25)
    summary["median"] = _quantile(errors, 0.5)
    summary["upper"] = _quantile(errors, 0.75)
    summary["mean"] = (errors / runs).sum()  # Dividing first keeps huge errors from overflowing.
    summary["solved"] = np.count_nonzero(figures["solved"])
    summary["improvements"] = earlier_improvements + improved_share
    return summary


def _quantile(ascending: Array, share: float) -> float:
    """Interpolate a quantile of sorted values. NumPy's is slow, and gives NaN for infinite ones."""
    place, fraction = divmod(share * (len(ascending) - 1), 1)
    below = float(ascending[int(place)])
    if fraction and below < np.inf:
        above = float(ascending[int(place) + 1])
        return below + fraction * (above - below)
    return below


def improving(series: Array) -> tuple[Array, Array]:
    """Return the share of runs that improved between each two summaries, and the same smoothed."""
    generations = series["generation"]
    totals = series["improvements"]
    shares = np.diff(totals) / np.diff(generations)

    interval_ends = np.arange(1, len(series))
    widest_reach = max(LEAST_SMOOTHING_REACH, len(series) // SMOOTHING_PARTS)
    reach = np.minimum(interval_ends // EARLY_SMOOTHING_PARTS, widest_reach)
    first = np.maximum(interval_ends - 1 - reach, 0)
    last = np.minimum(interval_ends + reach, len(series) - 1)
    smoothed = (totals[last] - totals[first]) / (generations[last] - generations[first])
    return shares, smoothed


@dataclass(frozen=True, eq=False)
class ArmSnapshot:
    """These are one arm's results in one generation."""

    index: int  # its place among the experiment's arms
    settings: ArmSettings
    steered: bool  # whether the user has changed it while it ran
    figures: Array  # a row of FIGURES for each run
    summary: Array  # one row of SUMMARY
    champions: tuple[bytes, ...]  # the genome of each run's best program
    umda: Array | None  # each gene's probabilities in turn, padded to the same number
    best: Candidate  # the best program ever, or with a front the recommended one
    front: tuple[Candidate, ...]  # empty if the search keeps none
    # Once it is tested, this is `figures` with `best` and `solved` as they are on the test points.
    test: Array | None = None

    def has(self, trait: Trait) -> bool:
        return self.settings.has(trait)

    @property
    def generation(self) -> int:
        return int(self.summary["generation"])

    @property
    def spent(self) -> int:
        """Return the most evaluations that any of its runs has had."""
        return int(self.figures["evaluations"].max())

    @property
    def pareto(self) -> list[Candidate]:
        """Return the front as it is shown, smallest first.

        Simplifying a formula can shorten it, so that it beats another on both size and error. The
        beaten formula is left out, unless it is the recommended formula or the user's own.
        """
        shown = [
            candidate
            for candidate in self.front
            if candidate == self.best or candidate.stated or not self._is_beaten(candidate)
        ]
        return sorted(shown, key=lambda candidate: candidate.size)

    def _is_beaten(self, candidate: Candidate) -> bool:
        return any(
            other.size <= candidate.size and other.error < candidate.error for other in self.front
        )

    @property
    def models(self) -> list[Candidate]:
        """Return the models that the user stated, in the order in which they were given."""
        # A candidate's `stated` is its number among those models, from 1. A found formula has 0.
        stated = [candidate for candidate in self.front if candidate.stated]
        return sorted(stated, key=lambda candidate: candidate.stated)

    def sized(self, size: int | None) -> Candidate:
        """Return the front's most accurate formula of at most `size` operations.

        Without a size, or if no formula is that small, return `best`.
        """
        if size is None:
            return self.best
        small_enough = [candidate for candidate in self.front if candidate.size <= size]
        return min(small_enough, key=lambda candidate: candidate.error, default=self.best)

    def picked(self, size: int | None, model: int | None) -> Candidate:
        """Return the formula that a user picks by its size, or as their model number `model`.

        Models count from 1. If neither is given, the pick is `best`.
        """
        if model is None:
            return self.sized(size)
        if size is not None:
            raise UserError("Choose a formula by its size or as a model, and not both.")
        models = self.models
        if model not in range(1, len(models) + 1):
            raise UserError(f"There is no model {model!r}. Models stated: {len(models)}.")
        return models[model - 1]

    def run_index(self, run: int) -> int:
        """Return the index, from 0, of a run that the user has counted from 1."""
        runs = len(self.figures)
        if run not in range(1, runs + 1):
            raise UserError(f"There is no run {run!r}. Each arm has runs 1 to {runs:,}.")
        return int(run) - 1

    def champion(self, run: int) -> Candidate:
        """Return the best program of the run with this index."""
        row = self.figures[run]
        return Candidate(
            genome=self.champions[run],
            gamma=float(row["gamma"]),
            error=float(row["best"]),
            run=run,
            size=int(row["best_length"]),
        )


@dataclass(frozen=True, eq=False)
class Snapshot:
    """These are all arms' results in one generation, with the seconds and evaluations so far."""

    generation: int
    seconds: float
    evaluations: int
    arms: tuple[ArmSnapshot, ...]

    @property
    def least_spent(self) -> int:
        """Return the evaluations of a run in the unsolved arm that is furthest behind."""
        unsolved = [arm for arm in self.arms if not arm.figures["solved"].all()]
        return min(arm.spent for arm in unsolved or self.arms)

    def arm(self, name: str) -> ArmSnapshot:
        """Return the arm of this name, or raise a UserError."""
        arms = {arm.settings.name: arm for arm in self.arms}
        if name not in arms:
            raise unknown("arm", name, arms)
        return arms[name]
