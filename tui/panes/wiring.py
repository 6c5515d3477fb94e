"""The wires of the Graph pane connect nodes that stand in one row.

A wire leaves its source node, runs to the right along a rail, and comes back to the node that
reads it. All wires from one source share a rail. Here two nodes read the same source:

    ╭─────┬─────╮    level 2, the nearest that a rail can have
    │     ▼     ▼    level 1
    x     n1    n2   level 0, the row of nodes

A level is a distance from the row of nodes, so the same wiring can be drawn above or below it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

# Each cell has a bit for each of its sides that a wire touches. NEAR faces the row of nodes.
_LEFT = 1
_RIGHT = 2
_NEAR = 4
_FAR = 8
_ARROW_LEVEL = 1
_FIRST_RAIL_LEVEL = 2


class Signs(NamedTuple):
    """These are the characters for wires on one side of the row of nodes."""

    by_sides: str  # indexed by a cell's bits
    arrow: str


ABOVE = Signs(" ───│╮╭┬│╯╰┴│┤├┼", "▼")
BELOW = Signs(" ───│╯╰┴│╮╭┬│┤├┼", "▲")


class Wire(NamedTuple):
    """A wire goes from one column to another that is further right."""

    source: int
    reader: int
    is_lit: bool


class _Rail(NamedTuple):
    level: int
    first_column: int
    last_column: int
    wires: list[Wire]


class Wiring:
    """A wiring is some wires laid out on a grid of levels and columns."""

    def __init__(self, wires: list[Wire], columns: int, signs: Signs) -> None:
        rails = _lay_rails(wires)
        self.levels = max((rail.level for rail in rails), default=0)
        self._signs = signs
        self._readers = {wire.reader for wire in wires}
        self._sides = np.zeros((self.levels + 1, columns), np.uint8)
        self._is_lit = np.zeros((self.levels + 1, columns), bool)
        for rail in rails:
            for wire in rail.wires:
                self._add(wire, rail.level)
        # A wire that only passes another's rail is drawn over it, so that they do not look joined.
        is_crossing = self._sides == _LEFT | _RIGHT | _NEAR | _FAR
        self._sides[is_crossing] = _NEAR | _FAR

    def _add(self, wire: Wire, rail_level: int) -> None:
        for column in (wire.source, wire.reader):
            self._sides[_ARROW_LEVEL:rail_level, column] |= _NEAR | _FAR
            self._sides[rail_level, column] |= _NEAR
            if wire.is_lit:
                self._is_lit[_ARROW_LEVEL:rail_level, column] = True
        self._sides[rail_level, wire.source : wire.reader] |= _RIGHT
        self._sides[rail_level, wire.source + 1 : wire.reader + 1] |= _LEFT
        if wire.is_lit:
            self._is_lit[rail_level, wire.source : wire.reader + 1] = True

    def sign_at(self, level: int, column: int) -> str:
        if level == _ARROW_LEVEL and column in self._readers:
            return self._signs.arrow
        return self._signs.by_sides[self._sides.item(level, column)]

    def is_lit_at(self, level: int, column: int) -> bool:
        return bool(self._is_lit.item(level, column))


def _lay_rails(wires: list[Wire]) -> list[_Rail]:
    """Give each source a rail at the nearest level that is free. Short rails choose first."""
    wires_from = defaultdict[int, list[Wire]](list)
    for wire in wires:
        wires_from[wire.source].append(wire)
    last_reader = {source: max(wire.reader for wire in wires_from[source]) for source in wires_from}

    rails: list[_Rail] = []
    for source in sorted(wires_from, key=lambda source: last_reader[source] - source):
        end = last_reader[source]
        taken = {
            rail.level for rail in rails if rail.first_column <= end and source <= rail.last_column
        }
        level = _FIRST_RAIL_LEVEL
        while level in taken:
            level += 1
        rails.append(_Rail(level, source, end, wires_from[source]))
    return rails
