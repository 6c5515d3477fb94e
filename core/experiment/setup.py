"""An experiment's settings together with its problems: all that it takes to read its programs."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from mwm.core.errors import UserError, unknown
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings, Trait
from mwm.core.settings.schema import Settings

if TYPE_CHECKING:
    from mwm.core.formula.form import Form
    from mwm.core.machine.program import Program


# No target has this name.
HELD_OUT = "test rows"


@dataclass(frozen=True, eq=False)
class Setup:
    settings: Settings
    problems: dict[str, Problem]
    # Test rows that a formula cannot give again, so that the record keeps them.
    held_out: Problem | None = None

    @classmethod
    def prepare(cls, settings: Settings) -> Setup:
        """Read the table, or sample the targets."""
        from mwm.core.problems.build import build, test_points

        names = [*map(settings.target_of, settings.arms), *map(str.lower, settings.problem.then)]
        problems = {n: build(settings.problem, n, settings.seed) for n in dict.fromkeys(names)}
        if settings.problem.test_variables:  # so that a mistake shows before the search
            test_points(settings.problem, "")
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
        return cls.holding_out(settings, problems)

    @classmethod
    def holding_out(cls, settings: Settings, problems: dict[str, Problem]) -> Setup:
        """With the test rows that the settings ask for. Of itself a fit keeps none back."""
        from mwm.core.problems.held_out import FEWEST_SPLIT, USUAL_SHARE, from_test_file, split

        (name, problem), *others = problems.items()
        share, test = settings.problem.test_share, None
        if share is None and settings.problem.data and not (name or others or settings.folds):
            compared = any(arm.has(Trait.INDEPENDENT_RUNS) for arm in settings.arms)
            share = USUAL_SHARE * (compared and len(problem.targets) >= FEWEST_SPLIT)
        if (settings.problem.test or share) and others:
            raise UserError("Test rows are for one problem, and the arms have several targets.")
        if settings.problem.test:
            problem, test = from_test_file(problem, settings.problem)
        elif share:
            problem, test = split(problem, share)
        setup = cls(settings, problems | {name: problem}, test)
        arms = tuple(arm.suited_to(setup.problem(arm)) for arm in settings.arms)
        setup = replace(setup, settings=structs.replace(settings, arms=arms))
        setup._check_models()
        return setup

    def _check_models(self) -> None:
        given, arms = self.settings.problem, self.settings.arms
        fits = [arm for arm in arms if arm.has(Trait.MODELS)]
        tables = [self.problem(arm) for arm in arms if not arm.fold]
        if (given.by or given.sigma) and not given.data:
            raise UserError("--by and --sigma name columns. Give their table with --data.")
        if any(each.groups.are_named for each in tables) and len(fits) < len(arms):
            raise UserError("Only a fit takes --by, and this preset has other arms.")
        if given.model and not fits:
            raise UserError("Only a fit takes --model, and this preset has none.")
        if given.shared is not None and not (given.model and tables[0].groups.are_named):
            raise UserError("shared names constants of a --model, and needs --by.")
        if given.model:
            if len({"".join(text.split()) for text in given.model}) < len(given.model):
                raise UserError("A model is given twice.")
            names = [name for form in self.models(fits[0]) for name in form.names]
            for name in (each for each in given.shared or () if each not in names):
                raise unknown("constant", name, names)

    @cached_property
    def _models(self) -> dict[str, list[Form]]:
        return {}

    def models(self, arm: ArmSettings) -> list[Form]:
        """Give the user's models for an arm that fits them. Each is read once for each target."""
        texts = self.settings.problem.model
        if not (texts and arm.has(Trait.MODELS)):
            return []
        from mwm.core.fitting.statement import stated  # Numba is slow to load

        target = self.settings.target_of(arm)
        if target not in self._models:
            self._models[target] = [stated(text, self.problems[target]) for text in texts]
        return self._models[target]

    @property
    def stored(self) -> dict[str, Problem]:
        return self.problems | ({HELD_OUT: self.held_out} if self.held_out else {})

    def epoch(self, generation: int) -> int:
        period = self.settings.problem.period
        return (max(generation, 1) - 1) // period if period else 0

    def _turn(self, arm: ArmSettings, generation: int) -> str:
        turns = (self.settings.target_of(arm), *map(str.lower, self.settings.problem.then))
        return turns[self.epoch(generation) % len(turns)]

    @cached_property
    def _tests(self) -> dict[str, Problem]:
        return {}

    def test(self, arm: ArmSettings, generation: int = 1) -> Problem | None:
        """The points that test an arm's programs, without noise. No search ever gets them."""
        from mwm.core.problems.build import test_points
        from mwm.core.problems.held_out import as_test

        name, settings = self._turn(arm, generation), self.settings
        if self.held_out or not (name or settings.problem.formula):
            return self.held_out
        if name not in self._tests:
            points = test_points(settings.problem, name)
            self._tests[name] = as_test(self.problems[name], *points)
        return self._tests[name]

    def problem(self, arm: ArmSettings, generation: int = 1) -> Problem:
        """What an arm faces in a generation: the target whose turn it is, with its noise."""
        from mwm.core.problems.build import with_noise

        settings, epoch = self.settings, self.epoch(generation)
        problem = self.problems[self._turn(arm, generation)]
        problem = problem if arm.has(Trait.GAPS) else problem.complete
        problem = with_noise(problem, settings.problem.noise, settings.seed, epoch)
        return (
            problem.without_fold(arm.fold, settings.folds)
            if arm.fold and settings.folds
            else problem
        )

    def identity(self, target: str) -> Hashable:
        """Equal for problems whose errors compare. Points that were drawn at random may differ."""
        given = self.settings.problem
        problem = self.problems[target]
        rules = (
            problem.loss.replace("auto", "squared"),
            problem.solved_below,
            given.noise,
            given.then,
        )
        tables = [] if target or given.formula else [problem]
        contents = [
            hash(array.tobytes())
            for each in (*tables, self.held_out)
            for array in ((each.inputs, each.targets, each.weights) if each else ())
        ]
        formula = () if target else (given.formula, str(given.variables), str(given.test_variables))
        return target, rules, given.solved_within, *formula, *contents

    def program(self, arm: ArmSettings, candidate: Candidate, generation: int = 1) -> Program:
        problem = self.problem(arm, generation)
        return search_of(arm).program(arm, problem, candidate.genome, candidate.gamma)

    def footprint(self, arm: ArmSettings) -> int:
        """Bytes for one of the arm's runs."""
        if self.settings.problem.period and not arm.has(Trait.INDEPENDENT_RUNS):
            raise UserError(f"The {arm.algorithm} algorithm needs a target that stays the same.")
        return search_of(arm).footprint(arm, self.problem(arm))

    def memory(self) -> int:
        return self.settings.runs * sum(map(self.footprint, self.settings.arms))
