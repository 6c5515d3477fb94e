"""Functions and blends that a user types as formulas work, or are refused with a reason."""

from pathlib import Path

import pytest

from tests.support.presets import LINEAR


def test_a_typed_plain_blend_gives_the_papers_history(mwm):
    options = ["run", *LINEAR, "--preset=degree13-gammas", "--set=gamma=0.7", "--generations=8"]
    typed = mwm.json(*options, "--set=blend=gamma*new + (1 - gamma)*old")
    assert mwm.log(typed["record"]) == mwm.log(mwm.json(*options)["record"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (
            "blend=old + gamma*tanhh(new - old)",
            "Did you mean 'tanh'? That is at column 13: old + gamma* --> tanhh(",
        ),
        ("define.f=a^2 + c", "'f' under [define] is no formula in a and b. Unknown variable 'c'"),
        ("define.f=a^2 + c", "column 7: a^2 +  --> c"),
        ("define.f=a + * b", "column 5: a +  --> * b"),
        ("define.f=__import__('os').system('touch ran')", "is not part of a formula"),
        ("define.f=f(a)", "Unknown function 'f'"),
        ("define.sin=a", "is taken"),
        ("define.t1=a", "is taken"),
        ("define.x=a", "the name of a variable too"),
        ("blend=saturate", "Did you mean 'saturating'?"),
        ("blend=old*gamma", "never reads new"),
    ],
)
def test_a_bad_formula_is_pointed_at(mwm, setting, message):
    assert message in mwm.refusal("run", *LINEAR, f"--set={setting}")
    assert not Path("ran").exists()


def test_definitions_that_double_at_each_step_are_refused(mwm):
    steps = [f"--set=define.f{n}=f{n - 1}(f{n - 1}(a))" for n in range(1, 40)]
    assert "more than 200 operations" in mwm.refusal("run", *LINEAR, "--set=define.f0=a*a", *steps)
