"""A canvas is a grid of coloured characters, kept in arrays so that NumPy can draw on it.

Each cell has a character's code point, an ink for the character and a paper behind it. Inks and
papers are indices into the canvas's list of colours.
"""

import itertools

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

# As an ink this is the canvas's default colour, and as a paper it is the pane's own background.
DEFAULT = 0
_BLANK = ord(" ")
# A cell's look is its ink and paper packed into one number: ink × _PAPERS + paper. So a canvas may
# not use a paper whose index is that high.
_PAPERS = 1000


class Canvas:
    """Its arrays are indexed by row and column, from the top left."""

    def __init__(self, width: int, height: int, default_colour: str) -> None:
        self.width = width
        self.codes = np.full((height, width), _BLANK, "<u4")
        self.inks = np.full((height, width), DEFAULT)
        self.papers = np.full((height, width), DEFAULT)
        self._colours = [default_colour]

    def add_colour(self, colour: str) -> int:
        """Return an index by which the colour can be used as an ink or a paper."""
        self._colours.append(colour)
        return len(self._colours) - 1

    def write(self, row: int, column: int, text: str, ink: int = DEFAULT) -> None:
        """Write a text that begins at a column. It is cut at the right edge."""
        text = text[: self.width - column]
        columns = slice(column, column + len(text))
        self.codes[row, columns] = list(map(ord, text))
        self.inks[row, columns] = ink

    def write_centred_if_free(self, row: int, column: int, text: str, ink: int = DEFAULT) -> None:
        """Centre a text on a column, unless it would touch something that is already there."""
        start = min(column - len(text) // 2, self.width - len(text))
        start = max(start, 0)
        with_neighbours = slice(max(start - 1, 0), start + len(text) + 1)
        if (self.codes[row, with_neighbours] == _BLANK).all():
            self.write(row, start, text, ink)

    def strips(self) -> list[Strip]:
        """Return its rows as Textual's lines, with a segment for each stretch of the same look."""
        styles: dict[int, Style] = {}
        strips = []
        for codes, looks in zip(self.codes, self.inks * _PAPERS + self.papers, strict=True):
            text = codes.tobytes().decode("utf-32-le")
            changes = np.flatnonzero(np.diff(looks)) + 1
            segments = []
            for start, end in itertools.pairwise([0, *changes.tolist(), self.width]):
                look = int(looks[start])
                if look not in styles:
                    styles[look] = self._style(look)
                segments.append(Segment(text[start:end], styles[look]))
            strips.append(Strip(segments, self.width))
        return strips

    def _style(self, look: int) -> Style:
        ink, paper = divmod(look, _PAPERS)
        if paper == DEFAULT:
            return Style.parse(self._colours[ink])
        return Style.parse(f"{self._colours[ink]} on {self._colours[paper]}")
