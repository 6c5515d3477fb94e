"""The installed command works in a real pseudo-terminal."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from mwm.core.record.reader import Record
from tests.support.paths import RELEASED_RECORDS
from tests.support.presets import LINEAR
from tests.support.records import edited
from tests.support.terminal import Terminal

LEAVE_SCREEN = "\x1b[?1049l"


def has_checkpoint(path):
    with Record(path) as record:
        return bool(record.rows("SELECT 1 FROM arrays WHERE owner = 'checkpoint'"))


@pytest.mark.parametrize("ending", ["q", "\x03", signal.SIGTERM])
def test_the_monitor_saves_and_restores_the_terminal(ending):
    terminal = Terminal(*LINEAR, "--out", "a.mwm", NO_COLOR="1")
    terminal.shows("running")
    terminal.child.send(" ")
    terminal.shows("paused")
    terminal.child.send("g0.4\r")  # all at once, as over a slow link
    terminal.shows(r"soft\*? γ 0.4")
    terminal.child.send("+" * 7)
    terminal.shows(r"soft\*? γ 0.75")
    terminal.child.send(ending) if isinstance(ending, str) else terminal.child.kill(ending)
    assert terminal.finish() == (0 if isinstance(ending, str) else 143)
    assert (
        "Record: a.mwm" in terminal.raw.rpartition(LEAVE_SCREEN)[2] and LEAVE_SCREEN in terminal.raw
    )
    assert has_checkpoint("a.mwm")


def test_a_dropped_connection_saves_and_the_monitor_resumes():
    terminal = Terminal(*LINEAR, "--out", "a.mwm")
    terminal.shows("running")
    terminal.child.ptyproc.fileobj.close()
    assert os.waitstatus_to_exitcode(os.waitpid(terminal.child.pid, 0)[1]) == 129
    terminal.child.ptyproc.terminated = terminal.child.terminated = True
    assert has_checkpoint("a.mwm")
    terminal = Terminal("resume", "a.mwm", "--generations", "25")
    terminal.shows("finished +gen 25/25")
    terminal.child.send("q")
    assert terminal.finish() == 0


def test_the_very_first_start_says_that_it_compiles_and_can_be_left(tmp_path):
    terminal = Terminal(*LINEAR, NUMBA_CACHE_DIR=str(tmp_path / "empty"))
    terminal.shows("Compiling kernels")
    terminal.child.send("q")
    assert terminal.finish() == 0 and not Path("mwm-runs").exists()


def test_bad_input_found_late_ends_the_monitor_with_its_message():
    terminal = Terminal("--data", "absent.csv", "--target", "y")
    assert terminal.finish() == 2 and "no table at" in terminal.raw.rpartition(LEAVE_SCREEN)[2]


def test_a_headless_run_has_a_bar_on_a_terminal():
    terminal = Terminal("run", *LINEAR)
    assert terminal.finish() == 0 and "━" in terminal.raw and "Record: " in terminal.raw


def test_open_says_when_a_record_will_never_have_a_generation():
    edited(shutil.copy(RELEASED_RECORDS / "format-1-table.mwm", "a.mwm"), "DELETE FROM generations")
    terminal = Terminal("open", "a.mwm")
    assert terminal.finish() == 2 and "no complete generation" in terminal.raw
