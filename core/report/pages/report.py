"""The report on any record."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from mwm.core.compare.contest import contests
from mwm.core.experiment.commands import Restart
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.model.leaders import error_of, leaders
from mwm.core.model.model import Model
from mwm.core.record.reader import Record
from mwm.core.record.views import record_names
from mwm.core.report.pages.fit_figure import fit_chart
from mwm.core.report.pages.fit_report import fit_sections
from mwm.core.report.pages.history import history_charts
from mwm.core.report.pages.outcomes import outcomes
from mwm.core.report.pages.page import Page, Section
from mwm.core.search.settings import Trait

MOST_LISTED, MOST_DRAWN = 32, 8


def arm_name(arm: ArmSnapshot) -> str:
    return arm.settings.name + (" (steered)" if arm.steered else "")


def lead(record: Record, snapshot: Snapshot) -> str:
    runs = sum(len(arm.figures) for arm in snapshot.arms)
    return (
        f"{runs:,} runs, {snapshot.generation:,} generations, {snapshot.evaluations:,} evaluations "
        f"in {snapshot.seconds:.1f} s. Seed {record.settings.seed}. Started "
        f"{record.meta('created')} "
        f"with mwm-tui {record.versions['mwm-tui']}. Intervals are 95%."
    )


def _leaders(record: Record, snapshot: Snapshot) -> list[tuple[str, ArmSnapshot]]:
    """The best arm for each target, with what tells their charts' files apart."""
    arms = leaders(record.setup, snapshot)
    return [(f"-{record.settings.target_of(a.settings)}" if len(arms) > 1 else "", a) for a in arms]


def _problems(record: Record) -> Section:
    table = [["Problem", "Inputs", "Points", "Error"]]
    for each in record.setup.problems.values():
        table += [
            [each.name, ", ".join(each.variables), f"{len(each.targets):,}", each.measure.title]
        ]
    formula = record.settings.problem.formula
    text, setup = [formula] if formula else [], record.setup
    tests = {test.name: test for arm in setup.settings.arms if (test := setup.test(arm))}
    if sizes := [f"{len(test.targets):,} for {name}" for name, test in tests.items()]:
        text.append(f"Test points: {', '.join(sizes)}.")
    return Section("Problem", text, table)


def _programs(record: Record, snapshot: Snapshot) -> Section:
    section = Section("Best programs")
    for arm in sorted(snapshot.arms, key=partial(error_of, record.setup))[:MOST_LISTED]:
        model, run = Model.best_of(record.setup, arm), arm.best.run + 1
        caption = f"{arm_name(arm)}: error {model.error:.6g} at γ {model.gamma:g}, run {run}"
        section.text += [f"{arm_name(arm)}: {warning}" for warning in model.warnings]
        section.code[caption] = "\n".join(model.program.listing)
    for suffix, arm in _leaders(record, snapshot)[:MOST_DRAWN]:
        if not arm.has(Trait.FRONT):
            caption = f"The best program, from {arm_name(arm)}. "
            model = Model.best_of(record.setup, arm)
            section.charts.append(fit_chart(model, f"fit{suffix}", caption))
    return section


def settings_section(record: Record) -> Section:
    code = {"Settings": record.settings, "Versions": record.versions}
    return Section(
        "Settings",
        code={k: msgspec.json.format(msgspec.json.encode(v)).decode() for k, v in code.items()},
    )


def _formulas(record: Record) -> list[Section]:
    snapshot = record.snapshot()
    return [
        section
        for suffix, arm in _leaders(record, snapshot)
        if arm.has(Trait.FRONT)
        for section in fit_sections(record.setup, snapshot, arm, suffix)
    ]


def _commands(record: Record) -> Section:
    events = record.events()
    table = [["After generation", "Change", "By"]] if events else []
    for when, what, planned in events:
        author = "mwm-tui" if isinstance(what, Restart) else "user"
        table.append([str(when), str(what), "schedule" if planned else author])
    return Section("Commands", [] if events else ["Nothing was changed while it ran."], table)


def _of_each(records: Sequence[Record], make: Callable[[Record], list[Section]]) -> list[Section]:
    """With several records, their sections and their files are told apart."""
    sections = []
    for number, (record, name) in enumerate(zip(records, record_names(records), strict=True), 1):
        for section in make(record):
            if len(records) > 1:
                section.title = f"{name}: {section.title}"
                section.charts = [c._replace(name=f"{c.name}-{number}") for c in section.charts]
                section.files = {
                    f"-{number}.".join(file.rsplit(".", 1)): text
                    for file, text in section.files.items()
                }
            sections.append(section)
    return sections


def _is_one_fit(records: Sequence[Record]) -> bool:
    """Then there is nothing to compare, and how the search went is beside the point."""
    arms = [arm for record in records for arm in record.snapshot().arms if not arm.settings.fold]
    return len(arms) == 1 and arms[0].has(Trait.FRONT)


def findings(records: Sequence[Record]) -> list[Section]:
    """What the experiments found, without how they went."""
    formulas = _of_each(records, _formulas)
    return formulas if _is_one_fit(records) else formulas + outcomes(contests(records))


def _details(record: Record) -> list[Section]:
    return [
        _problems(record),
        _programs(record, record.snapshot()),
        _commands(record),
        settings_section(record),
    ]


def report(records: Sequence[Record]) -> Page:
    history = Section("History", charts=list(history_charts(contests(records)).values()))
    leads = [f"{r.settings.description}. {lead(r, r.snapshot())}".lstrip(". ") for r in records]
    names = [records[0].settings.name]
    if _is_one_fit(records):
        (record,), problem = records, records[0].setup.problem(records[0].settings.arms[0])
        search = replace(_commands(record), title="The search", charts=history.charts)
        search.text[:0] = leads
        search.code = _programs(record, record.snapshot()).code | settings_section(record).code
        sections = [*findings(records), *[_problems(record)] * (not problem.notes), search]
        return Page(f"{problem.title} in {problem.name}", "", sections)
    if len(records) > 1:
        names = record_names(records)
        leads = [f"{name}: {text}" for name, text in zip(names, leads, strict=True)]
    sections = [*findings(records), history, *_of_each(records, _details)]
    return Page(", ".join(names), " ".join(leads), sections)
