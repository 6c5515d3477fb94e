"""The keys that say when generations happen. The pace is a limit on the generations a second."""

from bisect import bisect_left

from mwm.tui.actions.controller import Controller

UNPACED = 0.0
# The keys step through these paces, from the slowest to the fastest.
LIMITED_PACES = (0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0)
PACES = (*LIMITED_PACES, UNPACED)


class Pacing(Controller):
    """Pausing and stepping also work while the experiment is still starting."""

    def toggle_pause(self) -> None:
        if feed := self.live_feed():
            feed.controls.pause(not feed.controls.paused)
            self.presenter.redraw()

    def step_once(self) -> None:
        if feed := self.live_feed():
            feed.controls.step_once()
            self.presenter.redraw()

    def change_pace(self, steps: int) -> None:
        """Go faster, or slower if `steps` is negative."""
        feed = self.live_feed()
        if feed and self.presenter.frame:
            feed.controls.set_pace(_shifted(feed.controls.pace, steps))
            self.presenter.redraw()

    def go_on(self) -> None:
        """Continue past the planned end."""
        feed = self.live_feed()
        if feed and self.presenter.frame:
            feed.ask(feed.go_on)


def _shifted(pace: float, steps: int) -> float:
    """Return the pace some steps along PACES. One that is not listed counts as the next faster."""
    fastest = len(PACES) - 1
    index = fastest if pace == UNPACED else bisect_left(LIMITED_PACES, pace)
    return PACES[min(max(index + steps, 0), fastest)]
