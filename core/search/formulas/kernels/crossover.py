"""Crossover: the move that copies a part of a known term to the end of a new term.

The known terms come from two sums of terms. `term_sum` is the present sum of the *chain*, which is
one course of simulated annealing. The *donor* is a sum that holds the terms of a good formula that
was found earlier. It is chosen outside the kernels, and stays the same for as long as the run keeps
its *view*, which is its sample of the rows with a transformed target.

A term is stored in postfix order. So its last node is its root, and a subexpression is a stretch of
nodes that ends with its own root. `run` holds the random stream.
"""

from mwm.core.arrays import Struct
from mwm.core.machine.jit import helper
from mwm.core.search.formulas.kernels.draws import draw, draw_index
from mwm.core.search.formulas.kernels.editing import append_nodes, subexpression_start
from mwm.core.search.formulas.kernels.layout import Workspace

# A part comes from the donor this often, and always if the chain's sum has no terms.
_FROM_DONOR_CHANCE = 0.3
# The part is a whole term this often, and is otherwise the subexpression at a random node.
_WHOLE_TERM_CHANCE = 0.35


@helper
def append_borrowed(run: Struct, work: Workspace, term: Struct, term_sum: Struct) -> bool:
    """Append a part of a term of the chain's sum or of the donor, and return whether it did.

    Nothing is appended if the donor is drawn and has no terms.
    """
    from_donor = term_sum.count == 0 or draw(run) < _FROM_DONOR_CHANCE
    source = work.rules.donor if from_donor else term_sum
    if source.count == 0:
        return False
    lender = source.terms[draw_index(run, source.count)]
    is_whole = draw(run) < _WHOLE_TERM_CHANCE
    root = lender.length - 1 if is_whole else draw_index(run, lender.length)
    append_nodes(term, lender, subexpression_start(lender, root), root + 1)
    return True
