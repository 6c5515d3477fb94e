"""A model that a user states is read, fitted and reported, and a slip in it is named."""

import math
import runpy
from pathlib import Path

import numpy as np
import pytest
import sympy
from scipy import optimize, stats

from tests.support.groups import MODEL, TOPS
from tests.support.models import SATURATION, X, run_fit, saturation
from tests.support.tables import write_table


def test_the_json_and_the_words_of_a_stated_model(mwm, random):
    y = saturation(X) + random.normal(0, 0.05, 30)
    models = ["--model", "a*x + b", "--model", SATURATION]
    result = run_fit(mwm, y, *models, "--set=loss=squared", generations=30)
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
    result = run_fit(mwm, saturation(X) + random.normal(0, 0.05, 30), "--model=a*x", generations=30)
    assert result["model"] is None and "found one better supported" in result["verdict"][0]
    assert [each["name"] for each in result["constants"]] == ["c1", "c2"]
    assert "--model 1" in mwm.attempt("export", result["record"], "found.tex").err
    mwm("export", result["record"], "mine.tex", "--model=1")
    assert r"a \cdot x" in Path("mine.tex").read_text()
    assert "no model 2" in mwm.refusal("export", result["record"], "other.tex", "--model=2")
    printed = mwm("resume", result["record"], "--headless")
    assert printed.startswith("Your model:\ny = a*x\n") and "form is right" in printed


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


def test_groups_share_what_they_do_not_differ_in(mwm, grouped_table):
    places = [list(TOPS).index(each) for each in grouped_table["state"]]
    values, covariance = optimize.curve_fit(
        lambda x, *p: np.take(p, places) * x / (p[3] + x),
        grouped_table["conc"],
        grouped_table["rate"],
        [99, 99, 99, 0.1],
    )
    result = mwm.fit(grouped_table, "--by=state", "--model", MODEL, generations=1)
    found = {(each["name"], each["group"]): each for each in result["constants"]}
    keys = [*(("Vm", label) for label in TOPS), ("K", None)]
    assert found.keys() == set(keys)
    assert [found[key]["value"] for key in keys] == pytest.approx(values, 1e-5)
    errors = [found[key]["standard_error"] for key in keys]
    assert errors == pytest.approx(np.sqrt(covariance.diagonal()), 1e-3)
    for shared, count in (("", 6), ("Vm,K", 2)):
        more = ["--by=state", "--model", MODEL, f"--set=shared={shared}"]
        assert len(mwm.fit(grouped_table, *more, generations=1)["models"][0]["constants"]) == count
