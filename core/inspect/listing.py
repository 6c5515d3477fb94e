"""A program's listing, annotated with how much each line matters.

A line is live if it reaches the result, and dead if it does not. The effect of a live line is found
by leaving it out and scoring the program again. The listing omits the lines without text, which
only set registers up, so `program.lines` can be longer than `program.listing`. A line consists of
one or more writes, each of which is one assignment to a register.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine import evaluator
from mwm.core.machine.operators import COPY
from mwm.core.machine.program import Line, Program, Write, assemble
from mwm.core.problems.problem import SAMPLE_ROWS, Problem

# Scoring a program once for each of its lines takes a time that grows with the square of its
# length. So at most this many live lines are measured, counted from the end.
_MOST_MEASURED_LINES = 1000


class Annotated(NamedTuple):
    """This is one line of the listing, with its effect on the error."""

    text: str
    kind: str  # soft, hard or dead
    gamma: float
    # This is how far the error moves, either way, when the line's register keeps its old value.
    # It is 0 for a dead line, and NaN if it was not measured or both errors are infinite.
    effect: float


def live_lines(program: Program) -> Array:
    """Tell for each line of the listing whether it reaches the result."""
    live_writes = program.live_code().positions
    return np.isin(np.arange(len(program.listing)), program.line_numbers[live_writes])


def annotate(program: Program, problem: Problem) -> list[Annotated]:
    """Return the listing, with each line's effect on the error on a sample of the rows."""
    # Line i consists of the writes from bounds[i] up to bounds[i + 1].
    bounds = np.cumsum([0, *(len(line.writes) for line in program.lines)])
    live_writes = program.live_code().positions
    live_writes_per_line = np.diff(np.searchsorted(live_writes, bounds))
    is_live = live_writes_per_line > 0

    measured = np.flatnonzero(is_live)[-_MOST_MEASURED_LINES:]
    spans = list(zip(bounds[measured], bounds[measured + 1], strict=True))
    effects = np.where(is_live, np.nan, 0.0)
    effects[measured] = _effects_of_leaving_out(spans, program, problem.thinned(SAMPLE_ROWS))

    return [
        Annotated(line.text, _kind(line, live), line.gamma, effect)
        for line, live, effect in zip(program.lines, is_live, effects.tolist(), strict=True)
        if line.text
    ]


def _effects_of_leaving_out(
    spans: list[tuple[int, int]], program: Program, problem: Problem
) -> Floats:
    """Return how far the error moves when each span of writes in turn is left out."""
    # Dead code is run too, since it may come alive without the line that overwrites it.
    code = assemble(program.writes)
    # A line of one write that is left out passes its old value on. In a Cartesian program, the old
    # value is that of the node before, so skipping the write would not do.
    idle_code = assemble([Write(COPY, write.dst, write.old) for write in program.writes])
    empty_span = (0, 0)  # it gives the error of the whole program
    errors = evaluator.ablate(
        code,
        idle_code,
        np.array([empty_span, *spans]),
        program.registers,
        program.output,
        program.with_constants(problem.inputs),
        problem.goal,
    )
    whole_error = errors[0]
    errors_without = errors[1:]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(errors_without - whole_error))


def _kind(line: Line, is_live: bool) -> str:
    if not is_live:
        return "dead"
    return "soft" if line.soft else "hard"
