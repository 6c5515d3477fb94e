"""Changes, seeds and forks are recorded, and give the same history again."""

from pathlib import Path

import pytest

from mwm.core.driver import sessions
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Change, Event, Fork, Seed
from mwm.core.experiment.setup import Setup
from mwm.core.record.reader import Record
from mwm.core.settings.load import load
from tests.support.paths import ROOT
from tests.support.populations import SEED, assert_agrees_with_the_log
from tests.support.records import small_session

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
