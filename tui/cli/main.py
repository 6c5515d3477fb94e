"""The commands of `mwm-tui`, and the function `main` that the installed program calls.

Click shows each command's docstring as its help. A command imports what it needs only when it runs,
so that the other commands start quickly.
"""

import gc
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from mwm.core.errors import UserError
from mwm.tui.cli.options import (
    PATH,
    arm_option,
    experiment_options,
    force_option,
    json_option,
    run_option,
    scheduler_option,
    size_option,
    stated_option,
    threads_option,
)
from mwm.tui.options import Options

# Bad input ends the program with this status, as Click's own errors of usage do.
BAD_INPUT_STATUS = 2
# Python collects garbage after every 700 new objects, which takes a quarter of the time to start.
_ALLOCATIONS_BETWEEN_COLLECTIONS = 50_000
# The list of presets has their names in a column of this width.
PRESET_NAME_WIDTH = 23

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
    settings = options.settings()  # A mistake in them is reported before the slow imports.

    from mwm.core.driver.runner import Outcome, Runner
    from mwm.core.experiment.setup import Setup
    from mwm.tui.cli.headless import COMPILING, COMPILING_FOR_MODELS, headless, print_outcome
    from mwm.tui.cli.terminal import say

    def job(runner: Runner) -> Outcome:
        setup = Setup.prepare(settings)
        for problem in setup.problems.values():
            say(*problem.notes)
        return runner.start(setup, options.out)

    compile_notice = COMPILING_FOR_MODELS if settings.problem.model else COMPILING
    conclude = partial(print_outcome, as_json=as_json)
    headless(job, conclude, options.threads, scheduler, compile_notice)


@cli.command()
@click.argument("name", required=False)
def presets(name: str | None) -> None:
    """List the presets, or print one to edit."""
    from mwm.core.settings.presets import descriptions, text_of

    if name:
        sys.stdout.buffer.write(text_of(name).encode())  # TOML is UTF-8 in any locale.
        return
    for preset, description in descriptions().items():
        click.echo(f"{preset:{PRESET_NAME_WIDTH}}{description}")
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
@click.option("--headless", "without_monitor", is_flag=True, help="Without the monitor.")
@threads_option
@scheduler_option
@json_option
def resume(
    record: Path,
    generations: int | None,
    seconds: float | None,
    evaluations: int | None,
    without_monitor: bool,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Go on with an experiment, as if it had never stopped."""
    if not (without_monitor or as_json or scheduler):
        from mwm.tui.cli.monitor import go_on

        # A plain tuple spares the monitor the slow import of `Limits` before its first screen.
        go_on(record, (generations, seconds, evaluations), threads)
        return
    from mwm.core.driver.sessions import Limits
    from mwm.tui.cli.headless import headless, print_outcome

    limits = Limits(generations, seconds, evaluations)
    conclude = partial(print_outcome, as_json=as_json)
    headless(lambda runner: runner.resume(record, limits), conclude, threads, scheduler)


@cli.command()
@record_argument
@click.option("--out", type=PATH, metavar="RECORD", help="Default: a new file under mwm-runs/.")
@threads_option
@json_option
def replay(record: Path, out: Path | None, threads: int | None, as_json: bool) -> None:
    """Run again from the seed and commands, and compare."""
    from mwm.core.record.reader import Record
    from mwm.tui.cli.headless import headless, print_outcome

    conclude = partial(print_outcome, as_json=as_json)
    with Record(record) as original:
        headless(lambda runner: runner.replay(original, out), conclude, threads)


class _ExportCommand(click.Command):
    """This command's help ends with the formats, which are loaded only if the help is shown."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from mwm.core.report.formats import overview

        with formatter.section("OUT's extension gives the format"):
            formatter.write_text(f"\b\n{overview()}")  # Click does not wrap what follows \b.


@cli.command(cls=_ExportCommand)
@record_argument
@click.argument("out", type=PATH)
@arm_option
@run_option
@size_option
@stated_option
@click.option("--population", is_flag=True, help="In place of the log, the --run's individuals.")
@force_option
def export(
    record: Path,
    out: Path,
    arm: str | None,
    run: int | None,
    size: int | None,
    stated: int | None,
    population: bool,
    force: bool,
) -> None:
    """Write the log, the best program or a figure."""
    from mwm.core.record.reader import Record
    from mwm.core.report import formats

    with Record(record) as opened:
        selection = formats.Selection(
            opened, arm=arm, size=size, run=run, population=population, stated=stated
        )
        formats.export(selection, out, force)
        click.echo(f"Wrote {out}")
        if formats.format_of(out).has_one_program:
            # There is a note if the user stated a model, and has exported a found formula.
            note = selection.notice_of_found_formula()
            if note:
                click.echo(note, err=True)


@cli.command()
@records_argument
@click.option("--out", type=PATH, help="Default: the record's name with .html, or report.html.")
@click.option("--figures", type=PATH, metavar="DIR", help="Also save figures and tables here.")
@click.option("--format", "figure_format", type=click.Choice(["svg", "pdf", "png"]), default="svg")
@force_option
def report(
    records: tuple[Path, ...],
    out: Path | None,
    figures: Path | None,
    figure_format: str,
    force: bool,
) -> None:
    """Write one self-contained HTML page, on one record or several."""
    from mwm.tui.cli.report import write_report

    path = write_report(records, out, figures, figure_format, overwrite=force)
    if figures:
        click.echo(f"Wrote {path}, and the figures and tables in {figures}")
    else:
        click.echo(f"Wrote {path}")


@cli.command()
@click.argument("paper", type=click.Choice(["soft-assignment", "cgp-umda"]))
@click.option("--runs", type=int, metavar="N", help="For each setting. Default: the paper's.")
@click.option("--seed", type=int, metavar="N", help="Default: 1.")
@click.option("--out", type=PATH, metavar="DIR", help="An unfinished study there is resumed.")
@threads_option
@scheduler_option
@json_option
def reproduce(
    paper: str,
    runs: int | None,
    seed: int | None,
    out: Path | None,
    threads: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run a paper's whole study, and judge its claims."""
    from mwm.tui.cli.reproduce import reproduce_paper

    settings = Options(preset=f"study-{paper}", runs=runs, seed=seed).settings()
    reproduce_paper(paper, settings, out, threads, scheduler, as_json)


@cli.command()
@record_argument
@click.argument("table", type=PATH)
@arm_option
@run_option
@size_option
@stated_option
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
    interval: float | None,
    sheet: str | None,
    decimal: str | None,
) -> None:
    """Apply the best program to a table, and print CSV."""
    from mwm.core.record.reader import Record
    from mwm.core.report.exports.predictions import write_predictions
    from mwm.core.report.formats import Selection

    with Record(record) as opened:
        selection = Selection(opened, arm=arm, size=size, run=run, stated=stated)
        model = selection.model()
        selection_note = selection.notice_of_found_formula()
    try:
        notes = write_predictions(
            model, table, sys.stdout.buffer, interval=interval, sheet=sheet, decimal=decimal
        )
    except UserError as error:
        # The table's reader advises --set, which this command lacks. It has these options instead.
        message = str(error)
        message = message.replace("--set decimal=", "--decimal=")
        message = message.replace("--set sheet=", "--sheet=")
        raise UserError(message) from None
    for note in [*notes, selection_note]:
        if note:
            click.echo(note, err=True)


def main() -> None:
    """Run the command line. Bad input ends with one message, and without a traceback."""
    gc.set_threshold(_ALLOCATIONS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        # A character that the terminal's encoding lacks, such as γ, must not end the program.
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        cli(prog_name="mwm-tui")
    except (UserError, OSError) as error:
        from mwm.core.tables.names import printable

        click.echo(f"mwm-tui: {printable(str(error))}", err=True)
        sys.exit(BAD_INPUT_STATUS)
