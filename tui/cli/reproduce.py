"""Run a paper's study into a folder, and write its report there."""

from importlib import import_module
from pathlib import Path

import click

from mwm.core.driver.driver import INTERRUPTED
from mwm.core.driver.runner import Outcome, Runner
from mwm.core.driver.sessions import Limits
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.files import refuse_existing, write_new
from mwm.core.record.reader import Record
from mwm.core.record.writer import fresh_path
from mwm.core.report.summary import summary
from mwm.core.settings.schema import Settings
from mwm.tui.cli.headless import headless, print_json, say


def reproduce_paper(
    paper: str,
    settings: Settings,
    folder: Path | None,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    folder = folder or fresh_path(paper).with_suffix("")
    path, report, figures = folder / "study.mwm", folder / "report.html", folder / "figures"
    refuse_existing(report)
    refuse_existing(figures)

    def job(runner: Runner) -> Outcome:
        if not path.exists():
            return runner.start(Setup.prepare(settings), path)
        with Record(path) as record:
            if record.settings != settings:
                raise UserError(f"{path} is a different study. Choose another --out.")
        return runner.resume(path, Limits())

    def conclude(outcome: Outcome) -> None:
        if outcome.ending == INTERRUPTED:
            say(f"Saved. To go on, run the same command with --out {folder}")

    headless(job, conclude, threads, scheduler)
    with Record(path) as record:
        found = import_module(f"mwm.core.reproductions.{paper.replace('-', '_')}").reproduce(record)
        write_new(report, found.page.html().encode())
        for name, content in (found.page.files("svg") | found.page.files("pdf")).items():
            write_new(figures / name, content())
        if as_json:
            claims = [claim._asdict() for claim in found.claims]
            print_json(summary(record, found.arms) | {"report": str(report), "claims": claims})
            return
    for claim in found.claims:
        click.echo(
            f"{claim.verdict:15}{claim.claim}\n{'':15}  paper: {claim.paper}; ours: {claim.ours}"
        )
    click.echo(f"Report: {report}")
