"""The keys that choose which arm, run and generation the screen shows.

They change nothing in the experiment. The arm and the run are part of the view. The generation is
the feed's to keep, since the feed has to read it from the record.
"""

from mwm.core.search.settings import MOST_GENERATIONS
from mwm.tui.actions.controller import Controller
from mwm.tui.scene import Scene


class Selection(Controller):
    """In each method, a negative number of steps goes backwards."""

    def step_arm(self, steps: int) -> None:
        """Select another arm. The first comes after the last."""
        if frame := self.presenter.frame:
            self.presenter.select_arm((self.presenter.view.arm + steps) % len(frame.arms))

    def step_run(self, steps: int) -> None:
        """Show another run, or on an arm with a front a larger or a smaller formula."""
        scene = self.presenter.scene()
        if scene is None:
            return
        if scene.arm.front:
            self._step_along_front(scene, steps)
        elif scene.view.held_runs:  # A pane that looks inside one run is on the screen.
            self._step_from_held_run(scene, steps)
        else:
            self._step_among_runs_and_leader(scene, steps)

    def _step_along_front(self, scene: Scene, steps: int) -> None:
        front = scene.arm.pareto
        index = scene.index_on_front(scene.arm) + steps
        formula = front[min(max(index, 0), len(front) - 1)]
        if formula == scene.arm.best:
            # Without a choice, the screen goes on following the recommendation as that changes.
            self.presenter.change_view(size=None, stated_model=None)
        elif formula.stated:  # This is the number, from 1, of one of the user's own models.
            self.presenter.change_view(size=None, stated_model=formula.stated)
        else:
            self.presenter.change_view(size=formula.size, stated_model=None)

    def _step_from_held_run(self, scene: Scene, steps: int) -> None:
        """Inside a run, go to a neighbour of the one shown, and reset the panes' cursors."""
        run = (scene.run(scene.arm) + steps) % len(scene.arm.figures)
        self.presenter.change_view(run=run, member=None, ancestor=None, line=None)

    def _step_among_runs_and_leader(self, scene: Scene, steps: int) -> None:
        """Go round the runs. One more choice, before the first, follows whichever run leads."""
        choices = [None, *range(len(scene.arm.figures))]
        index = 0 if scene.view.run is None else scene.view.run + 1
        self.presenter.change_view(run=choices[(index + steps) % len(choices)])

    def step_generation(self, steps: int) -> None:
        self.presenter.ask_feed(lambda feed: feed.move_cursor(steps, in_strides=False))

    def stride_generations(self, steps: int) -> None:
        self.presenter.ask_feed(lambda feed: feed.move_cursor(steps, in_strides=True))

    def go_to_first_generation(self) -> None:
        self.step_generation(-MOST_GENERATIONS)

    def follow_newest_generation(self) -> None:
        self.presenter.ask_feed(lambda feed: feed.follow_newest())

    def zoom(self, steps: int) -> None:
        """Zoom the charts in around the generation shown, or out."""
        self.presenter.ask_feed(lambda feed: feed.zoom(steps))
