"""What an experiment reports after each generation. Nothing in a snapshot changes afterwards."""

from dataclasses import dataclass

import numpy as np

from mwm.core.arrays import Array
from mwm.core.errors import UserError, unknown
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings, Trait

# One point of an arm's charts. The errors are quantiles of the runs' best. Records hold these rows
# as they are, so a new column goes at the end.
SUMMARY = np.dtype(
    [
        (name, "<f8")
        for name in (
            "generation",
            "runs",
            "evaluations",
            "gamma",
            "least",
            "lower",
            "median",
            "upper",
            "mean",
            "solved",
            # The shares of runs that improved, added up over the generations. Thinned to any
            # stride, its differences still give true averages.
            "improvements",
        )
    ]
)


def summarise(generation: int, figures: Array, earlier_improvements: float) -> Array:
    best, runs = np.sort(figures["best"]), len(figures)
    quantiles = []
    for share in (0.0, 0.25, 0.5, 0.75):  # numpy.quantile is slow, and makes NaN of infinity
        place, part = divmod(share * (runs - 1), 1)
        low = float(best[int(place)])
        quantiles.append(
            low + part * (float(best[int(place) + 1]) - low) if part and low < np.inf else low
        )
    gammas = figures["gamma"]
    values = (
        generation,
        runs,
        figures["evaluations"].sum(),
        gammas[0] + (gammas - gammas[0]).sum() / runs,
        *quantiles,
        (best / runs).sum(),
        np.count_nonzero(figures["solved"]),
        earlier_improvements + np.count_nonzero(figures["improved"]) / runs,
    )
    return np.array(values, SUMMARY)


@dataclass(frozen=True, eq=False)
class ArmSnapshot:
    index: int
    settings: ArmSettings
    steered: bool
    figures: Array  # FIGURES for each run
    summary: Array
    champions: tuple[bytes, ...]
    umda: Array | None  # each gene's probabilities in turn, padded to the same number
    # The best program ever, or with a front the recommended one.
    best: Candidate
    front: tuple[Candidate, ...]
    # Once tested: `figures`, with `best` and `solved` as they are on the test points.
    test: Array | None = None

    def has(self, trait: Trait) -> bool:
        return self.settings.has(trait)

    @property
    def generation(self) -> int:
        return int(self.summary["generation"])

    @property
    def spent(self) -> int:
        """The most evaluations that a run has had."""
        return int(self.figures["evaluations"].max())

    @property
    def pareto(self) -> list[Candidate]:
        """The front by size. A formula that tidies into fewer operations displaces a worse one."""
        kept = [
            each
            for each in self.front
            if each == self.best
            or each.stated
            or not any(o.size <= each.size and o.error < each.error for o in self.front)
        ]
        return sorted(kept, key=lambda each: each.size)

    def sized(self, size: int | None) -> Candidate:
        """From the front, the most accurate of at most `size` operations. For None, `best`."""
        small = [each for each in self.front if size is not None and each.size <= size]
        return min(small, key=lambda each: each.error, default=self.best)

    @property
    def models(self) -> list[Candidate]:
        """The user's own, as they were given."""
        return sorted((each for each in self.front if each.stated), key=lambda each: each.stated)

    def picked(self, size: int | None, model: int | None) -> Candidate:
        """By its size, or else one of the user's models, from 1."""
        if model is None:
            return self.sized(size)
        if size is not None:
            raise UserError("Choose a formula by its size or as a model, and not both.")
        if model not in range(1, len(self.models) + 1):
            raise UserError(f"There is no model {model!r}. Models stated: {len(self.models)}.")
        return self.models[model - 1]

    def run_number(self, run: int) -> int:
        """From 0, for one that a user has given from 1."""
        if run not in range(1, len(self.figures) + 1):
            raise UserError(
                f"There is no run {run!r}. Each arm has runs 1 to {len(self.figures):,}."
            )
        return int(run) - 1

    def champion(self, run: int) -> Candidate:
        gamma, error, size = self.figures[["gamma", "best", "best_length"]][run].tolist()
        return Candidate(self.champions[run], gamma, error, run, size)


@dataclass(frozen=True, eq=False)
class Snapshot:
    generation: int
    seconds: float
    evaluations: int
    arms: tuple[ArmSnapshot, ...]

    @property
    def least_spent(self) -> int:
        """The evaluations of a run in the arm that is furthest behind, and not yet solved."""
        unsolved = [arm for arm in self.arms if not arm.figures["solved"].all()]
        return min(arm.spent for arm in unsolved or self.arms)

    def arm(self, name: str) -> ArmSnapshot:
        arms = {arm.settings.name: arm for arm in self.arms}
        if name not in arms:
            raise unknown("arm", name, arms)
        return arms[name]


def improving(series: Array) -> tuple[Array, Array]:
    """The share of runs that improved between each two summaries, and the same smoothed."""
    generations, totals = series["generation"], series["improvements"]
    ends = np.arange(1, len(series))
    # A centred window, which starts narrow because the share falls fastest at first.
    reach = np.minimum(ends // 3, max(2, len(series) // 14))
    first, last = np.maximum(ends - 1 - reach, 0), np.minimum(ends + reach, len(series) - 1)
    smooth = (totals[last] - totals[first]) / (generations[last] - generations[first])
    return np.diff(totals) / np.diff(generations), smooth
