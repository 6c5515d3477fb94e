"""The registers of a linear program, and the code that assigns to one of them.

A blend is the rule by which an assignment mixes the new value with the register's old one:

- `linear` gives γ·new + (1−γ)·old, as in the paper.
- `evolved` is the same, but each gene has its own γ, which is one of LEVELS levels.
- `average` puts the mean of the register's last `window` new values in place of `new`.
- `saturating` is the softer, the larger the jump is.
- Any other blend is the user's own formula in `new`, `old` and `gamma`.

A write is one instruction of the register machine, dst := γ·op(a, b) + (1−γ)·old. That is the
linear blend, so the last three blends take a few writes each.
"""

from typing import NamedTuple

from mwm.core.formula import definitions
from mwm.core.machine.operators import ADD, COPY, DIV
from mwm.core.machine.program import Line, Write
from mwm.core.search.linear.settings import BLENDS, LinearSettings

# An evolved γ is one of 0.05, 0.10, ... 1.
LEVELS = 20
# At this γ no blend is simplified, so an assignment takes as many writes as it ever does.
SOFT_GAMMA = 0.5
# Reordering the steps of this formula would change its rounding, and so the runs' histories.
_SATURATING = "d = new - old; gamma*(old + d/((1 - gamma)*abs(d) + 1)) + (1 - gamma)*old"
# The helper registers hold the value that is being assigned, the value that a swap has saved, the
# sum of a moving average, and the size of its window. The histories begin after them.
NEW_VALUE, SWAPPED_VALUE, WINDOW_SUM, WINDOW_SIZE, FIRST_HISTORY = range(5)


class Registers(NamedTuple):
    """This lays out the registers that follow the machine's fixed ones and the inputs.

    First come the program's own registers R1, R2 and so on. Then come the helpers, which listings
    do not show. Under a moving average, each own register's history comes last.
    """

    settings: LinearSettings
    r1: int  # the machine's number for R1
    own_count: int  # how many of R1, R2 and so on there are

    def helper(self, role: int) -> int:
        """Return the helper register with a role such as NEW_VALUE."""
        return self.r1 + self.own_count + role

    @property
    def history_depth(self) -> int:
        """Give the number of earlier writes that each own register keeps."""
        return self.settings.window - 1 if self.settings.blend == "average" else 0

    @property
    def total(self) -> int:
        """Give the size of the whole register file."""
        return self.helper(FIRST_HISTORY) + self.own_count * self.history_depth

    def history(self, register: int) -> range:
        """Return the registers that hold the earlier writes to an own register, newest first."""
        newest = self.helper(FIRST_HISTORY) + (register - self.r1) * self.history_depth
        return range(newest, newest + self.history_depth)

    def gamma_at(self, level: int, arm_gamma: float) -> float:
        """Return the γ of a gene: that of its level if γ evolves, and otherwise the arm's."""
        if self.settings.blend == "evolved":
            return (level + 1) / LEVELS
        return arm_gamma

    def overwrite(self, write: Write) -> list[Write]:
        """Return the code of a hard assignment, which also fills the register's history."""
        copies = [Write(COPY, earlier, write.dst) for earlier in self.history(write.dst)]
        return [write._replace(old=write.dst), *copies]

    def assign(self, write: Write, gamma: float) -> list[Write]:
        """Return the code that assigns what `write` computes to its register, by the blend."""
        blend = self.settings.blend
        if blend == "average":
            return self._assign_average(write, gamma)
        if blend == "saturating" and 0 < gamma < 1:  # At 0 and 1 it equals the linear blend.
            return self._assign_by_formula(write, gamma, _SATURATING)
        if blend in BLENDS:
            return [write._replace(old=write.dst, gamma=gamma)]
        return self._assign_by_formula(write, gamma, blend)

    def _assign_average(self, write: Write, gamma: float) -> list[Write]:
        new_value = self.helper(NEW_VALUE)
        window_sum = self.helper(WINDOW_SUM)
        newest, *older = self.history(write.dst)
        writes = [write._replace(dst=new_value), Write(ADD, window_sum, new_value, newest)]
        writes += [Write(ADD, window_sum, window_sum, register) for register in older]
        # Each value of the history moves back by one place, and the new value takes the first.
        writes += [Write(COPY, register, register - 1) for register in reversed(older)]
        writes.append(Write(COPY, newest, new_value))
        window_size = self.helper(WINDOW_SIZE)
        writes.append(Write(DIV, write.dst, window_sum, window_size, old=write.dst, gamma=gamma))
        return writes

    def _assign_by_formula(self, write: Write, gamma: float, formula: str) -> list[Write]:
        new_value = self.helper(NEW_VALUE)
        blend_op = definitions.blend(formula, gamma, self.settings.definitions)
        return [write._replace(dst=new_value), Write(blend_op, write.dst, new_value, write.dst)]

    def line(self, text: str, writes: list[Write], gamma: float) -> Line:
        """Return the line of a listing for an assignment that has this text and this code."""
        blend = self.settings.blend
        if blend == "evolved":
            text += f" (γ {gamma:.2f})"
        is_always_soft = blend == "average" or blend not in BLENDS
        return Line(text, tuple(writes), gamma, soft=gamma < 1 or is_always_soft)

    def start_writes(self, input_registers: range) -> list[Write]:
        """Return the code that runs before every program, on registers that are all 0.

        The first own registers start as the inputs, and the others as `register_start`.
        """
        start_value = self.settings.register_start
        writes = []
        for number in range(self.own_count):
            register = self.r1 + number
            if number < len(input_registers):
                writes += self.overwrite(Write(COPY, register, input_registers[number]))
            elif start_value != 0:
                writes += self.overwrite(Write.constant(register, start_value))
        if self.history_depth:
            writes.append(Write.constant(self.helper(WINDOW_SIZE), self.settings.window))
        return writes
