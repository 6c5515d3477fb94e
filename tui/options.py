"""The values of the options that describe an experiment, and the settings that they make."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mwm.core.errors import UserError

if TYPE_CHECKING:  # The settings are slow to import, and `--help` does not need them.
    from mwm.core.settings.schema import Settings

# Each of these options overrides the setting of the same name.
_SINGLE_SETTINGS = (
    "data",
    "target",
    "sigma",
    "by",
    "test",
    "evaluations",
    "seconds",
    "folds",
    "runs",
    "generations",
    "seed",
)
# So do these, which may be repeated to give a list.
_REPEATED_SETTINGS = ("ignore", "model")


@dataclass(frozen=True)
class Options:
    """These are the command line's options, by name. One that was not given is None or empty."""

    preset: str | None = None
    data: str | None = None
    target: str | None = None
    ignore: tuple[str, ...] = ()
    model: tuple[str, ...] = ()
    sigma: str | None = None
    by: str | None = None
    test: str | None = None
    evaluations: int | None = None
    seconds: float | None = None
    folds: int | None = None
    gamma: float | None = None
    runs: int | None = None
    generations: int | None = None
    seed: int | None = None
    threads: int | None = None
    changes: tuple[str, ...] = ()  # the KEY=VALUE of each --set
    out: Path | None = None

    def overrides(self) -> dict[str, Any]:
        """Return the settings that these options change in the preset, by their keys."""
        overrides: dict[str, Any] = {}
        for key in _SINGLE_SETTINGS:
            value = getattr(self, key)
            if value is not None:
                overrides[key] = value
        for key in _REPEATED_SETTINGS:
            values = getattr(self, key)
            if values:
                overrides[key] = list(values)
        for change in self.changes:
            key, equals_sign, value = change.partition("=")
            if not equals_sign:
                raise UserError(f"--set takes KEY=VALUE, and '{change}' has no =.")
            overrides[key.strip()] = value.strip()
        return overrides

    @property
    def names_an_experiment(self) -> bool:
        """Tell whether the options say what to run. If not, the monitor asks the user."""
        if self.preset:
            return True
        overrides = self.overrides()
        return any(key in overrides for key in ("data", "target", "formula"))

    def settings(self) -> Settings:
        """Return the validated settings of the preset under these options."""
        from mwm.core.settings.load import load

        return load(self.preset, self.overrides(), self.gamma)
