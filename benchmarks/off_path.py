"""Speed beside the papers' settings, on one core: python benchmarks/off_path.py DATA"""

import sys
from pathlib import Path
from statistics import median

import numpy as np
from common import heading, machine, operon, rate, row, run, save_table, scratch
from formulas import TABLES, splits

from mwm.core import api
from mwm.core.record.reader import Record
from mwm.core.report.exports.population import populations

RUNS = 8
ONE = ["--threads=1", "--seed=1"]


def nodes(_):
    heading("`clegg-sextic`, nodes", "Evaluations a second", "Cost against 50 nodes", "Peak memory")
    options = ["--preset=clegg-sextic", "--generations=100", *ONE]
    rounds = [
        [
            run(*options, f"--set=nodes={n}", f"--runs={runs}")
            for n, runs in ((50, 20), (500, 20), (2000, 2))
        ]
        for _ in range(3)
    ]
    for place, count in enumerate((50, 500, 2000)):
        own = [each[place] for each in rounds]
        cost = median(rate(each[0]) / rate(each[place]) for each in rounds)
        row(count, f"{median(map(rate, own)):,.0f}", f"{cost:.1f}", f"{own[0]['memory']:.0f} MB")


def blends(_):
    heading("`degree13` at γ 0.7", "Evaluations a second", "Cost against the plain blend")
    options = ["--preset=degree13-gammas", "--set=gamma=0.7", "--generations=40", "--runs=8", *ONE]
    settings = [
        "blend=linear",
        "blend=saturating",
        "blend=gamma*new + (1 - gamma)*old",
        "blend=old + gamma*tanh(new - old)",
        "blend=average",
        "selection=lexicase",
        "linear_scaling=true",
        "instructions=general",
    ]
    rounds = [[rate(run(*options, f"--set={each}")) for each in settings] for _ in range(3)]
    for place, setting in enumerate(settings):
        cost = median(each[0] / each[place] for each in rounds)
        row(f"`{setting}`", f"{median(each[place] for each in rounds):,.0f}", f"{cost:.1f}")


def executed(path, run):
    """Live lines of the offspring that were run. A copy of its parent reuses that one's error."""
    with Record(path) as record:
        (arm,), total = record.snapshot().arms, 0
        for population in populations(record, arm, run, range(1, record.last + 1)):
            new = [
                member.born == population.generation
                and (member.parent is None or member.parent.genome != member.genome)
                for member in population.individuals
            ]
            # Those that were replaced within their generation are taken to be like the rest.
            born = sum(member.born == population.generation for member in population.individuals)
            total += population.effective_lengths[new].sum() * len(new) / born
    return total


def airfoil(data):
    heading("Airfoil, + − × ÷", "Instructions × rows a second", "Operon's nodes × rows", "Ratio")
    _, x, y, *_ = next(iter(splits(data, TABLES["Airfoil"])))
    for gamma in (1, 0.7):
        rounds = []
        for seed in range(3):
            with scratch() as folder:
                save_table(table := Path(folder, "a.csv"), x, y)
                result = api.run(
                    "degree13-gammas",
                    data=table,
                    target="y",
                    test_share=0,
                    gamma=gamma,
                    runs=RUNS,
                    generations=40,
                    seed=seed,
                    threads=1,
                    out=Path(folder, "a"),
                )
                lines = sum(executed(result.path, run) for run in range(1, RUNS + 1))
                ours = lines * len(y) / result.summary["seconds"]
            symbols = "add,sub,mul,div,constant,variable"
            fit, seconds = operon(
                x,
                y,
                random_state=seed,
                allowed_symbols=symbols,
                population_size=1000,
                generations=39,
                optimizer_iterations=0,
            )
            length = np.mean([each.Genotype.Length for each in fit.individuals_])
            rounds.append((ours, fit.stats_["evaluation_count"] * length * len(y) / seconds))
        ours, theirs = map(median, zip(*rounds, strict=True))
        row(
            f"γ {gamma}",
            f"{ours / 1e9:.1f} G",
            f"{theirs / 1e9:.1f} G",
            f"{median(a / b for a, b in rounds):.1f}",
        )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    machine()
    for part in (nodes, blends, airfoil):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]).resolve())
