"""Finding formulas, on one core: python benchmarks/formulas.py DATA [PART ...]

DATA is a folder with the public tables that docs/performance.md lists.
The parts are tables, softness, laws, nguyen, degree13 and million; the default is all of them.
"""

import sys
from pathlib import Path
from statistics import median

import numpy as np
from common import friedman, heading, machine, operon, row, run, save_table, scratch

from mwm.core import api
from mwm.core.experiment.setup import Setup
from mwm.core.formula.expression import to_program
from mwm.core.formula.parser import parse
from mwm.core.problems.catalogue import TARGETS
from mwm.core.settings.load import load

SEEDS = range(100, 105)
TABLES = {
    "Airfoil": ("AirfoilSelfNoise.csv", "Y"),
    "Concrete": ("Concrete.csv", "Y"),
    "Nikuradse 1": ("Nikuradse_1.csv", "target"),
    "Yacht": ("yacht_hydrodynamics.data", "residuary_resistance"),
    "Energy Y1": ("ENB2012_data_semicolon.csv", "Y1", "Y2"),
    "bacres1": ("d_bacres1.txt", "label"),
    "Friedman-1": (),
}
LAWS = {
    "Kepler": ("data_kepler.csv", "p", "s"),
    "Hubble": ("hubble.csv", "v"),
    "bacres1": ("d_bacres1.txt", "label"),
    "lv1": ("d_lv1.txt", "label"),
}
OPERON = [
    {"optimizer_iterations": 0},
    {"optimizer_iterations": 1},
    {"optimizer_iterations": 5, "population_size": 300},
]
SYMBOLS = "add,sub,mul,div,exp,log,sin,cos,sqrt,square,constant,variable"


def read(data, file, target, *ignore):
    settings = load("fit", {"data": str(data / file), "target": target, "ignore": ignore})
    return Setup.prepare(settings).problems[""]


def r_squared(model, inputs, targets):
    score = 1 - np.mean((model.predict(inputs) - targets) ** 2) / targets.var()
    return score if np.isfinite(score) else -np.inf


def splits(data, source):
    problem = read(data, *source) if source else None
    x, y = (problem.inputs.T, problem.targets) if problem else friedman(10_000, 0)
    for seed in SEEDS:
        order = np.random.default_rng(seed).permutation(len(y))
        yield seed, x, y, *np.split(order, [len(y) * 3 // 4])


def softness(data):
    heading("Table, 1 s", "γ 1", "γ 0.7")
    for name, source in list(TABLES.items())[:4]:
        scores = [
            [
                r_squared(
                    api.fit(x[train], y[train], seconds=1, seed=seed, threads=1, gamma=gamma),
                    x[test],
                    y[test],
                )
                for gamma in (1, 0.7)
            ]
            for seed, x, y, train, test in splits(data, source)
        ]
        row(name, *(f"{score:.4f}" for score in np.median(scores, axis=0)))


def tables(data):
    heading(
        "Table",
        "Operon, 5 s",
        "Ours, 2.5 s",
        "Ours, 1 s",
        "Ours, 1 s, `loss=squared`",
        "Our worst split, 2.5 s",
        "Most operations",
    )
    for name, source in TABLES.items():
        theirs, ours, sizes = [], [], []
        for seed, x, y, train, test in splits(data, source):
            common = {
                "allowed_symbols": SYMBOLS,
                "objectives": ["r2"],
                "max_time": 5,
                "generations": 10**6,
            }
            rivals = [
                operon(x[train], y[train], random_state=seed, **common, **each)[0]
                for each in OPERON
            ]
            models = [
                api.fit(x[train], y[train], seconds=seconds, seed=seed, threads=1, loss=loss)
                for seconds, loss in ((2.5, "auto"), (1, "auto"), (1, "squared"))
            ]
            theirs.append([r_squared(each, np.asfortranarray(x[test]), y[test]) for each in rivals])
            ours.append([r_squared(each, x[test], y[test]) for each in models])
            sizes += [each.operations for each in models]
        scores = [
            np.median(theirs, axis=0).max(),
            *np.median(ours, axis=0),
            np.min(ours, axis=0)[0],
        ]
        row(name, *(f"{score:.4f}" for score in scores), max(sizes))


def laws(data):
    heading("Table", "Formulas in 2.5 s, and how often")
    for name, (file, target, *ignore) in LAWS.items():
        options = [
            "--data",
            data / file,
            "--target",
            target,
            *(f"--ignore={each}" for each in ignore),
        ]
        found = [
            run(*options, "--seconds=2.5", "--threads=1", "--seed", seed)["readable"]
            for seed in SEEDS
        ]
        row(name, ", ".join(f"`{each}` ×{found.count(each)}" for each in dict.fromkeys(found)))


def nguyen(_):
    heading("Nguyen", "Exact, of 10", "Median seconds")
    for number in range(1, 13):
        target, exact, seconds = TARGETS[f"nguyen-{number}"].settings, 0, []
        names = list(target.variables)
        low, high = map(float, target.variables["x"][2:].split(",")[:2])
        for seed in range(100, 110):
            result = run(
                "--preset", f"nguyen-{number}", "--seconds=10", "--threads=1", "--seed", seed
            )
            fresh = np.random.default_rng(seed).uniform(
                1.5 * low - high / 2, 1.5 * high - low / 2, (len(names), 1000)
            )
            truth, found = (
                to_program(parse(f, names), names).predict(fresh)
                for f in (target.formula, result["formula"])
            )
            defined = np.isfinite(truth)
            exact += np.linalg.norm((found - truth)[defined]) < 1e-9 * np.linalg.norm(
                truth[defined]
            )
            seconds.append(result["seconds"])
        row(number, exact, f"{median(seconds):.2f}")


def degree13(_):
    (problem,) = Setup.prepare(load("degree13")).problems.values()
    models = [
        api.fit(problem.inputs.T, problem.targets, seconds=1, seed=seed, threads=1)
        for seed in range(100, 120)
    ]
    errors = [problem.error(model.program.predict(model.rows.inputs)) for model in models]
    heading("Degree 13 in 1 s", "Median error", "Worst")
    row(
        f"{sum(error < 0.01 for error in errors)} of 20 under 0.01",
        f"{median(errors):.2g}",
        f"{max(errors):.2g}",
    )


def million(_):
    with scratch() as folder:
        save_table(path := Path(folder, "large.csv"), *friedman(1_000_000, 0))
        result = run("--data", path, "--target=y", "--seconds=5", "--threads=1")
    heading("1,000,000 × 10, --seconds 5", "Whole command", "Peak memory", "R²")
    row(
        f"{result['seconds']:.2f} s",
        f"{result['wall']:.1f} s",
        f"{result['memory']:.0f} MB",
        f"{result['r2']:.4f}",
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    machine()
    for part in (tables, softness, laws, nguyen, degree13, million):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]).resolve())
