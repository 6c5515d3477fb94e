"""The report on one record or on several: which sections it has, and in what order.

A report begins with the findings, which are the formulas of any fits and the comparison of the
other arms. The charts of the history follow, and then each record's details. A report on a single
fit is shorter, since it has nothing to compare and how its search went is beside the point.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from mwm.core.compare.contests import contests
from mwm.core.experiment.commands import Event, Restart
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.model.leaders import error_of, leaders
from mwm.core.model.lookup import best_model
from mwm.core.record.reader import Record
from mwm.core.record.views import record_names
from mwm.core.report.fit_report import FitReport
from mwm.core.report.pages.comparison_sections import comparison_sections
from mwm.core.report.pages.fit_figure import fit_chart
from mwm.core.report.pages.fit_sections import fit_sections
from mwm.core.report.pages.history_charts import history_charts
from mwm.core.report.pages.page import Page, Section

# A large study has the best programs of only this many arms listed, and this many targets drawn.
_MOST_LISTED_PROGRAMS = 32
_MOST_DRAWN_PROGRAMS = 8


class _Leader(NamedTuple):
    """The arm with the best program on one target."""

    arm: ArmSnapshot
    file_suffix: str  # it tells its files from those of other targets, if there are any


def report(records: Sequence[Record]) -> Page:
    if _is_single_fit(records):
        (record,) = records
        return _report_on_fit(record)

    history = Section("History", charts=history_charts(contests(records)))
    sections = [*findings(records), history, *_for_each_record(records, _details)]
    if len(records) == 1:
        (record,) = records
        return Page(record.settings.name, _introduction(record), sections)
    names = record_names(records)
    introductions = [
        f"{name}: {_introduction(record)}" for name, record in zip(names, records, strict=True)
    ]
    return Page(", ".join(names), " ".join(introductions), sections)


def findings(records: Sequence[Record]) -> list[Section]:
    """Return the sections on what the experiments found, without those on how they went."""
    sections = _for_each_record(records, _formula_sections)
    if not _is_single_fit(records):
        sections += comparison_sections(contests(records))
    return sections


def _is_single_fit(records: Sequence[Record]) -> bool:
    """Tell whether there is just one arm, which found formulas. Its folds do not count as arms."""
    arms = [arm for record in records for arm in record.snapshot().arms if not arm.settings.fold]
    return len(arms) == 1 and bool(arms[0].front)


def _report_on_fit(record: Record) -> Page:
    """Return a page with the formulas first, and all about the search in one last section."""
    problem = record.setup.problem(record.settings.arms[0])
    sections = findings([record])
    if not problem.notes:  # otherwise the findings have a section on the data
        sections.append(_problems_section(record))
    sections.append(_search_section(record))
    return Page(f"{problem.title} in {problem.name}", lead="", sections=sections)


def _search_section(record: Record) -> Section:
    """Say how a single fit's search went, or that there was none, as with `--seconds 0`."""
    snapshot = record.snapshot()
    commands = _commands_section(record)
    if snapshot.evaluations:
        text = [_introduction(record), *commands.text]
        charts = history_charts(contests([record]))
    else:
        text = [f"No formulas were searched for. {_describe_origin(record)}"]
        charts = []
    code = _programs_section(record).code | settings_section(record).code
    return Section("The search", text, commands.table, charts, code)


def _for_each_record(
    records: Sequence[Record], sections_of: Callable[[Record], list[Section]]
) -> list[Section]:
    """Return the sections of each record in turn. With several, each says whose it is."""
    if len(records) == 1:
        return sections_of(records[0])
    sections = []
    for number, (record, name) in enumerate(zip(records, record_names(records), strict=True), 1):
        sections += [_marked_as_of(section, name, number) for section in sections_of(record)]
    return sections


def _marked_as_of(section: Section, record_name: str, record_number: int) -> Section:
    """Put a record's name into a section's title, and its number into the names of its files."""
    charts = [chart._replace(name=f"{chart.name}-{record_number}") for chart in section.charts]
    files = {}
    for name, text in section.files.items():
        stem, extension = name.rsplit(".", 1)
        files[f"{stem}-{record_number}.{extension}"] = text
    return replace(section, title=f"{record_name}: {section.title}", charts=charts, files=files)


def describe_experiment(record: Record, snapshot: Snapshot) -> str:
    """Say how large the experiment was, and when and how it was made."""
    runs = sum(len(arm.figures) for arm in snapshot.arms)
    return (
        f"{runs:,} runs, {snapshot.generation:,} generations, {snapshot.evaluations:,} evaluations "
        f"in {snapshot.seconds:.1f} s. {_describe_origin(record)}"
    )


def _describe_origin(record: Record) -> str:
    return (
        f"Seed {record.settings.seed}. "
        f"Started {record.meta('created')} with mwm-tui {record.versions['mwm-tui']}. "
        "Intervals are 95%."
    )


def _introduction(record: Record) -> str:
    """Return the preset's description, if it has one, and then the experiment's."""
    text = f"{record.settings.description}. {describe_experiment(record, record.snapshot())}"
    return text.lstrip(". ")


def _leaders(record: Record, snapshot: Snapshot) -> list[_Leader]:
    arms = leaders(record.setup, snapshot)
    if len(arms) == 1:
        return [_Leader(arms[0], file_suffix="")]
    return [_Leader(arm, f"-{record.settings.target_of(arm.settings)}") for arm in arms]


def _formula_sections(record: Record) -> list[Section]:
    """Return the sections on each target whose best arm has a front of formulas."""
    snapshot = record.snapshot()
    sections = []
    for leader in _leaders(record, snapshot):
        if leader.arm.front:
            fit_report = FitReport(record.setup, snapshot, leader.arm)
            sections += fit_sections(fit_report, leader.file_suffix)
    return sections


def _details(record: Record) -> list[Section]:
    return [
        _problems_section(record),
        _programs_section(record),
        _commands_section(record),
        settings_section(record),
    ]


def _problems_section(record: Record) -> Section:
    setup = record.setup
    table = [["Problem", "Inputs", "Points", "Error"]]
    for problem in setup.problems.values():
        inputs = ", ".join(problem.variables)
        table.append([problem.name, inputs, f"{problem.row_count:,}", problem.measure.title])

    text = []
    if record.settings.problem.formula:
        text.append(record.settings.problem.formula)
    tests = [setup.test(arm) for arm in setup.settings.arms]
    test_points = {test.name: test.row_count for test in tests if test is not None}
    if test_points:
        counts = ", ".join(f"{count:,} for {name}" for name, count in test_points.items())
        text.append(f"Test points: {counts}.")
    return Section("Problem", text, table)


def _programs_section(record: Record) -> Section:
    """List each arm's best program, the best first, and draw the best on each target."""
    setup = record.setup
    snapshot = record.snapshot()
    section = Section("Best programs")
    best_first = sorted(snapshot.arms, key=lambda arm: error_of(setup, arm))
    for arm in best_first[:_MOST_LISTED_PROGRAMS]:
        model = best_model(setup, arm)
        name = _arm_name(arm)
        caption = f"{name}: error {model.error:.6g} at γ {model.gamma:g}, run {arm.best.run + 1}"
        section.code[caption] = "\n".join(model.program.listing)
        section.text += [f"{name}: {warning}" for warning in model.warnings]

    for leader in _leaders(record, snapshot)[:_MOST_DRAWN_PROGRAMS]:
        if not leader.arm.front:  # the formulas of a front are drawn among the findings
            model = best_model(setup, leader.arm)
            caption = f"The best program, from {_arm_name(leader.arm)}. "
            section.charts.append(fit_chart(model, f"fit{leader.file_suffix}", caption))
    return section


def _arm_name(arm: ArmSnapshot) -> str:
    return f"{arm.settings.name} (steered)" if arm.steered else arm.settings.name


def _commands_section(record: Record) -> Section:
    events = record.events()
    if not events:
        return Section("Commands", ["Nothing was changed while it ran."])
    table = [["After generation", "Change", "By"]]
    table += [[str(event.generation), str(event.command), _author(event)] for event in events]
    return Section("Commands", table=table)


def _author(event: Event) -> str:
    """Say who gave a command. The program itself restarts an arm whose state it cannot resume."""
    if event.scheduled:
        return "schedule"
    return "mwm-tui" if isinstance(event.command, Restart) else "user"


def settings_section(record: Record) -> Section:
    code = {"Settings": _as_json(record.settings), "Versions": _as_json(record.versions)}
    return Section("Settings", code=code)


def _as_json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()
