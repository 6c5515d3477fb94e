"""These helpers evaluate and write formulas of two inputs, on fixed points."""

import numpy as np

from mwm.core.formula.expression import free_number, in_order, replaced, to_program
from mwm.core.formula.parser import parse
from mwm.core.formula.printer import Notation, write_graph
from mwm.core.machine.operators import CONSTANT
from mwm.core.problems.problem import Problem
from mwm.core.search.formulas.tree import Tree

NAMES = ("x", "z")  # x is positive, and z has both signs
POINTS = np.random.default_rng(0).uniform([[0.5], [-2]], 2, (2, 200))


def values(formula, points=POINTS):
    return to_program(
        parse(formula, NAMES) if isinstance(formula, str) else formula, NAMES
    ).predict(points)


def free_tree(formula):
    """Give the tree of a formula in which every number is free."""
    graph = parse(formula, NAMES)
    numbers = [node for node in in_order(graph) if node.op == CONSTANT]
    return Tree(replaced(graph, {node: free_number(node.value) for node in numbers}))


def text(node):
    return write_graph(node, NAMES, Notation(4)).text()


def problem(y, loss="auto", weights=None):
    return Problem("", NAMES, "y", POINTS, y, np.ones(len(y)) if weights is None else weights, loss)
