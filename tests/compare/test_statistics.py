"""The statistical tests agree with published tables and with simulation."""

import numpy as np
import pytest

from mwm.core import api
from mwm.core.compare import statistics
from mwm.core.search.results import FIGURES


@pytest.mark.parametrize(
    ("successes", "printed"),
    [
        (1043, (8.148, 7.686, 8.635)),
        (1354, (10.578, 10.057, 11.122)),
        (1207, (9.429, 8.935, 9.948)),
        (983, (7.679, 7.231, 8.153)),
    ],
)
def test_wilson_gives_table_6_of_mcphee_and_poli(successes, printed):
    assert np.array(statistics.wilson(successes, 12_800)) * 100 == pytest.approx(printed, abs=0.001)


def test_rank_sum_on_hollander_and_wolfes_placental_data():
    """The example of R's wilcox.test: W = 35, and a one-sided p of 0.1272."""
    at_term = np.array([0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46])
    earlier = np.array([1.15, 0.88, 0.90, 0.74, 1.21])
    p, a12 = statistics.rank_sum(earlier, at_term)
    assert (p, a12.value) == pytest.approx((2 * 0.1272, 35 / 50), abs=1e-4)


def test_fligner_on_beall_s_insect_sprays():
    """The example of R's fligner.test: p = 0.01282."""
    counts = """10 7 20 14 14 12 10 23 17 20 14 13 11 17 21 11 16 14 17 17 19 21 7 13
        0 1 7 2 3 1 2 1 3 0 1 4 3 5 12 6 4 3 5 5 5 5 2 4
        3 5 3 5 3 6 1 1 3 2 6 4 11 9 15 22 15 16 13 10 26 26 24 13"""
    sprays = np.array(counts.split(), float).reshape(6, 12)
    assert statistics.fligner(*sprays) == pytest.approx(0.01282, abs=1e-5)


def test_holm_median_and_expected_evaluations():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert statistics.median(np.arange(1.0, 101)) == (50.5, 40, 61)
    figures = np.zeros(3, FIGURES)
    figures["evaluations"], figures["solved_after"] = 1000, [100, 0, 300]
    figures["solved"] = [True, False, True]
    assert statistics.expected_evaluations(figures) == 700


def test_the_critical_differences_of_demsar():
    """His example has 4 methods on 14 data sets, and a critical difference of 1.25."""
    errors = np.random.default_rng(0).random((14, 4))
    assert statistics.ranking(errors).critical_difference == pytest.approx(1.25, abs=0.005)
    assert statistics.ranking(np.array([[1.0, 2], [10, 30], [5, 6], [1, 9], [2, 3]])).p == 1 / 16
    assert statistics.ranking(np.ones((3, 3))).p == 1


def _excludes(estimate, value):
    return not estimate.low <= value <= estimate.high


TESTS = {
    "rank sum": lambda a, b: statistics.rank_sum(a, b).p < 0.05,
    "A12": lambda a, b: _excludes(statistics.rank_sum(a, b).effect, 0.5),
    "spread": lambda a, b: statistics.fligner(a, b) < 0.05,
    "Welch": lambda a, b: statistics.mean_difference(a, b).p < 0.05,
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """Of many runs of one arm: heavily tied, clustered at 0 and above, and solved or not."""
    path = tmp_path_factory.mktemp("runs") / "a.mwm"
    log = api.run("clegg-sextic", runs=600, generations=40, seed=1, out=path).log()
    log = {name: np.array(column) for name, column in log.items()}
    first, last = ((log["arm"] == "crossover") & (log["generation"] == n) for n in (1, 40))
    return [log["best"][first], log["best"][last], log["solved"][last].astype(float)]


@pytest.mark.parametrize("name", TESTS)
def test_two_samples_of_one_arm_differ_no_more_often_than_they_should(errors, name, random):
    trials = 250
    for pool in errors:
        for runs in (4, 50):
            rejected = sum(TESTS[name](*random.choice(pool, (2, runs))) for _ in range(trials))
            assert rejected <= 22  # 5% of 250, and three standard errors


def test_a_real_difference_in_spread_is_still_found(random):
    assert statistics.fligner(random.normal(0, 1, 50), random.normal(5, 3, 50)) < 0.01
