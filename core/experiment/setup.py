"""A setup is an experiment's settings together with its problems.

That is all that it takes to run the experiment, or to read its programs, so every record holds one.

A problem is known by the name of its target, such as `nguyen-3`. The user's own table or formula
has the empty name. A target may *move*: every `period` generations a new *epoch* begins, in which
its noise is drawn anew and the next target of `then` takes over.

Several imports here are inside functions, since they load Numba, which is slow.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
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

# This is the name of the user's own table or formula.
_UNNAMED = ""


@dataclass(frozen=True, eq=False)
class Setup:
    """A setup gives each arm its problem, its test points and the user's models."""

    settings: Settings
    problems: dict[str, Problem]  # By the name of the target.
    # These are test rows that no formula can give again, so the record has to keep them.
    held_out: Problem | None = None
    # These two remember what has been worked out, by the name of the target.
    _models: dict[str, list[Form]] = field(default_factory=dict, init=False, repr=False)
    _tests: dict[str, Problem] = field(default_factory=dict, init=False, repr=False)

    # Making a setup

    @classmethod
    def prepare(cls, settings: Settings) -> Setup:
        """Make the setup for some settings, by reading the table or sampling the targets."""
        from mwm.core.problems.build import build, test_points

        names = [settings.target_of(arm) for arm in settings.arms] + _later_targets(settings)
        problems = {
            name: build(settings.problem, name, settings.seed) for name in dict.fromkeys(names)
        }
        if settings.problem.test_variables:
            test_points(settings.problem, _UNNAMED)  # A mistake in them shows before the search.
        if settings.problem.then:
            samples = {problem.inputs.tobytes() for problem in problems.values()}
            if len(samples) > 1:
                raise UserError("The targets in 'then' must be sampled at the same points.")
        if _UNNAMED in problems:
            problems[_UNNAMED] = _with_note_on_gaps(problems[_UNNAMED], settings)
        return cls.holding_out(settings, problems)

    @classmethod
    def holding_out(cls, settings: Settings, problems: dict[str, Problem]) -> Setup:
        """Make a setup from finished problems, with the test rows that the settings ask for."""
        from mwm.core.problems.held_out import from_test_file, split

        test_share = _test_share(settings, problems)
        if (settings.problem.test or test_share) and len(problems) > 1:
            raise UserError("Test rows are for one problem, and the arms have several targets.")
        name, problem = next(iter(problems.items()))
        held_out = None
        if settings.problem.test:
            problem, held_out = from_test_file(problem, settings.problem)
        elif test_share:
            problem, held_out = split(problem, test_share)
        setup = cls(settings, problems | {name: problem}, held_out)

        arms = tuple(arm.suited_to(setup.problem(arm)) for arm in settings.arms)
        setup = replace(setup, settings=structs.replace(settings, arms=arms))
        setup._check_options_of_fits()
        setup._check_models()
        return setup

    def _check_options_of_fits(self) -> None:
        """Refuse --by, --sigma, --model and `shared` where they can have no meaning."""
        options = self.settings.problem
        arms = self.settings.arms
        is_fit = [arm.has(Trait.MODELS) for arm in arms]
        has_groups = [self.problem(arm).groups.are_named for arm in arms if not arm.fold]
        if (options.by or options.sigma) and not options.data:
            raise UserError("--by and --sigma name columns. Give their table with --data.")
        if any(has_groups) and not all(is_fit):
            raise UserError("Only a fit takes --by, and this preset has other arms.")
        if options.model and not any(is_fit):
            raise UserError("Only a fit takes --model, and this preset has none.")
        # `shared` names the constants that all groups have in common.
        if options.shared is not None and not (options.model and has_groups[0]):
            raise UserError("shared names constants of a --model, and needs --by.")

    def _check_models(self) -> None:
        """Refuse a stated model that is repeated or unreadable, and an unknown shared constant."""
        options = self.settings.problem
        if not options.model:
            return
        without_spaces = {"".join(text.split()) for text in options.model}
        if len(without_spaces) < len(options.model):
            raise UserError("A model is given twice.")
        first_fit = next(arm for arm in self.settings.arms if arm.has(Trait.MODELS))
        constants = [name for model in self.models(first_fit) for name in model.names]
        for name in options.shared or ():
            if name not in constants:
                raise unknown("constant", name, constants)

    # What an arm faces

    def epoch(self, generation: int) -> int:
        """Return the epoch of a generation, which is how often the target has moved by then."""
        period = self.settings.problem.period
        if not period:
            return 0
        return (max(generation, 1) - 1) // period

    def _target_at(self, arm: ArmSettings, generation: int) -> str:
        """Return the name of the target whose turn it is. After the last comes the first again."""
        targets = [self.settings.target_of(arm), *_later_targets(self.settings)]
        return targets[self.epoch(generation) % len(targets)]

    def problem(self, arm: ArmSettings, generation: int = 1) -> Problem:
        """Return the rows that an arm searches on in a generation, with their noise."""
        from mwm.core.problems.build import with_noise

        settings = self.settings
        problem = self.problems[self._target_at(arm, generation)]
        if not arm.has(Trait.GAPS):
            problem = problem.complete  # only the rows that have no empty cell
        problem = with_noise(problem, settings.problem.noise, settings.seed, self.epoch(generation))
        if arm.fold and settings.folds:
            problem = problem.without_fold(arm.fold, settings.folds)
        return problem

    def test(self, arm: ArmSettings, generation: int = 1) -> Problem | None:
        """Return the points that test an arm's programs, or None for a table without test rows.

        They have no added noise, and no search ever gets them.
        """
        from mwm.core.problems.build import test_points
        from mwm.core.problems.held_out import as_test

        target = self._target_at(arm, generation)
        if self.held_out or self._is_table(target):
            return self.held_out
        if target not in self._tests:
            inputs, targets = test_points(self.settings.problem, target)
            self._tests[target] = as_test(self.problems[target], inputs, targets)
        return self._tests[target]

    def _is_table(self, target: str) -> bool:
        return target == _UNNAMED and not self.settings.problem.formula

    def models(self, arm: ArmSettings) -> list[Form]:
        """Return the stated models, if the arm fits them. Each is parsed once for each target."""
        texts = self.settings.problem.model
        if not (texts and arm.has(Trait.MODELS)):
            return []
        from mwm.core.fitting.statement import stated  # It parses a stated model.

        target = self.settings.target_of(arm)
        if target not in self._models:
            self._models[target] = [stated(text, self.problems[target]) for text in texts]
        return self._models[target]

    def identity(self, target: str) -> Hashable:
        """Return a value that is equal for two setups if their errors on a target can be compared.

        A table must have the same rows in both. Points that were drawn at random may differ.
        """
        options = self.settings.problem
        problem = self.problems[target]
        loss = problem.loss.replace("auto", "squared")  # Under "auto", arms compare by that loss.
        rules = (loss, problem.solved_below, options.solved_within, options.noise, options.then)
        formula = None
        if target == _UNNAMED:
            formula = (options.formula, str(options.variables), str(options.test_variables))
        table_rows = _hash_of_rows(problem) if self._is_table(target) else None
        test_rows = _hash_of_rows(self.held_out) if self.held_out else None
        return target, rules, formula, table_rows, test_rows

    # What an arm's search says

    def program(self, arm: ArmSettings, candidate: Candidate, generation: int = 1) -> Program:
        """Return the program of a candidate that the arm had in a generation."""
        problem = self.problem(arm, generation)
        return search_of(arm).program(arm, problem, candidate.genome, candidate.gamma)

    def footprint(self, arm: ArmSettings) -> int:
        """Return the bytes that one of an arm's runs takes. Refuse a problem it cannot take."""
        if self.settings.problem.period and not arm.has(Trait.INDEPENDENT_RUNS):
            raise UserError(f"The {arm.algorithm} algorithm needs a target that stays the same.")
        return search_of(arm).footprint(arm, self.problem(arm))

    def memory(self) -> int:
        """Return the bytes that all runs of all arms take together."""
        return self.settings.runs * sum(map(self.footprint, self.settings.arms))


def _later_targets(settings: Settings) -> list[str]:
    """Return the names of the targets that take turns with an arm's own."""
    return [name.lower() for name in settings.problem.then]


def _with_note_on_gaps(table: Problem, settings: Settings) -> Problem:
    """Add a note for the user if a table has gaps and some arm cannot take such rows."""
    if not table.gaps or all(arm.has(Trait.GAPS) for arm in settings.arms):
        return table
    rows = len(table.complete.targets)
    note = f"Only a fit takes rows with gaps. Other arms have the {rows:,} complete rows."
    return replace(table, notes=(*table.notes, note))


def _test_share(settings: Settings, problems: dict[str, Problem]) -> float:
    """Return the share of the rows to keep back for testing.

    Unless the user says otherwise, rows are kept back only from a table that is large enough, and
    on which independent runs are compared. So a fit alone gets all of its rows.
    """
    from mwm.core.problems.held_out import FEWEST_SPLIT, USUAL_SHARE

    if settings.problem.test_share is not None:
        return settings.problem.test_share
    is_one_table = bool(settings.problem.data) and list(problems) == [_UNNAMED]
    if not is_one_table or settings.folds:
        return 0.0
    compares_runs = any(arm.has(Trait.INDEPENDENT_RUNS) for arm in settings.arms)
    is_large_enough = len(problems[_UNNAMED].targets) >= FEWEST_SPLIT
    return USUAL_SHARE if compares_runs and is_large_enough else 0.0


def _hash_of_rows(problem: Problem) -> Hashable:
    arrays = (problem.inputs, problem.targets, problem.weights)
    return tuple(hash(array.tobytes()) for array in arrays)
