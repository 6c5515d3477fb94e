"""Stated models, on one core: python benchmarks/models.py [--nist FOLDER] [--trials 1000]

FOLDER has NIST's nonlinear reference tables as NAME.csv with the target y, and index.csv with the
columns name, model, squares and standard_errors.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
from common import heading, machine, row

from mwm.core import api

# Each has its constants, and its points.
SIMULATED = {
    "Vm*x/(K + x)": ([7.0, 2.0], np.linspace(0.2, 10, 30)),
    "A*exp(-k*x)": ([5.0, 0.5], np.linspace(0, 6, 20)),
    "A*exp(-k*x) + c": ([5.0, 0.8, 1.0], np.linspace(0, 6, 40)),
    "a*x**b": ([2.0, 1.5], np.linspace(1, 10, 25)),
    "top/(1 + (half/x)**n)": ([100.0, 3.0, 1.5], np.geomspace(0.3, 30, 24)),
}


def nist(folder):
    heading("Model", "Loss", "Squares off by", "Standard errors off by", "The same, `loss=squared`")
    passed, entries = np.zeros(2, int), list(csv.DictReader((folder / "index.csv").open()))
    for entry in entries:
        data = np.genfromtxt(folder / f"{entry['name']}.csv", delimiter=",", names=True)
        inputs, cells = {name: data[name] for name in data.dtype.names if name != "y"}, []
        for place, loss in enumerate(("auto", "squared")):
            fit = api.fit(inputs, data["y"], model=entry["model"], loss=loss, seconds=3, threads=1)
            (model,) = fit.models
            squares = np.sum((model.predict(inputs) - data["y"]) ** 2) / float(entry["squares"]) - 1
            # Terms of one shape may come in another order.
            errors = sorted(each.standard_error for each in model.constants)
            off = np.abs(
                np.divide(errors, sorted(map(float, entry["standard_errors"].split()))) - 1
            )
            passed[place] += squares < 1e-6 and off.max() < 0.01
            cells.append((model.loss, f"{squares:.1e}", f"{off.max():.1e}"))
        row(entry["name"], *cells[0], ", ".join(cells[1][1:]))
    print(f"\nOf {len(entries)}: {passed[0]} by default, and {passed[1]} with loss=squared.")


def coverage(trials):
    heading("Model", "Noise", "Each constant", "The curve", "A new row", "Seconds a fit")
    random = np.random.default_rng(0)
    for text, (truth, x) in SIMULATED.items():
        (form,) = api.fit({"x": x}, x, model=text, generations=1).models
        exact, names = form.sympy(named=True), [each.name for each in form.constants]
        y = np.array(
            [float(exact.subs({"x": at, **dict(zip(names, truth, strict=True))})) for at in x]
        )
        for noise, sizes in (("additive", 0.02 * y.max()), ("relative", 0.05 * y)):
            hits, started = [], time.perf_counter()
            for _ in range(trials):
                seen, new = y + sizes * random.normal(size=(2, len(x)))
                (model,) = api.fit({"x": x}, seen, model=text, generations=1, runs=1).models
                band = model.interval({"x": x})
                hits.append(
                    [
                        *(c.low < t < c.high for c, t in zip(model.constants, truth, strict=True)),
                        np.mean((band["low"] < y) & (y < band["high"])),
                        np.mean((band["new_low"] < new) & (new < band["new_high"])),
                    ]
                )
            *each, curve, new = (f"{share:.1%}" for share in np.mean(hits, axis=0))
            seconds = f"{(time.perf_counter() - started) / trials:.2f}"
            row(f"`{text}`", noise, ", ".join(each), curve, new, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--nist", type=Path)
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    machine()
    if options.nist:
        nist(options.nist)
    if options.trials:
        coverage(options.trials)
