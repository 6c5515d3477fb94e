from mwm.tui.panes.pane import Pane, Picture, wrapped
from mwm.tui.scene import Scene


class EventsPane(Pane):
    key, heading, follows_end = "events", "Events", True
    explanation = (
        "Every change, with the generation after which it was made. The record keeps them."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        frame, faint = scene.frame, scene.palette.faint
        path, setup, *_ = scene.origin(scene.arm)
        lines = wrapped(f"Seed {setup.settings.seed}, recorded in {path}", width, faint)
        for generation, command, scheduled in frame.events[-1000:]:
            text = f"{generation:>5}  {command}{' (scheduled)' if scheduled else ''}"
            lines += wrapped(text, width, faint if generation > frame.snapshot.generation else "")
        return Picture(self.heading, lines)
