"""Keys steer an experiment, and the monitor shows and records what they did."""

import re
from pathlib import Path

from mwm.core import api
from tests.support.groups import MODEL
from tests.support.monitor import monitor
from tests.support.tables import write_table


async def test_steering_is_shown_recorded_and_replayed(mwm):
    async with monitor("degree13", generations=6, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        await screen.press("+", "=", "-")
        await screen.shows("γ 0.75")
        await screen.enter("g", "7")
        await screen.shows("gamma = 7")
        await screen.press("escape", "a", "u", ")")
        await screen.shows("guiding · rate 0.01")
        await screen.enter("f", "0.4")
        await screen.shows(r"● hard-2\* γ 0.4")  # the fork is selected
        await screen.press("s", "down", "down", "down", "down", "down", "5", "enter")
        await screen.press("t", *"R2 := X")
        await screen.shows("errors 25.7958")
        await screen.press("enter", "c")
        await screen.shows("finished +gen 12/12")
        await screen.press("1")
        await screen.shows(r"\n│ +(\d+ +)+seed ")  # on the axis, at generation 6
        await screen.press("7")
        await screen.shows(
            "(?s)soft: γ 0.8.*umda guide.*forked from hard with γ 0.4.*hard-2: tournament 5.*seeded"
        )
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")


async def test_forking_from_the_past(mwm):
    async with monitor("degree13", generations=30, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        await screen.press("space", *",,,,")
        await screen.shows("looking at gen 10/30")
        await screen.press("f")
        await screen.shows("'soft' at generation 10")
        await screen.press("1", "enter")
        await screen.shows("paused +soft-2 catches up: gen 11/30")
        await screen.press("+", "n", "w")
        await screen.shows("(?s)gen 12/30.*Population · soft-2 .* gen 12")
        await screen.press("space", "0")
        await screen.shows(r"(?s)finished +gen 30/30.*soft-2\* γ 1 ")
        await screen.press("home")
        await screen.shows("looking at gen 1/30")
    own = [row for row in mwm.rows("a.mwm") if (row["arm"], row["run"]) == ("soft-2", "1")]
    assert [(row["generation"], row["gamma"]) for row in own] == [
        (str(g), "1.0") for g in range(11, 31)
    ]


async def test_a_change_is_scored_at_once_and_the_figures_agree(mwm):
    async with monitor(
        "degree13", (140, 45), generations=30, changes=["population=500"], out=Path("a.mwm")
    ) as screen:
        await screen.shows("finished")
        await screen.shows(r"soft γ 0.7 .* solved [1-8]/8")
        await screen.enter("f", "1")
        await screen.shows(r"soft-2\* γ 1 .* solved 0/8")
        await screen.press("a")
        await screen.enter("g", "0.1")
        await screen.shows(r"soft\* γ 0.1 .* solved 0/8")
        await screen.press("c")
        await screen.shows(r"finished +gen 60/60")
        await screen.shows(r"soft +0% \(0–32\) +0% +–")
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")


async def test_a_linear_arm_only_scores_a_formula():
    async with monitor("degree13", generations=1) as screen:
        await screen.shows("finished")
        await screen.press("t", *"x^2")
        await screen.shows("(?s)listing, Enter seeds.*Scored only")


async def test_a_fit_offers_its_own_keys_and_gives_one_error(mwm, random):
    x = random.uniform(1, 2, 40)
    write_table("t.csv", {"x": x, "y": x**2 + random.normal(0, 0.3, 40)})
    async with monitor("fit", data="t.csv", target="y", generations=5, out=Path("a.mwm")) as screen:
        await screen.shows("finished")
        await screen.shows(r"space pause  t try")
        await screen.settle()
        errors = set(re.findall(r"\d operations?(?: ·| ) error (\d[\d.]*)", screen.text))
        await screen.press("?")
        await screen.shows("t scores a formula")
        assert not re.search("γ|UMDA|next arm", screen.text)
    result = api.Result("a.mwm").summary
    assert errors == {f"{result['error']:.3g}"}
    assert result["arms"][0]["median_best"] == result["arms"][0]["best"]["error"]


async def test_a_model_is_typed_into_a_fit_that_has_finished(grouped_table):
    write_table("t.csv", grouped_table)
    given = {"data": "t.csv", "target": "rate", "by": "state", "generations": 3, "runs": 1}
    async with monitor("fit", (140, 45), **given) as screen:
        await screen.shows("finished")
        await screen.enter("t", MODEL)
        await screen.shows(r"(?s)yours · recommended.*Vm +control +160\.\d+ +0\.\d\d .*◆ Vm\*conc")
        await screen.shows("(?s)state ━ .*━ control.*residual against conc")
        await screen.press("o")
        await screen.shows("past the ends")
        await screen.press("w")
        await screen.shows("R1 := Vm")
