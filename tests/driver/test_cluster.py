"""A study on a cluster gives the same log, and says what is wrong with the cluster."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.support.paths import COMMAND
from tests.support.presets import LINEAR, SWEEP
from tests.support.records import finished_batches


def test_a_cluster_gives_the_same_log_though_a_worker_is_killed(mwm):
    """One worker is frozen until it is killed, so that it is sure to die with a batch in hand."""
    from distributed import Client

    options = [*SWEEP, "--set=sweep.instructions=F1,F2,F3,F4", "--generations=40", "--runs=10"]
    local = mwm.json("run", *options)
    dask = [sys.executable, "-m", "dask"]
    shared = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        "cluster.json",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    worker = [*dask, "worker", *shared, "--nthreads", "1", "--no-nanny", "--local-directory", "."]
    scheduler, victim, survivor = (
        subprocess.Popen(command, stderr=subprocess.DEVNULL)
        for command in ([*dask, "scheduler", *shared, "--port", "0"], worker, worker)
    )
    processes = [scheduler, victim, survivor]
    try:
        with Client(scheduler_file="cluster.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            addresses = {pid: address for address, pid in client.run(os.getpid).items()}
            victim.send_signal(signal.SIGSTOP)
            job = subprocess.Popen(
                [COMMAND, "run", *options, "--scheduler", client.scheduler.address, "--out=far.mwm"]
            )
            processes.append(job)
            while not (finished_batches("far.mwm") and client.processing()[addresses[victim.pid]]):
                assert job.poll() is None
                time.sleep(0.05)
        assert finished_batches("far.mwm") < 32
        victim.kill()
        assert job.wait(200) == 0
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert mwm.log("far.mwm") == mwm.log(local["record"])


def test_a_missing_extra_says_how_to_get_it(mwm, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert 'pip install ".[cluster]"' in mwm.refusal("run", *LINEAR, "--scheduler", "127.0.0.1:1")
    assert not Path("mwm-runs").exists()


# This is the command, but it gives a lost scheduler up sooner.
IMPATIENT = (
    "from mwm.core.driver import workers; workers.CONNECT_SECONDS = 3;"
    "from mwm.tui.cli.main import main; main()"
)


def test_a_cluster_says_that_it_has_no_workers_and_that_its_scheduler_is_gone():
    local = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask", "scheduler", *local]
    with subprocess.Popen(dask, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            address = next(
                m[0] for line in scheduler.stderr if (m := re.search(r"tcp://\S+", line))
            )
            command = [sys.executable, "-c", IMPATIENT, "run", *LINEAR, "--scheduler", address]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
                try:
                    assert "has no workers" in job.stderr.readline()
                    scheduler.kill()
                    assert "lost its scheduler" in job.stderr.read() and job.wait() == 2
                finally:
                    job.kill()
        finally:
            scheduler.kill()
