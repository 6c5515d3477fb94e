"""Evaluations a second beside Operon, on the papers' problems: python benchmarks/speed.py"""

import time
from pathlib import Path
from statistics import median

from common import heading, machine, operon, rate, row, run, scratch

from mwm.core.driver import sessions
from mwm.core.experiment.setup import Setup
from mwm.core.settings.load import load

ROUNDS = 5


def operon_rate(preset, seed):
    """Five runs of 40,000 evaluations, with + − × ÷ and no tuning of constants."""
    (problem,) = Setup.prepare(load(preset)).problems.values()
    settings = {
        "allowed_symbols": "add,sub,mul,div,constant,variable",
        "objectives": ["mae"],
        "population_size": 1000,
        "generations": 39,
        "optimizer_iterations": 0,
    }
    fits = [
        operon(problem.inputs.T, problem.targets, random_state=5 * seed + n, **settings)
        for n in range(5)
    ]
    return sum(fit.stats_["evaluation_count"] for fit, _ in fits) / sum(
        seconds for _, seconds in fits
    )


def overheads(preset, threads):
    """The shares of a whole experiment's time that go to its history and to checkpoints."""
    with scratch() as folder:
        driver, recorder = sessions.start(Setup.prepare(load(preset)), Path(folder, "a"), threads)
        save, saving = recorder.save, []

        def timed_save(patiently=True):
            began = time.perf_counter()
            save(patiently)
            saving.append(time.perf_counter() - began)

        recorder.save, started = timed_save, time.perf_counter()
        with driver:
            driver.run()
        total = time.perf_counter() - started
        return (total - sum(saving) - driver.snapshot.seconds) / total, sum(saving) / total


def main():
    machine()
    heading("Preset", "One thread", "Operon", "Ratio (range)", "Two threads over one")
    for preset, options in (("degree13", ["--generations=40"]), ("clegg-sextic", [])):
        rounds = [
            [
                *(
                    rate(run("--preset", preset, *options, "--seed", seed, "--threads", n))
                    for n in (1, 2)
                ),
                operon_rate(preset, seed),
            ]
            for seed in range(ROUNDS)
        ]
        one, _, theirs = map(median, zip(*rounds, strict=True))
        ratios = [a / c for a, _, c in rounds]
        spread = f"{median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"
        row(
            preset,
            f"{one:,.0f}",
            f"{theirs:,.0f}",
            spread,
            f"{median(b / a for a, b, _ in rounds):.2f}",
        )
    heading("Preset", "Threads", "Recording", "Checkpoints")
    for preset in ("degree13", "clegg-sextic"):
        for threads in (1, 2):
            row(preset, threads, *(f"{share:.1%}" for share in overheads(preset, threads)))


if __name__ == "__main__":
    main()
