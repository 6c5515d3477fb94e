"""These are the things that a search reports: its runs' figures, its programs, and births.

A *run* is one independent start of a search. A *genome* is a program as the bytes that its search
stores. A run's *champion* is the genome of its best program.
"""

from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array, Floats

# A run reports these figures after each generation, and they are the columns of the log. Records
# hold such rows as they are, so a new column goes at the end.
FIGURES = np.dtype(
    [
        ("evaluations", "<i8"),  # The run's total so far.
        ("gamma", "<f8"),
        ("best", "<f8"),  # The champion's error.
        ("median", "<f8"),  # The population's median error.
        ("mean_length", "<f8"),  # The mean length of the population's programs.
        ("solved_after", "<i8"),  # The evaluations when it became solved, or 0 if it is not.
        ("best_length", "<i4"),  # The champion's length.
        ("improved", "?"),  # Whether the best error fell in this generation.
        ("solved", "?"),
    ]
)

_RUN_FIELDS: list[Any] = [
    *FIGURES.descr,
    ("stale", "?"),  # Whether γ or the target has changed since the population was scored.
    ("new_champion", "?"),  # Whether the champion has changed in this generation.
    ("stream", "<u8"),  # The state of the run's random numbers.
    ("stalled", "<i8"),  # The generations without improvement that an adaptive γ has counted.
]
# Each run takes two cache lines, or threads would fight over their neighbours' random streams.
_RUN_BYTES = 128
# A search keeps this for each of its runs: the figures, and what is needed to work them out.
RUN = np.dtype(
    {
        "names": [name for name, _ in _RUN_FIELDS],
        "formats": [number_type for _, number_type in _RUN_FIELDS],
        "itemsize": _RUN_BYTES,
    }
)

# A birth tells how a member of a population came about. Only an observed search notes births.
BIRTH = np.dtype(
    [
        ("member", "i4"),  # The position in the population that the offspring takes.
        ("parent", "i4"),  # The position of its parent.
        ("operator", "i4"),  # The genetic operator's index in `Search.operators`, or SURVIVOR.
        ("length", "i4"),
        ("error", "f8"),
        ("parent_error", "f8"),
    ]
)
# A birth has this in place of a genetic operator if the parent itself survives at a new position.
SURVIVOR = -1


class Members(NamedTuple):
    """These are the members of one run's population. Each field has an entry for each member."""

    genomes: list[bytes]
    errors: Floats
    lengths: Array


class Candidate(Struct, frozen=True, array_like=True):
    """A candidate is a program that a run has found, with its error.

    Records keep its fields by position, so a new one goes at the end. Its search must always be
    able to read its genome.
    """

    genome: bytes
    gamma: float
    error: float  # On a front, every error is in the loss of the recommended formula.
    run: int
    size: int
    held_out: float | None = None  # Its error on the rows that the search never saw, if any.
    # A search that chooses among losses gives the one that the candidate was fitted under, and the
    # candidate's description length in nats.
    loss: str | None = None
    length: float | None = None  # This is the description length, and not a count of lines.
    shrunk: bool = False  # Whether its coefficients are those of ridge regression.
    stated: int = 0  # Which of the user's own models it is, from 1, or 0 if the search found it.
