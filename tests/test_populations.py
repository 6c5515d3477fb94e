"""The inside of a run, without the screen."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import reference
from conftest import CARTESIAN, FIT, LINEAR, ROOT

from mwm.core import api
from mwm.core.driver import sessions
from mwm.core.experiment.commands import Change, Fork, Seed
from mwm.core.experiment.setup import Setup
from mwm.core.record.reader import Record
from mwm.core.settings.load import load

SEED = "R2 := X; R1 := R1 * R2; R1 := R1 + R2"


def exported(mwm, record, *more):
    mwm("export", record, "population.csv", "--population", "--force", *more)
    groups = {}
    for row in csv.DictReader(Path("population.csv").read_text().splitlines()):
        groups.setdefault((row["arm"], row["generation"]), []).append(row)
    return groups


def assert_agrees_with_the_log(mwm, record, run):
    groups = exported(mwm, record, "--run", run)
    logged = [row for row in mwm.rows(record) if row["run"] == str(run)]
    assert len(groups) == len(logged)
    for row in logged:
        members = groups[row["arm"], row["generation"]]
        errors = [float(each["error"]) for each in members]
        assert min(errors) == errors[0]
        if errors[0] != float(row["best"]):  # a tournament drew the best twice, and replaced it
            found = api.Result(record).population(row["arm"], run, int(row["generation"]))
            assert found.model().error == float(row["best"]) < errors[0]
            assert found.best[0] not in [each[0] for each in found.individuals]
        assert np.median(errors) == float(row["median"])
        assert np.mean([int(each["length"]) for each in members]) == float(row["mean_length"])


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
    shutil.copy(ROOT / "tests" / "records" / "format-1-papers.mwm", "old.mwm")
    groups, log = exported(mwm, "old.mwm", "--run", 1), mwm.rows("old.mwm")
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
        assert born == found.figures[2] - 80


def test_soft_assignment_makes_small_changes_and_hard_makes_none_or_large_ones():
    result = api.run("degree13", runs=1, generations=25, seed=1)
    soft, hard = (result.population(arm).operators["homologous"] for arm in ("soft", "hard"))
    small = [np.sum(np.abs(each.changes) < 0.1) / each.offspring for each in (soft, hard)]
    assert small[0] > 3 * small[1] and hard.equal > 3 * soft.equal
    assert soft.better + soft.equal + soft.worse == pytest.approx(1) and soft.gain < 0 < soft.loss


@pytest.mark.parametrize("preset", ["degree13", "degree13-mixed", "gamma-evolved", "blend-average"])
def test_the_stepper_follows_the_plain_reference(preset):
    result = api.run(preset, runs=1, generations=6, population=100, seed=1)
    model = result.best(result.settings.arms[0].name)
    steps, variant = model.steps(0.5), {"blend": "average"} if "average" in preset else {}
    assert steps[-1].registers["R1"] == model.predict([0.5])[0]
    for count, step in enumerate(steps, 1):
        plain = reference.run_linear(model.program.listing[:count], 0.5, model.gamma, **variant)
        assert step.registers["R1"] == pytest.approx(plain)
        for _, new, old, gamma, result, *_ in step.assignments:
            assert result == (new if gamma == 1 else gamma * new + (1 - gamma) * old)


def test_the_graph_as_dot_computes_the_program(mwm):
    record = mwm.json("run", *CARTESIAN, "--generations", 30)["record"]
    mwm("export", record, "a.dot", "--run", 3)
    text, values = Path("a.dot").read_text(), {}
    for node, label in re.findall(r'(v\d+) \[label="([^"]*)"', text):
        operands = [values[each] for each in re.findall(rf"(v\d+) -> {node}\b", text)]
        if len(operands) == 2:
            values[node] = reference.operate(label[-1], *operands)
        else:
            values[node] = operands[0] if operands else {"x": 0.3, "1": 1.0}[label]
    assert label == "output" and values[node] == api.Result(record).best(run=3).predict([0.3])[0]


def test_what_cannot_be_looked_into_says_why(mwm):
    fit, linear = (mwm.json("run", *each, "--generations", 2)["record"] for each in (FIT, LINEAR))
    assert "no populations" in mwm.refusal("export", fit, "a.csv", "--population")
    assert "--run takes 1 to 3" in mwm.refusal("export", linear, "a.csv", "--population")
    assert ".csv or .jsonl" in mwm.refusal("export", linear, "a.py", "--population")
    mwm("export", linear, "a.jsonl", "--population", "--run=1", "--arm=hard")
    assert json.loads(Path("a.jsonl").read_text().splitlines()[0])["operator"] == "initial"


def steered(*script, preset="degree13", stop_early=False):
    """Each entry is a generation to run to, or a command."""
    schedule = [{"generation": 7, "arm": "soft", "set": {"tournament": 3}}] * (preset == "degree13")
    Path("own.toml").write_text(
        (ROOT / "presets" / f"{preset}.toml").read_text("utf-8")
        + "[[schedule]]\ngeneration = 7\narm = 'soft'\nset = { tournament = 3 }\n" * len(schedule),
        "utf-8",
    )
    settings = load("own.toml", {"runs": 3, "population": 200, "seed": 1, "generations": 14})
    driver, _ = sessions.start(Setup.prepare(settings), Path("a.mwm"))
    with driver:
        for each in script:
            driver.run(until=each) if isinstance(each, int) else driver.apply(each)
        if stop_early:
            driver.receivers[0].between = lambda wait: (
                driver.fork.generation < 6 or driver.controls.stop()
            )
            driver.run()


def history(rows, arm, after=0):
    own = (row for row in rows if row["arm"] == arm and int(row["generation"]) > after)
    return [row | {"arm": "", "steered": ""} for row in own]


def test_a_fork_from_the_past_without_a_change_repeats_its_source(mwm):
    steering = [
        2,
        Change("soft", {"gamma": 0.6}),
        5,
        Seed("soft", SEED),
        8,
        Fork("hard", "late", {}),
    ]
    forks = [Fork("soft", "same", {}, 4), 10, Fork("same", "other", {"gamma": 1.0}, 6)]
    steered(*steering, 10, Change("soft", {"gamma": 0.8}), *forks, 14)
    rows = mwm.rows("a.mwm")
    assert history(rows, "same") == history(rows, "soft", 4)
    assert {row["gamma"] for row in history(rows, "other")} == {"1.0"}
    assert len(history(rows, "other")) == 3 * 8
    assert_agrees_with_the_log(mwm, "a.mwm", 3)
    assert mwm.log(mwm.json("replay", "a.mwm")["record"]) == mwm.log("a.mwm")
    mwm("resume", "a.mwm", "--headless", "--generations", 16)
    mwm("report", "a.mwm")
    assert history(rows := mwm.rows("a.mwm"), "same") == history(rows, "soft", 4)


def test_a_cartesian_fork_from_the_past_repeats_its_source(mwm):
    steered(12, Fork("crossover-umda", "same", {}, 3), 14, preset="clegg-sextic")
    rows = mwm.rows("a.mwm")
    assert history(rows, "same") == history(rows, "crossover-umda", 3)


def test_a_fork_that_is_stopped_before_it_has_caught_up_leaves_the_record_whole(mwm):
    steered(12, Fork("soft", "lost", {}, 3), stop_early=True)
    with Record("a.mwm") as record:
        assert (record.last, record.commands(), len(record.arms(12))) == (12, [], 2)
    assert mwm.json("resume", "a.mwm")["generation"] == 14
