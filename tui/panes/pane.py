"""What every pane shares: it paints a scene into lines, off the event loop."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from mwm.core.search.settings import Trait
from mwm.tui.scene import Scene

# A piece of text and its style. Users' text is never read as markup.
Run = tuple[str, str]
_EIGHTHS = " ▏▎▍▌▋▊▉"


class Picture(NamedTuple):
    title: str
    lines: Sequence[Strip]
    head: Sequence[Strip] = ()  # stays in place when the lines scroll
    subtitle: str = ""
    # For a pane with a cursor: how many places it has, and the place at a cell that is clicked.
    places: int = 0
    place_at: Callable[[int, int], int] | None = None


def line(*runs: Run) -> Strip:
    return Strip([Segment(text, Style.parse(style or "none")) for text, style in runs if text])


def fitted(text: str, width: int) -> str:
    """Padded or cut to a width."""
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


def wrapped(text: str, width: int, style: str = "") -> list[Strip]:
    """Broken after spaces, and in a formula after a sign or a bracket."""
    rows = []
    for paragraph in text.split("\n"):
        rows.append("")
        for word in re.findall(r"[^ */(]*[ */(]*", paragraph):
            for piece in chop_cells(word, max(width, 4)):
                if cell_len(rows[-1] + piece.rstrip()) > width:
                    rows.append("")
                rows[-1] += piece
    return [line((row, style)) for row in rows]


def window(count: int, place: int, height: int) -> range:
    """The lines of a list that are shown, with the cursor's in the middle if it can be."""
    first = max(min(place - height // 2, count - height), 0)
    return range(first, min(first + max(height, 1), count))


def place_of(chosen: int | None, count: int) -> int:
    """Where a cursor is that starts at the end."""
    return count - 1 if chosen is None else min(chosen, count - 1)


def bar(share: float, width: int) -> str:
    whole, part = divmod(round(min(max(share, 0.0), 1.0) * width * 8), 8)
    return ("█" * whole + _EIGHTHS[part]).ljust(width)[:width]


def beside(columns: Iterable[Strip], width: int, style: str) -> Strip:
    """Strips side by side, each `width` wide, with rules between them."""
    segments: list[Segment] = []
    for column in columns:
        segments += [Segment("│", Style.parse(style))] * bool(segments)
        segments += column.adjust_cell_length(width)
    return Strip(segments)


class Pane(ScrollView, inherit_bindings=False):
    """A new pane sets these three and `paint`, and joins the list in `catalogue.py`."""

    key: ClassVar[str]
    heading: ClassVar[str]
    explanation: ClassVar[str]
    # What an arm's search must have for the pane to apply, and what it says of one without.
    needs: ClassVar[Trait] = Trait.NONE
    otherwise: ClassVar[str] = "This pane does not apply to the selected arm."
    # Whether the last lines matter most, and how its height compares with other panes'.
    follows_end: ClassVar[bool] = False
    weight: ClassVar[float] = 2
    # A pane that may scroll leaves a column for the bar, so that nothing moves when it appears.
    scrolls: ClassVar[bool] = True
    # While an experiment runs, a costly pane is painted only every so many seconds.
    period: ClassVar[float] = 0.0

    # Whether it looks inside the selected run, and whose runs it needs worked out again.
    inner: ClassVar[bool] = False
    observes: ClassVar[Literal["", "selected", "every"]] = ""
    # The field of View that ↑ and ↓ move, in place of scrolling.
    cursor: ClassVar[str] = ""
    can_focus = True

    @dataclass
    class Moved(Message):
        pane: "Pane"
        steps: int = 0
        place: int | None = None

    class Resized(Message):
        pass

    def __init__(self, digit: int | None) -> None:
        super().__init__(id=self.key)
        self.digit, self._prefix = digit, f"{digit} " if digit else ""
        self.picture, self._end = Picture(self.heading, []), 0
        self.border_title = self._prefix + self.heading

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        """Runs on a thread, so it must not touch the widget's state on screen."""
        raise NotImplementedError

    def picture_of(self, scene: Scene, width: int, height: int) -> Picture:
        if not scene.arm.has(self.needs):
            return Picture(self.heading, wrapped(self.otherwise, width, scene.palette.faint))
        reruns, population = scene.reruns, scene.population(scene.arm)
        refused = reruns.complete and reruns.status
        if self.observes and (population is None or refused):
            text = reruns.status or "Working the run out again…"
            return Picture(self.heading, wrapped(text, width, scene.palette.faint))
        picture = self.paint(scene, width, height)
        waiting = self.observes and reruns.status and scene.frame.state != "running"
        if waiting:
            return picture._replace(subtitle=reruns.status)
        changed = any(
            event.since == scene.frame.newest for event in scene.origin(scene.arm).script[-9:]
        )
        stale = self.observes and changed and not scene.is_past
        return picture._replace(subtitle="as before the last change") if stale else picture

    def on_click(self, event: events.Click) -> None:
        cell = event.get_content_offset(self)
        if cell is not None and self.picture.place_at:
            self.post_message(self.Moved(self, place=self.picture.place_at(*cell)))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Moved(self, 1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Moved(self, -1))

    def present(self, picture: Picture) -> None:
        # The pane may have shrunk since it last went to its end.
        at_end, before = self.scroll_y >= min(self._end, self.max_scroll_y), self.picture
        self.picture = picture
        if picture.title != before.title:
            self.border_title = Content(self._prefix + picture.title)
        if picture.subtitle != before.subtitle:
            self.border_subtitle = Content(picture.subtitle)
        height = len(picture.head) + len(picture.lines)
        if height != self.virtual_size.height:
            self.virtual_size = Size(0, height)
        if self.follows_end and not at_end:
            self._end = height
        elif self.follows_end:
            self._end = max(height - self.size.height, 0)
            self.scroll_to(y=self._end, animate=False, immediate=True, force=True)
        if picture is not before:
            self.refresh()

    def on_resize(self, event: events.Resize) -> None:
        self.post_message(self.Resized())

    def render_line(self, y: int) -> Strip:
        head, lines = self.picture.head, self.picture.lines
        index = y - len(head) + min(self.scroll_offset.y, self.max_scroll_y)
        strip = head[y] if y < len(head) else lines[index] if index < len(lines) else Strip([])
        return strip.adjust_cell_length(self.size.width, Style()).apply_style(self.rich_style)
