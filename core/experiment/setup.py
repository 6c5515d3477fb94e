"""An experiment's settings together with its problems: all that it takes to read its programs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mwm.core.errors import UserError
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.interface import ArmSettings, Candidate, Trait
from mwm.core.settings.schema import Settings

if TYPE_CHECKING:
    from mwm.core.machine.program import Program


@dataclass(frozen=True, eq=False)
class Setup:
    settings: Settings
    problems: dict[str, Problem]

    @classmethod
    def prepare(cls, settings: Settings) -> Setup:
        """Read the table, or sample the targets."""
        from mwm.core.problems.build import build

        names = [*map(settings.target_of, settings.arms), *map(str.lower, settings.problem.then)]
        problems = {n: build(settings.problem, n, settings.seed) for n in dict.fromkeys(names)}
        points = {
            problem.inputs.tobytes() for problem in problems.values() if settings.problem.then
        }
        if len(points) > 1:
            raise UserError("The targets in 'then' must be sampled at the same points.")
        if (
            "" in problems
            and problems[""].gaps
            and not all(a.has(Trait.GAPS) for a in settings.arms)
        ):
            table, rows = problems[""], len(problems[""].complete.targets)
            note = f"Only a fit takes rows with gaps. Other arms have the {rows:,} complete rows."
            problems[""] = replace(table, notes=(*table.notes, note))
        return cls(settings, problems)

    def epoch(self, generation: int) -> int:
        period = self.settings.problem.period
        return (max(generation, 1) - 1) // period if period else 0

    def problem(self, arm: ArmSettings, generation: int = 1) -> Problem:
        """What an arm faces in a generation: the target whose turn it is, with its noise."""
        from mwm.core.problems.build import with_noise

        settings, epoch = self.settings, self.epoch(generation)
        turns = (settings.target_of(arm), *map(str.lower, settings.problem.then))
        problem = self.problems[turns[epoch % len(turns)]]
        problem = problem if arm.has(Trait.GAPS) else problem.complete
        problem = with_noise(problem, settings.problem.noise, settings.seed, epoch)
        return (
            problem.without_fold(arm.fold, settings.folds)
            if arm.fold and settings.folds
            else problem
        )

    def program(self, arm: ArmSettings, candidate: Candidate) -> Program:
        return search_of(arm).program(arm, self.problem(arm), candidate.genome, candidate.gamma)

    def footprint(self, arm: ArmSettings) -> int:
        """Bytes for one of the arm's runs."""
        if self.settings.problem.period and not arm.has(Trait.INDEPENDENT_RUNS):
            raise UserError(f"The {arm.algorithm} algorithm needs a target that stays the same.")
        return search_of(arm).footprint(arm, self.problem(arm))

    def memory(self) -> int:
        return self.settings.runs * sum(map(self.footprint, self.settings.arms))
