"""How the last digit of the target moves Cartesian GP: python benchmarks/rounding.py

Each row is the same septic, x⁷ − 2x⁵ + x³, written another way.
"""

from pathlib import Path

from common import heading, row, scratch

from mwm.core import api

FORMS = [
    "x*(x*x)*(x*x - 1)*(x*x - 1)",
    "x*x*x*(x*x - 1)^2",
    "x*(x*x*x - x)^2",
    "x^7 - 2*x^5 + x^3",
    "x^3 - 2*x^5 + x^7",
    "x*x*x*x*x*x*x - 2*x*x*x*x*x + x*x*x",
    "x*x*x*(x*x*x*x - 2*x*x + 1)",
    "x*x*x*(1 + x*x*(x*x - 2))",
    "x*(x*x*x*x*x*x - 2*x*x*x*x + x*x)",
    "x*x*x*((x - 1)*(x + 1))^2",
    "x^3*(x - 1)^2*(x + 1)^2",
    "x*x*x*(x*x)*(x*x) - 2*(x*x*x)*(x*x) + x*x*x",
]
METHODS = {"algorithm": "cartesian", "sweep.crossover_rate": [0.0, 0.75]}

if __name__ == "__main__":
    heading("Target", "Solved of 1,000 by mutation", "by crossover")
    for form in FORMS:
        with scratch() as folder:
            preset = Path(folder, "septic.toml")
            preset.write_text('[problem]\nloss = "sum"\nsolved_within = 0.01\n')
            problem = {"formula": form, "variables": {"x": "E[-1,1,2/49]"}}
            result = api.run(
                preset,
                out=Path(folder, "a"),
                runs=1000,
                generations=500,
                seed=1,
                **problem,
                **METHODS,
            )
            row(f"`{form}`", *(arm["solved"] for arm in result.summary["arms"]))
