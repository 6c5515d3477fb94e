"""A listing shows a program line by line, in the Programs and Individual panes.

Each line has its number, a tag for its kind, its text and a small bar for its effect:

    12 soft R1 := R1 * x    ▅

A soft line blends into its register, a hard one overwrites it, and a dead one never reaches the
result. A line's effect is how much the error changes without it. Under a short program comes its
formula.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from textual.strip import Strip

from mwm.tui.model_cache import annotated_listing
from mwm.tui.panes.pane import line, pad_or_cut, wrapped
from mwm.tui.scene import Scene
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.inspect.listing import Annotated
    from mwm.core.model.model import Model

# A listing of at least this width tags its lines with words. A narrower one uses these signs.
LEAST_WIDTH_FOR_WORDS = 27
_SIGNS = {"soft": "~", "hard": "!", "dead": "·"}
# A soft line with a γ of its own is tagged with one of these, from γ = 0 to γ = 1.
_GAMMA_SHADES = "░░▒▒▓▓█"
# An effect as large as the program's ninth decile gets the tallest of these bars. Each shorter bar
# stands for an effect that is smaller by the factor.
_EFFECT_BARS = "▁▂▃▄▅▆▇"
_EFFECT_FACTOR = 3
# An effect counts as at least this share of that decile, so that its logarithm exists.
_LEAST_EFFECT_SHARE = 1e-9
# A dead line has this share of the faint colour.
_DEAD_TINT = 0.8
# A program of at most this many lines has its formula written under it.
_MOST_LINES_FOR_FORMULA = 40


class LazyLines(Sequence[Strip]):
    """These lines are made only when they scroll into view, since a program can have thousands."""

    def __init__(self, length: int, make_line: Callable[[int], Strip]) -> None:
        self._length = length
        self._make_line = make_line

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        if index >= self._length:
            raise IndexError(index)
        return self._make_line(index)


def formula_rows_allowed(height: int) -> int:
    """Return how many of a pane's rows a formula may take from a listing that needs them too."""
    return height // 4


def kind_words(arm: ArmSnapshot) -> dict[str, str]:
    """Return what the arm's algorithm calls its soft, hard and dead lines."""
    soft, hard, dead = arm.settings.line_kinds
    return {"soft": soft, "hard": hard, "dead": dead}


class _LineStyle(NamedTuple):
    tag: str
    text: str


class Listing:
    """A listing is one program laid out for a width."""

    def __init__(self, scene: Scene, arm: ArmSnapshot, model: Model, width: int) -> None:
        self._width = width
        self._faint = scene.palette.faint
        self._colour = scene.colour(arm)
        self._styles = _line_styles(scene.palette, self._colour)
        self._gamma = model.gamma
        self._annotated = annotated_listing(model)
        self._large_effect = _large_effect(self._annotated)

        self._is_wide = width >= LEAST_WIDTH_FOR_WORDS
        self._tags = _padded(kind_words(arm)) if self._is_wide else _SIGNS
        self._digits = len(str(len(self._annotated)))
        self._number_width = self._digits + 1 if self._is_wide else self._digits
        tag_width = len(self._tags["dead"] + " ")
        self._text_width = width - self._number_width - tag_width - len(" ▇")
        self._texts = [_without_gamma(annotated.text) for annotated in self._annotated]
        # If any line is too long for its column, assignments are written without their spaces.
        self._is_tight = max(map(len, self._texts), default=0) > self._text_width

        self.program_rows = len(self._annotated)
        self.formula: list[Strip] = []
        if len(model.program.lines) <= _MOST_LINES_FOR_FORMULA:
            self.formula = wrapped(model.readable, width, self._colour)

    def lines(self, formula_rows: int) -> LazyLines:
        """Return the program's lines, and then its formula cut or padded to `formula_rows`."""
        formula = self._formula_in(formula_rows)

        def make_line(index: int) -> Strip:
            if index < self.program_rows:
                return self._program_line(index)
            return formula[index - self.program_rows]

        return LazyLines(self.program_rows + len(formula), make_line)

    def _formula_in(self, rows: int) -> list[Strip]:
        if len(self.formula) <= rows:
            return self.formula + [line()] * (rows - len(self.formula))
        if rows == 0:
            return []
        # The last row runs on into the next one, so that it is cut with an ellipsis.
        overflowing = self.formula[rows - 1].text + self.formula[rows].text
        last_row = line((pad_or_cut(overflowing, self._width), self._colour))
        return [*self.formula[: rows - 1], last_row]

    def _program_line(self, index: int) -> Strip:
        annotated = self._annotated[index]
        style = self._styles[annotated.kind]
        text = self._texts[index]
        if self._is_tight and ":=" in text:
            text = text.replace(" ", "")
        return line(
            (f"{index + 1:>{self._digits}}".ljust(self._number_width), self._faint),
            (self._tag(annotated) + " ", style.tag),
            (pad_or_cut(text, self._text_width), style.text),
            (" " + _effect_bar(annotated.effect, self._large_effect), self._colour),
        )

    def _tag(self, annotated: Annotated) -> str:
        """Return the tag for a line's kind, or show its γ if that is not the program's."""
        if annotated.kind != "soft" or annotated.gamma == self._gamma:
            return self._tags[annotated.kind]
        shade = _GAMMA_SHADES[int(annotated.gamma * (len(_GAMMA_SHADES) - 1))]
        if not self._is_wide:
            return shade
        decimals = f"{annotated.gamma:.2f}"[1:]  # ".70" for 0.7
        return shade + decimals


def _line_styles(palette: Palette, arm_colour: str) -> dict[str, _LineStyle]:
    dim = palette.tint(palette.faint, _DEAD_TINT)
    return {
        "soft": _LineStyle(tag=arm_colour, text=palette.text),
        "hard": _LineStyle(tag=f"bold {palette.warning}", text=f"bold {palette.text}"),
        "dead": _LineStyle(tag=dim, text=dim),
    }


def _padded(words: dict[str, str]) -> dict[str, str]:
    longest = max(map(len, words.values()))
    return {kind: word.ljust(longest) for kind, word in words.items()}


def _without_gamma(text: str) -> str:
    """Drop the note of γ from the end of a line, since the tag shows it."""
    statement, _, _ = text.partition(" (γ")
    return statement


def _large_effect(lines: list[Annotated]) -> float:
    """Return the ninth decile of the effects. The greatest might dwarf all the others."""
    effects = sorted(annotated.effect for annotated in lines if 0 < annotated.effect < math.inf)
    return effects[len(effects) * 9 // 10] if effects else 1.0


def _effect_bar(effect: float, large_effect: float) -> str:
    """Return a line's bar, or a space if it has no effect, or ? if that was not measured."""
    if math.isnan(effect):
        return "?"
    if effect <= 0:
        return " "
    share = min(max(effect / large_effect, _LEAST_EFFECT_SHARE), 1)
    steps_down = -round(math.log(share, _EFFECT_FACTOR))
    return _EFFECT_BARS[max(len(_EFFECT_BARS) - 1 - steps_down, 0)]
