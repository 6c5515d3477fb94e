"""A draft is a preset while it is still plain TOML values, which options can change.

At its top a preset has plain keys, such as `runs`. It also has sections, such as `[problem]`, and
the two lists `[[arms]]` and `[[schedule]]`. An override is one option of the user. Its key is
`KEY`, `ARM.KEY` or `SECTION.KEY`. A bare `KEY` goes wherever a setting of that name belongs.

The section `[sweep]` lists several values for some settings, and each arm is copied for each
combination of them. `[define]` has the user's own functions, as formulas.
"""

import itertools
import math
from typing import Any

from mwm.core.errors import UserError, unknown
from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.algorithms import SETTINGS
from mwm.core.search.settings import ArmSettings
from mwm.core.settings.schema import MOST_ARMS, MonitorSettings, Settings
from mwm.core.settings.validation import as_list, fields_of

# This is a table in the sense of TOML: values by their keys.
Table = dict[str, Any]

SECTIONS = ("problem", "monitor", "defaults", "sweep", "define")
LISTS = ("arms", "schedule")
PLAIN_KEYS = tuple(key for key in fields_of(Settings) if key not in SECTIONS + LISTS)
# `[defaults]` is missing here, because it has been merged into the arms before any override.
OVERRIDABLE_SECTIONS = ("problem", "monitor", "sweep", "define")


def settings_class(arm: Table) -> type[ArmSettings]:
    """Return the class of settings for an arm's algorithm."""
    algorithm = str(arm.get("algorithm", "linear")).lower()
    if algorithm not in SETTINGS:
        raise unknown("algorithm", algorithm, SETTINGS)
    return SETTINGS[algorithm]


class Draft:
    """A draft has each part of a preset. Their shapes are checked, and their values are not."""

    def __init__(self, preset: Table) -> None:
        _refuse_unknown_keys(preset)
        self.plain = {key: preset[key] for key in PLAIN_KEYS if key in preset}
        self.sections = {name: _section(preset, name) for name in SECTIONS}
        arms = _list_of_tables(preset, "arms") or [{}]  # Without any, the defaults make one arm.
        # An arm's own values win over the defaults.
        self.arms = [self.sections["defaults"] | arm for arm in arms]
        self.schedule = _list_of_tables(preset, "schedule")

    @property
    def problem(self) -> Table:
        return self.sections["problem"]

    @property
    def sweep(self) -> Table:
        return self.sections["sweep"]

    def problem_sources(self) -> list[Any]:
        """Return every value that says which problem is solved, with None where one is unset.

        The Nones keep the positions, so two such lists are equal only if nothing has changed.
        """
        tables = [self.problem, self.sweep, *self.arms]
        return [table.get(key) for table in tables for key in ("target", "data", "formula")]

    def override(self, key: str, value: Any) -> None:
        """Apply one of the user's options."""
        owner, _dot, name = key.rpartition(".")
        if owner in OVERRIDABLE_SECTIONS:
            self.sections[owner][name] = value
        elif owner:
            self._arm_named(owner)[name] = value
        else:
            self._override_bare_key(key, value)

    def _arm_named(self, name: str) -> Table:
        arms = {str(arm.get("name")): arm for arm in self.arms}
        if name not in arms:
            raise unknown("arm or table", name, [*arms, *OVERRIDABLE_SECTIONS])
        return arms[name]

    def _override_bare_key(self, key: str, value: Any) -> None:
        """Set a key in the first place that has it: the top, the problem, the arms, the monitor."""
        if key in PLAIN_KEYS:
            self.plain[key] = value
        elif key in fields_of(ProblemSettings):
            self.problem[key] = value
            for table in (self.sweep, *self.arms):  # An arm's own target would hide the new one.
                table.pop(key, None)
        elif arms := self._arms_with_setting(key):
            self.sweep.pop(key, None)
            for arm in arms:
                arm[key] = value
        elif key in fields_of(MonitorSettings):
            self.sections["monitor"][key] = value
        else:
            valid_keys = list(PLAIN_KEYS)
            for kind in (ProblemSettings, MonitorSettings, *map(settings_class, self.arms)):
                valid_keys += fields_of(kind)
            raise unknown("setting", key, valid_keys)

    def _arms_with_setting(self, key: str) -> list[Table]:
        if key == "algorithm":
            return self.arms
        return [arm for arm in self.arms if key in fields_of(settings_class(arm))]

    def expanded_arms(self) -> list[Table]:
        """Return each arm with each combination of the swept values, and with `[define]`."""
        arms = _apply_sweep(self.arms, self.sweep)
        _add_definitions(arms, self.sections["define"])
        return arms


def _refuse_unknown_keys(preset: Table) -> None:
    valid_keys = (*PLAIN_KEYS, *SECTIONS, *LISTS)
    for key in preset:
        if key in valid_keys:
            continue
        if any(key in fields_of(kind) for kind in SETTINGS.values()):
            raise UserError(f"'{key}' belongs under [defaults], [[arms]] or [problem].")
        raise unknown("setting", key, valid_keys)


def _section(preset: Table, name: str) -> Table:
    section = preset.get(name, {})
    if not isinstance(section, dict):
        raise UserError(f"'{name}' must be a table: write [{name}].")
    return section


def _list_of_tables(preset: Table, name: str) -> list[Table]:
    entries = preset.get(name, [])
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise UserError(f"'{name}' must be a list of tables: write [[{name}]] above each.")
    return entries


def _apply_sweep(arms: list[Table], sweep: Table) -> list[Table]:
    """Return a named copy of each arm for each combination of the swept values."""
    values_by_key = {key: as_list(values) for key, values in sweep.items()}
    for key, values in values_by_key.items():
        # `as_list` reads only text, so a single number or a table is still no list.
        if not isinstance(values, list | tuple) or not values:
            raise UserError(f"'{key}' in [sweep] must be a list of values.")
    count = len(arms) * math.prod(len(values) for values in values_by_key.values())
    if count > MOST_ARMS:
        raise UserError(f"That makes {count:,} arms; the limit is {MOST_ARMS:,}.")
    swept_arms = []
    for arm in arms:
        for values in itertools.product(*values_by_key.values()):
            combination = dict(zip(values_by_key, values, strict=True))
            swept_arms.append(arm | combination | {"name": _swept_name(arm, combination)})
    return swept_arms


def _swept_name(arm: Table, combination: Table) -> str:
    """Add the swept values to an arm's name, as in "soft guide gamma=0.7".

    An arm with no name and no swept values is called after its algorithm, which is its struct's
    tag.
    """
    words = [str(arm["name"])] if "name" in arm else []
    for key, value in combination.items():
        is_word = str(value)[:1].isalpha()  # A word explains itself, and a number needs its key.
        words.append(f"{value}" if is_word else f"{key}={value}")
    return " ".join(words) or str(settings_class(arm).__struct_config__.tag)


def _add_definitions(arms: list[Table], definitions: Table) -> None:
    """Give the functions of `[define]` to the arms that can have them."""
    if not definitions:
        return
    if not all(isinstance(formula, str) for formula in definitions.values()):
        raise UserError('Each entry under [define] is a formula in quotes, such as cube = "a*a*a".')
    for arm in arms:
        if "definitions" in fields_of(settings_class(arm)):
            arm["definitions"] = list(definitions.items())
            continue
        functions = {str(name) for name in as_list(arm.get("functions", []))}
        if used := functions & definitions.keys():
            raise UserError(f"Only linear and Cartesian arms can use '{min(used)}' from [define].")
