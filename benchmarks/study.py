"""A study on two threads and on two local Dask workers: python benchmarks/study.py"""

import logging

from common import heading, machine, row, run
from distributed import LocalCluster

STUDY = ["--preset=study-soft-assignment", "--runs=10"]

if __name__ == "__main__":
    machine()
    heading("2,560 runs on", "Whole command", "Search", "Peak memory of the command")
    results = {"two threads": run(*STUDY, "--threads=2")}
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "silence_logs": logging.ERROR,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster:
        results["two Dask workers"] = run(*STUDY, "--scheduler", cluster.scheduler_address)
    for name, result in results.items():
        row(
            name,
            f"{result['wall']:.1f} s",
            f"{result['seconds']:.1f} s",
            f"{result['memory']:.0f} MB",
        )
