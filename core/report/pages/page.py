"""A report's content, and its rendering as one self-contained HTML page."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files

import jinja2

from mwm.core.report.pages.chart import Chart


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # the first row is the header
    charts: list[Chart] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=dict)  # by caption; long ones start folded
    files: dict[str, str] = field(default_factory=dict)  # by name, saved with the charts


@dataclass
class Page:
    title: str
    lead: str
    sections: list[Section]

    @property
    def charts(self) -> list[Chart]:
        return [chart for section in self.sections for chart in section.charts]

    def html(self, whole: bool = True) -> str:
        """Unless `whole`, only the sections, for a notebook."""

        def embedded(chart: Chart) -> str:
            return "data:image/svg+xml;base64," + base64.b64encode(chart.render("svg")).decode()

        source = (files(__package__) / "page.html").read_text("utf-8")
        template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
        return template.render(page=self, embedded=embedded, whole=whole)

    def files(self, kind: str) -> dict[str, Callable[[], bytes]]:
        """For a paper: each chart as that kind of picture, their captions, and the tables."""
        captions = "".join(f"{chart.name}: {chart.caption}\n" for chart in self.charts)
        texts = {name: text for each in self.sections for name, text in each.files.items()}
        charts = {f"{chart.name}.{kind}": partial(chart.render, kind) for chart in self.charts}
        texts["captions.txt"] = captions
        return {**charts, **{name: text.encode for name, text in texts.items()}}
