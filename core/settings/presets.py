"""Find presets, and read them as plain tables."""

import tomllib
from importlib.resources import files
from typing import Any

from mwm.core.errors import UserError, unknown
from mwm.core.files import typed_path
from mwm.core.problems.catalogue import TARGETS

LARGEST_FILE = 1_000_000


def built_in() -> dict[str, str]:
    """Each built-in preset's text, by name."""
    found = {file.name: file for file in files("mwm.presets").iterdir()}
    names = sorted(name.removesuffix(".toml") for name in found if name.endswith(".toml"))
    names.sort(key=lambda name: not name.startswith("degree13"))
    return {name: found[f"{name}.toml"].read_text("utf-8") for name in names}


def descriptions() -> dict[str, str]:
    return {name: tomllib.loads(text)["description"] for name, text in built_in().items()}


def needs_a_table(name: str) -> bool:
    return "target" not in read(name)["problem"]


def text_of(name: str) -> str:
    """A built-in preset, or a target's name as the preset that suits it."""
    presets, key = built_in(), name.lower()
    if key in presets:
        return presets[key]
    if key not in TARGETS:
        raise unknown("preset", name, [*presets, *TARGETS])
    lines = presets[TARGETS[key].preset].splitlines(keepends=True)
    text = "".join(line for line in lines if not line.startswith(("target =", "description =")))
    return text.replace("[problem]\n", f'[problem]\ntarget = "{key}"\n')


def read(preset: str) -> dict[str, Any]:
    """A preset by name or path. A table that a file names is looked for beside that file."""
    path = typed_path(preset)
    try:
        if not path.suffix and len(path.parts) <= 1:
            return {"name": preset.lower()} | tomllib.loads(text_of(preset))
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{path.name} is too large for a preset: the limit is 1 MB.")
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except UserError:
        raise
    except OSError as error:
        raise UserError(f"Cannot read the preset {preset}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path.name} is not TOML in UTF-8: {error}.") from None
    problem = table.get("problem")
    for key in ("data", "test"):
        if isinstance(problem, dict) and isinstance(problem.get(key), str):
            problem[key] = str(path.parent / typed_path(problem[key]))
    return {"name": path.stem} | table
