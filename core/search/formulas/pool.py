"""Which formulas a judge keeps in its pool, and which of those it shows as the front.

A *pool* is a list of formulas under one loss, in the order of their description lengths. So the
best comes first. The pool holds the best formula's *rivals*, which are within RIVALRY nats of it,
so that the rows cannot decide between them. It also holds the best formula of each size that is
more accurate than all smaller ones.

*Shorter* is said of a description, and *smaller* of a size in operations. A formula is *exact* if
it matches every row but for rounding.
"""

import math

from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.search.formulas.evidence import Assessed

_MOST_RIVALS = 4
# Errors within this share of each other are taken to come from one function in two forms.
_SAME_ERROR = 1e-5
# The form with the longer description is then kept only if it saves more operations than this.
_SAME_SIZE = 2
# An error must be lower by this share to count as lower.
_ERROR_ROUNDING = 1e-7
# A formula that is larger than the recommended one is left off the front if its description is
# longer by this many nats, plus `_SHOWN_EXCESS_A_ROW` for each row.
_SHOWN_EXCESS = 25.0
_SHOWN_EXCESS_A_ROW = 0.1


def _repeats(formula: Assessed, shorter: Assessed) -> bool:
    """Tell whether a formula is only another form of one with a shorter description."""
    if shorter.size > formula.size + _SAME_SIZE:
        return False
    both_exact = shorter.exact and formula.exact
    return both_exact or math.isclose(shorter.error, formula.error, rel_tol=_SAME_ERROR)


def _is_beaten(formula: Assessed, shorter: Assessed) -> bool:
    """Tell whether one with a shorter description has its size, or is smaller and as accurate."""
    if shorter.size == formula.size:
        return True
    return shorter.size < formula.size and (shorter.error <= formula.error or shorter.exact)


def pool_of(formulas: list[Assessed]) -> list[Assessed]:
    """Return those of the formulas that belong in a pool, best first."""
    finite = [formula for formula in formulas if formula.length < math.inf]
    ordered = sorted(finite, key=lambda formula: formula.length)
    pool: list[Assessed] = []
    for formula in ordered:
        if any(_repeats(formula, shorter) for shorter in pool):
            continue
        is_rival = len(pool) <= _MOST_RIVALS and formula.length < ordered[0].length + RIVALRY
        if is_rival or not any(_is_beaten(formula, shorter) for shorter in pool):
            pool.append(formula)
    return pool


def _dominates(formula: Assessed, other: Assessed) -> bool:
    """Tell whether a formula is both smaller and more accurate than another."""
    is_more_accurate = formula.error < other.error * (1 - _ERROR_ROUNDING) and not other.exact
    return formula.size < other.size and is_more_accurate


def _recommended(pool: list[Assessed]) -> Assessed:
    """Return the best formula, or a rival of it that is both smaller and more accurate."""
    best = pool[0]
    recommended = best
    for formula in pool:
        if formula.length < best.length + RIVALRY and _dominates(formula, recommended):
            recommended = formula
    return recommended


def front_of(pool: list[Assessed], rows: int) -> list[Assessed]:
    """Return the formulas to show. The recommended one is first, and none dominates it."""
    recommended = _recommended(pool)
    longest_shown = recommended.length + _SHOWN_EXCESS + _SHOWN_EXCESS_A_ROW * rows
    front = [recommended]
    for formula in pool:
        if formula is recommended or _dominates(formula, recommended):
            continue
        if formula.size <= recommended.size or formula.length < longest_shown:
            front.append(formula)
    return front
