"""An arm that another program evolves and logs. Its genomes are formulas."""

from mwm.core.errors import UserError
from mwm.core.formula.expression import decode, to_program
from mwm.core.machine.program import Program
from mwm.core.problems.problem import Problem
from mwm.core.search.interface import Search
from mwm.core.search.settings import LoggedSettings

REFUSAL = "A logged arm is evolved by the program that logs it, so mwm-tui cannot run it."


class LoggedSearch(Search[LoggedSettings]):
    def champion(self, run: int) -> bytes:
        raise UserError(REFUSAL)

    @classmethod
    def footprint(cls, settings: LoggedSettings, problem: Problem) -> int:
        raise UserError(REFUSAL)

    @classmethod
    def program(
        cls, settings: LoggedSettings, problem: Problem, genome: bytes, gamma: float
    ) -> Program:
        return to_program(decode(genome), problem.variables)
