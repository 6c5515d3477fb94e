"""The groups that a problem's rows fall into. A problem without `--by` has one group."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mwm.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups are numbered from 0, in the order of their labels."""

    of_row: Array  # the number of each row's group
    labels: tuple[str, ...] = ("",)
    title: str = ""  # the heading of the column that the labels come from
    # A program is a function of its inputs alone, so one input carries the group's number to it.
    # This tuple holds that one input's index, or nothing if the user asked for no groups. So
    # callers can join it to other inputs without a test.
    inputs: tuple[int, ...] = ()

    @classmethod
    def one(cls, rows: int) -> Groups:
        """Put all rows into a single group."""
        return cls(np.zeros(rows, int))

    @property
    def count(self) -> int:
        return len(self.labels)

    @property
    def are_named(self) -> bool:
        """Tell whether the user has asked for groups, so that their labels are worth showing."""
        return bool(self.inputs)

    @property
    def sizes(self) -> Array:
        """Count the rows of each group."""
        return np.bincount(self.of_row, minlength=self.count)
