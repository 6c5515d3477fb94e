"""The pages: which panes each has, and where."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.panes.catalogue import PANES

# A pane's left, top, right and bottom, as shares of the screen.
Layout = Mapping[str, tuple[float, float, float, float]]
ROOMY_WIDTH, NARROW_WIDTH = 120, 72


class Page(NamedTuple):
    name: str
    question: str
    layout: Layout
    needs: Trait = Trait.NONE


# The first takes its panes from the preset. Of pages that share a name, an arm gets the first that
# applies to it.
PAGES = (
    Page("Overview", "How well is each arm doing?", {}),
    Page(
        "Population",
        "Why is this run stuck?",
        {"population": (0, 0, 0.62, 1), "individual": (0.62, 0, 1, 1)},
        Trait.POPULATION,
    ),
    Page(
        "Trends",
        "Is it bloating, and which operator helps?",
        {"operators": (0, 0.45, 1, 1), "size": (0, 0, 0.5, 0.45), "diversity": (0.5, 0, 1, 0.45)},
        Trait.POPULATION,
    ),
    Page(
        "Ancestry",
        "Where did this program come from?",
        {"ancestry": (0, 0, 0.56, 1), "changes": (0.56, 0, 1, 1)},
        Trait.POPULATION,
    ),
    Page(
        "Program",
        "What does each node do?",
        {"stepper": (0, 0.52, 0.62, 1), "graph": (0, 0, 1, 0.52), "register": (0.62, 0.52, 1, 1)},
        Trait.GRAPH,
    ),
    Page(
        "Program",
        "What does each line do to its register?",
        {"stepper": (0, 0, 0.58, 1), "register": (0.58, 0, 1, 1)},
    ),
    Page(
        "Results",
        "Which arm is better, and can its program be trusted?",
        {
            "comparison": (0, 0, 1, 0.4),
            "curve": (0, 0.4, 0.5, 1),
            "formula": (0.5, 0.4, 1, 0.75),
            "events": (0.5, 0.75, 1, 1),
        },
        Trait.INDEPENDENT_RUNS,
    ),
)
OVERVIEW = PAGES[0].name


def pages_for(arm: ArmSettings) -> dict[str, Page]:
    found: dict[str, Page] = {}
    for page in PAGES:
        if arm.has(page.needs):
            found.setdefault(page.name, page)
    return found


def opening(wanted: Sequence[str], arms: Sequence[ArmSettings]) -> list[str]:
    """The wanted panes. One that applies to no arm gives its place to one that does."""
    usable = [kind for kind in PANES if any(arm.has(kind.needs) for arm in arms)]
    spare = [kind.key for kind in sorted(usable, key=lambda kind: not kind.needs) if not kind.inner]
    kept = [key for key in wanted if any(key == kind.key for kind in usable)]
    return list(dict.fromkeys([*kept, *spare]))[: len(set(wanted))]


def _in_columns(columns: Sequence[Sequence[str]]) -> Layout:
    weights, layout = {kind.key: kind.weight for kind in PANES}, {}
    columns = [column for column in columns if column]
    for place, column in enumerate(columns):
        total, top = sum(weights[key] for key in column), 0.0
        for key in column:
            left, right = place / len(columns), (place + 1) / len(columns)
            layout[key] = left, top / total, right, (top := top + weights[key]) / total
    return layout


def overview(keys: Sequence[str], width: int, height: int) -> Layout:
    """A preset's first two panes go on the left, the next two on the right, then one on each."""
    if width < NARROW_WIDTH:
        return _in_columns([[*keys[:1], *keys[2:3]][: 2 if height >= 14 else 1]])
    if height < 14:
        return _in_columns([keys[:1], keys[2:3]])
    roomy = width >= ROOMY_WIDTH and height >= 36
    return _in_columns([[*keys[:2], *keys[4 : 4 + roomy]], [*keys[2:4], *keys[5 : 5 + roomy]]])


def layout_of(name: str, arm: ArmSettings, width: int, height: int) -> Layout:
    """The first pane has the keys. A small terminal gets one column of the first few."""
    page = pages_for(arm).get(name) or next(page for page in PAGES if page.name == name)
    if width < NARROW_WIDTH or height < 14:
        return _in_columns([list(page.layout)[: max(height // 10, 1)]])
    return page.layout
