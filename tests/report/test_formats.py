"""An export replaces a file only when it is asked to."""

from pathlib import Path

from tests.support.presets import LINEAR


def test_an_export_replaces_a_file_only_when_asked(mwm):
    record = mwm.json("run", *LINEAR, "--generations=2")["record"]
    Path("mine.csv").write_text("precious")
    assert "exists already" in mwm.refusal("export", record, "mine.csv")
    assert ".jsonl" in mwm.refusal("export", record, "out.json")
    assert Path("mine.csv").read_text() == "precious"
    mwm("export", record, "mine.csv", "--force")
    assert Path("mine.csv").read_text().startswith("arm,run,generation,")
