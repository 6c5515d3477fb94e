"""A hill climber over a·x + b: the smallest search that can be watched, recorded and exported."""

from typing import ClassVar

import numpy as np

from mwm.core.formula.expression import to_program
from mwm.core.formula.parser import parse
from mwm.core.search.interface import Search
from mwm.core.search.settings import ArmSettings


class ClimberSettings(ArmSettings, frozen=True, kw_only=True, tag="climber"):
    steerable: ClassVar[tuple[str, ...]] = ("stride",)

    stride: float = 0.3


class Climber(Search[ClimberSettings]):
    def __init__(self, settings, problem, streams):
        super().__init__(settings, problem, streams)
        self.state["lines"] = self.lines = np.zeros((len(streams), 2))
        self.runs["best"] = np.inf

    def advance(self, index, generation):
        run = self.runs[index]
        random = np.random.default_rng([run["stream"], generation])
        line = self.lines[index] + random.normal(0, self.settings.stride, 2)
        program = self.program(self.settings, self.problem, line.tobytes(), 1.0)
        error = self.problem.error(program.predict(self.problem.inputs))
        run["evaluations"] += 1
        run["improved"] = run["new_champion"] = error < run["best"]
        if error < run["best"]:
            run["best"], self.lines[index] = error, line

    def champion(self, run):
        return self.lines[run].tobytes()

    @classmethod
    def footprint(cls, settings, problem):
        return 200

    @classmethod
    def program(cls, settings, problem, genome, gamma):
        slope, offset = np.frombuffer(genome).tolist()
        return to_program(parse(f"lesser({slope}*x + {offset}, 2)", ["x"]), problem.variables)
