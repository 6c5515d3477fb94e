"""Turn plain values into typed settings, with messages that name the key that is wrong.

The values come from a preset, from Python, or as text from the command line. Each class of settings
is a msgspec Struct, whose annotations say what its fields may hold.
"""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct, structs

from mwm.core.errors import UserError, unknown
from mwm.core.search.settings import ArmSettings

S = TypeVar("S", bound=Struct)
A = TypeVar("A", bound=ArmSettings)

# A message quotes at most this many characters of a wrong value.
LONGEST_VALUE_SHOWN = 60

# These replace msgspec's jargon, in this order. The first turns "`int | null`" into "`int`".
_PLAIN_WORDS = {
    " | null`": "`",
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text",
    "`array`": "a list",
    "`object`": "a table",
    "`bool`": "true or false",
    ">=": "of at least",
    "<=": "of at most",
    " > ": " above ",
}


@cache
def fields_of(kind: type[Struct]) -> dict[str, Any]:
    """Return the type of each field of a class of settings, by the field's name."""
    return {field.name: field.type for field in structs.fields(kind)}


def choices_of(field_type: Any) -> list[str]:
    """Return the words of a `Literal` type, also inside a union. Other types have none."""
    if get_origin(field_type) is Literal:
        return list(get_args(field_type))
    words: list[str] = []
    for alternative in get_args(field_type):
        if get_origin(alternative) is Literal:
            words += get_args(alternative)
    return words


def as_list(value: Any) -> Any:
    """Read text as a list, which is `a,b` or TOML's `["a", "b"]`, or as a TOML table.

    A value that is not text is returned as it is.
    """
    if not isinstance(value, str):
        return value
    if not value.startswith(("[", "{")):
        return [part.strip() for part in value.split(",") if part.strip()]
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        shown = value[:LONGEST_VALUE_SHOWN]
        raise UserError(f"Cannot read {shown} as a TOML list or table.") from None


def validated(kind: type[S], given: Any, where: str = "", **ready: Any) -> S:
    """Return settings of the class `kind`, made from the table of plain values `given`.

    `where` says in a message where the table is, such as " in [problem]". `ready` has values that
    need no check. They are used for the keys that `given` lacks.
    """
    if not isinstance(given, Mapping):
        raise UserError(f"Expected a table of settings{where}.")
    fields = fields_of(kind)
    for key in given:
        if key not in fields:
            raise unknown(f"setting{where}:" if where else "setting", key, fields)
    values = {key: _converted(key, value, fields[key], where) for key, value in given.items()}
    try:
        return kind(**(ready | values))
    except (TypeError, ValueError) as error:  # A key is missing, or two values conflict.
        raise UserError(f"Wrong settings{where}: {str(error).rstrip('.')}.") from None


def steered(settings: A, changes: Mapping[str, Any]) -> A:
    """Return a running arm's settings after a change.

    Only the keys in its class's `steerable` may change while an arm runs.
    """
    kind = type(settings)
    for key in changes:
        if key not in kind.steerable:
            raise unknown(
                f"setting that a running {settings.algorithm} arm can change:", key, kind.steerable
            )
    return validated(kind, changes, f" in arm '{settings.name}'", **structs.asdict(settings))


def _converted(key: str, value: Any, field_type: Any, where: str) -> Any:
    """Return one setting's value in the type of its field, or raise a UserError."""
    if key == "model" and isinstance(value, str):
        value = [value]  # A formula has commas of its own, so it must not be split at them.
    if _is_collection(field_type):
        value = as_list(value)
    converted = value
    if isinstance(value, str):
        choices = choices_of(field_type)
        if choices:
            converted = _matching_choice(value, choices, f"value of {key}{where}:")
        elif "float" in str(field_type):
            with suppress(ValueError):
                converted = float(value)  # Unlike msgspec, this reads such forms as ".5".
    try:
        return msgspec.convert(converted, field_type, strict=False)
    except msgspec.ValidationError as error:
        shown = repr(value)[:LONGEST_VALUE_SHOWN].removeprefix("'").removesuffix("'")
        raise UserError(f"{key} = {shown}{where} is not valid: {_plain_reason(error)}.") from None


def _is_collection(field_type: Any) -> bool:
    """Tell whether a type is a tuple or a dict, however deep in unions and annotations."""
    return re.search(r"\b(tuple|dict)\[", str(field_type)) is not None


def _matching_choice(word: str, choices: list[str], description: str) -> str:
    """Return the choice that a word spells, in upper or lower case."""
    for choice in choices:
        if choice.lower() == word.lower():
            return choice
    raise unknown(description, word, choices)


def _plain_reason(error: msgspec.ValidationError) -> str:
    """Return what msgspec expected, in plain words, without what it got or where."""
    reason = re.sub(r"(, got| - at).*", "", str(error), flags=re.DOTALL)
    for jargon, plain_words in _PLAIN_WORDS.items():
        reason = reason.replace(jargon, plain_words)
    return reason.lower()
