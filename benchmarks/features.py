"""Fits and studies at a usual size and at ten times that: python benchmarks/features.py"""

import os
from pathlib import Path

import numpy as np
from common import heading, machine, measured, row, scratch

MODEL = "--model=A*exp(-k*t) + c"


def table(folder, groups, each):
    """Decays that differ in size and rate, with a label, a date and a sigma for each row."""
    random = np.random.default_rng(0)
    group, t = np.repeat(np.arange(groups), each), random.uniform(0, 6, groups * each)
    y = random.uniform(5, 9, groups)[group] * np.exp(-random.uniform(0.4, 1, groups)[group] * t)
    y += 1 + random.normal(0, 0.05, len(t))
    when = np.datetime64("2026-01-01T00:00:00") + (t * 86400).astype("m8[s]")
    lines = (
        f"g{g},{'ab'[g % 2]},{w},{a:.6g},0.05,{b:.6g}\n"
        for g, w, a, b in zip(group, when, t, y, strict=True)
    )
    Path(folder, name := f"{groups}x{each}.csv").write_text("g,kind,when,t,s,y\n" + "".join(lines))
    return name


def main(folder):
    def timed(*arguments):
        _, seconds, memory = measured(*arguments, cwd=folder)
        return f"{seconds:.2f} s, {memory:.0f} MB"

    def fit(name, out, *more):
        return timed("run", "--data", name, "--target=y", "--seconds=1", "--out", out, *more)

    machine()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for shapes, by in (
        ([(1, 1000), (1, 10_000), (1, 100_000), (1, 1_000_000)], []),
        ([(12, 20), (120, 20), (12, 200), (500, 200)], ["--by=g"]),
    ):
        names = [table(folder, *shape) for shape in shapes]
        fit(names[0], f"warm{len(by)}.mwm", MODEL)
        heading("Groups × rows", *(f"{groups} × {each:,}" for groups, each in shapes))
        row("`run --seconds 1`", *(fit(n, f"plain-{n}.mwm", *by) for n in names))
        row("with `--model`", *(fit(n, f"auto-{n}.mwm", MODEL, *by) for n in names))
        row("and `--sigma`", *(fit(n, f"{n}.mwm", MODEL, "--sigma=s", *by) for n in names))
        for kind in ("png", "xlsx"):
            row(f"`export` .{kind}", *(timed("export", f"{n}.mwm", f"{n}.{kind}") for n in names))
        row("`report`", *(timed("report", f"{n}.mwm") for n in names))
        row(
            "`predict --interval`",
            *(timed("predict", f"{n}.mwm", n, "--interval=0.95") for n in names),
        )

    heading("Command", "Usual", "Ten times that")
    linear = ["run", "--preset=degree13", "--seed=1", "--generations=20"]
    for title, usual, large in (
        ("`--evaluations`, 5 runs", "--evaluations=20000", "--evaluations=200000"),
        ("`selection=lexicase`, population 500", "--set=population=500", "--set=population=5000"),
    ):
        base = linear[:3] if "evaluations" in title else [*linear, "--set=selection=lexicase"]
        row(title, *(timed(*base, "--runs=5", each) for each in (usual, large)))
    sizes = {"small": 1000, "large": 10_000}
    for name, size in sizes.items():
        timed(*linear, "--runs=2", f"--set=population={size}", f"--out={name}.mwm")
    more = ["--run=1", "--population"]
    row(
        "`export --population`, of 1,000",
        *(timed("export", f"{n}.mwm", f"{n}.csv", *more) for n in sizes),
    )
    names = [table(folder, 1, rows) for rows in (2000, 20_000)]
    row("`--folds 5`, 2,000 rows", *(fit(n, f"folds-{n}.mwm", MODEL, "--folds=5") for n in names))
    row("`--test`, 2,000 rows", *(fit("1x1000.csv", f"test-{n}.mwm", "--test", n) for n in names))


if __name__ == "__main__":
    with scratch() as place:
        main(place)
