"""The keys and clicks that move within a pane.

Most panes just scroll. A pane that looks inside a run has a cursor instead, which picks an item: a
member of the population, an ancestor or a line. The item's index is kept in the view, in the field
that the pane's `cursor_field` names, so that other panes can follow it. None there means the
cursor's home: the best member, which is the first, or else the last ancestor or line.
"""

from mwm.tui.actions.controller import Controller
from mwm.tui.panes.pane import Pane, cursor_index

# A page is this many lines less than a pane's height, so that two pages overlap.
PAGE_OVERLAP = 2
# Page keys cross even a very long list in about this many presses.
MOST_PAGES = 20


class PaneCursors(Controller):
    """In each method, a negative number of steps goes up or backwards."""

    def scroll(self, steps: int) -> None:
        """Move the focused pane's cursor, or scroll it if it has none."""
        pane = self.app.focused
        if not isinstance(pane, Pane):
            return
        if pane.cursor_field:
            self._move_cursor(pane, steps)
        else:
            pane.scroll_relative(y=steps, animate=False)

    def scroll_pages(self, steps: int) -> None:
        pane = self.app.focused
        if isinstance(pane, Pane):
            page = max(pane.size.height - PAGE_OVERLAP, pane.picture.item_count // MOST_PAGES, 1)
            self.scroll(steps * page)

    def follow_mouse(self, message: Pane.Moved) -> None:
        """Move a pane's cursor to a click, or by the steps of the wheel."""
        if message.item is None:
            self._move_cursor(message.pane, message.steps)
        else:
            self._put_cursor(message.pane, message.item)

    def step_live_line(self, steps: int) -> None:
        """Move the cursor of the listing to the next line that is not dead, wrapping round."""
        from mwm.core.inspect.listing import live_lines

        scene = self.presenter.scene()
        if scene is None:
            return
        is_live = live_lines(scene.picked_model.program)
        count = len(is_live)
        start = cursor_index(scene.view.line, count)
        onward = [(start + steps * distance) % count for distance in range(1, count + 1)]
        live_onward = (line for line in onward if is_live[line])
        self.presenter.change_view(line=next(live_onward, start))

    def step_point(self, steps: int) -> None:
        """Let the stepper run the program on another training point."""
        offset = self.presenter.view.point_offset or 0
        self.presenter.change_view(point_offset=offset + steps)

    def _move_cursor(self, pane: Pane, steps: int) -> None:
        """Move a cursor. A single step wraps round at the ends, and a longer move stops there."""
        count = pane.picture.item_count
        if not count:
            return
        item = getattr(self.presenter.view, pane.cursor_field)
        if item is None:
            item = _home(pane)
        item = min(item, count - 1) + steps
        if abs(steps) == 1:
            self._put_cursor(pane, item % count)
        else:
            self._put_cursor(pane, min(max(item, 0), count - 1))

    def _put_cursor(self, pane: Pane, item: int) -> None:
        # A cursor at its home is stored as None, so that it stays there while the list grows.
        stored = None if item == _home(pane) else item
        if pane.cursor_field == "member":
            # Another member has other ancestors and other lines.
            self.presenter.change_view(member=stored, ancestor=None, line=None)
        else:
            self.presenter.change_view(**{pane.cursor_field: stored})


def _home(pane: Pane) -> int:
    return 0 if pane.cursor_field == "member" else pane.picture.item_count - 1
