"""The stand-in search of a logged arm.

A logged arm is evolved by someone else's program, which writes its progress to a record through
`core/logger.py`. Such an arm can be shown and exported like any other, but it cannot be run here.
"""

from mwm.core.errors import UserError
from mwm.core.formula.expression import decode, to_program
from mwm.core.machine.program import Program
from mwm.core.problems.problem import Problem
from mwm.core.search.interface import Search
from mwm.core.search.settings import LoggedSettings

REFUSAL = "A logged arm is evolved by the program that logs it, so mwm-tui cannot run it."


class LoggedSearch(Search[LoggedSettings]):
    """This search reads the genomes of a logged arm, and refuses whatever would run one."""

    def champion(self, run: int) -> bytes:
        raise UserError(REFUSAL)

    @classmethod
    def footprint(cls, settings: LoggedSettings, problem: Problem) -> int:
        """Refuse to run. An arm's memory is estimated before it starts, so it gets no further."""
        raise UserError(REFUSAL)

    @classmethod
    def program(
        cls, settings: LoggedSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        """Return the program of a genome, which in a logged arm is an encoded formula."""
        formula = decode(genome)
        return to_program(formula, problem.variables)
