"""A paper's claims, and the rules that turn our measurements into verdicts on them.

A verdict is HOLDS, FAILS or UNDECIDED. An estimate is a value with its 95% interval.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mwm.core.compare.statistics import ALPHA, Estimate
from mwm.core.report.pages.page import Page, Section

HOLDS = "holds"
FAILS = "does not hold"
UNDECIDED = "undecided"


class Claim(NamedTuple):
    """A claim is one row of the table of verdicts. Its fields are also keys of the JSON output."""

    claim: str  # what the paper says
    paper: str  # the paper's own figure, or the place where it shows the claim
    ours: str  # what we measured
    test: str  # how the verdict was reached
    verdict: str


class Reproduction(NamedTuple):
    """A reproduction is the outcome of judging one paper's study."""

    claims: list[Claim]
    page: Page
    # If this is given, the JSON summary has these pooled arms in place of the record's own.
    arms: list[dict[str, Any]] | None = None


def directional(p: float, as_claimed: bool) -> str:
    """Judge a claimed difference by a test's p, and by whether ours points the claimed way."""
    if p < ALPHA:
        return HOLDS if as_claimed else FAILS
    return UNDECIDED


def above(estimate: Estimate, level: float) -> str:
    """Judge the claim that a quantity is above a level."""
    if estimate.low > level:
        return HOLDS
    return FAILS if estimate.high < level else UNDECIDED


def below(estimate: Estimate, level: float) -> str:
    """Judge the claim that a quantity is below a level."""
    if estimate.high < level:
        return HOLDS
    return FAILS if estimate.low > level else UNDECIDED


def exceeds(higher: Estimate, lower: Estimate) -> str:
    """Judge the claim that one quantity exceeds another. Overlapping intervals decide nothing."""
    if higher.low > lower.high:
        return HOLDS
    return FAILS if higher.high < lower.low else UNDECIDED


def contains(estimate: Estimate, value: float) -> str:
    """Judge the claim that a quantity has a certain value."""
    return HOLDS if estimate.low <= value <= estimate.high else FAILS


def together(verdicts: Iterable[str]) -> str:
    """Judge a claim with several parts. It holds if all of them do, and fails if any does."""
    distinct = set(verdicts)
    if FAILS in distinct:
        return FAILS
    return UNDECIDED if UNDECIDED in distinct else HOLDS


def verdicts_section(claims: list[Claim], *notes: str) -> Section:
    """Return the section of a report that has the notes and then the table of verdicts."""
    header = ["Claim", "Paper", "Ours", "Test", "Verdict"]
    rows = [list(claim) for claim in claims]
    return Section("Verdicts", list(notes), [header, *rows])
