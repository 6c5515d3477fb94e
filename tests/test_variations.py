"""General linear GP, the baselines, and ideas as formulas."""

import ctypes
import math
import re
import runpy
import subprocess
from pathlib import Path

import numba
import numpy as np
import pytest
import reference
from conftest import CARTESIAN, LINEAR, write_table
from test_populations import assert_agrees_with_the_log

from mwm.core import api
from mwm.core.machine.jit import pointer
from mwm.core.search.results import RUN
from mwm.core.search.selection import lexicase, lexicase_room, set_epsilons

GENERAL = [*LINEAR, "--target=nguyen-10", "--set=max_length=60"]
DEFINED = [
    "--set=define.soft_div=a/sqrt(1 + b^2)",
    "--set=define.sinh=(exp(a) - 1)/2 + soft_div(a, 2)",
]
DEFINED += ["--set=functions=add,mul,soft_div,sinh"]
FUNCTIONS = {
    "sin": math.sin,
    "soft_div": lambda a, b: a / math.sqrt(1 + b * b),
    "sinh": lambda a: (math.exp(a) - 1) / 2 + a / 5**0.5,
}


def run_general(listing, point, gamma, blend):
    held = dict.fromkeys((f"R{n}" for n in range(1, 7)), 0.0) | point
    held |= {f"R{n}": value for n, value in enumerate(point.values(), 1)}
    for line in listing:
        line, _, own = line.partition(" (γ ")
        name, *words = re.split(r"[ (),]+", line.replace(" :=", "").rstrip(")"))
        function = words.pop(0 if "(" in line else 1)
        values = [held[word] if word in held else float(word) for word in words]
        try:
            new = (
                FUNCTIONS[function](*values)
                if "(" in line
                else reference.operate(function, *values)
            )
        except (OverflowError, ValueError):
            new = math.inf
        held[name] = blend(new, held[name], float(own[:-1]) if own else gamma)
    return held["R1"]


def plain(new, old, gamma):
    return new if gamma == 1 else gamma * new + (1 - gamma) * old


@pytest.mark.parametrize(
    ("options", "blend"),
    [
        (["--gamma=1"], plain),
        (["--set=functions=add,sub,mul,pdiv,sin", "--set=umda=guide", "--set=umda_rate=1"], plain),
        (["--gamma=1", "--set=blend=evolved"], plain),
        (["--set=blend=saturating"], lambda n, o, g: o + g * (n - o) / (1 + (1 - g) * abs(n - o))),
        (
            [*DEFINED, "--set=blend=old + gamma*tanh(new - old)"],
            lambda n, o, g: o + g * math.tanh(n - o),
        ),
    ],
)
def test_a_general_program_computes_what_its_listing_says(mwm, options, blend):
    result = mwm.json("run", *GENERAL, *options, "--generations", 8)
    model, record = api.Result(result["record"]).best("soft"), api.Result(result["record"])
    assert record.settings.arms[0].instructions == "general"
    points = [dict(zip("xy", each, strict=True)) for each in model.problem.inputs.T.tolist()]
    values = [run_general(model.program.listing, point, model.gamma, blend) for point in points]
    assert model.fitted == pytest.approx(values, rel=1e-9)
    assert model.error == min(
        float(row["best"]) for row in mwm.rows(result["record"]) if row["arm"] == "soft"
    )
    typed = api.Model.typed(
        "\n".join(model.program.listing), record.settings.arms[0], model.problem
    )
    assert typed.error == model.error


@pytest.mark.parametrize(
    "options",
    [
        [*GENERAL, "--set=blend=average", "--set=register_start=1"],
        [*GENERAL, *DEFINED, "--set=selection=lexicase", "--set=linear_scaling=true"],
        [*GENERAL, "--target=vladislavleva-4", "--set=registers=3", "--set=constants=[]"],
        [*LINEAR, "--set=blend=old + gamma*tanh(new - old)", "--set=parsimony=0.01"],
        [
            *LINEAR,
            "--preset=moving-target",
            "--set=linear_scaling=true",
            "--set=selection=lexicase",
        ],
        [*CARTESIAN, *DEFINED, "--gamma=0.8", "--set=selection=lexicase"],
        [
            *CARTESIAN,
            "--set=offspring=4",
            "--set=rounds=5",
            "--set=nodes=80",
            "--set=levels_back=6",
        ],
        [*CARTESIAN, "--set=linear_scaling=true", "--set=nodes=40", "--set=umda_rate=0.01"],
    ],
)
def test_the_search_its_exports_its_populations_and_a_resume_agree(mwm, options):
    whole = mwm.json("run", *options, "--runs=2", "--generations", 12, "--threads=2")
    mwm("run", *options, "--runs=2", "--generations", 5, "--out=a.mwm", "--threads=1")
    mwm("resume", "a.mwm", "--headless", "--generations", 12)
    assert mwm.log("a.mwm") == mwm.log(whole["record"])
    assert_agrees_with_the_log(mwm, "a.mwm", 2)
    row = next(row for row in mwm.rows("a.mwm") if (row["run"], row["generation"]) == ("2", "12"))
    model = api.Result("a.mwm").best(row["arm"], run=2)
    assert (model.error, model.test_error) == (float(row["best"]), float(row["test"]))
    for name in ("a.py", "a.c", "a.tex", "a.dot"):
        mwm("export", "a.mwm", name, "--arm", row["arm"], "--run=2")
    subprocess.run(
        ["cc", "-Werror", "-ffp-contract=off", "-shared", "-fPIC", "-o", "a.so", "a.c", "-lm"],
        check=True,
    )
    (compiled := ctypes.CDLL(str(Path("a.so").absolute())).predict).restype = ctypes.c_double
    inputs = model.problem.inputs
    assert runpy.run_path("a.py")["predict"](*inputs) == pytest.approx(model.fitted, rel=1e-6)
    assert compiled(*map(ctypes.c_double, inputs[:, 3])) == pytest.approx(model.fitted[3], rel=1e-6)


def test_a_typed_plain_blend_gives_the_papers_history(mwm):
    options = ["run", *LINEAR, "--preset=degree13-gammas", "--set=gamma=0.7", "--generations=8"]
    typed = mwm.json(*options, "--set=blend=gamma*new + (1 - gamma)*old")
    assert mwm.log(typed["record"]) == mwm.log(mwm.json(*options)["record"])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (
            "blend=old + gamma*tanhh(new - old)",
            "Did you mean 'tanh'? That is at column 13: old + gamma* --> tanhh(",
        ),
        ("define.f=a^2 + c", "'f' under [define] is no formula in a and b. Unknown variable 'c'"),
        ("define.f=a^2 + c", "column 7: a^2 +  --> c"),
        ("define.f=a + * b", "column 5: a +  --> * b"),
        ("define.f=__import__('os').system('touch ran')", "is not part of a formula"),
        ("define.f=f(a)", "Unknown function 'f'"),
        ("define.sin=a", "is taken"),
        ("define.t1=a", "is taken"),
        ("define.x=a", "the name of a variable too"),
        ("blend=saturate", "Did you mean 'saturating'?"),
        ("blend=old*gamma", "never reads new"),
    ],
)
def test_a_bad_formula_is_pointed_at(mwm, setting, message):
    assert message in mwm.refusal("run", *LINEAR, f"--set={setting}")
    assert not Path("ran").exists()


def test_definitions_that_double_at_each_step_are_refused(mwm):
    steps = [f"--set=define.f{n}=f{n - 1}(f{n - 1}(a))" for n in range(1, 40)]
    assert "more than 200 operations" in mwm.refusal("run", *LINEAR, "--set=define.f0=a*a", *steps)


@numba.njit
def select_many(runs, misses, lengths, room, chosen):
    set_epsilons(misses, room)
    for i in range(len(chosen)):
        chosen[i] = lexicase(runs[0], misses, pointer(lengths, 0), 0.0, room)


def test_lexicase_selection_follows_the_plain_method(random):
    misses, runs, chosen = (
        np.abs(random.standard_cauchy((7, 30))),
        np.zeros(1, RUN),
        np.zeros(200, int),
    )
    misses[2, 5] = misses[3, :20] = np.inf
    select_many(runs, misses, np.ones(30, np.int16), lexicase_room(7, 30), chosen)
    with np.errstate(invalid="ignore"):
        deviations = np.abs(misses - np.median(misses, axis=1, keepdims=True))
    epsilons, stream, order = (
        np.nan_to_num(np.median(deviations, axis=1)),
        reference.SplitMix(0),
        list(range(7)),
    )
    for expected in chosen:
        pool = list(range(30))
        for turn in range(7):
            if len(pool) > 1:
                place = turn + stream.below(7 - turn)
                order[turn], order[place] = order[place], order[turn]
                row = misses[order[turn]]
                pool = [
                    each for each in pool if row[each] <= row[pool].min() + epsilons[order[turn]]
                ]
        assert pool[stream.below(len(pool))] == expected
    assert len(set(chosen)) > 5


@pytest.mark.parametrize("preset", ["degree13", "clegg-septic"])
def test_parsimony_shortens_programs(preset):
    def length(parsimony):
        log = api.run(
            preset, runs=6, generations=25, population=100, seed=1, parsimony=parsimony
        ).log()
        return np.mean(log["mean_length"][-12:])

    assert length(0.5) < 0.8 * length(0)


def test_linear_scaling_is_least_squares_with_the_rows_weights(mwm, random):
    x, weights = random.uniform(1, 2, (2, 30))
    y = 1e6 * x**2 + 5e7 + random.normal(0, 1e4, 30)
    write_table("t.csv", {"x": x, "w": weights, "y": y})
    result = api.run(
        "degree13",
        data="t.csv",
        target="y",
        weights="w",
        test_share=0,
        runs=1,
        generations=1,
        linear_scaling=True,
    )
    model = api.Model.typed(
        "R2 := X; R1 := R1 * R2", result.settings.arms[1], result.best().problem
    )
    assert model.fitted == pytest.approx(np.polyval(np.polyfit(x**2, y, 1, w=weights**0.5), x**2))
    level = api.Model.typed("R1 := 1", result.settings.arms[1], model.problem)
    assert level.fitted == pytest.approx(np.average(y, weights=weights))


def test_one_plus_lambda_drifts_within_its_levels_back():
    settings = {
        "offspring": 4,
        "nodes": 40,
        "levels_back": 3,
        "mutation_rate": 0.03,
        "seed": 1,
        "runs": 2,
    }
    result = api.run("clegg-septic", generations=61, **settings)
    steps = result.population("mutation", 1).ancestry(1)
    errors = [step.error for step in steps]
    assert errors == sorted(errors, reverse=True) and len(set(errors)) < len(errors) / 2
    for node, line in enumerate(steps[-1].model.program.listing[:-1], 1):
        assert all(node - 3 <= int(n) < node for n in re.findall(r"n(\d+)", line)[1:])
    grouped = api.run("clegg-septic", generations=4, rounds=20, **settings).log()
    for column in ("best", "evaluations"):
        assert grouped[column][-8:] == result.log()[column][-8:]
    assert grouped["evaluations"][-1] == 5 + 4 * 60


@pytest.mark.parametrize("gamma", [1, 0.7])
def test_decoding_a_gene_at_a_time_gives_the_ladders_history(monkeypatch, gamma):
    def history():
        result = api.run(
            "clegg-septic", runs=2, generations=30, nodes=28, umda_rate=0.01, gamma=gamma, seed=1
        )
        with api.Record(result.path) as record:
            return result.log(), [arm.umda.tolist() for arm in record.snapshot().arms]

    laddered = history()
    monkeypatch.setattr("mwm.core.search.cartesian.search.MOST_LADDERED", 0)
    assert history() == laddered
