"""The linear search follows the plain loop and the paper's table."""

from pathlib import Path

import numpy as np
import pytest

from mwm.core.record.reader import Record
from mwm.core.search.linear.paper_set import INSTRUCTIONS, SET_SIZES
from mwm.core.search.random_streams import streams
from tests.support import reference
from tests.support.presets import LINEAR


def column(rows, name, **wanted):
    return np.array([float(row[name]) for row in rows if wanted.items() <= row.items()])


@pytest.mark.parametrize(
    ("gamma", "instructions", "size"), [(1, "F2", 40), (0.7, "F4", 30), (0.5, "F1", 4)]
)
def test_the_engine_follows_the_plain_loop_exactly(mwm, gamma, instructions, size):
    options = [
        f"--set={each}"
        for each in (f"population={size}", f"instructions={instructions}", "max_length=70")
    ]
    record = mwm.json("run", *LINEAR, *options, "--gamma", gamma, "--generations", 10)["record"]
    rows = [row for row in mwm.rows(record) if (row["arm"], row["run"]) == ("soft", "1")]
    random, best = reference.SplitMix(int(streams(5, 0, range(1))[0])), np.inf
    plain = reference.evolve_linear(
        random, INSTRUCTIONS[: SET_SIZES[instructions]], gamma, size, 10, 70
    )
    for generation, (row, (errors, lengths)) in enumerate(zip(rows, plain, strict=True), 1):
        best = min(best, *errors)
        assert float(row["median"]) == np.median(errors)
        assert float(row["mean_length"]) == np.mean(lengths)
        assert float(row["best"]) <= best
        assert int(row["evaluations"]) == generation * size


def test_degree_13_matches_the_reference_table(mwm):
    """Within three standard errors at 100 runs. benchmarks/reference.py takes 1,000."""
    result = mwm.json(
        "run", "--preset", "degree13-gammas", "--runs", 100, "--generations", 40, "--seed", 1
    )
    rows = mwm.rows(result["record"])
    table = {
        0.7: (0.473, 1.07, 365),
        1.0: (0.168, 3.14, 345),
        0.5: (0.457, 1.07, 220),
        0.3: (0.311, 1.15, 71),
    }
    for arm in result["arms"]:
        solved, median, length = table[arm["gamma"]]
        best, lengths = (
            column(rows, name, arm=arm["name"], generation="40") for name in ("best", "mean_length")
        )
        assert abs(arm["solved"] / 100 - solved) < 0.3 * (solved * (1 - solved)) ** 0.5
        assert abs(np.mean(best < median) - 0.5) < 0.15
        assert abs(lengths.mean() - length) < 0.3 * lengths.std()


@pytest.mark.parametrize(
    ("preset", "variant"),
    [
        ("degree13-mixed", {}),
        ("gamma-evolved", {}),
        ("gamma-rising", {}),
        ("gamma-adaptive", {}),
        ("blend-average", {"blend": "average"}),
        ("blend-saturating", {"blend": "saturating"}),
    ],
)
def test_the_search_scored_what_the_listing_says(mwm, preset, variant):
    result = mwm.json("run", *LINEAR, "--preset", preset, "--generations", 12)
    best = result["arms"][0]["best"]
    assert best["error"] == reference.linear_error(best["program"], best["gamma"], **variant)
    assert (
        best["error"]
        == column(mwm.rows(result["record"]), "best", arm=result["arms"][0]["name"]).min()
    )


def test_a_change_of_gamma_rescores_without_counting(mwm):
    text = (
        mwm("presets", "degree13")
        + '[[schedule]]\ngeneration = 5\narm = "soft"\nset = { gamma = 0 }\n'
    )
    Path("own.toml").write_text(text)
    result = mwm.json("run", *LINEAR, "--preset", "own.toml", "--generations", 7)
    rows = mwm.rows(result["record"])
    after = {"arm": "soft", "generation": "6"}
    assert column(rows, "best", **after) == pytest.approx(25.795762117266)
    assert not column(rows, "improved", **after).any()
    assert set(column(rows, "evaluations", **after)) == {360}
    assert result["arms"][0]["best"]["gamma"] == 0.7


def test_gamma_schedules(mwm):
    def gammas(preset):
        rows = mwm.rows(mwm.json("run", *LINEAR, "--preset", preset)["record"])
        return (column(rows, name, arm=preset[6:], run="1") for name in ("gamma", "improved"))

    np.testing.assert_allclose(next(gammas("gamma-rising")), np.linspace(0.5, 1, 40))
    gamma, improved = gammas("gamma-adaptive")
    falls, rises = np.flatnonzero(np.diff(gamma) < 0), np.flatnonzero(np.diff(gamma) > 0)
    assert len(falls) and not any(improved[i - 2 : i + 1].any() for i in falls)
    assert len(rises) and improved[rises].all()


def test_targets_that_move_and_are_noisy(mwm):
    rows = mwm.rows(mwm.json("run", *LINEAR, "--preset", "moving-target")["record"])
    assert {row["target"] for row in rows if row["generation"] == "11"} == {"binary12"}
    identity = mwm.json(
        "run", *LINEAR, "--preset", "noisy-target", "--gamma", 0, "--generations", 15
    )
    assert len(set(column(mwm.rows(identity["record"]), "best", arm="soft"))) == 3


def test_an_observing_umda_changes_nothing_and_a_guiding_one_does(mwm):
    def outcome(*settings):
        record = mwm.json("run", *LINEAR, "--generations", 8, *(f"--set={s}" for s in settings))[
            "record"
        ]
        with Record(record) as opened:
            return mwm.log(record), opened.snapshot().arms[0].umda

    (slow, even), (fast, uneven) = outcome(), outcome("umda_rate=1")
    assert slow == fast != outcome("umda_rate=1", "umda=guide")[0]
    assert uneven.sum() == pytest.approx(1) and uneven.std() > 10 * even.std() > 0


def test_a_tiny_population_keeps_its_best_ever(mwm):
    heavy = ["--set=population=4", "--set=crossover_rate=0", "--set=point_mutations=20"]
    rows = mwm.rows(mwm.json("run", *LINEAR, *heavy)["record"])
    assert (np.diff(column(rows, "best", arm="hard", run="1")) <= 0).all()
