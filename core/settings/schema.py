"""Everything that describes an experiment, once sweeps and options have been applied."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from mwm.core.errors import UserError
from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.algorithms import AnyArm
from mwm.core.search.settings import MOST_GENERATIONS, ArmSettings, Generations

MOST_RUNS, MOST_ARMS = 100_000_000, 10_000
Seconds = Annotated[float, Meta(gt=0, le=1e9)]


class MonitorSettings(Struct, frozen=True, kw_only=True):
    """The view that the monitor opens with."""

    pace: Annotated[float, Meta(ge=0, le=1e6)] = 0.0  # generations a second; 0 is unpaced
    mark: Generations | None = None
    mark_label: Annotated[str, Meta(pattern="^[ -~]{0,30}$")] = ""
    panes: tuple[str, ...] = ("fitness", "improving", "programs", "umda", "curve", "comparison")
    arm: str | None = None
    log_axis: bool = True
    x_axis: Literal["generations", "evaluations"] = "generations"
    statistic: Literal["median", "mean", "solved"] = "median"
    umda_view: Literal["probability", "deviation"] = "probability"


class Scheduled(Struct, frozen=True, kw_only=True):
    """A change that is applied after a generation, to one arm or to all."""

    generation: Generations
    arm: str | None = None
    set: dict[str, Any]


class Settings(Struct, frozen=True, kw_only=True):
    name: str = "experiment"
    description: str = ""
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    runs: Annotated[int, Meta(ge=1)] = 1
    generations: Generations = 40
    seconds: Seconds | None = None
    evaluations: Annotated[int, Meta(ge=1, le=10**15)] | None = None  # for each run
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None
    start_from: str | None = None
    problem: ProblemSettings = ProblemSettings()
    arms: tuple[AnyArm, ...]
    sweep: tuple[str, ...] = ()  # the keys that were swept
    schedule: tuple[Scheduled, ...] = ()
    monitor: MonitorSettings = MonitorSettings()

    def target_of(self, arm: ArmSettings) -> str:
        """The name of the arm's target. A table or a formula has the empty name."""
        own = self.problem.data or self.problem.formula
        return (arm.target or ("" if own else self.problem.target) or "").lower()


def generations_for(arms: Iterable[ArmSettings], evaluations: int) -> int:
    """Enough for each of these arms to spend so many evaluations on a run."""
    needed = 1
    for arm in arms:
        first, later = arm.spending or (1, 1)
        if first > evaluations:
            raise UserError(
                f"The first generation of '{arm.name}' takes {first:,} evaluations, which is more "
                f"than the {evaluations:,} allowed. Give more, or a smaller population."
            )
        needed = max(needed, 1 + (evaluations - first) // later)
    return min(needed, MOST_GENERATIONS)


def fold_name(arm: str, fold: int) -> str:
    """Of the copy of an arm that leaves a fold out. A long name is cut to make room."""
    return f"{arm[:90]} fold {fold}"
