"""A seed gives one history, whatever the threads, the processor or the pauses."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.marks import OWN_KERNELS
from tests.support.paths import COMMAND
from tests.support.presets import CARTESIAN, FIT, LINEAR

ALL = pytest.mark.parametrize(
    "preset", [LINEAR, CARTESIAN, FIT], ids=["linear", "cartesian", "fit"]
)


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


@OWN_KERNELS
@pytest.mark.parametrize("preset", [LINEAR, CARTESIAN], ids=["linear", "cartesian"])
def test_a_generic_processor_gives_the_same_log(mwm, preset):
    mwm("run", *preset, "--generations", 15, "--out", "here.mwm")
    command = [COMMAND, "run", *preset, "--generations", "15", "--out", "generic.mwm"]
    subprocess.run(command, env=os.environ | {"NUMBA_CPU_NAME": "generic"}, check=True)
    assert mwm.log("generic.mwm") == mwm.log("here.mwm")
