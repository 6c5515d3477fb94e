"""Run a paper's study into a folder, write its report there, and judge the paper's claims.

The folder gets the record `study.mwm`, the page `report.html`, and a folder of figures. If it has
an unfinished record of the same study already, that is resumed.
"""

from importlib import import_module
from pathlib import Path

import click

from mwm.core.driver.plans import INTERRUPTED
from mwm.core.driver.runner import Outcome, Runner
from mwm.core.driver.sessions import Limits
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.files import refuse_existing, write_new
from mwm.core.record.reader import Record
from mwm.core.record.writer import fresh_path
from mwm.core.report.summary import summary
from mwm.core.settings.schema import Settings
from mwm.tui.cli.headless import headless
from mwm.tui.cli.terminal import print_json, say

# Each claim is printed beside its verdict, which has a column of this width.
VERDICT_WIDTH = 15


def reproduce_paper(
    paper: str,
    settings: Settings,
    folder: Path | None,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run the study with these settings, and report on it as the named paper's."""
    folder = folder or fresh_path(paper).with_suffix("")
    record_path = folder / "study.mwm"
    report_path = folder / "report.html"
    figures_folder = folder / "figures"
    refuse_existing(report_path)
    refuse_existing(figures_folder)
    _run_study(settings, record_path, threads, scheduler)

    paper_module = import_module(f"mwm.core.reproductions.{paper.replace('-', '_')}")
    with Record(record_path) as record:
        reproduction = paper_module.reproduce(record)
        page = reproduction.page
        write_new(report_path, page.html().encode())
        for name, make_content in (page.files("svg") | page.files("pdf")).items():
            write_new(figures_folder / name, make_content())
        if as_json:
            result = summary(record, reproduction.arms)
            claims = [claim._asdict() for claim in reproduction.claims]
            print_json(result | {"report": str(report_path), "claims": claims})
            return
    indent = " " * VERDICT_WIDTH
    for claim in reproduction.claims:
        click.echo(f"{claim.verdict:{VERDICT_WIDTH}}{claim.claim}")
        click.echo(f"{indent}  paper: {claim.paper}; ours: {claim.ours}")
    click.echo(f"Report: {report_path}")


def _run_study(settings: Settings, path: Path, threads: int | None, scheduler: str | None) -> None:
    """Start or resume the study's record. If a signal interrupts it, the process exits."""

    def job(runner: Runner) -> Outcome:
        if not path.exists():
            return runner.start(Setup.prepare(settings), path)
        with Record(path) as record:
            if record.settings != settings:
                raise UserError(f"{path} is a different study. Choose another --out.")
        return runner.resume(path, Limits())

    def conclude(outcome: Outcome) -> None:
        if outcome.ending == INTERRUPTED:
            say(f"Saved. To go on, run the same command with --out {path.parent}")

    headless(job, conclude, threads, scheduler)
