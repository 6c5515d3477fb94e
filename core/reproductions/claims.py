"""A paper's claims, and the rules that turn measurements into verdicts."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mwm.core.compare.statistics import ALPHA, Estimate
from mwm.core.report.pages.page import Page, Section

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"


class Claim(NamedTuple):
    claim: str
    paper: str
    ours: str
    test: str
    verdict: str


class Reproduction(NamedTuple):
    claims: list[Claim]
    page: Page
    arms: list[dict[str, Any]] | None = None


def directional(p: float, as_claimed: bool) -> str:
    return UNDECIDED if not p < ALPHA else HOLDS if as_claimed else FAILS


def above(estimate: Estimate, level: float) -> str:
    return HOLDS if estimate.low > level else FAILS if estimate.high < level else UNDECIDED


def contains(estimate: Estimate, value: float) -> str:
    return HOLDS if estimate.low <= value <= estimate.high else FAILS


def together(verdicts: Iterable[str]) -> str:
    """For a claim with several parts."""
    found = set(verdicts)
    return FAILS if FAILS in found else UNDECIDED if UNDECIDED in found else HOLDS


def verdicts_section(claims: list[Claim], *notes: str) -> Section:
    header = ["Claim", "Paper", "Ours", "Test", "Verdict"]
    return Section("Verdicts", list(notes), [header, *map(list, claims)])
