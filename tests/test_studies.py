import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import CARTESIAN, COMMAND, LINEAR

from mwm.core.driver import runner, study
from mwm.core.experiment.setup import Setup
from mwm.core.record.reader import Record
from mwm.tui.cli.options import Options

SWEEP = [
    *LINEAR,
    "--preset=degree13-gammas",
    "--set=sweep.target=degree5,signed9",
    "--runs=7",
    "--generations=6",
]
EASY = [*CARTESIAN, "--set=formula=x*x*x+x", "--set=variables={x='E[-1,1,0.1]'}"]


@pytest.fixture
def in_batches(monkeypatch):
    def switch():
        monkeypatch.setattr(runner, "IN_MEMORY", 0)
        monkeypatch.setattr(study, "BATCH_BYTES", 70_000)

    return switch


def finished_batches(path):
    if not Path(path).exists():
        return 0
    with Record(path) as record:
        return len(record.rows("SELECT * FROM batches"))


def test_a_sweep_makes_an_arm_of_each_combination(mwm):
    names = [arm["name"] for arm in mwm.json("run", *SWEEP)["arms"]]
    assert (
        names[:3] == ["gamma=0.7 degree5", "gamma=0.7 signed9", "gamma=1.0 degree5"]
        and len(names) == 8
    )


@pytest.mark.parametrize("options", [SWEEP, EASY], ids=["linear", "cartesian"])
def test_batches_give_the_same_log_and_results(mwm, in_batches, options):
    whole = mwm.json("run", *options)
    in_batches()
    batched = mwm.json("run", *options)
    assert finished_batches(batched["record"]) > len(batched["arms"])
    assert mwm.log(batched["record"]) == mwm.log(whole["record"])
    assert (batched["arms"], batched["evaluations"]) == (whole["arms"], whole["evaluations"])


def test_a_study_resumes_where_it_stopped_and_past_its_end(mwm, in_batches):
    short, long = (mwm.log(mwm.json("run", *SWEEP, "--generations", n)["record"]) for n in (6, 9))
    in_batches()
    options = Options(
        "degree13-gammas",
        runs=7,
        generations=6,
        seed=5,
        changes=("population=60", "sweep.target=degree5,signed9"),
    )
    settings = options.settings()
    stopping = runner.Runner(1, watch=lambda step: step.done and stopping.controls.stop())
    assert stopping.start(Setup.prepare(settings), Path("a.mwm")).ending == "interrupted"
    assert finished_batches("a.mwm") > 0 and "resume" in mwm.refusal("export", "a.mwm", "a.csv")
    mwm("resume", "a.mwm", "--headless")
    assert mwm.log("a.mwm") == short
    mwm("resume", "a.mwm", "--headless", "--generations", 9)
    assert mwm.log("a.mwm") == long


def test_a_cluster_gives_the_same_log_though_a_worker_is_killed(mwm):
    from distributed import Client

    options = [
        *SWEEP,
        "--set=population=1000",
        "--set=sweep.instructions=F1,F2,F3,F4",
        "--generations=40",
        "--runs=10",
    ]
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
    processes = [
        subprocess.Popen(command, stderr=subprocess.DEVNULL)
        for command in ([*dask, "scheduler", *shared, "--port", "0"], worker, worker)
    ]
    try:
        with Client(scheduler_file="cluster.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        processes.append(
            job := subprocess.Popen(
                [COMMAND, "run", *options, "--scheduler", address, "--out", "far.mwm"]
            )
        )
        while not finished_batches("far.mwm"):
            assert job.poll() is None
            time.sleep(0.05)
        processes[1].kill()
        assert finished_batches("far.mwm") < 32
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
