"""The options that several commands share.

Each `..._option` is a decorator that adds one option to a command. `experiment_options` adds all
those that describe an experiment, which the monitor and `run` both take. `tui/options.py` holds
their values, and turns them into settings.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
PATH = click.Path(path_type=Path)
MOST_THREADS = 1024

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
stated_option = click.option(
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
