"""Run an experiment without the monitor: report its progress, obey signals, and print its result.

A signal such as Ctrl-C usually lets the current generation finish. The record is then saved, and
the result so far is printed. In two cases the work is abandoned at once and no result is printed:
before the first results, when there is nothing to save, and at a second Ctrl-C. Either way the
process exits with the status of the first signal.

If the user has stated models, generation 1 only fits them. They are printed on standard error
before the search starts, and again on standard output as a part of the result.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import click

from mwm.core.driver.plans import INTERRUPTED, ONLY_FITTED, USUAL_SEARCH_SECONDS
from mwm.core.driver.runner import Outcome, Progress, Runner
from mwm.core.machine.jit import when_compiling
from mwm.core.model.leaders import leaders
from mwm.core.record.reader import Record
from mwm.core.report.fit_report import FitReport, leading_report
from mwm.core.report.summary import arm_entries, summary
from mwm.tui.cli.arms_text import arms_table
from mwm.tui.cli.fit_text import front_table, stated_model_lines, summary_lines
from mwm.tui.cli.progress_line import ProgressLine
from mwm.tui.cli.terminal import print_json, say
from mwm.tui.text import SIGNALS, compact

# By the convention of shells, a process that a signal ends exits with this plus its number.
SIGNAL_EXIT_BASE = 128

COMPILING = "Compiling kernels. Only a first run has to."
# With stated models, the search is compiled only after they are fitted, and perhaps never.
COMPILING_FOR_MODELS = "Compiling kernels to fit your model. Only a first fit has to."
COMPILING_FOR_SEARCH = "Compiling kernels for the search. Only a first search has to."


class _Reporter:
    """A reporter tells the user on standard error what a runner is doing."""

    def __init__(self) -> None:
        self.has_results = False  # whether there is anything to save
        self.is_compiling = False
        self._progress_line = ProgressLine()
        self._compile_listener = ExitStack()

    def listen_for_compiling(self, notice: str) -> None:
        """Install a listener that prints `notice` once, if a kernel has to be compiled later on.

        It takes the place of any earlier listener.
        """

        def announce() -> None:
            self.is_compiling = True
            say(notice)

        self._compile_listener.close()
        self._compile_listener.enter_context(when_compiling(announce))

    def show_progress(self, progress: Progress) -> None:
        self.has_results = True
        self.is_compiling = False
        is_first_generation = progress.snapshot is not None and progress.snapshot.generation == 1
        if is_first_generation and progress.setup.settings.problem.model:
            # The search may yet have to be compiled. If the progress line started its clock now,
            # that delay would inflate its estimate of the time that is left.
            return
        self._progress_line.update(progress)

    def show_models(self, record: Record) -> None:
        """Print the stated models, which have just been fitted, before the search begins."""
        say(*_stated_models_by_target(record))
        self.is_compiling = False
        self.listen_for_compiling(COMPILING_FOR_SEARCH)

    def close(self) -> None:
        self._compile_listener.close()
        self._progress_line.close()


def _stated_models_by_target(record: Record) -> list[str]:
    """Return the stated models as they are fitted to each target, whichever arm is ahead."""
    snapshot = record.snapshot()
    arms_with_models = tuple(arm for arm in snapshot.arms if arm.models)
    best_of_each_target = leaders(record.setup, replace(snapshot, arms=arms_with_models))
    lines = []
    for arm in best_of_each_target:
        if len(best_of_each_target) > 1:
            lines.append(f"In arm '{arm.settings.name}':")
        lines += stated_model_lines(FitReport(record.setup, snapshot, arm))
    return lines


def headless(
    job: Callable[[Runner], Outcome],
    conclude: Callable[[Outcome], None],
    threads: int | None,
    scheduler: str | None = None,
    compile_notice: str = COMPILING,
) -> None:
    """Call `job` with a runner that reports its progress, and `conclude` with the outcome."""
    reporter = _Reporter()
    runner = Runner(
        threads, scheduler, watch=reporter.show_progress, on_models_fitted=reporter.show_models
    )
    received: list[int] = []

    def on_signal(number: int, frame: object) -> None:
        received.append(number)
        runner.controls.stop()
        user_insists = received.count(signal.SIGINT) > 1
        if user_insists or not reporter.has_results:
            raise KeyboardInterrupt
        if reporter.is_compiling and number == signal.SIGINT:
            say("Stopping when the kernels are compiled. Another Ctrl-C stops at once.")

    try:
        with _handling_signals(on_signal):
            with closing(reporter):
                reporter.listen_for_compiling(compile_notice)
                outcome = job(runner)
            conclude(outcome)
    except (KeyboardInterrupt, OSError):  # After SIGHUP, printing fails with an OSError.
        if not received:
            raise
    if received:
        first_signal = received[0]
        sys.exit(SIGNAL_EXIT_BASE + first_signal)


@contextmanager
def _handling_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Send the signals that end a process to `handler`, unless they are ignored, as under nohup."""
    usual_handlers = {}
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            usual_handlers[number] = signal.signal(number, handler)
    try:
        yield
    finally:
        for number, usual_handler in usual_handlers.items():
            signal.signal(number, usual_handler)


def print_outcome(outcome: Outcome, as_json: bool) -> None:
    """Print an experiment's result on standard output, as text or as JSON."""
    with Record(outcome.record) as record:
        path = record.path
        has_results = record.last > 0  # `last` is the newest generation, and 0 if there is none.
        if as_json:
            result = summary(record) if has_results else {"record": str(path)}
            print_json(result | {"ending": outcome.ending})
            return
        if has_results:
            click.echo("\n".join(_result_lines(record, outcome.ending)))
    click.echo(f"Record: {path}")
    if outcome.ending == INTERRUPTED:
        say(f"To go on: mwm-tui resume {path} --headless")
    elif outcome.ending == ONLY_FITTED:
        say(f"To search too: mwm-tui resume {path} --seconds {USUAL_SEARCH_SECONDS:g} --headless")


def _result_lines(record: Record, ending: str) -> list[str]:
    """Return the table of arms, the formula if there is one, and why the experiment stopped."""
    snapshot = record.snapshot()
    # This reports on the best arm's formula. It is None unless the result is a single formula,
    # which takes one target, and a fit or a table.
    report = leading_report(record.setup, snapshot)
    # An arm with a fold number only serves to cross-validate another arm, and gets no row.
    arms = [arm for arm in snapshot.arms if not arm.settings.fold]
    lines = []
    if len(arms) > 1 or not report:
        lines += arms_table(arm_entries(record.setup, arms))
    if report:
        lines += [*summary_lines(report), *front_table(report)]
    report_has_models = report is not None and bool(report.stated)
    if snapshot.generation == 1 and not report_has_models:
        # No search followed, so any stated models have not been printed ahead of it either.
        lines += _stated_models_by_target(record)
    lines.append(
        f"Stopped at generation {snapshot.generation:,}: {ending}. "
        f"{compact(snapshot.evaluations)} evaluations in {snapshot.seconds:.1f} s, "
        f"seed {record.settings.seed}."
    )
    return lines
