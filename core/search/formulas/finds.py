"""Choose which of a run's sums of terms are worth the judge's work, and in what order.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. A run's
*archive* holds the best sum of each size in its view, indexed by that size. A sum is `fresh` until
the judge has looked at it. The judge's *pool* holds the best formulas so far.

A *find* is a new sum that promises to improve the judge's pool. The promise is a rough estimate,
from the sum's loss in its view and its size. It gives the find a *merit* in one of three bands:

1. The sum is the best in its view, and may be about as good as the best formula.
2. It is another sum that may be as good as the best formula.
3. It is only more accurate than the pool's formulas of its size.
"""

import math
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Struct
from mwm.core.search.formulas.conversions import TermNode, nodes_of_term
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.formulas.views import View

# A find in the first two bands has about these merits. Its *saving* moves it within its band, and
# is the nats by which it is expected to beat the best formula.
_FIRST_BAND = 1000
_SECOND_BAND = 100
# A find in the third band has at most this merit.
_THIRD_BAND_TOP = 10
_MOST_SAVING = 500
_SECOND_BAND_NATS_A_MERIT = 10
# The first two bands take a find that is expected to be worse by up to this many nats.
_FIRST_BAND_SLACK = 10
_SECOND_BAND_SLACK = 3
# The third band takes a find that lowers the logarithm of the loss by more than this.
_LEAST_GAIN = 0.02
# A find that is expected to save this many nats is urgent.
_URGENT_SAVING = 10

# These are rough nats for an operation: among a view's sums, and against the best formula.
_OPERATION_COST_IN_VIEW = 2.0
_OPERATION_COST = 2.5
# This many operations overfit as much as one parameter.
_OPERATIONS_A_PARAMETER = 3
# The parameters are counted up to this share of the rows.
_MOST_PARAMETERS_A_ROW = 0.9
# A sum in a view of the logarithm becomes a product. Its size counts a coefficient and a plus sign
# that the product does without.
_OPERATIONS_SAVED_IN_PRODUCT = 2
# A checksum rounds the natural logarithm of a constant, with this many steps to a unit.
_STEPS_A_LOG_UNIT = 3


class Find(NamedTuple):
    """A find is the sum of this size in this run's archive. It sorts by its first field, merit."""

    merit: float
    run: int
    size: int

    @property
    def leads_its_view(self) -> bool:
        """Tell whether it is in the first band."""
        return self.merit > _FIRST_BAND - _FIRST_BAND_SLACK

    @property
    def promises_new_best(self) -> bool:
        return self.merit > _FIRST_BAND

    @property
    def is_urgent(self) -> bool:
        return self.merit > _FIRST_BAND + _URGENT_SAVING


class _PoolFormula(NamedTuple):
    """This is a formula of the pool, with the loss that it has in a view."""

    size: int
    loss: float


def _best_size(archive: Array, rows: int) -> int:
    """Return the size of the sum that has the shortest description in its view, roughly."""
    misfits = rows / 2 * np.log(archive["loss"])
    operation_costs = _OPERATION_COST_IN_VIEW * np.arange(len(archive))
    parameter_costs = 0.5 * math.log(rows) * archive["parameters"]
    return int((misfits + operation_costs + parameter_costs).argmin())


def _expected_losses(archive: Array, view: View) -> Floats:
    """Return each sum's likely loss on all rows. On the view's sample it looks better."""
    rows = len(view.rows)
    sizes = np.arange(len(archive))
    parameters = archive["parameters"] + view.fixed_count + sizes / _OPERATIONS_A_PARAMETER
    parameters = np.minimum(parameters, _MOST_PARAMETERS_A_ROW * rows)
    unseen_share = 1 - rows / view.evidence.count
    optimism = 2 * parameters / (rows - parameters) * unseen_share
    return np.asarray(archive["loss"] * (1 + optimism))


def _added_operations(view: View) -> int:
    """Return about how many operations a sum gains on becoming a formula for the target."""
    added = view.factor_tree.size
    if view.power_law_columns:
        added += len(view.power_law_columns) - _OPERATIONS_SAVED_IN_PRODUCT
    return added


def _gain(old_loss: float, new_loss: float) -> float:
    return math.log(old_loss + 1e-300) - math.log(new_loss)


def finds_of(run: int, archive: Array, view: View, pool: list[Assessed]) -> Iterator[Find]:
    """Yield the finds among the sums of a run that the judge has not yet looked at."""
    losses = archive["loss"]
    beats_smaller_sums = (losses < math.inf) & (losses <= np.minimum.accumulate(losses))
    new_sizes = np.flatnonzero((archive["fresh"] > 0) & beats_smaller_sums).tolist()
    if not new_sizes:
        return
    rows = len(view.rows)
    best_size = _best_size(archive, rows)
    expected_losses = _expected_losses(archive, view)
    added = _added_operations(view)
    pool_formulas = [_PoolFormula(formula.size, view.loss_of(formula.tree)) for formula in pool]
    best = pool_formulas[0]

    for size in new_sizes:
        loss = expected_losses[size]
        saving = rows / 2 * _gain(best.loss, loss) + _OPERATION_COST * (best.size - size - added)
        counted_saving = min(saving, _MOST_SAVING)
        if size == best_size and saving > -_FIRST_BAND_SLACK:
            yield Find(_FIRST_BAND + counted_saving, run, size)
        elif saving > -_SECOND_BAND_SLACK:
            yield Find(_SECOND_BAND + counted_saving / _SECOND_BAND_NATS_A_MERIT - size, run, size)
        else:
            no_larger = [
                other.loss for other in pool_formulas if other.size <= size + max(added, 0)
            ]
            gain = _gain(min(no_larger, default=math.inf), loss)
            if gain > _LEAST_GAIN:
                yield Find(min(gain, _THIRD_BAND_TOP), run, size)


def _outline_of_node(node: TermNode) -> tuple[object, ...]:
    magnitude = 0
    if math.isfinite(node.value):
        magnitude = round(_STEPS_A_LOG_UNIT * math.log(abs(node.value) + 1e-300))
    factors = [(int(node.inputs[j]), int(node.powers[j])) for j in range(node.factor_count)]
    return node.op, magnitude, node.value < 0, sorted(factors)


def _outline_of_term(term: Struct) -> str:
    nodes = [_outline_of_node(node) for node in nodes_of_term(term)]
    return repr((int(term["logged"]), nodes))


def checksum(term_sum: Struct, view: View, pool_loss: str) -> int:
    """Return a number that is the same for a sum that is found again in a similar view.

    Its constants may differ by about a third. A change of the pool's loss makes every sum new.
    """
    plan = view.plan
    terms = sorted(map(_outline_of_term, term_sum["terms"][: term_sum["count"]]))
    factor = view.factor_tree.code.tobytes()
    outline = (plan.kind.transform, factor, plan.columns, plan.loss, pool_loss, terms)
    return zlib.crc32(repr(outline).encode())
