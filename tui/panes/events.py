"""The Events pane lists what has been done to the experiment while it ran."""

from mwm.tui.panes.pane import Pane, Picture, wrapped
from mwm.tui.scene import Scene

# At most this many of the latest events are listed, since every frame makes all lines again.
_MOST_EVENTS = 1000


class EventsPane(Pane):
    """It is a log with a line for each event. Events after the generation shown are faint."""

    key = "events"
    heading = "Events"
    explanation = (
        "Every change, with the generation after which it was made. The record keeps them."
    )
    keeps_last_line_in_sight = True

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        faint = scene.palette.faint
        origin = scene.origin(scene.arm)
        seed = origin.setup.settings.seed
        lines = wrapped(f"Seed {seed}, recorded in {origin.path}", width, faint)
        for event in scene.frame.events[-_MOST_EVENTS:]:
            text = f"{event.generation:>5}  {event.command}"
            if event.scheduled:
                text += " (scheduled)"
            is_later = event.generation > scene.frame.snapshot.generation
            lines += wrapped(text, width, faint if is_later else "")
        return Picture(self.heading, lines)
