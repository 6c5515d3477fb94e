"""The reproductions of the papers run, and give a verdict on each claim."""

from pathlib import Path

from mwm.core.compare.statistics import Estimate
from mwm.core.reproductions import claims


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
