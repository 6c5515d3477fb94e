"""What each line of a program does for its error."""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.core.machine import evaluator
from mwm.core.machine.operators import COPY
from mwm.core.machine.program import Program, Write, assemble
from mwm.core.problems.problem import SAMPLE_ROWS, Problem

# Scoring a program once for each of its lines grows with the square of its length.
MOST_MEASURED = 1000


class Annotated(NamedTuple):
    text: str
    kind: str  # soft, hard or dead
    gamma: float
    # How much the error changes when the line's register keeps its old value. NaN if not measured.
    effect: float


def live_lines(program: Program) -> Array:
    """For each line of the listing, whether it reaches the result."""
    return np.isin(np.arange(len(program.listing)), program.line_numbers[program.live_code()[1]])


def annotate(program: Program, rows: Problem) -> list[Annotated]:
    problem = rows.thinned(SAMPLE_ROWS)
    # Dead code is run too: without the line that overwrites it, it may come alive.
    code, kept = assemble(program.writes), program.live_code()[1]
    starts = np.cumsum([0, *(len(line.writes) for line in program.lines)])
    idle = assemble([Write(COPY, write.dst, write.old) for write in program.writes])
    alive = np.diff(np.searchsorted(kept, starts)) > 0
    live = np.flatnonzero(alive)
    measured = live[-MOST_MEASURED:]
    spans = np.array([(0, 0), *zip(starts[measured], starts[measured + 1], strict=True)])
    errors = evaluator.ablate(
        code,
        idle,
        spans,
        program.registers,
        program.output,
        program.fed(problem.inputs),
        problem.goal,
    )
    effects = np.zeros(len(program.lines))
    effects[live] = np.nan
    with np.errstate(invalid="ignore"):
        effects[measured] = np.abs(errors[1:] - errors[0])
    kinds = np.where(alive, ["soft" if line.soft else "hard" for line in program.lines], "dead")
    return [
        Annotated(line.text, kind, line.gamma, effect)
        for line, kind, effect in zip(program.lines, kinds.tolist(), effects.tolist(), strict=True)
        if line.text
    ]
