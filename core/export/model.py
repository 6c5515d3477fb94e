"""One program of an experiment, together with its problem."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.machine import formula
from mwm.core.machine.expression import to_program
from mwm.core.machine.formula import Formula, Notation
from mwm.core.machine.parser import parse
from mwm.core.machine.program import Program
from mwm.core.problems.problem import Problem
from mwm.core.search.interface import ArmSettings, Candidate
from mwm.core.search.linear import genes
from mwm.core.search.linear.settings import LinearSettings

SHOWN_ROWS = 2000


def thinned(problem: Problem, rows: int = SHOWN_ROWS) -> Problem:
    """An even sample of a large problem, for what is only looked at."""
    if len(problem.targets) <= rows:
        return problem
    some = np.linspace(0, len(problem.targets) - 1, rows).astype(int)
    parts = {name: getattr(problem, name)[..., some] for name in ("inputs", "targets", "weights")}
    return replace(problem, **parts)


@dataclass(frozen=True, eq=False)
class Model:
    program: Program
    problem: Problem
    gamma: float = 1.0

    @classmethod
    def of(cls, setup: Setup, arm: ArmSettings, candidate: Candidate, generation: int) -> Self:
        return cls(setup.program(arm, candidate), setup.problem(arm, generation), candidate.gamma)

    @classmethod
    def best_of(cls, setup: Setup, arm: ArmSnapshot, size: int | None = None) -> Self:
        """The arm's best, or from its front the most accurate of at most `size` operations."""
        if size is not None and not arm.front:
            raise UserError("Only a fit has a front of sizes to choose from.")
        return cls.of(setup, arm.settings, arm.sized(size), int(arm.summary["generation"]))

    @classmethod
    def typed(cls, text: str, arm: ArmSettings, problem: Problem) -> Self:
        """A formula, or a listing. For a linear arm, a listing is read in its set and at its γ."""
        if isinstance(arm, LinearSettings) and genes.is_listing(text):
            return cls(genes.program(arm, genes.parse(text, arm), arm.gamma), problem, arm.gamma)
        return cls(to_program(parse(text, problem.variables), problem.variables), problem)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.problem.variables

    def written(self, notation: Notation | None = None) -> Formula:
        return formula.write(self.program, self.variables, notation)

    @property
    def formula(self) -> str:
        """With every digit, in Python's notation."""
        return self.written().text()

    @property
    def operations(self) -> int:
        return self.written().operations

    @cached_property
    def fitted(self) -> Floats:
        return self.program.predict(self.problem.inputs)

    @property
    def error(self) -> float:
        """On all of the problem's rows."""
        return self.problem.error(self.fitted)

    @property
    def r_squared(self) -> float | None:
        return self.problem.r_squared(self.fitted)

    @cached_property
    def digits(self) -> int | None:
        """The fewest digits with which the formula, as read, is as good as it is in full."""
        sample = thinned(self.problem, 256)
        allowed = sample.error(self.program.predict(sample.inputs)) * 1.005
        for digits in (4, 5, 6, 8, 11) if len(self.program.lines) < 200 else ():
            graph = parse(self.written(Notation(digits)).text(), self.variables)
            if sample.error(to_program(graph, self.variables).predict(sample.inputs)) <= allowed:
                return digits
        return None if len(self.program.lines) < 200 else 15

    @property
    def readable(self) -> str:
        """The formula as an equation, with its numbers rounded as far as does no harm."""
        written = self.written(Notation(self.digits))
        return written._replace(result=f"{self.problem.target} = {written.result}").text()

    def predict(self, table: Any) -> Floats:
        """For a 2-D array with a column for each variable, or columns by name."""
        if hasattr(table, "keys"):
            titles = zip(self.problem.headings or self.variables, self.variables, strict=True)
            keys = [title if title in table else name for title, name in titles]
            if missing := [key for key in keys if key not in table]:
                raise UserError(f"The table has no column '{missing[0]}'.")
            inputs = np.array([table[key] for key in keys], np.float64)
        else:
            inputs = np.asarray(table, np.float64).T
            inputs = inputs[None] if inputs.ndim == 1 == len(self.variables) else inputs
        if inputs.ndim != 2 or len(inputs) != len(self.variables):
            raise UserError(f"Expected rows of {len(self.variables)}: {', '.join(self.variables)}.")
        return self.program.predict(inputs)
