"""Find presets, and read them as plain tables.

A preset is a TOML file that describes an experiment. The built-in ones are in the package
`mwm.presets`. The name of a target works as a preset too: it stands for the built-in preset that
suits that target, with the target filled in.
"""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from mwm.core.errors import UserError, unknown
from mwm.core.files import typed_path
from mwm.core.problems.catalogue import TARGETS

# A file of more bytes than this is refused unread.
LARGEST_FILE = 1_000_000
# The presets whose names begin with this are listed first.
FIRST_LISTED = "degree13"


def built_in() -> dict[str, str]:
    """Return the text of each built-in preset by its name, in the order of their listing."""
    texts = {
        file.name.removesuffix(".toml"): file.read_text("utf-8")
        for file in files("mwm.presets").iterdir()
        if file.name.endswith(".toml")
    }
    names = sorted(texts, key=lambda name: (not name.startswith(FIRST_LISTED), name))
    return {name: texts[name] for name in names}


def descriptions() -> dict[str, str]:
    """Return the description of each built-in preset by its name."""
    return {name: tomllib.loads(text)["description"] for name, text in built_in().items()}


def needs_a_table(name: str) -> bool:
    """Tell whether a preset has no target, so that the user must give a table."""
    return "target" not in read(name)["problem"]


def text_of(name: str) -> str:
    """Return the TOML of a built-in preset, or of the preset for a named target."""
    presets = built_in()
    key = name.lower()
    if key in presets:
        return presets[key]
    if key not in TARGETS:
        raise unknown("preset", name, [*presets, *TARGETS])
    lines = presets[TARGETS[key].preset].splitlines(keepends=True)
    text = "".join(line for line in lines if not line.startswith(("target =", "description =")))
    return text.replace("[problem]\n", f'[problem]\ntarget = "{key}"\n')


def read(preset: str) -> dict[str, Any]:
    """Read a preset by its name or its path. A path has a suffix or a folder."""
    path = typed_path(preset)
    is_name = not path.suffix and len(path.parts) <= 1
    if is_name:
        return {"name": preset.lower()} | tomllib.loads(text_of(preset))
    table = _read_file(path, typed_name=preset)
    _locate_tables(table, folder=path.parent)
    return {"name": path.stem} | table


def _read_file(path: Path, typed_name: str) -> dict[str, Any]:
    try:
        if path.stat().st_size <= LARGEST_FILE:
            return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read the preset {typed_name}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path.name} is not TOML in UTF-8: {error}.") from None
    raise UserError(f"{path.name} is too large for a preset: the limit is 1 MB.")


def _locate_tables(preset: dict[str, Any], folder: Path) -> None:
    """Make the paths of a preset's data and test tables start from the preset's own folder."""
    problem = preset.get("problem")
    if not isinstance(problem, dict):
        return
    for key in ("data", "test"):
        if isinstance(problem.get(key), str):
            problem[key] = str(folder / typed_path(problem[key]))
