"""Every pane. `v` lists them, and the first nine have a digit too."""

from mwm.tui.panes.ancestry import AncestryPane, ChangesPane
from mwm.tui.panes.comparison import ComparisonPane
from mwm.tui.panes.curve import CurvePane, ResidualPane
from mwm.tui.panes.events import EventsPane
from mwm.tui.panes.fitness import FitnessPane
from mwm.tui.panes.formula import FormulaPane
from mwm.tui.panes.front import FrontPane
from mwm.tui.panes.graph import GraphPane
from mwm.tui.panes.improving import ImprovingPane
from mwm.tui.panes.operators import OperatorsPane
from mwm.tui.panes.pane import Pane
from mwm.tui.panes.population import IndividualPane, PopulationPane
from mwm.tui.panes.programs import ProgramsPane
from mwm.tui.panes.stepper import RegisterPane, StepperPane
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
DIGITS = {kind: digit for digit, kind in enumerate(PANES[:9], 1)}
