"""The exported logs load in pandas."""

import pandas as pd

from tests.support.presets import LINEAR


def test_both_logs_load_in_pandas_alike(mwm):
    mwm("run", *LINEAR, "--generations", 4, "--out", "a.mwm")
    mwm("export", "a.mwm", "a.csv")
    mwm("export", "a.mwm", "a.jsonl")
    table, lines = pd.read_csv("a.csv"), pd.read_json("a.jsonl", lines=True)
    assert len(table) == 2 * 3 * 4 and table.groupby(["arm", "run", "generation"]).size().max() == 1
    pd.testing.assert_frame_equal(table, lines.astype(table.dtypes))
