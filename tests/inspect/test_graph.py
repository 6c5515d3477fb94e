"""The graph of a program computes what the program does."""

import re
from pathlib import Path

from mwm.core import api
from tests.support import reference
from tests.support.presets import CARTESIAN


def test_the_graph_as_dot_computes_the_program(mwm):
    record = mwm.json("run", *CARTESIAN, "--generations", 30)["record"]
    mwm("export", record, "a.dot", "--run", 3)
    text, values = Path("a.dot").read_text(), {}
    for node, label in re.findall(r'(v\d+) \[label="([^"]*)"', text):
        operands = [values[each] for each in re.findall(rf"(v\d+) -> {node}\b", text)]
        if len(operands) == 2:
            values[node] = reference.operate(label[-1], *operands)
        else:
            values[node] = operands[0] if operands else {"x": 0.3, "1": 1.0}[label]
    assert label == "output" and values[node] == api.Result(record).best(run=3).predict([0.3])[0]
