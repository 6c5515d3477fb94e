"""A controller is a small object whose methods keys call. It runs on the app's thread."""

from textual.app import App

from mwm.tui.feeds.live import LiveFeed
from mwm.tui.presenter import Presenter


class Controller:
    """It uses the app for dialogs and notices, and the presenter for the feed and the view.

    Keys can come before there is a frame, so every method must also work without a scene.
    """

    def __init__(self, app: App[None], presenter: Presenter) -> None:
        self.app = app
        self.presenter = presenter

    def live_feed(self) -> LiveFeed | None:
        """Return the feed if it runs an experiment. If not, tell the user, and return None."""
        feed = self.presenter.feed
        if isinstance(feed, LiveFeed):
            return feed
        self.app.notify("This is a record. `mwm-tui resume` goes on with it.", severity="warning")
        return None
