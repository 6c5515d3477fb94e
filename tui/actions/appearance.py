"""The keys that change how things are drawn: the charts' axes and marks, and the theme."""

from mwm.core.settings.schema import MonitorSettings
from mwm.core.settings.validation import choices_of, fields_of
from mwm.tui.actions.controller import Controller
from mwm.tui.theme import DARK_THEME, LIGHT_THEME


class Appearance(Controller):
    """An `option` is the name of a field of the view."""

    def toggle(self, option: str) -> None:
        """Turn an option on or off."""
        is_on = getattr(self.presenter.view, option)
        self.presenter.change_view(**{option: not is_on})

    def cycle(self, option: str) -> None:
        """Give an option the next of the values that a preset's `[monitor]` table allows for it."""
        choices = list(choices_of(fields_of(MonitorSettings)[option]))
        index = choices.index(getattr(self.presenter.view, option))
        self.presenter.change_view(**{option: choices[(index + 1) % len(choices)]})

    def switch_theme(self) -> None:
        self.app.theme = LIGHT_THEME if self.app.theme == DARK_THEME else DARK_THEME
        self.presenter.redraw()
