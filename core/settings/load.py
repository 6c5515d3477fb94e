"""Combine a preset and the user's options into the validated settings of an experiment.

`load` reads the preset into a *draft*, which holds plain TOML values. Each option is an *override*
that replaces a value of the draft. `load` then validates each part, adds what follows from the
values, and checks that the parts agree.
"""

import secrets
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from msgspec import structs

from mwm.core.errors import UserError, unknown
from mwm.core.problems.catalogue import TARGETS
from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.settings import ArmSettings
from mwm.core.settings import presets
from mwm.core.settings.draft import Draft, Table, settings_class
from mwm.core.settings.schema import (
    MOST_RUNS,
    MonitorSettings,
    Scheduled,
    Settings,
    check_time_limit,
    fold_name,
    generations_for,
    seconds_with_folds,
)
from mwm.core.settings.validation import steered, validated

# A fresh seed is below this, so it has at most nine digits to copy.
SEED_RANGE = 10**9
# A message quotes at most this many characters of an arm's name.
LONGEST_NAME_SHOWN = 40


def load(
    preset: str | None,
    overrides: Mapping[str, Any] | None = None,
    gamma: float | None = None,
    arm: Table | None = None,
) -> Settings:
    """Return the settings of a preset, which is a name or a path, after the user's options.

    Without a preset, the overrides must name a table, a formula or a target. `gamma` is for the
    first arm only. If `arm` is given it is the only arm, and the preset gives only the problem.
    """
    overrides = {key: _as_toml_value(value) for key, value in (overrides or {}).items()}
    table = presets.read(_choose_preset(preset, overrides))
    if arm:
        table = {"problem": table.get("problem", {}), "arms": [arm | {"name": arm["algorithm"]}]}
    draft = Draft(table)
    _apply_overrides(draft, overrides)
    settings = _validate(draft, gamma)
    settings = _with_generations_for_budget(
        settings, has_limit=bool(draft.plain.get("generations"))
    )
    settings = _with_folds(settings)
    _check_names(settings)
    _check_arms(settings)
    check_time_limit(settings.seconds, settings)
    return settings


def _as_toml_value(value: Any) -> Any:
    """Return a NumPy or pandas value, a sequence or a path in the type that TOML would give it."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_as_toml_value(item) for item in value]
    if isinstance(value, PurePath):
        return str(value)
    return value


def _gives_own_problem(overrides: Table) -> bool:
    """Tell whether the user gives a table or a formula, in place of a named target."""
    return any(key.removeprefix("problem.") in ("data", "formula") for key in overrides)


def _choose_preset(preset: str | None, overrides: Table) -> str:
    """Return the preset that the user named, or else the one that suits their problem."""
    if preset:
        return preset
    if _gives_own_problem(overrides):
        return "fit"
    if "target" not in overrides:
        raise UserError("Say what to run: --preset NAME, or --data TABLE --target COLUMN.")
    target = str(overrides["target"])
    if target.lower() not in TARGETS:
        raise UserError(f"--target {target} names a column. Give its table with --data.")
    return target


def _apply_overrides(draft: Draft, overrides: Table) -> None:
    """Apply the user's options, and drop what they make obsolete in the preset."""
    original_sources = draft.problem_sources()
    if _gives_own_problem(overrides) and not draft.problem.get("data"):
        draft.problem.pop("target", None)  # The preset's named target is no column of the table.
    if "generations" in overrides or "evaluations" in overrides:
        # With `--generations 500`, for example, the preset's time limit must not end it sooner.
        for limit in ("generations", "evaluations", "seconds"):
            draft.plain.pop(limit, None)
    for key, value in overrides.items():
        draft.override(key, value)
    problem_is_replaced = any(original_sources) and draft.problem_sources() != original_sources
    if problem_is_replaced and "description" not in overrides:
        draft.plain.pop("description", None)


def _validate(draft: Draft, first_arm_gamma: float | None) -> Settings:
    """Turn each part of a draft into typed settings."""
    arms = draft.expanded_arms()
    if first_arm_gamma is not None:
        arms[0]["gamma"] = first_arm_gamma
    return validated(
        Settings,
        {key: value for key, value in draft.plain.items() if value is not None},
        seed=secrets.randbelow(SEED_RANGE),  # A seed in the draft takes its place.
        problem=validated(ProblemSettings, draft.problem, " in [problem]"),
        monitor=validated(MonitorSettings, draft.sections["monitor"], " in [monitor]"),
        arms=tuple(_validate_arm(arm) for arm in arms),
        sweep=tuple(draft.sweep),
        schedule=tuple(validated(Scheduled, entry, " in [[schedule]]") for entry in draft.schedule),
    )


def _validate_arm(arm: Table) -> ArmSettings:
    values = {key: value for key, value in arm.items() if key != "algorithm"}
    return validated(settings_class(arm), values, f" in arm '{arm['name'][:LONGEST_NAME_SHOWN]}'")


def _with_generations_for_budget(settings: Settings, has_limit: bool) -> Settings:
    """Give the arms enough generations to spend their budget, if there is one.

    `has_limit` says that `generations` was set and is no mere default. It is then not raised.
    """
    if not settings.evaluations:
        return settings
    generations = generations_for(settings.arms, settings.evaluations)
    if has_limit:
        generations = min(generations, settings.generations)
    return structs.replace(settings, generations=generations)


def _with_folds(settings: Settings) -> Settings:
    """Add a copy of each arm for each fold of a cross-validation, and the time that those need."""
    if any(arm.fold for arm in settings.arms):
        raise UserError("An arm's 'fold' is not for presets. Give --folds K.")
    if not settings.folds:
        return settings
    fold_arms = [
        structs.replace(arm, name=fold_name(arm.name, fold), fold=fold)
        for arm in settings.arms
        for fold in range(1, settings.folds + 1)
    ]
    seconds = settings.seconds
    if seconds is not None:
        seconds = seconds_with_folds(seconds, settings.folds)
    return structs.replace(settings, arms=(*settings.arms, *fold_arms), seconds=seconds)


def _check_names(settings: Settings) -> None:
    """Refuse arms that share a name, and an experiment whose name cannot be printed."""
    ((name, count),) = Counter(arm.name for arm in settings.arms).most_common(1)
    if count > 1:
        raise UserError(f"{count} arms are called '{name}'. Give each its own name.")
    if not settings.name.isprintable():
        raise UserError("A name may hold only printable characters.")


def _check_arms(settings: Settings) -> None:
    """Refuse too many runs, an unknown arm or target, and a schedule that an arm cannot follow."""
    total_runs = settings.runs * len(settings.arms)
    if total_runs > MOST_RUNS:
        raise UserError(f"That makes {total_runs:,} runs; the limit is {MOST_RUNS:,}.")
    names = [arm.name for arm in settings.arms]
    mentioned_names = [settings.monitor.arm, *(entry.arm for entry in settings.schedule)]
    for name in mentioned_names:
        if name is not None and name not in names:
            raise unknown("arm", name, names)
    for arm in settings.arms:
        for target in (settings.target_of(arm), *settings.problem.then):
            if target and target.lower() not in TARGETS:
                raise unknown("target", target, TARGETS)
        for entry in settings.schedule:
            if entry.applies_to(arm):
                steered(arm, entry.set)  # This is called only to refuse an invalid change.
