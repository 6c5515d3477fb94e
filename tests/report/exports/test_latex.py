"""Exported LaTeX is well formed and fits the page."""

import ast
from pathlib import Path

import pytest
from matplotlib.mathtext import MathTextParser

from tests.support.exports import EXPERIMENTS
from tests.support.presets import FIT, LINEAR


def test_operations_are_counted_as_exported_and_latex_is_well_formed(mwm):
    result = mwm.json("run", *EXPERIMENTS["fit"])
    for entry in result["front"]:
        nodes = list(ast.walk(ast.parse(entry["formula"])))
        negations = [
            n
            for n in nodes
            if isinstance(n, ast.UnaryOp) and not isinstance(n.operand, ast.Constant)
        ]
        assert entry["operations"] == len(negations) + sum(
            isinstance(n, ast.BinOp | ast.Call) for n in nodes
        )
    mwm("export", result["record"], "model.tex")
    lines = [line for line in Path("model.tex").read_text().splitlines() if "&" in line]
    equation = "".join(line.removesuffix("\\\\").replace("&", "") for line in lines)
    assert MathTextParser("path").parse(f"${equation}$").width > 100


@pytest.mark.parametrize("options", [FIT, LINEAR], ids=["fit", "linear"])
def test_latex_fits_the_page(mwm, options):
    mwm("run", *options, "--generations=20", "--out=a.mwm")
    mwm("export", "a.mwm", "a.tex")
    lines = [line for line in Path("a.tex").read_text().splitlines() if "&" in line]
    texts = [line.removesuffix("\\\\").replace("&", "") for line in lines[:40]]
    # At 10 points, in a font that is wider than LaTeX's, on a line of 345 points.
    assert len(lines) > 1 and max(MathTextParser("path").parse(f"${t}$").width for t in texts) < 400
