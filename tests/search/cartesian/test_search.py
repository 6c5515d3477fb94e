"""The Cartesian search follows the paper and scores what its listings say."""

import re

import numpy as np
import pytest

from mwm.core import api
from mwm.core.record.reader import Record
from mwm.core.search.umda import mean_probabilities
from tests.support import reference
from tests.support.presets import CARTESIAN


def test_the_papers_counting_example():
    def after(*counts):
        table = np.array(counts, float).reshape(1, 2, 1)
        return mean_probabilities(table, table.sum(axis=(1, 2)), np.array([2]), 0.001)[0]

    assert after(0, 0) == pytest.approx([500 / 1000, 500 / 1000])
    assert after(15, 5) == pytest.approx([515 / 1020, 505 / 1020])
    assert after(15 + 18, 5 + 2) == pytest.approx([533 / 1040, 507 / 1040])


def test_the_sextic_matches_the_reference_table(mwm):
    """Within three standard errors at 300 runs. benchmarks/reference.py takes 1,000."""
    arms = mwm.json("run", "--preset", "clegg-sextic", "--runs", 300, "--seed", 1)["arms"]
    table = {"crossover": 0.962, "crossover-umda": 0.955, "umda": 0.687, "mutation": 0.768}
    for arm in arms:
        rate = table[arm["name"]]
        assert abs(arm["solved"] / 300 - rate) < 3 * (rate * (1 - rate) / 300) ** 0.5


@pytest.mark.parametrize(("gamma", "nodes"), [(1, 10), (0.6, 10), (0.6, 70)])
def test_the_search_scored_what_the_listing_says(mwm, gamma, nodes):
    result = mwm.json(
        "run", *CARTESIAN, "--gamma", gamma, "--generations", 20, f"--set=nodes={nodes}"
    )
    best = result["arms"][0]["best"]
    points = np.linspace(-1, 1, 50).tolist()
    errors = [
        reference.run_cartesian(best["program"], x, gamma) - (x**7 - 2 * x**5 + x**3)
        for x in points
    ]
    logged = min(
        float(row["best"]) for row in mwm.rows(result["record"]) if row["arm"] == "crossover"
    )
    assert len(best["program"]) == nodes + 1
    assert logged == best["error"] == pytest.approx(np.abs(errors).sum(), abs=1e-9)


def test_parents_are_counted_once_each(mwm):
    record = mwm.json("run", *CARTESIAN, "--runs", 1, "--generations", 2)["record"]
    with Record(record) as opened:
        functions = opened.snapshot().arms[0].umda[:4]
    counts = functions * 1048 - 250
    assert counts == pytest.approx(counts.round(), abs=1e-3) and counts.round().sum() == 48


def test_a_target_that_is_solved_at_once_stops_and_says_why(mwm):
    easy = ["--set=formula=x*x", "--set=variables={x='E[-1,1,0.5]'}"]
    result = mwm.json("run", *CARTESIAN, *easy)
    assert result["ending"] == "every run is solved" and result["generation"] < 20
    evaluations = {row["evaluations"] for row in mwm.rows(result["record"]) if row["solved"] == "1"}
    assert "50" in evaluations


def test_linear_and_cartesian_arms_share_a_problem(mwm):
    result = mwm.json(
        "run", "--preset", "linear-vs-cartesian", "--runs", 2, "--generations", 3, "--seed", 1
    )
    last = {row["arm"]: row["evaluations"] for row in mwm.rows(result["record"])}
    assert (last["linear"], last["cartesian"]) == ("3000", "146")


def test_one_plus_lambda_drifts_within_its_levels_back():
    settings = {
        "offspring": 4,
        "nodes": 40,
        "levels_back": 3,
        "mutation_rate": 0.03,
        "seed": 1,
        "runs": 2,
    }
    result = api.run("clegg-septic", generations=61, **settings)
    steps = result.population("mutation", 1).ancestry(1)
    errors = [step.error for step in steps]
    assert errors == sorted(errors, reverse=True) and len(set(errors)) < len(errors) / 2
    for node, line in enumerate(steps[-1].model.program.listing[:-1], 1):
        assert all(node - 3 <= int(n) < node for n in re.findall(r"n(\d+)", line)[1:])
    grouped = api.run("clegg-septic", generations=4, rounds=20, **settings).log()
    for column in ("best", "evaluations"):
        assert grouped[column][-8:] == result.log()[column][-8:]
    assert grouped["evaluations"][-1] == 5 + 4 * 60


@pytest.mark.parametrize("gamma", [1, 0.7])
def test_decoding_a_gene_at_a_time_gives_the_ladders_history(monkeypatch, gamma):
    def history():
        result = api.run(
            "clegg-septic", runs=2, generations=30, nodes=28, umda_rate=0.01, gamma=gamma, seed=1
        )
        with api.Record(result.path) as record:
            return result.log(), [arm.umda.tolist() for arm in record.snapshot().arms]

    laddered = history()
    monkeypatch.setattr("mwm.core.search.cartesian.search.MOST_LADDERED", 0)
    assert history() == laddered
