import os
import re
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from conftest import CARTESIAN, COMMAND, FIT, LINEAR, ROOT

from mwm.core.driver import recording, sessions
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Event, Fork, Seed
from mwm.core.experiment.setup import Setup
from mwm.core.record.reader import Record
from mwm.core.settings.load import load

ALL = pytest.mark.parametrize(
    "preset", [LINEAR, CARTESIAN, FIT], ids=["linear", "cartesian", "fit"]
)
FIXTURES = ROOT / "tests" / "records"


def last_generation(path):
    if not Path(path).exists():
        return 0
    with Record(path) as record:
        return record.last


def small_session(preset="degree13"):
    return sessions.start(Setup.prepare(load(preset, {"runs": 2, "population": 30})))


def wait_for(process, path, generation):
    while last_generation(path) < generation:
        assert process.poll() is None
        time.sleep(0.02)


@ALL
def test_threads_and_resuming_do_not_change_the_log(mwm, preset):
    mwm("run", *preset, "--generations", 12, "--threads", 1, "--out", "whole.mwm")
    mwm("run", *preset, "--generations", 5, "--threads", 2, "--out", "first.mwm")
    Path("first.mwm").rename("moved.mwm")
    mwm("resume", "moved.mwm", "--generations", 12, "--headless")
    assert mwm.log("moved.mwm") == mwm.log("whole.mwm")
    assert mwm.log(mwm.json("run", *preset, "--generations", 12, "--seed", 6)["record"]) != mwm.log(
        "whole.mwm"
    )


@pytest.mark.parametrize("preset", [LINEAR, CARTESIAN], ids=["linear", "cartesian"])
def test_a_generic_processor_gives_the_same_log(mwm, preset):
    mwm("run", *preset, "--generations", 15, "--out", "here.mwm")
    command = [COMMAND, "run", *preset, "--generations", "15", "--out", "generic.mwm"]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
    assert mwm.log("generic.mwm") == mwm.log("here.mwm")


STEERED = {
    "gamma-adaptive": {
        3: Change("soft", {"gamma": 0.4}),
        5: Fork("adaptive", "wild", {"crossover_rate": 0.1}),
        8: Seed("hard", "R2 := X; R1 := R1 * R2"),
    },
    "noisy-target": {4: Change("hard", {"umda": "guide", "tournament": 4})},
    "clegg-septic": {
        3: Change("umda", {"umda_rate": 0.1}),
        5: Fork("crossover", "soft", {"gamma": 0.8}),
    },
}


@pytest.mark.parametrize("preset", STEERED)
def test_a_steered_experiment_resumes_and_replays(mwm, preset):
    setup = Setup.prepare(load(preset, {"runs": 3, "population": 30, "generations": 14}))

    def advance(driver, last):
        due = [Event(*each) for each in STEERED[preset].items() if each[0] > driver.generation]
        driver.run(due, until=last)

    with sessions.start(setup, Path("whole.mwm")).driver as driver:
        advance(driver, 14)
    with sessions.start(setup, Path("parts.mwm")).driver as driver:
        advance(driver, 3)
    for last in (5, 9, 11, 14):
        driver, recorder = sessions.resume(Path("parts.mwm"))
        advance(driver, last)
        # Every other stop leaves a history that runs ahead of its checkpoint.
        recorder.save() if last in (5, 11) else recorder.writer.commit()
        recorder.writer.close()
    result = mwm.json("replay", "whole.mwm")
    assert mwm.log("parts.mwm") == mwm.log("whole.mwm") == mwm.log(result["record"])
    flagged = {row["arm"] for row in mwm.rows("whole.mwm") if row["steered"] == "1"}
    assert flagged == {
        getattr(command, "name", command.arm) for command in STEERED[preset].values()
    }
    assert flagged == {arm["name"] for arm in result["arms"] if arm["steered"]}


def test_a_fork_without_a_change_is_its_sources_twin():
    with small_session().driver as driver:
        driver.run([Event(1, Fork("soft", "twin", {}))], until=2)
        with pytest.raises(UserError, match="gamma"):
            driver.apply(Fork("soft", "bad", {"gamma": 2}))
    soft, _, twin = driver.snapshot.arms
    assert soft.figures.tobytes() == twin.figures.tobytes()
    assert driver.snapshot.evaluations == 2 * 2 * 30 + 3 * 2 * 30


@pytest.mark.parametrize("preset", ["gamma-adaptive", "clegg-septic"])
def test_kill_9_at_random_moments_loses_nothing(mwm, preset, random):
    """The child saves all the time, so that many kills land inside a commit or a checkpoint."""
    eager = (
        f"import {recording.__name__} as r;"
        "r.COMMIT_SECONDS, r.CHECKPOINT_SECONDS, r.PATIENCE = 0, .01, 0;"
        "from mwm.tui.cli.main import main; main()"
    )
    python = [str(Path(COMMAND).with_name("python")), "-c", eager]
    options = [
        "--preset",
        preset,
        "--runs",
        "8",
        "--seed",
        "3",
        "--set",
        "population=24",
        "--set",
        "noise=0.1",
        "--set",
        "period=7",
    ]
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
    assert (
        failed.returncode == 2 and "disk full" in failed.stderr and "Traceback" not in failed.stderr
    )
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


def test_files_that_are_not_good_records_are_refused_and_left_alone(mwm):
    mwm("run", *LINEAR, "--generations", 3, "--out", "good.mwm")
    good = Path("good.mwm").read_bytes()
    for name, content in {
        "text": b"x,y\n" * 99,
        "empty": b"",
        "half": good[:16384],
        "most": good[:-9],
        "newer": good,
    }.items():
        Path(name).write_bytes(content)
    for name, statement in (
        ("newer", "PRAGMA user_version = 99"),
        ("foreign", "CREATE TABLE t (x)"),
    ):
        with closing(sqlite3.connect(name)) as database:
            database.execute(statement)
    messages = dict.fromkeys(["text", "empty", "foreign"], "not an mwm-tui record")
    for name, message in (
        messages | {"half": "cut short", "most": "cut short", "newer": "Upgrade"}
    ).items():
        before = Path(name).read_bytes()
        assert message in mwm.refusal("resume", name, "--headless")
        assert message in mwm.refusal("export", name, "out.csv")
        assert "exists already" in mwm.refusal("run", *LINEAR, "--out", name)
        assert Path(name).read_bytes() == before and not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["papers", "table"])
def test_a_damaged_record_is_refused_or_gives_what_it_gave(mwm, name, random):
    """Numbers and settings have no checksum, so the damage goes everywhere else."""
    source = FIXTURES / f"format-1-{name}.mwm"
    good, log = source.read_bytes(), re.sub(",[^,]*\n", "\n", mwm.log(source))
    with closing(sqlite3.connect(source)) as database:
        texts = database.execute(
            "SELECT value FROM meta UNION SELECT settings FROM arms"
        ).fetchall()
    unchecked = {good.find(text.encode()) + i for (text,) in texts for i in range(len(text))}
    used = [place for place, byte in enumerate(good) if byte and place not in unchecked]
    refused = 0
    for trial in range(60):
        damaged = bytearray(good)
        for place in random.choice(used, 2):
            damaged[place] = random.integers(256)
        Path(path := f"{trial}.mwm").write_bytes(damaged)
        if (outcome := mwm.attempt("export", path, f"{trial}.csv")).status:
            assert outcome.status == 2 and path in outcome.err
            refused += 1
        else:
            # The last column is worked out from genomes, which have no checksum either.
            assert re.sub(",[^,]*\n", "\n", Path(f"{trial}.csv").read_text()) == log
        for command in (
            ["export", path, f"{trial}.py"],
            ["resume", path, "--json", "--generations", 7],
        ):
            outcome = mwm.attempt(*command)
            assert outcome.status == 0 or (outcome.status == 2 and path in outcome.err)
    assert refused > 5


def test_a_fault_in_the_code_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("mwm.core.record.reader.ArmSnapshot", lambda: None)
    with pytest.raises(TypeError), Record(FIXTURES / "format-1-table.mwm") as record:
        record.snapshot()


def test_any_generation_reads_back_as_it_was_live():
    session = small_session("linear-vs-cartesian")
    with session.driver as driver:
        for live in [driver.run(until=n) and driver.snapshot for n in range(1, 9)]:
            for one, other in zip(
                live.arms, session.record.snapshot(live.generation).arms, strict=True
            ):
                assert (one.champions, one.best, one.settings) == (
                    other.champions,
                    other.best,
                    other.settings,
                )
                for name in ("figures", "summary", "umda"):
                    assert getattr(one, name).tobytes() == getattr(other, name).tobytes()
