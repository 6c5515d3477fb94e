"""This is the catalogue of named targets, such as `degree13` and `nguyen-3`.

A target is a formula to be found again from its values at some points. Points are written as
`U[low,high,count]` for random ones, and `E[low,high,step]` for a grid. The polynomials are those of
the two papers that the project reproduces. The benchmarks follow ECJ's definitions, except Nguyen
11 and 12, which follow Deep Symbolic Optimization's. Those without published test points get fresh
ones.
"""

import itertools
from typing import NamedTuple

from mwm.core.problems.settings import ProblemSettings


class Target(NamedTuple):
    """A named target has the settings that define it, and the preset that runs it by default."""

    settings: ProblemSettings
    preset: str


# The papers' targets are tested at the midpoints of 200 equal parts of [−1, 1].
_MIDPOINTS = {"x": "E[-0.995,0.995,0.01]"}
_COEFFICIENTS = {"+": "1", "-": "-1", "0": "0"}


def _polynomial(signs: str) -> Target:
    """Return a target of McPhee and Poli's. `signs` has +, - or 0 for each power from 0 up."""
    # Horner's form needs only + and ×.
    formula = _COEFFICIENTS[signs[-1]]
    for sign in reversed(signs[:-1]):
        formula = f"{_COEFFICIENTS[sign]} + x*({formula})"
    settings = ProblemSettings(
        formula=formula,
        variables={"x": "E[-1,1,0.1]"},
        test_variables=_MIDPOINTS,
        loss="sum",
        solved_below=1.05,
    )
    return Target(settings, preset="degree13")


def _clegg(formula: str, name: str) -> Target:
    """Return a target of Clegg's, which is sampled at 50 evenly spaced points."""
    settings = ProblemSettings(
        formula=formula,
        variables={"x": "E[-1,1,2/49]"},
        test_variables=_MIDPOINTS,
        loss="sum",
        solved_within=0.01,
    )
    return Target(settings, preset=f"clegg-{name}")


def _benchmark(formula: str, names: str, points: str, test_points: str = "") -> Target:
    """Return a benchmark of symbolic regression. `names` has its variables, with spaces between.

    `points` and `test_points` have a range for each variable, or one range for all.
    """

    def by_name(ranges: str) -> dict[str, str]:
        return dict(zip(names.split(), itertools.cycle(ranges.split()), strict=False))

    settings = ProblemSettings(
        formula=formula, variables=by_name(points), test_variables=by_name(test_points)
    )
    return Target(settings, preset="fit")


def _sum_of_powers(degree: int) -> str:
    return " + ".join(f"x^{power}" for power in range(degree, 0, -1))


# These are McPhee and Poli's equation 2, Table 4 and Table 5. In each table, a polynomial of lower
# degree is the start of the longest one.
_BINARY_SIGNS = "0++++0++++00+00+"
_SIGNED_SIGNS = "+-++0-00+-++-00+"
POLYNOMIALS = {
    **{f"degree{n}": _polynomial("0" + "+" * n) for n in (5, 7, 9, 11, 13, 15)},
    **{f"binary{n}": _polynomial(_BINARY_SIGNS[: n + 1]) for n in (4, 7, 9, 12, 15)},
    **{f"signed{n}": _polynomial(_SIGNED_SIGNS[: n + 1]) for n in (5, 9, 11, 12, 15)},
}

# Several benchmarks share these ranges and formulas.
_NARROW = "U[-1,1,20]"
_WIDE = "U[-3,3,20]"
_WIDE_GRID = "E[-3,3,0.01]"
_UNIT_SQUARE = "U[0,1,100]"
_RIPPLE = "0.3*x*sin(2*pi*x)"
_SALUSTOWICZ = "x^3*exp(-x)*cos(x)*sin(x)*(sin(x)^2*cos(x) - 1)"
_QUARTIC = "x^4 - x^3 + y^2/2 - y"
_FIVE_VARIABLES = ["x1", "x2", "x3", "x4", "x5"]
# This is the harmonic number up to x = 120. The term 1/i counts where x ≥ i, which the sign of
# x − i + ½ tells.
_HARMONIC = " + ".join(f"(1 + abs(x - {i - 0.5})/(x - {i - 0.5}))/{2 * i}" for i in range(1, 121))

TARGETS = POLYNOMIALS | {
    # Factored, these lose no digits near their roots. The last digit matters: see docs/papers.md.
    "sextic": _clegg("x*x*(x*x - 1)*(x*x - 1)", "sextic"),
    "septic": _clegg("x*(x*x)*(x*x - 1)*(x*x - 1)", "septic"),
    "koza-1": _benchmark(_sum_of_powers(4), "x", _NARROW),
    "koza-2": _benchmark("x^5 - 2*x^3 + x", "x", _NARROW),
    "koza-3": _benchmark("x^6 - 2*x^4 + x^2", "x", _NARROW),
    **{f"nguyen-{n}": _benchmark(_sum_of_powers(n + 2), "x", _NARROW) for n in (1, 2, 3, 4)},
    "nguyen-5": _benchmark("sin(x^2)*cos(x) - 1", "x", _NARROW),
    "nguyen-6": _benchmark("sin(x) + sin(x + x^2)", "x", _NARROW),
    "nguyen-7": _benchmark("log(x + 1) + log(x^2 + 1)", "x", "U[0,2,20]"),
    "nguyen-8": _benchmark("sqrt(x)", "x", "U[0,4,20]"),
    "nguyen-9": _benchmark("sin(x) + sin(y^2)", "x y", _UNIT_SQUARE),
    "nguyen-10": _benchmark("2*sin(x)*cos(y)", "x y", _UNIT_SQUARE),
    "nguyen-11": _benchmark("x^y", "x y", "U[0,1,20]"),
    "nguyen-12": _benchmark(_QUARTIC, "x y", "U[0,1,20]"),
    **{
        f"keijzer-{n}": _benchmark(_RIPPLE, "x", f"E[-{n},{n},0.1]", f"E[-{n},{n},0.001]")
        for n in (1, 2, 3)
    },
    "keijzer-4": _benchmark(_SALUSTOWICZ, "x", "E[0,10,0.05]", "E[0.05,10.05,0.05]"),
    "keijzer-5": _benchmark(
        "30*x*z/((x - 10)*y^2)",
        "x y z",
        "U[-1,1,1000] U[1,2,1000] U[-1,1,1000]",
        "U[-1,1,10000] U[1,2,10000] U[-1,1,10000]",
    ),
    "keijzer-6": _benchmark(_HARMONIC, "x", "E[1,50,1]", "E[1,120,1]"),
    "keijzer-7": _benchmark("log(x)", "x", "E[1,100,1]", "E[1,100,0.1]"),
    "keijzer-8": _benchmark("sqrt(x)", "x", "E[0,100,1]", "E[0,100,0.1]"),
    "keijzer-9": _benchmark("log(x + sqrt(x^2 + 1))", "x", "E[0,100,1]", "E[0,100,0.1]"),
    "keijzer-10": _benchmark("x^y", "x y", _UNIT_SQUARE, "E[0,1,0.01]"),
    "keijzer-11": _benchmark("x*y + sin((x - 1)*(y - 1))", "x y", _WIDE, _WIDE_GRID),
    "keijzer-12": _benchmark(_QUARTIC, "x y", _WIDE, _WIDE_GRID),
    "keijzer-13": _benchmark("6*sin(x)*cos(y)", "x y", _WIDE, _WIDE_GRID),
    "keijzer-14": _benchmark("8/(2 + x^2 + y^2)", "x y", _WIDE, _WIDE_GRID),
    "keijzer-15": _benchmark("x^3/5 + y^3/2 - y - x", "x y", _WIDE, _WIDE_GRID),
    "vladislavleva-1": _benchmark(
        "exp(-(x - 1)^2)/(1.2 + (y - 2.5)^2)", "x y", "U[0.3,4,100]", "E[-0.2,4.2,0.1]"
    ),
    "vladislavleva-2": _benchmark(_SALUSTOWICZ, "x", "E[0.05,10,0.1]", "E[-0.5,10.5,0.05]"),
    "vladislavleva-3": _benchmark(
        f"{_SALUSTOWICZ}*(y - 5)",
        "x y",
        "E[0.05,10,0.1] E[0.05,10.05,2]",
        "E[-0.5,10.5,0.05] E[-0.5,10.5,0.5]",
    ),
    "vladislavleva-4": _benchmark(
        f"10/(5 + {' + '.join(f'({x} - 3)^2' for x in _FIVE_VARIABLES)})",
        " ".join(_FIVE_VARIABLES),
        "U[0.05,6.05,1024]",
        "U[-0.25,6.35,5000]",
    ),
    "vladislavleva-5": _benchmark(
        "30*(x - 1)*(z - 1)/(y^2*(x - 10))",
        "x y z",
        "U[0.05,2,300] U[1,2,300] U[0.05,2,300]",
        "E[-0.05,2.1,0.15] E[0.95,2.05,0.1] E[-0.05,2.1,0.15]",
    ),
    "vladislavleva-6": _benchmark("6*sin(x)*cos(y)", "x y", "U[0.1,5.9,30]", "E[-0.05,6.05,0.02]"),
    "vladislavleva-7": _benchmark(
        "(x - 3)*(y - 3) + 2*sin((x - 4)*(y - 4))", "x y", "U[0.05,6.05,300]", "U[-0.25,6.35,1000]"
    ),
    "vladislavleva-8": _benchmark(
        "((x - 3)^4 + (y - 3)^3 - (y - 3))/((y - 2)^4 + 10)",
        "x y",
        "U[0.05,6.05,50]",
        "E[-0.25,6.35,0.2]",
    ),
    "pagie-1": _benchmark("1/(1 + x^-4) + 1/(1 + y^-4)", "x y", "E[-5,5,0.4]"),
}
