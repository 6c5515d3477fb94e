"""Turn plain values into settings, with messages that name the key."""

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct, structs

from mwm.core.errors import UserError, unknown
from mwm.core.search.settings import ArmSettings

S = TypeVar("S", bound=Struct)
A = TypeVar("A", bound=ArmSettings)

_PLAIN_WORDS = {
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text",
    "`array`": "a list",
    "`object`": "a table",
    "`bool`": "true or false",
    " | null`": "`",
    ">=": "of at least",
    "<=": "of at most",
    " > ": " above ",
}


@cache
def fields_of(kind: type[Struct]) -> dict[str, Any]:
    return {field.name: field.type for field in structs.fields(kind)}


def choices_of(kind: Any) -> list[str]:
    """The words that a setting may take, if it is such a setting."""
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return [
        word for part in get_args(kind) if get_origin(part) is Literal for word in get_args(part)
    ]


def as_list(value: Any) -> Any:
    """On the command line a list is `a,b` or TOML's `["a", "b"]`."""
    if not isinstance(value, str):
        return value
    if not value.startswith(("[", "{")):
        return [part.strip() for part in value.split(",") if part.strip()]
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        raise UserError(f"Cannot read {value[:60]} as a TOML list or table.") from None


def _checked(key: str, value: Any, kind: Any, where: str) -> Any:
    if key == "model" and isinstance(value, str):  # a formula has commas of its own
        value = [value]
    if re.search(r"\b(tuple|dict)\[", str(kind)):
        value = as_list(value)
    if isinstance(value, str) and (words := choices_of(kind)):
        value = next((word for word in words if word.lower() == value.lower()), value)
        if value not in words:
            raise unknown(f"value of {key}{where}:", value, words)
    try:
        typed = float(value) if isinstance(value, str) and "float" in str(kind) else value
    except ValueError:
        typed = value
    try:
        return msgspec.convert(typed, kind, strict=False)
    except msgspec.ValidationError as error:
        reason = str(error).split(", got")[0].split(" - at")[0]
        for jargon in (" | null`", *_PLAIN_WORDS):
            reason = reason.replace(jargon, _PLAIN_WORDS[jargon])
        shown = repr(value)[:60].removeprefix("'").removesuffix("'")
        raise UserError(f"{key} = {shown}{where} is not valid: {reason.lower()}.") from None


def validated(kind: type[S], given: Any, where: str = "", **ready: Any) -> S:
    """`where` follows the key in messages. `ready` holds values that need no check."""
    if not isinstance(given, Mapping):
        raise UserError(f"Expected a table of settings{where}.")
    fields = fields_of(kind)
    for key in given:
        if key not in fields:
            raise unknown(f"setting{where}:" if where else "setting", key, fields)
    values = {key: _checked(key, value, fields[key], where) for key, value in given.items()}
    try:
        return kind(**ready | values)
    except (TypeError, ValueError) as error:
        raise UserError(f"Wrong settings{where}: {str(error).rstrip('.')}.") from None


def steered(settings: A, changes: Mapping[str, Any]) -> A:
    """A running arm's settings after a change."""
    kind = type(settings)
    for key in changes:
        if key not in kind.steerable:
            raise unknown(
                f"setting that a running {settings.algorithm} arm can change:", key, kind.steerable
            )
    return validated(kind, changes, f" in arm '{settings.name}'", **structs.asdict(settings))
