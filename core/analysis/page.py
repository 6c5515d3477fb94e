"""A report's content, and its rendering as one self-contained HTML page."""

import base64
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import jinja2

from mwm.core.analysis.figures import Chart
from mwm.core.files import write_new


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # the first row is the header
    charts: list[Chart] = field(default_factory=list)
    code: dict[str, str] = field(default_factory=dict)  # by caption; long ones start folded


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

    def save_charts(self, folder: Path, kind: str, overwrite: bool = False) -> None:
        for chart in self.charts:
            write_new(folder / f"{chart.name}.{kind}", chart.render(kind), overwrite)
