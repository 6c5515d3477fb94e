"""A record resumes even if its checkpoint cannot be used."""

import os
import subprocess

import numpy as np

from mwm.core.errors import UserError
from mwm.core.search.formulas.search import FitSearch
from mwm.core.search.linear.search import LinearSearch
from tests.support.marks import OWN_KERNELS
from tests.support.paths import COMMAND
from tests.support.presets import FIT, LINEAR
from tests.support.records import edited

DELETE_CHECKPOINT = "DELETE FROM arrays WHERE owner = 'checkpoint'"


def test_a_seed_that_a_later_search_refuses_does_not_stop_a_resume(mwm, monkeypatch):
    def refuse(self, text):
        raise UserError("no")

    mwm("run", *FIT, "--set=start_from=sin(x)", "--generations", 3, "--out", "a.mwm")
    edited("a.mwm", DELETE_CHECKPOINT)
    monkeypatch.setattr(FitSearch, "inject", refuse)
    assert mwm.json("resume", "a.mwm", "--generations", 5)["generation"] == 5


@OWN_KERNELS
def test_a_fit_goes_on_on_another_kind_of_processor(mwm):
    mwm("run", *FIT, "--generations", 4, "--out", "a.mwm")
    before = mwm.log("a.mwm")
    edited("a.mwm", DELETE_CHECKPOINT)
    command = [COMMAND, "resume", "a.mwm", "--headless", "--generations", "6"]
    # Two generations do not repay optimised code.
    other_processor = {"NUMBA_CPU_NAME": "generic", "NUMBA_OPT": "0"}
    subprocess.run(command, env=os.environ | other_processor, check=True)
    assert mwm.log("a.mwm").startswith(before)
    assert mwm.rows("a.mwm")[-1]["generation"] == "6"


def test_a_checkpoint_of_another_shape_is_never_loaded(mwm, monkeypatch):
    mwm("run", *LINEAR, "--generations", 3, "--out", "a.mwm")
    whole = mwm.json("run", *LINEAR, "--generations", 5)
    usual_init = LinearSearch.__init__

    def with_more_state(self, *arguments):
        usual_init(self, *arguments)
        self.state["ages"] = np.zeros(7)

    monkeypatch.setattr(LinearSearch, "__init__", with_more_state)
    mwm("resume", "a.mwm", "--headless", "--generations", 5)
    assert mwm.log("a.mwm") == mwm.log(whole["record"])
