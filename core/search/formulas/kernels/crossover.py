"""The move that copies a part of a known term into a new one.

The known terms are those of the chain's model and those of the view's donor.
"""

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper
from mwm.core.search.formulas.kernels.draws import draw, draw_index
from mwm.core.search.formulas.kernels.editing import append_nodes, subexpression_start
from mwm.core.search.formulas.kernels.layout import Workspace

# A part comes from the donor this often, and otherwise from the model if that has any terms.
_FROM_DONOR_CHANCE = 0.3
# The part is a whole term this often, and is otherwise the subexpression at a random node.
_WHOLE_TERM_CHANCE = 0.35


@helper
def append_borrowed(run: Struct, work: Workspace, term: Struct, model: Struct) -> bool:
    """Append a part of a term of the model or the donor. Return False if that one has no terms."""
    from_donor = model.count == 0 or draw(run) < _FROM_DONOR_CHANCE
    source = work.rules.donor if from_donor else model
    if source.count == 0:
        return False
    lender = source.terms[draw_index(run, source.count)]
    is_whole = draw(run) < _WHOLE_TERM_CHANCE
    root = lender.length - 1 if is_whole else draw_index(run, lender.length)
    append_nodes(term, lender, subexpression_start(lender, root), root + 1)
    return True
