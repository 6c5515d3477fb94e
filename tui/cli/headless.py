"""Progress, signals and results for commands that run without the monitor."""

import json
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click
import msgspec

from mwm.core.driver.driver import INTERRUPTED
from mwm.core.driver.runner import Outcome, Progress, Runner
from mwm.core.fitting.constants import ASSUMPTION, Constant, aligned, short_tables
from mwm.core.machine.jit import when_compiling
from mwm.core.noise.losses import LOSS_CODES, LOSSES
from mwm.core.record.reader import Record
from mwm.core.report.summary import summary
from mwm.core.search.settings import Trait
from mwm.tui.text import SIGNALS, compact, duration, operations, r_squared

MOST_ARMS_SHOWN, MOST_TABLE_ROWS, WIDEST_FORMULA = 40, 40, 75


def say(*lines: str) -> None:
    with suppress(OSError):  # the terminal may be gone, and the save must still happen
        for line in lines:
            click.echo(line, err=True)


class _Reporter:
    """A bar on a terminal, and a plain line now and then anywhere else."""

    def __init__(self) -> None:
        self.first: tuple[float, float] | None = None
        self.next = 0.0
        self.bar: Any = None
        if sys.stderr.isatty():
            import rich.progress
            from rich.console import Console

            text = rich.progress.TextColumn("{task.description}", markup=False)
            self.bar = rich.progress.Progress(
                rich.progress.BarColumn(16),
                text,
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
            )
            self.task = self.bar.add_task("")

    def __call__(self, step: Progress) -> None:
        now = time.monotonic()
        self.first = self.first or (now, step.done)
        if now < self.next:
            return
        elapsed, advanced = now - self.first[0], step.done - self.first[1]
        self.next = now + (0.1 if self.bar else min(2 + elapsed / 10, 60))
        places = 1 if step.unit == "s" else 0
        text = f"{step.done:,.{places}f}/{step.total:,.{places}f} {step.unit}"
        if step.snapshot:
            arm = min(step.snapshot.arms, key=lambda arm: float(arm.summary["least"]))
            text += f", {compact(step.snapshot.evaluations)} evaluations, "
            text += "error" if arm.has(Trait.FRONT) else "best"
            text += f" {arm.summary['least']:.4g}"
        if advanced and step.unit != "s":
            text += f", {duration(elapsed * (step.total - step.done) / advanced)} left"
        if not self.bar:
            say(text)
            return
        with suppress(OSError):
            self.bar.start()
            self.bar.update(
                self.task, description=text, completed=step.done, total=step.total, refresh=True
            )

    def close(self) -> None:
        if self.bar:
            with suppress(OSError):
                self.bar.stop()


def headless(
    job: Callable[[Runner], Outcome],
    conclude: Callable[[Outcome], None],
    threads: int | None,
    scheduler: str | None = None,
) -> None:
    """A signal saves and stops the job. The process then exits with that signal's code."""
    progress, received = _Reporter(), []
    runner = Runner(threads, scheduler, progress)

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        runner.controls.stop()
        # It is still reading or compiling, with nothing to save, or the user will wait no longer.
        if progress.first is None or received.count(signal.SIGINT) > 1:
            raise KeyboardInterrupt

    heard = [each for each in SIGNALS if signal.getsignal(each) != signal.SIG_IGN]  # as by nohup
    usual = {number: signal.signal(number, on_signal) for number in heard}
    try:
        with when_compiling(lambda: say("Compiling kernels. Only a first run has to.")):
            outcome = job(runner)
        progress.close()
        conclude(outcome)
    except (KeyboardInterrupt, OSError):
        if not received:
            raise
    finally:
        progress.close()
        for number, handler in usual.items():
            signal.signal(number, handler)
    if received:
        sys.exit(128 + received[0])


def print_json(result: dict[str, Any]) -> None:
    # Through msgspec, which writes an infinite error as null, and out again as plain ASCII.
    click.echo(json.dumps(json.loads(msgspec.json.encode(result))))


def arms_table(arms: list[dict[str, Any]]) -> list[str]:
    shown, tested = arms[:MOST_ARMS_SHOWN], any(arm["median_test"] is not None for arm in arms)
    head = ["arm", "gamma", "solved", "median best", "best ever"]
    rows = [head + ["test: solved", "median"] * tested]
    for arm in shown:
        name, runs = arm["name"] + (" (steered)" if arm["steered"] else ""), arm["runs"]
        row = [name, f"{arm['gamma']:.3g}", f"{arm['solved']}/{runs}", f"{arm['median_best']:.4g}"]
        test = ["", ""]
        if arm["median_test"] is not None:
            test = [f"{arm['solved_on_test']}/{runs}", f"{arm['median_test']:.4g}"]
        rows.append([*row, f"{arm['best']['error']:.4g}", *test * tested])
    lines = aligned(rows)
    if more := len(arms) - len(shown):
        lines.append(f"... and {more} more, which `mwm-tui report` lists.")
    spent = [arm["evaluations"] for arm in arms if arm["solved"] < arm["runs"]]
    if spent and max(spent) > 1.05 * min(spent):
        lines.append(
            f"Runs have had from {min(spent):,} to {max(spent):,} evaluations. `mwm-tui report` "
            "compares arms at equal ones."
        )
    return lines + [
        f"The best program of {arm['name']} has a spike. {warning}"
        for arm in shown
        for warning in arm["best"]["warnings"]
    ]


def _front_table(result: dict[str, Any]) -> list[str]:
    lines = ["", "  operations  error      formula"]
    for each in result["front"]:
        mark = "*" if all(each[key] == result[key] for key in ("formula", "model")) else " "
        text = each["readable"].rpartition(" = ")[2]
        text = f"model {each['model']}: {text}" if each["model"] else text
        text = text if len(text) <= WIDEST_FORMULA else text[: WIDEST_FORMULA - 3] + "..."
        lines.append(f"{mark} {each['operations']:>10}  {each['training_error']:<10.4g} {text}")
    return [*lines, ""] if result["front"] else []


def _fit_lines(fit: dict[str, Any], by: str) -> list[str]:
    r2, held_out = fit["r2"], fit["held_out_error"]
    loss = LOSSES[LOSS_CODES[fit["loss"]]].title
    lines = [
        fit["readable"],
        f"{operations(fit['operations'])}; {loss} {fit['error']:.4g}"
        + (f" ({held_out:.4g} on rows that the search never saw)" if held_out is not None else "")
        + f"; R2 {r_squared(r2)}",
        *fit["remarks"],
    ]
    tables = short_tables([Constant(**each) for each in fit["constants"]], by)
    if tables and not (fit["model"] or fit["readable"].endswith(fit["named"])):
        lines += ["", f"  In {fit['named']}:"]
    for table in tables:
        rows = aligned(table[: MOST_TABLE_ROWS + 1])
        if more := len(table) - len(rows):
            rows.append(f"... and {more} more, which `mwm-tui report` lists.")
        lines += [""] * (not lines[-1].endswith(":")) + [f"  {row}" for row in rows]
    return lines + [""] * bool(tables)


def formula_lines(result: dict[str, Any], front: bool = True) -> list[str]:
    """The user's own models come first."""
    lines, models = list[str](), result["models"]
    for each in models:
        lines += [f"Your model {each['model']}:" if models[1:] else "Your model:"]
        lines += _fit_lines(each, result["by"])
    lines += result["verdict"]
    if not result["model"]:
        lines += [""] * bool(models) + _fit_lines(result, result["by"])
    lines += [ASSUMPTION] * any(each["constants"] for each in (result, *models))
    if result["rivals"]:
        lines += ["The rows cannot tell it from:"]
        lines += [f"  {each['readable']}" for each in result["rivals"]]
    return lines + _front_table(result) * front


def show(as_json: bool, outcome: Outcome) -> None:
    with Record(outcome.record) as record:
        result: dict[str, Any] = summary(record) if record.last else {"record": str(record.path)}
    if as_json:
        print_json(result | {"ending": outcome.ending})
        return
    if "arms" in result:
        lines = (
            [] if "formula" in result and len(result["arms"]) == 1 else arms_table(result["arms"])
        )
        lines += formula_lines(result) if "formula" in result else []
        click.echo("\n".join(lines))
        click.echo(
            f"Stopped at generation {result['generation']:,}: {outcome.ending}. "
            f"{compact(result['evaluations'])} evaluations in {result['seconds']:.1f} s, seed "
            f"{result['seed']}."
        )
    click.echo(f"Record: {record.path}")
    if outcome.ending == INTERRUPTED:
        say(f"To go on: mwm-tui resume {record.path} --headless")
