"""The keys that choose what fills the screen: a page, a single pane or the help."""

from mwm.tui.actions.controller import Controller
from mwm.tui.pages import OVERVIEW, pages_for
from mwm.tui.theme import THEMES


class Navigation(Controller):
    """A maximised pane covers the page, which comes back when the pane is closed."""

    def turn_page(self, steps: int) -> None:
        """Go round the pages that apply to the selected arm."""
        scene = self.presenter.scene()
        if scene is None:
            return
        board = self.presenter.board
        names = list(pages_for(scene.arm.settings))
        index = names.index(board.page) if board.page in names else 0
        board.page = names[(index + steps) % len(names)]
        board.maximised = None
        self.presenter.redraw()

    def toggle_maximised(self, digit: int) -> None:
        """Maximise the pane that has this digit, or close it if it is maximised already."""
        board = self.presenter.board
        key = next(key for key, pane in board.panes.items() if pane.digit == digit)
        self._maximise(None if key == board.maximised else key)

    def go_back(self) -> None:
        """Close the maximised pane. If there is none, return to the overview."""
        board = self.presenter.board
        if not board.maximised:
            board.page = OVERVIEW
        self._maximise(None)

    def pick_pane(self) -> None:
        """Offer a list of the panes that apply to the selected arm, and maximise the chosen one."""
        from mwm.tui.dialogs.picker import Picker

        scene = self.presenter.scene()
        if scene is None:
            return
        board = self.presenter.board
        explanations = {
            key: pane.explanation for key, pane in board.panes.items() if scene.arm.has(pane.needs)
        }

        def on_picked(key: str | None) -> None:
            self._maximise(key or board.maximised)

        self.app.push_screen(Picker("Pick a pane", explanations), on_picked)

    def _maximise(self, key: str | None) -> None:
        self.presenter.board.maximise(key)
        self.presenter.redraw()

    def show_help(self) -> None:
        from mwm.tui.dialogs.help import Help

        self.app.push_screen(Help(THEMES[self.app.theme].accent, self.presenter.scene()))
