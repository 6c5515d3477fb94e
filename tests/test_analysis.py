import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import FIT, LINEAR

from mwm.core.compare import statistics
from mwm.core.compare.statistics import Estimate
from mwm.core.reproductions import claims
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


def test_verdicts_can_go_every_way():
    every = [claims.HOLDS, claims.FAILS, claims.UNDECIDED]
    assert [
        claims.directional(*case) for case in ((0.01, True), (0.01, False), (0.2, True))
    ] == every
    assert [claims.above(Estimate(2, 1, 3), level) for level in (0, 4, 2)] == every
    assert [
        claims.together(every[:1]),
        claims.together(every),
        claims.together(every[::2]),
    ] == every


@pytest.mark.parametrize("preset", [LINEAR, FIT], ids=["linear", "fit"])
def test_a_report_stands_alone_and_keeps_text_as_text(mwm, preset):
    name = "=<script>$\\frac$[b]"
    arm = "soft" if preset is LINEAR else "fit"
    mwm("run", *preset, "--generations", 5, "--out", "a.mwm", f"--set={arm}.name={name}")
    mwm("report", "a.mwm", "--out", "a.html", "--figures", "figures", "--format", "pdf")
    page = Path("a.html").read_text()
    assert "<script" not in page and "=&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert Path("figures/fitness.pdf").read_bytes().startswith(b"%PDF")
    assert "exists already" in mwm.refusal("report", "a.mwm", "--out", "a.html")
    assert mwm.rows("a.mwm")[0]["arm"] == f"'{name}"


def test_both_logs_load_in_pandas_alike(mwm):
    mwm("run", *LINEAR, "--generations", 4, "--out", "a.mwm")
    mwm("export", "a.mwm", "a.csv")
    mwm("export", "a.mwm", "a.jsonl")
    table, lines = pd.read_csv("a.csv"), pd.read_json("a.jsonl", lines=True)
    assert len(table) == 2 * 3 * 4 and table.groupby(["arm", "run", "generation"]).size().max() == 1
    pd.testing.assert_frame_equal(table, lines.astype(table.dtypes))


def test_reproducing_soft_assignment(mwm):
    result = mwm.json("reproduce", "soft-assignment", "--runs", 1, "--out", "paper")
    assert [(arm["gamma"], arm["runs"]) for arm in result["arms"]] == [
        (g, 64) for g in (1, 0.7, 0.5, 0.3)
    ]
    verdicts = {claim["claim"]: claim["verdict"] for claim in result["claims"]}
    assert verdicts["The success rates of Table 6, as printed"] == claims.FAILS
    page = Path("paper/report.html").read_text()
    assert all(words in page for words in ("Figure 8.", "Table 7", "out of 12,800"))
    assert "exists already" in mwm.refusal("reproduce", "soft-assignment", "--out", "paper")


def test_reproducing_the_cartesian_paper(mwm):
    result = mwm.json("reproduce", "cgp-umda", "--runs", 12, "--out", "paper")
    assert len(result["arms"]) == 32 and len(result["claims"]) == 12
    assert {path.name for path in Path("paper/figures").glob("*.svg")} == {
        "figure-1.svg",
        "figure-2.svg",
        "rates.svg",
    }
