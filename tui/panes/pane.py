"""A pane paints a scene into a picture, and shows that picture in a box on the screen.

A scene is one moment of the experiment as the user has chosen to see it. A picture is plain data:
a title and some lines of styled text. Painting runs on a thread, so that keys never wait for it,
and the board then hands the finished picture to the pane on the event loop.

Some panes have a cursor, which picks one item of a list, such as a line of a program.

The functions here make a picture's lines, each of which is one of Textual's `Strip`s.
"""

import re
from collections.abc import Callable, Sequence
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

# A span is a piece of text and its Rich style, such as ("soft", "bold #4cc9f0"). The two are kept
# apart so that a user's text is never read as markup.
Span = tuple[str, str]

# A line may break after a space, and within a formula after *, / or an opening bracket.
_WORD = re.compile(r"[^ */(]*[ */(]*")
# A word that is longer than a line is chopped, but never into pieces narrower than this.
_NARROWEST_PIECE = 4


class Picture(NamedTuple):
    """A picture is all that a pane shows at one moment."""

    title: str
    lines: Sequence[Strip]
    head: Sequence[Strip] = ()  # These lines stay at the top while the others scroll.
    subtitle: str = ""
    # A pane with a cursor says how many items the cursor can pick from, and gives the index of the
    # item that a click on a given column and row picks.
    item_count: int = 0
    item_at: Callable[[int, int], int] | None = None


def line(*spans: Span) -> Strip:
    """Join spans into a line. Without any, the line is blank."""
    return Strip([Segment(text, Style.parse(style or "none")) for text, style in spans if text])


def pad_or_cut(text: str, width: int) -> str:
    """Return the text padded to a width, or cut to it with an ellipsis."""
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    if width <= 0:
        return ""
    return set_cell_size(text, width - 1) + "…"


def wrapped(text: str, width: int, style: str = "") -> list[Strip]:
    """Break prose or a formula into lines that fit a width."""
    rows = []
    for paragraph in text.split("\n"):
        row = ""
        for word in _WORD.findall(paragraph):
            for piece in chop_cells(word, max(width, _NARROWEST_PIECE)):
                if cell_len(row + piece.rstrip()) > width:
                    rows.append(row)
                    row = ""
                row += piece
        rows.append(row)
    return [line((row, style)) for row in rows]


def cursor_index(chosen: int | None, count: int) -> int:
    """Return where a cursor is among `count` items. It is on the last until one is chosen."""
    last = count - 1
    return last if chosen is None else min(chosen, last)


def visible_items(count: int, cursor: int, height: int) -> range:
    """Return the indices of the items that fit a height, with the cursor as central as can be."""
    first = min(cursor - height // 2, count - height)
    first = max(first, 0)
    return range(first, min(first + max(height, 1), count))


def item_by_row(visible: range, head_height: int) -> Callable[[int, int], int]:
    """Return a picture's `item_at` for a list that has a line for each visible item."""

    def item_at(column: int, row: int) -> int:
        last = max(len(visible) - 1, 0)  # A very short pane may show no item at all.
        return visible.start + min(max(row - head_height, 0), last)

    return item_at


class Pane(ScrollView, inherit_bindings=False):
    """A pane is one box on the screen.

    A new one sets `key`, `heading` and `explanation`, defines `paint`, and joins the list in
    `catalogue.py`.
    """

    # Presets and pages name the pane by its key.
    key: ClassVar[str]
    heading: ClassVar[str]
    # The help screen shows this.
    explanation: ClassVar[str]

    # The pane applies to arms that have these traits. For any other arm it only says why not.
    needs: ClassVar[Trait] = Trait.NONE
    why_not_applicable: ClassVar[str] = "This pane does not apply to the selected arm."

    # Panes that share a column divide its height in proportion to their weights.
    height_weight: ClassVar[float] = 2
    # A pane that may scroll leaves a column for the bar, so that nothing moves when it appears.
    scrolls: ClassVar[bool] = True
    # If the last lines matter most, the pane scrolls to them by itself until the user scrolls away.
    keeps_last_line_in_sight: ClassVar[bool] = False
    # While an experiment runs, a costly pane waits this long between two paintings.
    repaint_seconds: ClassVar[float] = 0.0

    # Such a pane shows one run's population, or the inside of one of its programs. While it is
    # open, the shown run stays the same, even if another run takes the lead.
    looks_inside_run: ClassVar[bool] = False
    # This says whose run must be worked out again for the pane: no arm's, the selected arm's or
    # every arm's. `RerunPane` is the base of the panes that need any.
    reruns_needed: ClassVar[Literal["", "selected", "every"]] = ""
    # If this names a field of `View`, then ↑ and ↓ change that field, and do not scroll.
    cursor_field: ClassVar[str] = ""

    can_focus = True

    @dataclass
    class Moved(Message):
        """The mouse asks to move the pane's cursor, by some steps or to an item."""

        pane: "Pane"
        steps: int = 0
        item: int | None = None

    class Resized(Message):
        """The pane has a new size, and so needs a new picture."""

    def __init__(self, digit: int | None) -> None:
        super().__init__(id=self.key)
        self.digit = digit  # the key that maximises it, if it has one
        self.picture = Picture(self.heading, [])
        self._title_prefix = f"{digit} " if digit else ""
        self.border_title = self._title_prefix + self.heading
        # The last line counts as in sight once the pane is scrolled down by this many lines.
        self._end_scroll_y = 0

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        """Return the scene's picture. This runs on a thread, so it must not touch the widget."""
        raise NotImplementedError

    def picture_of(self, scene: Scene, width: int, height: int) -> Picture:
        """Paint the scene, or say why the pane does not apply to the selected arm."""
        if not scene.arm.has(self.needs):
            return self.notice(self.why_not_applicable, scene, width)
        return self.paint(scene, width, height)

    def notice(self, text: str, scene: Scene, width: int) -> Picture:
        """Return a picture that only says why there is nothing to show."""
        return Picture(self.heading, wrapped(text, width, scene.palette.faint))

    def present(self, picture: Picture) -> None:
        """Put a picture on the screen. Only the parts that have changed are touched."""
        # The pane may have shrunk since it last went to its end.
        was_at_end = self.scroll_y >= min(self._end_scroll_y, self.max_scroll_y)
        previous = self.picture
        self.picture = picture
        if picture.title != previous.title:
            self.border_title = Content(self._title_prefix + picture.title)
        if picture.subtitle != previous.subtitle:
            self.border_subtitle = Content(picture.subtitle)
        height = len(picture.head) + len(picture.lines)
        if height != self.virtual_size.height:
            self.virtual_size = Size(0, height)
        if self.keeps_last_line_in_sight:
            self._follow_end(height, was_at_end)
        if picture is not previous:
            self.refresh()

    def _follow_end(self, picture_height: int, was_at_end: bool) -> None:
        if was_at_end:
            self._end_scroll_y = max(picture_height - self.size.height, 0)
            self.scroll_to(y=self._end_scroll_y, animate=False, immediate=True, force=True)
        else:
            # The user has scrolled away, and only scrolling as far as it goes resumes following.
            self._end_scroll_y = picture_height

    def render_line(self, y: int) -> Strip:
        """Give Textual the line for one row of the pane."""
        strip = self._line_at(y).adjust_cell_length(self.size.width, Style())
        return strip.apply_style(self.rich_style)

    def _line_at(self, row: int) -> Strip:
        head = self.picture.head
        lines = self.picture.lines
        if row < len(head):
            return head[row]
        scrolled = min(self.scroll_offset.y, self.max_scroll_y)
        index = row - len(head) + scrolled
        return lines[index] if index < len(lines) else line()

    def on_click(self, event: events.Click) -> None:
        cell = event.get_content_offset(self)
        if cell is not None and self.picture.item_at:
            self.post_message(self.Moved(self, item=self.picture.item_at(cell.x, cell.y)))

    def on_mouse_scroll_down(self) -> None:
        self.post_message(self.Moved(self, steps=1))

    def on_mouse_scroll_up(self) -> None:
        self.post_message(self.Moved(self, steps=-1))

    def on_resize(self, event: events.Resize) -> None:
        self.post_message(self.Resized())
