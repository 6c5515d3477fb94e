"""This module makes the `Problem` that a preset's `[problem]` settings describe.

The rows come from one of three sources: a named target of the catalogue, the user's table, or the
user's formula. A named target is itself a formula with settings of its own. A problem's *rules* are
its loss and what counts as solved: an error under `solved_below`, or every row's miss under
`solved_within`. By default, only a match up to rounding counts.
"""

from dataclasses import replace

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError, unknown
from mwm.core.formula.expression import to_program
from mwm.core.formula.parser import parse
from mwm.core.problems.catalogue import TARGETS
from mwm.core.problems.columns import from_file
from mwm.core.problems.problem import EXACT, Problem
from mwm.core.problems.sampling import fresh, sample
from mwm.core.problems.settings import ProblemSettings
from mwm.core.tables.names import variable_names

# Lists of different lengths give `_random` different streams. Training points have one key and
# noise has two, so with three keys the test points never repeat either.
_TEST_POINT_KEYS = (0, 0, 1)
# A message quotes at most this many characters of a name.
_LONGEST_QUOTED_NAME = 60


def build(settings: ProblemSettings, target: str, seed: int) -> Problem:
    """Return the problem of a named target, or for an empty name that of the table or formula."""
    if target:
        return _from_named_target(target, settings, seed)
    if settings.data:
        return with_rules(from_file(settings), settings)
    if settings.formula:
        return with_rules(_from_formula("formula", settings, seed), settings)
    raise UserError("There is nothing to fit. Give --data TABLE --target COLUMN, or --target NAME.")


def _from_named_target(target: str, settings: ProblemSettings, seed: int) -> Problem:
    """Sample a target of the catalogue. The user's rules override those that it comes with."""
    name = target.lower()
    if name not in TARGETS:
        raise unknown("target", target, TARGETS)
    catalogued = TARGETS[name].settings
    # A new loss drops the target's threshold. If the user only names the same loss, it stays.
    other_loss = None if settings.loss == catalogued.loss else settings.loss
    users_rules = ProblemSettings(
        loss=other_loss, solved_below=settings.solved_below, solved_within=settings.solved_within
    )
    return with_rules(_from_formula(name, catalogued, seed), catalogued, users_rules)


def _from_formula(name: str, settings: ProblemSettings, seed: int) -> Problem:
    """Return a problem whose targets are a formula's values, at points sampled from its ranges."""
    variables = tuple(settings.variables)
    usual_target_name = "f" if "y" in variables else "y"
    *plain_names, target_name = variable_names([*variables, usual_target_name])
    for variable, plain_name in zip(variables, plain_names, strict=True):
        if variable != plain_name:
            quoted = variable[:_LONGEST_QUOTED_NAME]
            raise UserError(f"'{quoted}' cannot name a variable. Use letters, digits and _.")

    inputs = sample(settings.variables, _random(seed))
    targets = _formula_values(settings, inputs)
    has_value = np.isfinite(targets)
    if not has_value.all():
        first_bad_point = inputs[:, np.argmin(has_value)]
        coordinates = zip(variables, first_bad_point, strict=True)
        where = ", ".join(f"{variable} = {value:g}" for variable, value in coordinates)
        raise UserError(f"The formula has no value at {where}.")
    weights = np.ones(len(targets))
    return Problem(name, variables, target_name, inputs, targets, weights, loss="squared")


def _formula_values(settings: ProblemSettings, inputs: Floats) -> Floats:
    variables = tuple(settings.variables)
    formula = parse(str(settings.formula), variables)
    return to_program(formula, variables).predict(inputs)


def _random(*keys: int) -> np.random.RandomState:
    """Return a generator that is seeded by the keys. NumPy promises never to change its stream."""
    words = [word for key in keys for word in divmod(key, 2**32)]  # It takes words of 32 bits.
    return np.random.RandomState(words)


def with_rules(problem: Problem, *layers: ProblemSettings) -> Problem:
    """Give a problem its loss and its rule for solved. A later layer overrides an earlier one."""
    solved_below = 0.0
    solved_within = EXACT * problem.unit
    for layer in layers:
        if layer.loss:
            problem = replace(problem, loss=layer.loss)
            solved_below = 0.0  # A threshold belongs to the loss that it was given for.
        if layer.solved_below is not None or layer.solved_within is not None:
            solved_below = layer.solved_below or 0.0
            solved_within = layer.solved_within or 0.0

    if problem.sigmas is not None:  # The sigmas state the noise, so `auto` has nothing to choose.
        if problem.loss == "auto":
            problem = replace(problem, loss="squared")
        if problem.loss not in ("squared", "robust"):
            raise UserError(f"With sigma the loss is squared or robust, and not {problem.loss}.")
    if refusal := problem.measure.noise.refusal(problem.targets):
        raise UserError(f"A target of {problem.name} {refusal}.")
    return replace(problem, solved_below=solved_below, solved_within=solved_within)


def test_points(settings: ProblemSettings, target: str) -> tuple[Floats, Floats]:
    """Return the inputs and values that test a named target, or for an empty name the formula.

    They are the same for every seed, so that records can be compared. Points at which the formula
    has no value are left out.
    """
    if target:
        settings = TARGETS[target].settings
    random = _random(*_TEST_POINT_KEYS)
    test_ranges = {  # The settings give one for every variable, or for none.
        name: settings.test_variables[name]
        for name in settings.variables
        if settings.test_variables.get(name)
    }
    inputs = sample(test_ranges, random) if test_ranges else fresh(settings.variables, random)
    targets = _formula_values(settings, inputs)
    has_value = np.isfinite(targets)
    return inputs[:, has_value], targets[has_value]


def with_noise(problem: Problem, deviation: float, seed: int, epoch: int) -> Problem:
    """Add normal noise to the targets.

    An epoch is a stretch of generations, as long as the setting `period`, and each has its own draw
    of the noise.
    """
    if not deviation:
        return problem
    noise = _random(seed, epoch).normal(0.0, deviation, problem.row_count)
    return replace(problem, targets=problem.targets + noise)
