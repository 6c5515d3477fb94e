"""The table of keys names methods as text, which no type checker follows."""

import inspect
from operator import attrgetter

from mwm.tui import keys
from mwm.tui.app import Monitor
from mwm.tui.launch import Launcher
from mwm.tui.options import Options


def test_every_key_names_a_method_that_takes_its_arguments():
    app = Monitor(None, Launcher(Options()))
    for action in keys.ACTIONS.values():
        method = attrgetter(action.method)(app)
        inspect.signature(method).bind(*action.arguments)


def test_rows_that_share_a_key_give_it_the_same_action():
    for rows in keys.SECTIONS.values():
        for row in rows:
            for key, action in row.actions.items():
                assert action is keys.ACTIONS[key]
