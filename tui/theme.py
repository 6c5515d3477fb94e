"""The monitor's colours, in a dark and a light theme.

Panes draw with a `Palette`. Textual's own widgets use a `Theme`, which is made from that palette.
An arm keeps one colour everywhere, and each colour is legible on its palette's background.
"""

from dataclasses import dataclass
from functools import cache

from textual.color import Color
from textual.theme import Theme

# Dialogs and the footer stand out from the background by this much of the text's colour.
DIALOG_TINT = 0.04
FOOTER_TINT = 0.08


@dataclass(frozen=True)
class Palette:
    """Colours by their purpose, each written as "#rrggbb"."""

    background: str
    text: str
    faint: str
    good: str
    warning: str
    arms: tuple[str, ...]
    # This is false on a terminal with 16 colours, which would round tints to black or to glaring.
    shades: bool = True
    # This is false if the user has set NO_COLOR.
    coloured: bool = True

    @property
    def accent(self) -> str:
        """Return the colour of keys and of the borders of dialogs."""
        return self.arm(0)

    def arm(self, index: int) -> str:
        return self.arms[index % len(self.arms)]

    @cache  # noqa: B019 (there are only a few palettes)
    def tint(self, colour: str, strength: float) -> str:
        """Blend a colour into the background, from none of it at 0 to all of it at 1."""
        if not self.shades:
            return colour
        return Color.parse(self.background).blend(Color.parse(colour), strength).hex6


DARK = Palette(
    background="#12151c",
    text="#dde2ea",
    faint="#8a93a5",
    good="#62d196",
    warning="#f2c14e",
    arms=("#4cc9f0", "#ff9548", "#7ee06a", "#f27ee0", "#f5e663", "#9d9bff", "#ff6b6b", "#5eead4"),
)
LIGHT = Palette(
    background="#fbfbfd",
    text="#1c2330",
    faint="#667085",
    good="#087443",
    warning="#9a6700",
    arms=("#0069b4", "#c94f00", "#1f7a1f", "#b0309b", "#8a7100", "#5a4fcf", "#c62828", "#00796b"),
)

DARK_THEME = "mwm-dark"
LIGHT_THEME = "mwm-light"
THEMES = {DARK_THEME: DARK, LIGHT_THEME: LIGHT}


def textual_theme(name: str, palette: Palette) -> Theme:
    footer = palette.tint(palette.text, FOOTER_TINT)
    return Theme(
        name,
        primary=palette.accent,
        accent=palette.accent,
        warning=palette.warning,
        success=palette.good,
        foreground=palette.text,
        background=palette.background,
        surface=palette.tint(palette.text, DIALOG_TINT),
        panel=footer,
        dark=palette is DARK,
        variables={"footer-background": footer, "footer-key-foreground": palette.accent},
    )
