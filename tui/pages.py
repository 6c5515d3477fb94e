"""A page is a set of panes that answer one question. A layout says where each pane goes.

The overview is the opening page. It takes its panes from the preset, and shows as many as the
terminal has room for. Every other page has a fixed layout. A pane is named by its `key`,
such as "fitness". The board is the part of the screen that the panes share.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from textual.geometry import Size

from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.panes.catalogue import PANES

# A board needs this many columns for two panes side by side, and this many lines for two panes one
# above the other.
TWO_COLUMNS_WIDTH = 72
TWO_ROWS_HEIGHT = 14
# From this size on, the overview has a third row of panes.
ROOMY_WIDTH = 120
ROOMY_HEIGHT = 36
# On a small board, a page stacks as many panes as can have this many lines each.
STACKED_PANE_HEIGHT = 10


class Box(NamedTuple):
    """A pane's edges, as shares of the board's width and height. By default it fills the board."""

    left: float = 0
    top: float = 0
    right: float = 1
    bottom: float = 1


# The first pane of a layout is the main one, and gets the keyboard's focus.
Layout = Mapping[str, Box]


class Page(NamedTuple):
    name: str
    question: str
    layout: Layout
    needs: Trait = Trait.NONE  # what an arm must have for the page to apply to it


OVERVIEW = "Overview"
# Of pages that share a name, an arm gets the first that applies to it.
PAGES = (
    Page(OVERVIEW, "How well is each arm doing?", {}),
    Page(
        "Population",
        "Why is this run stuck?",
        {"population": Box(right=0.62), "individual": Box(left=0.62)},
        Trait.POPULATION,
    ),
    Page(
        "Trends",
        "Is it bloating, and which operator helps?",
        {
            "operators": Box(top=0.45),
            "size": Box(right=0.5, bottom=0.45),
            "diversity": Box(left=0.5, bottom=0.45),
        },
        Trait.POPULATION,
    ),
    Page(
        "Ancestry",
        "Where did this program come from?",
        {"ancestry": Box(right=0.56), "changes": Box(left=0.56)},
        Trait.POPULATION,
    ),
    Page(
        "Program",
        "What does each node do?",
        {
            "stepper": Box(top=0.52, right=0.62),
            "graph": Box(bottom=0.52),
            "register": Box(left=0.62, top=0.52),
        },
        Trait.GRAPH,
    ),
    Page(
        "Program",
        "What does each line do to its register?",
        {"stepper": Box(right=0.58), "register": Box(left=0.58)},
    ),
    Page(
        "Results",
        "Which arm is better, and can its program be trusted?",
        {
            "comparison": Box(bottom=0.4),
            "curve": Box(top=0.4, right=0.5),
            "formula": Box(left=0.5, top=0.4, bottom=0.75),
            "events": Box(left=0.5, top=0.75),
        },
        Trait.INDEPENDENT_RUNS,
    ),
)


def pages_for(arm: ArmSettings) -> dict[str, Page]:
    """Return the pages that apply to an arm, by name and in order."""
    pages: dict[str, Page] = {}
    for page in PAGES:
        if arm.has(page.needs):
            pages.setdefault(page.name, page)
    return pages


def overview_panes(wanted: Sequence[str], arms: Sequence[ArmSettings]) -> list[str]:
    """Return the panes that a preset wants. Any that applies to no arm is replaced by a spare.

    A spare is a pane that applies to some arm, and does not look inside a single run.
    """
    usable = [pane for pane in PANES if any(arm.has(pane.needs) for arm in arms)]
    usable_keys = {pane.key for pane in usable}
    kept = [key for key in wanted if key in usable_keys]
    # Spares that need one of these arms' traits come before those that suit any arm.
    special = [pane.key for pane in usable if pane.needs and not pane.looks_inside_run]
    general = [pane.key for pane in usable if not pane.needs and not pane.looks_inside_run]
    without_repeats = list(dict.fromkeys(kept + special + general))
    return without_repeats[: len(set(wanted))]


def overview_layout(panes: Sequence[str], board: Size) -> Layout:
    """Lay out the overview.

    The first two panes go on the left, the next two on the right, and then one more on each side.
    A small board keeps only the top pane of each side.
    """
    left = list(panes[0:2])
    right = list(panes[2:4])
    is_narrow = board.width < TWO_COLUMNS_WIDTH
    is_short = board.height < TWO_ROWS_HEIGHT
    if is_narrow and is_short:
        return _in_columns(left[:1])
    if is_narrow:
        return _in_columns(left[:1] + right[:1])
    if is_short:
        return _in_columns(left[:1], right[:1])
    if board.width >= ROOMY_WIDTH and board.height >= ROOMY_HEIGHT:
        left += panes[4:5]
        right += panes[5:6]
    return _in_columns(left, right)


def page_layout(name: str, arm: ArmSettings, board: Size) -> Layout:
    """Lay out any other page. A small board gets one column of its first few panes."""
    page = pages_for(arm).get(name)
    if page is None:
        # The page stays open when an arm is selected that it does not apply to. Its panes say so.
        page = next(page for page in PAGES if page.name == name)
    if board.width < TWO_COLUMNS_WIDTH or board.height < TWO_ROWS_HEIGHT:
        count = max(board.height // STACKED_PANE_HEIGHT, 1)
        return _in_columns(list(page.layout)[:count])
    return page.layout


def _in_columns(*columns: Sequence[str]) -> Layout:
    """Give the columns equal widths, and share each one's height by its panes' weights."""
    weights = {pane.key: pane.height_weight for pane in PANES}
    filled = [column for column in columns if column]
    layout = {}
    for index, column in enumerate(filled):
        total = sum(weights[key] for key in column)
        above = 0.0
        for key in column:
            layout[key] = Box(
                left=index / len(filled),
                top=above / total,
                right=(index + 1) / len(filled),
                bottom=(above + weights[key]) / total,
            )
            above += weights[key]
    return layout
