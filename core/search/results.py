"""What a search reports: the figures of its runs, its programs, and births."""

from __future__ import annotations

from typing import (
    TYPE_CHECKING,
    NamedTuple,
)

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array, Floats

if TYPE_CHECKING:
    pass

# What a run reports each generation: the columns of the log. Records hold these rows as they are,
# so a new column goes at the end.
FIGURES = np.dtype(
    [
        ("evaluations", "<i8"),
        ("gamma", "<f8"),
        ("best", "<f8"),
        ("median", "<f8"),
        ("mean_length", "<f8"),
        ("solved_after", "<i8"),  # evaluations when it became solved, or 0 if it is not
        ("best_length", "<i4"),
        ("improved", "?"),
        ("solved", "?"),
    ]
)
_RUN = np.dtype(
    [
        *FIGURES.descr,
        ("stale", "?"),  # γ or the target has changed since the population was scored
        ("new_champion", "?"),  # in this generation
        ("stream", "<u8"),
        ("stalled", "<i8"),
    ]
)
# Two cache lines each, or threads would fight over their neighbours' random streams.
RUN = np.dtype({"names": _RUN.names, "formats": [f[1] for f in _RUN.descr], "itemsize": 128})  # type: ignore[call-overload]


# How a member of a population came about. Only an observed search keeps these.
BIRTH = np.dtype(
    [(name, "i4") for name in ("member", "parent", "operator", "length")]
    + [("error", "f8"), ("parent_error", "f8")]
)
# In place of an operator: the member is its parent, which has moved.
SURVIVOR = -1


class Members(NamedTuple):
    genomes: list[bytes]
    errors: Floats
    lengths: Array


class Candidate(Struct, frozen=True, array_like=True):
    """A program that a run found. Records keep it, so its search must always read its genome."""

    genome: bytes
    gamma: float
    error: float
    run: int
    size: int
    held_out: float | None = None
    # If its search chooses among losses: the one that it is fitted under, and its description
    # length in nats. All errors on a front are in the loss of the recommended formula.
    loss: str | None = None
    length: float | None = None
    shrunk: bool = False  # its coefficients are those of ridge regression
    stated: int = 0  # for a user's own model, which one it is, from 1
