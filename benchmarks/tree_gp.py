"""DEAP's tree GP on the targets of `beyond-polynomials`: python benchmarks/tree_gp.py FOLDER

It writes a record for each target, which `mwm-tui report` takes beside the preset's own.
"""

import functools
import operator
import random
import sys
from pathlib import Path

import numpy as np
from deap import algorithms, base, creator, gp, tools

from mwm.core import api
from mwm.core.settings.load import load

POPULATION = 500
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)


def pdiv(a, b):
    return np.where(np.abs(b) < 1e-6, a, np.divide(a, b))


def toolbox_for(problem, constants):
    """With the linear arms' functions and constants, and Koza's limit of depth."""
    primitives = gp.PrimitiveSet("main", len(problem.variables))
    primitives.renameArguments(**{f"ARG{i}": name for i, name in enumerate(problem.variables)})
    for function in (operator.add, operator.sub, operator.mul, pdiv, np.sin, np.cos):
        primitives.addPrimitive(function, getattr(function, "nin", 2))
    primitives.addEphemeralConstant(f"c{problem.name}", functools.partial(random.choice, constants))
    toolbox = base.Toolbox()
    toolbox.register("tree", lambda: creator.Tree(gp.genHalfAndHalf(primitives, 1, 4)))
    toolbox.register(
        "error", lambda tree: (problem.error(gp.compile(tree, primitives)(*problem.inputs)),)
    )
    toolbox.register("mate", gp.cxOnePoint)
    grow = functools.partial(gp.genGrow, min_=0, max_=2)
    toolbox.register("mutate", gp.mutUniform, expr=grow, pset=primitives)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), 17))
    return toolbox


def evolve(toolbox, log, run, generations):
    """Every offspring counts as an evaluation, also a copy, as in the other arms."""
    trees = [toolbox.tree() for _ in range(POPULATION)]
    for _ in range(generations):
        for tree in trees:
            if not tree.fitness.valid:
                tree.fitness.values = toolbox.error(tree)
        errors, best = [tree.fitness.values[0] for tree in trees], tools.selBest(trees, 1)[0]
        log.add(run, errors, map(len, trees), best)
        parents = tools.selTournament(trees, POPULATION - 1, 3)
        trees = [best, *algorithms.varAnd(parents, toolbox, 0.9, 0.1)]


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    settings = load("beyond-polynomials")
    np.seterr(all="ignore")
    for target in sys.argv[2:] or dict.fromkeys(arm.target for arm in settings.arms):
        random.seed(settings.seed)
        with api.Logger(
            Path(sys.argv[1], f"{target}.mwm"), target, "tree", seed=settings.seed
        ) as log:
            toolbox = toolbox_for(log.problem, settings.arms[0].constants)
            for run in range(1, settings.runs + 1):
                evolve(toolbox, log, run, settings.evaluations // POPULATION)
