"""The three ways in which a model is written: exactly, with named constants, and for reading."""

from functools import cached_property

from mwm.core.fitting.result import FitResult
from mwm.core.fitting.statement import without_hints
from mwm.core.formula.expression import Node, from_program
from mwm.core.formula.printer import Formula, Notation, write, write_graph
from mwm.core.machine.program import Program
from mwm.core.model.rounding import rounded, to_digits
from mwm.core.problems.problem import SAMPLE_ROWS, Problem

# Nobody reads a program of so many lines, so only the noise in its last digits is dropped.
LONGEST_ROUNDED = 200
_DIGITS_OF_LONG_PROGRAMS = 15


class ModelText:
    def __init__(self, program: Program, problem: Problem, fit: FitResult | None) -> None:
        self._program = program
        self._problem = problem
        self._fit = fit

    def exact(self, notation: Notation | None = None) -> Formula:
        """Write the program as a formula that computes just the same, to the last digit."""
        return write(self._program, self._problem.variables, notation)

    @property
    def named(self) -> str:
        """Write it with names in place of its fitted values. A stated model keeps its own words."""
        if self._fit is None:
            return self.exact().text()
        form = self._fit.form
        if form.is_stated:
            return without_hints(form.text)
        return write_graph(form.graph, (*self._problem.variables, *form.names), Notation()).text()

    @property
    def shows_names(self) -> bool:
        """Tell whether readers see its constants by their names, and not by their values."""
        return self._fit is not None and self._fit.goes_by_names

    @cached_property
    def _rounded_graph(self) -> Node:
        graph = from_program(self._program)
        if len(self._program.lines) >= LONGEST_ROUNDED:
            return to_digits(graph, _DIGITS_OF_LONG_PROGRAMS)
        rows = self._problem.having(self._program.used).thinned(SAMPLE_ROWS)
        return rounded(graph, rows, self._fit)

    def for_reading(self, notation: Notation) -> Formula:
        """Write it with names, or else with numbers that are rounded as far as does no harm."""
        if self._fit and self.shows_names:
            return write_graph(self._fit.form.graph, self._fit.names, notation)
        return write_graph(self._rounded_graph, self._problem.variables, notation)

    @cached_property
    def readable(self) -> Formula:
        """Give `for_reading` as plain text, in which a stated model keeps its own words."""
        if not (self._fit and self._fit.form.is_stated):
            return self.for_reading(Notation())
        *lines, result = self.named.split("; ")
        steps = []
        for line in lines:
            name, _, value = line.rpartition("=")
            steps.append((name.strip(" :"), value.strip()))
        return self.exact()._replace(steps=steps, result=result)
