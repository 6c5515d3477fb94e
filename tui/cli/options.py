"""The options that several commands share.

Each `..._option` is a decorator that adds one option to a command. `experiment_options` adds all
those that describe an experiment, which the monitor and `run` both take. `Options` holds their
values, and turns them into settings.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mwm.core.errors import UserError

if TYPE_CHECKING:  # The settings are slow to import, and `--help` does not need them.
    from mwm.core.settings.schema import Settings

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
MOST_THREADS = 1024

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

threads_option = click.option(
    "--threads", type=click.IntRange(1, MOST_THREADS), metavar="N", help="Default: every core."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster.")
force_option = click.option("--force", is_flag=True, help="Replace files that exist.")
arm_option = click.option(
    "--arm", metavar="NAME", help="Take this arm's program, not the best arm's."
)
run_option = click.option(
    "--run", type=int, metavar="N", help="Take the program that this run ended with."
)
size_option = click.option(
    "--size",
    type=click.IntRange(0),
    metavar="N",
    help="Of a fit, the best formula of at most N operations.",
)
model_option = click.option(
    "--model", "stated", type=int, metavar="N", help="Of a fit, your own model N, from 1."
)

_EXPERIMENT_OPTIONS = [
    click.option("--preset", metavar="NAME|FILE", help="See `mwm-tui presets`."),
    click.option("--data", metavar="TABLE", help="Find a formula for this table."),
    click.option("--target", metavar="COLUMN", help="The column to predict, or a named target."),
    click.option(
        "--ignore", metavar="COLUMN", multiple=True, help="Leave a column out; repeatable."
    ),
    click.option(
        "--model",
        metavar="FORMULA",
        multiple=True,
        help="Fit the constants of your own; repeatable.",
    ),
    click.option("--sigma", metavar="COLUMN", help="Each row's standard deviation."),
    click.option("--by", metavar="COLUMN", help="One form, with constants for each group."),
    click.option("--test", metavar="TABLE", help="Rows that are scored and never searched."),
    click.option("--evaluations", type=int, metavar="N", help="A budget for each run."),
    click.option(
        "--seconds",
        type=float,
        metavar="S",
        help="Stop after this much search. 0 only fits --model.",
    ),
    click.option("--folds", type=int, metavar="K", help="Cross-validate the whole search."),
    click.option("--gamma", type=float, metavar="G", help="The first arm's gamma, from 0 to 1."),
    click.option("--runs", type=int, metavar="N", help="Runs in each arm."),
    click.option("--generations", type=int, metavar="N", help="Stop after this generation."),
    click.option("--seed", type=int, metavar="N", help="Default: a fresh one, which is recorded."),
    threads_option,
    click.option(
        "--set",
        "changes",
        metavar="KEY=VALUE",
        multiple=True,
        help="Any setting; ARM.KEY for one arm.",
    ),
    click.option("--out", type=PATH, metavar="RECORD", help="Default: a new file under mwm-runs/."),
]


def experiment_options(command: F) -> F:
    """Add every option that describes an experiment to a command."""
    for option in reversed(_EXPERIMENT_OPTIONS):  # The help lists the last one added first.
        command = option(command)
    return command


@dataclass(frozen=True)
class Options:
    """These are the values of `experiment_options`. One that was not given is None or empty."""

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
