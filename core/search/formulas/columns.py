"""Choose the inputs that a view's terms may use.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. It
usually gets every input that varies. But an input with gaps costs the view the rows where it is
missing, so such inputs come and go at random. And of very many inputs, the view gets only the
likeliest.
"""

import numpy as np

from mwm.core.search.formulas.evidence import Evidence
from mwm.core.search.formulas.judge import WORKING_ROWS
from mwm.core.search.formulas.tree import Tree

# A view has at most this many inputs.
MOST_INPUTS = 40
# Inputs with gaps are taken together only if this many rows have them all.
_FEWEST_COMPLETE_ROWS = 5


def _with_some_gaps(
    columns: list[int], evidence: Evidence, best: Tree, random: np.random.Generator
) -> list[int]:
    """Of the inputs with gaps, keep none, or all, or the best formula's and one more."""
    with_gaps = list(evidence.problem.gaps)

    def draw_one() -> int:
        return with_gaps[random.integers(len(with_gaps))]

    one_more = {*best.used, draw_one()}
    choices = [set(), one_more, one_more, set(with_gaps)]  # The middle way has twice the odds.
    wanted = choices[random.integers(len(choices))]
    if np.count_nonzero(evidence.problem.present(wanted)) < _FEWEST_COMPLETE_ROWS:
        wanted = set(best.used)
    kept = [column for column in columns if column not in with_gaps or column in wanted]
    return kept or [draw_one()]


def _likeliest(
    columns: list[int], evidence: Evidence, best: Tree, random: np.random.Generator
) -> list[int]:
    """Keep the best formula's inputs, and by lot those that correlate with its residuals."""
    rows = slice(min(evidence.count, WORKING_ROWS))
    inputs = evidence.inputs[columns, rows]
    centred = inputs - inputs.mean(axis=1, keepdims=True)
    scaled = centred / (np.ptp(inputs, axis=1, keepdims=True) + 1e-300)
    residuals = np.nan_to_num(evidence.targets - evidence.values(best))[rows] / evidence.unit
    correlations = np.abs(scaled @ residuals) / (np.linalg.norm(scaled, axis=1) + 1e-9)
    merits = correlations * random.random(len(columns)) ** 2
    merits[np.isin(columns, best.used)] = np.inf
    return [columns[place] for place in np.argsort(-merits)[:MOST_INPUTS]]


def choose_columns(evidence: Evidence, best: Tree, random: np.random.Generator) -> tuple[int, ...]:
    """Return the inputs for a new view, given the best formula so far. There is at least one."""
    # An input's levels are how many different values it has.
    columns = [column for column, levels in enumerate(evidence.levels) if levels > 1] or [0]
    if evidence.problem.gaps:
        columns = _with_some_gaps(columns, evidence, best, random)
    if len(columns) > MOST_INPUTS:
        columns = _likeliest(columns, evidence, best, random)
    return tuple(columns)
