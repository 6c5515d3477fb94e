"""Stated models and their uncertainty, against SciPy and against simulation."""

import csv
import io
import math
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import sympy
from conftest import write_table
from scipy import optimize, stats

from mwm.core import api
from mwm.core.fitting.least_squares import triangles
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.form import Equation
from mwm.core.formula.parser import parse
from mwm.core.machine.operators import CONSTANT, COPY, OPERATORS

X = np.linspace(0.2, 10, 30)
SATURATION = "Vm*x/(K + x)"


def saturation(x, top=7.0, half=2.0):
    return top * x / (half + x)


def stated(text, y, x=X, **settings):
    return api.fit({"x": x}, y, model=text, generations=1, runs=1, seed=1, **settings).models[0]


def column(model, field):
    return [getattr(each, field) for each in model.constants]


def run(mwm, y, *more, x=X, generations=3):
    return mwm.fit({"x": x, "y": y}, *more, generations=generations)


@pytest.mark.parametrize("op", [op for op in range(len(OPERATORS)) if op not in (COPY, CONSTANT)])
def test_slopes_are_those_of_differences(op, random):
    call = f"{OPERATORS[op].name}({', '.join(['p*x', 'q + x'][: OPERATORS[op].arity])})"
    slopes = Slopes(Equation.of(parse(f"q*{call}", "xpq"), 1, "pq", [0, 0]))
    points = random.uniform([[0.1], [0.5], [-0.08]], [[0.6], [1.5], [0.3]], (3, 50))
    for i, step in enumerate(1e-6 * np.eye(3)[1:, :, None]):
        expected = (slopes(points + step)[-1] - slopes(points - step)[-1]) / 2e-6
        np.testing.assert_allclose(slopes(points)[i], expected, rtol=1e-5, atol=1e-7)


def test_each_block_gets_the_triangle_of_its_qr(random):
    columns, ends = random.normal(size=(4, 60)), np.array([7, 7, 30, 60])
    found = triangles(columns.copy(), ends).transpose(1, 2, 0)
    assert not found[1].any()
    for block, rows in ((0, slice(7)), (2, slice(7, 30)), (3, slice(30, 60))):
        expected = np.linalg.qr(columns[:, rows].T, "r")
        np.testing.assert_allclose(found[block], expected * np.sign(expected.diagonal())[:, None])


HARD = {
    "A*sin(w*x + phi)*exp(-x/tau) + c": ([3, 7.3, 1, 4, 10], np.linspace(0, 10, 200)),
    "A*sin(2*pi*f*x + phi)": ([2, 50, 0.7], np.linspace(0, 1, 600)),
    "A*exp(-Ea/(8.314*x))": ([1e13, 9e4], np.linspace(280, 380, 15)),
    "d + (a - d)/(1 + (x/c)**b)": ([2, 0.1, 3e-8, 1.3], np.r_[0, np.geomspace(1e-10, 1e-5, 23)]),
    "a*exp(-(x - m)**2/s**2) + c": ([50, 6563, 2, 30], np.linspace(4000, 8000, 6000)),
    "A*(Tc - x)**b": ([2, 301, 0.33], np.linspace(250, 300.5, 400)),
    "a*exp(-k1*x) + b*exp(-k2*x)": ([1, 0.3, 4, 3], np.linspace(0, 8, 40)),
    "D*ka/(ka - ke)*(exp(-ke*x) - exp(-ka*x))": ([9, 1.5, 0.1], np.linspace(0, 24, 20)),
}


@pytest.mark.parametrize("text", HARD)
def test_with_no_start_it_gives_what_scipy_does_from_the_truth(text, random):
    truth, x = HARD[text]
    names = column(stated(text, x, x), "name")
    function = sympy.lambdify(
        ["x", *names], sympy.sympify(text, {n: sympy.Symbol(n) for n in names})
    )
    y = function(x, *truth)
    y += 0.005 * np.ptp(y) * random.normal(size=len(x))
    scaled, covariance = optimize.curve_fit(
        lambda x, *p: function(x, *np.multiply(p, truth)), x, y, np.ones(len(truth)), xtol=1e-13
    )
    model, errors = stated(text, y, x), np.sqrt(covariance.diagonal()) * truth
    assert np.abs((column(model, "value") - scaled * truth) / errors).max() < 0.02
    np.testing.assert_allclose(column(model, "standard_error"), errors, rtol=0.01)


def test_a_polynomial_in_years_keeps_its_digits(random):
    x = np.arange(1990.0, 2021)
    y = 1e-4 * (x - 2000) ** 4 + random.normal(0, 0.1, len(x))
    model = stated("a + b*x + c*x^2 + d*x^3 + f*x^4", y, x, loss="squared")
    np.testing.assert_allclose(
        model.predict(x), np.polynomial.Polynomial.fit(x, y, 4)(x), atol=1e-4
    )


def test_the_json_and_the_words_of_a_stated_model(mwm, random):
    y = saturation(X) + random.normal(0, 0.05, 30)
    models = ["--model", "a*x + b", "--model", SATURATION]
    result = run(mwm, y, *models, "--set=loss=squared", generations=30)
    values, covariance = optimize.curve_fit(saturation, X, y, [1, 1])
    half = stats.t.ppf(0.975, 28) * np.sqrt(covariance.diagonal())
    assert [each["formula"] for each in result["models"]] == ["a*x + b", SATURATION]
    assert result["constants"] == result["models"][1]["constants"] and result["model"] == 2
    for each, name, value, reach in zip(
        result["constants"], ["Vm", "K"], values, half, strict=True
    ):
        assert (each["name"], each["group"]) == (name, None)
        assert [each["low"], each["high"]] == pytest.approx([value - reach, value + reach], 1e-3)
    assert sorted(each["model"] for each in result["front"] if each["model"]) == [1, 2]
    assert "favour your model 2 over model 1" in result["verdict"][0]
    assert "nothing that is better supported" in result["verdict"][1]
    assert "streaks" in " ".join(result["models"][0]["remarks"])
    assert "streaks" not in " ".join(result["remarks"])
    assert sympy.sympify(result["formula"]).free_symbols == {sympy.Symbol("x")}


def test_a_wrong_model_is_beaten_and_can_still_be_taken(mwm, random):
    result = run(mwm, saturation(X) + random.normal(0, 0.05, 30), "--model=a*x", generations=30)
    assert result["model"] is None and "found one better supported" in result["verdict"][0]
    assert [each["name"] for each in result["constants"]] == ["c1", "c2"]
    assert "--model 1" in mwm.attempt("export", result["record"], "found.tex").err
    mwm("export", result["record"], "mine.tex", "--model=1")
    assert r"a \cdot x" in Path("mine.tex").read_text()
    assert "no model 2" in mwm.refusal("export", result["record"], "other.tex", "--model=2")
    printed = mwm("resume", result["record"], "--headless")
    assert printed.startswith("Your model:\ny = a*x\n") and "form is right" in printed


@pytest.mark.parametrize("growth", [0, 1])
def test_intervals_cover_the_truth(growth, random):
    y, hits = 5 * np.exp(-0.4 * X), []
    for _ in range(150):
        seen, new = y + 0.05 * y**growth * random.normal(size=(2, 30))
        model = stated("A*exp(-k*x)", seen)
        (low, high), band = (np.array(column(model, e)) for e in ("low", "high")), model.interval(X)
        hits.append(
            [
                np.mean((low < [5, 0.4]) & (high > [5, 0.4])),
                np.mean((band["low"] < y) & (y < band["high"])),
                np.mean((band["new_low"] < new) & (new < band["new_high"])),
            ]
        )
    assert np.mean(hits, axis=0) == pytest.approx([0.95] * 3, abs=0.035)


def test_intervals_allow_for_noise_that_grows_a_little():
    x = np.linspace(1, 4, 400)
    y = x**2 * np.exp(0.03 * np.random.default_rng(1).normal(size=400))
    y = y[x < 2]
    model = stated("a*x^2", y, x[x < 2])
    (found,), slopes = model.constants, x[x < 2] ** 2
    assert model.loss == "squared" and found.value == pytest.approx(slopes @ y / (slopes @ slopes))
    sandwich = np.log(y / slopes).std(ddof=1) * math.sqrt(np.sum(slopes**4)) / (slopes @ slopes)
    assert found.high - found.value == pytest.approx(1.978 * sandwich, 0.01)
    assert found.standard_error < 0.9 * sandwich


def test_starts_choose_among_equals_and_bounds_hold(mwm, random):
    y = saturation(X) + random.normal(0, 0.05, 30)
    assert column(stated("a^2*x/(K + x); a ~ -1", y), "value")[0] == pytest.approx(-(7**0.5), 0.01)
    result = run(mwm, y, "--model", f"{SATURATION}; 0 < K <= 1.5, Vm > 0")
    top, half = result["models"][0]["constants"]
    slopes = saturation(X, 1, 1.5)
    assert (half["value"], half["high"]) == (1.5, 1.5)
    assert top["value"] == pytest.approx(slopes @ y / (slopes @ slopes))
    assert any("At a bound: K" in each for each in result["models"][0]["remarks"])


def test_constants_that_cannot_be_separated_are_named(mwm, random):
    y = 2 * X + 1 + random.normal(0, 0.3, 30)
    product, limit = run(mwm, y, "--model=a*b*x + c", "--model=Vm*x/(K + x) + c")["models"]
    assert any("cannot separate a and b:" in each for each in product["remarks"])
    assert any("cannot separate Vm and K:" in each for each in limit["remarks"])
    expected = stats.linregress(X, y).intercept_stderr
    assert [c["standard_error"] for c in product["constants"]] == [
        None,
        None,
        pytest.approx(expected),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Vm*conc/(K + Conc)", "Did you mean the column 'conc' by 'Conc'"),
        ("Vm*conc/(K + cnoc)", "Did you mean the column 'conc' by 'cnoc'"),
        ("a*conc + b; a, b > 0", "'a' follows the formula"),
        ("ln_rate = a*conc", "Solve the model for rate"),
        ("a*e^conc + e", "Euler's number and as a constant"),
        ("a*sin(Pi*conc)", "Did you mean pi"),
        ("a(1 - conc)", "To multiply, write a*("),
        ("a*s + b", "uses no column"),
        ("a*conc + rate", "is the target"),
        ("log(rate) = a*conc", "Solve the model for rate"),
        ("a*conc/(K + conc); K = 2", "For a start write K ~ 2"),
        ("a*conc; b ~ 1", "must name one of the constants"),
        ("a*conc; 2 < a < 1", "leave no room"),
        ("a*log(conc)", "no value at conc = 0"),
        ("a*conc + note", "'note' is no input"),
        ("a*foo(conc)", "Unknown function"),
        ("__import__('os').getcwd()", "not part of a formula"),
    ],
)
def test_a_slip_in_a_model_is_named(mwm, text, words):
    write_table("t.csv", {"conc": range(9), "note": list("abcdefghi"), "rate": np.arange(9) ** 2})
    assert words in mwm.refusal("run", "--data=t.csv", "--target=rate", "--model", text)
    assert not Path("mwm-runs").exists()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("rate ~ N0*e^(-lambda*time (s))", ["N0", "lambda"]),
        ("A*exp(-µ*time_s*sin(π/2)), A > 0", ["A", "µ"]),
        ("rate = α·exp(−β·time_s); β ~ 1", ["α", "β"]),
        ("u = k*time_s; Time_s*10^(-u*log10(exp(1))); Time_s ~ 1", ["k", "Time_s"]),
    ],
)
def test_a_model_as_people_type_it(mwm, text, names):
    result = mwm.fit({"time (s)": X, "rate": 3 * np.exp(-0.5 * X)}, "--model", text, generations=2)
    assert [each["name"] for each in result["constants"]] == names
    assert sorted(each["value"] for each in result["constants"]) == pytest.approx([0.5, 3])
    for kind in ("py", "c", "tex", "txt", "dot"):
        mwm("export", result["record"], f"out.{kind}")
        assert kind == "tex" or Path(f"out.{kind}").read_text("utf-8").isascii()
    assert runpy.run_path("out.py")["predict"](2.0) == pytest.approx(3 / math.e)


def test_sigma_is_absolute_and_weights_are_relative(mwm, random):
    sigma = random.uniform(0.05, 0.3, 30)
    y = saturation(X) + sigma * random.normal(size=30)
    columns = {"x": X, "s": sigma, "small": sigma / 5, "w": 7 / sigma**2, "y": y}
    for option, absolute in (
        ("--sigma=s", True),
        ("--set=weights=w", False),
        ("--sigma=small", False),
    ):
        given = [option, "--set=loss=squared", "--model", SATURATION]
        (model,) = mwm.fit(columns, *given, generations=1)["models"]
        values, covariance = optimize.curve_fit(saturation, X, y, [1, 1], sigma, absolute)
        errors = [each["standard_error"] for each in model["constants"]]
        assert errors == pytest.approx(np.sqrt(covariance.diagonal()), 1e-3)
        assert ("widened" in " ".join(model["remarks"])) == (option == "--sigma=small")
        if absolute:
            expected = np.sum(((y - saturation(X, *values)) / sigma) ** 2)
            assert list(model["chi_squared"].values()) == pytest.approx(
                [expected, 28, stats.chi2.sf(expected, 28)]
            )


def test_predict_keeps_and_scores_the_target_and_gives_intervals(mwm, random):
    y = 2 * X + 1 + random.normal(0, 0.3, 30)
    record = run(mwm, y, "--model=a*x + b", "--set=loss=squared")["record"]
    Path("new.csv").write_text("y,x\n7.5,3\n,20\n1,\n10,5\n")
    outcome = mwm.attempt("predict", record, "new.csv", "--interval=0.9")
    rows = list(csv.DictReader(io.StringIO(outcome.out)))
    assert [row["y"] for row in rows] == ["7.5", "", "1.0", "10.0"] and rows[2]["low"] == ""
    line = stats.linregress(X, y)
    spread, centre = line.stderr * X.std() * 30**0.5, line.intercept + 20 * line.slope
    variance = 1 / 30 + (20 - X.mean()) ** 2 / (30 * X.var())
    for key, more in (("high", 0), ("new_high", 1)):
        reach = stats.t.ppf(0.95, 28) * spread * math.sqrt(variance + more)
        assert float(rows[1][key]) == pytest.approx(centre + reach)
    misses = [7.5, 10] - (line.intercept + line.slope * np.array([3, 5]))
    assert f"in 2 rows: RMS error {np.sqrt(np.mean(misses**2)):.4g}" in outcome.err
    assert "between 0 and 1" in mwm.refusal("predict", record, "new.csv", "--interval=95")


def test_a_found_formula_has_the_digits_that_it_deserves(mwm, random):
    result = run(mwm, 3.14159 * X + random.normal(0, 1, 30), generations=20)
    (slope,) = result["constants"]
    assert result["named"] == "c1*x" and 0.01 < slope["standard_error"] < 0.1
    assert result["readable"] == f"y = {round(slope['value'], 2)}*x"


def test_sympy_takes_any_names_for_symbols(random):
    table = dict(zip("EINS", random.uniform(1, 2, (4, 40)), strict=True))
    y = 2.5 * table["E"] * table["I"] / table["N"] + table["S"]
    fit = api.fit(table, y, model="gamma*E*I/N + beta*S", generations=20, seed=1)
    symbols = [sympy.Symbol(name) for name in table]
    for model in fit.front:
        function = sympy.lambdify(symbols, model.sympy())
        np.testing.assert_allclose(function(*table.values()), model.predict(table), rtol=1e-13)
    assert {each.name for each in fit.sympy(named=True).free_symbols} == {*table, "gamma", "beta"}


def test_sympy_keeps_a_large_shift_inside_its_exponential():
    years = np.arange(1990.0, 2020)
    model = stated("A/(1 + exp(m - k*x))", 80 / (1 + np.exp(0.5 * (2005 - years))), years)
    np.testing.assert_allclose(sympy.lambdify("x", model.sympy())(years), model.predict(years))


def test_intervals_cover_counts_that_reach_zero(random):
    x, hits = np.linspace(0, 50, 100), []
    for _ in range(60):
        first = stated(
            "A*exp(-x/tau) + b", random.poisson(500 * np.exp(-x / 6) + 0.5), x
        ).constants[0]
        hits.append(first.low < 500 < first.high)
    assert np.mean(hits) > 0.85


def test_an_intercept_near_one_is_still_a_fitted_constant(mwm, random):
    result = run(mwm, 2.37 * X + 1.02 + random.normal(0, 0.3, 30), generations=10)
    assert re.search(r"\b1\b(?!\.)", result["readable"])
    assert [each["standard_error"] > 0.01 for each in result["constants"]] == [True, True]


def test_a_wave_is_found_between_uneven_points(random):
    x = np.sort(random.uniform(0, 600, 60))
    y = 50 * np.sin(math.tau * x / 4.23 + 1) + random.normal(0, 5, 60)
    values = column(stated("K*sin(2*pi*x/P + phi); 4 < P < 5", y, x), "value")
    assert values == pytest.approx([50, 4.23, 1], 0.1) and abs(values[1] - 4.23) < 0.002


def test_there_is_no_prediction_where_the_rows_leave_the_curve_open(random):
    x = np.repeat([1.0, 5.0], 5)
    model = stated("a*x^2 + b*x + c", x + random.normal(0, 0.1, 10), x)
    assert np.isnan(model.predict([1, 3, 5])).tolist() == [False, True, False]
    assert np.isnan(model.interval([1, 3, 5])["low"]).tolist() == [False, True, False]
    assert np.isfinite(stated("a*b*x", model.problem.targets, x).interval([3])["low"])


def test_an_outlier_hardly_widens_the_errors_of_least_absolute_deviations(random):
    y = 2 * X + random.normal(0, 0.05, 30)
    (usual,), y[7] = stated("a*x", y).constants, 20
    (found,) = stated("a*x", y, loss="absolute").constants
    assert 0.7 < found.standard_error / usual.standard_error < 2


def test_a_report_on_two_fits_saves_the_constants_of_each(mwm):
    records = [run(mwm, slope * X, "--model=a*x")["record"] for slope in (2, 3)]
    mwm("report", *records, "--figures=paper")
    tables = (Path(f"paper/constants-{number}.csv").read_text() for number in (1, 2))
    values = [float(next(csv.DictReader(io.StringIO(each)))["value"]) for each in tables]
    assert values == pytest.approx([2, 3])
