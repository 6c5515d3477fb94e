"""A program with its problem: the one place that gives its size, its error and its text."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.fitting.constants import LEVEL, Constant
from mwm.core.fitting.likelihood import EXACT_ERROR
from mwm.core.fitting.result import FitResult
from mwm.core.fitting.statement import without_hints
from mwm.core.formula import printer as formula
from mwm.core.formula.expression import Node, from_program
from mwm.core.formula.form import Form
from mwm.core.formula.printer import Formula, Notation
from mwm.core.inspect.spikes import Scan, Spike, scan, scan_groups
from mwm.core.inspect.stepper import Step, steps
from mwm.core.machine.evaluator import score
from mwm.core.machine.program import Program
from mwm.core.model.rounding import rounded, to_digits
from mwm.core.problems.arrays import Points, inputs_for
from mwm.core.problems.problem import SAMPLE_ROWS, Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.interface import Search
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings, Trait

if TYPE_CHECKING:
    from mwm.core.fitting.uncertainty import Uncertainty

# A program of more lines is not worth rounding: nobody reads it.
LONGEST_ROUNDED = 200


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    program: Program
    problem: Problem
    # How its search came by it. A typed formula has none.
    found: Candidate | None = None
    cross_validated: float | None = None
    test: Problem | None = None
    fit: FitResult | None = None  # if its constants were fitted

    @property
    def equation(self) -> Form | None:
        return self.fit.form if self.fit else None

    @classmethod
    def of(cls, setup: Setup, arm: ArmSnapshot, candidate: Candidate) -> Self:
        return cls.found_by(setup, arm.settings, candidate, arm.generation)

    @classmethod
    def found_by(
        cls, setup: Setup, arm: ArmSettings, candidate: Candidate, generation: int
    ) -> Self:
        problem = setup.problem(arm, generation)
        loss = candidate.loss or problem.loss.replace("auto", "squared")
        return cls(
            setup.program(arm, candidate, generation),
            problem.under(loss),
            candidate,
            test=setup.test(arm, generation),
            fit=search_of(arm).fit_result(problem, candidate),
        )

    @classmethod
    def best_of(
        cls, setup: Setup, arm: ArmSnapshot, size: int | None = None, model: int | None = None
    ) -> Self:
        """The arm's best, the most accurate of at most `size` operations, or a stated `model`."""
        if size is not None and not arm.has(Trait.FRONT):
            raise UserError("Only a fit has a front of sizes to choose from.")
        return cls.of(setup, arm, arm.picked(size, model))

    @classmethod
    def front_of(cls, setup: Setup, arm: ArmSnapshot) -> list[Self]:
        return [cls.of(setup, arm, candidate) for candidate in arm.pareto]

    @classmethod
    def typed(cls, text: str, arm: ArmSettings | None, problem: Problem) -> Self:
        """A formula, or a program in the arm's own notation."""
        search: type[Search[Any]] = search_of(arm) if arm else Search
        return cls(search.typed(arm, problem, text), problem)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached, some of which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return self.readable

    @property
    def gamma(self) -> float:
        return self.found.gamma if self.found else 1.0

    @property
    def training_error(self) -> float | None:
        """On the rows that the search saw. In a table of up to 20,000 that is `error`."""
        return self.found.error if self.found else None

    @property
    def held_out_error(self) -> float | None:
        """On rows that took no part in the search or in the choice, if there are any."""
        if self.cross_validated is not None:
            return self.cross_validated
        if self.test_error is not None:
            return self.test_error
        return self.found.held_out if self.found and self.fit else None

    @cached_property
    def test_rows(self) -> Problem | None:
        """Those of the test rows on which its error has a meaning."""
        return self.test and self.test.testing(self.problem, self.program.used)

    @cached_property
    def _tested(self) -> tuple[float | None, bool]:
        rows = self.test_rows
        if rows is None or not len(rows.targets):
            return None, False
        (error,), (solved,) = score(self.program.predict(rows.inputs)[None], rows.goal)
        # An exact formula's constants are fitted, so it misses by a little more beyond its rows.
        exact = self.fit is not None and error < 100 * EXACT_ERROR * rows.measure.unit(rows.unit)
        return float(error), bool(solved or exact)

    @property
    def test_error(self) -> float | None:
        """On the test points, if there are any."""
        return self._tested[0]

    @property
    def solved_on_test(self) -> bool:
        return self._tested[1]

    @cached_property
    def scan(self) -> Scan:
        used = [0] if len(self.variables) == 1 else self.program.used
        if not self.program.lookup:
            return scan(self.program.predict, self.rows, used)
        return scan_groups(self.program.predict, self.rows, used)

    @property
    def spikes(self) -> list[Spike]:
        """Where it leaves the range of the data between the rows, the worst first."""
        return self.scan.spikes

    @property
    def warnings(self) -> list[str]:
        return [self.scan.warning] if self.spikes else []

    @property
    def loss(self) -> str:
        """The one that `error` is in."""
        return self.problem.loss

    @cached_property
    def outliers(self) -> list[int]:
        """The lines of the table, or the indices of the rows, that the loss leaves out."""
        if not self.problem.measure.trimmed:
            return []
        rows = self.rows
        lines = np.arange(len(rows.targets)) if rows.lines is None else rows.lines
        return cast(list[int], lines[rows.outliers(self.fitted)].tolist())

    def outside(self, table: Any) -> Array:
        """For rows as `predict` takes them: whether an input is outside the data's range."""
        used = self.program.used
        points, (low, high) = (
            inputs_for(self.problem, used, table)[used],
            self.problem.ranges[:, used, None],
        )
        return np.asarray(((points < low) | (points > high)).any(axis=0))

    @property
    def variables(self) -> tuple[str, ...]:
        return self.problem.variables

    def written(self, notation: Notation | None = None) -> Formula:
        return formula.write(self.program, self.variables, notation)

    @property
    def formula(self) -> str:
        """With every digit, in Python's notation."""
        return self.written().text()

    @cached_property
    def operations(self) -> int:
        return self.written().operations

    @property
    def rows(self) -> Problem:
        """The problem's rows that have every input that the program uses."""
        return self.problem.having(self.program.used) if self.problem.gaps else self.problem

    @property
    def fitted(self) -> Floats:
        """For each of `rows`."""
        return self.program.predict(self.rows.inputs)

    @cached_property
    def _scores(self) -> tuple[float, float | None]:
        rows = self.rows
        if not len(rows.targets):
            return math.inf, None
        fitted = self.program.predict(rows.inputs)
        if (left_out := rows.outliers(fitted)).any():
            return rows.error(fitted), rows.rows(~left_out).r_squared(fitted[~left_out])
        return rows.error(fitted), rows.r_squared(fitted)

    @property
    def error(self) -> float:
        """On all of its `rows`."""
        return self._scores[0]

    @property
    def r_squared(self) -> float | None:
        return self._scores[1]

    @property
    def is_exact(self) -> bool:
        return self.error <= EXACT_ERROR * self.problem.measure.unit(self.problem.unit)

    @property
    def stated(self) -> int:
        """Which of the user's own models it is, from 1, or else 0."""
        return self.found.stated if self.found else 0

    @property
    def uncertainty(self) -> Uncertainty | None:
        """Only a formula whose constants were fitted has one."""
        return self.fit.uncertainty if self.fit else None

    @property
    def constants(self) -> list[Constant]:
        """Those of `named`. One that the groups differ in stands once for each."""
        return self.fit.constants if self.fit else []

    @property
    def has_names(self) -> bool:
        """Whether it is read with names for its constants, and not with their values."""
        return bool(self.stated or self.program.lookup)

    @property
    def named(self) -> str:
        """With the names of its `constants` in place of their values."""
        if self.equation is None or self.equation.text:
            return without_hints(self.equation.text) if self.equation else self.formula
        names = (*self.variables, *self.equation.names)
        return formula.write_graph(self.equation.graph, names, Notation()).text()

    @cached_property
    def _rounded(self) -> Node:
        graph = from_program(self.program)
        if len(self.program.lines) >= LONGEST_ROUNDED:
            return to_digits(graph, 15)
        sure = self.uncertainty
        fitted = (sure.form, sure.errors[0]) if sure else None
        return rounded(graph, self.rows.thinned(SAMPLE_ROWS), fitted)

    def shown(self, notation: Notation | None = None) -> Formula:
        """For reading: with names, or with numbers that are rounded as far as does no harm."""
        if self.has_names and self.fit:
            graph, names = self.fit.form.graph, self.fit.names
        else:
            graph, names = self._rounded, self.variables
        return formula.write_graph(graph, names, notation or Notation())

    @cached_property
    def rounded(self) -> Formula:
        if not self.stated:
            return self.shown()
        *steps, result = self.named.split("; ")
        parts = [
            (name.strip(" :"), value.strip())
            for name, _, value in (s.rpartition("=") for s in steps)
        ]
        return self.written()._replace(steps=parts, result=result)

    @property
    def readable(self) -> str:
        """The rounded formula as an equation."""
        return self.rounded._replace(result=f"{self.problem.target} = {self.rounded.result}").text()

    def sympy(self, named: bool = False, group: Any = None) -> Any:
        """With `named`, or where no `group` settles them, its constants are symbols."""
        from mwm.core.formula.symbolic import expression  # SymPy is slow to load

        if self.written().steps:
            raise UserError(f"SymPy is given formulas of at most {formula.ONE_LINE} operations.")
        if (equation := self.equation) is None:
            return expression(from_program(self.program), self.variables)
        by, place = self.problem.by, 0.0
        if group is not None:
            given = {self.problem.groups.title: group}
            place = math.nan if by is None else inputs_for(self.problem, [by], given)[by, 0]
        if math.isnan(place):
            raise unknown("group", str(group), filter(None, self.problem.groups.labels))
        values = equation.values[int(place)].tolist()
        symbolic = named | (equation.varying & (group is None))
        constants = [
            n if s else v for n, s, v in zip(equation.names, symbolic, values, strict=True)
        ]
        return expression(equation.graph, [*self.variables, *constants])

    def interval(self, table: Any, level: float = LEVEL, weights: Any = None) -> dict[str, Floats]:
        """For rows as `predict` takes them: a pair for the curve, and a pair for a new row.

        `weights` are the new rows' own, or with `sigma` their standard deviations.
        """
        if not 0 < level < 1:
            raise UserError(
                f"An interval's level lies between 0 and 1, such as 0.95, and not at {level:g}."
            )
        if self.uncertainty is None:
            raise UserError("Only a fit has intervals, since only its constants are fitted.")
        inputs, problem = inputs_for(self.problem, self.program.used, table), self.problem
        if weights is not None:
            if np.shape(weights) not in ((), inputs.shape[1:]):
                raise UserError("Give one weight, or one for each row.")
            weights = np.broadcast_to(np.asarray(weights, float), inputs.shape[1:])
            if problem.sigmas is not None:
                weights = (
                    problem.weights[0]
                    * (problem.sigmas[0] / np.where(weights > 0, weights, np.nan)) ** 2
                )
        ends = np.array(self.uncertainty.bands(inputs, level, weights))
        ends[:, np.isnan(inputs[self.program.used]).any(axis=0)] = np.nan
        return dict(zip(("low", "high", "new_low", "new_high"), ends, strict=True))

    def steps(self, point: Any) -> list[Step]:
        """Each line's effect at one point: a number, a row, or its inputs by name."""
        row = (
            point
            if hasattr(point, "keys") or isinstance(point, Points)
            else np.reshape(point, (1, -1))
        )
        return steps(self.program, inputs_for(self.problem, self.program.used, row)[:, 0])

    def settles(self, inputs: Floats) -> Array:
        """For each point: whether its prediction needs no named constant that is undetermined."""
        sure = self.uncertainty if self.has_names else None
        return sure.fixes(inputs) if sure else np.ones(inputs.shape[1], bool)

    def predict(self, table: Any) -> Floats:
        """For a 2-D array with a column for each variable, or the columns that it uses by name.

        A row that lacks one of those gets NaN, as does one that `settles` does not hold for.
        """
        inputs = inputs_for(self.problem, self.program.used, table)
        predictions = self.program.predict(inputs)
        predictions[np.isnan(inputs[self.program.used]).any(axis=0) | ~self.settles(inputs)] = (
            np.nan
        )
        return predictions
