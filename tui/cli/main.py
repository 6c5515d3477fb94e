"""The commands. Each imports what it needs when it runs, so that the others start quickly."""

import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click

from mwm.core.errors import UserError
from mwm.tui.cli.options import (
    PATH,
    Options,
    arm_option,
    experiment_options,
    force_option,
    json_option,
    model_option,
    run_option,
    scheduler_option,
    size_option,
    threads_option,
)

record_argument = click.argument("record", type=PATH)
records_argument = click.argument(
    "records", metavar="RECORD...", type=PATH, nargs=-1, required=True
)


@click.group(
    invoke_without_command=True,
    subcommand_metavar="[COMMAND ...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@experiment_options
@click.version_option(package_name="mwm-tui")
@click.pass_context
def cli(context: click.Context, /, **given: Any) -> None:
    """Watch genetic programming evolve, and steer it. With no command, opens the monitor.

    \b
      mwm-tui --preset degree13
      mwm-tui --data measurements.csv --target y
    """
    options = Options(**given)
    if context.invoked_subcommand is None:
        from mwm.tui.cli.monitor import start

        start(options)
    elif options != Options():
        raise UserError(f"Options go after the command: mwm-tui {context.invoked_subcommand} ...")


@cli.command()
@experiment_options
@scheduler_option
@json_option
def run(scheduler: str | None, as_json: bool, **given: Any) -> None:
    """Run an experiment without the monitor."""
    options = Options(**given)
    settings = options.settings()

    from mwm.core.driver.runner import Outcome, Runner
    from mwm.core.experiment.setup import Setup
    from mwm.tui.cli.headless import headless, say, show

    def job(runner: Runner) -> Outcome:
        setup = Setup.prepare(settings)
        for problem in setup.problems.values():
            say(*problem.notes)
        return runner.start(setup, options.out)

    headless(job, partial(show, as_json), options.threads, scheduler)


@cli.command()
@click.argument("name", required=False)
def presets(name: str | None) -> None:
    """List the presets, or print one to edit."""
    from mwm.core.settings.presets import descriptions, text_of

    if name:
        sys.stdout.buffer.write(text_of(name).encode())  # TOML is UTF-8 in any locale
        return
    for preset, description in descriptions().items():
        click.echo(f"{preset:23}{description}")
    click.echo(
        "\nA target's name is a preset too:\n"
        "  degree5, 7, 9, 11, 15    binary4, 7, 9, 12, 15    signed5, 9, 11, 12, 15\n"
        "  koza-1 to 3   nguyen-1 to 12   keijzer-1 to 15   vladislavleva-1 to 8   pagie-1"
    )


@cli.command("open")
@records_argument
def open_record(records: tuple[Path, ...]) -> None:
    """Look through one or more records, also while they are written."""
    from mwm.tui.cli.monitor import look

    look(*records)


@cli.command()
@record_argument
@click.option("--generations", type=int, metavar="TOTAL", help="A new last generation.")
@click.option("--seconds", type=float, metavar="TOTAL", help="A new time limit.")
@click.option("--evaluations", type=int, metavar="TOTAL", help="A new budget for each run.")
@click.option("--headless", "unwatched", is_flag=True, help="Without the monitor.")
@threads_option
@scheduler_option
@json_option
def resume(
    record: Path,
    generations: int | None,
    seconds: float | None,
    evaluations: int | None,
    unwatched: bool,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Go on with an experiment, as if it had never stopped."""
    limits = generations, seconds, evaluations
    if not (unwatched or as_json or scheduler):
        from mwm.tui.cli.monitor import go_on

        go_on(record, limits, threads)
        return
    from mwm.core.driver.sessions import Limits
    from mwm.tui.cli.headless import headless, show

    shown = partial(show, as_json)
    headless(lambda runner: runner.resume(record, Limits(*limits)), shown, threads, scheduler)


@cli.command()
@record_argument
@click.option("--out", type=PATH, metavar="RECORD", help="Default: a new file under mwm-runs/.")
@threads_option
@json_option
def replay(record: Path, out: Path | None, threads: int | None, as_json: bool) -> None:
    """Run again from the seed and commands, and compare."""
    from mwm.core.record.reader import Record
    from mwm.tui.cli.headless import headless, show

    with Record(record) as original:
        headless(lambda runner: runner.replay(original, out), partial(show, as_json), threads)


class _Export(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from mwm.core.report.formats import (
            overview,  # only when asked for, since it is slow to load
        )

        with formatter.section("OUT's extension gives the format"):
            formatter.write_text(f"\b\n{overview()}")


@cli.command(cls=_Export)
@record_argument
@click.argument("out", type=PATH)
@arm_option
@run_option
@size_option
@model_option
@click.option("--population", is_flag=True, help="In place of the log, the --run's individuals.")
@force_option
def export(record: Path, out: Path, force: bool, **choice: Any) -> None:
    """Write the log, the best program or a figure."""
    from mwm.core.record.reader import Record
    from mwm.core.report import formats

    with Record(record) as opened:
        formats.export(chosen := formats.Selection(opened, **choice), out, force)
        click.echo(f"Wrote {out}")
        if formats.format_of(out).has_one_program and (note := chosen.surprise()):
            click.echo(note, err=True)


@cli.command()
@records_argument
@click.option("--out", type=PATH, help="Default: the record's name with .html, or report.html.")
@click.option("--figures", type=PATH, metavar="DIR", help="Also save figures and tables here.")
@click.option("--format", "kind", type=click.Choice(["svg", "pdf", "png"]), default="svg")
@force_option
def report(
    records: tuple[Path, ...], out: Path | None, figures: Path | None, kind: str, force: bool
) -> None:
    """Write one self-contained HTML page, on one record or several."""
    from mwm.core.files import refuse_existing, write_new
    from mwm.core.record.reader import Record
    from mwm.core.report.pages.report import report as page_for

    with ExitStack() as stack:
        opened = [stack.enter_context(Record(each)) for each in records]
        if len({each.resolve() for each in records}) < len(records):
            raise UserError("A record is named twice.")
        out = out or (Path("report.html") if records[1:] else records[0].with_suffix(".html"))
        if out.suffix.lower() != ".html":
            raise UserError(f"A report is HTML, so {out.name} should end in .html.")
        if out.exists() and any(map(out.samefile, records)):
            raise UserError("A report cannot take the place of its record.")
        if not force:
            refuse_existing(out)
        page = page_for(opened)
        files = {figures / name: make for name, make in page.files(kind).items()} if figures else {}
        for path in () if force else files:
            refuse_existing(path)
        write_new(out, page.html().encode(), force)
        for path, make in files.items():
            write_new(path, make(), force)
    click.echo(f"Wrote {out}" + (f", and the figures and tables in {figures}" if figures else ""))


@cli.command()
@click.argument("paper", type=click.Choice(["soft-assignment", "cgp-umda"]))
@click.option("--runs", type=int, metavar="N", help="For each setting. Default: the paper's.")
@click.option("--seed", type=int, metavar="N", help="Default: 1.")
@click.option("--out", type=PATH, metavar="DIR", help="An unfinished study there is resumed.")
@threads_option
@scheduler_option
@json_option
def reproduce(paper: str, runs: int | None, seed: int | None, out: Path | None, **how: Any) -> None:
    """Run a paper's whole study, and judge its claims."""
    from mwm.tui.cli.reproduce import reproduce_paper

    reproduce_paper(paper, Options(f"study-{paper}", runs=runs, seed=seed).settings(), out, **how)


@cli.command()
@record_argument
@click.argument("table", type=PATH)
@arm_option
@run_option
@size_option
@model_option
@click.option("--interval", type=float, metavar="LEVEL", help="Add intervals, such as 0.95.")
@click.option("--sheet", metavar="NAME", help="The sheet of a spreadsheet that has several.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The sign, if it is ambiguous.")
def predict(
    record: Path,
    table: Path,
    arm: str | None,
    run: int | None,
    size: int | None,
    stated: int | None,
    **how: Any,
) -> None:
    """Apply the best program to a table, and print CSV."""
    from mwm.core.record.reader import Record
    from mwm.core.report.exports.predictions import write_predictions
    from mwm.core.report.formats import Selection

    with Record(record) as opened:
        chosen = Selection(opened, arm, size, run=run, stated=stated)
        model, surprise = chosen.model(), chosen.surprise()
    try:
        notes = write_predictions(model, table, sys.stdout.buffer, **how)
    except UserError as error:  # here those two settings are options
        raise UserError(
            str(error).replace("--set decimal=", "--decimal=").replace("--set sheet=", "--sheet=")
        ) from None
    for note in filter(None, [*notes, surprise]):
        click.echo(note, err=True)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        cli(prog_name="mwm-tui")
    except (UserError, OSError) as error:
        from mwm.core.tables.names import printable

        click.echo(f"mwm-tui: {printable(str(error))}", err=True)
        sys.exit(2)
