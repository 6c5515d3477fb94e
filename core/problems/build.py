"""From settings to problems."""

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


def _random(*keys: int) -> np.random.RandomState:
    """NumPy promises never to change this generator's stream."""
    return np.random.RandomState([part for key in keys for part in divmod(key, 2**32)])


def _values(settings: ProblemSettings, inputs: Floats) -> Floats:
    variables = tuple(settings.variables)
    return to_program(parse(str(settings.formula), variables), variables).predict(inputs)


def _from_formula(name: str, settings: ProblemSettings, seed: int) -> Problem:
    variables = tuple(settings.variables)
    *plain, target = variable_names([*variables, "y" if "y" not in variables else "f"])
    if odd := [given for given, fine in zip(variables, plain, strict=True) if given != fine]:
        raise UserError(f"'{odd[0][:60]}' cannot name a variable. Use letters, digits and _.")
    inputs = sample(settings.variables, _random(seed))
    targets = _values(settings, inputs)
    if not np.isfinite(targets).all():
        point = zip(variables, inputs[:, np.argmin(np.isfinite(targets))], strict=True)
        raise UserError(
            f"The formula has no value at {', '.join(f'{v} = {x:g}' for v, x in point)}."
        )
    return Problem(name, variables, target, inputs, targets, np.ones(len(targets)), "squared")


def with_rules(problem: Problem, *layers: ProblemSettings) -> Problem:
    """Later layers override the loss and the rule for solved of earlier ones."""
    below, within = 0.0, EXACT * problem.unit
    for layer in layers:
        if layer.loss:
            problem = replace(problem, loss=layer.loss)
            below = 0.0  # a threshold belongs to the loss that it was given for
        if layer.solved_below is not None or layer.solved_within is not None:
            below, within = layer.solved_below or 0.0, layer.solved_within or 0.0
    if problem.sigmas is not None and problem.loss == "auto":  # the noise is known
        problem = replace(problem, loss="squared")
    if problem.sigmas is not None and problem.loss not in ("squared", "robust"):
        raise UserError(f"With sigma the loss is squared or robust, and not {problem.loss}.")
    if refusal := problem.measure.noise.refusal(problem.targets):
        raise UserError(f"A target of {problem.name} {refusal}.")
    return replace(problem, solved_below=below, solved_within=within)


def build(settings: ProblemSettings, target: str, seed: int) -> Problem:
    """The problem for a named target, or with an empty name the table or formula."""
    if target:
        if target.lower() not in TARGETS:
            raise unknown("target", target, TARGETS)
        named = TARGETS[target.lower()].settings
        own = [] if settings.loss == named.loss else [ProblemSettings(loss=settings.loss)]
        rules = ProblemSettings(
            solved_below=settings.solved_below, solved_within=settings.solved_within
        )
        return with_rules(_from_formula(target.lower(), named, seed), named, *own, rules)
    if settings.data:
        return with_rules(from_file(settings), settings)
    if settings.formula:
        return with_rules(_from_formula("formula", settings, seed), settings)
    raise UserError("There is nothing to fit. Give --data TABLE --target COLUMN, or --target NAME.")


def test_points(settings: ProblemSettings, target: str) -> tuple[Floats, Floats]:
    """The inputs and values that test a named target, or with an empty name the formula.

    They are the same for every seed, so that records compare.
    """
    own, random = TARGETS[target].settings if target else settings, _random(0, 0, 1)
    ranges = {name: text for name in own.variables if (text := own.test_variables.get(name))}
    inputs = sample(ranges, random) if ranges else fresh(own.variables, random)
    targets = _values(own, inputs)
    return inputs[:, np.isfinite(targets)], targets[np.isfinite(targets)]


def with_noise(problem: Problem, deviation: float, seed: int, epoch: int) -> Problem:
    if not deviation:
        return problem
    noise = _random(seed, epoch).normal(0.0, deviation, len(problem.targets))
    return replace(problem, targets=problem.targets + noise)
