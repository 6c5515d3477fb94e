"""The population of any generation can be worked out again, and agrees with the log."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from mwm.core import api
from tests.support import reference
from tests.support.paths import RELEASED_RECORDS
from tests.support.populations import SEED, assert_agrees_with_the_log, exported_populations
from tests.support.presets import CARTESIAN, FIT, LINEAR


@pytest.mark.parametrize(
    "options",
    [
        [*LINEAR, "--set=population=200"],
        [*LINEAR, "--set=population=200", "--preset=moving-target"],
        [*LINEAR, "--set=population=200", "--preset=gamma-evolved"],
        [*LINEAR, "--set=population=200", "--preset=gamma-adaptive", f"--set=start_from={SEED}"],
        [*CARTESIAN, "--gamma=0.8"],
    ],
)
def test_populations_agree_with_the_log(mwm, options):
    record = mwm.json("run", *options, "--generations", 12)["record"]
    before = Path(record).read_bytes()
    assert_agrees_with_the_log(mwm, record, 2)
    assert Path(record).read_bytes() == before


def test_a_run_that_wakes_up_keeps_to_its_own_budget(mwm):
    schedule = "[[schedule]]\ngeneration = 40\nset = { gamma = 0.7 }\n"
    Path("own.toml").write_text(mwm("presets", "clegg-sextic") + schedule, "utf-8")
    result = mwm.json(
        "run", "--preset=own.toml", "--runs=4", "--seed=1", "--evaluations=2500", "--generations=99"
    )
    rows = mwm.rows(result["record"])
    spent = [int(row["evaluations"]) for row in rows[-16:] if row["solved"] == "0"]
    assert min(spent) < max(spent) == 2498
    for run in (1, 2, 3, 4):
        assert_agrees_with_the_log(mwm, result["record"], run)


def test_a_released_record_with_steering_and_a_fork_can_be_looked_into(mwm):
    shutil.copy(RELEASED_RECORDS / "format-1-papers.mwm", "old.mwm")
    groups, log = exported_populations(mwm, "old.mwm", "--run", 1), mwm.rows("old.mwm")
    for row in (row for row in log if row["run"] == "1"):
        errors = [float(each["error"]) for each in groups[row["arm"], row["generation"]]]
        assert np.median(errors) == float(row["median"])


def test_effective_lengths_and_behaviours_are_those_of_the_listings():
    found = api.run("degree13", runs=1, generations=8, population=60, seed=2).population("hard")
    table, outputs = found.table(), set()
    for rank in table["rank"]:
        listing = found.model(rank).program.listing
        live, needed = 0, {"R1"}
        for text in reversed(listing):
            names = re.findall(r"R\d", text)
            if text.startswith("Swap"):
                live += bool(needed & set(names))
                needed = {dict(zip(names, names[::-1], strict=True)).get(n, n) for n in needed}
            elif names[0] in needed:
                live, needed = live + 1, needed - {names[0]} | set(names[1:])
        assert (table["length"][rank - 1], table["effective_length"][rank - 1]) == (
            len(listing),
            live,
        )
        assert table["error"][rank - 1] == reference.linear_error(listing, 1.0)
        outputs.add(
            tuple(round(reference.run_linear(listing, x, 1.0), 7) for x in reference.POINTS)
        )
    assert found.behaviours == len(outputs) < 60


@pytest.mark.parametrize("preset", ["degree13", "clegg-sextic"])
def test_an_ancestry_replays_to_its_program(preset):
    result = api.run(preset, runs=2, generations=60, population=50, seed=3)
    arm = result.settings.arms[0].name
    steps, listing = result.population(arm, 2).ancestry(), []
    for step in steps:
        assert [each.line for each in step.changes if each.sign != "+"] == listing
        before, listing = listing, [each.line for each in step.changes if each.sign != "-"]
        assert step.model.error == step.error and listing == step.model.program.listing
        if step.operator in ("homologous", "point mutation"):
            assert len(before) == len(listing)
        elif step.operator == "crossover" and preset == "degree13":
            assert before[-1] == listing[-1]
    assert listing == result.best(arm, run=2).program.listing and len(steps) > 3
    assert steps[0].operator == "initial"
    assert [step.generation for step in steps] == sorted(step.generation for step in steps)


def test_an_offspring_is_judged_against_its_own_parent():
    for preset in ("degree13", "clegg-septic"):
        found = api.run(preset, runs=1, generations=6, population=80, seed=1).population()
        table = found.table()
        for rank, error, before in zip(
            table["rank"], table["error"], table["parent_error"], strict=True
        ):
            *earlier, last = found.ancestry(rank)
            assert last.error == error
            assert before in (None, error) or before == earlier[-1].model.error
        born = sum(each.offspring for each in found.operators.values())
        assert born == found.figures.evaluations - 80


def test_soft_assignment_makes_small_changes_and_hard_makes_none_or_large_ones():
    result = api.run("degree13", runs=1, generations=25, seed=1)
    soft, hard = (result.population(arm).operators["homologous"] for arm in ("soft", "hard"))
    small = [np.sum(np.abs(each.changes) < 0.1) / each.offspring for each in (soft, hard)]
    assert small[0] > 3 * small[1] and hard.equal > 3 * soft.equal
    assert soft.better + soft.equal + soft.worse == pytest.approx(1) and soft.gain < 0 < soft.loss


def test_what_cannot_be_looked_into_says_why(mwm):
    fit, linear = (mwm.json("run", *each, "--generations", 2)["record"] for each in (FIT, LINEAR))
    assert "no populations" in mwm.refusal("export", fit, "a.csv", "--population")
    assert "--run takes 1 to 3" in mwm.refusal("export", linear, "a.csv", "--population")
    assert ".csv or .jsonl" in mwm.refusal("export", linear, "a.py", "--population")
    mwm("export", linear, "a.jsonl", "--population", "--run=1", "--arm=hard")
    assert json.loads(Path("a.jsonl").read_text().splitlines()[0])["operator"] == "initial"
