"""A record survives signals, full disks and other processes."""

import resource
import signal
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import pytest

from mwm.core import api
from mwm.core.driver import recording
from mwm.core.errors import UserError
from mwm.core.record.reader import Record
from tests.support.paths import COMMAND
from tests.support.presets import LINEAR
from tests.support.records import small_session


def last_generation(path):
    if not Path(path).exists():
        return 0
    with Record(path) as record:
        return record.last


def wait_for(process, path, generation):
    """Wait until a process has saved a generation, and fail if it ends before."""
    while last_generation(path) < generation:
        assert process.poll() is None
        time.sleep(0.02)


@pytest.mark.parametrize("preset", ["gamma-adaptive", "clegg-septic"])
def test_kill_9_at_random_moments_loses_nothing(mwm, preset, random):
    """The child saves all the time, so that many kills land inside a commit or a checkpoint."""
    eager = (
        f"import {recording.__name__} as r;"
        "r.COMMIT_SECONDS, r.CHECKPOINT_SECONDS, r.PATIENCE = 0, .01, 0;"
        "from mwm.tui.cli.main import main; main()"
    )
    python = [str(Path(COMMAND).with_name("python")), "-c", eager]
    options = [f"--preset={preset}", "--runs=8", "--seed=3"]
    options += ["--set=population=24", "--set=noise=0.1", "--set=period=7"]
    mwm("run", *options, "--generations", 1, "--out", "killed.mwm")
    logs = []
    for _ in range(10):
        command = [*python, "resume", "killed.mwm", "--headless", "--generations", "1000000"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            wait_for(process, "killed.mwm", last_generation("killed.mwm") + 1)
            time.sleep(random.uniform(0, 0.05))
            process.kill()
        logs.append(mwm.log("killed.mwm"))
    total = last_generation("killed.mwm") + 3
    mwm("resume", "killed.mwm", "--headless", "--generations", total)
    whole = mwm.log(mwm.json("run", *options, "--generations", total)["record"])
    assert mwm.log("killed.mwm") == whole
    assert all(whole.startswith(log) for log in logs)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_a_checkpoint_and_a_second_writer_is_refused(mwm, number):
    command = [COMMAND, "run", *LINEAR, "--generations", "1000000", "--out", "a.mwm"]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        try:
            wait_for(process, "a.mwm", 1)
            assert "Another process is writing" in mwm.refusal("resume", "a.mwm", "--headless")
        finally:
            process.send_signal(number)
    assert process.returncode == 128 + number
    with Record("a.mwm") as record:
        assert record.rows("SELECT 1 FROM arrays WHERE owner = 'checkpoint'")
    assert [path.name for path in Path().iterdir()] == ["a.mwm"]


def test_a_full_disk_keeps_the_last_good_state(mwm):
    mwm("run", *LINEAR, "--generations", 3, "--out", "a.mwm")
    room = Path("a.mwm").stat().st_size + 8192
    failed = subprocess.run(
        [COMMAND, "resume", "a.mwm", "--headless", "--generations", "3000"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
    )
    assert failed.returncode == 2
    assert "disk full" in failed.stderr
    assert "Traceback" not in failed.stderr
    mwm("resume", "a.mwm", "--headless", "--generations", 20)
    assert mwm.log("a.mwm") == mwm.log(mwm.json("run", *LINEAR, "--generations", 20)["record"])


def test_nothing_is_written_after_a_failed_write():
    session = small_session()
    session.record.rows("PRAGMA max_page_count = 1")
    with pytest.raises(UserError, match="full"):
        session.driver.run(until=1000)
    session.record.rows("PRAGMA max_page_count = 100000")
    with pytest.raises(UserError, match="full"), session.driver:
        session.driver.run(until=1000)


def test_a_reader_that_keeps_its_lock_holds_up_only_the_saving(mwm, caplog):
    reader = None

    def progress(step):
        nonlocal reader
        if step.done == 2:
            reader = sqlite3.connect("a.mwm", check_same_thread=False)
            reader.executescript("BEGIN; SELECT * FROM meta")
            time.sleep(0.6)  # until a commit is due
        if step.done == 9:
            assert "another program is reading" in caplog.text
            threading.Timer(1.5, reader.close).start()

    api.run("degree13", runs=1, generations=9, population=9, out="a.mwm", progress=progress)
    assert api.Result("a.mwm").summary["generation"] == 9
