"""The one report on a fit. The terminal, the formula pane, the page and the JSON all render it.

So they say the same things in the same words, and differ only in layout. Each part is worked out
when it is first asked for, because the pane needs only a few, and needs them quickly.

A `FormulaReport` is about one formula. A `FitReport` has one for the *recommended* formula, which
is the arm's best, and one for each stated model. Its *rivals* are the other found formulas whose
description length is so close to the recommended one's that the rows cannot decide between them.
A difference of n nats in description length means odds of eⁿ to 1.
"""

import math
from collections.abc import Callable
from functools import cached_property

from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.fitting.constants import ASSUMPTION, TextTable, short_tables
from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.model.leaders import leaders
from mwm.core.model.lookup import model_of, validated_model
from mwm.core.model.model import Model
from mwm.core.report.remarks import remarks_on
from mwm.core.search.results import Candidate

# This sentence leads into the list of `FitReport.rivals`.
RIVALS_LEAD = "The rows cannot tell the recommended formula from:"
# Past a difference of this many nats the odds are over a million to 1, and are not spelt out.
_NATS_BY_FAR = 14
# Before this generation, a search that has found nothing says little.
_THOROUGH_GENERATION = 20


class FormulaReport:
    """This is what there is to say of one formula."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @property
    def score(self) -> str:
        """Give its size and its error, in sentences."""
        model = self.model
        r_squared = "undefined" if model.r_squared is None else f"{model.r_squared:.6g}"
        error = f"{model.problem.measure.title} {model.error:.5g}"
        return f"Operations: {model.operations}. On all rows: {error}, R² {r_squared}."

    @cached_property
    def remarks(self) -> list[str]:
        """List sentences on its noise and outliers, and on what to know before relying on it."""
        return remarks_on(self.model)

    @property
    def sentences(self) -> list[str]:
        """List the remarks, and the error on unseen rows if there is one."""
        error = self.model.held_out_error
        if error is None:
            return self.remarks
        return [*self.remarks, f"On rows that the search never saw, the error is {error:.4g}."]

    @property
    def constants_lead(self) -> str:
        """Give the sentence that leads into the table of constants, or "" if none is needed.

        A formula that is shown as `2.01*x + 0.99` needs one, to say that the table's c1 and c2 are
        those of `c1*x + c2`.
        """
        if self.model.text.shows_names or not self.model.constants:
            return ""
        return f"The constants are those of {self.model.named}."

    @property
    def constants_tables(self) -> list[TextTable]:
        """Give its constants in tables that suit a terminal."""
        return short_tables(self.model.constants, self.model.problem.groups.title)

    @property
    def assumption(self) -> str:
        """Give the warning that intervals assume the form to be right, or "" without constants."""
        return ASSUMPTION if self.model.constants else ""


def _nats(candidate: Candidate) -> float:
    """Give a candidate's description length. One without a length is behind all others."""
    return math.inf if candidate.length is None else candidate.length


def _odds(winner: Candidate, loser: Candidate) -> str:
    """Say in words how strongly the rows favour the winner."""
    difference = _nats(loser) - _nats(winner)
    if not difference <= _NATS_BY_FAR:  # it is NaN if both lengths are infinite
        return "by far"
    to_one_digit = float(f"{math.exp(difference):.1g}")
    return f"at odds of about {to_one_digit:,.0f} to 1"


def _is_clearly_better(better: Candidate, worse: Candidate) -> bool:
    """Tell whether the description lengths differ enough for the rows to decide between the two."""
    return _nats(worse) >= _nats(better) + RIVALRY


class FitReport:
    """This reports on one arm's formulas. `make_model` lets a caller supply cached models."""

    def __init__(
        self,
        setup: Setup,
        snapshot: Snapshot,
        arm: ArmSnapshot,
        make_model: Callable[[Setup, ArmSnapshot, Candidate], Model] = model_of,
    ) -> None:
        self.setup = setup
        self.snapshot = snapshot
        self.arm = arm
        self._make_model = make_model

    def _model(self, candidate: Candidate) -> Model:
        return self._make_model(self.setup, self.arm, candidate)

    @cached_property
    def recommended(self) -> FormulaReport:
        return FormulaReport(validated_model(self.setup, self.snapshot, self.arm))

    @cached_property
    def stated(self) -> list[FormulaReport]:
        """Report on each of the user's own models, in the order in which they were given."""
        reports = []
        for candidate in self.arm.models:
            if candidate == self.arm.best:
                reports.append(self.recommended)
            else:
                model = validated_model(self.setup, self.snapshot, self.arm, candidate.stated)
                reports.append(FormulaReport(model))
        return reports

    def title_of(self, stated: FormulaReport) -> str:
        """Give the heading of one of the user's models."""
        return f"Your model {stated.model.stated}" if len(self.arm.models) > 1 else "Your model"

    @cached_property
    def front(self) -> list[Model]:
        """List the best formula of each size, the smallest first."""
        return [self._model(candidate) for candidate in self.arm.pareto]

    @cached_property
    def rivals(self) -> list[Model]:
        """List the other found formulas that the rows support about as well, the best first."""
        best = self.arm.best
        others = [each for each in self.arm.front if each != best and not each.stated]
        close = [other for other in others if not _is_clearly_better(best, other)]
        return [self._model(candidate) for candidate in sorted(close, key=_nats)]

    @cached_property
    def verdict(self) -> list[str]:
        """Say how the user's models stand against each other, and against what the search found."""
        models = self.arm.models
        if not models:
            return []
        best = min(models, key=_nats)
        called = f"your model {best.stated}" if len(models) > 1 else "your model"
        sentences = []
        for other in models:
            if other is best:
                continue
            if _is_clearly_better(best, other):
                odds = _odds(best, other)
                sentences.append(f"The rows favour {called} over model {other.stated}, {odds}.")
            else:
                sentences.append(
                    f"The rows cannot tell your model {other.stated} from model {best.stated}."
                )
        has_searched = self.arm.spent > 0  # `--seconds 0` makes no evaluations
        if has_searched:
            sentences.append(self._against_search(best, called))
        return sentences

    def _against_search(self, stated: Candidate, called: str) -> str:
        """Compare the search's best with a stated model, which is `called` in the sentence."""
        arm = self.arm
        if not arm.best.stated and _is_clearly_better(arm.best, stated):
            formula = self._model(arm.best).text.readable.text("; ")
            odds = _odds(arm.best, stated)
            return f"The search found one better supported than {called}, {odds}: {formula}"
        sentence = f"The search found nothing that is better supported than {called}"
        if arm.generation < _THOROUGH_GENERATION and not arm.figures["solved"].all():
            sentence += f", but it has hardly begun (generation {arm.generation})"
        return f"{sentence}."


def leading_report(setup: Setup, snapshot: Snapshot) -> FitReport | None:
    """Report on the leading arm, which is the one with the best program.

    Give None unless the experiment's result is one formula. It is that if there is only one target,
    and either the leading arm is a fit or the rows come from the user's table.
    """
    leader, *of_other_targets = leaders(setup, snapshot)
    if of_other_targets or not (leader.front or setup.settings.problem.data):
        return None
    return FitReport(setup, snapshot, leader)
