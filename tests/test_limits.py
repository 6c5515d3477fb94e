"""A run keeps to the memory and the processors that its job is allowed."""

from pathlib import Path

from tests.support.presets import LINEAR


def test_a_jobs_limits_are_kept(mwm, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    large = ["--set=population=100000", "--set=max_length=20000", "--generations=1"]
    assert "GB of memory" in mwm.refusal("run", *LINEAR, *large, "--runs=1", "--threads=1")
    monkeypatch.delenv("SLURM_MEM_PER_NODE")

    from mwm.core import limits

    Path("groups/job/step").mkdir(parents=True)
    files = {"own": "0::/job/step", "groups/job/step/memory.max": "max"}
    files |= {"groups/job/memory.max": "3000000000", "groups/job/cpu.max": "50000 100000"}
    for name, text in files.items():
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "MEMBERSHIP", Path("own"))
    monkeypatch.setattr(limits, "CGROUPS", Path("groups"))
    assert limits.default_threads() == 1 and limits.free_memory() < 3e9
