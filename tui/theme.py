"""Colours. An arm keeps one everywhere, and each is legible on its theme's background."""

from dataclasses import dataclass
from functools import cache

from textual.color import Color
from textual.theme import Theme


@dataclass(frozen=True)
class Palette:
    background: str
    text: str
    faint: str
    good: str
    warning: str
    arms: tuple[str, ...]
    # Tints need a full palette: 16 colours would round them to black or to glaring.
    shades: bool = True
    coloured: bool = True

    def arm(self, index: int) -> str:
        return self.arms[index % len(self.arms)]

    @cache  # noqa: B019 (there are only a few palettes)
    def tint(self, colour: str, strength: float) -> str:
        if not self.shades:
            return colour
        return Color.parse(self.background).blend(Color.parse(colour), strength).hex6


DARK = Palette(
    "#12151c",
    "#dde2ea",
    "#8a93a5",
    "#62d196",
    "#f2c14e",
    ("#4cc9f0", "#ff9548", "#7ee06a", "#f27ee0", "#f5e663", "#9d9bff", "#ff6b6b", "#5eead4"),
)
LIGHT = Palette(
    "#fbfbfd",
    "#1c2330",
    "#667085",
    "#087443",
    "#9a6700",
    ("#0069b4", "#c94f00", "#1f7a1f", "#b0309b", "#8a7100", "#5a4fcf", "#c62828", "#00796b"),
)


def theme(name: str, palette: Palette) -> Theme:
    panel = palette.tint(palette.text, 0.08)
    return Theme(
        name,
        primary=palette.arms[0],
        accent=palette.arms[0],
        warning=palette.warning,
        success=palette.good,
        foreground=palette.text,
        background=palette.background,
        surface=palette.tint(palette.text, 0.04),
        panel=panel,
        dark=palette is DARK,
        variables={"footer-background": panel, "footer-key-foreground": palette.arms[0]},
    )


THEMES = {"mwm-dark": DARK, "mwm-light": LIGHT}
