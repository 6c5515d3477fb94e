"""Where a linear program's registers lie, and the writes that assign to one under each blend."""

from typing import NamedTuple

from mwm.core.formula import definitions
from mwm.core.machine.operators import ADD, CONSTANT, COPY, DIV
from mwm.core.machine.program import Line, Write
from mwm.core.search.linear.settings import BLENDS, LinearSettings

# An evolved γ is one of 0.05, 0.10, ... 1.
LEVELS = 20
# The larger a jump, the softer. Its steps are in this order for their rounding.
SATURATING = "d = new - old; gamma*(old + d/((1 - gamma)*abs(d) + 1)) + (1 - gamma)*old"
NEW, OTHER, TOTAL, WINDOW, HISTORY = range(5)


class Registers(NamedTuple):
    """R1 and the others, then the blends' helpers, and then the history of a moving average."""

    settings: LinearSettings
    first: int
    own: int

    def helper(self, which: int) -> int:
        return self.first + self.own + which

    @property
    def depth(self) -> int:
        return self.settings.window - 1 if self.settings.blend == "average" else 0

    @property
    def total(self) -> int:
        return self.helper(HISTORY) + self.own * self.depth

    def history(self, register: int) -> range:
        """The registers that hold the earlier writes to one, newest first."""
        newest = self.helper(HISTORY) + (register - self.first) * self.depth
        return range(newest, newest + self.depth)

    def gamma_at(self, level: int, gamma: float) -> float:
        return (level + 1) / LEVELS if self.settings.blend == "evolved" else gamma

    def overwrite(self, write: Write) -> list[Write]:
        past = self.history(write.dst)
        return [write._replace(old=write.dst), *(Write(COPY, each, write.dst) for each in past)]

    def assign(self, write: Write, gamma: float) -> list[Write]:
        """A soft assignment of what `write` computes."""
        settings, dst, new, total = self.settings, write.dst, self.helper(NEW), self.helper(TOTAL)
        steps, formula = [write._replace(dst=new)], settings.blend
        if past := self.history(dst):
            steps += [Write(ADD, total, total if i else new, older) for i, older in enumerate(past)]
            steps += [Write(COPY, older, older - 1) for older in reversed(past[1:])]
            mean = Write(DIV, dst, total, self.helper(WINDOW), dst, gamma)
            return [*steps, Write(COPY, past[0], new), mean]
        formula = SATURATING if formula == "saturating" and 0 < gamma < 1 else formula
        if formula in BLENDS:
            return [write._replace(old=dst, gamma=gamma)]
        return [
            *steps,
            Write(definitions.blend(formula, gamma, settings.definitions), dst, new, dst),
        ]

    def line(self, text: str, writes: list[Write], gamma: float) -> Line:
        blend = self.settings.blend
        text += f" (γ {gamma:.2f})" * (blend == "evolved")
        return Line(
            text, tuple(writes), gamma, gamma < 1 or blend == "average" or blend not in BLENDS
        )

    def start(self, inputs: range) -> list[Write]:
        """What runs before every program, on registers that are all 0."""
        writes, value = [], self.settings.register_start
        for place, register in enumerate(range(self.first, self.first + self.own)):
            if place < len(inputs):
                writes += self.overwrite(Write(COPY, register, inputs[place]))
            elif value:
                writes += self.overwrite(Write(CONSTANT, register, gamma=value))
        return writes + [Write(CONSTANT, self.helper(WINDOW), gamma=self.settings.window)] * bool(
            self.depth
        )
