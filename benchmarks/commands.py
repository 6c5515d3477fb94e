"""Every command at its usual size and at ten times that: python benchmarks/commands.py"""

import os
import time
from pathlib import Path

import numpy as np
from common import heading, machine, measured, row, save_table, scratch

from mwm.core import api


def main(folder):
    def timed(*arguments):
        _, seconds, memory = measured(*arguments, cwd=folder)
        return f"{seconds:.2f} s, {memory:.0f} MB"

    def table(rows, columns):
        x = np.random.default_rng(0).uniform(1, 2, (rows, columns))
        save_table(
            Path(folder, f"{rows}x{columns}.csv"),
            x,
            x[:, 0] * np.sin(9 * x[:, 1]) + np.random.default_rng(1).normal(0, 0.1, rows),
        )
        return f"{rows}x{columns}.csv"

    machine()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "cache"))
    heading("Start-up", "Cold", "Warm")
    for preset in ("degree13", "clegg-sextic", "nguyen-1"):
        row(
            f"`run --preset {preset}`, one generation",
            *(timed("run", "--preset", preset, "--generations=1") for _ in range(2)),
        )
    for command in ("--help", "presets"):
        row(f"`{command}`", "", timed(command))

    heading("Command", "Usual", "Ten times the runs", "the population", "the generations")
    sizes = {
        "usual": [],
        "runs": ["--runs=500"],
        "population": ["--set=population=10000"],
        "generations": ["--generations=400"],
    }
    base = ["run", "--preset=degree13", "--seed=1", "--generations=40"]
    row("`run`", *(timed(*base, *more, "--out", f"{name}.mwm") for name, more in sizes.items()))
    for kind in ("csv", "jsonl", "py", "c", "tex", "pdf"):
        row(
            f"`export` .{kind}",
            *(timed("export", f"{name}.mwm", f"{name}.{kind}") for name in sizes),
        )
    row("`report`", *(timed("report", f"{name}.mwm") for name in sizes))
    row("`resume`, at the end", *(timed("resume", f"{name}.mwm", "--headless") for name in sizes))

    heading("Command", "10,000 × 10", "100,000 × 10", "10,000 × 100")
    tables = [table(10_000, 10), table(100_000, 10), table(10_000, 100)]
    row(
        "`run --seconds 1`",
        *(
            timed("run", "--data", t, "--target=y", "--seconds=1", "--out", f"{t}.mwm")
            for t in tables
        ),
    )
    row("`predict`", *(timed("predict", f"{t}.mwm", t) for t in tables))
    cells = []
    for name in tables:
        data = np.loadtxt(Path(folder, name), delimiter=",", skiprows=1)
        api.fit(data[:50, :-1], data[:50, -1], generations=1)
        started = time.perf_counter()
        api.fit(data[:, :-1], data[:, -1], seconds=1).predict(data[:, :-1])
        cells.append(f"{time.perf_counter() - started:.2f} s")
    row("`api.fit(seconds=1)` and `predict`", *cells)


if __name__ == "__main__":
    with scratch() as place:
        main(place)
