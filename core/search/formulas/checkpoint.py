"""What a checkpoint keeps of an explorer, besides the arrays that its annealing works in.

An *explorer* is a set of runs with their judge, and the judge's *pool* holds the best formulas so
far. A *plan* says how to make a run's *view*, which is its sample of the rows with a transformed
target.

These structs are stored as MessagePack. A change to one, or to `Plan` or `Memory`, needs a new
`revision` of the search.
"""

from typing import Self

from msgspec import Struct

from mwm.core.formula.form import Form
from mwm.core.search.formulas.evidence import Assessed
from mwm.core.search.formulas.planning import Memory
from mwm.core.search.formulas.tree import Tree
from mwm.core.search.formulas.views import Plan


class StoredFormula(Struct, array_like=True):
    """This is a fitted formula with its scores, as a checkpoint keeps it."""

    form: bytes
    loss: str
    error: float  # in the measure of its loss, such as the RMS error
    misfit: float  # the nats of its description length that its noise and residuals take
    length: float  # its whole description length
    exact: bool
    shrunk: bool  # whether its numbers are those of ridge regression, and not of least squares

    @classmethod
    def of(cls, formula: Assessed, variables: tuple[str, ...]) -> Self:
        form = formula.form or Form.of_formula(formula.tree.formula(), variables)
        return cls(
            form=form.encode(),
            loss=formula.loss,
            error=formula.error,
            misfit=formula.misfit,
            length=formula.length,
            exact=formula.exact,
            shrunk=formula.shrunk,
        )

    def assessed(self) -> Assessed:
        form = Form.decode(self.form)
        # A tree holds one group's numbers, so it stands for the group with the most typical ones.
        is_more_than_tree = form.is_stated or form.group_input is not None
        return Assessed(
            tree=Tree(form.in_group(form.usual_group)),
            loss=self.loss,
            error=self.error,
            misfit=self.misfit,
            length=self.length,
            exact=self.exact,
            shrunk=self.shrunk,
            form=form if is_more_than_tree else None,
        )


class Notes(Struct):
    """The notes are an explorer's state. `pool` is filled in only when a checkpoint is made."""

    memory: Memory  # what the planning has learnt
    plans: list[Plan | None]  # each run's, or None if no view could be made for it
    pool: list[StoredFormula] = []  # the judge's, as of the last checkpoint
    judged: set[int] = set()  # the checksums of the sums of terms that have been judged
    credit: float = 0.0  # the work that judging may still do
    is_best_refined: bool = False  # whether the best formula has been pruned thoroughly
    best_since: int = 0  # the generation that found the best formula
