"""A stated model is printed whichever arm is ahead, and for every target."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.tables import write_table

MIXED_PRESET = """
[problem]
data = "table.csv"
target = "y"

[[arms]]
name = "linear"

[[arms]]
name = "fit"
algorithm = "fit"
"""
# Even the first, random generation of the linear arm beats this model.
POOR_MODEL = ["--preset", "mixed.toml", "--seed", 1, "--model", "a*sin(x)"]


@pytest.fixture
def mixed_preset():
    x = np.linspace(1, 15, 30)
    write_table("table.csv", {"x": x, "y": 2.3 * x**1.4})
    Path("mixed.toml").write_text(MIXED_PRESET)


def test_a_model_is_printed_early_although_another_arm_is_ahead(mwm, mixed_preset):
    assert "Your model:" in mwm.attempt("run", *POOR_MODEL, "--generations", 2).err


def test_a_model_is_in_the_result_if_no_search_follows(mwm, mixed_preset):
    assert "Your model:" in mwm.attempt("run", *POOR_MODEL, "--generations", 1).out


def test_no_seconds_are_refused_if_an_arm_can_only_search(mwm, mixed_preset):
    assert "Only a fit takes --seconds 0" in mwm.refusal("run", *POOR_MODEL, "--seconds", 0)


def test_a_model_is_printed_for_each_target(mwm):
    targets = ["--preset", "fit", "--set", "sweep.target=nguyen-1,nguyen-2"]
    output = mwm.attempt("run", *targets, "--model", "a*x^3 + b*x", "--seconds", 0).out
    assert output.count("Your model:") == 2
    assert "In arm 'fit nguyen-2':" in output
