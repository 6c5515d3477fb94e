"""The settings that describe an experiment, once its sweeps and options have been applied.

A *sweep* makes a copy of each arm for each of several values of a setting.

A record stores the settings as JSON, so the names of these fields are part of its format.
docs/presets.md explains each of them to the user.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from mwm.core.errors import UserError
from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.algorithms import AnyArm
from mwm.core.search.settings import MOST_GENERATIONS, ArmSettings, Generations, Trait

# These limit the runs of all arms together, and the number of arms.
MOST_RUNS = 100_000_000
MOST_ARMS = 10_000
# The name of a fold's arm is at most this many characters of the original arm's name, followed by
# an ending such as " fold 100".
FOLD_STEM_LENGTH = 90

Seconds = Annotated[float, Meta(ge=0, le=1e9)]


class MonitorSettings(Struct, frozen=True, kw_only=True):
    """The table `[monitor]` gives the view that the monitor opens with."""

    pace: Annotated[float, Meta(ge=0, le=1e6)] = 0.0  # generations a second; 0 is unpaced
    mark: Generations | None = None  # a generation to mark on the charts
    mark_label: Annotated[str, Meta(pattern="^[ -~]{0,30}$")] = ""  # printable ASCII
    panes: tuple[str, ...] = ("fitness", "improving", "programs", "umda", "curve", "comparison")
    arm: str | None = None  # the name of the selected arm
    log_axis: bool = True
    x_axis: Literal["generations", "evaluations"] = "generations"
    statistic: Literal["median", "mean", "solved"] = "median"
    umda_view: Literal["probability", "deviation"] = "probability"


class Scheduled(Struct, frozen=True, kw_only=True):
    """An entry of `[[schedule]]` changes settings after a generation, for one arm or for all."""

    generation: Generations
    arm: str | None = None
    set: dict[str, Any]

    def applies_to(self, arm: ArmSettings) -> bool:
        return self.arm is None or self.arm == arm.name


class Settings(Struct, frozen=True, kw_only=True):
    """These are all the settings of one experiment."""

    name: str = "experiment"
    description: str = ""
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    runs: Annotated[int, Meta(ge=1)] = 1  # for each arm
    # The experiment ends at the first of these three limits that it reaches.
    generations: Generations = 40
    seconds: Seconds | None = None  # None is no limit, and 0 only fits the stated models
    evaluations: Annotated[int, Meta(ge=1, le=10**15)] | None = None  # for each run
    folds: Annotated[int, Meta(ge=2, le=100)] | None = None  # of a cross-validation
    start_from: str | None = None  # a typed program that is put into every run
    problem: ProblemSettings = ProblemSettings()
    arms: tuple[AnyArm, ...]
    sweep: tuple[str, ...] = ()  # the keys that were swept
    schedule: tuple[Scheduled, ...] = ()
    monitor: MonitorSettings = MonitorSettings()

    def target_of(self, arm: ArmSettings) -> str:
        """Return the name of an arm's target. A table or a formula has the empty name."""
        if arm.target:
            return arm.target.lower()
        if self.problem.data or self.problem.formula:
            return ""  # With a table, `problem.target` names a column.
        return (self.problem.target or "").lower()


def check_time_limit(seconds: float | None, settings: Settings) -> None:
    """Refuse a time limit of 0, which asks for no search, unless every arm has models to fit."""
    if seconds != 0:
        return
    if not settings.problem.model:
        raise UserError(
            "--seconds 0 fits your own model without a search, and no model is stated. "
            "Give --model FORMULA, or a time above 0."
        )
    if not all(arm.has(Trait.MODELS) for arm in settings.arms):
        raise UserError("Only a fit takes --seconds 0, and this preset has other arms.")


def seconds_with_folds(seconds: float, folds: int | None) -> float:
    """Return the time limit under which a search and each of its folds get `seconds` apiece."""
    searches = 1 + (folds or 0)
    return seconds * searches


def generations_for(arms: Iterable[ArmSettings], evaluations: int) -> int:
    """Return enough generations for each of these arms to spend a budget of `evaluations` a run."""
    generations = 1
    for arm in arms:
        # `spending` has a run's evaluations in its first generation and in each later one. It is
        # None if they vary, and the arm is then reckoned at one evaluation in each generation.
        first_cost, later_cost = arm.spending or (1, 1)
        if first_cost > evaluations:
            raise UserError(
                f"The first generation of '{arm.name}' takes {first_cost:,} evaluations, which is "
                f"more than the {evaluations:,} allowed. Give more, or a smaller population."
            )
        generations = max(generations, 1 + (evaluations - first_cost) // later_cost)
    return min(generations, MOST_GENERATIONS)


def fold_name(arm: str, fold: int) -> str:
    """Return the name of that copy of an arm which leaves this fold of the rows out."""
    return f"{arm[:FOLD_STEM_LENGTH]} fold {fold}"
