"""Any preset or setting either loads or is refused with one message."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.model.lookup import typed_model
from mwm.core.problems.settings import ProblemSettings
from mwm.core.search.algorithms import SETTINGS
from mwm.core.settings.load import load
from mwm.core.settings.presets import built_in
from mwm.core.settings.schema import Settings
from mwm.core.settings.validation import fields_of
from tests.support.presets import LINEAR, SWEEP

KEYS = sorted(
    {key for kind in (Settings, ProblemSettings, *SETTINGS.values()) for key in fields_of(kind)}
    - {"data"}
)
VALUES = [
    "0",
    "-1",
    "3",
    "1e400",
    "nan",
    "true",
    "''",
    "'x'",
    "[]",
    "[1]",
    "[[]]",
    "{}",
    "{x=1}",
    "'degree5'",
    "2020-01-01",
    "9" * 30,
]


@pytest.mark.parametrize(
    "name", [*(name for name in built_in() if name != "fit"), "signed9", "Nguyen-7"]
)
def test_a_printed_preset_runs_as_a_file_of_ones_own(mwm, name):
    Path("own.toml").write_bytes(mwm("presets", name).replace("\n", "\r\n").encode("utf-8-sig"))
    small = ["--runs", 1, "--generations", 2, "--seed", 1, "--set", "population=4"]
    own, named = (mwm.json("run", "--preset", preset, *small) for preset in ("own.toml", name))
    assert own["arms"] == named["arms"] and own["evaluations"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--preset=degre13"], "Did you mean 'degree13'"),
        (["--set=populaton=5"], "Did you mean 'population'"),
        (["--set=blend=averge"], "Did you mean 'average'"),
        (["--set=target=degree14"], "Unknown target 'degree14'"),
        (["--set=sofft.gamma=1"], "Did you mean 'soft'"),
        (["--set=population=many"], "population = many in arm 'soft'"),
        (["--set=population"], "KEY=VALUE"),
        (["--gamma=1.5"], "gamma = 1.5"),
        (["--gamma=nan"], "gamma = nan"),
        (["--runs=0"], "runs = 0"),
        (["--runs=50000001"], "the limit is 100,000,000"),
        (["--set=population=10000000", "--set=max_length=20000"], "GB of memory"),
        (["--set=initial_length=600"], "above max_length"),
        (["--set=hard.name=soft"], "2 arms are called"),
        (["--set=start_from=R9 := X"], "Unknown F2 instruction"),
        (["--set=formula=__import__('os')", "--set=variables={x='U[0,1,9]'}"], "Unknown function"),
        (["--set=formula=log(x)", "--set=variables={x='E[0,1,0.5]'}"], "no value at x = 0"),
        (["--set=formula=x", "--set=variables={x='E[0,1,1e-20]'}"], "past the limits"),
        (["--data=absent.csv", "--target=y"], "no table at"),
    ],
)
def test_bad_input_gets_one_message(mwm, options, message):
    said = mwm.refusal("run", *LINEAR, *options)
    assert message in said and said.count("\n") == 1
    assert not list(Path().glob("mwm-runs/*"))


def test_a_wrong_key_in_a_file_is_named(mwm):
    Path("own.toml").write_text('[problem]\ntarget = "sextic"\n[[arms]]\nname = "a"\ngama = 0.5\n')
    assert "in arm 'a': 'gama'. Did you mean 'gamma'" in mwm.refusal("run", "--preset", "own.toml")


@settings(max_examples=500)
@given(
    st.lists(
        st.one_of(
            st.sampled_from(
                ["[problem]", "[defaults]", "[sweep]", "[[arms]]", "[[schedule]]", "[monitor]"]
            ),
            st.tuples(st.sampled_from([*KEYS, "algorithm", "set"]), st.sampled_from(VALUES)).map(
                " = ".join
            ),
        ),
        max_size=5,
    )
)
def test_any_preset_loads_or_is_refused(lines):
    Path("fuzz.toml").write_text("\n".join(lines))
    try:
        setup = Setup.prepare(load("fuzz.toml", {"target": "degree5"}))
    except UserError as error:
        assert str(error)
    else:
        assert setup.settings.arms


@pytest.fixture(scope="module")
def degree13():
    setup = Setup.prepare(load("degree13"))
    return setup.settings.arms[0], setup.problems["degree13"]


@settings(max_examples=500)
@given(
    st.one_of(
        st.text(max_size=20),
        st.lists(
            st.sampled_from(
                [*"x()+-*/^%;=.,09", "sin", "R1", ":=", "1e999", "pi", "(" * 300, "x+" * 3000]
            )
        ).map("".join),
    )
)
def test_any_typed_program_scores_or_is_refused(degree13, text):
    try:
        model = typed_model(text, *degree13)
    except UserError as error:
        assert str(error)
    else:
        assert model.error >= 0 and model.readable


def test_a_sweep_makes_an_arm_of_each_combination(mwm):
    names = [arm["name"] for arm in mwm.json("run", *SWEEP)["arms"]]
    assert (
        names[:3] == ["gamma=0.7 degree5", "gamma=0.7 signed9", "gamma=1.0 degree5"]
        and len(names) == 8
    )
