"""The catalogue lists every pane, in the order in which the `v` key offers them."""

from mwm.tui.panes.ancestry import AncestryPane
from mwm.tui.panes.changes import ChangesPane
from mwm.tui.panes.comparison import ComparisonPane
from mwm.tui.panes.curve import CurvePane, ResidualPane
from mwm.tui.panes.events import EventsPane
from mwm.tui.panes.fitness import FitnessPane
from mwm.tui.panes.formula import FormulaPane
from mwm.tui.panes.front import FrontPane
from mwm.tui.panes.graph import GraphPane
from mwm.tui.panes.improving import ImprovingPane
from mwm.tui.panes.individual import IndividualPane
from mwm.tui.panes.operators import OperatorsPane
from mwm.tui.panes.pane import Pane
from mwm.tui.panes.population import PopulationPane
from mwm.tui.panes.programs import ProgramsPane
from mwm.tui.panes.register import RegisterPane
from mwm.tui.panes.stepper import StepperPane
from mwm.tui.panes.trends import DiversityPane, SizePane
from mwm.tui.panes.umda import UmdaPane

PANES: list[type[Pane]] = [
    FitnessPane,
    ImprovingPane,
    ProgramsPane,
    UmdaPane,
    CurvePane,
    ComparisonPane,
    EventsPane,
    FrontPane,
    FormulaPane,
    ResidualPane,
    PopulationPane,
    IndividualPane,
    SizePane,
    DiversityPane,
    OperatorsPane,
    AncestryPane,
    ChangesPane,
    StepperPane,
    RegisterPane,
    GraphPane,
]
# The keys 1 to 9 maximise the first nine panes.
DIGITS = dict(zip(PANES, range(1, 10), strict=False))
