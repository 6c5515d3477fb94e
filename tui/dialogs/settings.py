"""The forms that ask for an arm's new settings, either to steer it or to fork it.

An arm's `steerable` settings are those that may change while it runs.
Both forms check what was typed as a preset would be checked, and pass on only the settings that
changed.
"""

import itertools
from collections.abc import Callable, Collection
from typing import Any

from mwm.core.errors import UserError
from mwm.core.experiment.commands import Fork
from mwm.core.search.settings import ArmSettings
from mwm.core.settings.validation import choices_of, fields_of, steered
from mwm.tui.dialogs.form import Form


def settings_form(
    heading: str,
    arm: ArmSettings,
    keys: tuple[str, ...],
    apply: Callable[[dict[str, Any]], None],
) -> Form:
    """Return a form for these settings of an arm. `apply` gets the new values."""

    def submit(texts: dict[str, str]) -> None:
        apply(_changes(arm, texts))

    return Form(heading, _hint(arm, keys), _present_texts(arm, keys), submit)


def fork_form(
    arm: ArmSettings,
    past_generation: int | None,
    taken_names: Collection[str],
    apply: Callable[[Fork], None],
) -> Form:
    """Return a form for a fork's settings and name. Without a past generation it forks now."""

    def submit(texts: dict[str, str]) -> None:
        name = texts.pop("name")
        changes = _changes(arm, texts)
        if not name or name in taken_names:
            raise UserError("Give the fork a name of its own.")
        apply(Fork(arm.name, name, changes, past_generation))

    when = f" at generation {past_generation:,}" if past_generation else ""
    heading = f"Fork '{arm.name}'{when}: it goes on under both settings"
    fields = _present_texts(arm, arm.steerable)
    fields["name"] = _free_name(arm.name, taken_names)
    return Form(heading, _hint(arm, arm.steerable), fields, submit)


def _present_texts(arm: ArmSettings, keys: tuple[str, ...]) -> dict[str, str]:
    return {key: str(getattr(arm, key)) for key in keys}


def _changes(arm: ArmSettings, texts: dict[str, str]) -> dict[str, Any]:
    """Read the typed values, and return those that differ from the arm's."""
    new = steered(arm, texts)  # It raises a `UserError` for a value that is not valid.
    return {key: getattr(new, key) for key in texts if getattr(new, key) != getattr(arm, key)}


def _hint(arm: ArmSettings, keys: tuple[str, ...]) -> str:
    """Explain γ, and list the choices of each setting that is one of a few words."""
    sentences = []
    if "gamma" in keys:
        sentences.append("gamma runs from 0 to 1; 1 is hard assignment.")
    types = fields_of(type(arm))
    for key in keys:
        if choices := choices_of(types[key]):
            sentences.append(f"{key} is {' or '.join(choices)}.")
    return " ".join(sentences)


def _free_name(source: str, taken_names: Collection[str]) -> str:
    """Return the first of "soft-2", "soft-3" and so on that no arm has."""
    names = (f"{source}-{number}" for number in itertools.count(2))
    return next(name for name in names if name not in taken_names)
