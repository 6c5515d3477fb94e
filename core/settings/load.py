"""A preset and the user's options, combined into an experiment's settings."""

import itertools
import math
import secrets
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from msgspec import structs

from mwm.core.errors import UserError, unknown
from mwm.core.problems.catalogue import TARGETS
from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.algorithms import SETTINGS
from mwm.core.search.settings import ArmSettings
from mwm.core.settings import presets
from mwm.core.settings.schema import (
    MOST_ARMS,
    MOST_RUNS,
    MonitorSettings,
    Scheduled,
    Settings,
    fold_name,
    generations_for,
)
from mwm.core.settings.validation import as_list, fields_of, steered, validated

Table = dict[str, Any]
_TABLES, _LISTS = ("problem", "monitor", "defaults", "sweep", "define"), ("arms", "schedule")
_PLAIN = [key for key in fields_of(Settings) if key not in _TABLES + _LISTS]


def _plain(value: Any) -> Any:
    """NumPy's and pandas's numbers and arrays, and paths, as a preset would have them."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, PurePath) else value


def _kind(arm: Table) -> type[ArmSettings]:
    name = str(arm.get("algorithm", "linear")).lower()
    if name not in SETTINGS:
        raise unknown("algorithm", name, SETTINGS)
    return SETTINGS[name]


def _shape(preset: Table) -> None:
    for key in preset:
        if key not in (*_PLAIN, *_TABLES, *_LISTS):
            if any(key in fields_of(kind) for kind in SETTINGS.values()):
                raise UserError(f"'{key}' belongs under [defaults], [[arms]] or [problem].")
            raise unknown("setting", key, (*_PLAIN, *_TABLES, *_LISTS))
    for key in _TABLES:
        if not isinstance(preset.setdefault(key, {}), dict):
            raise UserError(f"'{key}' must be a table: write [{key}].")
    for key in _LISTS:
        entries = preset.setdefault(key, [])
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            raise UserError(f"'{key}' must be a list of tables: write [[{key}]] above each.")
    preset["arms"] = [preset["defaults"] | arm for arm in preset["arms"] or [{}]]


def _override(preset: Table, key: str, value: Any) -> None:
    owner, _, name = key.rpartition(".")
    arms = preset["arms"]
    takers = [arm for arm in arms if name == "algorithm" or name in fields_of(_kind(arm))]
    if owner in ("problem", "monitor", "sweep", "define"):
        preset[owner][name] = value
    elif owner:
        named = {str(arm.get("name")): arm for arm in arms}
        if owner not in named:
            raise unknown("arm or table", owner, [*named, "problem", "monitor", "sweep", "define"])
        named[owner][name] = value
    elif key in _PLAIN:
        preset[key] = value
    elif key in fields_of(ProblemSettings):
        preset["problem"][key] = value
        for table in (preset["sweep"], *arms):
            table.pop(key, None)
    elif takers:
        preset["sweep"].pop(key, None)
        for arm in takers:
            arm[key] = value
    elif key in fields_of(MonitorSettings):
        preset["monitor"][key] = value
    else:
        kinds = [ProblemSettings, MonitorSettings, *map(_kind, arms)]
        raise unknown("setting", key, [*_PLAIN, *(n for kind in kinds for n in fields_of(kind))])


def _problem_of(preset: Table) -> list[Any]:
    tables = preset["problem"], preset["sweep"], *preset["arms"]
    return [table.get(key) for table in tables for key in ("target", "data", "formula")]


def _swept(arms: list[Table], sweep: Table) -> list[Table]:
    """Each arm with each combination of the swept values."""
    lists = {key: as_list(values) for key, values in sweep.items()}
    for key, values in lists.items():
        if not isinstance(values, list | tuple) or not values:
            raise UserError(f"'{key}' in [sweep] must be a list of values.")
    count = len(arms) * math.prod(map(len, lists.values()))
    if count > MOST_ARMS:
        raise UserError(f"That makes {count:,} arms; the limit is {MOST_ARMS:,}.")
    result = []
    for arm, values in itertools.product(arms, itertools.product(*lists.values())):
        chosen = dict(zip(lists, values, strict=True))
        words = [f"{v}" if str(v)[:1].isalpha() else f"{k}={v}" for k, v in chosen.items()]
        name = " ".join([*([str(arm["name"])] if "name" in arm else []), *words])
        result.append(arm | chosen | {"name": name or _kind(arm).__struct_config__.tag})
    return result


def _arm(table: Table) -> ArmSettings:
    values = {key: value for key, value in table.items() if key != "algorithm"}
    return validated(_kind(table), values, f" in arm '{table['name'][:40]}'")


def _with_folds(settings: Settings) -> Settings:
    """Each fold is an arm of its own, and gets as much time as the search that it stands for."""
    if any(arm.fold for arm in settings.arms):
        raise UserError("An arm's 'fold' is not for presets. Give --folds K.")
    if not (folds := settings.folds):
        return settings
    copies = [
        structs.replace(arm, name=fold_name(arm.name, fold), fold=fold)
        for arm in settings.arms
        for fold in range(1, folds + 1)
    ]
    seconds = settings.seconds and settings.seconds * (folds + 1)
    return structs.replace(settings, arms=(*settings.arms, *copies), seconds=seconds)


def _cross_check(settings: Settings) -> None:
    names = Counter(arm.name for arm in settings.arms)
    if (commonest := names.most_common(1)[0])[1] > 1:
        raise UserError(f"{commonest[1]} arms are called '{commonest[0]}'. Give each its own name.")
    if not settings.name.isprintable():
        raise UserError("A name may hold only printable characters.")
    if (total := settings.runs * len(names)) > MOST_RUNS:
        raise UserError(f"That makes {total:,} runs; the limit is {MOST_RUNS:,}.")
    for name in (settings.monitor.arm, *(entry.arm for entry in settings.schedule)):
        if name is not None and name not in names:
            raise unknown("arm", name, names)
    for arm in settings.arms:
        for target in (settings.target_of(arm), *settings.problem.then):
            if target and target.lower() not in TARGETS:
                raise unknown("target", target, TARGETS)
        for entry in settings.schedule:
            if entry.arm in (None, arm.name):
                steered(arm, entry.set)


def load(
    preset: str | None,
    overrides: Mapping[str, Any] | None = None,
    gamma: float | None = None,
    arm: Table | None = None,
) -> Settings:
    """`overrides` are KEY or ARM.KEY or TABLE.KEY, and `gamma` is for the first arm.

    With `arm`, the preset gives only the problem.
    """
    overrides = {key: _plain(value) for key, value in (overrides or {}).items()}
    own_problem = {"data", "formula"} & {key.removeprefix("problem.") for key in overrides}
    if preset is None and not own_problem and "target" not in overrides:
        raise UserError("Say what to run: --preset NAME, or --data TABLE --target COLUMN.")
    if preset is None and not own_problem and str(overrides["target"]).lower() not in TARGETS:
        raise UserError(
            f"--target {overrides['target']} names a column. Give its table with --data."
        )
    table = presets.read(preset or ("fit" if own_problem else str(overrides["target"])))
    if arm:
        table = {"problem": table.get("problem", {}), "arms": [arm | {"name": arm["algorithm"]}]}
    _shape(table)
    problem = _problem_of(table)
    if own_problem and not table["problem"].get("data"):
        table["problem"].pop("target", None)
    if overrides.keys() & {"generations", "evaluations"}:  # whoever counts those wants them all
        for limit in ("generations", "evaluations", "seconds"):
            table.pop(limit, None)
    for key, value in overrides.items():
        _override(table, key, value)
    if any(problem) and _problem_of(table) != problem and "description" not in overrides:
        table.pop("description", None)  # it speaks of another problem
    arms = _swept(table["arms"], table["sweep"])
    if not all(isinstance(text, str) for text in table["define"].values()):
        raise UserError('Each entry under [define] is a formula in quotes, such as cube = "a*a*a".')
    for each in arms if table["define"] else ():
        if "definitions" in fields_of(_kind(each)):
            each["definitions"] = list(table["define"].items())
        elif own := table["define"].keys() & set(map(str, as_list(each.get("functions", [])))):
            raise UserError(f"Only linear and Cartesian arms can use '{min(own)}' from [define].")
    if gamma is not None:
        arms[0]["gamma"] = gamma
    settings = validated(
        Settings,
        {key: table[key] for key in _PLAIN if table.get(key) is not None},
        seed=secrets.randbelow(10**9),
        problem=validated(ProblemSettings, table["problem"], " in [problem]"),
        monitor=validated(MonitorSettings, table["monitor"], " in [monitor]"),
        arms=tuple(map(_arm, arms)),
        sweep=tuple(table["sweep"]),
        schedule=tuple(
            validated(Scheduled, each, " in [[schedule]]") for each in table["schedule"]
        ),
    )
    if settings.evaluations:
        enough = generations_for(settings.arms, settings.evaluations)
        settings = structs.replace(
            settings,
            generations=min(enough, settings.generations if table.get("generations") else enough),
        )
    _cross_check(settings := _with_folds(settings))
    return settings
