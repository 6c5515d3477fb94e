"""Write a model's formula as text, for programs and for people.

`ModelText` has four ways, which are shown here for a fitted line:

- `exact` gives `2.0137265091*x + 0.9871130442`, which computes just what the program does.
- `named` gives `c1*x + c2`, with the names of the fitted constants.
- `in_notation` is for people, in a notation such as LaTeX. It gives `2.01*x + 0.99`, or else
  names in place of numbers if `shows_names` is true.
- `readable` is `in_notation` as plain text, except that a stated model appears as it was typed.
  `Model.readable` makes an equation of that, by putting `y = ` before its result.

A stated model is a list of clauses, such as `u = k*t; A*exp(-u); k ~ 0.5; A > 0`. Here `u = k*t` is
a *step*, which names a part, and `A*exp(-u)` is the result. The last two clauses are *hints*: they
give a constant a starting value or a bound, and are never shown with the formula.
"""

from functools import cached_property

from mwm.core.fitting.result import FitResult
from mwm.core.fitting.statement import without_hints
from mwm.core.formula.expression import Node, from_program
from mwm.core.formula.printer import Formula, Notation, write, write_graph
from mwm.core.machine.program import Program
from mwm.core.model.rounding import rounded, to_digits
from mwm.core.problems.problem import SAMPLE_ROWS, Problem

# Nobody reads a program of this many lines or more, so no harmless rounding is searched for. Its
# numbers only lose their last digits, as 0.30000000000000004 becomes 0.3.
_LINES_OF_LONG_PROGRAMS = 200
_DIGITS_OF_LONG_PROGRAMS = 15


class ModelText:
    """It writes one program. `fit` is None unless the program's constants were fitted."""

    def __init__(self, program: Program, problem: Problem, fit: FitResult | None) -> None:
        self._program = program
        self._problem = problem
        self._fit = fit

    def exact(self, notation: Notation | None = None) -> Formula:
        """Write the program as a formula that computes just the same, to the last digit."""
        return write(self._program, self._problem.variables, notation)

    @property
    def named(self) -> str:
        """Write the formula with its constants' names. A stated model appears as it was typed."""
        if self._fit is None:
            return self.exact().text()
        form = self._fit.form
        if form.is_stated:
            return without_hints(form.text)
        # A form's graph reads the inputs and then the constants, so their names come in that order.
        # The constants are spelt as in `Model.constants`, since this text is shown beside those.
        names = (*self._problem.variables, *form.names)
        return write_graph(form.graph, names, Notation()).text()

    @property
    def shows_names(self) -> bool:
        """Tell whether people are shown the constants' names, and not their values.

        They are if the user has named the constants in a stated model, or if a constant differs
        between groups and so has no one value.
        """
        return self._fit is not None and self._fit.goes_by_names

    @cached_property
    def _rounded_graph(self) -> Node:
        graph = from_program(self._program)
        if len(self._program.lines) >= _LINES_OF_LONG_PROGRAMS:
            return to_digits(graph, _DIGITS_OF_LONG_PROGRAMS)
        rows = self._problem.without_gaps_in(self._program.used).thinned(SAMPLE_ROWS)
        return rounded(graph, rows, self._fit)

    def in_notation(self, notation: Notation) -> Formula:
        """Write the formula with names, or with numbers that are rounded as far as does no harm."""
        if self._fit and self.shows_names:
            # `fit.names` has the inputs and then the constants, like the names in `named`. But it
            # respells any constant whose name Python, C or LaTeX would not accept.
            return write_graph(self._fit.form.graph, self._fit.names, notation)
        return write_graph(self._rounded_graph, self._problem.variables, notation)

    @cached_property
    def readable(self) -> Formula:
        """Write the formula for people as plain text. A stated model appears as it was typed."""
        if not (self._fit and self._fit.form.is_stated):
            return self.in_notation(Notation())
        *step_clauses, result = self.named.split("; ")
        steps = []
        for clause in step_clauses:  # such as "u = k*t" or "u := k*t"
            name, _, expression = clause.rpartition("=")
            steps.append((name.strip(" :"), expression.strip()))
        # Only the words are the user's. The operators and their count stay those of the program.
        return self.exact()._replace(steps=steps, result=result)
